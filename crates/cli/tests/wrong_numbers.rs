//! Answers that would be wrong without a word.

mod common;

use common::Session;
use pfnn_core::{Seed, settings::Overrides};
use pfnn_experiments::Registry;
use serde_json::Value;

/// A settled series of Lorenz 63.
fn lorenz(frames: usize, seed: u64) -> Vec<[f64; 3]> {
    let built = Registry::default().system("lorenz63", &Overrides::new()).unwrap();
    let data = built.simulate(1, 200 + frames, Seed(seed)).unwrap();
    data.frames().skip(200).map(|frame| frame.try_into().unwrap()).collect()
}

fn save(
    session: &Session,
    name: &str,
    heading: &str,
    rows: &[[f64; 3]],
    change: impl Fn([f64; 3]) -> [f64; 3],
) {
    let lines = rows.iter().map(|&row| change(row).map(|value| value.to_string()).join(",") + "\n");
    std::fs::write(session.path(name), String::from(heading) + &String::from_iter(lines)).unwrap();
}

fn number(object: &Value, name: &str) -> f64 {
    object[name].as_f64().unwrap_or_else(|| panic!("no {name} in {object}"))
}

#[test]
fn training_and_scores_are_the_same_in_any_units() {
    let session = Session::new();
    let score = |change: &dyn Fn([f64; 3]) -> [f64; 3]| {
        save(&session, "train.csv", "x,y,z\n", &lorenz(1500, 0), change);
        save(&session, "test.csv", "x,y,z\n", &lorenz(1500, 1), change);
        let trained = session.json("train train.csv --model dmd --out model --force");
        (trained["calibration"]["horizon"].clone(), session.json("evaluate model test.csv"))
    };
    let (horizon, usual) = score(&|row| row);
    assert!(number(&usual, "kld") > 2.0, "a linear model comes to rest");
    let changes: [&dyn Fn([f64; 3]) -> [f64; 3]; 3] =
        [&|row| row.map(|value| 1e12 * value), &|[x, y, z]| [x, y, z + 101_325.0], &|[x, y, z]| {
            [1e-9 * x, y + 1e7, z]
        }];
    for change in changes {
        let (other_horizon, scores) = score(change);
        assert_eq!(other_horizon, horizon);
        for name in
            ["kld", "mmd", "nrmse_10", "nrmse_100", "rmse_std", "power_spectrum_error", "bounded_fraction"]
        {
            let ratio = number(&scores, name) / number(&usual, name);
            assert!((ratio - 1.0).abs() < 1e-4, "{name}: {scores} against {usual}");
        }
    }
}

#[test]
fn an_offset_hides_no_blow_up() {
    let session = Session::new();
    let growing = Vec::from_iter((0..400).map(|step| {
        let (sine, cosine) = (0.3 * f64::from(step)).sin_cos();
        [sine, cosine, 1.0].map(|value| value * 1.01f64.powi(step))
    }));
    for offset in [0.0, 1e9] {
        save(&session, "data.csv", "x,y,z\n", &growing, |row| row.map(|value| value + offset));
        let training =
            "train data.csv --model nvar --delays 1 --set degree=1 --set transient=0 --out model --force";
        let (status, _, notes) = session.run(training);
        assert!(status == 0 && notes.contains("blow up"), "{offset}: {notes}");
        session.json(&format!("{training} --set noise=0"));
        let (status, _, errors) = session.run("forecast model data.csv --steps 1200 --out next.csv --force");
        assert!(status == 1 && errors.contains("diverged"), "{offset}: {errors}");
        let scores = session.json("evaluate model data.csv --set transient=0");
        assert_eq!(number(&scores, "bounded_fraction"), 0.0, "{offset}");
    }
}

