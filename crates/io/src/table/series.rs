//! Which rows make each trajectory, and which time they have. Each depends on the other: a time rises within a
//! trajectory, and a new trajectory begins where the time starts again.

use std::collections::HashMap;

use pfnn_core::{Error, Result};

use super::{
    Column, Kind, LEAST_ROWS, Splitting, Table,
    clock::{Candidates, Evidence, Time},
};
use crate::{
    Clock, ReadSettings,
    arrangement::Ids,
    notes::{Notes, listed, quoted},
    outline::LAYER_NAMES,
    time::{counting_step, is_calendar_name},
};

type Rows = Vec<Vec<usize>>;

pub(super) struct Series {
    /// Those of each trajectory.
    pub rows: Rows,
    pub time: Option<Time>,
    id_columns: Vec<usize>,
    pub ids: Option<Ids>,
}

/// Whether a column of this `name` tells trajectories apart.
fn is_id_name(name: &str, settings: &ReadSettings) -> bool {
    if !settings.id.is_empty() {
        return settings.id.iter().any(|id| id == name);
    }
    let has_other_job = settings.makes_variable(name)
        || settings.time.iter().chain(&settings.long).chain(&settings.ignore).any(|other| other == name);
    let name = &*name.to_lowercase();
    !has_other_job && (["trajectory", "id"].contains(&name) || LAYER_NAMES.contains(&name))
}

/// Whether the cells of a column of this `name` are labels, even if they are numbers.
pub(crate) fn holds_labels(name: &str, settings: &ReadSettings) -> bool {
    is_id_name(name, settings) || settings.long.as_deref() == Some(name)
}

pub(super) fn id_columns(table: &Table, settings: &ReadSettings) -> Result<Vec<usize>> {
    settings.id.iter().filter(|name| *name != "none").try_for_each(|name| table.find(name).map(drop))?;
    Ok((0..table.columns.len()).filter(|&index| is_id_name(&table.columns[index].name, settings)).collect())
}

/// Each of the `groups` parted by the values of a `column`, in the order in which those first appear.
fn grouped_by(groups: &Rows, column: &Column) -> Rows {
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
fn cut_where(groups: &Rows, is_cut: impl Fn(&[usize], usize, usize) -> bool) -> Rows {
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

struct Search<'a> {
    table: &'a Table,
    candidates: Candidates<'a>,
}

impl Search<'_> {
    fn has_seam(&self, before: usize, after: usize) -> bool {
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
    fn restarted(&self, time: &Time, groups: &Rows) -> (Rows, Option<usize>) {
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

    fn guess(&self, groups: &Rows) -> Result<Option<Time>> {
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
fn stated(table: &Table, found: Option<&Time>) -> Option<Time> {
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

impl Series {
    /// Whether column number `index` gives the time or the trajectory.
    pub fn uses(&self, index: usize) -> bool {
        self.id_columns.contains(&index)
            || self.time.as_ref().is_some_and(|time| time.columns.contains(&index))
    }

    pub fn find(table: &Table, settings: &ReadSettings, notes: &mut Notes) -> Result<Self> {
        let id_columns = id_columns(table, settings)?;
        let is_free = |&index: &usize| {
            let name = &table.columns[index].name;
            !id_columns.contains(&index) && !table.is_row_index(index) && !settings.ignore.contains(name)
        };
        let free = Vec::from_iter((0..table.columns.len()).filter(is_free));
        let among = Vec::from_iter(
            free.iter().copied().filter(|&index| !settings.makes_variable(&table.columns[index].name)),
        );
        let candidates = Candidates {
            table,
            among: &among,
            first: free.first().copied().filter(|_| free.len() > 1),
            settings,
        };
        let search = Search { table, candidates };

        // An `id` that never repeats numbers the rows.
        let numbers_rows = |column: &Column| {
            matches!(&column.kind, Kind::Labels(labels) if labels.len() == table.len() && labels.len() >= LEAST_ROWS)
                && column.name.eq_ignore_ascii_case("id")
        };
        let mut labels =
            Vec::from_iter(id_columns.iter().copied().filter(|&id| !numbers_rows(&table.columns[id])));
        let is_empty =
            |&row: &usize| table.is_text && free.iter().all(|&index| table.columns[index].is_empty(row));
        let group = |rows: Vec<usize>| {
            let groups =
                labels.iter().fold(vec![rows], |groups, &id| grouped_by(&groups, &table.columns[id]));
            cut_where(&groups, |_, a, b| table.seams.splitting == Splitting::Always && search.has_seam(a, b))
        };
        // Where there is a time, that tells whether a row of empty cells is a gap.
        let groups = group((0..table.len()).filter(|row| !is_empty(row)).collect());
        let time = match settings.time.as_deref() {
            Some("none") => None,
            Some(named) => Some(search.candidates.named(named)?),
            None => search.guess(&groups).map(|found| stated(table, found.as_ref()).or(found))?,
        };
        let rows = match &time {
            Some(time) if !time.columns.is_empty() => {
                let (rows, label) = search.restarted(time, &groups);
                labels.extend(label);
                rows
            }
            _ if !labels.is_empty() => groups,
            _ => cut_where(&group((0..table.len()).collect()), |_, a, b| {
                table.seams.splitting == Splitting::UnlessTimeGoesOn && search.has_seam(a, b)
            }),
        };

        let label = |rows: &Vec<usize>| {
            Vec::from_iter(labels.iter().map(|&id| table.columns[id].label(rows[0]))).join("/")
        };
        // A written ensemble gets a column of that name again.
        let heading = |name: &str| {
            if LAYER_NAMES.contains(&&*name.to_lowercase()) { "trajectory".into() } else { name.into() }
        };
        let ids = labels.last().map(|&id| Ids {
            heading: heading(&table.columns[id].name),
            labels: rows.iter().map(label).collect(),
        });
        let series = Self { rows, time, id_columns: [id_columns, labels.clone()].concat(), ids };
        series.describe(table, &labels, notes);
        Ok(series)
    }

    fn describe(&self, table: &Table, labels: &[usize], notes: &mut Notes) {
        let names = |columns: &[usize]| listed(columns.iter().map(|&index| &table.columns[index].name));
        let source = match &self.time {
            None => "none".into(),
            Some(time) if time.columns.is_empty() => "as the lines above the table state".into(),
            Some(time) => format!("from {}", names(&time.columns)),
        };
        notes.decide("time", source, "time");
        if let Some(format) = self.time.as_ref().and_then(|time| time.format.as_ref()) {
            notes.decide("dates", format, "date_format");
        }
        match (self.rows.len(), labels) {
            _ if !table.is_text => {}
            (_, [_, ..]) => notes.decide("series", format!("one for each {}", names(labels)), "id"),
            (0 | 1, []) => notes.decide("series", "one", "id"),
            (_, []) if self.time.is_some() => {
                notes.decide("series", "a new one where the time starts again", "id")
            }
            (_, []) => notes.decide("series", "one for each block", "blank_lines"),
        }
    }
}
