//! Which of the candidates is the time. That depends on the trajectories, and they on it: a time rises within a
//! trajectory, and a new trajectory begins where the time starts again.

use std::collections::HashMap;

use pfnn_core::{Error, Result};

use super::{
    Column, Kind, LEAST_ROWS, Table,
    clock::{Candidates, Evidence, Time},
};
use crate::{
    Clock,
    notes::quoted,
    time::{counting_step, is_calendar_name},
};

/// The rows of each of some groups.
pub(super) type Rows = Vec<Vec<usize>>;

/// Each of the `groups` parted by the values of a `column`, in the order in which those first appear.
pub(super) fn grouped_by(groups: &Rows, column: &Column) -> Rows {
    let mut parted = Rows::new();
    for rows in groups {
        let mut places = HashMap::new();
        for &row in rows {
            let place = *places.entry(column.values[row].to_bits()).or_insert(parted.len());
            parted.resize_with(parted.len().max(place + 1), Vec::new);
            parted[place].push(row);
        }
    }
    parted.sort_by_key(|rows| rows[0]);
    parted
}

/// Each of the `groups`, cut between two rows for which `is_cut` holds.
pub(super) fn cut_where(groups: &Rows, is_cut: impl Fn(&[usize], usize, usize) -> bool) -> Rows {
    let cut = |rows: &Vec<usize>| {
        Vec::from_iter(rows.chunk_by(|&a, &b| !is_cut(rows, a, b)).map(<[usize]>::to_vec))
    };
    groups.iter().flat_map(cut).collect()
}

fn known_at<'a>(values: &'a [f64], rows: &'a [usize]) -> impl Iterator<Item = f64> + use<'a> {
    rows.iter().map(|&row| values[row]).filter(|value| !value.is_nan())
}

/// Whether `time` moves on from row to row of the `groups`, as surely as its evidence needs.
fn advances(time: &Time, groups: &Rows, table: &Table) -> bool {
    let steps = || {
        groups.iter().flat_map(|rows| {
            known_at(&time.values, rows).zip(known_at(&time.values, rows).skip(1)).map(|(a, b)| b - a)
        })
    };
    let share =
        |holds: fn(f64) -> bool| steps().filter(|&step| holds(step)).count() as f64 / steps().count() as f64;
    let long = || groups.iter().filter(|rows| rows.len() >= LEAST_ROWS);
    let counts =
        || long().all(|rows| counting_step(known_at(&time.values, rows)).is_some_and(|step| step > 0.0));
    // A leading column that only ever rises is no observable of a stationary system.
    let rises = || {
        groups.iter().all(|rows| known_at(&time.values, rows).next().is_some())
            && steps().all(|step| step > 0.0)
    };
    match time.evidence {
        Evidence::Declared => {
            steps().next().is_none() || share(|step| step > 0.0).max(share(|step| step < 0.0)) > 0.75
        }
        _ if long().next().is_none() => false,
        Evidence::Hint => rises() || counts() || steps().all(|step| step < 0.0),
        Evidence::Place => rises() || (table.is_text && counts()),
        Evidence::None => counts(),
    }
}

pub(super) struct Search<'a> {
    pub table: &'a Table,
    pub candidates: Candidates<'a>,
}

