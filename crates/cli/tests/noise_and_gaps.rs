//! Learning, forecasting and smoothing through noise and gaps.

mod common;

use common::Session;
use pfnn_core::{Seed, settings::Overrides};
use pfnn_experiments::Registry;
use pfnn_io::read_array;

const NOISE: f64 = 0.8;

/// Settled orbits of Lorenz 63, one after another.
fn orbits(count: usize, frames: usize, seed: u64) -> Vec<Vec<f64>> {
    let built = Registry::default().system("lorenz63", &Overrides::new()).unwrap();
    built.simulate(count, 200 + frames, Seed(seed)).unwrap().select(|_, len| 200..len).into_series()
}

/// Writes `orbits` as a table, with this `noise`, and with empty cells where a frame's value `is_missing`.
fn measure(
    session: &Session,
    name: &str,
    orbits: &[Vec<f64>],
    noise: f64,
    mut is_missing: impl FnMut(usize) -> bool,
) {
    let mut random = Seed(7).derive(name).random();
    let mut table = String::from("id,time,x,y,z\n");
    for (id, orbit) in orbits.iter().enumerate() {
        for (time, frame) in orbit.chunks_exact(3).enumerate() {
            let mut cell = |value: &f64| {
                if is_missing(time) { String::new() } else { (value + noise * random.normal()).to_string() }
            };
            table += &format!("{id},{time},{}\n", Vec::from_iter(frame.iter().map(&mut cell)).join(","));
        }
    }
    std::fs::write(session.path(name), table).unwrap();
}

/// Of the values in the file `name`.
fn rms_error(session: &Session, name: &str, truth: &[f64]) -> f64 {
    let found = read_array(&session.path(name)).unwrap().values;
    assert_eq!(found.len(), truth.len());
    (found.iter().zip(truth).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / truth.len() as f64).sqrt()
}

/// The error of forecasts of 20 steps from the histories in `past.csv`, which `tests` continue.
fn forecast_error(session: &Session, model: &str, tests: &[Vec<f64>]) -> f64 {
    session.json(&format!("forecast {model} past.csv --steps 20 --out next.npy --force"));
    rms_error(session, "next.npy", &Vec::from_iter(tests.iter().flat_map(|orbit| &orbit[300..]).copied()))
}

#[test]
fn a_noisy_record_gives_its_noise_a_filter_and_honest_bands() {
    let session = Session::new();
    let record = orbits(1, 3000, 0);
    measure(&session, "record.csv", &record, NOISE, |_| false);
    let trained = session.json("train record.csv --model nvar --delays 1 --set degree=3 --out model");
    for noise in trained["measurement_noise"].as_array().unwrap() {
        assert!((noise.as_f64().unwrap() / NOISE - 1.0).abs() < 0.1, "{trained}");
    }
    session.json("denoise model record.csv --out smooth.npy --plot smooth.svg");
    assert!(rms_error(&session, "smooth.npy", &record[0]) < 0.3 * NOISE);

    let tests = orbits(40, 120, 1);
    let pasts = Vec::from_iter(tests.iter().map(|orbit| orbit[..300].to_vec()));
    measure(&session, "past.csv", &pasts, NOISE, |_| false);
    // Even the model of the clean record is far worse from the last noisy frame.
    measure(&session, "clean.csv", &record, 0.0, |_| false);
    let clean = session.json("train clean.csv --model nvar --delays 1 --set degree=3 --out plain");
    assert!(clean["measurement_noise"].is_null());
    assert!(forecast_error(&session, "model", &tests) < 0.7 * forecast_error(&session, "plain", &tests));

    session.json("forecast model past.csv --steps 20 --members 99 --quantiles 0.05,0.95 --out all.npy");
    let edges = read_array(&session.path("all-quantiles.npy")).unwrap().values;
    let (low, high) = edges.split_at(edges.len() / 2);
    let mut random = Seed(3).random();
    let futures = tests.iter().flat_map(|orbit| &orbit[300..]).map(|value| value + NOISE * random.normal());
    let inside =
        futures.enumerate().filter(|&(index, value)| (low[index]..high[index]).contains(&value)).count();
    assert!((0.85..0.95).contains(&(inside as f64 / low.len() as f64)), "{inside} of {}", low.len());

    measure(&session, "later.csv", &orbits(1, 1500, 2), NOISE, |_| false);
    let error =
        |model: &str| session.json(&format!("evaluate {model} later.csv"))["rmse_std"].as_f64().unwrap();
    assert!(error("model") < 0.8 * error("plain"), "`evaluate` starts from the filter too");
}

