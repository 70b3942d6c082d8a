//! Arrays that are already in memory, read by the rules for files.

use std::collections::BTreeMap;

use pfnn_core::{Error, Result};

use crate::{
    Array, Format, ReadSettings,
    complex::Part,
    container::{self, Container},
    entry::Entry,
    hdf5::Dataset,
    limits::Advice,
    plain::from_array,
    raw::Raw,
};

/// What a file would hold; see [`ReadSettings::read_memory`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum InMemory {
    /// That of an npy file.
    Array(Array),
    /// The variables of a NetCDF file, in their order.
    Named(Vec<(String, Dataset)>),
}

struct Named<'a> {
    entries: Vec<Entry>,
    arrays: BTreeMap<&'a str, &'a Array>,
}

impl Container for Named<'_> {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn load(&self, entry: &Entry, _: Part) -> Result<Vec<Array>> {
        Ok(self.arrays.get(&*entry.name).map(|&array| array.clone()).into_iter().collect())
    }

    fn advice(&self) -> Advice {
        Advice::None
    }
}

fn check(array: &Array) -> Result<()> {
    match pfnn_core::checked_values("the array", &array.shape)? {
        count if count == array.values.len() => Ok(()),
        count => Err(Error::shape("the values of an array", count, array.values.len())),
    }
}

impl InMemory {
    /// The format whose rules it is read by.
    pub fn format(&self) -> Format {
        match self {
            Self::Array(_) => Format::Npy,
            Self::Named(_) => Format::NetCdf,
        }
    }

    pub(crate) fn read(&self, settings: &ReadSettings) -> Result<Raw> {
        let datasets = match self {
            Self::Array(array) => return check(array).and_then(|()| from_array(array.clone(), settings)),
            Self::Named(datasets) => datasets,
        };
        let mut named = Named { entries: Vec::new(), arrays: BTreeMap::new() };
        for (name, Dataset { array, attributes, dimensions }) in datasets {
            check(array)?;
            if ![0, array.shape.len()].contains(&dimensions.len()) {
                return Err(Error::shape(
                    &format!("the dimensions of `{name}`"),
                    array.shape.len(),
                    dimensions.len(),
                ));
            }
            if named.arrays.insert(name, array).is_some() {
                return Err(Error::Data(format!("two variables are called `{name}`")));
            }
            let (attributes, dimensions) = (attributes.clone(), dimensions.clone());
            named.entries.push(Entry { attributes, dimensions, ..Entry::new(name, &array.shape) });
        }
        container::read(&named, settings)
    }
}
