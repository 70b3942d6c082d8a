//! The automatic choices on records as instruments give them, and the verdict on a system that noise drives.

mod common;

use std::f64::consts::TAU;

use common::Session;
use pfnn_core::{Seed, settings::Overrides};
use pfnn_experiments::Registry;
use pfnn_io::read_array;
use serde_json::Value;

const POLYNOMIAL: &str = "--model nvar --delays 1 --set degree=5";

fn write(session: &Session, name: &str, heading: &str, values: &[f64]) {
    let row = |row: &[f64]| Vec::from_iter(row.iter().map(f64::to_string)).join(",") + "\n";
    let rows = String::from_iter(values.chunks(heading.split(',').count()).map(row));
    std::fs::write(session.path(name), format!("{heading}\n{rows}")).unwrap();
}

/// A settled orbit of Lorenz 63.
fn lorenz(dt: f64, frames: usize, seed: u64) -> Vec<f64> {
    let parameters = Overrides::from_iter([("dt".into(), dt.into())]);
    let built = Registry::default().system("lorenz63", &parameters).unwrap();
    let settled = (10.0 / dt) as usize;
    let data = built.simulate(1, settled + frames, Seed(seed)).unwrap();
    data.select(|_, len| settled..len).into_series().remove(0)
}

fn horizon(trained: &Value) -> u64 {
    trained["calibration"]["horizon"].as_u64().unwrap()
}

/// What `train` prints with `--json`, and its notes.
fn train(session: &Session, arguments: &str) -> (Value, String) {
    let (status, output, notes) = session.run(&format!("train {arguments} --out model --force --json"));
    assert_eq!(status, 0, "{notes}");
    (serde_json::from_str(&output).unwrap(), notes)
}

#[test]
fn an_outlier_and_seams_are_named_by_their_rows_and_do_not_ruin_the_fit() {
    let session = Session::new();
    let mut values = Vec::from_iter((0..3).flat_map(|seed| lorenz(0.05, 1000, seed)));
    values[0] = 500.0;
    write(&session, "record.csv", "x,y,z", &values);
    let (cut, notes) = train(&session, &format!("record.csv {POLYNOMIAL}"));
    assert!(notes.contains("outlier in row 1,") && notes.contains("began in rows 1001, 2001,"), "{notes}");
    let (kept, notes) = train(&session, &format!("record.csv {POLYNOMIAL} --keep-outliers"));
    assert!(!notes.contains("outlier") && horizon(&cut) > 2 * horizon(&kept), "{cut} {kept}");
}

#[test]
fn an_ensemble_of_counts_is_never_negative() {
    let session = Session::new();
    let mut random = Seed(0).random();
    let count = |frame: usize| {
        let rate = (3.0 * (frame as f64 / 8.0).sin() + 1.0).exp();
        (rate + rate.sqrt() * random.normal()).round().max(0.0)
    };
    write(&session, "counts.csv", "cases", &Vec::from_iter((0..1500).map(count)));
    train(&session, "counts.csv --model dmd");
    session.json("forecast model counts.csv --steps 100 --members 50 --out next.npy");
    let values = read_array(&session.path("next.npy")).unwrap().values;
    assert!(values.iter().all(|&value| value >= 0.0) && values.iter().any(|&value| value > 20.0));
}

#[test]
fn a_finely_sampled_record_gets_longer_steps_and_is_still_forecast_at_every_frame() {
    let session = Session::new();
    let truth = lorenz(0.002, 40_100, 0);
    let mut random = Seed(0).random();
    let record = Vec::from_iter(truth[..120_000].iter().map(|value| value + 0.05 * random.normal()));
    write(&session, "record.csv", "x,y,z", &record);
    write(&session, "later.csv", "x,y,z", &lorenz(0.002, 20_000, 1));
    let error = || {
        let cheap = "--set lyapunov_steps=0 --set spectrum_count=0 --set endurance_steps=0";
        session.json(&format!("evaluate model later.csv --horizon 500 {cheap}"))["rmse_std"].as_f64().unwrap()
    };
    train(&session, "record.csv --model nvar --set degree=3 --delays 1 --spacing 1");
    let narrow = error();
    let (trained, notes) = train(&session, "record.csv --model nvar --set degree=3");
    let wide = error();
    assert!(trained["spacing"].as_u64() > Some(4) && wide < narrow, "{notes}{wide} {narrow}");
    session.json("forecast model record.csv --steps 100 --out next.npy");
    let next = read_array(&session.path("next.npy")).unwrap().values;
    assert!(next.iter().zip(&truth[120_000..]).all(|(found, truth)| (found - truth).abs() < 0.5));
}

