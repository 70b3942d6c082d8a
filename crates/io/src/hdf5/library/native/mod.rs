//! The back end of the feature `libhdf5`: the reference C library. The `hdf5` crate keeps it from printing.

mod scales;
mod writing;

use std::path::Path;

use ::hdf5::{
    Container, Group, H5Type, Hyperslab, IndexType, IterationOrder, LinkType, Location, LocationToken,
    LocationType, ObjectReference1, OpenMode, ReferencedObject, Result, SliceOrIndex,
    types::{FixedAscii, FixedUnicode, TypeDescriptor, VarLenAscii, VarLenUnicode},
};

pub(in crate::hdf5) use self::writing::{fill, write};
use super::{ATTACHMENTS, COMPLEX_PARTS, NO_NUMBERS};
use crate::{
    complex::Part,
    entry::{Entry, Holds},
    hdf5::{Attribute, Attributes, plan::LABELS},
    slab::Slab,
};

/// The crate reads strings of fixed length only into a type of some length. Longer ones are cut to this.
const FIXED_TEXT_LEN: usize = 4096;
/// An attribute with more strings than this is no name, unit or list of labels.
const MOST_TEXTS: usize = 1024;

fn open(path: &Path, mode: OpenMode) -> Result<::hdf5::File> {
    let mut options = ::hdf5::File::with_options();
    // The format of 1.8 is the first with attributes of any size.
    options.fapl().file_locking(false).libver_v18();
    if mode != OpenMode::Read {
        // What waits in this buffer is written when its dataset is dropped, where a full disk goes unnoticed.
        options.fapl().sieve_buf_size(0);
    }
    options.open_as(path, mode)
}

fn hyperslab(slab: &Slab) -> Hyperslab {
    Vec::from_iter(slab.iter().cloned().map(SliceOrIndex::from)).into()
}

pub(super) struct File(::hdf5::File);

impl File {
    pub fn open(path: &Path) -> Result<Self> {
        open(path, OpenMode::Read).map(Self)
    }

    pub fn dataset_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        list_datasets(&self.0, "", &mut vec![self.0.loc_info()?.token], &mut names)?;
        Ok(names)
    }

    /// The dataset `name` without its attributes, and whether it holds references.
    pub fn describe(&self, name: &str) -> Result<(Entry, bool)> {
        use TypeDescriptor::*;
        let dataset = self.0.dataset(name)?;
        let descriptor = dataset.dtype()?.to_descriptor()?;
        let (holds, integers) = match &descriptor {
            &Integer(size) => (Holds::Reals, Some((size as usize, true))),
            &Unsigned(size) => (Holds::Reals, Some((size as usize, false))),
            Float(_) | Reference(_) => (Holds::Reals, None),
            FixedAscii(_) | FixedUnicode(_) | VarLenAscii | VarLenUnicode => (Holds::Texts, None),
            other if complex_names(other).is_some() => (Holds::Complex, None),
            _ => (NO_NUMBERS, None),
        };
        let entry = Entry {
            name: name.into(),
            shape: dataset.space()?.shape(),
            dimensions: dataset.attr(LABELS).ok().and_then(|labels| texts(&labels)).unwrap_or_default(),
            attributes: Attributes::new(),
            integers,
            holds,
        };
        Ok((entry, matches!(descriptor, Reference(_))))
    }

    pub fn attachments(&self, scale: &str) -> Option<Vec<(String, usize)>> {
        #[derive(H5Type)]
        #[repr(C)]
        struct Attachment {
            dataset: ObjectReference1,
            dimension: u32,
        }
        let attachment = |found: &Attachment| match self.0.dereference(&found.dataset) {
            Ok(ReferencedObject::Dataset(dataset)) => Some((dataset.name(), found.dimension as usize)),
            _ => None,
        };
        self.0.dataset(scale).ok()?.attr(ATTACHMENTS).ok()?.read_raw().ok()?.iter().map(attachment).collect()
    }

    pub fn fill_value(&self, name: &str) -> Option<f64> {
        self.0.dataset(name).ok()?.dcpl().ok()?.fill_value_as()
    }

    pub fn texts(&self, name: &str) -> Option<Vec<String>> {
        let dataset = self.0.dataset(name).ok()?;
        texts(&dataset)
    }

    pub fn complex_part(&self, name: &str, part: Part) -> Result<Vec<f64>> {
        // The library matches the members of a record by their names.
        #[derive(Clone, H5Type)]
        #[repr(C)]
        struct Short {
            r: f64,
            i: f64,
        }
        #[derive(Clone, H5Type)]
        #[repr(C)]
        struct Long {
            real: f64,
            imag: f64,
        }
        let dataset = self.0.dataset(name)?;
        let of = |real: f64, imaginary: f64| if part == Part::Real { real } else { imaginary };
        Ok(match complex_names(&dataset.dtype()?.to_descriptor()?) {
            Some(["r", _]) => dataset.read_raw::<Short>()?.iter().map(|value| of(value.r, value.i)).collect(),
            _ => dataset.read_raw::<Long>()?.iter().map(|value| of(value.real, value.imag)).collect(),
        })
    }

    pub fn attributes(&self, name: &str) -> Result<Attributes> {
        let dataset = self.0.dataset(name)?;
        attributes(&dataset)
    }

    pub fn references(&self, name: &str) -> Result<Vec<String>> {
        let path = |reference: &ObjectReference1| match self.0.dereference(reference) {
            Ok(ReferencedObject::Dataset(dataset)) => Some(dataset.name()),
            _ => None,
        };
        Ok(self.0.dataset(name)?.read_raw()?.iter().filter_map(path).collect())
    }

    pub fn values(&self, name: &str, slab: Option<&Slab>) -> Result<Vec<f64>> {
        let dataset = self.0.dataset(name)?;
        match slab {
            Some(slab) => {
                Ok(dataset.read_slice::<f64, _, ndarray::IxDyn>(hyperslab(slab))?.into_raw_vec_and_offset().0)
            }
            None => dataset.read_raw(),
        }
    }

    pub fn group(&self, path: &[String]) -> Result<(Attributes, Vec<String>)> {
        let group = self.0.group(&format!("/{}", path.join("/")))?;
        let mut names = group.member_names()?;
        names.retain(|name| matches!(group.loc_type_by_name(name), Ok(LocationType::Group)));
        Ok((attributes(&group)?, names))
    }
}