#[test]
fn a_forecast_from_unfamiliar_data_names_the_variable_and_claims_no_horizon() {
    let session = Session::new();
    save(&session, "train.csv", "", &lorenz(3000, 0), |row| row);
    let recent = lorenz(150, 1);
    type Change = fn([f64; 3]) -> [f64; 3];
    let changes: [(&str, Change); 5] = [
        ("v2", |[x, y, z]| [x, y, z + 273.15]),
        ("v1", |[x, y, z]| [x, 1000.0 * y, z]),
        ("v0", |[x, y, z]| [x / 1000.0, y, z]),
        ("v0", |[x, y, z]| [z, y, x]),
        ("v0", |[x, y, z]| [y, x, z]),
    ];
    for model in ["nvar", "esn", "pfnn-plus --steps 300", "node --steps 200"] {
        session.json(&format!("train train.csv --model {model} --out model --force"));
        let forecast = "forecast model past.csv --steps 1 --out next.csv --force";
        for (variable, change) in changes {
            save(&session, "past.csv", "", &recent, change);
            let (_, output, errors) = session.run(forecast);
            assert!(errors.contains("unlike the training data"), "{model}, {variable}: {errors}");
            assert!(
                errors.contains(&format!("`{variable}`")) && !output.contains("beat the mean"),
                "{errors}"
            );
        }
        for seed in 1..6 {
            save(&session, "past.csv", "", &lorenz(150, seed), |row| row);
            let (_, output, errors) = session.run(forecast);
            assert!(!errors.contains("warning") && output.contains("beat the mean"), "{model}: {errors}");
        }
    }
}

#[test]
fn another_unit_of_time_is_noticed_but_not_another_spelling() {
    let session = Session::new();
    let rows =
        Vec::from_iter(lorenz(600, 0).iter().zip(0..).map(|(&[x, y, _], time)| [f64::from(time), x, y]));
    save(&session, "hours.csv", "time (h),x,y\n", &rows, |row| row);
    session.json("train hours.csv --model dmd --out model");
    for (unit, is_other) in [("s", true), ("hours", false)] {
        save(&session, "past.csv", &format!("time ({unit}),x,y\n"), &rows, |row| row);
        for line in ["forecast model past.csv --steps 1 --out next.csv --force", "evaluate model past.csv"] {
            let (status, _, errors) = session.run(line);
            assert_eq!(
                (status, errors.contains("trained on steps in hours")),
                (0, is_other),
                "{line}: {errors}"
            );
        }
    }
}

#[test]
fn exponents_survive_any_interval_and_perturbation() {
    let session = Session::new();
    let intervals = [10, 20, 30, 100, 1000].map(|steps| format!("interval={steps}"));
    let sizes = [-20, -16, -15, -14, -12, -3, -1, 0].map(|power| format!("perturbation=1e{power}"));
    for setting in intervals.iter().chain(&sizes) {
        let found = session.json(&format!("lyapunov lorenz63 --count 3 --steps 10000 --set {setting}"));
        for (index, expected) in [0.906, 0.0, -14.572].into_iter().enumerate() {
            let error = found["exponents"][index].as_f64().map(|exponent| (exponent - expected).abs());
            assert!(error.is_some_and(|error| error < 0.03), "{setting}: {found}");
        }
    }
    // Over a time of 3 the third direction shrinks by e⁻⁴⁴, which no offset survives.
    let (_, output, errors) = session.run("lyapunov lorenz63 --count 3 --steps 300 --dt 3");
    assert!(output.contains("not resolved") && errors.contains("only the first 2 of 3"), "{output}{errors}");
}

#[test]
fn a_limit_cycle_has_dimension_1_and_a_fixed_point_0() {
    let session = Session::new();
    for seed in 0..6 {
        let dimension = |system: &str| {
            let found = session.json(&format!("lyapunov {system} --count 3 --steps 5000 --seed {seed}"));
            number(&found, "kaplan_yorke")
        };
        assert!((dimension("lorenz63 --set rho=350 --set h=0.002") - 1.0).abs() < 0.02, "{seed}");
        assert_eq!(dimension("lorenz63 --set rho=10"), 0.0);
    }
}

