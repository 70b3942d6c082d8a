//! Files of named arrays: HDF5, NetCDF, MATLAB and npz. Each format only lists and loads; what the arrays
//! mean is decided here.

pub(crate) mod conventions;
mod declarations;
mod meaning;
mod roles;
mod selection;

use pfnn_core::{Error, Result};

pub(crate) use self::meaning::Meaning;
use self::selection::Selection;
use crate::{
    Array, ReadSettings,
    complex::Part,
    entry::{Entry, Holds},
    limits::Advice,
    plain::from_array,
    raw::Raw,
};

pub(crate) trait Container {
    fn entries(&self) -> &[Entry];

    /// One `part` of the values of `entry`: one array, or one for each cell of a cell array.
    fn load(&self, entry: &Entry, part: Part) -> Result<Vec<Array>>;

    /// Those of an `entry` that holds texts, if they can be read.
    fn load_texts(&self, _entry: &Entry) -> Option<Vec<String>> {
        None
    }

    /// What to advise if its arrays are too large for memory.
    fn advice(&self) -> Advice;
}

pub(crate) fn read_only_array(container: &dyn Container) -> Result<Array> {
    let options = ReadSettings { time: Some("none".into()), ..ReadSettings::default() };
    match &Selection::new(container.entries(), &options)?.state[..] {
        [only] if only.holds == Holds::Complex => {
            Err(Error::Data(format!("`{}` is complex, where real values are needed", only.name)))
        }
        [only] => Ok(conventions::unpacked(container, only, Part::Real)?.swap_remove(0)),
        _ => Err(Error::Data("holds several arrays, where one is needed".into())),
    }
}

pub(crate) fn read(container: &dyn Container, options: &ReadSettings) -> Result<Raw> {
    let meaning = Meaning::new(container, options)?;
    let time = meaning.selection.time.map(|entry| conventions::times(container, entry)).transpose()?;
    meaning.assemble(|_, entry, part| {
        let cells = conventions::unpacked(container, entry, part)?;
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