#[test]
fn scattered_gaps_are_learned_through_and_filled_in_the_records_shape() {
    let session = Session::new();
    let record = orbits(1, 3000, 0);
    let mut random = Seed(4).random();
    // No frame before 1000 is complete, and from there 15 are missing altogether.
    let mut cell = 0;
    let is_missing = |time: usize| {
        cell += 1;
        (1000..1015).contains(&time)
            || if time < 1000 { cell % 3 == time % 3 } else { random.uniform(0.0, 1.0) < 0.3 }
    };
    measure(&session, "record.csv", &record, NOISE, is_missing);
    assert!(session.json("inspect record.csv")["problem"].is_null());
    let (status, _, notes) =
        session.run("train record.csv --model nvar --delays 1 --set degree=3 --out model");
    assert!(status == 0 && notes.contains("used as 2 unbroken pieces"), "{notes}");
    session.json("denoise model record.csv --out smooth.npy");
    assert!(rms_error(&session, "smooth.npy", &record[0]) < 0.5 * NOISE);

    session.json("forecast model record.csv --steps 100 --out later.npy --plot later.svg");
    assert!(session.text("later.svg").contains(">3000<"), "the plot has the record's own times");

    // The forecast follows the last row, even though that is empty.
    let tests = orbits(40, 120, 1);
    let pasts = Vec::from_iter(tests.iter().map(|orbit| orbit[..300].to_vec()));
    measure(&session, "past.csv", &pasts, NOISE, |time| time == 99 || random.uniform(0.0, 1.0) < 0.3);
    session.json("forecast model past.csv --steps 1 --out next.npy");
    let next = Vec::from_iter(tests.iter().flat_map(|orbit| &orbit[300..303]).copied());
    let error = rms_error(&session, "next.npy", &next);
    assert!(error < NOISE, "two steps on, it is closer than a measurement: {error}");
    session.json("forecast model past.csv --steps 1 --out next.csv");
    assert!(session.text("next.csv").starts_with("id,time,x,y,z\n0,100,"));
}

#[test]
fn a_network_goes_on_from_its_weights_in_each_round() {
    let session = Session::new();
    measure(&session, "record.csv", &orbits(1, 2000, 0), NOISE, |_| false);
    let (status, output, notes) = session.run("train record.csv --steps 1200 --set width=32 --out model");
    assert!(
        status == 0 && notes.contains("round 2") && output.contains("measurement noise: x 0."),
        "{notes}{output}"
    );
}

#[test]
fn noise_that_drives_a_system_is_not_taken_for_that_of_its_measurement() {
    let session = Session::new();
    let shocks = Seed(1).random().normals(4000);
    let series = shocks.iter().scan(0.0, |level, shock| Some(std::mem::replace(level, 0.9 * *level + shock)));
    std::fs::write(session.path("record.csv"), String::from_iter(series.map(|level| format!("{level}\n"))))
        .unwrap();
    for delays in [1, 4] {
        let trained =
            session.json(&format!("train record.csv --model dmd --delays {delays} --out model --force"));
        assert!(trained["measurement_noise"].is_null(), "{trained}");
    }
}

#[test]
fn a_few_gaps_a_constant_and_a_sensor_that_has_failed_do_no_harm() {
    let session = Session::new();
    let record = orbits(1, 1500, 0).remove(0);
    let write = |name: &str, is_missing: &dyn Fn(usize) -> bool| {
        let mut random = Seed(2).random();
        let cell = |(index, value): (usize, &f64)| {
            let measured =
                if is_missing(index) { f64::NAN } else { 1000.0 + value + NOISE * random.normal() };
            format!("{measured},{}", if index % 3 == 2 { "5.1\n" } else { "" })
        };
        let rows = String::from_iter(record.iter().enumerate().map(cell));
        std::fs::write(session.path(name), format!("x,y,z,depth\n{rows}")).unwrap();
    };
    write("record.csv", &|index| index % 47 == 0);
    let trained = session.json("train record.csv --model nvar --delays 1 --set degree=3 --out model");
    assert!(
        trained["calibration"]["horizon"].as_u64() > Some(50) && trained["system_noise"][3] == 0.0,
        "{trained}"
    );

    write("failed.csv", &|index| index > 3 * 1200 && index % 3 == 2);
    let (status, _, notes) = session.run("forecast model failed.csv --steps 1 --out next.npy");
    assert!(status == 0 && notes.contains("`z` has no recent value"), "{notes}");
    let next = read_array(&session.path("next.npy")).unwrap().values;
    assert!(
        (next[2] - 1000.0 - orbits(1, 1501, 0)[0][3 * 1500 + 2]).abs() < 3.0,
        "the others tell z: {next:?}"
    );
}
