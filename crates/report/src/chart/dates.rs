//! Ticks at round dates.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};

const SECONDS_IN_A_DAY: f64 = 86_400.0;
/// Round steps in seconds, up to two weeks, and how their ticks are labelled.
const SHORT_STEPS: [(f64, &str); 15] = [
    (0.001, "%M:%S%.3f"),
    (0.01, "%M:%S%.3f"),
    (0.1, "%M:%S%.3f"),
    (1.0, "%H:%M:%S"),
    (5.0, "%H:%M:%S"),
    (15.0, "%H:%M:%S"),
    (60.0, "%H:%M"),
    (300.0, "%H:%M"),
    (900.0, "%H:%M"),
    (3600.0, "%b %-d, %H:%M"),
    (21_600.0, "%b %-d, %H:%M"),
    (86_400.0, "%Y-%m-%d"),
    (172_800.0, "%Y-%m-%d"),
    (604_800.0, "%Y-%m-%d"),
    (1_209_600.0, "%Y-%m-%d"),
];
/// Longer ones, in months.
const LONG_STEPS: [i32; 13] = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000];
const DAYS_IN_A_MONTH: f64 = 30.44;

fn moment(days: f64) -> Option<NaiveDateTime> {
    Some(DateTime::from_timestamp_millis((days * SECONDS_IN_A_DAY * 1e3).round() as i64)?.naive_utc())
}

/// The first of the month number `month` since the year 0, in days since 1970.
fn month_start(month: i32) -> Option<f64> {
    let date = NaiveDate::from_ymd_opt(month.div_euclid(12), month.rem_euclid(12) as u32 + 1, 1)?;
    Some(NaiveDateTime::from(date).and_utc().timestamp() as f64 / SECONDS_IN_A_DAY)
}

/// At most about `most` dates between two `ends`, all in days since 1970, with their labels.
pub(super) fn ticks((low, high): (f64, f64), most: f64) -> Option<Vec<(f64, String)>> {
    let least = (high - low) / most;
    let (mut days, format) = match SHORT_STEPS
        .into_iter()
        .find(|(seconds, _)| seconds / SECONDS_IN_A_DAY >= least)
    {
        Some((seconds, format)) => {
            let step = seconds / SECONDS_IN_A_DAY;
            (
                Vec::from_iter((0..=most as usize).map(|count| ((low / step).ceil() + count as f64) * step)),
                format,
            )
        }
        None => {
            let step = LONG_STEPS.into_iter().find(|&months| f64::from(months) * DAYS_IN_A_MONTH >= least)?;
            let first = moment(low).map(|date| (12 * date.year() + date.month0() as i32).div_euclid(step))?;
            let days =
                (0..=most as i32 + 1).filter_map(|count| month_start((first + count) * step)).collect();
            (days, if step < 12 { "%Y-%m" } else { "%Y" })
        }
    };
    days.retain(|day| (low..=high).contains(day));
    days.into_iter().map(|day| Some((day, moment(day)?.format(format).to_string()))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ticks_fall_on_round_dates() {
        let labels =
            |ends, most| Vec::from_iter(super::ticks(ends, most).unwrap().into_iter().map(|tick| tick.1));
        // Day 18,262 is the first of January 2020.
        assert_eq!(labels((18_250.0, 18_450.0), 3.0), ["2020-01", "2020-04", "2020-07"]);
        assert_eq!(labels((18_000.0, 22_000.0), 3.0), ["2020", "2025", "2030"]);
        assert_eq!(labels((18_262.1, 18_262.6), 3.0), ["Jan 1, 06:00", "Jan 1, 12:00"]);
    }
}
