//! Finding known laws in records that a finer integrator has made, and finding none where there is none.

use std::f64::consts::TAU;

use pfnn_core::{
    Axis, Dynamics, Layout, Seed, Split, System, Trajectories, roll_out, settings::Overrides, simulate,
};
use pfnn_equations::{Equations, EquationsModel, Form, SystemFile};
use pfnn_learn::{EstimatorContext, Model, ModelFile};
use pfnn_systems::{Kolmogorov, KuramotoSivashinsky, Lorenz63, Lorenz96};

const LORENZ: &[(&str, f64)] =
    &[("x", -10.0), ("y", 10.0), ("x", 28.0), ("y", -1.0), ("x*z", -1.0), ("z", -8.0 / 3.0), ("x*y", 1.0)];
const RING: &[(&str, f64)] = &[("1", 8.0), ("x", -1.0), ("x[-2]*x[-1]", -1.0), ("x[-1]*x[+1]", 1.0)];

fn system(text: &str) -> Box<dyn System> {
    SystemFile::parse("s.toml", text).unwrap().build(&Overrides::new()).unwrap().0
}

fn orbits(system: &dyn System, count: usize, frames: usize, seed: u64) -> Trajectories {
    let data = simulate(system, system.initial_states(count, Seed(seed)).unwrap(), 500 + frames).unwrap();
    data.select(|_, len| 500..len)
}

/// With `noise` in deviations, and with a share of the values `missing`.
fn measured(data: &Trajectories, noise: f64, missing: f64) -> Trajectories {
    let (mut random, (_, deviations)) = (Seed(7).random(), data.moments());
    let mut series = data.series().to_vec();
    for (value, deviation) in series.iter_mut().flatten().zip(deviations.iter().cycle()) {
        *value +=
            if random.uniform(0.0, 1.0) < missing { f64::NAN } else { noise * deviation * random.normal() };
    }
    Trajectories::new(data.layout().clone(), series, data.dt).unwrap()
}

fn try_find(settings: &Equations, record: &Trajectories) -> pfnn_core::Result<EquationsModel> {
    let (train, validation) = record.split_at(record.total_frames() * 9 / 10);
    settings.find(
        &Split { train, validation, validation_start: Default::default() },
        &EstimatorContext::quiet(Seed(0)),
    )
}

fn find(record: &Trajectories) -> EquationsModel {
    try_find(&Equations::default(), record).unwrap()
}

/// Returns each term's error in its standard errors.
fn assert_law(model: &EquationsModel, wanted: &[(&str, f64)], tolerance: f64) -> Vec<f64> {
    let law = model.law();
    let terms = Vec::from_iter(law.equations.iter().flat_map(|equation| &equation.terms));
    assert!(law.doubt.is_none(), "{law}: {:?}", law.doubt);
    assert!(terms.iter().map(|term| &*term.formula).eq(wanted.iter().map(|&(formula, _)| formula)), "{law}");
    let pairs = || terms.iter().zip(wanted);
    assert!(pairs().all(|(term, (_, truth))| (term.coefficient / truth - 1.0).abs() < tolerance), "{law}");
    pairs().map(|(term, (_, truth))| (term.coefficient - truth) / term.standard_error).collect()
}

/// The mean time for which forecasts of other orbits stay within half a deviation.
fn valid_time(model: &dyn Dynamics, system: &dyn System, steps: usize) -> f64 {
    let truth = orbits(system, 60, steps + 1, 1);
    let (_, deviations) = truth.moments();
    let mut states = model.lift(&truth.select(|_, _| 0..1).series().concat()).unwrap();
    let forecasts = roll_out(model, &mut states, steps, f64::MAX).unwrap().frames;
    let len = truth.frame_len();
    let is_valid = |(found, truth): &(&[f64], &[f64])| {
        let errors = found.iter().zip(*truth).zip(deviations.iter().cycle());
        errors.map(|((a, b), deviation)| ((a - b) / deviation).powi(2)).sum::<f64>() < 0.25 * len as f64
    };
    let valid = |(found, truth): (&Vec<f64>, &Vec<f64>)| {
        found.chunks(len).zip(truth[len..].chunks(len)).take_while(is_valid).count()
    };
    forecasts.series().iter().zip(truth.series()).map(valid).sum::<usize>() as f64 / 60.0
        * system.dt().unwrap()
}

