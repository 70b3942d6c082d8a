//! The CF conventions for missing values, packing and dates.

use pfnn_core::Result;

use super::Container;
use crate::{
    Array, Clock, Role, calendar,
    complex::Part,
    dates,
    entry::{Entry, Holds},
};

/// What NetCDF leaves in values that were never written, unless the variable has a `_FillValue`.
fn default_fill(entry: &Entry) -> Option<f64> {
    match entry.integers {
        None => Some(9.969_209_968_386_869e36),
        // Bytes have none, and only NetCDF names dimensions.
        Some((bytes, _)) if bytes == 1 || entry.dimensions.is_empty() => None,
        Some((bytes, true)) => Some(1.0 - 256f64.powi(bytes as i32) / 2.0),
        Some((bytes, false)) => Some(256f64.powi(bytes as i32) - 1.0),
    }
}

/// Files without unsigned integers mark those that stand for them.
fn unsigned(entry: &Entry) -> impl Fn(f64) -> f64 {
    let is_marked = entry.text("_Unsigned").is_some_and(|mark| mark.eq_ignore_ascii_case("true"));
    let span = entry.integers.filter(|_| is_marked).map_or(0.0, |(bytes, _)| 256f64.powi(bytes as i32));
    move |value| if value < 0.0 { value + span } else { value }
}

/// The range of the stored `values` that are valid. Some archives state it for the unpacked ones instead, which
/// shows in that it cannot be of the stored integers; it is then passed over.
fn valid_range(entry: &Entry, values: &[f64]) -> std::ops::RangeInclusive<f64> {
    let end = |name: &str, otherwise: f64| entry.numbers(name).pop().map_or(otherwise, unsigned(entry));
    let (low, high) = match entry.numbers("valid_range")[..] {
        [low, high] if low < high && high < 0.0 || low >= 0.0 => {
            (unsigned(entry)(low), unsigned(entry)(high))
        }
        [low, high] => (low, high),
        _ => (end("valid_min", f64::NEG_INFINITY), end("valid_max", f64::INFINITY)),
    };
    let is_packed = entry.integers.is_some()
        && ["scale_factor", "add_offset"].iter().any(|name| entry.attributes.contains_key(*name));
    let has_fractions = low.fract().abs() > 0.0 || high.fract().abs() > 0.0;
    if is_packed && (has_fractions || !values.iter().any(|value| (low..=high).contains(value))) {
        return f64::NEG_INFINITY..=f64::INFINITY;
    }
    low..=high
}

/// Turns stored `values` of `entry` into its units, with NaN where they are missing.
pub(crate) fn unpack(entry: &Entry, values: &mut [f64]) {
    let unsigned = unsigned(entry);
    values.iter_mut().for_each(|value| *value = unsigned(*value));
    let fill = entry.numbers("_FillValue").pop().map(&unsigned).or(default_fill(entry));
    let marks = entry.numbers("missing_value").into_iter().map(&unsigned).chain(fill);
    // A mark may be stored in `f64` beside values in `f32`.
    let marks = Vec::from_iter(
        marks.flat_map(|mark| [mark, entry.integers.map_or(f64::from(mark as f32), |_| mark)]),
    );
    let valid = valid_range(entry, values);
    let scale = entry.numbers("scale_factor").pop().unwrap_or(1.0);
    let offset = entry.numbers("add_offset").pop().unwrap_or(0.0);
    for value in values {
        *value =
            if marks.contains(value) || !valid.contains(value) { f64::NAN } else { *value * scale + offset };
    }
}

/// One `part` of all the values of `entry`, [unpacked](unpack).
pub(super) fn unpacked(container: &dyn Container, entry: &Entry, part: Part) -> Result<Vec<Array>> {
    let mut cells = container.load(entry, part)?;
    cells.iter_mut().for_each(|cell| unpack(entry, &mut cell.values));
    Ok(cells)
}