impl Search<'_> {
    pub fn has_seam(&self, before: usize, after: usize) -> bool {
        let seams = &self.table.seams.rows;
        seams.get(seams.partition_point(|&seam| seam <= before)).is_some_and(|&seam| seam <= after)
    }

    /// A column of text or of a count that changes just where the `runs` begin.
    fn label_of(&self, runs: &Rows, time: &Time) -> Option<usize> {
        self.candidates.among.iter().copied().filter(|index| !time.columns.contains(index)).find(|&index| {
            let column = &self.table.columns[index];
            let firsts = || runs.iter().map(|rows| column.values[rows[0]]);
            matches!(column.kind, Kind::Numbers | Kind::Labels(_))
                && !is_calendar_name(&column.name)
                // Labels are numbered as they appear.
                && firsts().zip(firsts().skip(1)).all(|(a, b)| b - a == 1.0)
                && runs.iter().all(|rows| rows.iter().all(|&row| column.values[row] == column.values[rows[0]]))
        })
    }

    /// The `groups`, cut where `time` starts again, and any column that labels the parts.
    pub fn restarted(&self, time: &Time, groups: &Rows) -> (Rows, Option<usize>) {
        let at = |row: usize| time.values[row];
        let settings = self.candidates.settings;
        if !self.table.is_text || settings.id == ["none"] {
            return (groups.clone(), None);
        }
        let falling =
            groups.iter().flat_map(|rows| rows.windows(2)).filter(|pair| at(pair[1]) < at(pair[0])).count();
        let is_newest_first = 2 * falling > self.table.len();
        let goes_back = |a: usize, b: usize| if is_newest_first { at(b) > at(a) } else { at(b) < at(a) };
        let runs = cut_where(groups, |_, a, b| goes_back(a, b));
        if runs.len() > groups.len()
            && let Some(label) = self.label_of(&runs, time).filter(|_| groups.len() == 1)
        {
            return (runs, Some(label));
        }
        // A single time out of order is a mistake, which must be reported.
        let restarts = |rows: &[usize], a: usize, b: usize| {
            goes_back(a, b)
                && (self.has_seam(a, b) || (time.evidence == Evidence::Declared && at(b) == at(rows[0])))
        };
        (cut_where(groups, restarts), None)
    }

    /// The likeliest time that advances within the `groups`.
    fn time(&self, groups: &Rows) -> Option<Time> {
        let has_others = |time: &Time| time.evidence == Evidence::Declared || self.candidates.first.is_some();
        self.candidates
            .all()
            .filter(has_others)
            .find(|time| advances(time, &self.restarted(time, groups).0, self.table))
    }

    /// Fails if the rows of several series take turns, since they may be trajectories or variables.
    fn refuse_interleaved(&self, groups: &Rows, is_declared: bool) -> Result<()> {
        for &index in self.candidates.among {
            let column = &self.table.columns[index];
            let could_label = matches!(column.kind, Kind::Labels(_)) || (is_declared && column.is_whole());
            let parted = if could_label { grouped_by(groups, column) } else { continue };
            if 2 * parted.len() <= self.table.len()
                && let Some(time) = self
                    .time(&parted)
                    .filter(|time| time.evidence > Evidence::None && !time.columns.contains(&index))
            {
                let name = &column.name;
                return Err(Error::Setting(format!(
                    "{} does not always increase, but repeats for each {}; option `long = {name}` makes those variables, and option `id = {name}` makes them trajectories",
                    quoted(&time.clock.name),
                    quoted(name)
                )));
            }
        }
        Ok(())
    }

    pub fn guess(&self, groups: &Rows) -> Result<Option<Time>> {
        let found = self.time(groups);
        let is_whole_time = |time: &Time| {
            time.evidence == Evidence::Declared
                && self.table.columns[time.columns[0]].kind != Kind::TimesOfDay
        };
        if !found.as_ref().is_some_and(is_whole_time) {
            self.candidates.check()?;
        }
        if found.is_some() {
            return Ok(found);
        }
        // Its faults will be reported.
        let declared = self.candidates.all().next().filter(|time| time.evidence == Evidence::Declared);
        self.refuse_interleaved(groups, declared.is_some())?;
        Ok(declared)
    }
}

/// The time that the preamble states, unless the table has a better one than a count of its rows.
pub(super) fn stated(table: &Table, found: Option<&Time>) -> Option<Time> {
    let stated = table.stated_time?;
    let counts_rows = |time: &Time| {
        time.evidence < Evidence::Hint && counting_step(time.values.iter().copied()) == Some(1.0)
    };
    let counts = match found {
        Some(time) => counts_rows(time).then(|| time.values.clone())?,
        None => (0..table.len()).map(|row| row as f64).collect(),
    };
    Some(Time {
        columns: found.map_or(Vec::new(), |time| time.columns.clone()),
        clock: Clock::new("time", false),
        values: counts.into_iter().map(|count| stated.start + count * stated.dt).collect(),
        evidence: Evidence::Declared,
        format: None,
    })
}
