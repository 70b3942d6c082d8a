//! The CF conventions for missing values, packing and dates.

use pfnn_core::Result;

use super::Container;
use crate::{Array, Clock, Role, calendar, entry::Entry};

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

/// Turns stored `values` of `entry` into its units, with NaN where they are missing.
pub(crate) fn unpack(entry: &Entry, values: &mut [f64]) {
    let fill = entry.numbers("_FillValue").pop().or(default_fill(entry));
    let marks = [entry.numbers("missing_value"), Vec::from_iter(fill)].concat();
    let valid = match entry.numbers("valid_range")[..] {
        [low, high] => (low, high),
        _ => (
            entry.numbers("valid_min").pop().unwrap_or(f64::NEG_INFINITY),
            entry.numbers("valid_max").pop().unwrap_or(f64::INFINITY),
        ),
    };
    // A mark may be stored in `f64` beside values in `f32`.
    let marks: Vec<_> = marks
        .into_iter()
        .flat_map(|mark| [mark, entry.integers.map_or(f64::from(mark as f32), |_| mark)])
        .collect();
    let (scale, offset) = (
        entry.numbers("scale_factor").pop().unwrap_or(1.0),
        entry.numbers("add_offset").pop().unwrap_or(0.0),
    );
    for value in values {
        *value = if marks.contains(value) || *value < valid.0 || *value > valid.1 {
            f64::NAN
        } else {
            *value * scale + offset
        };
    }
}

/// All the values of `entry`, [unpacked](unpack).
pub(super) fn unpacked(container: &dyn Container, entry: &Entry) -> Result<Vec<Array>> {
    let mut cells = container.load(entry)?;
    cells.iter_mut().for_each(|cell| unpack(entry, &mut cell.values));
    Ok(cells)
}

/// The clock of a time coordinate, and its times: one series, or one for each cell.
pub(super) fn times(container: &dyn Container, entry: &Entry) -> Result<(Clock, Vec<Vec<f64>>)> {
    let mut times: Vec<_> = unpacked(container, entry)?.into_iter().map(|cell| cell.values).collect();
    Ok((clock(entry, times.iter_mut().flatten()), times))
}

/// The clock of a time coordinate. Its unpacked `times` become days since 1970 if they are dates.
pub(crate) fn clock<'a>(entry: &Entry, times: impl Iterator<Item = &'a mut f64>) -> Clock {
    // A model calendar's dates are not ours, so its times stay numbers.
    let is_ours =
        |name: &str| ["standard", "gregorian", "proleptic_gregorian"].contains(&&*name.to_lowercase());
    let since = entry
        .text("units")
        .filter(|_| entry.text("calendar").is_none_or(is_ours))
        .and_then(calendar::parse_since);
    if let Some((days, epoch)) = since {
        times.for_each(|time| *time = epoch + days * *time);
    }
    let mut clock = Clock::new(entry.base_name(), since.is_some());
    let in_calendar =
        |units: &str| entry.text("calendar").map_or(units.into(), |calendar| format!("{units} ({calendar})"));
    clock.unit = entry.text("units").filter(|_| since.is_none()).map(in_calendar);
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
            .find(|other| other.base_name() == name && other.dimensions == [&**name]);
        let cells = found.map(|found| unpacked(container, found)).transpose()?.unwrap_or_default();
        Ok((
            name.clone(),
            cells.into_iter().flat_map(|cell| cell.values).filter(|value| value.is_finite()).collect(),
        ))
    };
    [Role::X, Role::Y].into_iter().filter_map(name).map(coordinate).collect()
}