/// For a time in units such as `hours since 1900-01-01`, those units in a day, and the epoch. A model calendar's
/// dates are not ours, and before 1583 the standard calendar is the Julian one, so such times stay numbers.
pub(super) fn date_units(entry: &Entry) -> Option<(f64, f64)> {
    const IN_A_DAY: [(&str, f64); 8] = [
        ("d", 1.0),
        ("h", 24.0),
        ("min", 1440.0),
        ("s", 86_400.0),
        ("milli", 86_400e3),
        ("ms", 86_400e3),
        ("micro", 86_400e6),
        ("nano", 86_400e9),
    ];
    let is_ours =
        |name: &str| ["standard", "gregorian", "proleptic_gregorian"].contains(&&*name.to_lowercase());
    let (unit, epoch) =
        entry.text("units").filter(|_| entry.text("calendar").is_none_or(is_ours))?.split_once(" since ")?;
    let (_, per_day) = IN_A_DAY.into_iter().find(|(name, _)| unit.trim().to_lowercase().starts_with(name))?;
    let gregorian = calendar::month_start((1583 - 1970) * 12)?;
    Some((per_day, dates::year_first(epoch.trim()).filter(|&epoch| epoch >= gregorian)?))
}

/// The clock of a time coordinate, and its times: one series, or one for each cell.
pub(super) fn times(container: &dyn Container, entry: &Entry) -> Result<(Clock, Vec<Vec<f64>>)> {
    let mut times: Vec<_> =
        unpacked(container, entry, Part::Real)?.into_iter().map(|cell| cell.values).collect();
    Ok((clock(entry, &mut times), times))
}

/// The clock of a time coordinate. Its unpacked `times` become days since 1970 if they are dates.
pub(crate) fn clock(entry: &Entry, times: &mut [Vec<f64>]) -> Clock {
    let is_in_digits = entry.base_name().eq_ignore_ascii_case("date")
        || entry
            .text("units")
            .is_some_and(|units| units.to_lowercase().contains("yyyymm") || units.contains("%Y%m"));
    let days = |times: &Vec<f64>| match date_units(entry) {
        Some((per_day, epoch)) => Some(times.iter().map(|time| epoch + time / per_day).collect()),
        None => is_in_digits.then(|| dates::from_digits(times, None))?,
    };
    let dates = times.iter().map(days).collect::<Option<Vec<_>>>();
    dates.iter().for_each(|dates| times.clone_from_slice(dates));
    let mut clock = Clock::new(entry.base_name(), dates.is_some());
    let in_calendar =
        |units: &str| entry.text("calendar").map_or(units.into(), |calendar| format!("{units} ({calendar})"));
    clock.unit = entry.text("units").filter(|_| dates.is_none()).map(in_calendar);
    clock
}

/// The name and the coordinates of each grid axis of `entry`, whose axes longer than 1 have these `roles`.
pub(super) fn coordinates(
    container: &dyn Container,
    entry: &Entry,
    roles: &[Role],
) -> Result<Vec<(String, Vec<f64>)>> {
    let names = Vec::from_iter(entry.dimensions.iter().zip(&entry.shape).filter(|&(_, &size)| size > 1));
    let name =
        |role| names.iter().zip(roles).find(|&(_, &other)| other == role && names.len() == roles.len());
    let coordinate = |(&(name, _), _): (&(&String, _), _)| {
        let found = container
            .entries()
            .iter()
            .find(|other| other.base_name() == name && other.is_axis() && other.holds == Holds::Reals);
        let cells =
            found.map(|found| unpacked(container, found, Part::Real)).transpose()?.unwrap_or_default();
        Ok((
            name.clone(),
            cells.into_iter().flat_map(|cell| cell.values).filter(|value| value.is_finite()).collect(),
        ))
    };
    [Role::X, Role::Y].into_iter().filter_map(name).map(coordinate).collect()
}