#[test]
fn a_model_that_comes_to_rest_is_warned_of_and_a_good_one_on_short_data_is_not() {
    let session = Session::new();
    save(&session, "data.csv", "x,y,z\n", &lorenz(2000, 0), |row| row);
    let (status, _, notes) = session.run("train data.csv --model nvar --set degree=1 --out model");
    assert!(
        status == 0 && notes.contains("warning: nvar: long roll-outs lose the data's deviation"),
        "{notes}"
    );

    // The last tenth stays on one wing, so its deviation is not that of the attractor.
    let series = lorenz(20_000, 2);
    let on_one_wing = |end: &usize| series[end - 100..*end].iter().all(|[x, ..]| *x > 0.0);
    let end = (1000..series.len()).find(on_one_wing).unwrap();
    save(&session, "short.csv", "x,y,z\n", &series[end - 1000..end], |row| row);
    let (status, _, notes) = session.run("train short.csv --steps 2000 --out model --force");
    assert!(status == 0 && !notes.contains("warning"), "{notes}");
}

#[test]
fn a_damaged_model_is_refused_wherever_the_damage_lies() {
    let session = Session::new();
    save(&session, "data.csv", "x,y,z\n", &lorenz(400, 0), |row| row);
    session.json("train data.csv --model nvar --delays 1 --out model");
    let bytes = std::fs::read(session.path("model")).unwrap();
    let is_refused = |damaged: &[u8]| {
        std::fs::write(session.path("damaged"), damaged).unwrap();
        let (status, _, errors) = session.run("forecast damaged data.csv --steps 1 --out next.csv --force");
        status == 1 && errors.contains("damaged one") | errors.contains("is damaged")
    };
    for start in (0..bytes.len()).step_by(bytes.len() / 20) {
        let mut damaged = bytes.clone();
        damaged.iter_mut().skip(start).take(16).for_each(|byte| *byte = 0);
        assert!(is_refused(&damaged), "zeros from byte {start}");
    }
    // The metadata is still valid JSON with another digit in a mean.
    let mean = bytes.windows(4).position(|word| word == b"mean").unwrap();
    let mut damaged = bytes.clone();
    *damaged.iter_mut().skip(mean + 12).find(|byte| (b'0'..=b'7').contains(byte)).unwrap() ^= 1;
    assert!(is_refused(&damaged));
}

#[test]
fn damaged_data_and_cells_of_an_experiment_are_made_again() {
    let session = Session::new();
    let run = "reproduce --profile smoke --systems lorenz63 --models dmd --out run";
    let error = |results: Value| results["lorenz63"]["dmd"]["metrics"]["nrmse_10"].clone();
    let sound = error(session.json(run));
    let mut damaged = Vec::new();
    for entry in std::fs::read_dir(session.path("run/data")).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        let middle = bytes.len() * 3 / 4;
        bytes[middle..middle + 512].iter_mut().for_each(|byte| *byte ^= 1);
        std::fs::write(&path, &bytes).unwrap();
        damaged.push((path, bytes));
    }
    // The stored error becomes 0.
    let cell = session.path("run/cells/lorenz63.dmd.0.h5");
    let stored = pfnn_results::Results::read(&cell).unwrap().rows[0].metric("nrmse_10").mean.to_le_bytes();
    let mut bytes = std::fs::read(&cell).unwrap();
    let place = bytes.windows(8).position(|word| word == stored).unwrap();
    bytes[place..place + 8].fill(0);
    std::fs::write(&cell, bytes).unwrap();

    assert_eq!(error(session.json(run)), sound);
    assert!(damaged.iter().all(|(path, bytes)| std::fs::read(path).unwrap() != *bytes));
}

#[test]
fn settings_that_are_not_finite_and_horizons_beyond_the_data_are_refused() {
    let session = Session::new();
    save(&session, "data.csv", "x,y,z\n", &lorenz(400, 0), |row| row);
    for (text, name) in
        [("width = nan", "`width`"), ("noise = -inf", "`noise`"), ("[a]\nb = [1, nan]", "`a.b`")]
    {
        std::fs::write(session.path("settings.toml"), text).unwrap();
        let (status, _, errors) = session.run("train data.csv --steps 1 --config settings.toml --out model");
        assert!(status == 2 && errors.contains(name) && errors.contains("finite"), "{text}: {errors}");
    }
    session.json("train data.csv --model dmd --delays 1 --out model");
    let (status, _, errors) = session.run("evaluate model data.csv --set transient=0 --horizon 400");
    assert!(status == 1 && errors.contains("room for forecasts of 399"), "{errors}");
    assert!(session.json("evaluate model data.csv --set transient=0 --horizon 399")["rmse_std"].is_number());
}
