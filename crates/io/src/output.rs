use std::{borrow::Cow, path::Path};

use pfnn_core::{Error, Result, Trajectories};

use crate::{Arrangement, Array, Format, Role, axes, hdf5, npy, text, write_atomically};

/// An axis before all others, along which versions of the same trajectories lie.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Layers<'a> {
    /// The members of an ensemble, numbered from 0.
    Members,
    /// The quantiles at these levels.
    Quantiles(&'a [f64]),
}

/// The names of the kinds of [`Layers`].
pub(crate) const LAYER_NAMES: [&str; 2] = ["member", "quantile"];

/// What is written: one set of trajectories, or several along a named axis.
pub(crate) struct Output<'a> {
    /// With NaN at masked places; never empty.
    pub layers: Vec<Cow<'a, Trajectories>>,
    /// The axis's name, and its value for each layer.
    pub axis: Option<(&'static str, Vec<f64>)>,
    pub arrangement: &'a Arrangement,
}

impl Output<'_> {
    pub fn to_array(&self, roles: &[Role]) -> Result<Array> {
        let mut array = axes::to_array(&self.layers[0], roles)?;
        for layer in &self.layers[1..] {
            array.values.extend(axes::to_array(layer, roles)?.values);
        }
        array.shape.splice(..0, self.axis.as_ref().map(|_| self.layers.len()));
        Ok(array)
    }

    fn write(mut self, path: &Path) -> Result<()> {
        for layer in self.layers.iter_mut().filter(|layer| !layer.layout().masked.is_empty()) {
            layer.to_mut().fill_masked(|_| f64::NAN);
        }
        match Format::for_writing(path, self.layers[0].layout())? {
            Format::Hdf5 => hdf5::write_ours(path, &self),
            Format::Npy => {
                let array = self.to_array(&self.arrangement.axes)?;
                write_atomically(path, |temporary| npy::write(temporary, &array))
            }
            _ => write_atomically(path, |temporary| text::write(temporary, &self)),
        }
    }
}

/// Writes `data` in the format that the extension of `path` names. HDF5 always has our own axes; npy takes
/// those of `arrangement`, and HDF5 and CSV its clock.
pub fn write(path: &Path, data: &Trajectories, arrangement: &Arrangement) -> Result<()> {
    Output { layers: vec![Cow::Borrowed(data)], axis: None, arrangement }.write(path)
}

/// [`write()`] for several versions of the same trajectories, with a leading axis or column of this `kind`.
pub fn write_layers(
    path: &Path,
    kind: Layers,
    layers: &[Trajectories],
    arrangement: &Arrangement,
) -> Result<()> {
    let axis = match kind {
        Layers::Members => (LAYER_NAMES[0], (0..layers.len()).map(|member| member as f64).collect()),
        Layers::Quantiles(levels) => (LAYER_NAMES[1], levels.to_vec()),
    };
    let is_alike = |layer: &Trajectories| {
        layer.layout() == layers[0].layout() && layer.lengths().eq(layers[0].lengths())
    };
    if layers.is_empty() || axis.1.len() != layers.len() || !layers.iter().all(is_alike) {
        return Err(Error::shape("layers", format!("one of the same shape for each {}", axis.0), "others"));
    }
    Output { layers: layers.iter().map(Cow::Borrowed).collect(), axis: Some(axis), arrangement }.write(path)
}
