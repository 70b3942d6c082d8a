//! All that touches `rust-hdf5`.

use std::path::Path;

use pfnn_core::{Error, Result};
use rust_hdf5::{DatatypeMessage, H5Attribute, H5Dataset, H5File, H5Group, Hdf5Error, VarLenUnicode};

use super::{Attribute, Attributes, Dataset, Group};
use crate::Array;

fn unreadable(error: Hdf5Error) -> Error {
    Error::Data(format!("not a readable HDF5 file ({error})"))
}

pub(super) struct Reader(H5File);

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        // Locks fail on many cluster file systems, and our writers replace files whole.
        H5File::options().no_locking().open(path).map(Self).map_err(unreadable)
    }

    /// The path and shape of every dataset of real numbers.
    pub fn numeric_datasets(&self) -> Result<Vec<(String, Vec<usize>)>> {
        let describe = |name: String| {
            let dataset = self.0.dataset(&name).ok()?;
            let numeric = matches!(
                dataset.datatype().ok()?,
                DatatypeMessage::FixedPoint { .. } | DatatypeMessage::FloatingPoint { .. }
            );
            numeric.then_some((name.trim_start_matches('/').to_string(), shape(&dataset).ok()?))
        };
        Ok(self.0.dataset_names().map_err(unreadable)?.into_iter().filter_map(describe).collect())
    }

    pub fn dataset(&self, name: &str) -> Result<Dataset> {
        let dataset = self.0.dataset(name).map_err(unreadable)?;
        let shape = shape(&dataset).map_err(unreadable)?;
        let count = pfnn_core::checked_values(&format!("dataset `{name}`"), &shape)?;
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
        let mut root = folders(&self.0.root_group(), 0)?;
        for (path, _) in self.numeric_datasets()? {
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
    let read = |attribute: H5Attribute| match (attribute.datatype().ok()?, attribute.shape().ok()?.is_empty())
    {
        (DatatypeMessage::FixedPoint { .. }, true) => {
            attribute.read_numeric_as().ok()?.pop().map(Attribute::Integer)
        }
        (DatatypeMessage::FloatingPoint { .. }, true) => {
            attribute.read_numeric_as().ok()?.pop().map(Attribute::Number)
        }
        (DatatypeMessage::FloatingPoint { .. }, false) => {
            attribute.read_numeric_as().ok().map(Attribute::Numbers)
        }
        _ => attribute.read_string().ok().map(Attribute::Text),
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
