//! Systems from files: against the hand-written solvers and against mathematics, and their mistakes.

use pfnn_core::{Seed, System, settings::Overrides, simulate};
use pfnn_equations::SystemFile;
use pfnn_systems::{KuramotoSivashinsky, Lorenz63, Lorenz96};

const LORENZ: &str = r#"
dt = 0.05
[parameters]
"σ" = 10
rho = 28
beta = "8/3"
[equations]
z = "x*y - beta*z"
x = "σ * (y - x)"
y = "x*(rho - z) - y"
"#;

fn build(text: &str) -> pfnn_core::Result<Box<dyn System>> {
    Ok(SystemFile::parse("s.toml", text)?.build(&Overrides::new())?.0)
}

fn orbit(system: &dyn System, start: &[f64], frames: usize) -> Vec<f64> {
    simulate(system, system.start_from(start).unwrap(), frames).unwrap().into_series().concat()
}

fn assert_close(found: &[f64], wanted: &[f64], tolerance: f64) {
    assert_eq!(found.len(), wanted.len());
    let worst = found.iter().zip(wanted).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap();
    assert!(worst < tolerance, "off by {worst}");
}

/// One step of the map x → `formula` from x = 3.
fn value_of(formula: &str) -> f64 {
    orbit(&*build(&format!("kind = 'map'\nequations.x = '{formula}'")).unwrap(), &[3.0], 2)[1]
}

#[test]
fn an_ode_keeps_the_files_order_and_agrees_with_the_hand_written_solver() {
    let rho = Overrides::from_iter([("rho".into(), 35.into())]);
    let (system, settings) = SystemFile::parse("s.toml", LORENZ).unwrap().build(&rho).unwrap();
    assert_eq!(system.layout().variables, ["z", "x", "y"]);
    assert_eq!([&settings["rho"], &settings["h"]], [35.0, 0.01]);
    let mut found = orbit(&*system, &[20.0, 1.0, 2.0], 50);
    found.chunks_mut(3).for_each(|frame| frame.rotate_left(1));
    let solver = Lorenz63 { rho: 35.0, ..Lorenz63::default() }.build().unwrap();
    assert_close(&found, &orbit(&solver, &[1.0, 2.0, 20.0], 50), 1e-9);
}

#[test]
fn a_ring_and_a_pde_agree_with_the_hand_written_solvers() {
    let ring = build("sites = 40\nequations.x = '(x[+1] - x[-2]) * x[-1] - x + 8'").unwrap();
    // More members than lanes.
    let starts = Seed(0).random().normals(20 * 40);
    assert_close(
        &orbit(&*ring, &starts, 10),
        &orbit(&Lorenz96::default().build().unwrap(), &starts, 10),
        1e-10,
    );

    let solver = KuramotoSivashinsky { stride: 1, ..Default::default() }.build().unwrap();
    let start = solver.draw_initial(&mut Seed(0).random());
    let head = format!("kind = 'pde'\nsites = 512\nlength = {}\nh = 0.1", 64.0 * std::f64::consts::PI);
    let line = build(&format!("{head}\nequations.u = '-(u_xx + u_xxxx) - u*u_x'")).unwrap();
    assert_close(&orbit(&*line, &start, 300), &orbit(&solver, &start, 300), 1e-9);
}

#[test]
fn formulas_follow_the_usual_rules() {
    for (formula, wanted) in [
        ("-x^2", -9.0),
        ("-2^2 + x", -1.0),
        ("2^x^2", 512.0),
        ("x**-1", 1.0 / 3.0),
        ("x - 2 - 1", 0.0),
        ("36 / x / 2 * 5", 30.0),
        ("2 * -x + +1", -5.0),
        ("1e1*.5 - (x + 1)*(x - 1)^3", -27.0),
        ("x^0.5 * sqrt (x)", 3.0),
        ("mod(-x, 2) + max(x, 4) + min(x, 4) + abs(1 - x) + sign(-x) + floor(x/2)", 10.0),
        ("cos(pi*x) + log(exp(x)) + atan2(0, x)", 2.0),
        ("`x`\u{a0}*\u{a0}2", 6.0),
    ] {
        assert!((value_of(formula) - wanted).abs() < 1e-12, "{formula}: {}", value_of(formula));
    }
}

