//! Dates, as days since 1970.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};

/// Our dates, in the words of the CF conventions.
pub(crate) const UNITS: &str = "days since 1970-01-01";
pub(crate) const SECONDS_IN_A_DAY: f64 = 86_400.0;
pub(crate) const MICROSECONDS_IN_A_DAY: f64 = 1e6 * SECONDS_IN_A_DAY;
/// The mean month of the Gregorian calendar.
pub(crate) const DAYS_IN_A_MONTH: f64 = 30.436_875;

pub(crate) fn to_days(moment: NaiveDateTime) -> f64 {
    moment.and_utc().timestamp_micros() as f64 / MICROSECONDS_IN_A_DAY
}

/// Rounded to a multiple of so many `microseconds`.
fn rounded_moment(days: f64, microseconds: i64) -> Option<NaiveDateTime> {
    let count = (days * (MICROSECONDS_IN_A_DAY / microseconds as f64)).round();
    let count = Some(count).filter(|count| count.is_finite())? as i64;
    DateTime::from_timestamp_micros(count.checked_mul(microseconds)?).map(|moment| moment.naive_utc())
}

fn from_days(days: f64) -> Option<NaiveDateTime> {
    rounded_moment(days, 1000)
}

/// The first day of the month so many `months` after January 1970.
pub(crate) fn month_start(months: i64) -> Option<f64> {
    let year = i32::try_from(months.div_euclid(12) + 1970).ok()?;
    NaiveDate::from_ymd_opt(year, months.rem_euclid(12) as u32 + 1, 1).map(|date| to_days(date.into()))
}

/// ISO 8601, without the time of day unless `with_time`. Only a `dt` that needs them gives microseconds.
pub(crate) fn format(days: f64, with_time: bool, dt: f64) -> Option<String> {
    let is_fine = (dt * MICROSECONDS_IN_A_DAY).round() % 1000.0 != 0.0 && dt * SECONDS_IN_A_DAY < 0.1;
    let moment = rounded_moment(days, if is_fine { 1 } else { 1000 })?;
    Some(if with_time { moment.to_string() } else { moment.date().to_string() })
}

/// A step that has no fixed length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stride {
    Months(Months),
    ModelMonths(ModelMonths),
    /// From Monday to Friday.
    WorkingDay,
}

impl Stride {
    /// The date `steps` steps after `start`.
    pub fn after(self, start: f64, steps: usize) -> Option<f64> {
        match self {
            Self::Months(months) => months.after(start, steps),
            Self::ModelMonths(months) => months.after(start, steps),
            Self::WorkingDay => Some(from_working_days(to_working_days(start)? + steps as f64)),
        }
    }
}

/// The first Monday of 1970.
const MONDAY: f64 = 4.0;

/// The working days since a Monday, unless the date falls on a weekend.
pub(crate) fn to_working_days(days: f64) -> Option<f64> {
    let weekday = (days - MONDAY).rem_euclid(7.0);
    (weekday < 5.0).then(|| 5.0 * (days - MONDAY).div_euclid(7.0) + weekday)
}

pub(crate) fn from_working_days(count: f64) -> f64 {
    MONDAY + 7.0 * count.div_euclid(5.0) + count.rem_euclid(5.0)
}

/// A step of whole calendar months.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Months {
    pub count: u32,
    /// Whether each date is the last day of its month.
    pub at_end: bool,
}

impl Months {
    /// If all `times` fall on about the same day of their months: the months since the year 0, and whether
    /// that day is the last.
    pub fn numbered(times: &[Vec<f64>]) -> Option<(Vec<Vec<f64>>, bool)> {
        let dates = |times: &Vec<f64>| times.iter().map(|&days| from_days(days)).collect::<Option<Vec<_>>>();
        let dates = times.iter().map(dates).collect::<Option<Vec<_>>>()?;
        let days = || dates.iter().flatten().map(Datelike::day);
        let at_end = dates.iter().flatten().all(|date| date.day() == u32::from(date.num_days_in_month()));
        let number = |date: &NaiveDateTime| 12.0 * f64::from(date.year()) + f64::from(date.month0());
        let numbers: Vec<Vec<_>> = dates.iter().map(|dates| dates.iter().map(number).collect()).collect();
        let rise = numbers.iter().all(|numbers| numbers.is_sorted_by(|a, b| a < b));
        (rise && (at_end || days().max()? - days().min()? <= 2)).then_some((numbers, at_end))
    }

    fn after(self, start: f64, steps: usize) -> Option<f64> {
        let months = chrono::Months::new(self.count.checked_mul(steps.try_into().ok()?)?);
        let date = from_days(start)?.checked_add_months(months)?;
        if self.at_end { date.with_day(date.num_days_in_month().into()) } else { Some(date) }.map(to_days)
    }
}

/// The months of a model calendar, in which every year has 365 days.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ModelMonths {
    /// The times of thirteen in a row.
    first_year: [f64; 13],
}

impl ModelMonths {
    /// If `times` are those of months, in days, hours or seconds.
    pub fn of(times: &[f64]) -> Option<Self> {
        let first_year: [f64; 13] = *times.first_chunk()?;
        let year = first_year[12] - first_year[0];
        let is_a_year = [1.0, 24.0, SECONDS_IN_A_DAY].iter().any(|in_a_day| year == 365.0 * in_a_day);
        (is_a_year && times.windows(13).all(|window| window[12] - window[0] == year))
            .then_some(Self { first_year })
    }

    fn after(self, start: f64, steps: usize) -> Option<f64> {
        let year = self.first_year[12] - self.first_year[0];
        let month = self.first_year.iter().position(|time| (start - time).rem_euclid(year) == 0.0)?;
        let later = month + steps;
        Some(start - self.first_year[month] + self.first_year[later % 12] + (later / 12) as f64 * year)
    }
}
