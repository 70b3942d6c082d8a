//! Writing trajectories. Everything goes through [`Writer`].

mod placement;
mod sink;
mod writer;

use std::path::Path;

use pfnn_core::{Error, Result, Trajectories};

pub use self::writer::Writer;
use crate::{
    Arrangement,
    outline::{Layers, Outline},
};

fn write_all(
    path: &Path,
    kind: Option<Layers>,
    layers: &[Trajectories],
    arrangement: &Arrangement,
) -> Result<()> {
    let is_alike = |layer: &Trajectories| {
        layer.layout() == layers[0].layout() && layer.lengths().eq(layers[0].lengths())
    };
    let Some(first) = layers.first().filter(|_| layers.iter().all(is_alike)) else {
        return Err(Error::shape("layers", "one or more of the same shape", "others"));
    };
    let outline = Outline::new(first, arrangement, kind.map(|kind| (kind, layers.len())), first.lengths())?;
    let mut writer = Writer::start(path, outline)?;
    for (layer, data) in layers.iter().enumerate() {
        for (trajectory, values) in data.series().iter().enumerate() {
            writer.append(layer, trajectory, values)?;
        }
    }
    writer.finish()
}

/// Writes `data` in the format that the extension of `path` names. HDF5 always has our own axes; npy takes
/// those of `arrangement`, and HDF5 and CSV its clock. NetCDF takes both, and the names, coordinates and attributes
/// of a source that had them.
pub fn write(path: &Path, data: &Trajectories, arrangement: &Arrangement) -> Result<()> {
    write_all(path, None, std::slice::from_ref(data), arrangement)
}

/// [`write()`] for `rows` of plain numbers, with a column for each of `names` and none for the time.
pub fn write_table(path: &Path, names: &[String], rows: Vec<f64>) -> Result<()> {
    let layout = pfnn_core::Layout::new(Vec::new(), &Vec::from_iter(names.iter().map(String::as_str)));
    let arrangement = Arrangement::bare(vec![crate::Role::Time, crate::Role::Variable]);
    write(path, &Trajectories::new(layout, vec![rows], None)?, &arrangement)
}

/// [`write()`] for several versions of the same trajectories, with a leading axis or column of this `kind`.
pub fn write_layers(
    path: &Path,
    kind: Layers,
    layers: &[Trajectories],
    arrangement: &Arrangement,
) -> Result<()> {
    write_all(path, Some(kind), layers, arrangement)
}
