//! Files of named arrays: HDF5, NetCDF, MATLAB and npz. Each format only lists and loads; what the arrays
//! mean is decided here.

pub(crate) mod conventions;
mod meaning;
mod roles;
mod selection;

use pfnn_core::{Error, Result};

pub(crate) use self::meaning::Meaning;
use self::selection::Selection;
use crate::{Array, ReadOptions, entry::Entry, limits::Advice, plain::from_array, raw::Raw};

pub(crate) trait Container {
    fn entries(&self) -> &[Entry];

    /// The values of `entry`: one array, or one for each cell of a cell array.
    fn load(&self, entry: &Entry) -> Result<Vec<Array>>;

    /// What to advise if its arrays are too large for memory.
    fn advice(&self) -> Advice;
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
        first.join(others, container.advice())
    })
}
