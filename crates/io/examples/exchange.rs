//! `exchange write FOLDER` writes one HDF5 file of each kind, and `exchange check FOLDER` fails unless they
//! read back as they were meant. `.ci/check-hdf5` does each with the other back end.

use std::path::Path;

use pfnn_core::{Axis, Layout, Provenance, Result, Seed, Trajectories};
use pfnn_io::{
    Arrangement, Array, Clock, Layers, ReadOptions, Store,
    hdf5::{Attribute, Attributes, Dataset, Group},
};

struct Sample {
    name: &'static str,
    data: Trajectories,
    arrangement: Arrangement,
    /// Two copies of `data`, if any.
    layers: Option<Layers<'static>>,
}

fn sample(
    name: &'static str,
    layout: Layout,
    dt: Option<f64>,
    layers: Option<Layers<'static>>,
) -> Result<Sample> {
    let series = (0..2).map(|index| Seed(index).random().normals(5 * layout.frame_len())).collect();
    let data = Trajectories::new(layout, series, dt)?;
    Ok(Sample { name, arrangement: Arrangement::standard(&data), data, layers })
}

fn samples() -> Result<Vec<Sample>> {
    let vector = || Layout::new(vec![], &["x", "größe"]);
    let clock = |calendar: bool, unit: Option<&str>, starts: [f64; 2]| {
        let mut clock = Clock::new("time", calendar);
        (clock.unit, clock.starts) = (unit.map(Into::into), starts.into());
        Some(clock)
    };
    let mut line = sample("line.h5", Layout::new(vec![Axis::homogeneous(5, 2.5)], &["u"]), Some(0.25), None)?;
    let parameters = [("a".into(), 1.5.into())].into_iter().collect();
    line.data.provenance = Some(Provenance { system: "mine".into(), parameters, seed: Some(u64::MAX) });

    let plane = Layout::new(vec![Axis::new(3, false), Axis::new(2, false)], &["u", "v"]);
    let mut ensemble = sample("ensemble.h5", plane, Some(0.5), Some(Layers::Members))?;
    ensemble.arrangement.metadata.coordinates =
        vec![("lat".into(), vec![-10.0, 0.0, 10.0]), ("lon".into(), vec![])];
    ensemble.arrangement.clock = clock(true, None, [19_000.0; 2]);

    let mut quantiles = sample("quantiles.h5", vector(), Some(2.0), Some(Layers::Quantiles(&[0.1, 0.9])))?;
    quantiles.arrangement.clock = clock(false, Some("days since 0001-01-01 (noleap)"), [3.0, 8.0]);
    Ok(vec![line, ensemble, quantiles, sample("timeless.h5", vector(), None, None)?])
}

fn tree() -> Group {
    let attributes = [
        ("text", "größe".into()),
        ("no text", "".into()),
        ("long text", Attribute::Text("long ".repeat(20_000))),
        ("integer", Attribute::Integer(u64::MAX)),
        ("number", Attribute::Number(-0.1)),
        ("one number", Attribute::Numbers(vec![1.0])),
        ("no numbers", Attribute::Numbers(vec![])),
        ("many numbers", Attribute::Numbers(Seed(0).random().normals(10_000))),
    ];
    let attributes = Attributes::from_iter(attributes.map(|(name, value)| (name.into(), value)));
    let matrix = Dataset::from(Array::from_rows(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]));
    let datasets = [
        (
            "error",
            Dataset { attributes: attributes.clone(), ..matrix.clone() }.with_dimensions(&["seed", "lead"]),
        ),
        ("lead", Dataset::from(vec![0.1, 0.2, 0.3]).with_dimensions(&["lead"])),
        ("unnamed", matrix),
        ("empty", vec![].into()),
        ("scalar", Array { shape: vec![], values: vec![7.0] }.into()),
    ];
    let datasets = datasets.into_iter().map(|(name, dataset)| (name.into(), dataset)).collect();
    let mut root = Group { attributes, datasets, ..Group::default() };
    *root.group("system").group("model") = root.clone();
    root
}

fn write(folder: &Path) -> Result<()> {
    for Sample { name, data, arrangement, layers } in samples()? {
        match layers {
            Some(kind) => {
                pfnn_io::write_layers(&folder.join(name), kind, &[data.clone(), data], &arrangement)
            }
            None => pfnn_io::write(&folder.join(name), &data, &arrangement),
        }?;
    }
    tree().write(&folder.join("tree.hdf5"))
}

fn check(folder: &Path) -> Result<()> {
    for Sample { name, data, arrangement, layers } in samples()? {
        let (path, options) = (folder.join(name), ReadOptions::default());
        let loaded = pfnn_io::read(&path, &options)?;
        assert_eq!(loaded.data.count(), if layers.is_some() { 4 } else { 2 }, "{name}");
        assert_eq!(loaded.data.select(|index, len| 0..if index < 2 { len } else { 0 }), data, "{name}");
        assert_eq!(loaded.arrangement.metadata, arrangement.metadata, "{name}");
        let time = |clock: Clock| (clock.stamp(1, 3, 1.0), clock.unit);
        assert_eq!(loaded.arrangement.clock.map(time), arrangement.clock.map(time), "{name}");
        let store = Store::open(&path, &options)?.expect("HDF5 can be streamed");
        assert_eq!(store.read(&[(store.trajectories() - 1, 2..4)])?.data.series(), [data.window(1, 2..4)]);
    }
    assert!(Group::read(&folder.join("tree.hdf5"))? == tree(), "the tree differs");
    Ok(())
}

fn main() -> Result<()> {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [action, folder] if action == "write" => write(folder.as_ref()),
        [action, folder] if action == "check" => check(folder.as_ref()),
        _ => Err(pfnn_core::Error::Setting("usage: exchange write|check FOLDER".into())),
    }
}
