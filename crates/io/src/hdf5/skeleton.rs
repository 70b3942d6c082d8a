//! Writing our own trajectory files: first all but the frames and their times, and then those in parts.

use std::{collections::BTreeMap, io, ops::Range, path::Path};

use super::{
    Attribute, Attributes, library,
    names::{DATASET, FORMAT_VERSION, PLAIN_UNITS, START_TIMES, WORKING_DAYS},
    plan::{Contents, Folder, Planned, is_dimension_name},
};
use crate::{
    Arrangement, Clock, Metadata, Role, axes,
    calendar::{self, Stride},
    outline::{LAYER_NAMES, Outline},
};

const TIME: &str = "time";
/// The times that are written at once.
const TIMES_AT_ONCE: usize = 1 << 18;

fn attributes(Outline { like, arrangement, axis, .. }: &Outline) -> Attributes {
    let (layout, Arrangement { metadata, ids, .. }) = (like.layout(), arrangement);
    let roles = axes::full(layout);
    let axis_names = axis.iter().map(|(name, _)| name.to_string()).chain(roles.iter().map(Role::to_string));
    let by_axis = |value: fn(&pfnn_core::Axis) -> f64| {
        (!layout.grid.is_empty()).then(|| Attribute::Numbers(layout.grid.iter().map(value).collect()))
    };
    let provenance = like.provenance.as_ref();
    let attributes = [
        ("format_version", Some(Attribute::Integer(FORMAT_VERSION))),
        ("axes", Some(Attribute::Text(Vec::from_iter(axis_names).join(",")))),
        ("variables", Some(Attribute::Text(serde_json::Value::from(layout.variables.clone()).to_string()))),
        (
            "metadata",
            (*metadata != Metadata::default())
                .then(|| Attribute::Text(serde_json::json!(metadata).to_string())),
        ),
        ("ids", ids.as_ref().map(|ids| Attribute::Text(serde_json::json!(ids.labels).to_string()))),
        ("dt", like.dt.map(Attribute::Number)),
        ("periodic", by_axis(|axis| axis.periodic.into())),
        ("length", by_axis(|axis| axis.length.unwrap_or(0.0))),
        ("symmetry", by_axis(|axis| axis.symmetry.unwrap_or(0) as f64)),
        ("system", provenance.map(|origin| Attribute::Text(origin.system.clone()))),
        (
            "parameters",
            provenance.map(|origin| {
                Attribute::Text(serde_json::Value::from(origin.parameters.clone()).to_string())
            }),
        ),
        ("seed", provenance.and_then(|origin| origin.seed).map(Attribute::Integer)),
    ];
    attributes.into_iter().filter_map(|(name, value)| Some((name.to_string(), value?))).collect()
}

/// The attribute with the unit of the times of `clock`.
fn units(clock: &Clock) -> Option<(String, Attribute)> {
    let unit = if clock.calendar { calendar::UNITS } else { clock.unit.as_deref()? };
    // xarray fails to open a file with `units` that look like dates, if it cannot decode them.
    let name = if !clock.calendar && unit.contains("since") { PLAIN_UNITS } else { "units" };
    Some((name.into(), unit.into()))
}

fn starts(clock: &Clock, outline: &Outline) -> impl Iterator<Item = f64> + Clone {
    clock.starts.iter().copied().chain(std::iter::repeat(0.0)).take(outline.trajectories())
}

pub(super) fn start_times(outline: &Outline) -> Option<Planned<'static>> {
    let is_needed = |clock: &&Clock| clock.calendar || starts(clock, outline).any(|start| start != 0.0);
    let clock = outline.arrangement.clock.as_ref().filter(is_needed)?;
    let mut dataset = Planned::vector(starts(clock, outline).collect());
    dataset.dimensions.push(Role::Trajectory.to_string());
    dataset.attributes.extend(units(clock));
    let steps = match clock.stride {
        Some(Stride::Months(months)) => vec![("months", months.count), ("month_ends", months.at_end.into())],
        Some(Stride::WorkingDay) => vec![(WORKING_DAYS, 1)],
        Some(Stride::ModelMonths(_)) | None => Vec::new(),
    };
    for (name, value) in steps {
        dataset.attributes.insert(name.into(), Attribute::Integer(value.into()));
    }
    Some(dataset)
}

/// The clock, if it gives all trajectories the same times.
pub(super) fn shared_clock(outline: &Outline) -> Option<&Clock> {
    let is_shared =
        |clock: &&Clock| starts(clock, outline).all(|start| Some(start) == starts(clock, outline).next());
    outline.arrangement.clock.as_ref().filter(is_shared)
}

