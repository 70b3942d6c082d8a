//! From the arrays that make the state to frames with names, units and coordinates.

use pfnn_core::Result;

use super::{Container, conventions, roles, selection::Selection};
use crate::{ReadOptions, Role, entry::Entry, raw::Raw};

/// How a file is to be understood, whether all its values are loaded or only some.
pub(crate) struct Meaning<'a> {
    container: &'a dyn Container,
    options: &'a ReadOptions,
    pub selection: Selection<'a>,
}

impl<'a> Meaning<'a> {
    pub fn new(container: &'a dyn Container, options: &'a ReadOptions) -> Result<Self> {
        Ok(Self { container, options, selection: Selection::new(container.entries(), options)? })
    }

    /// The options and the shape with which one cell of `entry` is read as a plain array. The `cell` is its
    /// shape, and whether each axis varies among cells.
    pub fn of_cell(
        &self,
        entry: &Entry,
        cell: (&[usize], &[bool]),
        times: Option<usize>,
    ) -> Result<(ReadOptions, Vec<usize>)> {
        let (axes, shape) = match &self.options.axes[..] {
            [] => roles::infer(&self.selection, entry, cell, times)?,
            given => roles::given(given, cell.0)?,
        };
        let time = if times.is_some() { Some("none".into()) } else { self.options.time.clone() };
        let columns = if self.selection.by_columns { Vec::new() } else { self.options.columns.clone() };
        Ok((ReadOptions { axes, time, columns, ..self.options.clone() }, shape))
    }

    /// The state, from the frames that `read` gives for each of its arrays and that one's number.
    pub fn assemble(&self, read: impl Fn(usize, &Entry) -> Result<Raw>) -> Result<Raw> {
        let (container, state) = (self.container, &self.selection.state);
        let shared_dt = container.entries().iter().find(|entry| entry.name == "dt" && entry.len() == 1);
        let shared_dt = shared_dt
            .map(|entry| container.load(entry))
            .transpose()?
            .and_then(|cells| cells.first()?.values.first().copied());
        let described = |(index, &entry): (usize, &&Entry)| {
            let mut raw = read(index, entry)?;
            let dt = entry.numbers("dt").pop().or(shared_dt);
            raw.data.dt = dt.filter(|dt| dt.is_finite() && *dt > 0.0 && raw.arrangement.clock.is_none());
            raw.arrangement.metadata.coordinates =
                conventions::coordinates(container, entry, &raw.arrangement.axes)?;
            let is_unique = state.iter().filter(|other| other.base_name() == entry.base_name()).count() == 1;
            raw.named(
                if is_unique { entry.base_name() } else { &entry.name },
                entry.text("units"),
                state.len() > 1,
            )
        };
        let parts = state.iter().enumerate().map(described).collect::<Result<_>>()?;
        let mut raw = Raw::stack(parts, container.advice())?;
        if state.len() > 1 && !raw.arrangement.axes.contains(&Role::Variable) {
            raw.arrangement.axes.push(Role::Variable);
        }
        raw.dataset = Some(Vec::from_iter(state.iter().map(|entry| &*entry.name)).join(","));
        Ok(raw)
    }
}
