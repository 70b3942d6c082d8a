//! Deciding which columns of a table are time, trajectory and state.

use std::collections::HashMap;

use pfnn_core::{Error, Layout, Result, Trajectories, settings};

use crate::{Array, Loaded, ReadOptions, Role, axes, time};

/// Fewer rows than this rise by chance too often to tell a time column by it.
const LEAST_ROWS: usize = 8;

/// Rows of numbers.
pub(crate) struct Table {
    pub header: Option<Vec<String>>,
    /// Which columns held dates.
    pub dates: Vec<bool>,
    pub cells: Array,
}

/// Whether a column of this `name` tells trajectories apart.
pub(crate) fn is_id_name(name: &str) -> bool {
    ["trajectory", "id"].contains(&&*name.to_lowercase())
}

impl Table {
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
            let at = |row: usize| self.cells.values[row * self.width() + column];
            rows.iter().all(|rows| rows.windows(2).all(|pair| at(pair[0]) < at(pair[1])))
        };
        let enough = candidates.len() > 1 && rows.iter().any(|rows| rows.len() >= LEAST_ROWS);
        named.or(candidates.first().copied().filter(|_| enough).filter(rises))
    }

    /// The rows of each trajectory, in the order in which the ids first appear.
    fn trajectories(&self, id: Option<usize>) -> Vec<Vec<usize>> {
        let Some(id) = id else { return vec![(0..self.cells.shape[0]).collect()] };
        let (mut places, mut groups) = (HashMap::new(), Vec::new());
        for (row, id) in self.column(id).enumerate() {
            let place = *places.entry(id.to_bits()).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(row);
        }
        groups
    }

    pub fn interpret(self, options: &ReadOptions) -> Result<Loaded> {
        let as_usual =
            [&[][..], &[Role::Time, Role::Variable], &[Role::Time, Role::X]].contains(&&options.axes[..]);
        if !as_usual || self.cells.values.is_empty() {
            let roles = if as_usual { vec![Role::Time, Role::Variable] } else { options.axes.clone() };
            return Ok(Loaded::new(axes::to_trajectories(self.cells, &roles)?, roles));
        }
        let names = self.names();
        let find = |name: &String| {
            names
                .iter()
                .position(|known| known == name)
                .ok_or_else(|| settings::unknown("column", name, &names))
        };
        let chosen = options.columns.iter().map(find).collect::<Result<Vec<_>>>()?;
        let id = (0..self.width()).find(|column| is_id_name(&names[*column]) && !chosen.contains(column));
        let rows = self.trajectories(id);
        let mut others: Vec<_> =
            (0..self.width()).filter(|&column| Some(column) != id && !self.is_row_index(column)).collect();
        let time = match &options.time {
            Some(name) if name == "none" => None,
            Some(name) => Some(find(name)?),
            None => self.find_time(&names, &others, &rows).filter(|column| !chosen.contains(column)),
        };
        others.retain(|&column| Some(column) != time);
        let state = if chosen.is_empty() { others } else { chosen };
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
            (Some(_), _) => Layout {
                grid: vec![],
                variables: state.iter().map(|&column| names[column].clone()).collect(),
            },
            (None, _) => Layout::unnamed(vec![], state.len()),
        };
        roles.splice(..0, id.map(|_| Role::Trajectory));
        let loaded = Loaded::new(Trajectories::new(layout, gather(&state), None)?, roles);
        Ok(match time {
            Some(column) => {
                let name = if names[column] == column.to_string() { "time" } else { &names[column] };
                loaded.with_times(name, self.dates[column], &gather(&[column]))
            }
            None => loaded,
        })
    }
}