/// The names of the two parts, if `descriptor` is that of complex numbers.
fn complex_names(descriptor: &TypeDescriptor) -> Option<[&'static str; 2]> {
    let TypeDescriptor::Compound(compound) = descriptor else { return None };
    COMPLEX_PARTS.into_iter().find(|names| compound.fields.iter().map(|field| &*field.name).eq(*names))
}

/// Adds the paths of the datasets under `group`. Links can form a cycle, so no group is `visited` twice.
fn list_datasets(
    group: &Group,
    prefix: &str,
    visited: &mut Vec<LocationToken>,
    paths: &mut Vec<String>,
) -> Result<()> {
    for (name, link) in group.links(IndexType::default(), IterationOrder::default())? {
        let info = match group.loc_info_by_name(&name) {
            Ok(info) => info,
            // A hard link always has an object, so this one's header is damaged.
            Err(error) if link.link_type == LinkType::Hard => return Err(error),
            // Other links may lead nowhere.
            Err(_) => continue,
        };
        match info.loc_type {
            LocationType::Dataset => paths.push(format!("{prefix}{name}")),
            LocationType::Group if !visited.contains(&info.token) => {
                visited.push(info.token);
                list_datasets(&group.group(&name)?, &format!("{prefix}{name}/"), visited, paths)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn texts(attribute: &Container) -> Option<Vec<String>> {
    fn read<T: H5Type>(attribute: &Container, bytes: fn(&T) -> &[u8]) -> Option<Vec<String>> {
        let texts = (attribute.size() <= MOST_TEXTS).then(|| attribute.read_raw().ok())??;
        Some(texts.iter().map(|text| String::from_utf8_lossy(bytes(text)).into()).collect())
    }
    // The library converts neither between encodings nor between fixed and variable lengths.
    match attribute.dtype().ok()?.to_descriptor().ok()? {
        TypeDescriptor::VarLenAscii => read(attribute, VarLenAscii::as_bytes),
        TypeDescriptor::VarLenUnicode => read(attribute, VarLenUnicode::as_bytes),
        TypeDescriptor::FixedAscii(_) => read(attribute, FixedAscii::<FIXED_TEXT_LEN>::as_bytes),
        TypeDescriptor::FixedUnicode(_) => read(attribute, FixedUnicode::<FIXED_TEXT_LEN>::as_bytes),
        _ => None,
    }
}

/// Those attributes that are of a kind that we use.
fn attributes(owner: &Location) -> Result<Attributes> {
    let read = |attribute: &Container| {
        use TypeDescriptor::{Float, Integer, Unsigned};
        match (attribute.dtype().ok()?.to_descriptor().ok()?, attribute.is_scalar()) {
            (Integer(_), true) if attribute.read_scalar::<i64>().ok()? < 0 => {
                attribute.read_scalar().ok().map(Attribute::Number)
            }
            (Integer(_) | Unsigned(_), true) => attribute.read_scalar().ok().map(Attribute::Integer),
            (Float(_), true) => attribute.read_scalar().ok().map(Attribute::Number),
            (Integer(_) | Unsigned(_) | Float(_), false) => {
                // A damaged header may claim more values than it stores.
                let is_stored = attribute.size() as u64 <= attribute.storage_size();
                is_stored.then(|| attribute.read_raw().ok())?.map(Attribute::Numbers)
            }
            _ => texts(attribute)?.pop().map(Attribute::Text),
        }
    };
    let names = owner.attr_names()?;
    Ok(names.into_iter().filter_map(|name| Some((name.clone(), read(&*owner.attr(&name).ok()?)?))).collect())
}