#[test]
fn a_named_angle_is_forecast_across_its_wrap() {
    let session = Session::new();
    let heading = |frame: usize| (11.3 * frame as f64).rem_euclid(360.0);
    write(&session, "record.csv", "heading", &Vec::from_iter((0..600).map(heading)));
    let (_, notes) = train(&session, "record.csv --model dmd");
    assert!(notes.contains("`heading` seems to wrap around") && notes.contains("--angles"), "{notes}");
    train(&session, "record.csv --model dmd --angles heading");
    session.json("forecast model record.csv --steps 100 --out next.npy");
    let next = read_array(&session.path("next.npy")).unwrap().values;
    assert!((600..700).zip(next).all(|(frame, found)| (found - heading(frame)).abs() < 0.01));
}

#[test]
fn a_linear_record_ends_early_and_is_called_so() {
    let session = Session::new();
    let waves = (0..1000).map(|frame| (TAU * frame as f64 / 23.0).sin() + (frame as f64 / 5.9).sin());
    write(&session, "waves.csv", "level", &Vec::from_iter(waves));
    let (trained, notes) = train(&session, "waves.csv --set width=16");
    assert!(trained["settings"]["steps"] == 1000 && notes.contains("a linear model does as well"), "{notes}");
}

#[test]
fn training_goes_on_from_a_saved_network() {
    let session = Session::new();
    write(&session, "record.csv", "x,y,z", &lorenz(0.05, 2000, 0));
    let loss = |arguments: &str| {
        let trained = session.json(&format!("train record.csv --set noise=0 {arguments}"));
        assert_eq!(trained["settings"]["width"], 16);
        trained["validation_loss"].as_f64().unwrap()
    };
    loss("--set width=16 --steps 1000 --out first");
    let afresh = loss("--set width=16 --steps 100 --out short");
    assert!(loss("--from first --steps 100 --out second") < afresh / 10.0);

    train(&session, "record.csv --model dmd");
    let (status, _, message) = session.run("train record.csv --from model --out third");
    assert!(status != 0 && message.contains("`dmd` is fitted in one go"), "{message}");
}

/// dx = (x - x³) dt + 0.5 dW, every 0.1.
fn double_well(frames: usize, seed: u64) -> Vec<f64> {
    let mut random = Seed(seed).random();
    let mut x: f64 = 1.0;
    let mut frame = || {
        for _ in 0..10 {
            x += 0.01 * (x - x.powi(3)) + 0.05 * random.normal();
        }
        x
    };
    (0..frames).map(|_| frame()).collect()
}

#[test]
fn a_double_well_is_judged_with_its_noise_and_passes() {
    let session = Session::new();
    write(&session, "past.csv", "x", &double_well(20_000, 0));
    write(&session, "later.csv", "x", &double_well(40_000, 1));
    train(&session, "past.csv --steps 1500 --set width=16");
    let scores = session.json("evaluate model later.csv --horizon 50 --out scores");
    assert!((0.85..0.95).contains(&scores["coverage"].as_f64().unwrap()), "{scores}");
    assert!(scores["crps"].as_f64() < scores["linear"]["crps"].as_f64(), "{scores}");
    let results = pfnn_results::Results::read(&session.path("scores/results.h5")).unwrap();
    let verdict = pfnn_results::Verdict::of(&results.rows[0], &results.rows);
    assert_eq!(verdict.is_sound(), Some(true), "{verdict:?}");
}

/// Six variables that decay by 0.8 a step, and are driven by unit noise.
fn red_noise(frames: usize, seed: u64) -> Vec<f64> {
    let mut values = Seed(seed).random().normals(6 * frames);
    for index in 6..values.len() {
        values[index] += 0.8 * values[index - 6];
    }
    values
}

#[test]
fn a_short_random_record_is_not_overfitted() {
    let session = Session::new();
    write(&session, "past.csv", "a,b,c,d,e,f", &red_noise(400, 0));
    let (_, notes) = train(&session, "past.csv --steps 1000 --set width=16");
    assert!(notes.contains("replicas") && notes.contains("a linear model does as well"), "{notes}");
    write(&session, "later.csv", "a,b,c,d,e,f", &red_noise(4000, 1));
    let scores = session.json("evaluate model later.csv --horizon 1 --set spectrum_count=0");
    // The true law leaves the unit noise, which is √(1 - 0.8²) of a deviation.
    assert!(scores["rmse_std"].as_f64().unwrap() < 1.1 * 0.6, "{scores}");
}
