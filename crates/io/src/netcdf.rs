//! Classic NetCDF. NetCDF-4 is HDF5.

use std::path::Path;

use netcdf_reader::{NcAttribute, NcFile, NcType, NcVariable};
use pfnn_core::{Error, Result};

use crate::{
    Array,
    attributes::Attribute,
    complex::Part,
    container::Container,
    entry::Entry,
    limits::{Advice, checked_values},
};

pub(crate) struct Classic {
    file: NcFile,
    entries: Vec<Entry>,
    bytes: u64,
}

fn unreadable(cause: netcdf_reader::Error) -> Error {
    Error::Data(format!("not a readable NetCDF file ({cause})"))
}

fn entry(variable: &NcVariable) -> Entry {
    let attribute = |NcAttribute { name, value }: &NcAttribute| {
        let numbers = || value.as_f64_vec().map(Attribute::Numbers);
        Some((name.clone(), value.as_string().map(Attribute::Text).or_else(numbers)?))
    };
    Entry {
        name: variable.name.clone(),
        shape: variable.shape().into_iter().map(|size| size as usize).collect(),
        dimensions: variable.dimensions.iter().map(|dimension| dimension.name.clone()).collect(),
        integers: match variable.dtype {
            NcType::Float | NcType::Double => None,
            ref kind => kind.size().ok().map(|bytes| {
                (bytes, matches!(kind, NcType::Byte | NcType::Short | NcType::Int | NcType::Int64))
            }),
        },
        attributes: variable.attributes.iter().filter_map(attribute).collect(),
        ..Entry::default()
    }
}

impl Classic {
    /// `None` for NetCDF-4.
    pub fn open(path: &Path, bytes: u64) -> Result<Option<Self>> {
        let file = match NcFile::open(path) {
            Err(netcdf_reader::Error::Nc4NotEnabled) => return Ok(None),
            file => file.map_err(unreadable)?,
        };
        let numeric =
            file.variables().map_err(unreadable)?.iter().filter(|variable| variable.dtype != NcType::Char);
        Ok(Some(Self { entries: numeric.map(entry).collect(), file, bytes }))
    }
}

impl Container for Classic {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn advice(&self) -> Advice {
        Advice::Convert
    }

    fn load(&self, Entry { name, shape, .. }: &Entry, _: Part) -> Result<Vec<Array>> {
        if checked_values(&format!("`{name}`"), shape, self.advice())? as u64 > self.bytes {
            return Err(Error::Data(format!("the file is cut short: `{name}` claims shape {shape:?}")));
        }
        let values = self.file.read_variable_as_f64(name).map_err(unreadable)?;
        Ok(vec![Array { shape: shape.clone(), values: values.iter().copied().collect() }])
    }
}
