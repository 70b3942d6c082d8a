//! What each column holds: numbers, dates, times of day or text.

use std::collections::HashMap;

use csv::StringRecord;
use pfnn_core::Result;

use super::{
    body::Body,
    cells::{Decimals, Spelling, are_values, resembles_number},
    heading::Heading,
    writer::unescaped,
};
use crate::{
    ReadSettings,
    dates::{self, Unreadable},
    notes::{Notes, quoted},
    table::{Column, Kind, holds_labels},
    time::is_time_name,
};

/// The cells of one column.
struct Cells<'a> {
    texts: &'a StringRecord,
    /// Counted from 0.
    index: usize,
    line_numbers: &'a [usize],
    spelling: &'a Spelling<'a>,
}

impl Cells<'_> {
    /// None for those that are missing.
    fn known(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        self.texts.iter().map(|text| Some(text).filter(|text| !self.spelling.is_missing(text)))
    }

    fn fault(&self, row: usize, cause: &str) -> String {
        format!(
            "line {}, column {}: {} {cause}",
            self.line_numbers[row],
            self.index + 1,
            quoted(&self.texts[row])
        )
    }

    fn labels(&self) -> (Kind, Vec<f64>) {
        let mut places = HashMap::new();
        let mut labels = Vec::new();
        let place = |text| {
            *places.entry(text).or_insert_with(|| {
                labels.push(unescaped(text).to_string());
                labels.len() as f64 - 1.0
            })
        };
        let values = self.texts.iter().map(place).collect();
        (Kind::Labels(labels), values)
    }

    /// The error has the first row that is no number, and why.
    fn numbers(&self, decimals: &mut Decimals) -> Result<Vec<f64>, (usize, &'static str)> {
        let mut values = Vec::with_capacity(self.texts.len());
        for (row, text) in self.texts.iter().enumerate() {
            values.push(match self.spelling.number(text) {
                Some(value) if self.spelling.knows_decimal_mark() => value,
                Some(value) => decimals.note(text).map(|()| value).map_err(|cause| (row, cause))?,
                None if self.spelling.is_missing(text) => f64::NAN,
                None if resembles_number(text) => {
                    return Err((row, "is no plain number; correct it, or if it has separators for thousands, name the decimal mark with option `decimal`"));
                }
                None => {
                    return Err((row, "is neither a number nor a date like 2024-01-31; correct it, name it with option `missing`, leave the column out with option `columns`, or if the table begins further down, set option `skip`"));
                }
            });
        }
        Ok(values)
    }

    fn times_of_day(&self) -> Option<Vec<f64>> {
        self.known().map(|text| text.map_or(Some(f64::NAN), dates::time_of_day)).collect()
    }

    fn dates(&self) -> (Kind, Vec<f64>) {
        match dates::read(self.known(), self.spelling.date_format) {
            Ok(dates) => match dates.seconds_if_fine() {
                Some(seconds) => (Kind::Seconds, seconds),
                None => {
                    (Kind::Dates { has_zones: dates.has_zones, format: dates.format.clone() }, dates.days())
                }
            },
            Err(Unreadable::Row(row)) => self.faulty(Kind::FaultyDates, self.fault(row, dates::NO_DATE)),
            Err(Unreadable::Ambiguous(row, cause)) => self.faulty(Kind::FaultyDates, self.fault(row, &cause)),
        }
    }

    /// A fault matters only if its column is used.
    fn faulty(&self, kind: fn(String) -> Kind, message: String) -> (Kind, Vec<f64>) {
        (kind(message), vec![f64::NAN; self.texts.len()])
    }

    fn read(&self, name: &str, decimals: &mut Decimals) -> (Kind, Vec<f64>) {
        let mut seen = decimals.clone();
        let (row, cause) = match self.numbers(&mut seen) {
            Ok(values) => {
                *decimals = seen;
                return (Kind::Numbers, values);
            }
            Err(fault) => fault,
        };
        if dates::is_date(&self.texts[row], self.spelling.date_format) {
            return self.dates();
        }
        if let Some(seconds) = self.times_of_day() {
            return (Kind::TimesOfDay, seconds);
        }
        let is_value = |text: &&str| resembles_number(text) || self.spelling.number(text).is_some();
        let values = self.known().flatten().filter(is_value).count();
        if is_time_name(name) {
            self.faulty(Kind::FaultyDates, self.fault(row, dates::NO_DATE))
        } else if are_values(values, self.known().flatten().count() - values) {
            self.faulty(Kind::Faulty, self.fault(row, cause))
        } else {
            self.labels()
        }
    }
}

pub(super) fn read(
    body: &Body,
    heading: &Heading,
    spelling: &Spelling,
    settings: &ReadSettings,
    notes: &mut Notes,
) -> Result<Vec<Column>> {
    let mut decimals = Decimals::default();
    let mut columns = Vec::new();
    for (index, texts) in body.columns.iter().enumerate() {
        let cells = Cells { texts, index, line_numbers: &body.line_numbers, spelling };
        let mut column = Column::new(index, heading.names.as_ref().map(|names| &*names[index]));
        column.unit = heading.units.as_ref().map(|units| units[index].clone());
        (column.kind, column.values) = if holds_labels(&column.name, settings) {
            cells.labels()
        } else {
            cells.read(&column.name, &mut decimals)
        };
        columns.push(column);
    }
    decimals.check()?;
    decimals
        .doubt_of_points()
        .filter(|_| body.has_semicolons)
        .into_iter()
        .for_each(|doubt| notes.warn(doubt));
    let found = if decimals.commas { "comma" } else { "point" };
    notes.decide("decimal mark", settings.decimal.as_deref().unwrap_or(found), "decimal");
    Ok(columns)
}
