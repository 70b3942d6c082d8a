//! Delimited text, as people and spreadsheets save it.

mod cells;
mod records;
mod writer;

use std::{collections::HashMap, path::Path};

use pfnn_core::{Error, Result};

pub use self::writer::spreadsheet_text;
pub(crate) use self::writer::write;
use self::{
    cells::{Cell, Decimals},
    records::Record,
};
use crate::{
    Array, ReadOptions, calendar,
    limits::CONVERT,
    table::{Table, is_id_name},
    time,
};

/// The largest text file that is read, in bytes.
const LARGEST_FILE: u64 = 1 << 30;
/// The text, its cells and their numbers take at least so many times the file's size.
const TEXT_COPIES: usize = 3;

/// If `options` pick columns, the others may hold any text.
pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<Table> {
    let bytes = std::fs::metadata(path).map_or(0, |metadata| metadata.len());
    if bytes > LARGEST_FILE {
        return Err(Error::Data(format!("text files are read up to 1 GiB; {CONVERT}")));
    }
    pfnn_core::check_memory("reading the text", &[TEXT_COPIES, bytes as usize / size_of::<f64>()])?;
    let text = std::fs::read_to_string(path)
        .map_err(|error| Error::Data(format!("cannot read as UTF-8 text: {error}")))?;
    parse(text.trim_start_matches('\u{feff}'), options)
}

fn parse(text: &str, options: &ReadOptions) -> Result<Table> {
    let (mut records, last_comment) = records::split(text)?;
    let first_row =
        records.iter().position(is_data).ok_or_else(|| Error::Data("found no rows of numbers".into()))?;
    let mut rows = records.split_off(first_row);
    // Spreadsheets pad rows with empty cells.
    let width = rows.iter().map(Record::filled_width).max().unwrap_or(0);
    let width = width.max(records.last().map_or(0, Record::filled_width));
    let mut lengths: Vec<_> = rows.iter().map(Record::len).collect();
    let data_width = width.min(*lengths.select_nth_unstable(rows.len() / 2).1);
    // Of two full lines above the rows, the second holds the units.
    let has_units = matches!(&records[..], [.., names, units] if names.is_delimited && (names.filled_width(), names.line + 1) == (data_width, units.line));
    let units = records.pop_if(|_| has_units);
    let mut header = match records.pop() {
        Some(header) if header.filled_width() == data_width => Some(header),
        // R quotes its header, and gives the column of row names no heading.
        Some(header) if header.is_quoted && header.filled_width() + 1 == data_width => {
            Some(header.after_empty_cell())
        }
        // Anything else with several cells is a header that does not fit, and one cell is a title.
        Some(header) if header.filled_width() > 1 && header.is_delimited => {
            let (line, names) = (header.line, header.filled_width());
            return Err(Error::Data(format!(
                "the header on line {line} names {names} columns, but the rows have {data_width}"
            )));
        }
        _ => last_comment.filter(|comment| comment.filled_width() == data_width && data_width > 1),
    };
    if header.is_none() && rows.len() > 1 && is_numbered_header(&rows[0]) {
        header = Some(rows.remove(0));
    }
    let texts = |record: Record| {
        Vec::from_iter((0..data_width).map(|column| writer::unescaped(record.get(column)).to_string()))
    };
    let (names, units) = (header.map(texts), units.map(texts));

    let is_id = Vec::from_iter(
        (0..data_width).map(|column| names.as_ref().is_some_and(|names| is_id_name(&names[column], options))),
    );
    let is_left_out = |column: usize| {
        let name = names.as_ref().map_or(column.to_string(), |names| names[column].clone());
        let is_time = options.time.as_ref().map_or_else(|| time::is_time_name(&name), |time| *time == name);
        !(options.columns.is_empty()
            || options.columns.contains(&name)
            || options.inputs.contains(&name)
            || is_time)
    };
    let left_out: Vec<_> = (0..data_width).map(is_left_out).collect();
    let (mut ids, mut labels, mut decimals) = (HashMap::new(), Vec::new(), Decimals::default());
    let (mut values, mut dates, mut has_zones) = (Vec::new(), vec![false; data_width], false);
    for row in &rows {
        if row.len() < data_width || row.filled_width() > data_width {
            return Err(Error::Data(format!(
                "line {} has {} values, but other rows have {data_width}",
                row.line,
                row.filled_width()
            )));
        }
        for (column, is_date) in dates.iter_mut().enumerate() {
            let text = row.get(column);
            let at = |fault: &str| {
                Error::Data(format!(
                    "line {}, column {}: `{}` {fault}",
                    row.line,
                    column + 1,
                    text.escape_debug()
                ))
            };
            values.push(match Cell::parse(text) {
                _ if is_id[column] => *ids.entry(text).or_insert_with(|| {
                    labels.push(writer::unescaped(text).to_string());
                    labels.len() as f64 - 1.0
                }),
                Cell::Number(value) => decimals.note(text).map(|()| value).map_err(at)?,
                Cell::Date(days) => {
                    (*is_date, has_zones) = (true, has_zones || (row.line == rows[0].line && calendar::has_zone(text)));
                    days
                }
                Cell::Missing => f64::NAN,
                Cell::Text if left_out[column] => f64::NAN,
                Cell::Text if names.as_ref().is_some_and(|names| time::is_time_name(&names[column])) => {
                    return Err(at("is neither a number nor a date like 2024-01-31; correct it, or do without it by setting option `time = none` and option `columns = A,B`"));
                }
                Cell::Text => {
                    return Err(at(
                        "is neither a number nor a date like 2024-01-31; correct it, or leave the column out with option `columns`",
                    ));
                }
            });
        }
    }
    decimals.check().map_err(Error::Data)?;
    Ok(Table {
        header: names,
        units,
        labels,
        has_zones,
        dates,
        cells: Array { shape: vec![rows.len(), data_width], values },
    })
}

/// Whether half or more of a record's filled cells are values. A typing error in the first row is then
/// reported, not taken for a header.
fn is_data(record: &Record) -> bool {
    let cells: Vec<_> = (0..record.len()).map(|column| Cell::parse(record.get(column))).collect();
    let values = cells.iter().filter(|cell| matches!(cell, Cell::Number(_) | Cell::Date(_))).count();
    values > 0 && values >= cells.iter().filter(|cell| matches!(cell, Cell::Text)).count()
}

/// The header `0,1,2,…` or `,0,1,…` of a data frame whose columns have no names.
fn is_numbered_header(record: &Record) -> bool {
    let first = usize::from(record.get(0).is_empty());
    record.len() >= 3 - first
        && (first..record.len()).all(|column| record.get(column) == (column - first).to_string())
}
