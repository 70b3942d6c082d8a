//! The command line, end to end.

mod common;

use common::Session;
use pfnn_io::{ReadOptions, hdf5::Group, read, read_array};
use serde_json::json;

#[test]
fn simulate_train_forecast_evaluate_and_lyapunov_work_together() {
    let session = Session::new();
    session.json("simulate lorenz63 --out train.h5 --trajectories 40 --steps 500");
    session.json("simulate lorenz63 --out test.h5 --trajectories 4 --steps 500 --seed 1");
    let facts = session.json("inspect train.h5");
    assert_eq!(
        json!([facts["trajectories"], facts["steps"], facts["state_shape"], facts["dt"], facts["variables"]]),
        json!([40, 20000, [3], 0.05, ["x", "y", "z"]])
    );
    assert_eq!(session.json("train train.h5 --out model --steps 1500")["model"], "pfnn-plus");

    // The forecast continues a shorter run of the same trajectories.
    session.json("simulate lorenz63 --out past.csv --trajectories 4 --steps 490 --seed 1");
    session.json("forecast model past.csv --steps 10 --out next.csv");
    let load = |name| read(&session.path(name), &ReadOptions::default()).unwrap();
    let (next, truth) = (load("next.csv"), load("test.h5").data.select(|_, len| 490..len));
    assert_eq!(
        (next.data.layout(), &next.arrangement.clock.unwrap().starts[..]),
        (truth.layout(), &[24.5; 4][..])
    );
    assert!(
        next.data.series().concat().iter().zip(truth.series().concat()).all(|(a, b)| (a - b).abs() < 0.5)
    );

    let scores = session.json("evaluate model test.h5 --out scores");
    assert!(
        scores["nrmse_10"].as_f64().unwrap() < 0.02 * scores["persistence"]["nrmse_10"].as_f64().unwrap()
    );
    assert!(scores["valid_time"].as_f64().unwrap() > 2.0 && scores["bounded_fraction"] == 1.0);
    assert!(
        Group::read(&session.path("scores/results.h5"))
            .unwrap()
            .group("data")
            .groups
            .contains_key("pfnn-plus")
    );
    assert!(session.run("evaluate model train.h5").2.contains("was trained on"));
    let exponent = session.json("lyapunov model --steps 5000")["exponents"][0].as_f64().unwrap();
    assert!((exponent - 0.906).abs() < 0.05, "{exponent}");
}

#[test]
fn simulate_matches_the_oracles_and_lyapunov_the_known_spectrum() {
    let session = Session::new();
    let oracles = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../systems/tests/oracles");
    for system in ["lorenz63", "lorenz96-40", "ks", "kolmogorov"] {
        let expected = read_array(&oracles.join(format!("{system}-expected.npy"))).unwrap();
        std::fs::copy(oracles.join(format!("{system}-initial.npy")), session.path("initial.npy")).unwrap();
        session.json(&format!(
            "simulate {system} --initial initial.npy --steps {} --out out.npy --force",
            expected.shape[1]
        ));
        let found = read_array(&session.path("out.npy")).unwrap();
        assert_eq!(found.shape, expected.shape);
        let error: f64 = found.values.iter().zip(&expected.values).map(|(a, b)| (a - b).powi(2)).sum();
        assert!(error < 1e-8 * expected.values.iter().map(|b| b * b).sum::<f64>(), "{system}");
    }
    let spectrum = session.json("lyapunov lorenz63 --count 3");
    for (index, (value, tolerance)) in [(0.906, 0.02), (0.0, 0.01), (-14.57, 0.03)].into_iter().enumerate() {
        assert!((spectrum["exponents"][index].as_f64().unwrap() - value).abs() < tolerance, "{spectrum}");
    }
}

#[test]
fn a_model_forecasts_a_larger_ring_from_a_plain_array() {
    let session = Session::new();
    session.json("simulate lorenz96-12 --out small.h5 --trajectories 5 --steps 100");
    session.json("simulate lorenz96-120 --out large.npy --trajectories 2 --steps 20");
    session.json("train small.h5 --out model --steps 20 --set noise=0");
    session.json("forecast model large.npy --steps 7 --out next.npy");
    assert_eq!(read_array(&session.path("next.npy")).unwrap().shape, [2, 7, 120]);
}

