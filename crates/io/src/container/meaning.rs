//! From the arrays that make the state to frames with names, units and coordinates.

use pfnn_core::Result;

use super::{Container, conventions, declarations, roles, selection::Selection};
use crate::{
    ReadSettings,
    complex::{self, Part},
    entry::{Entry, Holds},
    notes::{listed, quoted},
    raw::Raw,
};

/// Whether a coordinate is a longitude that goes once round the globe.
fn circles_globe((name, degrees): &(String, Vec<f64>)) -> bool {
    let [first, .., last] = degrees[..] else { return false };
    let step = (last - first).abs() / (degrees.len() - 1) as f64;
    ["lon", "longitude"].contains(&&*name.to_lowercase())
        && (step * degrees.len() as f64 - 360.0).abs() < 0.05 * step
}

/// How a file is to be understood, whether all its values are loaded or only some.
pub(crate) struct Meaning<'a> {
    container: &'a dyn Container,
    options: &'a ReadSettings,
    pub selection: Selection<'a>,
}

impl<'a> Meaning<'a> {
    pub fn new(container: &'a dyn Container, options: &'a ReadSettings) -> Result<Self> {
        Ok(Self { container, options, selection: Selection::new(container.entries(), options)? })
    }

    /// The options and the shape with which one cell of `entry` is read as a plain array. The `cell` is its
    /// shape, and whether each axis varies among cells.
    pub fn of_cell(
        &self,
        entry: &Entry,
        cell: (&[usize], &[bool]),
        times: Option<usize>,
    ) -> Result<(ReadSettings, Vec<usize>)> {
        let (axes, shape) = match &self.options.axes[..] {
            [] => roles::infer(&self.selection, entry, cell, times)?,
            given => roles::given(given, cell.0)?,
        };
        let time = if times.is_some() { Some("none".into()) } else { self.options.time.clone() };
        let columns = if self.selection.by_columns { Vec::new() } else { self.options.columns.clone() };
        Ok((ReadSettings { axes, time, columns, ..self.options.clone() }, shape))
    }

    /// The step that a file without times gives for `entry`.
    fn stated_dt(&self, entry: &Entry) -> Result<Option<f64>> {
        let is_step = |entry: &&Entry| entry.name == "dt" && entry.len() == 1 && entry.holds == Holds::Reals;
        let shared =
            self.container.entries().iter().find(is_step).map(|entry| self.container.load(entry, Part::Real));
        let shared = shared.transpose()?.and_then(|cells| cells.first()?.values.first().copied());
        Ok(entry.numbers("dt").pop().or(shared).filter(|dt| dt.is_finite() && *dt > 0.0))
    }

    /// The state, from the frames that `read` gives for a part of each of its arrays and that one's number.
    pub fn assemble(&self, read: impl Fn(usize, &Entry, Part) -> Result<Raw>) -> Result<Raw> {
        let (container, state) = (self.container, &self.selection.state);
        let described = |(index, &entry): (usize, &&Entry)| {
            let read_part = |part: Part, name: &str, others: bool| {
                let mut raw = read(index, entry, part)?;
                raw.data.dt = self.stated_dt(entry)?.filter(|_| raw.arrangement.clock.is_none());
                let roles = &raw.arrangement.axes;
                raw.arrangement.metadata.coordinates = conventions::coordinates(container, entry, roles)?;
                if index == 0 && part == Part::Real && !entry.dimensions.is_empty() {
                    raw.arrangement.schema = declarations::schema(container, &self.selection, roles)?;
                }
                raw.named(name, entry.text("units"), others)
            };
            let is_unique = state.iter().filter(|other| other.base_name() == entry.base_name()).count() == 1;
            let name = if is_unique { entry.base_name() } else { &entry.name };
            match entry.holds {
                Holds::Complex => complex::as_variables(name, state.len() > 1, read_part),
                _ => read_part(Part::Real, name, state.len() > 1),
            }
        };
        let parts = state.iter().enumerate().map(described).collect::<Result<_>>()?;
        let mut raw = Raw::stack(parts, container.advice())?;
        raw.dataset = Some(Vec::from_iter(state.iter().map(|entry| &*entry.name)).join(","));

        let mut layout = raw.data.layout().clone();
        for (axis, coordinate) in layout.grid.iter_mut().zip(&raw.arrangement.metadata.coordinates) {
            axis.periodic = circles_globe(coordinate);
            // Longitudes differ, so only a whole turn leaves the law the same.
            axis.symmetry = axis.periodic.then_some(axis.points);
        }
        raw.data = raw.data.with_layout(layout)?;
        // What was found of one array as a table says nothing of another file.
        raw.arrangement.settled = ReadSettings::default();
        self.describe(&mut raw);
        Ok(raw)
    }

    fn describe(&self, raw: &mut Raw) {
        let Selection { state, time, left_out, .. } = &self.selection;
        raw.notes.decide("arrays", listed(state.iter().map(|entry| &entry.name)), "variable");
        if let Some(time) = time {
            raw.notes.decisions.retain(|decision| decision.topic != "time");
            raw.notes.decide("time", format!("from {}", quoted(&time.name)), "time");
        }
        if let Some(schema) = &raw.arrangement.schema {
            let roles = schema
                .dimensions
                .iter()
                .filter_map(|axis| Some(format!("{} is {}", quoted(&axis.name), axis.role?)));
            raw.notes.decide("dimensions", Vec::from_iter(roles).join(", "), "axes");
        }
        if !left_out.is_empty() {
            let names = listed(left_out.iter().map(|entry| &entry.name));
            raw.notes.warn(format!("left out as flags, counters or dates: {names}; option `variable` says which arrays are the state"));
        }
    }
}
