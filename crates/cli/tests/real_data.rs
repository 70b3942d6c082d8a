//! Other people's measurements, which are not part of the project. To run these, put `Lorenz_odeint.h5`
//! (MagriLab/API-ESN) and `santafe_laser.npy` (ReservoirPy) in a folder, and
//! `PFNN_REAL_DATA=folder cargo test --release --test real_data -- --ignored`.

mod common;

use common::Session;
use pfnn_io::{ReadOptions, read, write};

/// Trains on the first 80% of a file, and compares the error on the rest with that of persistence.
fn beats_persistence_threefold(name: &str, flags: &str, horizon: usize) {
    let folder = std::env::var_os("PFNN_REAL_DATA").expect("PFNN_REAL_DATA names the folder of the files");
    let loaded = read(&std::path::Path::new(&folder).join(name), &ReadOptions::default()).unwrap();
    let (session, cut) = (Session::new(), loaded.data.total_frames() * 4 / 5);
    for (part, frames) in [("past.h5", 0..cut), ("future.h5", cut..usize::MAX)] {
        write(&session.path(part), &loaded.data.select(|_, _| frames.clone()), &loaded.arrangement).unwrap();
    }
    session.json(&format!("train past.h5 --model pfnn --out model {flags}"));
    assert_eq!(
        session.json(&format!("forecast model past.h5 --steps {horizon} --out next.csv"))["steps"],
        horizon
    );
    let scores = session.json(&format!("evaluate model future.h5 --horizon {horizon}"));
    let [model, persistence] =
        [&scores, &scores["persistence"]].map(|scores| scores["rmse_std"].as_f64().unwrap());
    println!("{name}: {model:.4} deviations over {horizon} steps; persistence {persistence:.4}");
    assert!(model < persistence / 3.0);
}

#[test]
#[ignore = "needs PFNN_REAL_DATA"]
fn lorenz_from_another_solver() {
    beats_persistence_threefold("Lorenz_odeint.h5", "", 100);
}

#[test]
#[ignore = "needs PFNN_REAL_DATA"]
fn the_santa_fe_laser() {
    beats_persistence_threefold("santafe_laser.npy", "--delays 16", 20);
}
