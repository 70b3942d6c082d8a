//! Dates that are spread over several columns.

use chrono::NaiveDate;

use super::{Column, Kind, Table};
use crate::calendar::{self, SECONDS_IN_A_DAY};

/// The headings of the parts of a date, from the year to the second. The first of each cannot mean anything else.
const HEADINGS: [&[&str]; 6] = [
    &["year", "yr", "yyyy", "yy", "y", "jahr"],
    &["month", "mon", "mo", "mm", "m", "monat", "quarter", "qtr", "period"],
    &["day", "dy", "dd", "d", "doy", "tag", "week"],
    &["hour", "hr", "hh", "h", "time", "hhmm"],
    &["minute", "min", "mn", "mi", "mm"],
    &["second", "sec", "ss", "s"],
];
const HOUR: usize = 3;

/// Times in days, and the columns that they are made of.
#[derive(Clone)]
pub(super) struct Composed {
    pub columns: Vec<usize>,
    pub days: Vec<f64>,
}

fn repeats(values: &[f64]) -> bool {
    4 * values.windows(2).filter(|pair| pair[0] == pair[1]).count() > values.len()
}

/// The month that a label such as `Jan`, `M01` or `Q1` begins with.
fn month_of(label: &str) -> Option<f64> {
    let number = |prefix: char| label.strip_prefix(prefix)?.parse::<u8>().ok().map(f64::from);
    let named = label.parse::<chrono::Month>().ok().map(|month| month.number_from_month().into());
    named
        .or(number('M'))
        .or(number('Q').map(|quarter| 3.0 * quarter - 2.0))
        .or(label.is_empty().then_some(f64::NAN))
}

fn is_called(column: &Column, names: &[&str]) -> bool {
    names.iter().any(|name| column.name.eq_ignore_ascii_case(name))
}

/// The numbers of the months that a column of months or quarters stands for.
fn month_numbers(column: &Column) -> Option<Vec<f64>> {
    if let Kind::Labels(labels) = &column.kind {
        let numbers: Vec<f64> = labels.iter().map(|label| month_of(label)).collect::<Option<_>>()?;
        return Some(column.values.iter().map(|&place| numbers[place as usize]).collect());
    }
    let months = if is_called(column, &["quarter", "qtr"]) { 3.0 } else { 1.0 };
    let is_monthly = column.is_whole() && !is_called(column, HEADINGS[2]);
    is_monthly.then(|| column.values.iter().map(|number| 1.0 + months * (number - 1.0)).collect())
}

/// The Monday of an ISO week, in days since 1970.
fn monday_of(year: f64, week: f64) -> Option<f64> {
    Some(calendar::to_days(
        NaiveDate::from_isoywd_opt(year as i32, week as u32, chrono::Weekday::Mon)?.into(),
    ))
}

/// Each of `days` moved on by what `later` makes of it and of its row's `part`; none if any part is out of range.
fn moved(days: &[f64], parts: &[f64], later: impl Fn(f64, f64) -> Option<f64>) -> Option<Vec<f64>> {
    let one =
        |(&day, &part): (&f64, &f64)| if (day + part).is_nan() { Some(f64::NAN) } else { later(day, part) };
    days.iter().zip(parts).map(one).collect()
}

fn first_of(year: f64, month: f64) -> Option<f64> {
    let date = NaiveDate::from_ymd_opt(year as i32, month as u32, 1)
        .filter(|_| (1000.0..=2300.0).contains(&year))?;
    Some(calendar::to_days(date.into()))
}

/// Finds the parts among some columns of a table.
pub(super) struct Parts<'a> {
    pub table: &'a Table,
    pub among: &'a [usize],
    /// Whether the user has listed just these columns, from the largest part to the smallest.
    pub are_listed: bool,
}

