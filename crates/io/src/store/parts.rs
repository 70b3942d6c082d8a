//! Some frames of another program's HDF5 or NetCDF-4 file.

use std::ops::Range;

use pfnn_core::{Error, Result};

use super::{SURVEYED_FRAMES, Sliced};
use crate::{
    Clock, ReadSettings,
    container::{Meaning, conventions},
    entry::Entry,
    hdf5::Hdf5File,
    raw::{Raw, check_times, unstackable},
    repair::{Piece, Step},
    slab::Slab,
};

fn load(file: &Hdf5File, entry: &Entry, slab: &Slab) -> Result<Vec<f64>> {
    let mut values = file.load_slab(entry, slab)?;
    conventions::unpack(entry, &mut values);
    Ok(values)
}

/// The clock of the vector `time`, and the times of these `frames`.
fn times(file: &Hdf5File, time: &Entry, frames: Range<usize>) -> Result<(Clock, Vec<f64>)> {
    let slab = Vec::from_iter(time.shape.iter().map(|&size| if size == 1 { 0..1 } else { frames.clone() }));
    let mut times = [load(file, time, &slab)?];
    let clock = conventions::clock(time, &mut times);
    let [times] = times;
    Ok((clock, times))
}

/// The arrays of the state and their step, unless they can only be read whole.
pub(super) fn survey(file: &Hdf5File, options: &ReadSettings) -> Result<Option<(Vec<Sliced>, Step)>> {
    let meaning = Meaning::new(file, options)?;
    let (state, time) = (&meaning.selection.state, meaning.selection.time);
    for entry in state.iter().chain(&time) {
        if !file.has_slabs(entry)? || time.is_some_and(|time| !time.is_vector()) {
            return Ok(None);
        }
    }
    let (mut arrays, mut steps) = (Vec::<Sliced>::new(), Vec::new());
    for entry in state {
        let (options, shape) = meaning.of_cell(entry, (&entry.shape, &[]), time.map(Entry::len))?;
        let mut array = Sliced::new(entry.shape.clone(), shape, options)?;
        steps.push(array.settle_time_column(|slab| load(file, entry, slab))?);
        time.map_or(Ok(()), |time| check_times(time.base_name(), time.len(), array.frames()))?;
        let extent = |array: &Sliced| (array.trajectories(), array.frames());
        if arrays.first().is_some_and(|first| extent(first) != extent(&array)) {
            return Err(unstackable(&state[0].name, &entry.name));
        }
        arrays.push(array);
    }
    let head = time.map(|time| times(file, time, 0..time.len().min(SURVEYED_FRAMES))).transpose()?;
    let step = head.map(|(clock, times)| Step::of(times, clock.calendar)).or(steps.into_iter().next());
    Ok(step.map(|step| (arrays, step)))
}

/// These `pieces` of the `arrays` that [`survey`] found.
pub(super) fn read(
    file: &Hdf5File,
    options: &ReadSettings,
    arrays: &[Sliced],
    pieces: &[Piece],
) -> Result<Raw> {
    let meaning = Meaning::new(file, options)?;
    meaning.assemble(|index, entry, _| {
        let array =
            arrays.get(index).ok_or_else(|| Error::Data("it has changed since it was opened".into()))?;
        Raw::join_all(pieces.iter().map(|piece| {
            let mut raw = array.read(piece, |slab| load(file, entry, slab))?;
            if let Some(time) = meaning.selection.time {
                let (clock, times) = times(file, time, piece.frames.clone())?;
                raw.set_shared_times(clock, &times)?;
            }
            Ok(raw)
        }))
    })
}
