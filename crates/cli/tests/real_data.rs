//! Other people's measurements, which are not part of the project: `Lorenz_odeint.h5` (MagriLab/API-ESN),
//! `santafe_laser.npy` (ReservoirPy), `kuramoto_sivishinky.mat` and `vonKarman_a.dat` (PySINDy),
//! `XRO_indices_oras5.nc` (senclimate/XRO) and `vostok_17.csv` (JuliaDynamics/NonlinearDynamicsTextbook).
//! Put them in a folder, and `PFNN_REAL_DATA=folder cargo test --release --test real_data -- --ignored`.

mod common;

use std::path::PathBuf;

use common::Session;
use pfnn_core::Trajectories;
use pfnn_io::{Arrangement, ReadOptions, read, write};
use serde_json::json;

fn path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PFNN_REAL_DATA").expect("PFNN_REAL_DATA names the folder of the files"))
        .join(name)
}

/// Trains on the first 80% of a file. Returns the error on the rest, that of persistence, and the largest
/// relative difference between a variable's deviation in the data and in a roll-out of 3,000 steps.
fn learn(name: &str, flags: &str, horizon: usize) -> [f64; 3] {
    let loaded = read(&path(name), &ReadOptions::default()).unwrap();
    let (session, cut) = (Session::new(), loaded.data.total_frames() * 4 / 5);
    for (part, frames) in [("past.h5", 0..cut), ("future.h5", cut..usize::MAX)] {
        write(&session.path(part), &loaded.data.select(|_, _| frames.clone()), &loaded.arrangement).unwrap();
    }
    session.json(&format!("train past.h5 --out model {flags}"));
    assert_eq!(session.json("forecast model past.h5 --steps 3000 --out next.csv")["steps"], 3000);
    let deviations = read(&session.path("next.csv"), &ReadOptions::default()).unwrap().data.moments().1;
    let drifts =
        deviations.iter().zip(loaded.data.moments().1).map(|(found, truth)| (found / truth - 1.0).abs());
    let scores = session.json(&format!("evaluate model future.h5 --horizon {horizon}"));
    let [model, persistence] =
        [&scores, &scores["persistence"]].map(|scores| scores["rmse_std"].as_f64().unwrap());
    let drift = drifts.fold(0.0, f64::max);
    println!(
        "{name} {flags}: {model:.4} deviations over {horizon} steps; persistence {persistence:.4}; deviation off by {drift:.3}"
    );
    [model, persistence, drift]
}

#[test]
#[ignore = "needs PFNN_REAL_DATA"]
fn the_published_model_beats_persistence_threefold() {
    for (name, flags, horizon) in
        [("Lorenz_odeint.h5", "--model pfnn", 100), ("santafe_laser.npy", "--model pfnn --delays 16", 20)]
    {
        let [model, persistence, _] = learn(name, flags, horizon);
        assert!(model < persistence / 3.0);
    }
}

#[test]
#[ignore = "needs PFNN_REAL_DATA"]
fn no_flags_give_an_accurate_model_that_keeps_the_deviation() {
    for (name, horizon, limit) in [("Lorenz_odeint.h5", 100, 0.01), ("santafe_laser.npy", 20, 0.12)] {
        let [model, _, drift] = learn(name, "", horizon);
        assert!(model <= limit && drift <= 0.15);
    }
}