#[test]
fn bad_input_gets_one_line_a_status_and_no_output() {
    let session = Session::new();
    session.json("simulate lorenz63 --out good.h5 --trajectories 3 --steps 100");
    session.json("simulate lorenz63 --out slow.h5 --trajectories 1 --steps 100 --dt 0.1");
    session.json("simulate lorenz96-5 --out five.npy --trajectories 1 --steps 20");
    session.json("train good.h5 --model dmd --out model");
    std::fs::write(session.path("nan.csv"), "x,y,z\n1,2,3\n2,nan,1\n0,1,1\n3,1,2\n").unwrap();
    std::fs::write(session.path("other.csv"), "y,x,w\n1,2,3\n").unwrap();
    std::fs::write(session.path("bad.toml"), "steps = 5\nbatch =\n").unwrap();
    let files = || std::fs::read_dir(session.path("")).unwrap().count();
    let before = files();
    let mut cases = vec![
        ("train missing.h5 --out new", 1, "missing.h5"),
        ("train nan.csv --out new", 1, "1 gap, and 1 frame with missing values"),
        ("train good.h5 --out new --set widht=3", 2, "unknown setting `widht`"),
        ("train good.h5 --out new --set width=wide", 2, "setting `width`"),
        ("train good.h5 --out new --config bad.toml", 2, "bad.toml, line 2"),
        ("train good.h5 --out new --model lstn", 2, "unknown model `lstn`"),
        ("train good.h5 --out new --delays 500", 1, "too little training data"),
        ("train good.h5 --out new --steps 0", 2, "`steps` must be"),
        ("train good.h5 --out model", 2, "--force"),
        ("train five.npy --out new --axes time,variable", 2, "shape [1, 20, 5]"),
        ("train good.h5 --out new --model pfnn --set learning_rate=1e20 --quiet", 1, "lower `learning_rate`"),
        ("forecast model five.npy --steps 3 --out new.npy", 1, "expected [3] as in training, found [5]"),
        ("forecast model slow.h5 --steps 3 --out new.npy", 1, "dt 0.05, but the data has 0.1"),
        ("forecast model other.csv --steps 3 --out new.npy", 1, "variables x,y,z, but the data has y,x,w"),
        ("forecast good.h5 good.h5 --steps 3 --out new.npy", 1, "not a pfnn model"),
        ("forecast good.h5 model --steps 3 --out new.npy", 1, "model is a model, and must come before"),
        ("denoise good.h5 model --out new.npy", 1, "must come before the data"),
        ("evaluate good.h5 model", 1, "must come before the data"),
        ("evaluate model nan.csv --out new", 1, "missing values"),
        ("forecast model good.h5 --steps 3 --members 0 --out new.npy", 2, "`members` must be"),
        ("forecast model good.h5 --steps 900000000 --members 90000 --out new.npy", 1, "limit"),
        ("train good.h5 --inputs w --out new", 2, "unknown variable `w`"),
        ("compare good.h5 --out new --set lstn.width=3", 2, "unknown setting or model `lstn`"),
        ("compare nan.csv --out new", 1, "too little data"),
        ("simulate ks --initial five.npy --out new.h5", 1, "shape [512]"),
        ("simulate lorenz63 --out new.h5 --steps 900000000000", 1, "limit"),
        ("simulate lorenz63 --out new.h5 --set h=1 --dt 1", 1, "diverged"),
        ("simulate kolmogorov --out new.csv", 2, "write .nc, .h5 or .npy"),
        ("lyapunov lorenz63 --count 4", 2, "between 1 and 3"),
        ("reproduce --systems lorenz64 --out new", 2, "unknown system `lorenz64`"),
        ("reproduce --set model.pfnn.stepz=1 --out new", 2, "unknown setting `stepz`"),
    ];
    if !cfg!(feature = "cuda") {
        cases.push(("train good.h5 --out new --device cuda", 1, "--features cuda"));
    }
    for (line, expected, cause) in cases {
        let (status, output, errors) = session.run(line);
        assert!(errors.contains(cause) && errors.lines().count() == 1, "{line}: {errors}");
        assert_eq!((status, &*output, files()), (expected, "", before), "{line}");
    }
    assert!(session.json("inspect nan.csv")["problem"].as_str().unwrap().contains("too little data"));
}
