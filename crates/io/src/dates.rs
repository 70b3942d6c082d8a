//! The usual spellings of dates and of times of day.

use chrono::{
    NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike,
    format::{Item, Parsed, StrftimeItems, parse_and_remainder},
};

use crate::{calendar, time::sorted_steps};

/// What is said of a cell that cannot be read.
pub(crate) const NO_DATE: &str = "is neither a number nor a date like 2024-01-31; correct it, give its form with option `date_format`, or do without it by setting option `time = none`";

/// These cannot be mistaken, so a column may mix them.
const YEAR_FIRST: [&str; 4] = ["%Y-%m-%d", "%Y/%m/%d", "%Y-%m", "%Y/%m"];
/// In these, each of the [`SEPARATORS`] may stand for the `_`. `%B` takes a month's short name too.
const OTHERS: [&str; 21] = [
    "%Y_%m_%d",
    "%d_%m_%Y",
    "%m_%d_%Y",
    "%m_%Y",
    "%d_%B_%Y",
    "%B_%d_%Y",
    "%Y_%B_%d",
    "%B_%Y",
    "%Y_%B",
    "%d_%m_%y",
    "%m_%d_%y",
    "%y_%m_%d",
    "%d_%B_%y",
    "%B_%y",
    "%B %d, %Y",
    "%d%b%Y",
    "%Y%m%d",
    "%YM%m",
    "%YQ%q",
    "%Y_Q%q",
    "Q%q_%Y",
];
const SEPARATORS: [&str; 4] = ["-", "/", ".", " "];
/// Days since 1970 hold a date to a third of a microsecond, which is too coarse for shorter steps than this.
const SHORTEST_STEP: f64 = 1e-5 / calendar::SECONDS_IN_A_DAY;

/// What follows in `text` after this `format`, if it begins so.
fn after<'a>(parsed: &mut Parsed, text: &'a str, format: &str) -> Option<&'a str> {
    let mut attempt = parsed.clone();
    let rest = parse_and_remainder(&mut attempt, text, StrftimeItems::new(format)).ok()?;
    *parsed = attempt;
    Some(rest)
}

/// Reads a time of day and its zone, which must be all of `text`.
fn parse_time(parsed: &mut Parsed, text: &str) -> Option<()> {
    let text = text.trim_end_matches(" UTC").trim_end_matches(" GMT");
    let hours = if text.ends_with(['M', 'm']) { "%I:%M" } else { "%H:%M" };
    let mut rest = after(parsed, text, hours)?;
    for optional in [":%S%.f", " %p", " %#z"] {
        if !rest.is_empty() {
            rest = after(parsed, rest, optional).unwrap_or(rest);
        }
    }
    rest.is_empty().then_some(())
}

/// The seconds since midnight. Loggers write the end of a day as 24:00.
pub(crate) fn time_of_day(text: &str) -> Option<f64> {
    // That is how pandas writes a duration.
    if let Some((days, rest)) = text.split_once(" days ") {
        return Some(f64::from(days.parse::<u32>().ok()?) * calendar::SECONDS_IN_A_DAY + time_of_day(rest)?);
    }
    if ["24:00", "24:00:00"].contains(&text) {
        return Some(calendar::SECONDS_IN_A_DAY);
    }
    let mut parsed = Parsed::new();
    parse_time(&mut parsed, text)?;
    let time = parsed.to_naive_time().ok()?;
    Some(f64::from(time.num_seconds_from_midnight()) + 1e-9 * f64::from(time.nanosecond()))
}

/// One way to write a date.
struct Form {
    format: String,
    items: Vec<Item<'static>>,
}

impl Form {
    fn new(format: &str) -> Option<Self> {
        Some(Self { format: format.into(), items: StrftimeItems::new(format).parse_to_owned().ok()? })
    }

