//! HDF5 files as a plain tree of [`Group`]s. Only the private `library` module knows the HDF5 library.

mod cf;
mod dimensions;
mod foreign;
mod library;
mod names;
mod plan;
mod skeleton;
mod trajectories;

use std::{collections::BTreeMap, path::Path};

use pfnn_core::{Error, Result};

pub(crate) use self::{
    cf::CfFile,
    foreign::Hdf5File,
    skeleton::{create_ours, fill_frames, fill_times},
    trajectories::Ours,
};
pub use crate::attributes::{Attribute, Attributes};
use crate::{Array, file::about, write_atomically};

/// An array with its attributes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dataset {
    /// The numbers, stored as `f64`.
    pub array: Array,
    /// What is said about them.
    pub attributes: Attributes,
    /// The name of each axis, or none. See [`Self::with_dimensions`].
    pub dimensions: Vec<String>,
}

impl Dataset {
    /// Names the axes, as NetCDF-4 dimensions that h5py and xarray show.
    ///
    /// Within a group, axes of one name must have one size. A vector of that name in the group is their
    /// coordinate.
    pub fn with_dimensions(self, names: &[impl AsRef<str>]) -> Self {
        Self { dimensions: names.iter().map(|name| name.as_ref().into()).collect(), ..self }
    }
}

impl<T: Into<Array>> From<T> for Dataset {
    fn from(array: T) -> Self {
        Self { array: array.into(), ..Self::default() }
    }
}

/// A file, or a folder in one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// What is said about it.
    pub attributes: Attributes,
    /// Its arrays.
    pub datasets: BTreeMap<String, Dataset>,
    /// Its folders.
    pub groups: BTreeMap<String, Group>,
}

impl Group {
    /// Reads a whole file of numeric datasets. Those that only stand for a dimension are left out.
    pub fn read(path: &Path) -> Result<Self> {
        about(path, library::Reader::open(path).and_then(|reader| reader.tree()))
    }

    /// Writes this as a file, atomically.
    pub fn write(&self, path: &Path) -> Result<()> {
        write_atomically(path, |temporary| library::write(temporary, &plan::Folder::of(self)?))
    }

    /// The folder `name`, made if it is missing.
    pub fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.into()).or_default()
    }

    /// Sets an attribute.
    pub fn set(&mut self, name: &str, value: impl Into<Attribute>) {
        self.attributes.insert(name.into(), value.into());
    }

    /// The attribute `name`, if it is a string.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.attributes.get(name)?.text()
    }
}

/// Fails if `attributes` carry a `format_version` above `supported`.
pub fn check_version(attributes: &Attributes, supported: u64) -> Result<()> {
    match attributes.get("format_version") {
        Some(&Attribute::Integer(version)) if version > supported => Err(Error::Data(format!(
            "format version {version} is newer than this pfnn reads ({supported}); upgrade pfnn"
        ))),
        _ => Ok(()),
    }
}
