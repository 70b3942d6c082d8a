//! A long table, in which a column says which variable each row has.

use std::collections::HashMap;

use pfnn_core::{Error, Result};

use super::{Column, Kind, Seams, Series, Table, series, variables};
use crate::{
    ReadSettings,
    notes::{Notes, quoted},
};

/// Gives each variable a column of its own, if the `settings` name the column that tells them apart.
pub(super) fn widen(table: &mut Table, settings: &ReadSettings) -> Result<()> {
    let Some(name) = &settings.long else { return Ok(()) };
    let key = table.find(name)?;
    let Kind::Labels(labels) = table.columns[key].kind.clone() else {
        return Err(Error::Setting("option `long` needs a table in a text file".into()));
    };
    let ids = series::id_columns(table, settings)?;
    // Until the table is wide, each variable is a series by itself, and the columns that the user means do not exist.
    let mut by_variable = ReadSettings { columns: Vec::new(), inputs: Vec::new(), ..settings.clone() };
    by_variable.id = ids.iter().chain([&key]).map(|&id| table.columns[id].name.clone()).collect();
    let series = Series::find(table, &by_variable, &mut Notes::default())?;
    let measured = variables::choose(table, &series, &by_variable, &mut Notes::default())?.columns;
    let time = series
        .time
        .ok_or_else(|| Error::Setting("option `long` needs a time; name it with option `time`".into()))?;

    // One row stands for all that have its trajectory and its time.
    let place = |row: usize| {
        Vec::from_iter(ids.iter().map(|&id| table.columns[id].values[row]).chain([time.values[row]]))
    };
    let mut rows = Vec::from_iter(series.rows.concat().into_iter().filter(|&row| !time.values[row].is_nan()));
    rows.sort_by(|&a, &b| place(a).partial_cmp(&place(b)).unwrap_or(std::cmp::Ordering::Equal));
    let frames = Vec::from_iter(rows.chunk_by(|&a, &b| place(a) == place(b)));
    pfnn_core::checked_values("the wide table", &[frames.len(), labels.len(), measured.len()])?;

    let kept = |&column: &usize| {
        let values = frames.iter().map(|rows| table.columns[column].values[rows[0]]).collect();
        Column { values, ..table.columns[column].clone() }
    };
    let mut columns = Vec::from_iter(ids.iter().chain(&time.columns).map(kept));
    for source in measured.iter().map(|&column| &table.columns[column]) {
        let mut places = HashMap::new();
        for (frame, row) in
            frames.iter().enumerate().flat_map(|(frame, rows)| rows.iter().map(move |&row| (frame, row)))
        {
            let label = &labels[table.columns[key].values[row] as usize];
            let place = *places.entry(label).or_insert_with(|| {
                let name =
                    if measured.len() > 1 { format!("{}_{label}", source.name) } else { label.clone() };
                let values = vec![f64::NAN; frames.len()];
                columns.push(Column {
                    values,
                    unit: source.unit.clone(),
                    ..Column::new(columns.len(), Some(&name))
                });
                columns.len() - 1
            });
            if !std::mem::replace(&mut columns[place].values[frame], source.values[row]).is_nan() {
                return Err(Error::Data(format!(
                    "{} has two values at one time, the second in row {}; name a column that tells trajectories apart with option `id`",
                    quoted(label),
                    row + 1
                )));
            }
        }
    }
    table.notes.decide("shape", format!("long, with the variables in {}", quoted(name)), "long");
    table.columns = columns;
    table.has_header = true;
    table.seams = Seams::default();
    Ok(())
}
