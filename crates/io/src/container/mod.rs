//! Files of named arrays: HDF5, NetCDF, MATLAB and npz. Each format only lists and loads; what the arrays
//! mean is decided here.

mod conventions;
mod meaning;
pub(crate) mod parts;
mod roles;
mod selection;

use pfnn_core::{Error, Result};

use self::{meaning::Meaning, selection::Selection};
use crate::{
    Array, ReadOptions,
    format::from_array,
    hdf5::{Attribute, Attributes},
    raw::Raw,
};

/// A named array of real numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    /// With `/` between folders.
    pub name: String,
    /// For a cell array, that of its first cell.
    pub shape: Vec<usize>,
    /// The axes' names, if the file has them.
    pub dimensions: Vec<String>,
    pub attributes: Attributes,
    /// If it holds integers: their bytes, and whether they have a sign.
    pub integers: Option<(usize, bool)>,
}

impl Entry {
    pub fn new(name: &str, shape: &[usize]) -> Self {
        Self { name: name.into(), shape: shape.into(), ..Self::default() }
    }

    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn text(&self, attribute: &str) -> Option<&str> {
        self.attributes.get(attribute)?.text()
    }

    /// Empty if it lacks the `attribute`.
    pub fn numbers(&self, attribute: &str) -> Vec<f64> {
        self.attributes.get(attribute).map(Attribute::numbers).unwrap_or_default()
    }

    /// Whether it is a vector, perhaps stored as a row or a column.
    fn is_vector(&self) -> bool {
        self.shape.len() == 1 || self.shape.iter().filter(|&&size| size > 1).count() == 1
    }

    fn len(&self) -> usize {
        self.shape.iter().fold(1, |len, &size| len.saturating_mul(size))
    }
}

pub(crate) trait Container {
    fn entries(&self) -> &[Entry];

    /// The values of `entry`: one array, or one for each cell of a cell array.
    fn load(&self, entry: &Entry) -> Result<Vec<Array>>;
}

/// Deflate packs at most this many bytes into one.
const MOST_COMPRESSION: u64 = 1032;

/// Fails if a file of `bytes` bytes cannot hold an array of this `shape`.
pub(crate) fn check_claim(name: &str, shape: &[usize], bytes: u64) -> Result<()> {
    if shape.iter().fold(1, |count, &size| u64::saturating_mul(count, size as u64))
        > bytes.saturating_mul(MOST_COMPRESSION)
    {
        return Err(Error::Data(format!(
            "`{name}` claims shape {shape:?}, which is more than the file holds"
        )));
    }
    Ok(())
}

/// The number of values in an array of this `shape`, if memory and a file of `bytes` bytes can hold them.
pub(crate) fn checked_claim(name: &str, shape: &[usize], bytes: u64) -> Result<usize> {
    let count = pfnn_core::checked_values(&format!("`{name}`"), shape)?;
    check_claim(name, shape, bytes).map(|()| count)
}

pub(crate) fn read_only_array(container: &dyn Container) -> Result<Array> {
    let options = ReadOptions { time: Some("none".into()), ..ReadOptions::default() };
    match &Selection::new(container.entries(), &options)?.state[..] {
        [only] => Ok(conventions::unpacked(container, only)?.swap_remove(0)),
        _ => Err(Error::Data("holds several arrays, where one is needed".into())),
    }
}

pub(crate) fn read(container: &dyn Container, options: &ReadOptions) -> Result<Raw> {
    let meaning = Meaning::new(container, options)?;
    let time = meaning.selection.time.map(|entry| conventions::times(container, entry)).transpose()?;
    meaning.assemble(|_, entry| {
        let cells = conventions::unpacked(container, entry)?;
        let varies = |(axis, size)| cells.iter().any(|cell| cell.shape.get(axis) != Some(size));
        let varying: Vec<_> = entry.shape.iter().enumerate().map(varies).collect();
        let read_cell = |(index, cell): (usize, Array)| {
            let times = time.as_ref().map(|(_, times)| &times[index.min(times.len() - 1)][..]);
            let (options, shape) =
                meaning.of_cell(entry, (&cell.shape, &varying), times.map(<[f64]>::len))?;
            let mut raw = from_array(Array { shape, values: cell.values }, &options)?;
            if let Some(((clock, _), times)) = time.as_ref().zip(times) {
                raw.set_shared_times(clock.clone(), times)?;
            }
            Ok(raw)
        };
        let mut cells = cells.into_iter().enumerate().map(read_cell);
        let first = cells.next().unwrap_or_else(|| Err(Error::Data(format!("`{}` is empty", entry.name))))?;
        let others = cells.map(|cell| first.admit(cell?)).collect::<Result<_>>()?;
        first.join(others)
    })
}