    /// The local moment, and the seconds that it is ahead of UTC if it has a zone.
    fn read(&self, text: &str) -> Option<(NaiveDateTime, Option<i32>)> {
        let mut parsed = Parsed::new();
        let rest = parse_and_remainder(&mut parsed, text, self.items.iter()).ok()?;
        // Otherwise 1/2/24 would be a day in the year 1 or 24.
        if parsed.year().is_some_and(|year| !text.contains(&format!("{year:04}"))) {
            return None;
        }
        if !rest.is_empty() {
            parse_time(&mut parsed, rest.strip_prefix(['T', ' ', '_', ','])?.trim_start())?;
        }
        // What is not given is the beginning of the month or the day. A setter refuses to change what is.
        let _ = parsed.set_minute(0);
        if parsed.hour_mod_12().is_none() {
            parsed.set_hour(0).ok()?;
        }
        if parsed.ordinal().is_none() && parsed.isoweek().is_none() {
            let _ = parsed.set_month(parsed.quarter().map_or(1, |quarter| 3 * i64::from(quarter) - 2));
            let _ = parsed.set_day(1);
        }
        let moment = parsed.to_naive_date().ok()?.and_time(parsed.to_naive_time().ok()?);
        Some((moment, parsed.offset().or(text.ends_with(" UTC").then_some(0))))
    }
}

/// The spellings that a column may have. Each is some forms, of which the first that fits a cell is taken.
fn spellings(given: Option<&str>) -> Vec<Vec<Form>> {
    let year_first = YEAR_FIRST.into_iter().filter_map(Form::new).collect();
    let mut formats = Vec::from_iter(given.map(String::from));
    if given.is_none() {
        formats
            .extend(OTHERS.into_iter().flat_map(|format| SEPARATORS.map(|sign| format.replace('_', sign))));
        formats.dedup();
    }
    [year_first].into_iter().chain(formats.iter().map(|format| Vec::from_iter(Form::new(format)))).collect()
}

fn in_utc((moment, offset): (NaiveDateTime, Option<i32>)) -> NaiveDateTime {
    moment.checked_sub_signed(TimeDelta::seconds(offset.unwrap_or(0).into())).unwrap_or(moment)
}

fn read_as(spelling: &[Form], text: &str) -> Option<(NaiveDateTime, Option<i32>)> {
    spelling.iter().find_map(|form| form.read(text))
}

/// Whether `text` is a date in any usual spelling, or in the `given` one.
pub(crate) fn is_date(text: &str, given: Option<&str>) -> bool {
    static USUAL: std::sync::LazyLock<Vec<Vec<Form>>> = std::sync::LazyLock::new(|| spellings(None));
    text.contains(|letter: char| letter.is_ascii_digit())
        && (USUAL.iter().any(|spelling| read_as(spelling, text).is_some())
            || given.and_then(Form::new).is_some_and(|form| form.read(text).is_some()))
}

/// A date that begins with its year, in days since 1970.
pub(crate) fn year_first(text: &str) -> Option<f64> {
    let read = |format| Form::new(format)?.read(text);
    YEAR_FIRST.into_iter().find_map(read).map(in_utc).map(calendar::to_days)
}

/// A column of dates.
pub(crate) struct Dates {
    moments: Vec<Option<NaiveDateTime>>,
    pub has_zones: bool,
    /// Unless the year comes first.
    pub format: Option<String>,
}

pub(crate) enum Unreadable {
    /// The row at which the spelling that got furthest failed.
    Row(usize),
    /// A row that can be read in two ways, and what to say of it.
    Ambiguous(usize, String),
}

impl Dates {
    fn new(cells: Vec<Option<(NaiveDateTime, Option<i32>)>>, format: Option<String>) -> Self {
        // A market's days begin at its own midnight, which in UTC may be on Sunday.
        let is_working_day = |moment: NaiveDateTime| {
            moment.time() == NaiveTime::MIN && calendar::to_working_days(calendar::to_days(moment)).is_some()
        };
        let known = || cells.iter().flatten();
        let are_working_days = known().count() > 5 && known().all(|&(moment, _)| is_working_day(moment));
        let has_zones = !are_working_days && known().any(|(_, offset)| offset.is_some());
        let moments =
            cells.iter().map(|cell| cell.map(|cell| if has_zones { in_utc(cell) } else { cell.0 })).collect();
        Self { moments, has_zones, format }
    }

    /// Since 1970.
    pub fn days(&self) -> Vec<f64> {
        self.moments.iter().map(|moment| moment.map_or(f64::NAN, calendar::to_days)).collect()
    }

