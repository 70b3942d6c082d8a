//! Stored files of every format version must always open, and give the same forecasts.
//!
//! `fixtures/write` made those of the present version. They are never rewritten: a new version gets a new folder.

mod common;

use std::path::{Path, PathBuf};

use common::Session;
use pfnn_experiments::Registry;
use pfnn_io::{
    ReadOptions,
    hdf5::{Attribute, Group},
    read, read_array,
};
use pfnn_results::{Results, Status};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1").join(name)
}

fn session_with(names: &[&str]) -> Session {
    let session = Session::new();
    names.iter().for_each(|name| _ = std::fs::copy(fixture(name), session.path(name)).unwrap());
    session
}

#[test]
fn every_model_gives_its_stored_forecast() {
    let registry = Registry::default();
    let planar = ["pfnn-plus", "pfnn", "koopman", "lstm", "fno", "mno"].map(|model| (model, "plane"));
    for (model, data) in registry.model_names().map(|model| (model, "ring")).chain(planar) {
        let (file, trajectories) = (format!("{model}.{data}.safetensors"), format!("{data}.h5"));
        let session = session_with(&[&file, &trajectories]);
        session.json(&format!("forecast {file} {trajectories} --steps 3 --cold --out next.npy"));
        let [found, stored] = [session.path("next.npy"), fixture(&format!("{model}.{data}.npy"))]
            .map(|path| read_array(&path).unwrap());
        // Instruction sets round differently.
        let agrees = found.values.iter().zip(&stored.values).all(|(a, b)| (a - b).abs() < 1e-3);
        assert!(found.shape == stored.shape && agrees, "{file}");
    }
}

#[test]
fn trajectories_and_results_open_whole() {
    let ring = read(&fixture("ring.h5"), &ReadOptions::default()).unwrap().data;
    let (origin, axis) = (ring.provenance.as_ref().unwrap(), &ring.layout().grid[0]);
    assert_eq!(
        (&*origin.system, origin.seed, ring.dt, axis.periodic, axis.symmetry),
        ("lorenz96-5", Some(7), Some(0.1), true, Some(1))
    );
    assert_eq!(ring.series().concat(), read_array(&fixture("ring.npy")).unwrap().values);
    let ensemble = read(&fixture("ensemble.h5"), &ReadOptions::default()).unwrap();
    assert_eq!((ensemble.data.count(), ensemble.arrangement.clock.unwrap().starts[0]), (6, 6.0));

    let results = Results::read(&fixture("results.h5")).unwrap();
    let stored: serde_json::Value =
        serde_json::from_slice(&std::fs::read(fixture("results.json")).unwrap()).unwrap();
    assert_eq!(results.to_json(), stored);
    assert!(
        results.rows.iter().all(|row| row.status == Status::Done)
            && results.run.command.starts_with("pfnn reproduce")
    );
    let session = session_with(&["results.h5"]);
    session.json("report results.h5");
    assert!(session.text("report.html").contains("lorenz96-5-forecast"));
}

#[test]
fn a_file_of_a_newer_version_is_refused_by_name() {
    let session = session_with(&["ring.h5"]);
    for (name, newer) in [("ring.h5", "data.h5"), ("results.h5", "results.h5")] {
        let mut root = Group::read(&fixture(name)).unwrap();
        root.set("format_version", Attribute::Integer(2));
        root.datasets
            .get_mut("trajectories")
            .map(|data| data.attributes.insert("format_version".into(), Attribute::Integer(2)));
        root.write(&session.path(newer)).unwrap();
    }
    let (mut model, mark) =
        (std::fs::read(fixture("dmd.ring.safetensors")).unwrap(), br#"format_version\":1"#);
    let at = model.windows(mark.len()).position(|bytes| bytes == mark).unwrap();
    model[at + mark.len() - 1] = b'2';
    std::fs::write(session.path("model"), model).unwrap();
    for (line, name) in [
        ("inspect data.h5", "data.h5"),
        ("report results.h5", "results.h5"),
        ("evaluate model ring.h5", "model"),
    ] {
        let (status, _, errors) = session.run(line);
        assert!(
            status == 1 && errors.contains(&format!("{name}: ")) && errors.contains(" 2 is newer"),
            "{errors}"
        );
    }
}