impl Parts<'_> {
    /// The column of part number `part` that would refine `so_far`.
    fn next(&self, part: usize, so_far: &Composed) -> Option<usize> {
        let is_needed = so_far.columns.is_empty() || repeats(&so_far.days);
        let mut free = self.among.iter().copied().filter(|column| !so_far.columns.contains(column));
        if self.are_listed || !self.table.has_header {
            return free
                .find(|column| self.are_listed || Some(column) > so_far.columns.last())
                .filter(|_| self.are_listed || is_needed);
        }
        free.find(|&index| {
            let column = &self.table.columns[index];
            let is_constant = || column.known().all(|value| Some(value) == column.known().next());
            let rank = HEADINGS[part].iter().position(|name| column.name.eq_ignore_ascii_case(name));
            rank.is_some_and(|rank| {
                is_needed
                    || (rank == 0 && part < HOUR && so_far.columns.len() > 1)
                    || (is_constant() && Some(index) == so_far.columns.last().map(|last| last + 1))
            })
        })
    }

    /// Adds part number `part`, if there is a column that `refine` accepts, and says whether there was.
    fn add(
        &self,
        part: usize,
        so_far: &mut Composed,
        refine: impl Fn(&[f64], &Column) -> Option<Vec<f64>>,
    ) -> bool {
        let Some(index) = self.next(part, so_far) else { return false };
        let Some(days) = refine(&so_far.days, &self.table.columns[index]) else { return false };
        so_far.days = days;
        so_far.columns.push(index);
        true
    }

    /// `dates` with the time of day that other columns give, if they are whole days.
    pub fn with_time_of_day(&self, mut dates: Composed) -> Composed {
        if dates.days.iter().any(|day| day.fract().abs() > 0.0) {
            return dates;
        }
        let clock = self.among.iter().find(|&&column| self.table.columns[column].kind == Kind::TimesOfDay);
        if let Some(&clock) = clock.filter(|_| self.are_listed || repeats(&dates.days)) {
            let seconds = &self.table.columns[clock].values;
            dates.days.iter_mut().zip(seconds).for_each(|(day, seconds)| *day += seconds / SECONDS_IN_A_DAY);
            dates.columns.push(clock);
            return dates;
        }
        let hours = |days: &[f64], column: &Column| {
            let has_minutes = column.is_whole() && column.known().any(|value| value > 24.0);
            moved(days, &column.values, |day, value| {
                let (hour, minute) =
                    if has_minutes { (value.div_euclid(100.0), value % 100.0) } else { (value, 0.0) };
                ((0.0..=24.0).contains(&hour) && minute < 60.0)
                    .then_some(day + (60.0 * hour + minute) / 1440.0)
            })
            .filter(|_| column.kind == Kind::Numbers)
        };
        let sixtieths = |per_day: f64| {
            move |days: &[f64], column: &Column| {
                moved(days, &column.values, |day, part| {
                    (0.0..60.0).contains(&part).then_some(day + part / per_day)
                })
                .filter(|_| column.kind == Kind::Numbers)
            }
        };
        if self.add(HOUR, &mut dates, hours) && self.add(HOUR + 1, &mut dates, sixtieths(1440.0)) {
            self.add(HOUR + 2, &mut dates, sixtieths(SECONDS_IN_A_DAY));
        }
        dates
    }

    /// Dates from a year and at least its month or its day.
    pub fn dates(&self) -> Option<Composed> {
        let mut dates = Composed { columns: Vec::new(), days: Vec::new() };
        let years = |_: &[f64], column: &Column| {
            column.is_whole().then(|| moved(&column.values, &column.values, |year, _| first_of(year, 1.0)))?
        };
        self.add(0, &mut dates, years).then_some(())?;
        let year = &self.table.columns[dates.columns[0]];
        let has_months =
            self.add(1, &mut dates, |_, column| moved(&year.values, &month_numbers(column)?, first_of));
        let last_day = if has_months { 31.0 } else { 366.0 };
        let has_days = self.add(2, &mut dates, |days, column| {
            let later = |first: f64, day: f64| (1.0..=last_day).contains(&day).then_some(first + day - 1.0);
            match is_called(column, &["week"]) {
                true => moved(&year.values, &column.values, monday_of),
                false => moved(days, &column.values, later),
            }
            .filter(|_| column.is_whole())
        });
        if has_days { Some(self.with_time_of_day(dates)) } else { has_months.then_some(dates) }
    }

    /// Days that are merely counted, with their hours.
    pub fn counted_days(&self) -> Option<Composed> {
        let mut days = Composed { columns: Vec::new(), days: Vec::new() };
        self.add(2, &mut days, |_, column| {
            (column.is_whole() && !is_called(column, &["week"])).then(|| column.values.clone())
        })
        .then_some(())?;
        Some(self.with_time_of_day(days))
            .filter(|days| days.columns.len() > 1 && (self.table.has_header || self.are_listed))
    }
}