#[test]
fn definitions_and_initial_values_make_the_ikeda_map() {
    let text = "\u{feff}kind = 'map'\r\n[definitions]\r\nr = 'x^2 + y^2'\r\nangle = '0.4 - 6/(1 + r)'\r\n[equations]\r\n\
        x = '1 + 0.9*(x*cos(angle) - y*sin(angle))'\r\ny = '0.9*(x*sin(angle) + y*cos(angle))'\r\n[initial]\r\nx = 1\r\ny = [0, 0]";
    let system = build(text).unwrap();
    let found =
        simulate(&*system, system.initial_states(1, Seed(0)).unwrap(), 2).unwrap().into_series().concat();
    assert_close(&found, &[1.0, 0.0, 1.0 + 0.9 * 2.6f64.cos(), -0.9 * 2.6f64.sin()], 1e-14);
}

#[test]
fn a_mistake_is_named_with_its_place() {
    for (old, new, wanted) in [
        ("beta*z", "bta*z", "line 8, column 12: unknown name `bta`; the names are z, x, y, beta, rho, σ"),
        ("σ * (y - x)", "σ * (y - x", "line 9, column 16: expected `)`"),
        ("σ * (y - x)", "σ (y - x)", "line 9, column 6: unknown function `σ`; a product needs its `*`"),
        ("x*y", "2x", "line 8, column 7: expected one of + - * / ^, but found `x`"),
        ("x*y", "x*/y", "line 8, column 8: expected a number, a name or `(`, but found `/`"),
        ("x*y -", "x*y −", "line 8, column 10: expected one of + - * / ^, but found `−`"),
        ("x*y", "sin(x, y)", "`sin` takes one argument, not 2"),
        ("x*y", "x[1]", "`x` has no neighbours"),
        ("x*y", "x/0", "is not finite"),
        ("rho = 28", "rho = 28,5", "line 5, column"),
        ("rho = 28", "rho = nan", "line 5, column 7: a parameter is a finite number"),
        ("rho = 28", "rho = 28\nx = 1", "line 6, column 5: the name `x` is given twice"),
        ("rho = 28", "rho = 28\ndt = 1", "`dt` is a setting"),
        ("[equations]", "[equations]\nh = 0.1", "`h` is a setting"),
        ("dt = 0.05", "dt = -1", "`dt` must be a positive number"),
        ("dt = 0.05", "kind = 'pde'", "needs its `sites` and its `length`"),
        ("[equations]", "[equation]", "line 7, column 2: unknown field `equation`"),
        ("[equations]", "[initial]\nw = 1\n[equations]", "`w` has no equation"),
    ] {
        let message = build(&LORENZ.replace(old, new)).err().unwrap().to_string();
        assert!(message.starts_with("s.toml") && message.contains(wanted), "{new}: {message}");
    }
}

#[test]
fn no_formula_overflows_the_stack_or_the_memory() {
    assert_eq!(value_of(&format!("{}x", "-".repeat(3000))), 3.0);
    assert_eq!(value_of(&format!("x{}", "^1".repeat(1900))), 3.0);
    let refusal = |text: &str| build(text).err().unwrap().to_string();
    assert!(refusal(&format!("equations.x = '{}x'", "(".repeat(3000))).contains("32 brackets"));
    let doubling = String::from_iter((1..100).map(|n| format!("d{n} = 'sin(d{0}) + cos(d{0})'\n", n - 1)));
    assert!(
        refusal(&format!("equations.x = 'd99'\n[definitions]\nd0 = 'x'\n{doubling}")).contains("4000 parts")
    );
}

#[test]
fn random_formulas_give_an_error_or_a_system() {
    let pieces =
        ["x", "2", "1e", ".", "(", ")", "[", "]", "-", "*", "^", ",", "`", " ", "é", "sin", "max", "/"];
    let mut random = Seed(0).random();
    let mut built = 0;
    for _ in 0..5000 {
        let formula = String::from_iter((0..1 + random.below(6)).map(|_| pieces[random.below(pieces.len())]));
        match build(&format!("sites = 3\nequations.x = '{formula}'")) {
            Ok(_) => built += 1,
            Err(error) => assert!(
                !error.to_string().ends_with(':') && !error.to_string().ends_with(' '),
                "{formula}: {error}"
            ),
        }
    }
    assert!(built > 50);
}
