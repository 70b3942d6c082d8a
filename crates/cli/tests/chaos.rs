//! `diagnose`, `sweep`, `--hold`, and what `lyapunov` says of a model.

mod common;

use std::fmt::Write;

use common::Session;
use pfnn_core::Seed;
use serde_json::json;

const LOGISTIC: &str =
    "kind = 'map'\n[parameters]\nr = 3\n[equations]\nx = 'r*x*(1 - x)'\n[initial]\nx = [0.2, 0.8]\n";

/// A session whose `record.csv` has so many frames of the logistic map at each of the `values`, with this `noise`.
fn with_record(values: &[f64], frames: usize, noise: f64) -> Session {
    let mut random = Seed(3).random();
    let mut text = "x,r\n".to_string();
    let mut x = 0.4;
    for r in values.iter().flat_map(|&r| std::iter::repeat_n(r, frames)) {
        writeln!(text, "{},{r}", x + noise * random.normal()).unwrap();
        x = r * x * (1.0 - x);
    }
    let session = Session::new();
    std::fs::write(session.path("record.csv"), text).unwrap();
    session
}

fn number(value: &serde_json::Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_noisy_logistic_map_is_chaotic_and_gets_a_report() {
    let session = with_record(&[3.8], 1000, 0.01);
    let found = session.json("diagnose record.csv --columns x --out report --plot figure.png");
    assert_eq!(found["answer"], "chaotic");
    assert!(number(&found["interval"][0]) < 0.432 && 0.432 < number(&found["interval"][1]), "{found}");
    assert!((number(&found["lyapunov_max"]) - 0.432).abs() < 0.04);
    let page = session.text("report/report.html");
    assert!(page.contains("The record is nonlinear.") && page.contains("<svg"));
    assert!(session.path("figure.png").exists());

    let (status, _, errors) = session.run("lyapunov record.csv");
    assert!(status != 0 && errors.contains("pfnn diagnose"), "{errors}");
}

#[test]
fn a_sweep_of_the_logistic_map_has_the_periods_and_exponents_of_theory() {
    let session = Session::new();
    std::fs::write(session.path("map.toml"), LOGISTIC).unwrap();
    let swept = session.json("sweep map.toml --over r --from 2.6 --to 4.1 --points 6 --plot map.svg");
    assert_eq!(swept["values"], json!([2.6, 2.9, 3.2, 3.5, 3.8, 4.1]));
    assert_eq!(swept["period"], json!([1, 1, 2, 4, null, null]));
    assert_eq!(swept["escaped"], json!([0.0, 0.0, 0.0, 0.0, 0.0, 1.0]));
    // A fixed point has the slope 2 - r, and a cycle of two the product 4 + 2r - r².
    for (index, truth) in [(0, 0.6f64.ln()), (1, 0.9f64.ln()), (2, 0.16f64.ln() / 2.0), (4, 0.432)] {
        assert!((number(&swept["lyapunov_max"][index]) - truth).abs() < 0.02, "{swept}");
    }
    let crisis = swept["changes"].as_array().unwrap().last().unwrap();
    assert!(number(&crisis["between"][0]) <= 4.0 && 4.0 < number(&crisis["between"][1]), "{crisis}");

    for (flags, cause) in [
        ("--over s --from 1 --to 2", "`s`"),
        ("--over r --from 1 --to 1", "two different"),
        ("--over r --from 1 --to 2 --set r=3", "cannot be set too"),
        ("--over r --from 1 --to 2 --hold r=3", "--set"),
        ("--over r --from 1 --to 2 --show y", "`y`"),
    ] {
        let (status, _, errors) = session.run(&format!("sweep map.toml {flags}"));
        assert!(status == 2 && errors.contains(cause), "{flags}: {errors}");
    }
}

#[test]
fn a_model_with_its_input_held_has_the_behaviour_of_that_value() {
    let session = with_record(&[3.6, 3.7, 3.8, 3.9], 1000, 0.0);
    session.json("train record.csv --inputs r --model nvar --delays 1 --set degree=3 --out model");

    let (status, _, errors) = session.run("lyapunov model");
    assert!(status != 0 && errors.contains("--hold r=VALUE"), "{errors}");
    let (_, text, _) = session.run("lyapunov model --hold r=3.8");
    assert!(text.contains("not the model's own error"), "{text}");
    let exponent = number(&session.json("lyapunov model --hold r=3.8")["exponents"][0]);
    assert!((exponent - 0.432).abs() < 0.02, "{exponent}");
    assert!(session.run("lyapunov model --hold r=3.2").2.contains("extrapolates"));

    session.json("forecast model record.csv --steps 3 --hold r=3.7 --out next.csv");
    let last_cell = |line: &str| line.rsplit(',').next().unwrap().parse::<f64>().unwrap();
    let next = Vec::from_iter(session.text("next.csv").lines().skip(1).map(last_cell));
    assert!((next[2] - 3.7 * next[1] * (1.0 - next[1])).abs() < 1e-3, "{next:?}");

    let swept = session.json("sweep model --over r --from 3.8 --to 3.2 --points 3");
    assert_eq!((&swept["period"], &swept["training_range"]), (&json!([null, 4, 2]), &json!([3.6, 3.9])));
}

#[test]
fn lyapunov_repeats_what_training_warned_of() {
    let session = Session::new();
    let rows = Seed(5).random().normals(400).into_iter().map(|value| format!("{value}\n"));
    std::fs::write(session.path("white.csv"), String::from_iter(rows)).unwrap();
    let (_, _, said) = session.run("train white.csv --steps 50 --out model");
    let warnings =
        Vec::from_iter(said.lines().filter_map(|line| Some(line.split_once("warning: pfnn-plus: ")?.1)));
    assert!(!warnings.is_empty(), "{said}");
    let (_, _, repeated) = session.run("lyapunov model --steps 200");
    assert!(warnings.iter().all(|warning| repeated.contains(warning)), "{repeated}");
}
