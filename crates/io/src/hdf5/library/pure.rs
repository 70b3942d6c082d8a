//! The default back end: `rust-hdf5`, which needs no system package.

use std::{collections::BTreeMap, io, ops::Range, path::Path};

use rust_hdf5::{
    ByteOrder, DatatypeMessage, FillTime, FillValue, H5Attribute, H5Dataset, H5File, H5Group, Hdf5Error,
    Result, VarLenUnicode,
};

use super::{ATTACHMENTS, COMPLEX_PARTS, NO_NUMBERS};
use crate::{
    complex::Part,
    entry::{Entry, Holds},
    hdf5::{
        Attribute, Attributes,
        plan::{Contents, Folder, LABELS, Planned},
    },
    slab::Slab,
};

pub(super) struct File(H5File);

impl File {
    pub fn open(path: &Path) -> Result<Self> {
        H5File::options().no_locking().open(path).map(Self)
    }

    pub fn dataset_names(&self) -> Result<Vec<String>> {
        self.0.dataset_names()
    }

    /// The dataset `name` without its attributes, and whether it holds references.
    pub fn describe(&self, name: &str) -> Result<(Entry, bool)> {
        let dataset = self.0.dataset(name)?;
        let datatype = dataset.datatype()?;
        let (holds, integers) = match &datatype {
            &DatatypeMessage::FixedPoint { size, signed, .. } => {
                (Holds::Reals, Some((size as usize, signed)))
            }
            DatatypeMessage::FloatingPoint { .. } | DatatypeMessage::Reference { .. } => (Holds::Reals, None),
            DatatypeMessage::FixedString { .. } | DatatypeMessage::VarLenString { .. } => {
                (Holds::Texts, None)
            }
            other if complex_member(other, Part::Real).is_some() => (Holds::Complex, None),
            _ => (NO_NUMBERS, None),
        };
        let entry = Entry {
            name: name.into(),
            shape: dataset.shape()?.into_iter().map(|size| size as usize).collect(),
            dimensions: dataset
                .attr(LABELS)
                .and_then(|labels| labels.read_strings_lossy())
                .unwrap_or_default(),
            attributes: Attributes::new(),
            integers,
            holds,
        };
        Ok((entry, matches!(datatype, DatatypeMessage::Reference { .. })))
    }

    /// The library cannot follow these references, so a dataset goes by its address.
    pub fn attachments(&self, scale: &str) -> Option<Vec<(String, usize)>> {
        let list = self.0.dataset(scale).ok()?.attr(ATTACHMENTS).ok()?;
        let DatatypeMessage::Compound { size, members } = list.datatype().ok()? else { return None };
        let [dataset, axis] = &members[..] else { return None };
        let attachment = |bytes: &[u8]| {
            let address = bytes.get(dataset.offset as usize..axis.offset as usize)?;
            Some((
                format!("{address:?}"),
                number(bytes.get(axis.offset as usize..)?, &axis.datatype)? as usize,
            ))
        };
        list.read_raw().ok()?.chunks_exact((size as usize).max(1)).map(attachment).collect()
    }

    pub fn fill_value(&self, name: &str) -> Option<f64> {
        let dataset = self.0.dataset(name).ok()?;
        let FillValue::UserDefined(bytes) = dataset.fill_value().ok()? else { return None };
        number(&bytes, &dataset.datatype().ok()?)
    }

    pub fn texts(&self, name: &str) -> Option<Vec<String>> {
        self.0.dataset(name).ok()?.read_strings_lossy().ok()
    }

    pub fn complex_part(&self, name: &str, part: Part) -> Result<Vec<f64>> {
        let dataset = self.0.dataset(name)?;
        let datatype = dataset.datatype()?;
        let Some((size, offset, member)) = complex_member(&datatype, part) else { return Ok(Vec::new()) };
        let bytes = dataset.read_raw_bytes()?;
        Ok(bytes.chunks_exact(size.max(1)).filter_map(|value| number(value.get(offset..)?, member)).collect())
    }

    pub fn attributes(&self, name: &str) -> Result<Attributes> {
        let dataset = self.0.dataset(name)?;
        Ok(attributes(dataset.attr_names()?, |name| dataset.attr(name)))
    }

    pub fn references(&self, name: &str) -> Result<Vec<String>> {
        let references = self.0.dataset(name)?.read_references()?;
        Ok(references.iter().filter_map(|reference| reference.path().map(String::from)).collect())
    }

    pub fn values(&self, name: &str, slab: Option<&Slab>) -> Result<Vec<f64>> {
        let dataset = self.0.dataset(name)?;
        let real = |values: Vec<i64>| values.into_iter().map(|value| value as f64).collect();
        // The library converts within a class of numbers, never across.
        match (matches!(dataset.datatype()?, DatatypeMessage::FixedPoint { .. }), slab.map(starts_and_counts))
        {
            (true, None) => dataset.read_numeric_as().map(real),
            (true, Some((starts, counts))) => dataset.read_numeric_slice_as(&starts, &counts).map(real),
            (false, None) => dataset.read_numeric_as(),
            (false, Some((starts, counts))) => dataset.read_numeric_slice_as(&starts, &counts),
        }
    }

    pub fn group(&self, path: &[String]) -> Result<(Attributes, Vec<String>)> {
        let group = path.iter().try_fold(self.0.root_group(), |group, name| group.group(name))?;
        Ok((attributes(group.attr_names()?, |name| group.attr(name)), group.group_names()?))
    }
}

