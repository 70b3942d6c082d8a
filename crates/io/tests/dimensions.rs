//! Named axes in HDF5 files. `.ci/check_dimensions.py` looks at them with h5py and xarray.

mod common;

use std::path::Path;

use common::{read_bytes, written};
use pfnn_core::{Axis, Layout, Result, Trajectories};
use pfnn_io::{
    Arrangement, Array, Layers, ReadOptions, Role,
    hdf5::{Dataset, Group},
    read, write,
};

fn tree(write: impl Fn(&Path) -> Result<()>) -> Result<Group> {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("a.h5"))?;
    Group::read(&folder.path().join("a.h5"))
}

fn matrix(dimensions: &[&str]) -> Dataset {
    Dataset::from(Array::from_rows(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])).with_dimensions(dimensions)
}

#[test]
fn a_tree_keeps_its_dimensions_and_lists_only_those_with_coordinates() {
    let mut root = Group::default();
    root.datasets.insert("error".into(), matrix(&["seed", "lead"]));
    root.datasets.insert("lead".into(), Dataset::from(vec![0.1, 0.2, 0.3]).with_dimensions(&["lead"]));
    root.datasets.insert("unnamed".into(), matrix(&[]));
    root.group("other").datasets.insert("error".into(), matrix(&["lead", "seed"]));
    assert_eq!(tree(|path| root.write(path)).unwrap(), root);
}

#[test]
fn dimensions_that_contradict_each_other_are_refused() {
    for (names, cause) in [
        (&["seed"][..], "cannot name the axes"),
        (&["seed", "a/b"], "cannot name the axes"),
        (&["seed", "seed"], "another `seed`, of shape [2]"),
        (&["error", "lead"], "another `error`, of shape [2, 3]"),
    ] {
        let mut root = Group::default();
        root.datasets.insert("error".into(), matrix(names));
        let error = tree(|path| root.write(path)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn trajectories_have_named_axes_and_coordinates() {
    let layout = Layout::new(vec![Axis::homogeneous(2, 3.0), Axis::new(2, false)], &["u", "v"]);
    let data = Trajectories::new(layout, vec![vec![1.0; 24]; 2], Some(0.5)).unwrap();
    let mut arrangement = Arrangement::standard(&data);
    for (starts, grid, x, times) in [
        ([4.0, 4.0], ["lon", "lat"], "lon", [4.0, 4.5, 5.0]),
        ([4.0, 7.0], ["lon", "time"], "x", [0.0, 0.5, 1.0]),
    ] {
        arrangement.clock.as_mut().unwrap().starts = starts.into();
        arrangement.metadata.coordinates = grid.map(|name| (name.into(), vec![])).into();
        let layers = std::slice::from_ref(&data);
        let file = tree(|path| pfnn_io::write_layers(path, Layers::Quantiles(&[0.5]), layers, &arrangement));
        let (datasets, y) = (file.unwrap().datasets, if x == "x" { "y" } else { "lat" });
        assert_eq!(datasets["trajectories"].dimensions, ["quantile", "trajectory", "time", x, y, "variable"]);
        let values = |name: &str| &datasets[name].array.values[..];
        assert_eq!([values("quantile"), values("time"), values(x)], [&[0.5][..], &times, &[0.0, 1.5]]);
        assert!(!datasets.contains_key(y) && !datasets.contains_key("trajectory"));
    }
}

#[test]
fn a_file_reads_the_same_with_scales_as_without() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let ocean = read(&fixtures.join("ocean-4.nc"), &ReadOptions::default()).unwrap();
    let members = [ocean.data.clone(), ocean.data.clone()];
    let new =
        written("a.h5", |path| pfnn_io::write_layers(path, Layers::Members, &members, &ocean.arrangement));
    let swapped = vec![Role::Time, Role::Trajectory, Role::X, Role::Y];
    for options in [ReadOptions::default(), ReadOptions { axes: swapped, ..Default::default() }] {
        let old = read(&fixtures.join("without-scales.h5"), &options).unwrap();
        let new = read_bytes("a.h5", &new, &options).unwrap();
        assert_eq!((new.data, new.arrangement), (old.data, old.arrangement));
    }
}

#[test]
fn times_in_a_model_calendar_keep_their_unit() {
    let data = Trajectories::new(Layout::new(vec![], &["x"]), vec![vec![1.0, 2.0]], Some(1.0)).unwrap();
    let mut arrangement = Arrangement::standard(&data);
    let clock = arrangement.clock.as_mut().unwrap();
    (clock.starts, clock.unit) = (vec![3.0], Some("days since 0001-01-01 (noleap)".into()));
    let bytes = written("a.h5", |path| write(path, &data, &arrangement));
    assert_eq!(read_bytes("a.h5", bytes, &ReadOptions::default()).unwrap().arrangement, arrangement);
}
