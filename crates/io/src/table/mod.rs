//! From the columns of a table to trajectories. Each stage decides one thing, and notes what it has decided.

mod clock;
mod date_parts;
mod long;
mod marks;
mod months;
mod search;
mod series;
mod variables;

use std::collections::HashMap;

use pfnn_core::{Axis, Error, Layout, Result, Trajectories, settings};

use self::series::Series;
pub(crate) use self::series::holds_labels;
use crate::{
    Array, ReadSettings, Role, axes,
    notes::{Notes, quoted},
    raw::Raw,
};

/// Fewer rows than this rise by chance too often to tell a column by it.
pub(crate) const LEAST_ROWS: usize = 8;

/// What a column's values stand for.
#[derive(Clone, PartialEq)]
pub(crate) enum Kind {
    Numbers,
    /// Days since 1970. The `format` is known unless the year came first.
    Dates {
        has_zones: bool,
        format: Option<String>,
    },
    /// The seconds since the first row, for dates that are too close together to be held as days.
    Seconds,
    /// Seconds since midnight.
    TimesOfDay,
    /// Places among these texts.
    Labels(Vec<String>),
    /// Numbers that cannot be read, with the message for whoever needs them.
    Faulty(String),
    /// The same of times.
    FaultyDates(String),
}

#[derive(Clone)]
pub(crate) struct Column {
    /// Its heading, or else its number from 0.
    pub name: String,
    pub is_named: bool,
    pub unit: Option<String>,
    pub kind: Kind,
    /// With NaN for those that are missing.
    pub values: Vec<f64>,
}

/// Where blank lines, comments or a repeated header stood among the rows.
#[derive(Default)]
pub(crate) struct Seams {
    /// The row after each, in rising order.
    pub rows: Vec<usize>,
    pub splitting: Splitting,
}

/// When a seam begins a new trajectory.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Splitting {
    #[default]
    IfTimeRestarts,
    UnlessTimeGoesOn,
    Always,
}

/// What a preamble says of the times of the rows.
#[derive(Clone, Copy)]
pub(crate) struct StatedTime {
    pub start: f64,
    pub dt: f64,
}

#[derive(Default)]
pub(crate) struct Table {
    /// At least one, and all equally long.
    pub columns: Vec<Column>,
    pub has_header: bool,
    /// Otherwise it is an array, or a part of one, and no column is guessed to be anything but its time.
    pub is_text: bool,
    pub seams: Seams,
    pub stated_time: Option<StatedTime>,
    pub notes: Notes,
}

impl Column {
    /// Column number `index`, without values.
    pub fn new(index: usize, heading: Option<&str>) -> Self {
        let heading = heading.filter(|heading| !heading.is_empty());
        Self {
            name: heading.map_or_else(|| index.to_string(), String::from),
            is_named: heading.is_some(),
            unit: None,
            kind: Kind::Numbers,
            values: Vec::new(),
        }
    }

    fn known(&self) -> impl Iterator<Item = f64> + Clone {
        self.values.iter().copied().filter(|value| !value.is_nan())
    }

    fn is_empty(&self, row: usize) -> bool {
        match &self.kind {
            Kind::Labels(labels) => labels[self.values[row] as usize].is_empty(),
            Kind::Faulty(_) | Kind::FaultyDates(_) => false,
            _ => self.values[row].is_nan(),
        }
    }

    fn is_whole(&self) -> bool {
        self.kind == Kind::Numbers && self.known().all(|value| value.fract() == 0.0)
    }

    /// The cell in a `row`, as text.
    fn label(&self, row: usize) -> String {
        match &self.kind {
            Kind::Labels(labels) => labels[self.values[row] as usize].clone(),
            _ => self.values[row].to_string(),
        }
    }

    /// Fails unless it can be a variable.
    fn check(&self) -> Result<()> {
        match &self.kind {
            Kind::Faulty(message) | Kind::FaultyDates(message) => Err(Error::Data(message.clone())),
            Kind::Labels(labels) => Err(Error::Data(format!(
                "{} holds text, such as {}, where numbers are needed",
                quoted(&self.name),
                quoted(labels.iter().find(|label| !label.is_empty()).map_or("", String::as_str))
            ))),
            _ => Ok(()),
        }
    }
}

impl Table {
    /// A matrix without a header, which has at least one column.
    pub fn bare(cells: Array) -> Self {
        let mut columns = Vec::from_iter((0..cells.shape[1]).map(|index| Column::new(index, None)));
        columns.iter_mut().for_each(|column| column.values.reserve_exact(cells.shape[0]));
        for row in cells.values.chunks_exact(columns.len()) {
            columns.iter_mut().zip(row).for_each(|(column, &value)| column.values.push(value));
        }
        Self { columns, ..Self::default() }
    }

    fn len(&self) -> usize {
        self.columns[0].values.len()
    }

    /// The place of the column `name`.
    fn find(&self, name: &str) -> Result<usize> {
        let found = self.columns.iter().position(|column| column.name == name);
        found.ok_or_else(|| settings::unknown("column", name, self.columns.iter().map(|column| &column.name)))
    }

