//! A file as a library is to write it, with named axes by the conventions of NetCDF-4.
//!
//! Each name is a dimension scale in the same group: a vector of coordinates, or else a dataset without values.

use std::{borrow::Cow, collections::BTreeMap, io};

use super::{Attributes, Dataset, Group};
use crate::entry::Entry;

/// How the `NAME` of a scale without coordinates begins.
const BARE_DIMENSION: &str = "This is a netCDF dimension but not a netCDF variable.";
/// The attribute with a name for each axis, which h5py shows as `dims[i].label`.
pub(super) const LABELS: &str = "DIMENSION_LABELS";

pub(super) fn is_scale(entry: &Entry) -> bool {
    entry.text("CLASS") == Some("DIMENSION_SCALE")
}

pub(super) fn is_bare_dimension(entry: &Entry) -> bool {
    entry.text("NAME").is_some_and(|name| name.starts_with(BARE_DIMENSION))
}

pub(super) fn is_dimension_name(name: &str) -> bool {
    !["", "."].contains(&name) && !name.contains(['/', '\0'])
}

pub(super) enum Contents<'a> {
    Numbers(Cow<'a, [f64]>),
    Texts(Vec<String>),
    /// Room for numbers, which are filled in later.
    Reserved,
    Nothing,
}

pub(super) struct Planned<'a> {
    pub shape: Vec<usize>,
    pub contents: Contents<'a>,
    pub attributes: Attributes,
    /// The scales of its axes, unless it has none or is one.
    pub dimensions: Vec<String>,
    /// Its `NAME`, if it is a scale.
    pub scale: Option<String>,
}

impl<'a> Planned<'a> {
    pub fn new(shape: Vec<usize>, contents: Contents<'a>) -> Self {
        Self { shape, contents, attributes: Attributes::new(), dimensions: Vec::new(), scale: None }
    }

    pub fn vector(values: Vec<f64>) -> Self {
        Self::new(vec![values.len()], Contents::Numbers(values.into()))
    }

    pub fn texts(texts: &[String]) -> Self {
        // HDF5's strings end at the first zero byte.
        let texts = Vec::from_iter(texts.iter().map(|text| text.replace('\0', "\u{fffd}")));
        Self::new(vec![texts.len()], Contents::Texts(texts))
    }
}

pub(super) struct Folder<'a> {
    pub attributes: Attributes,
    pub datasets: BTreeMap<String, Planned<'a>>,
    pub folders: Vec<(&'a str, Folder<'a>)>,
}

impl<'a> Folder<'a> {
    /// `datasets`, with a scale for each of their dimensions.
    pub fn new(attributes: Attributes, mut datasets: BTreeMap<String, Planned<'a>>) -> io::Result<Self> {
        let mut axes = Vec::new();
        for (user, Planned { shape, dimensions, .. }) in &datasets {
            let is_valid =
                dimensions.len() == shape.len() && dimensions.iter().all(|name| is_dimension_name(name));
            if !dimensions.is_empty() && !is_valid {
                let reason = format!("{dimensions:?} cannot name the axes of `{user}`, of shape {shape:?}");
                return Err(io::Error::other(reason));
            }
            axes.extend(dimensions.iter().zip(shape).map(|(name, &size)| (user.clone(), name.clone(), size)));
        }
        for (user, name, size) in axes {
            let scale =
                datasets.entry(name.clone()).or_insert_with(|| Planned::new(vec![size], Contents::Nothing));
            if scale.shape != [size] || scale.dimensions.iter().any(|other| *other != name) {
                return Err(io::Error::other(format!(
                    "the axis `{name}` of `{user}` has size {size}, but the group has another `{name}`, of shape {:?}",
                    scale.shape
                )));
            }
            scale.dimensions.clear();
            scale.scale = Some(match scale.contents {
                Contents::Nothing => format!("{BARE_DIMENSION}{size:10}"),
                _ => name,
            });
        }
        Ok(Self { attributes, datasets, folders: Vec::new() })
    }

    pub fn of(group: &'a Group) -> io::Result<Self> {
        let planned = |(name, Dataset { array, attributes, dimensions }): (&String, &'a Dataset)| {
            let numbers = Planned::new(array.shape.clone(), Contents::Numbers(Cow::Borrowed(&array.values)));
            (
                name.clone(),
                Planned { attributes: attributes.clone(), dimensions: dimensions.clone(), ..numbers },
            )
        };
        let folders = group.groups.iter().map(|(name, child)| Ok((&**name, Self::of(child)?)));
        let own = Self::new(group.attributes.clone(), group.datasets.iter().map(planned).collect())?;
        Ok(Self { folders: folders.collect::<io::Result<_>>()?, ..own })
    }
}
