//! The dimensions of another program's HDF5 or NetCDF-4 file.

use std::collections::{BTreeMap, HashMap};

use pfnn_core::Result;

use super::{
    library::Reader,
    plan::{is_bare_dimension, is_scale},
};
use crate::{
    Array,
    entry::Entry,
    limits::{Advice, checked_values},
    slab,
};

/// For each dataset that has `scales` attached, the name and the size of each by its axis.
fn attached(scales: &[Entry], reader: &Reader) -> Vec<BTreeMap<usize, (String, usize)>> {
    let mut by_dataset = BTreeMap::<String, BTreeMap<_, _>>::new();
    for scale in scales {
        for (dataset, axis) in reader.attachments(&scale.name) {
            by_dataset
                .entry(dataset)
                .or_default()
                .entry(axis)
                .or_insert((scale.base_name().into(), scale.len()));
        }
    }
    by_dataset.into_values().collect()
}

/// The names that scales give to an array of this `shape`, if they agree.
fn by_attachment(shape: &[usize], attached: &[BTreeMap<usize, (String, usize)>]) -> Option<Vec<String>> {
    let fitting = attached
        .iter()
        .filter(|axes| axes.iter().map(|(&axis, (_, size))| (axis, size)).eq(shape.iter().enumerate()));
    let first = fitting.clone().next().filter(|first| fitting.clone().all(|other| other == *first))?;
    Some(first.values().map(|(name, _)| name.clone()).collect())
}

/// The names of the dimensions that NetCDF-4 gives `entry` by their numbers. In older files only a unique length tells.
fn by_number(entry: &Entry, scales: &[Entry]) -> Option<Vec<String>> {
    let ids = entry.numbers("_Netcdf4Coordinates");
    let name = |(axis, size): (usize, &usize)| {
        let fits = |scale: &&Entry| {
            ids.get(axis).map_or(scale.shape == [*size], |&id| scale.numbers("_Netcdf4Dimid") == [id])
        };
        match Vec::from_iter(scales.iter().filter(fits))[..] {
            [scale] => Some(scale.base_name().into()),
            _ => ids.get(axis).map(|id| format!("dimension {id}")),
        }
    };
    entry.shape.iter().enumerate().map(name).collect()
}

/// Gives the `entries` the names of their dimensions, and drops those that only stand for one.
pub(super) fn name_dimensions(entries: &mut Vec<Entry>, reader: &Reader) {
    let scales = Vec::from_iter(entries.iter().filter(|entry| is_scale(entry)).cloned());
    let attached = attached(&scales, reader);
    for entry in entries.iter_mut() {
        // Labels are free text, so they count only where they are the names of scales.
        let is_scale_name = |label: &String| scales.iter().any(|scale| scale.base_name() == label);
        if !entry.dimensions.is_empty() && entry.dimensions.iter().all(is_scale_name) {
            continue;
        }
        entry.dimensions = match is_scale(entry) && entry.shape.len() == 1 {
            true => vec![entry.base_name().to_string()],
            false => by_number(entry, &scales)
                .or_else(|| by_attachment(&entry.shape, &attached))
                .unwrap_or_default(),
        };
    }
    entries.retain(|entry| !is_bare_dimension(entry));
}

/// Along an unlimited dimension, NetCDF-4 stores each variable only as far as it was written. Gives those the length
/// of the longest, and returns their names.
pub(super) fn extend_to_dimensions(entries: &mut [Entry]) -> Vec<String> {
    let is_numbered = |entry: &Entry| entry.attributes.keys().any(|name| name.starts_with("_Netcdf4"));
    let mut lengths = HashMap::new();
    let key = |entry: &Entry, name: &String| (entry.folder().map(String::from), name.clone());
    for entry in entries.iter().filter(|entry| is_numbered(entry)) {
        for (name, &size) in entry.dimensions.iter().zip(&entry.shape) {
            lengths
                .entry(key(entry, name))
                .and_modify(|longest| *longest = size.max(*longest))
                .or_insert(size);
        }
    }
    let mut cut_short = Vec::new();
    for entry in entries.iter_mut().filter(|entry| is_numbered(entry) && !entry.dimensions.is_empty()) {
        let shape = Vec::from_iter(entry.dimensions.iter().map(|name| lengths[&key(entry, name)]));
        if std::mem::replace(&mut entry.shape, shape) != entry.shape {
            cut_short.push(entry.name.clone());
        }
    }
    cut_short
}

/// The `stored` values at the beginning of an array of this `shape`, in which the rest are missing.
pub(super) fn padded(stored: Array, shape: &[usize]) -> Result<Array> {
    let mut values = vec![f64::NAN; checked_values("the array", shape, Advice::None)?];
    let slab = Vec::from_iter(stored.shape.iter().map(|&size| 0..size));
    for (index, run) in slab::runs(&slab, shape).enumerate() {
        values[run.clone()].copy_from_slice(&stored.values[index * run.len()..][..run.len()]);
    }
    Ok(Array { shape: shape.into(), values })
}
