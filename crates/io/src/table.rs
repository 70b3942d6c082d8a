//! Deciding which columns of a table are time, trajectory and state.

use std::collections::HashMap;

use pfnn_core::{Error, Layout, Result, Trajectories, settings};

use crate::{Array, Clock, ReadOptions, Role, arrangement::Ids, axes, outline::LAYER_NAMES, raw::Raw, time};

/// Fewer rows than this rise by chance too often to tell a time column by it.
const LEAST_ROWS: usize = 8;

/// Rows of numbers.
pub(crate) struct Table {
    pub header: Option<Vec<String>>,
    /// The line below the header, if it holds units.
    pub units: Option<Vec<String>>,
    /// The texts that the values in the columns of ids stand for.
    pub labels: Vec<String>,
    /// Which columns held dates.
    pub dates: Vec<bool>,
    /// Whether any of those had a time zone.
    pub has_zones: bool,
    pub cells: Array,
}

/// Whether a column of this `name` tells trajectories apart, unless `options` give it another job.
pub(crate) fn is_id_name(name: &str, options: &ReadOptions) -> bool {
    if options.time.iter().chain(&options.columns).chain(&options.inputs).any(|other| other == name) {
        return false;
    }
    let name = &*name.to_lowercase();
    ["trajectory", "id"].contains(&name) || LAYER_NAMES.contains(&name)
}

impl Table {
    /// A matrix without a header.
    pub fn bare(cells: Array) -> Self {
        Self {
            header: None,
            units: None,
            labels: Vec::new(),
            has_zones: false,
            dates: vec![false; cells.shape[1]],
            cells,
        }
    }

    fn width(&self) -> usize {
        self.dates.len()
    }

    fn column(&self, index: usize) -> impl Iterator<Item = f64> + Clone {
        self.cells.values.iter().skip(index).step_by(self.width()).copied()
    }

    /// The columns' names. A column without one goes by its number, from 0.
    fn names(&self) -> Vec<String> {
        let given = |index: usize| {
            self.header.as_ref().map(|header| header[index].clone()).filter(|name| !name.is_empty())
        };
        (0..self.width()).map(|index| given(index).unwrap_or_else(|| index.to_string())).collect()
    }

    /// The row numbers that data-frame libraries write under an empty heading.
    fn is_row_index(&self, column: usize) -> bool {
        let unnamed =
            self.header.as_ref().is_some_and(|header| ["", "Unnamed: 0"].contains(&&*header[column]));
        column == 0
            && unnamed
            && !self.dates[0]
            && self.column(0).zip(self.column(0).skip(1)).all(|(a, b)| b - a == 1.0)
    }

    fn find_time(&self, names: &[String], candidates: &[usize], rows: &[Vec<usize>]) -> Option<usize> {
        let named = candidates
            .iter()
            .copied()
            .find(|&column| time::is_time_name(&names[column]) || self.dates[column]);
        // A leading column that only ever rises is no observable of a stationary system.
        let rises = |&column: &usize| {
            let at = |&row: &usize| self.cells.values[row * self.width() + column];
            let known =
                |rows: &Vec<usize>| Vec::from_iter(rows.iter().map(at).filter(|value| !value.is_nan()));
            rows.iter().map(known).all(|values| !values.is_empty() && values.is_sorted_by(|a, b| a < b))
        };
        let enough = candidates.len() > 1 && rows.iter().any(|rows| rows.len() >= LEAST_ROWS);
        named.or(candidates.first().copied().filter(|_| enough).filter(rises))
    }