    /// Warns of each name in the `settings` that [finds](Self::find) only the first of several columns.
    fn doubt_repeated_names(&self, settings: &ReadSettings, notes: &mut Notes) {
        let mut counts = HashMap::<&str, usize>::new();
        self.columns.iter().for_each(|column| *counts.entry(&column.name).or_default() += 1);
        let ReadSettings { columns, inputs, ignore, time, .. } = settings;
        for name in columns.iter().chain(inputs).chain(ignore).chain(time) {
            if let Some(count @ 2..) = counts.get(&**name) {
                let name = quoted(name);
                notes.warn(format!("{count} columns are called {name}, and the first is taken as meant; rename them to pick another"));
            }
        }
    }

    /// Whether the column number `index` has the row numbers that data-frame libraries write under an empty heading.
    fn is_row_index(&self, index: usize) -> bool {
        let column = &self.columns[index];
        index == 0
            && self.has_header
            && (!column.is_named || column.name == "Unnamed: 0")
            && column.kind == Kind::Numbers
            && column.known().zip(column.known().skip(1)).all(|(a, b)| b - a == 1.0)
    }

    /// The cells of some `columns`, row after row.
    fn gather(&self, columns: &[usize], rows: &[usize]) -> Vec<f64> {
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for &row in rows {
            values.extend(columns.iter().map(|&column| self.columns[column].values[row]));
        }
        values
    }

    /// Its headings, if it has any, and all its cells as they are. Ids are numbered from 0.
    pub fn to_array(&self) -> Result<(Vec<String>, Array)> {
        let is_id = |column: &&Column| holds_labels(&column.name, &ReadSettings::default());
        self.columns.iter().filter(|column| !is_id(column)).try_for_each(Column::check)?;
        let heading = |column: &Column| if column.is_named { column.name.clone() } else { String::new() };
        let headings = self.columns.iter().filter(|_| self.has_header).map(heading).collect();
        let [rows, columns] = [self.len(), self.columns.len()].map(|count| Vec::from_iter(0..count));
        Ok((headings, Array { shape: vec![rows.len(), columns.len()], values: self.gather(&columns, &rows) }))
    }

    pub fn interpret(mut self, settings: &ReadSettings) -> Result<Raw> {
        let has_rows_of_time =
            [&[][..], &[Role::Time, Role::Variable], &[Role::Time, Role::X]].contains(&&settings.axes[..]);
        if !has_rows_of_time {
            let raw =
                Raw::new(axes::to_trajectories(self.to_array()?.1, &settings.axes)?, settings.axes.clone());
            return Ok(Raw { notes: self.notes, ..raw });
        }
        let is_unfolded = months::unfold(&mut self, settings);
        long::widen(&mut self, settings)?;
        let mut notes = std::mem::take(&mut self.notes);
        self.doubt_repeated_names(settings, &mut notes);
        let series = Series::find(&self, settings, &mut notes)?;
        let state = variables::choose(&self, &series, settings, &mut notes)?;
        let marks = marks::remove(&mut self, &state.columns, settings, &mut notes);

        let mut raw = self.assemble(&series, &state, settings, is_unfolded)?;
        raw.notes = notes;
        // A short continuation of this file would not show these things.
        let settled = &mut raw.arrangement.settled;
        settled.missing = marks;
        settled.date_format = series.time.as_ref().and_then(|time| time.format.clone());
        if !self.has_header && self.stated_time.is_none() {
            let names = |columns: &[usize]| {
                Vec::from_iter(columns.iter().map(|&column| self.columns[column].name.clone()))
            };
            settled.time = Some(series.time.map_or("none".into(), |time| names(&time.columns).join(",")));
            settled.ignore = names(&state.left_out);
        }
        Ok(raw)
    }

    fn assemble(
        &self,
        series: &Series,
        state: &variables::State,
        settings: &ReadSettings,
        ends_early: bool,
    ) -> Result<Raw> {
        let across = *settings.axes.last().unwrap_or(&Role::Variable);
        let layout = match across {
            Role::X => Layout::unnamed(vec![Axis::new(state.columns.len(), false)], 1),
            _ => Layout::new(vec![], &Vec::from_iter(state.names.iter().map(String::as_str))),
        };
        // The months that are still to come in the last year are no gap.
        let has_values =
            |&row: &usize| state.columns.iter().any(|&column| !self.columns[column].values[row].is_nan());
        let len = |rows: &[usize]| {
            rows.iter().rposition(has_values).filter(|_| ends_early).map_or(rows.len(), |last| last + 1)
        };
        let rows = || series.rows.iter().map(|rows| &rows[..len(rows)]);

        let data =
            Trajectories::new(layout, rows().map(|rows| self.gather(&state.columns, rows)).collect(), None)?;
        let trajectory = (series.ids.is_some() || series.rows.len() > 1).then_some(Role::Trajectory);
        let mut raw = Raw::new(data, trajectory.into_iter().chain([Role::Time, across]).collect());
        let unit =
            |&column: &usize| Some((self.columns[column].name.clone(), self.columns[column].unit.clone()?));
        raw.arrangement.metadata.units = state.columns.iter().filter_map(unit).collect();
        raw.arrangement.has_units_line = self.columns.iter().any(|column| column.unit.is_some());
        raw.arrangement.ids.clone_from(&series.ids);
        if let Some(time) = &series.time {
            raw.arrangement.clock = Some(time.clock.clone());
            raw.times = rows().map(|rows| rows.iter().map(|&row| time.values[row]).collect()).collect();
        }
        Ok(raw)
    }
}
