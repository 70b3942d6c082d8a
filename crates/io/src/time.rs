//! The time coordinate, and whether it is even.

use crate::calendar::{self, MICROSECONDS_IN_A_DAY, Stride};

/// How far, in steps, a time may lie from the even grid. This allows for rounding, while a missing row puts
/// some time half a step off.
const TOLERANCE: f64 = 0.2;

/// A file's time coordinate.
#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    /// Its name in the file.
    pub name: String,
    /// Whether it holds dates, which are counted in days since 1970.
    pub calendar: bool,
    /// Its unit, if the file gives one and it holds no dates.
    pub unit: Option<String>,
    /// The time of each trajectory's first frame; 0 beyond the end.
    pub starts: Vec<f64>,
    pub(crate) stride: Option<Stride>,
    /// Whether the dates had a time zone, and so are now in UTC.
    pub(crate) is_utc: bool,
}

impl Clock {
    /// A coordinate that starts at 0 in every trajectory.
    pub fn new(name: &str, calendar: bool) -> Self {
        Self { name: name.into(), calendar, unit: None, starts: Vec::new(), stride: None, is_utc: false }
    }

    /// The calendar months in a step, if it is a whole number of them.
    pub fn months(&self) -> Option<u32> {
        if let Some(Stride::Months(months)) = self.stride { Some(months.count) } else { None }
    }

    /// Whether a step is a working day, so that Monday follows Friday.
    pub fn counts_working_days(&self) -> bool {
        self.stride == Some(Stride::WorkingDay)
    }

    /// The unit of its steps, if it states one, with the usual spellings of one unit made the same.
    pub(crate) fn step_unit(&self) -> Option<&str> {
        // A table may have it in the heading, as in `time (s)`.
        let in_name = self.name.split(['(', '[', ')', ']']).nth(1).map(str::trim);
        let stated = self.unit.as_deref().filter(|&unit| unit != "-").or(in_name);
        let stated = if self.calendar { "days" } else { stated? };
        Some(match stated.to_lowercase().as_str() {
            "s" | "sec" | "secs" | "second" | "seconds" => "seconds",
            "min" | "mins" | "minute" | "minutes" => "minutes",
            "h" | "hr" | "hrs" | "hour" | "hours" => "hours",
            "d" | "day" | "days" => "days",
            "a" | "y" | "yr" | "yrs" | "year" | "years" => "years",
            _ => stated,
        })
    }

    /// The time of a frame.
    pub fn at(&self, trajectory: usize, frame: usize, dt: f64) -> f64 {
        let start = *self.starts.get(trajectory).unwrap_or(&0.0);
        // An hour in days has been rounded, and that error must not add up.
        let microseconds = (dt * MICROSECONDS_IN_A_DAY).round();
        let is_whole = self.calendar && (microseconds / MICROSECONDS_IN_A_DAY - dt).abs() <= 1e-9 * dt;
        let elapsed =
            if is_whole { frame as f64 * microseconds / MICROSECONDS_IN_A_DAY } else { frame as f64 * dt };
        self.stride.and_then(|stride| stride.after(start, frame)).unwrap_or(start + elapsed)
    }

    /// The same as it is written in a table.
    pub fn stamp(&self, trajectory: usize, frame: usize, dt: f64) -> String {
        let time = self.at(trajectory, frame, dt);
        let with_time = self.is_utc || time.fract() != 0.0 || (self.stride.is_none() && dt.fract() != 0.0);
        let date = self.calendar.then(|| calendar::format(time, with_time, dt)).flatten();
        date.map(|date| if self.is_utc { date + "+00:00" } else { date })
            .unwrap_or_else(|| rounded(time, 15).to_string())
    }
}

/// Whether a column or dataset of this `name` is a time coordinate. A unit may follow, as in `time (s)`.
pub fn is_time_name(name: &str) -> bool {
    let stem = name.split(['(', '[']).next().unwrap_or(name).trim();
    // A capital T is usually a temperature.
    ["t", "tt"].contains(&stem)
        || ["time", "times", "date", "datetime", "timestamp"].contains(&&*stem.to_lowercase())
}

/// Whether a column or dataset of this `name` is a part of a date.
pub(crate) fn is_calendar_name(name: &str) -> bool {
    let parts = [
        "year", "yr", "quarter", "month", "mon", "week", "weekday", "day", "doy", "hour", "minute", "second",
    ];
    parts.contains(&&*name.to_lowercase())
}

/// The step of `values`, if they count as a clock does: by that step, apart from a few slips and gaps.
pub(crate) fn counting_step(values: impl Iterator<Item = f64>) -> Option<f64> {
    // The first values decide, so that a table of many columns is quick.
    const GLANCED: usize = 1000;
    let known = Vec::from_iter(values.filter(|value| !value.is_nan()).take(GLANCED));
    let progress = known.last()? - known.first()?;
    // Most columns go up and down, and need no sorting to show it.
    let forward = known.windows(2).filter(|pair| (pair[1] - pair[0]) * progress > 0.0).count();
    (5 * forward >= 4 * (known.len() - 1)).then_some(())?;
    let steps = sorted_steps(&[known]);
    let usual = *steps.get(steps.len() / 2).filter(|&&step| step != 0.0)?;
    let alike = steps.iter().filter(|&step| (step / usual - 1.0).abs() <= 0.05).count();
    // A phase has even steps too, but comes round again.
    (10 * alike >= 9 * steps.len() && progress / usual >= 0.8 * steps.len() as f64).then_some(usual)
}

pub(crate) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Every step between neighbouring times, from the shortest to the longest.
pub(crate) fn sorted_steps(series: &[Vec<f64>]) -> Vec<f64> {
    let steps = series.iter().flat_map(|times| times.windows(2).map(|pair| pair[1] - pair[0]));
    let mut steps: Vec<_> = steps.collect();
    steps.sort_by(f64::total_cmp);
    steps
}

/// The step that all `series` keep to, if there is one.
pub(crate) fn common_step(series: &[&[f64]]) -> Option<f64> {
    let longest @ [first, .., last] = *series.iter().max_by_key(|times| times.len())? else { return None };
    let dt = (last - first) / (longest.len() - 1) as f64;
    let is_even = |times: &&[f64]| {
        let is_near =
            |(index, time): (usize, &f64)| (time - times[0] - index as f64 * dt).abs() <= TOLERANCE * dt;
        times.iter().enumerate().all(is_near)
    };
    (dt > 0.0 && dt.is_finite() && series.iter().all(is_even)).then_some(dt)
}

/// Whether `times`, cut from anywhere in a longer series, keep to its step `dt`.
pub(crate) fn keeps_to(times: &[f64], dt: f64) -> bool {
    // Stretches are short enough that an error in `dt` does not add up, and each shares a time with the next.
    const STRETCH: usize = 1024;
    (0..times.len()).step_by(STRETCH).all(|first| {
        // The first time may itself be off the grid, hence twice the tolerance.
        let is_near = |(index, time): (usize, &f64)| {
            (time - times[first] - index as f64 * dt).abs() <= 2.0 * TOLERANCE * dt
        };
        times[first..].iter().take(STRETCH + 1).enumerate().all(is_near)
    })
}
