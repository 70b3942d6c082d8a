//! Finding the state and the time in any HDF5 file.

use std::path::Path;

use pfnn_core::{Error, Result, settings};

use super::{
    library::Reader,
    trajectories::{self, START_TIMES},
};
use crate::{Array, Loaded, ReadOptions, Role, axes, format::from_array, time::is_time_name};

type Listing = [(String, Vec<usize>)];

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn described(datasets: &Listing) -> Vec<String> {
    datasets.iter().map(|(name, shape)| format!("{name} {shape:?}")).collect()
}

fn named<'a>(datasets: &'a Listing, name: &str) -> Result<&'a str> {
    let found = datasets.iter().find(|(path, _)| path == name.trim_start_matches('/'));
    found.map(|(path, _)| &**path).ok_or_else(|| settings::unknown("dataset", name, described(datasets)))
}

/// Whether `shape` is a vector, perhaps stored as a row or a column.
fn is_vector(shape: &[usize]) -> bool {
    shape.iter().filter(|&&size| size > 1).count() == 1
}

/// The one dataset that is neither a coordinate nor a single number.
fn state_dataset<'a>(datasets: &'a Listing, time: Option<&str>) -> Result<&'a str> {
    if let Ok(ours) = named(datasets, trajectories::DATASET) {
        return Ok(ours);
    }
    let arrays: Vec<_> = datasets
        .iter()
        .filter(|(name, shape)| Some(&**name) != time && shape.iter().any(|&size| size > 1))
        .collect();
    let has_field = arrays.iter().any(|(_, shape)| !is_vector(shape));
    let is_coordinate =
        |name: &str, shape: &[usize]| has_field && is_vector(shape) && ["x", "y"].contains(&base_name(name));
    match arrays.into_iter().filter(|(name, shape)| !is_coordinate(name, shape)).collect::<Vec<_>>()[..] {
        [(only, _)] => Ok(only),
        [] => Err(Error::Data("holds no array of numbers".into())),
        _ => Err(Error::Setting(format!(
            "holds several arrays; pick one with --variable: {}",
            described(datasets).join(", ")
        ))),
    }
}

pub(crate) fn read_only_array(path: &Path) -> Result<Array> {
    let reader = Reader::open(path)?;
    Ok(reader.dataset(state_dataset(&reader.numeric_datasets()?, None)?)?.array)
}

pub(crate) fn read_trajectories(path: &Path, options: &ReadOptions) -> Result<Loaded> {
    let reader = Reader::open(path)?;
    let datasets = reader.numeric_datasets()?;
    let time = match options.time.as_deref() {
        Some("none") => None,
        Some(name) => Some(named(&datasets, name)?),
        None => datasets
            .iter()
            .find(|(name, shape)| is_time_name(base_name(name)) && is_vector(shape))
            .map(|(name, _)| &**name),
    };
    let name = options
        .variable
        .as_ref()
        .map_or_else(|| state_dataset(&datasets, time), |name| named(&datasets, name))?;
    let dataset = reader.dataset(name)?;
    let mut loaded = if trajectories::is_ours(&dataset.attributes) && options.axes.is_empty() {
        if !options.columns.is_empty() {
            return Err(Error::Setting("--columns needs a table; write the data as CSV".into()));
        }
        let starts = named(&datasets, START_TIMES).ok().map(|name| reader.dataset(name)).transpose()?;
        trajectories::restore(dataset, starts)?
    } else {
        let dt = dataset
            .attributes
            .get("dt")
            .and_then(|dt| dt.numbers().pop())
            .filter(|dt| dt.is_finite() && *dt > 0.0);
        let mut loaded = match time.filter(|&time| time != name) {
            Some(time) => {
                with_coordinate(dataset.array, base_name(time), reader.dataset(time)?.array.values, options)?
            }
            None => from_array(dataset.array, options)?,
        };
        loaded.data.dt = loaded.data.dt.or(dt);
        loaded
    };
    loaded.dataset = Some(name.into());
    Ok(loaded)
}

/// Reads `array`, whose time axis is the one as long as `times`.
fn with_coordinate(array: Array, name: &str, times: Vec<f64>, options: &ReadOptions) -> Result<Loaded> {
    let roles = match array.shape[..] {
        _ if !options.axes.is_empty() => options.axes.clone(),
        [rows, cols] if rows != times.len() && cols == times.len() => vec![Role::Variable, Role::Time],
        _ => axes::conventional(&array.shape)?,
    };
    axes::check(&roles, &array.shape)?;
    if !roles.iter().zip(&array.shape).any(|(&role, &size)| role == Role::Time && size == times.len()) {
        return Err(Error::Setting(format!(
            "`{name}` has {} times, which is not the time axis of the array of shape {:?}; name the axes with --axes",
            times.len(),
            array.shape
        )));
    }
    let loaded =
        from_array(array, &ReadOptions { axes: roles, time: Some("none".into()), ..options.clone() })?;
    let times = vec![times; loaded.data.count()];
    Ok(loaded.with_times(name, false, &times))
}
