//! Which rows make each trajectory, and which time they have.

use pfnn_core::Result;

use super::{
    Column, Kind, LEAST_ROWS, Splitting, Table,
    clock::{Candidates, Time},
    search::{Rows, Search, cut_where, grouped_by, stated},
};
use crate::{
    ReadSettings,
    arrangement::Ids,
    notes::{Notes, listed},
    outline::LAYER_NAMES,
};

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
        let is_empty = |&row: &usize| {
            table.is_text && free.iter().chain(&labels).all(|&index| table.columns[index].is_empty(row))
        };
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