#[test]
#[ignore = "needs PFNN_REAL_DATA"]
fn each_file_is_read_without_flags() {
    let session = Session::new();
    for (name, frames, width, dt) in [
        ("santafe_laser.npy", 10_093, 1, None),
        ("Lorenz_odeint.h5", 47_701, 3, Some(0.0110375)),
        ("kuramoto_sivishinky.mat", 251, 1024, Some(0.4)),
        ("vonKarman_a.dat", 3000, 9, Some(0.1)),
        ("XRO_indices_oras5.nc", 552, 10, Some(365.2425 / 12.0)),
    ] {
        std::fs::copy(path(name), session.path(name)).unwrap();
        let found = session.json(&format!("inspect {name}"));
        assert_eq!(
            [&found["steps"], &found["state_shape"], &found["problem"]],
            [&json!(frames), &json!([width]), &json!(null)],
            "{name}"
        );
        assert!((found["dt"].as_f64().unwrap_or(0.0) - dt.unwrap_or(0.0)).abs() < 1e-7, "{name}");
    }
    std::fs::copy(path("vostok_17.csv"), session.path("ice.csv")).unwrap();
    assert!(
        session.json("inspect ice.csv")["problem"]
            .as_str()
            .unwrap()
            .contains("from 17 to 664; set --resample")
    );
    assert!(session.json("inspect ice.csv --resample")["problem"].is_null());
}

#[test]
#[ignore = "needs PFNN_REAL_DATA"]
fn el_nino_is_forecast_about_as_well_as_by_a_linear_model() {
    const MONTHS_TO_2010: usize = 384;
    const HISTORY: usize = 200;
    let loaded = read(&path("XRO_indices_oras5.nc"), &ReadOptions::default()).unwrap();
    let (session, data) = (Session::new(), &loaded.data);
    write(&session.path("past.h5"), &data.select(|_, _| 0..MONTHS_TO_2010), &loaded.arrangement).unwrap();
    let firsts = MONTHS_TO_2010..=data.total_frames() - 12;
    let histories = firsts.clone().map(|first| data.window(0, first - HISTORY..first).to_vec());
    let histories = Trajectories::new(data.layout().clone(), histories.collect(), data.dt).unwrap();
    write(&session.path("starts.h5"), &histories, &Arrangement::standard(&histories)).unwrap();
    let nino = data.layout().variables.iter().position(|name| name == "Nino34").unwrap();
    let errors = |flags: &str| {
        session.json(&format!("train past.h5 --out model --force {flags}"));
        session.json("forecast model starts.h5 --steps 12 --out next.h5 --force");
        let forecasts = read(&session.path("next.h5"), &ReadOptions::default()).unwrap().data;
        [1, 6, 12].map(|lead| {
            let square = |(index, first): (usize, usize)| {
                (forecasts.window(index, lead - 1..lead)[nino]
                    - data.window(0, first + lead - 1..first + lead)[nino])
                    .powi(2)
            };
            pfnn_stats::Spread::of(firsts.clone().enumerate().map(square)).mean.sqrt()
        })
    };
    let (own, linear) = (errors(""), errors("--model dmd"));
    println!("Niño 3.4 after 1, 6 and 12 months: {own:.3?} °C; linear {linear:.3?}");
    // Both hold a linear law, and 14 years cannot tell them apart within this.
    assert!(own.iter().zip(linear).all(|(own, linear)| *own < 1.05 * linear));
}

#[test]
#[ignore = "needs PFNN_REAL_DATA"]
fn the_pde_of_another_solvers_data_is_found() {
    let session = Session::new();
    std::fs::copy(path("kuramoto_sivishinky.mat"), session.path("ks.mat")).unwrap();
    let length = 32.0 * std::f64::consts::PI;
    let found = session.json(&format!("train ks.mat --model equations --length {length} --out model"));
    let terms = found["equations"]["uu"].as_object().unwrap();
    println!("kuramoto_sivishinky.mat: {terms:?}");
    assert!(terms.keys().eq(["uu*uu_x", "uu_xx", "uu_xxxx"]), "{found}");
    assert!(terms.values().all(|coefficient| (coefficient.as_f64().unwrap() + 1.0).abs() < 0.01));
}

#[test]
#[ignore = "needs PFNN_REAL_DATA"]
fn the_laser_is_chaotic_and_the_wake_is_not() {
    let answer =
        |name: &str| Session::new().json(&format!("diagnose {}", path(name).display()))["answer"].clone();
    assert_eq!(answer("santafe_laser.npy"), "chaotic");
    assert_ne!(answer("vonKarman_a.dat"), "chaotic");
}
