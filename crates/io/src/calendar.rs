//! Dates, as days since 1970.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};

/// Our dates, in the words of the CF conventions.
pub(crate) const UNITS: &str = "days since 1970-01-01";
const MILLISECONDS_IN_A_DAY: f64 = 86_400_000.0;
/// The mean month of the Gregorian calendar.
pub(crate) const DAYS_IN_A_MONTH: f64 = 30.436_875;

fn to_days(moment: NaiveDateTime) -> f64 {
    moment.and_utc().timestamp_millis() as f64 / MILLISECONDS_IN_A_DAY
}

fn from_days(days: f64) -> Option<NaiveDateTime> {
    let milliseconds = Some((days * MILLISECONDS_IN_A_DAY).round()).filter(|value| value.is_finite())?;
    DateTime::from_timestamp_millis(milliseconds as i64).map(|moment| moment.naive_utc())
}

/// A date that begins with its year, with or without a day or a time.
pub(crate) fn parse(text: &str) -> Option<f64> {
    // Otherwise 1/2/24 would be a day in the year 1.
    text.get(..4).filter(|year| year.bytes().all(|byte| byte.is_ascii_digit()))?;
    let text = text.trim_end_matches(" UTC").replacen(' ', "T", 1).replace('/', "-");
    let naive = |format: &str| NaiveDateTime::parse_from_str(&text, format).ok();
    let date = |text: &str| text.parse::<NaiveDate>().ok().map(NaiveDateTime::from);
    let moment = (DateTime::parse_from_rfc3339(&text).ok().map(|moment| moment.naive_utc()))
        .or_else(|| naive("%Y-%m-%dT%H:%M:%S%.f"))
        .or_else(|| naive("%Y-%m-%dT%H:%M"))
        .or_else(|| date(&text))
        .or_else(|| date(&format!("{text}-01")));
    moment.map(to_days)
}

/// Whether a date has a time zone.
pub(crate) fn has_zone(text: &str) -> bool {
    text.ends_with(" UTC") || DateTime::parse_from_rfc3339(text).is_ok()
}

/// The first day of the month so many `months` after January 1970.
pub(crate) fn month_start(months: i64) -> Option<f64> {
    let year = i32::try_from(months.div_euclid(12) + 1970).ok()?;
    NaiveDate::from_ymd_opt(year, months.rem_euclid(12) as u32 + 1, 1).map(|date| to_days(date.into()))
}

/// For units such as `hours since 1900-01-01`, the days in one of them, and the epoch.
pub(crate) fn parse_since(units: &str) -> Option<(f64, f64)> {
    let (unit, epoch) = units.split_once(" since ")?;
    let known = [("day", 1.0), ("hour", 24.0), ("minute", 1440.0), ("second", 86_400.0)];
    let (_, per_day) = known.into_iter().find(|(name, _)| unit.trim().to_lowercase().starts_with(name))?;
    // Before 1583 the standard calendar is the Julian one.
    Some((
        1.0 / per_day,
        parse(epoch.trim()).filter(|&epoch| from_days(epoch).is_some_and(|date| date.year() > 1582))?,
    ))
}

/// ISO 8601, without the time of day unless `with_time`.
pub(crate) fn format(days: f64, with_time: bool) -> Option<String> {
    from_days(days).map(|moment| if with_time { moment.to_string() } else { moment.date().to_string() })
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

    /// The date `steps` steps after `start`.
    pub fn after(self, start: f64, steps: usize) -> Option<f64> {
        let months = chrono::Months::new(self.count.checked_mul(steps.try_into().ok()?)?);
        let date = from_days(start)?.checked_add_months(months)?;
        if self.at_end { date.with_day(date.num_days_in_month().into()) } else { Some(date) }.map(to_days)
    }
}
