//! The columns that could be the time, from the most likely to the least.

use pfnn_core::{Error, Result};

use super::{
    Column, Kind, Table,
    date_parts::{Composed, Parts},
};
use crate::{Clock, ReadSettings, calendar::SECONDS_IN_A_DAY, dates, time::is_time_name};

/// Words that hint at a time, as in `Time_s` or `elapsed days`.
const HINTS: [&str; 22] = [
    "time",
    "date",
    "datetime",
    "timestamp",
    "epoch",
    "ms",
    "sec",
    "secs",
    "second",
    "seconds",
    "minute",
    "minutes",
    "hour",
    "hours",
    "day",
    "days",
    "week",
    "weeks",
    "month",
    "months",
    "year",
    "years",
];

/// What speaks for a time, apart from its values.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Evidence {
    /// Nothing.
    None,
    /// It is the first column.
    Place,
    /// A word in its heading.
    Hint,
    /// Its name, its dates, or the user.
    Declared,
}

#[derive(Clone)]
pub(super) struct Time {
    pub columns: Vec<usize>,
    pub clock: Clock,
    /// One for each row.
    pub values: Vec<f64>,
    pub evidence: Evidence,
    /// That of its dates, unless their year comes first.
    pub format: Option<String>,
}

fn has_hint(name: &str) -> bool {
    name.split(|letter: char| !letter.is_alphabetic())
        .any(|word| HINTS.iter().any(|hint| word.eq_ignore_ascii_case(hint)))
}

/// A time of day goes on past midnight.
fn unwrapped(seconds: &[f64]) -> Vec<f64> {
    let mut last = f64::NAN;
    let mut days = 0.0;
    let later = |&second: &f64| {
        days += f64::from(second < last - SECONDS_IN_A_DAY / 2.0);
        last = if second.is_nan() { last } else { second };
        second + days * SECONDS_IN_A_DAY
    };
    seconds.iter().map(later).collect()
}

pub(super) struct Candidates<'a> {
    pub table: &'a Table,
    /// The columns that have no other job.
    pub among: &'a [usize],
    /// The leading column, if others follow it.
    pub first: Option<usize>,
    pub settings: &'a ReadSettings,
}

impl Candidates<'_> {
    fn column(&self, index: usize) -> &Column {
        &self.table.columns[index]
    }

    fn composed(&self, Composed { columns, days }: Composed, are_dates: bool) -> Time {
        let mut clock = Clock::new(if are_dates { "date" } else { "time" }, are_dates);
        clock.unit = (!are_dates).then(|| "days".into());
        Time { columns, clock, values: days, evidence: Evidence::Declared, format: None }
    }

    /// The time in column number `index`. Dates get their time of day from the `parts`.
    fn of_column(&self, index: usize, evidence: Evidence, parts: &Parts) -> Time {
        let column = self.column(index);
        let mut clock = Clock::new(if column.is_named { &column.name } else { "time" }, false);
        clock.unit.clone_from(&column.unit);
        let mut time =
            Time { columns: vec![index], clock, values: column.values.clone(), evidence, format: None };
        let dates = match &column.kind {
            Kind::Dates { has_zones, format } => {
                time.clock.is_utc = *has_zones;
                time.format.clone_from(format);
                Some(column.values.clone())
            }
            Kind::Numbers if self.table.is_text => {
                dates::from_digits(&column.values, self.settings.date_format.as_deref())
            }
            Kind::TimesOfDay | Kind::Seconds => {
                time.clock.unit = Some("s".into());
                time.values = unwrapped(&column.values);
                None
            }
            _ => None,
        };
        time.clock.calendar = dates.is_some();
        // A spreadsheet may give its dates as a count of days.
        let counts_days = column.kind == Kind::Numbers && column.name.eq_ignore_ascii_case("date");
        if let Some(days) = dates.or_else(|| counts_days.then(|| column.values.clone())) {
            Composed { columns: time.columns, days: time.values } =
                parts.with_time_of_day(Composed { columns: vec![index], days });
        }
        time
    }

    /// The time in the columns that the user has `named`.
    pub fn named(&self, named: &str) -> Result<Time> {
        let listed = || named.split(',').map(|name| self.table.find(name.trim())).collect::<Result<Vec<_>>>();
        let columns = self.table.find(named).map(|column| vec![column]).or_else(|_| listed())?;
        let parts = Parts { table: self.table, among: &columns, are_listed: true };
        let alone = self
            .column(columns[0])
            .check()
            .map(|()| self.of_column(columns[0], Evidence::Declared, &parts))?;
        let composed = [
            parts.dates().map(|dates| self.composed(dates, true)),
            parts.counted_days().map(|days| self.composed(days, false)),
        ];
        let uses_all = |time: &Time| time.columns.len() == columns.len();
        std::iter::once(alone).chain(composed.into_iter().flatten()).find(uses_all).ok_or_else(|| {
            Error::Setting(format!(
                "the columns {named} make no date; option `time` takes a date and a time of day, or the year, month, day, hour, minute and second as far as they go"
            ))
        })
    }

    /// Fails if a column that is declared as the time cannot be read.
    pub fn check(&self) -> Result<()> {
        let mut faulty = self.among.iter().map(|&index| self.column(index));
        faulty.find(|column| matches!(column.kind, Kind::FaultyDates(_))).map_or(Ok(()), Column::check)
    }

    /// Each is made only when it is asked for.
    pub fn all(&self) -> impl Iterator<Item = Time> {
        let parts = || Parts { table: self.table, among: self.among, are_listed: false };
        let those = move |evidence: Evidence, is_one: fn(bool, &Column) -> bool| {
            let found = self
                .among
                .iter()
                .filter(move |&&index| is_one(self.first == Some(index), self.column(index)));
            found.map(move |&index| self.of_column(index, evidence, &parts()))
        };
        let declared = those(Evidence::Declared, |_, column| match column.kind {
            Kind::Numbers => is_time_name(&column.name),
            ref kind => matches!(kind, Kind::Dates { .. } | Kind::Seconds),
        });
        let composed = std::iter::once(()).filter(|()| self.table.is_text).flat_map(move |()| {
            let dates = parts().dates().map(|dates| self.composed(dates, true));
            // Without a header, only their values say that they are dates.
            let evidence = if self.table.has_header { Evidence::Declared } else { Evidence::Hint };
            dates
                .or_else(|| Some(self.composed(parts().counted_days()?, false)))
                .map(|time| Time { evidence, ..time })
        });
        let clocks = those(Evidence::Declared, |_, column| column.kind == Kind::TimesOfDay);
        let hinted =
            those(Evidence::Hint, |_, column| column.kind == Kind::Numbers && has_hint(&column.name));
        let first = those(Evidence::Place, |is_first, column| is_first && column.kind == Kind::Numbers);
        // A counter rises from its first row on, which spares a look at most columns.
        let rest = those(Evidence::None, |_, column| {
            column.kind == Kind::Numbers && column.known().take(4).is_sorted_by(|a, b| a < b)
        });
        declared
            .chain(composed)
            .chain(clocks)
            .chain(hinted)
            .chain(first)
            .chain(rest.take_while(|_| self.table.is_text))
    }
}