    /// The label and the rows of each trajectory, in the order in which the `ids` first appear.
    fn trajectories(&self, ids: &[usize]) -> (Vec<String>, Vec<Vec<usize>>) {
        let (mut places, mut labels, mut groups) = (HashMap::new(), Vec::new(), Vec::new());
        for (row, cells) in self.cells.values.chunks_exact(self.width()).enumerate() {
            let label = Vec::from_iter(ids.iter().map(|&id| &*self.labels[cells[id] as usize]));
            let place = *places.entry(label).or_insert_with_key(|label| {
                labels.push(label.join("/"));
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[place].push(row);
        }
        (labels, groups)
    }

    pub fn interpret(self, options: &ReadOptions) -> Result<Raw> {
        let as_usual =
            [&[][..], &[Role::Time, Role::Variable], &[Role::Time, Role::X]].contains(&&options.axes[..]);
        if !as_usual || self.cells.values.is_empty() {
            let roles = if as_usual { vec![Role::Time, Role::Variable] } else { options.axes.clone() };
            return Ok(Raw::new(axes::to_trajectories(self.cells, &roles)?, roles));
        }
        let names = self.names();
        let find = |name: &String| {
            names
                .iter()
                .position(|known| known == name)
                .ok_or_else(|| settings::unknown("column", name, &names))
        };
        let mut chosen = options.columns.iter().map(find).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<_> = options
            .inputs
            .iter()
            .filter_map(|name| find(name).ok())
            .filter(|_| self.header.is_some())
            .collect();
        if !chosen.is_empty() {
            chosen.retain(|column| !inputs.contains(column));
            chosen.extend(&inputs);
        }
        let mut ids: Vec<_> =
            (0..self.width()).filter(|&column| is_id_name(&names[column], options)).collect();
        let mut others: Vec<_> = (0..self.width())
            .filter(|&column| !ids.contains(&column) && !self.is_row_index(column))
            .collect();
        // An `id` that never repeats numbers the rows.
        let numbers_rows = |id: usize| {
            self.cells.shape[0] >= LEAST_ROWS
                && self.labels.len() == self.cells.shape[0]
                && names[id].eq_ignore_ascii_case("id")
        };
        ids.retain(|&id| !numbers_rows(id));
        let (labels, rows) = self.trajectories(&ids);
        let time = match &options.time {
            Some(name) if name == "none" => None,
            Some(name) => Some(find(name)?),
            None => self
                .find_time(&names, &others, &rows)
                .filter(|column| !chosen.contains(column) && !inputs.contains(column)),
        };
        others.retain(|&column| Some(column) != time);
        let state = if chosen.is_empty() { &others } else { &chosen };
        if state.is_empty() {
            return Err(Error::Data("the table has no column besides time and trajectory".into()));
        }

        let gather = |columns: &[usize]| -> Vec<Vec<f64>> {
            let width = self.width();
            let cells = |row: usize| columns.iter().map(move |column| row * width + column);
            let cells = |rows: &Vec<usize>| {
                rows.iter().flat_map(|&row| cells(row)).map(|at| self.cells.values[at]).collect()
            };
            rows.iter().map(cells).collect()
        };
        let mut roles = vec![Role::Time, *options.axes.last().unwrap_or(&Role::Variable)];
        let layout = match (&self.header, roles[1]) {
            (_, Role::X) => Layout::unnamed(vec![pfnn_core::Axis::new(state.len(), false)], 1),
            (Some(_), _) => Layout::new(vec![], &Vec::from_iter(state.iter().map(|&column| &*names[column]))),
            // A column keeps the name that it has without option `columns`, so that a model finds it again.
            (None, _) => {
                let mut layout = Layout::default();
                layout.variables = state
                    .iter()
                    .map(|column| format!("v{}", others.partition_point(|other| other < column)))
                    .collect();
                layout
            }
        };
        roles.splice(..0, ids.first().map(|_| Role::Trajectory));
        let mut raw = Raw::new(Trajectories::new(layout, gather(state), None)?, roles);
        let (arrangement, unit) =
            (&mut raw.arrangement, |column: usize| self.units.as_ref().map(|units| units[column].clone()));
        arrangement.metadata.units =
            state.iter().filter_map(|&column| Some((names[column].clone(), unit(column)?))).collect();
        arrangement.has_units_line = self.units.is_some();
        // A written ensemble gets a column of that name again.
        let heading = |&id: &usize| {
            if LAYER_NAMES.contains(&&*names[id].to_lowercase()) { "trajectory" } else { &names[id] }
        };
        arrangement.ids = ids.last().map(|id| Ids { heading: heading(id).into(), labels });
        if let Some(column) = time {
            let name = if names[column] == column.to_string() { "time" } else { &names[column] };
            arrangement.clock = Some(Clock {
                unit: unit(column),
                is_utc: self.has_zones,
                ..Clock::new(name, self.dates[column])
            });
            raw.times = gather(&[column]);
        }
        Ok(raw)
    }
}