#[test]
fn short_clean_records_give_forecasts_of_over_22_lyapunov_times() {
    // These steps are far shorter than any that a fit takes.
    let lorenz = Lorenz63 { h: 0.05 / 1500.0, ..Lorenz63::default() }.build().unwrap();
    let ring = Lorenz96 { dt: 0.05, h: 0.05 / 700.0, size: 40, forcing: 8.0 }.build().unwrap();
    let cases: [(&dyn System, _, _, _, _); 3] = [
        (&lorenz, 200, LORENZ, 0.906, 900),
        (&lorenz, 10_000, LORENZ, 0.906, 900),
        (&ring, 40, RING, 1.68, 450),
    ];
    for (system, frames, law, exponent, steps) in cases {
        let model = find(&orbits(system, 1, frames, 0));
        assert_law(&model, law, 1e-9);
        let valid = exponent * valid_time(&model, system, steps);
        println!("{frames} frames, {} substeps: {valid:.1} Lyapunov times", model.law().substeps);
        assert!(valid > 22.0, "{valid}");
    }
}

#[test]
fn noise_and_gaps_leave_the_true_terms_with_honest_errors() {
    let lorenz = Lorenz63 { h: 0.002, ..Lorenz63::default() }.build().unwrap();
    let mut errors = Vec::new();
    for (seed, (noise, missing)) in [(0.05, 0.0), (0.2, 0.0), (0.05, 0.3), (0.1, 0.1)].into_iter().enumerate()
    {
        let model = find(&measured(&orbits(&lorenz, 1, 10_000, seed as u64), noise, missing));
        // At 20% noise, the standard error of the weakest term is itself 3%.
        errors.extend(assert_law(&model, LORENZ, if noise < 0.2 { 0.03 } else { 0.1 }));
        assert!((model.law().residual / noise - 1.0).abs() < 0.1);
    }
    let rms = (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt();
    assert!((0.5..2.0).contains(&rms), "{errors:?}");
}

#[test]
fn a_ring_has_one_law_whether_its_starts_are_fitted_or_filtered() {
    for size in [12, 80] {
        let ring = Lorenz96 { dt: 0.05, size, ..Lorenz96::default() }.build().unwrap();
        assert_law(&find(&measured(&orbits(&ring, 1, 1000, 0), 0.1, 0.1)), RING, 0.03);
    }
}

#[test]
fn a_noisy_line_gives_its_pde() {
    let solver =
        KuramotoSivashinsky { length: 40.0, points: 96, stride: 1, h: 0.05, dt: 0.5 }.build().unwrap();
    let model = find(&measured(&orbits(&solver, 1, 600, 0), 0.1, 0.0));
    assert_law(&model, &[("u_xx", -1.0), ("u_xxxx", -1.0), ("u*u_x", -1.0)], 0.05);
    assert_eq!(model.law().form, Form::Pde);
}

#[test]
fn maps_waves_cubes_and_a_users_terms_are_found() {
    let henon = system(
        "kind = 'map'\nequations = { x = '1 - 1.4*x^2 + y', y = '0.3*x' }\ninitial = { x = 0, y = 0 }",
    );
    let model = find(&measured(&orbits(&*henon, 1, 3000, 0), 0.03, 0.0));
    assert_law(&model, &[("1", 1.0), ("y", 1.0), ("x^2", -1.4), ("x", 0.3)], 0.02);

    let thomas = system(
        "dt = 0.5\nequations = { x = 'sin(y) - 0.18*x', y = 'sin(z) - 0.18*y', z = 'sin(x) - 0.18*z' }",
    );
    let wanted =
        [("x", -0.18), ("sin(y)", 1.0), ("y", -0.18), ("sin(z)", 1.0), ("z", -0.18), ("sin(x)", 1.0)];
    assert_law(&find(&measured(&orbits(&*thomas, 1, 3000, 0), 0.05, 0.0)), &wanted, 0.02);

    let van_der_pol = system("equations = { x = 'v', v = '2*(1 - x^2)*v - x' }");
    let wanted = [("v", 1.0), ("x", -1.0), ("v", 2.0), ("x^2*v", -2.0)];
    assert_law(&find(&measured(&orbits(&*van_der_pol, 1, 3000, 0), 0.02, 0.0)), &wanted, 0.02);

    let ricker =
        orbits(&*system("kind = 'map'\nequations.n = 'n*exp(3*(1 - n))'\ninitial.n = 0.5"), 1, 500, 0);
    assert!(find(&ricker).law().doubt.is_some());
    let mut settings = Equations::default();
    settings.terms = vec!["n*exp(-3*n)".into(), "sqrt(n)".into()];
    assert_law(&try_find(&settings, &ricker).unwrap(), &[("n*exp(-3*n)", 3f64.exp())], 1e-9);
    settings.terms = vec!["log(n - 1)".into()];
    assert!(try_find(&settings, &ricker).err().unwrap().to_string().contains("`log(n - 1)` is not finite"));
}

#[test]
fn short_trajectories_and_noise_that_grows_with_the_signal_keep_the_law() {
    let hunt = system(
        "dt = 0.2\nequations = { a = 'a - 0.5*a*b', b = '0.3*a*b - b' }\ninitial = { a = [1, 6], b = [1, 4] }",
    );
    let wanted = [("a", 1.0), ("a*b", -0.5), ("b", -1.0), ("a*b", 0.3)];
    let short = simulate(&*hunt, hunt.initial_states(20, Seed(0)).unwrap(), 12).unwrap();
    assert_law(&find(&measured(&short, 0.01, 0.0)), &wanted, 0.03);

    let (long, mut random) = (orbits(&*hunt, 1, 1000, 0), Seed(1).random());
    let values = long.series()[0].iter().map(|value| value * (1.0 + 0.05 * random.normal())).collect();
    assert_law(
        &find(&Trajectories::new(long.layout().clone(), vec![values], long.dt).unwrap()),
        &wanted,
        0.03,
    );
}

#[test]
fn a_constant_sum_of_the_variables_is_warned_of() {
    let text = "dt = 0.5\nequations = { s = '-0.3*s*i', i = '0.3*s*i - 0.1*i', r = '0.1*i' }";
    let epidemic = system(text);
    let orbit = simulate(&*epidemic, epidemic.start_from(&[0.99, 0.01, 0.0]).unwrap(), 300).unwrap();
    let heard = std::sync::Mutex::new(String::new());
    let listen = |news| *heard.lock().unwrap() += &format!("{news:?}");
    let mut context = EstimatorContext::quiet(Seed(0));
    context.progress = &listen;
    Equations::default().find(&Split::new(&orbit, 0.1).unwrap(), &context).unwrap();
    assert!(heard.lock().unwrap().contains("a weighted sum of the variables is constant"), "{heard:?}");
}

#[test]
fn a_known_input_is_a_factor_and_odd_names_survive_saving() {
    let mut x = 0.3;
    let frame = |step: usize| {
        let (now, rate) = (x, 3.7 + 0.2 * (TAU * step as f64 / 37.0).sin());
        x = rate * x * (1.0 - x);
        [now, rate]
    };
    let mut layout = Layout::new(vec![], &["size (kg)", "r`1"]);
    layout.inputs = 1;
    let model = find(&Trajectories::new(layout, vec![(0..500).flat_map(frame).collect()], None).unwrap());
    assert_law(&model, &[("`size (kg)`*`r``1`", 1.0), ("`size (kg)`^2*`r``1`", -1.0)], 1e-9);

    let file = ModelFile::from_bytes(&model.to_file().unwrap().to_bytes().unwrap()).unwrap();
    assert_eq!(EquationsModel::load(&file, &Overrides::new()).unwrap().law(), model.law());
    let saved = system(&model.to_system_file().unwrap());
    let next = simulate(&*saved, saved.start_from(&[0.5]).unwrap(), 2).unwrap().into_series().concat()[1];
    assert!((next - model.info().mean[1] / 4.0).abs() < 1e-9);
}

#[test]
fn no_law_is_claimed_where_there_is_none() {
    let scalar = |values| Trajectories::new(Layout::unnamed(vec![], 1), vec![values], None).unwrap();
    let white = Seed(0).random().normals(3000);
    let red = white.iter().scan(0.0, |x, kick| Some(std::mem::replace(x, 0.95 * *x + kick))).collect();
    let lorenz = orbits(&Lorenz63::default().build().unwrap(), 1, 3000, 0);
    let tent = system("kind = 'map'\nequations.x = '1 - 1.9*abs(x)'\ninitial.x = 0.1");
    for (name, record) in [
        ("white noise", scalar(white)),
        ("red noise", scalar(red)),
        ("one variable of three", measured(&lorenz.pick(&["x"], 0).unwrap(), 0.05, 0.0)),
        ("two variables of three", lorenz.pick(&["x", "z"], 0).unwrap()),
        ("the tent map", orbits(&*tent, 1, 3000, 0)),
    ] {
        let model = find(&record);
        assert!(model.law().doubt.is_some() && model.to_system_file().is_err(), "{name}: {}", model.law());
    }
}

#[test]
fn data_that_no_equations_suit_is_refused_with_its_cause() {
    let plane = Kolmogorov::default().build().unwrap().layout().clone();
    for (layout, cause) in [
        (plane, "not for a plane"),
        (Layout::new(vec![Axis::new(20, false)], &["u"]), "option `periodic`"),
        (Layout::unnamed(vec![], 40), "too many terms"),
        (Layout::new(vec![], &["a", "a"]), "two variables are called `a`"),
    ] {
        let values = Seed(0).random().normals(50 * layout.frame_len());
        let error = try_find(&Equations::default(), &Trajectories::new(layout, vec![values], None).unwrap());
        assert!(error.err().unwrap().to_string().contains(cause), "{cause}");
    }
}
