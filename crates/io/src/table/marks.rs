//! Numbers such as -99.9 and -999 that stand for a missing value.

use pfnn_core::extremes;

use super::{Column, LEAST_ROWS, Table};
use crate::{ReadSettings, notes::Notes};

/// A mark lies at least so many of their deviations beyond the other values of its column.
const LEAST_DISTANCE: f64 = 4.0;
/// The same for 99, which is also a likely measurement.
const LEAST_DISTANCE_OF_99: f64 = 30.0;

fn looks_like_mark(value: f64) -> bool {
    let digits = value.abs().to_string().replace('.', "");
    let is_nines = digits.bytes().all(|digit| digit == b'9') && (digits.len() >= 3 || value.abs() == 99.0);
    is_nines || [-32768.0, -32767.0, 32767.0].contains(&value) || (value.is_finite() && value.abs() >= 1e20)
}

fn lies_far_outside(mark: f64, column: &Column) -> bool {
    // A file may have several marks, such as -99.9 and -999.
    let is_other = |value: &f64| value.abs() < 9.0 || !looks_like_mark(*value);
    let others = Vec::from_iter(column.known().filter(is_other));
    let count = others.len() as f64;
    let mean = others.iter().sum::<f64>() / count;
    let deviation = (others.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    let (low, high) = extremes(others.iter().copied());
    let least = if mark == 99.0 { LEAST_DISTANCE_OF_99 } else { LEAST_DISTANCE };
    others.len() >= LEAST_ROWS && deviation > 0.0 && (low - mark).max(mark - high) > least * deviation
}

/// The marks at the ends of a column's range, which become NaN.
fn remove_from(column: &mut Column) -> Vec<f64> {
    let mut found = Vec::new();
    loop {
        let ends = <[f64; 2]>::from(extremes(column.known()));
        let Some(mark) = ends.into_iter().find(|&end| looks_like_mark(end) && lies_far_outside(end, column))
        else {
            return found;
        };
        column.values.iter_mut().filter(|value| **value == mark).for_each(|value| *value = f64::NAN);
        found.push(mark);
    }
}

/// Takes the marks out of these `columns`, and returns them.
pub(super) fn remove(
    table: &mut Table,
    columns: &[usize],
    settings: &ReadSettings,
    notes: &mut Notes,
) -> Vec<String> {
    if !table.is_text || settings.missing.iter().any(|mark| mark == "none") {
        return Vec::new();
    }
    let mut marks =
        Vec::from_iter(columns.iter().flat_map(|&column| remove_from(&mut table.columns[column])));
    marks.sort_by(f64::total_cmp);
    marks.dedup();
    // A sensor that never worked has nothing else.
    for &column in columns {
        if table.columns[column].known().all(|value| marks.contains(&value)) {
            table.columns[column].values.fill(f64::NAN);
        }
    }
    let mut marks =
        Vec::from_iter(marks.iter().map(|mark| format!("{mark:?}").trim_end_matches(".0").to_string()));
    marks.retain(|mark| !settings.missing.contains(mark));
    if !marks.is_empty() {
        notes.warn(format!(
            "{} lies far outside the data, and is taken as missing; if it is a measurement, set option `missing = none`",
            marks.join(" and ")
        ));
    }
    let all = [&settings.missing[..], &marks].concat();
    notes.decide(
        "missing",
        if all.is_empty() { "no special mark".into() } else { all.join(", ") },
        "missing",
    );
    marks
}
