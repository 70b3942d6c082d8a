//! All that touches `rust-hdf5`.

use std::path::Path;

use pfnn_core::{Error, Result};
use rust_hdf5::{DatatypeMessage, H5Attribute, H5Dataset, H5File, H5Group, Hdf5Error, VarLenUnicode};

use super::{Attribute, Attributes, Dataset, Group};
use crate::{
    Array,
    container::{Entry, checked_claim},
};

fn unreadable(error: Hdf5Error) -> Error {
    Error::Data(format!("not a readable HDF5 file ({error})"))
}

pub(super) struct Reader {
    file: H5File,
    bytes: u64,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        // Locks fail on many cluster file systems, and our writers replace files whole.
        let file = H5File::options().no_locking().open(path).map_err(unreadable)?;
        Ok(Self { file, bytes: std::fs::metadata(path).map_err(|error| Error::file(path, error))?.len() })
    }

    /// The dataset `name`, if it holds real numbers or references.
    pub fn entry(&self, name: &str) -> Option<Entry> {
        let dataset = self.file.dataset(name).ok()?;
        let numeric = matches!(
            dataset.datatype().ok()?,
            DatatypeMessage::FixedPoint { .. } | DatatypeMessage::FloatingPoint { .. }
        );
        (numeric || self.holds_references(name)).then_some(Entry {
            attributes: attributes(dataset.attr_names(), |name| dataset.attr(name)),
            integers: match dataset.datatype().ok()? {
                DatatypeMessage::FixedPoint { size, signed, .. } => Some((size as usize, signed)),
                _ => None,
            },
            ..Entry::new(name.trim_start_matches('/'), &shape(&dataset).ok()?)
        })
    }

    /// Every [`Self::entry`].
    pub fn entries(&self) -> Result<Vec<Entry>> {
        Ok(self
            .file
            .dataset_names()
            .map_err(unreadable)?
            .iter()
            .filter_map(|name| self.entry(name))
            .collect())
    }

    pub fn holds_references(&self, name: &str) -> bool {
        matches!(
            self.file.dataset(name).and_then(|dataset| dataset.datatype()),
            Ok(DatatypeMessage::Reference { .. })
        )
    }

    /// The paths that the dataset `name` refers to.
    pub fn references(&self, name: &str) -> Result<Vec<String>> {
        let dataset = self.file.dataset(name).map_err(unreadable)?;
        checked_claim(name, &shape(&dataset).map_err(unreadable)?, self.bytes)?;
        let references = dataset.read_references().map_err(unreadable)?;
        Ok(references.iter().filter_map(|reference| reference.path().map(String::from)).collect())
    }

    pub fn dataset(&self, name: &str) -> Result<Dataset> {
        let dataset = self.file.dataset(name).map_err(unreadable)?;
        let shape = shape(&dataset).map_err(unreadable)?;
        let count = checked_claim(name, &shape, self.bytes)?;
        // The library converts within a class of numbers, never across.
        let values = match dataset.datatype().map_err(unreadable)? {
            DatatypeMessage::FixedPoint { .. } => dataset
                .read_numeric_as::<i64>()
                .map(|values| values.into_iter().map(|value| value as f64).collect()),
            _ => dataset.read_numeric_as::<f64>(),
        };
        let values = values.map_err(unreadable)?;
        if values.len() != count {
            return Err(Error::shape(&format!("dataset `{name}`"), count, values.len()));
        }
        let attributes = attributes(dataset.attr_names(), |name| dataset.attr(name));
        Ok(Dataset { array: Array { shape, values }, attributes })
    }

    pub fn tree(&self) -> Result<Group> {
        let mut root = folders(&self.file.root_group(), 0)?;
        for Entry { name: path, .. } in self.entries()? {
            let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
            let folder = folders.split('/').filter(|name| !name.is_empty()).fold(&mut root, Group::group);
            folder.datasets.insert(name.into(), self.dataset(&path)?);
        }
        Ok(root)
    }
}

fn shape(dataset: &H5Dataset) -> Result<Vec<usize>, Hdf5Error> {
    Ok(dataset.shape()?.into_iter().map(|size| size as usize).collect())
}

/// The groups under `source`, with their attributes.
fn folders(source: &H5Group, depth: usize) -> Result<Group> {
    // Links can form a cycle.
    pfnn_core::settings::within("the depth of groups", depth, 0..=16)?;
    let mut group =
        Group { attributes: attributes(source.attr_names(), |name| source.attr(name)), ..Group::default() };
    for name in source.group_names().map_err(unreadable)? {
        let child = folders(&source.group(&name).map_err(unreadable)?, depth + 1)?;
        group.groups.insert(name, child);
    }
    Ok(group)
}

/// Those attributes that are of a kind that we use.
fn attributes(
    names: Result<Vec<String>, Hdf5Error>,
    open: impl Fn(&str) -> Result<H5Attribute, Hdf5Error>,
) -> Attributes {
    let read = |attribute: H5Attribute| {
        let is_scalar = attribute.shape().ok()?.is_empty();
        let numbers = |mut values: Vec<f64>| {
            if is_scalar { values.pop().map(Attribute::Number) } else { Some(Attribute::Numbers(values)) }
        };
        match attribute.datatype().ok()? {
            DatatypeMessage::FixedPoint { .. } => match attribute.read_numeric_as::<u64>() {
                Ok(mut values) if is_scalar => values.pop().map(Attribute::Integer),
                _ => numbers(
                    attribute.read_numeric_as::<i64>().ok()?.into_iter().map(|value| value as f64).collect(),
                ),
            },
            DatatypeMessage::FloatingPoint { .. } => numbers(attribute.read_numeric_as().ok()?),
            _ => attribute.read_strings_lossy().ok()?.pop().map(Attribute::Text),
        }
    };
    names
        .unwrap_or_default()
        .into_iter()
        .filter_map(|name| Some((name.clone(), read(open(&name).ok()?)?)))
        .collect()
}

pub(super) fn write(path: &Path, root: &Group) -> Result<(), Hdf5Error> {
    let file = H5File::options().no_locking().create(path)?;
    write_group(&file.root_group(), root)?;
    file.close()
}

fn write_group(target: &H5Group, group: &Group) -> Result<(), Hdf5Error> {
    for (name, attribute) in &group.attributes {
        match attribute {
            Attribute::Text(text) => target.set_attr_string(name, text),
            Attribute::Integer(value) => target.set_attr_numeric(name, value),
            Attribute::Number(value) => target.set_attr_numeric(name, value),
            Attribute::Numbers(values) => target.set_attr_array_numeric(name, values),
        }?;
    }
    for (name, Dataset { array, attributes }) in &group.datasets {
        let shape: Vec<_> = array.shape.iter().map(|&size| size as u64).collect();
        let dataset = target.new_dataset::<f64>().shape(shape).create(name)?;
        dataset.write_raw(&array.values)?;
        for (name, attribute) in attributes {
            match attribute {
                Attribute::Text(text) => {
                    dataset.new_attr::<VarLenUnicode>().shape(()).create(name)?.write_string(text)
                }
                Attribute::Integer(value) => {
                    dataset.new_attr::<u64>().shape(()).create(name)?.write_numeric(value)
                }
                Attribute::Number(value) => {
                    dataset.new_attr::<f64>().shape(()).create(name)?.write_numeric(value)
                }
                Attribute::Numbers(values) => {
                    dataset.new_attr::<f64>().shape([values.len() as u64]).create(name)?.write_array(values)
                }
            }?;
        }
    }
    group.groups.iter().try_for_each(|(name, child)| write_group(&target.create_group(name)?, child))
}
