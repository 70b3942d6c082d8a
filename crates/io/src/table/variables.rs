//! Which columns make the state.

use pfnn_core::{Error, Result};

use super::{Column, Kind, LEAST_ROWS, Series, Table};
use crate::{
    ReadSettings,
    notes::{Notes, listed},
    time::{counting_step, is_calendar_name},
};

pub(super) struct State {
    pub columns: Vec<usize>,
    pub names: Vec<String>,
    /// The columns that are no variables by their look, or by option `ignore`.
    pub left_out: Vec<usize>,
}

/// Whether a `column` keeps to within half a step of a straight line in time, as a rounded decimal year does.
fn follows_time(column: &Column, times: &[f64], rows: &[usize]) -> bool {
    let (first, last) = (rows[0], rows[rows.len() - 1]);
    let rise = column.values[last] - column.values[first];
    let on_line =
        |row: usize| column.values[first] + rise * (times[row] - times[first]) / (times[last] - times[first]);
    rows.iter().all(|&row| (column.values[row] - on_line(row)).abs() < 0.5 * rise / rows.len() as f64)
}

/// Why a `column` is no measurement, if it is none.
fn objection(column: &Column, series: &Series) -> Option<&'static str> {
    // Beside a plain time, the hour may be the phase of a forcing, and the day of a flowering a measurement.
    let has_dates = series.time.as_ref().is_some_and(|time| time.clock.calendar);
    let ticks = || {
        let ticking = column.values.windows(2).filter(|pair| [0.0, 1.0].contains(&(pair[1] - pair[0]).abs()));
        !column.name.eq_ignore_ascii_case("hour") && 3 * ticking.count() > 2 * column.values.len()
    };
    let counts = |rows: &Vec<usize>| {
        counting_step(rows.iter().map(|&row| column.values[row])).is_some()
            || (has_dates
                && series.time.as_ref().is_some_and(|time| follows_time(column, &time.values, rows)))
    };
    let long = || series.rows.iter().filter(|rows| rows.len() >= LEAST_ROWS);
    match column.kind {
        Kind::Faulty(_) => None,
        Kind::Labels(_) => Some("text"),
        Kind::Numbers if is_calendar_name(&column.name) && column.is_whole() && (has_dates || ticks()) => {
            Some("a part of the date")
        }
        Kind::Numbers => (long().count() > 0 && long().all(counts)).then_some("a counter"),
        _ => Some("a further time"),
    }
}

/// Those of the `others` that look like measurements. The rest are named in a warning.
fn measurements(
    table: &Table,
    others: &[usize],
    series: &Series,
    settings: &ReadSettings,
    notes: &mut Notes,
) -> Vec<usize> {
    let judged = |&index: &usize| {
        let column = &table.columns[index];
        // Whoever says that there is no time means the clock to be a variable.
        let is_wanted = settings.makes_variable(&column.name)
            || (column.kind == Kind::Numbers && settings.time.as_deref() == Some("none"));
        (index, (table.is_text && !is_wanted).then(|| objection(column, series)).flatten())
    };
    let mut judged = Vec::from_iter(others.iter().map(judged));
    // A ramp is what there is to learn, if there is nothing else.
    if judged.iter().all(|(index, objection)| {
        objection.is_some() || settings.inputs.contains(&table.columns[*index].name)
    }) {
        let counters = judged.iter_mut().filter(|(_, objection)| *objection == Some("a counter"));
        counters.for_each(|(_, objection)| *objection = None);
    }
    for cause in ["text", "a counter", "a part of the date", "a further time"] {
        let names = judged.iter().filter(|(_, objection)| *objection == Some(cause));
        let names = listed(names.map(|&(index, _)| &table.columns[index].name));
        if !names.is_empty() {
            notes.warn(format!("left out as {cause}: {names}; option `columns` says which are variables"));
        }
    }
    judged.into_iter().filter_map(|(index, objection)| objection.is_none().then_some(index)).collect()
}

pub(super) fn choose(
    table: &Table,
    series: &Series,
    settings: &ReadSettings,
    notes: &mut Notes,
) -> Result<State> {
    let find_all = |names: &[String]| names.iter().map(|name| table.find(name)).collect::<Result<Vec<_>>>();
    let ignored = find_all(&settings.ignore)?;
    let is_other = |&index: &usize| !series.uses(index) && !table.is_row_index(index);
    let others = Vec::from_iter((0..table.columns.len()).filter(is_other));
    let mut columns = find_all(&settings.columns)?;
    let is_chosen = !columns.is_empty();
    if is_chosen {
        let inputs = Vec::from_iter(
            settings.inputs.iter().filter_map(|name| table.find(name).ok()).filter(|_| table.has_header),
        );
        columns.retain(|column| !inputs.contains(column));
        columns.extend(inputs);
    } else {
        let wanted = Vec::from_iter(others.iter().copied().filter(|index| !ignored.contains(index)));
        columns = measurements(table, &wanted, series, settings, notes);
    }
    if columns.is_empty() {
        return Err(Error::Data("the table has no column of numbers besides time and trajectory".into()));
    }
    columns.iter().try_for_each(|&column| table.columns[column].check())?;

    // A chosen column is named by its place in the file, so that a model finds it again. That counts all columns
    // but the ids and a time that comes first or was named.
    let time = series.time.as_ref().map_or(&[][..], |time| &time.columns);
    let is_counted = time.len() > 1 || (time != [0] && settings.time.is_none());
    let place_in_file = |column: usize| {
        others.partition_point(|&other| other < column)
            + time.iter().filter(|&&other| is_counted && other < column).count()
    };
    let name = |(place, &column): (usize, &usize)| match table.has_header {
        true => table.columns[column].name.clone(),
        false => format!("v{}", if is_chosen { place_in_file(column) } else { place }),
    };
    let names = columns.iter().enumerate().map(name).collect();
    let left_out = Vec::from_iter(
        others.iter().copied().filter(|index| !is_chosen && columns.binary_search(index).is_err()),
    );
    if table.is_text {
        notes.decide("columns", listed(columns.iter().map(|&column| &table.columns[column].name)), "columns");
    }
    Ok(State { columns, names, left_out })
}
