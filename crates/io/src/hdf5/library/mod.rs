//! All that touches an HDF5 library. The feature `libhdf5` chooses between two back ends, each of which has:
//!
//! - `File`, which lists the paths of all datasets, and describes one. It loads a dataset's attributes, its fill
//!   value, its numbers (all, a slab, or one part of complex ones), its texts, the paths that it refers to, and the
//!   axes that it is a scale of. It also gives a group's attributes and the names of the groups in it;
//! - `write`, which makes a file from a [`Folder`](super::plan::Folder);
//! - `fill`, which reopens a file to write slabs of a dataset that was reserved.
//!
//! Neither locks files: locks fail on many cluster file systems, and our writers replace files whole.

#[cfg_attr(feature = "libhdf5", path = "native/mod.rs")]
#[cfg_attr(not(feature = "libhdf5"), path = "pure.rs")]
mod back_end;

use std::path::Path;

use pfnn_core::{Error, Result};

pub(super) use self::back_end::{fill, write};
use super::{
    Attribute, Dataset, Group,
    plan::{LABELS, is_bare_dimension, is_dimension_name, is_scale},
};
use crate::{
    Array, Format,
    complex::Part,
    entry::{Entry, Holds},
    limits::{Advice, check_claim, checked_claim},
    slab::{self, Slab},
};

/// What h5py and MATLAB call the two parts of a complex number.
const COMPLEX_PARTS: [[&str; 2]; 2] = [["r", "i"], ["real", "imag"]];
/// The attribute in which a dimension scale lists the axes that it is attached to.
const ATTACHMENTS: &str = "REFERENCE_LIST";
const FILL_VALUE: &str = "_FillValue";
const NO_NUMBERS: Holds = Holds::Unusable("holds records, truth values or another type that is no number");

fn unreadable(error: impl ToString) -> Error {
    Error::Data(format!("not a readable HDF5 file ({})", error.to_string().replace('\n', " ")))
}

pub(super) struct Reader {
    file: back_end::File,
    bytes: u64,
    pub advice: Advice,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::metadata(path).map_err(|error| Error::file(path, error))?.len();
        // A MAT-file of version 7.3 is HDF5, but is not streamed.
        let advice = if Format::of(path) == Ok(Format::Matlab) { Advice::Convert } else { Advice::None };
        Ok(Self { file: back_end::File::open(path).map_err(unreadable)?, bytes, advice })
    }

    /// The dataset `name`, unless the library cannot describe it. Its dimensions are its labels.
    pub fn entry(&self, name: &str) -> Result<Option<Entry>> {
        let name = name.trim_start_matches('/');
        // A sound file may also hold datasets of types that the library does not know.
        let Ok((mut entry, _)) = self.file.describe(name) else { return Ok(None) };
        // Without its attributes, such as a scale factor, the values would mean something else.
        entry.attributes = self
            .file
            .attributes(name)
            .map_err(|cause| unreadable(format!("the attributes of `{name}` are damaged: {cause}")))?;
        entry.attributes.remove(LABELS);
        // Zero is what every dataset is filled with by default, so it marks nothing.
        if let Some(fill) =
            self.file.fill_value(name).filter(|&fill| fill.abs() > 0.0 && entry.holds == Holds::Reals)
        {
            entry.attributes.entry(FILL_VALUE.into()).or_insert(Attribute::Number(fill));
        }
        if entry.dimensions.len() != entry.shape.len()
            || !entry.dimensions.iter().all(|name| is_dimension_name(name))
        {
            entry.dimensions.clear();
        }
        Ok(Some(entry))
    }

    /// Every [`Self::entry`].
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for name in self.file.dataset_names().map_err(unreadable)? {
            entries.extend(self.entry(&name)?);
        }
        Ok(entries)
    }

    pub fn holds_references(&self, name: &str) -> bool {
        self.file.describe(name).is_ok_and(|(_, has_references)| has_references)
    }

    /// Fails if the file cannot hold `entry`.
    pub fn check_claim(&self, entry: &Entry) -> Result<()> {
        check_claim(&entry.name, &entry.shape, self.bytes)
    }

    /// The shape of the dataset `name`, if it can be loaded whole.
    fn checked_shape(&self, name: &str) -> Result<Vec<usize>> {
        let shape = self.file.describe(name).map_err(unreadable)?.0.shape;
        checked_claim(name, &shape, self.bytes, self.advice).map(|_| shape)
    }

    /// The paths that the dataset `name` refers to.
    pub fn references(&self, name: &str) -> Result<Vec<String>> {
        self.checked_shape(name)?;
        self.file.references(name).map_err(unreadable)
    }

    fn values(&self, name: &str, slab: Option<&Slab>, shape: &[usize]) -> Result<Vec<f64>> {
        let (values, count) =
            (self.file.values(name, slab).map_err(unreadable)?, shape.iter().product::<usize>());
        match values.len() == count {
            true => Ok(values),
            false => Err(Error::shape(&format!("dataset `{name}`"), count, values.len())),
        }
    }

    pub fn array(&self, name: &str) -> Result<Array> {
        let shape = self.checked_shape(name)?;
        Ok(Array { values: self.values(name, None, &shape)?, shape })
    }

    /// One `part` of a complex dataset.
    pub fn complex_part(&self, name: &str, part: Part) -> Result<Array> {
        let shape = self.checked_shape(name)?;
        let values = self.file.complex_part(name, part).map_err(unreadable)?;
        match values.len() == shape.iter().product::<usize>() {
            true => Ok(Array { shape, values }),
            false => Err(unreadable(format!("`{name}` does not fill its shape"))),
        }
    }

    /// The axes that a dimension `scale` is attached to, each after a key that tells its dataset from others.
    pub fn attachments(&self, scale: &str) -> Vec<(String, usize)> {
        self.file.attachments(scale).unwrap_or_default()
    }

    pub fn texts(&self, name: &str) -> Option<Vec<String>> {
        let shape = self.checked_shape(name).ok()?;
        self.file.texts(name).filter(|texts| shape == [texts.len()])
    }

    pub fn slab(&self, name: &str, slab: &Slab) -> Result<Vec<f64>> {
        self.values(name, Some(slab), &slab::shape(slab))
    }

    pub fn tree(&self) -> Result<Group> {
        let mut root = self.folders(&[])?;
        for mut entry in self
            .entries()?
            .into_iter()
            .filter(|entry| entry.holds == Holds::Reals && !is_bare_dimension(entry))
        {
            if is_scale(&entry) && entry.shape.len() == 1 {
                entry.attributes.retain(|name, _| !["CLASS", "NAME"].contains(&&**name));
                entry.dimensions = vec![entry.base_name().into()];
            }
            let Entry { name: path, attributes, dimensions, .. } = entry;
            let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
            let folder = folders.split('/').filter(|name| !name.is_empty()).fold(&mut root, Group::group);
            folder
                .datasets
                .insert(name.into(), Dataset { array: self.array(&path)?, attributes, dimensions });
        }
        Ok(root)
    }

    /// The group at `path` and those under it, with their attributes.
    fn folders(&self, path: &[String]) -> Result<Group> {
        // Links can form a cycle.
        pfnn_core::settings::within("the depth of groups", path.len(), 0..=16)?;
        let (attributes, names) = self.file.group(path).map_err(unreadable)?;
        let child = |name: String| Ok((name.clone(), self.folders(&[path, &[name]].concat())?));
        Ok(Group {
            attributes,
            groups: names.into_iter().map(child).collect::<Result<_>>()?,
            ..Group::default()
        })
    }
}
