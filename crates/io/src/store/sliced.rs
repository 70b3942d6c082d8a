//! One stored array as trajectories, of which pieces are read.

use std::ops::Range;

use pfnn_core::Result;

use super::SURVEYED_FRAMES;
use crate::{
    Array, ReadSettings, Role, axes,
    plain::from_array,
    raw::Raw,
    repair::{Piece, Step},
    slab::{self, Slab},
};

/// A column that is no time nearly always falls within this many rows.
const GLANCED_ROWS: usize = 64;

pub(super) struct Sliced {
    stored_shape: Vec<usize>,
    /// The same, less some axes of size 1.
    shape: Vec<usize>,
    /// With the role of each axis of `shape`.
    options: ReadSettings,
}

impl Sliced {
    pub fn new(stored_shape: Vec<usize>, shape: Vec<usize>, mut options: ReadSettings) -> Result<Self> {
        if options.axes.is_empty() {
            options.axes = axes::conventional(&shape)?;
        }
        axes::check(&options.axes, &shape).map(|()| Self { stored_shape, shape, options })
    }

    fn axes(&self) -> impl Iterator<Item = (Role, usize)> {
        self.options.axes.iter().copied().zip(self.shape.iter().copied())
    }

    fn size(&self, counts: impl Fn(Role) -> bool) -> usize {
        self.axes().filter(|&(role, _)| counts(role)).map(|(_, size)| size).product()
    }

    pub fn trajectories(&self) -> usize {
        self.size(|role| role == Role::Trajectory)
    }

    pub fn frames(&self) -> usize {
        self.size(|role| role == Role::Time)
    }

    pub fn frame_len(&self) -> usize {
        self.size(|role| role > Role::Time)
    }

    fn array(&self, ranges: &Slab, load: impl Fn(&Slab) -> Result<Vec<f64>>) -> Result<Array> {
        let mut long = ranges.iter().zip(&self.shape).filter(|&(_, &size)| size != 1);
        let stored = |&size: &usize| match size {
            1 => 0..1,
            _ => long.next().map_or(0..size, |(range, _)| range.clone()),
        };
        let values = load(&Vec::from_iter(self.stored_shape.iter().map(stored)))?;
        Ok(Array { shape: slab::shape(ranges), values })
    }

    /// Decides for all pieces whether a column of a table is its time, since any column rises for a while.
    /// Returns the step in that column.
    pub fn settle_time_column(&mut self, load: impl Fn(&Slab) -> Result<Vec<f64>>) -> Result<Step> {
        if self.options.axes != [Role::Time, Role::Variable] {
            return Ok(Step::IMPLIED);
        }
        let head =
            |rows: usize, columns: Range<usize>| self.array(&[0..rows.min(self.frames()), columns], &load);
        let times = match &self.options.time {
            Some(name) => {
                let column = name.parse().ok().filter(|&column| column < self.frame_len());
                column
                    .map(|column| head(SURVEYED_FRAMES, column..column + 1))
                    .transpose()?
                    .map(|times| times.values)
            }
            None => {
                // A table of one column has no time, so the second comes along.
                let rising = |rows: usize| {
                    let table = head(rows, 0..self.frame_len().min(2))?;
                    from_array(table, &ReadSettings::default()).map(|mut raw| raw.times.pop())
                };
                let may_be_time =
                    !self.options.columns.contains(&"0".into()) && rising(GLANCED_ROWS)?.is_some();
                let times = if may_be_time { rising(SURVEYED_FRAMES)? } else { None };
                self.options.time = Some(if times.is_some() { "0" } else { "none" }.into());
                times
            }
        };
        Ok(times.map_or(Step::IMPLIED, |times| Step::of(times, false)))
    }

    /// One piece, whose slab of the stored array `load` gives.
    pub fn read(&self, piece: &Piece, load: impl Fn(&Slab) -> Result<Vec<f64>>) -> Result<Raw> {
        let range = |(role, size)| match role {
            Role::Trajectory => piece.trajectory..piece.trajectory + 1,
            Role::Time => piece.frames.clone(),
            _ => 0..size,
        };
        from_array(self.array(&Vec::from_iter(self.axes().map(range)), load)?, &self.options)
    }
}
