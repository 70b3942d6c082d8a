//! A table with a row for each year and a column for each month.

use super::{Column, Kind, Seams, Table};
use crate::{ReadSettings, calendar};

/// The name of the one variable of such a table.
const VARIABLE: &str = "value";

fn names_month(column: &Column, number: u32) -> bool {
    let by_name = column.name.parse::<chrono::Month>().map(|month| month.number_from_month());
    by_name.ok().or(column.name.parse().ok()) == Some(number)
}

/// The places of the twelve columns of months, if the first column has years.
fn month_columns(table: &Table) -> Option<std::ops::Range<usize>> {
    let years = &table.columns[0];
    let are_years = years.is_whole()
        && years.known().all(|year| (1000.0..=2300.0).contains(&year))
        && years.known().zip(years.known().skip(1)).all(|(a, b)| a != b);
    // Without a header only their number tells, so nothing may follow them and no year may be skipped.
    let follow_on = || years.known().zip(years.known().skip(1)).all(|(a, b)| b - a == 1.0);
    let are_months =
        table.columns.get(1..13)?.iter().zip(1..).all(|(column, number)| names_month(column, number));
    (are_years && are_months && (table.has_header || (table.columns.len() == 13 && follow_on())))
        .then_some(1..13)
}

/// Makes such a table one of dates and values, and says whether it was one.
pub(super) fn unfold(table: &mut Table, settings: &ReadSettings) -> bool {
    let is_wanted =
        table.is_text && settings.time.is_none() && settings.columns.iter().all(|name| name == VARIABLE);
    let Some(months) = month_columns(table).filter(|_| is_wanted) else { return false };
    let mut dates =
        Column { kind: Kind::Dates { has_zones: false, format: None }, ..Column::new(0, Some("date")) };
    let mut values = Column::new(1, Some(VARIABLE));
    let years = &table.columns[0].values;
    let mut rows = Vec::from_iter((0..table.len()).filter(|&row| !years[row].is_nan()));
    rows.sort_by(|&a, &b| years[a].total_cmp(&years[b]));
    for row in rows {
        for (month, column) in (0..).zip(&table.columns[months.clone()]) {
            dates
                .values
                .push(calendar::month_start((years[row] as i64 - 1970) * 12 + month).unwrap_or(f64::NAN));
            values.values.push(column.values[row]);
        }
    }
    if let Some(fault) = table.columns[months].iter().find_map(|column| column.check().err()) {
        values.kind = Kind::Faulty(fault.to_string());
    }
    table.notes.decide("shape", "years by months, read as one series", "columns");
    if !table.has_header {
        table.notes.warn("the rows are taken as years and the columns as their months; for twelve variables, set option `time = 0`".into());
    }
    table.columns = vec![dates, values];
    table.has_header = true;
    table.seams = Seams::default();
    true
}