    /// The lengths of the steps between different dates, from the shortest to the longest.
    fn steps(&self) -> Vec<f64> {
        let mut steps =
            Vec::from_iter(sorted_steps(&[self.days()]).into_iter().map(f64::abs).filter(|&step| step > 0.0));
        steps.sort_unstable_by(f64::total_cmp);
        steps
    }

    /// Whether its steps are as alike as months or working days are.
    fn is_regular(&self) -> bool {
        let steps = self.steps();
        steps.first().zip(steps.last()).is_some_and(|(shortest, longest)| *longest <= 5.0 * shortest)
    }

    /// The seconds since the first, if they are too close together to be held as days.
    pub fn seconds_if_fine(&self) -> Option<Vec<f64>> {
        let known = || self.moments.iter().flatten();
        let is_fine = known().any(|moment| moment.nanosecond() % 10_000 != 0)
            && self.steps().first().is_none_or(|&step| step < SHORTEST_STEP);
        let &first = known().next().filter(|_| is_fine)?;
        let seconds = |moment: NaiveDateTime| (moment - first).as_seconds_f64();
        Some(self.moments.iter().map(|moment| moment.map_or(f64::NAN, seconds)).collect())
    }
}

/// Reads the `cells` of a column, which are `None` where they are missing, in the one spelling that suits all.
pub(crate) fn read<'a>(
    cells: impl Iterator<Item = Option<&'a str>> + Clone,
    given: Option<&str>,
) -> Result<Dates, Unreadable> {
    let mut readings: Vec<Dates> = Vec::new();
    let mut furthest = 0;
    for spelling in spellings(given) {
        let read_cell = |(row, cell): (usize, Option<&str>)| {
            cell.map(|text| read_as(&spelling, text).ok_or(row)).transpose()
        };
        match (cells.clone().enumerate().map(read_cell).collect::<Result<Vec<_>, usize>>(), &spelling[..]) {
            (Err(row), _) => furthest = furthest.max(row),
            (Ok(cells), [only]) => {
                let dates = Dates::new(cells, Some(only.format.clone()));
                if readings.iter().all(|known| known.moments != dates.moments) {
                    readings.push(dates);
                }
            }
            (Ok(cells), _) => return Ok(Dates::new(cells, None)),
        }
    }
    // The first days of some months would also be the first twelve days of each year.
    if readings.len() > 1 && readings.iter().any(Dates::is_regular) {
        readings.retain(Dates::is_regular);
    }
    if let [first, second, ..] = &readings[..] {
        let row = first.moments.iter().zip(&second.moments).position(|(a, b)| a != b).unwrap_or(0);
        let choice = |dates: &Dates| {
            let date = dates.moments[row].map_or(NaiveDate::MIN, |moment| moment.date());
            format!("{date} (option `date_format = {}`)", dates.format.as_deref().unwrap_or_default())
        };
        return Err(Unreadable::Ambiguous(row, format!("may be {} or {}", choice(first), choice(second))));
    }
    readings.pop().ok_or(Unreadable::Row(furthest))
}

/// Whole numbers such as 199001 or 19900131 as days since 1970, if they all are such dates. They may have the `given`
/// format, or go on to the second.
pub(crate) fn from_digits(values: &[f64], given: Option<&str>) -> Option<Vec<f64>> {
    const ALL: &str = "%Y%m%d%H%M%S";
    let digits = values.iter().find(|value| !value.is_nan())?.to_string().len();
    let usual = [6, 8, 10, 12, 14].contains(&digits).then(|| &ALL[..digits - 2]);
    let form = Form::new(given.filter(|format| !format.contains(['-', '/', '.', ' '])).or(usual)?)?;
    let plausible = calendar::month_start(-470 * 12)?..calendar::month_start(330 * 12)?;
    let day = |&value: &f64| {
        if value.is_nan() {
            return Some(value);
        }
        let text = Some(value.to_string()).filter(|text| text.len() == digits)?;
        Some(calendar::to_days(form.read(&text)?.0)).filter(|days| plausible.contains(days))
    };
    values.iter().map(day).collect()
}