/// If `datatype` is that of complex numbers: its size, and the offset and the type of one `part`.
fn complex_member(datatype: &DatatypeMessage, part: Part) -> Option<(usize, usize, &DatatypeMessage)> {
    let DatatypeMessage::Compound { size, members } = datatype else { return None };
    let [real, imaginary] = &members[..] else { return None };
    let member = if part == Part::Real { real } else { imaginary };
    COMPLEX_PARTS.contains(&[&real.name, &imaginary.name]).then_some((
        *size as usize,
        member.offset as usize,
        &member.datatype,
    ))
}

/// The number that `bytes` begin with. The library converts only whole datasets of plain numbers.
fn number(bytes: &[u8], datatype: &DatatypeMessage) -> Option<f64> {
    use DatatypeMessage::{FixedPoint, FloatingPoint};
    let (&FixedPoint { size, byte_order, .. } | &FloatingPoint { size, byte_order, .. }) = datatype else {
        return None;
    };
    let bytes = bytes.get(..size as usize).filter(|bytes| (1..=8).contains(&bytes.len()))?;
    let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
    let bits = if byte_order == ByteOrder::BigEndian {
        bytes.iter().fold(0, push)
    } else {
        bytes.iter().rfold(0, push)
    };
    let unused = 64 - 8 * size;
    match (datatype, size) {
        (FloatingPoint { .. }, 8) => Some(f64::from_bits(bits)),
        (FloatingPoint { .. }, 4) => Some(f32::from_bits(bits as u32).into()),
        (FixedPoint { signed: true, .. }, _) => Some(((bits << unused) as i64 >> unused) as f64),
        (FixedPoint { .. }, _) => Some(bits as f64),
        _ => None,
    }
}

fn starts_and_counts(slab: &Slab) -> (Vec<u64>, Vec<u64>) {
    slab.iter().map(|range| (range.start as u64, range.len() as u64)).unzip()
}

/// Those attributes that are of a kind that we use.
fn attributes(names: Vec<String>, open: impl Fn(&str) -> Result<H5Attribute>) -> Attributes {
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
    names.into_iter().filter_map(|name| Some((name.clone(), read(open(&name).ok()?)?))).collect()
}

/// Has `change` work on `file`, and closes it even after an error, which it would otherwise print on drop.
fn change(file: Result<H5File>, change: impl FnOnce(&H5File) -> Result<()>) -> io::Result<()> {
    // Publishing the file syncs it.
    file.and_then(|file| change(&file).and(file.close_no_sync())).map_err(|error| match error {
        Hdf5Error::Io(error) => error,
        error => io::Error::other(error),
    })
}

pub(in crate::hdf5) fn write(path: &Path, root: &Folder) -> io::Result<()> {
    change(H5File::options().no_locking().create(path), |file| write_folder(&file.root_group(), root))
}

pub(in crate::hdf5) fn fill(
    path: &Path,
    name: &str,
    mut slabs: impl Iterator<Item = (Vec<Range<usize>>, Vec<f64>)>,
) -> io::Result<()> {
    change(H5File::options().no_locking().open_rw(path), |file| {
        let dataset = file.dataset_writer(name)?;
        slabs.try_for_each(|(slab, values)| {
            let (starts, counts) = starts_and_counts(&slab);
            dataset.write_slice(&starts, &counts, &values)
        })
    })
}

fn write_folder(target: &H5Group, folder: &Folder) -> Result<()> {
    for (name, attribute) in &folder.attributes {
        match attribute {
            Attribute::Text(text) => target.set_attr_string(name, text),
            Attribute::Integer(value) => target.set_attr_numeric(name, value),
            Attribute::Number(value) => target.set_attr_numeric(name, value),
            Attribute::Numbers(values) => target.set_attr_array_numeric(name, values),
        }?;
    }
    let datasets =
        folder.datasets.iter().map(|(name, planned)| Ok((name, write_dataset(target, name, planned)?)));
    let datasets: BTreeMap<_, _> = datasets.collect::<Result<_>>()?;
    for (name, planned) in &folder.datasets {
        for (axis, scale) in planned.dimensions.iter().enumerate() {
            datasets[name].attach_scale(axis, &datasets[scale])?;
        }
    }
    folder.folders.iter().try_for_each(|(name, child)| write_folder(&target.create_group(name)?, child))
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

fn write_dataset(target: &H5Group, name: &str, planned: &Planned) -> Result<H5Dataset> {
    let numbers =
        target.new_dataset::<f64>().shape(Vec::from_iter(planned.shape.iter().map(|&size| size as u64)));
    let dataset = match &planned.contents {
        Contents::Numbers(values) => {
            numbers.create(name).and_then(|dataset| dataset.write_raw(values).map(|()| dataset))
        }
        Contents::Texts(texts) => target.write_vlen_strings(name, &borrowed(texts)),
        Contents::Reserved => numbers.early_allocation().fill_time(FillTime::Never).create(name),
        Contents::Nothing => numbers.create(name),
    }?;
    for (name, attribute) in &planned.attributes {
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
    if let Some(name) = &planned.scale {
        dataset.set_scale(Some(name))?;
    }
    if !planned.dimensions.is_empty() {
        let labels =
            dataset.new_attr::<VarLenUnicode>().shape([planned.dimensions.len() as u64]).create(LABELS)?;
        labels.write_string_array(&borrowed(&planned.dimensions))?;
    }
    Ok(dataset)
}