pub(super) fn time_coordinate(outline: &Outline) -> Planned<'static> {
    let mut dataset = Planned::new(vec![outline.frames(0)], Contents::Reserved);
    match (shared_clock(outline), &outline.arrangement.clock) {
        (Some(clock), _) => dataset.attributes.extend(units(clock)),
        (None, Some(_)) => dataset.attributes.extend([("long_name".into(), "time after start_times".into())]),
        (None, None) => {}
    }
    dataset
}

/// The source's names for the axes of the grid, unless they cannot serve.
pub(super) fn grid_names(outline: &Outline) -> Option<Vec<&str>> {
    let names = Vec::from_iter(outline.arrangement.metadata.coordinates.iter().map(|(name, _)| &**name));
    let taken = [DATASET, START_TIMES, TIME, "trajectory", "variable"];
    let is_free = |(index, name): (usize, &&str)| {
        is_dimension_name(name)
            && !taken.iter().chain(&LAYER_NAMES).chain(&names[..index]).any(|other| other == name)
    };
    (names.len() == outline.like.layout().grid.len() && names.iter().enumerate().all(is_free))
        .then_some(names)
}

pub(super) fn grid_coordinate(outline: &Outline, index: usize) -> Option<Planned<'static>> {
    let (grid, known) = (&outline.like.layout().grid, &outline.arrangement.metadata.coordinates);
    let axis = &grid[index];
    let given =
        known.get(index).filter(|(_, values)| known.len() == grid.len() && values.len() == axis.points);
    let even =
        || axis.spacing().map(|spacing| (0..axis.points).map(|point| point as f64 * spacing).collect());
    given.map(|(_, values)| values.clone()).or_else(even).map(Planned::vector)
}

/// The name of each axis, and its coordinate if that is known.
fn dimensions(outline: &Outline) -> Vec<(String, Option<Planned<'static>>)> {
    let (layout, grid_names) = (outline.like.layout(), grid_names(outline));
    let ids = outline.arrangement.ids.as_ref().filter(|ids| ids.labels.len() == outline.trajectories());
    let dimension = |role: Role| match role {
        Role::Trajectory => (role.to_string(), ids.map(|ids| Planned::texts(&ids.labels))),
        Role::Time => (TIME.into(), outline.like.dt.map(|_| time_coordinate(outline))),
        Role::Variable => (role.to_string(), Some(Planned::texts(&layout.variables))),
        Role::X | Role::Y => {
            let index = usize::from(role == Role::Y);
            let name = grid_names.as_ref().map_or(role.to_string(), |names| names[index].into());
            (name, grid_coordinate(outline, index))
        }
    };
    let layers =
        outline.axis.iter().map(|(name, keys)| (name.to_string(), Some(Planned::vector(keys.clone()))));
    layers.chain(axes::full(layout).into_iter().map(dimension)).collect()
}

/// Writes a file with room for frames of this `shape`.
pub(crate) fn create_ours(path: &Path, outline: &Outline, shape: Vec<usize>) -> io::Result<()> {
    let mut frames = Planned { attributes: attributes(outline), ..Planned::new(shape, Contents::Reserved) };
    let mut datasets = BTreeMap::from_iter(start_times(outline).map(|starts| (START_TIMES.into(), starts)));
    for (name, coordinate) in dimensions(outline) {
        frames.dimensions.push(name.clone());
        datasets.extend(coordinate.map(|coordinate| (name, coordinate)));
    }
    datasets.insert(DATASET.into(), frames);
    let version = Attributes::from([("format_version".into(), Attribute::Integer(FORMAT_VERSION))]);
    library::write(path, &Folder::new(version, datasets)?)
}

/// Writes these slabs of frames.
pub(crate) fn fill_frames(
    path: &Path,
    slabs: impl Iterator<Item = (Vec<Range<usize>>, Vec<f64>)>,
) -> io::Result<()> {
    library::fill(path, DATASET, slabs)
}

/// Writes the time coordinate `name`, which may be as large as the frames, with the number that each time is `stored` as.
pub(super) fn fill_times_as(
    path: &Path,
    outline: &Outline,
    name: &str,
    stored: impl Fn(f64) -> f64,
) -> io::Result<()> {
    let (Some(dt), clock, len) = (outline.like.dt, shared_clock(outline), outline.frames(0)) else {
        return Ok(());
    };
    let time = |frame: usize| clock.map_or(frame as f64 * dt, |clock| stored(clock.at(0, frame, dt)));
    let parts = (0..len).step_by(TIMES_AT_ONCE).map(|first| first..len.min(first + TIMES_AT_ONCE));
    library::fill(path, name, parts.map(|frames| (vec![frames.clone()], frames.map(time).collect())))
}

pub(crate) fn fill_times(path: &Path, outline: &Outline) -> io::Result<()> {
    fill_times_as(path, outline, TIME, |time| time)
}
