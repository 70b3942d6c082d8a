use chrono::{DateTime, NaiveDate, NaiveDateTime};

const SECONDS_IN_A_DAY: f64 = 86_400.0;
/// How far, in steps, a time may lie from the even grid. This allows for rounding and for months, while a
/// missing row puts some time half a step off.
const TOLERANCE: f64 = 0.2;

/// A file's time coordinate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clock {
    /// Its name in the file.
    pub name: String,
    /// Whether it holds dates, which are counted in days since 1970.
    pub calendar: bool,
    /// The time of each trajectory's first frame.
    pub starts: Vec<f64>,
}

impl Clock {
    /// A coordinate called `time` that starts at 0 in each of `count` trajectories.
    pub fn from_zero(count: usize) -> Self {
        Self { name: "time".into(), calendar: false, starts: vec![0.0; count] }
    }

    /// The time of a frame.
    pub fn at(&self, trajectory: usize, frame: usize, dt: f64) -> f64 {
        self.starts.get(trajectory).unwrap_or(&0.0) + frame as f64 * dt
    }

    /// A time as it is written in a table.
    pub(crate) fn format(&self, time: f64) -> String {
        let date = DateTime::from_timestamp_millis((time * SECONDS_IN_A_DAY * 1e3).round() as i64);
        match date.filter(|_| self.calendar) {
            Some(date) => date.naive_utc().to_string(),
            None => rounded(time, 15).to_string(),
        }
    }
}

/// Whether a column or dataset of this `name` is a time coordinate. A unit may follow, as in `time (s)`.
pub(crate) fn is_time_name(name: &str) -> bool {
    let stem = name.split(['(', '[']).next().unwrap_or(name).trim();
    // A capital T is usually a temperature.
    ["t", "tt"].contains(&stem)
        || ["time", "times", "date", "datetime", "timestamp"].contains(&&*stem.to_lowercase())
}

/// An ISO 8601 date, with or without a time, in days since 1970.
pub(crate) fn parse_date(text: &str) -> Option<f64> {
    let text = text.replacen(' ', "T", 1);
    let naive = || {
        text.parse::<NaiveDateTime>().or_else(|_| NaiveDateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M")).ok()
    };
    let date = || text.parse::<NaiveDate>().ok().map(NaiveDateTime::from);
    let moment = DateTime::parse_from_rfc3339(&text)
        .ok()
        .map(|moment| moment.naive_utc())
        .or_else(naive)
        .or_else(date)?;
    Some(moment.and_utc().timestamp_millis() as f64 / 1e3 / SECONDS_IN_A_DAY)
}

fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// The common step of several series of times; `None` if none has two. The error says how they are uneven.
pub(crate) fn common_step(series: &[Vec<f64>]) -> Result<Option<f64>, String> {
    let Some(longest @ [first, .., last]) = series.iter().max_by_key(|times| times.len()).map(Vec::as_slice)
    else {
        return Ok(None);
    };
    let dt = (last - first) / (longest.len() - 1) as f64;
    let is_even = |times: &Vec<f64>| {
        times
            .iter()
            .enumerate()
            .all(|(index, time)| (time - times[0] - index as f64 * dt).abs() <= TOLERANCE * dt)
    };
    if dt > 0.0 && dt.is_finite() && series.iter().all(is_even) {
        return Ok(Some(rounded(dt, 12)));
    }
    if series.iter().flatten().any(|time| !time.is_finite()) {
        return Err("a time is missing".into());
    }
    let steps = series.iter().flat_map(|times| times.windows(2).map(|pair| pair[1] - pair[0]));
    let (least, most) =
        steps.fold((f64::MAX, f64::MIN), |(least, most), step| (least.min(step), most.max(step)));
    let fault = if least <= 0.0 { "time does not always increase" } else { "time steps are uneven" };
    Err(format!("{fault}: steps run from {} to {}", rounded(least, 6), rounded(most, 6)))
}
