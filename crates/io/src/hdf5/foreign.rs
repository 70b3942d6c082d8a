//! Any HDF5 file as named arrays, with what NetCDF-4 and MATLAB 7.3 add to it.

use std::{collections::HashMap, path::Path};

use pfnn_core::Result;

use super::{
    library::Reader,
    names::is_ours,
    plan::{is_bare_dimension, is_scale},
};
use crate::{
    Array,
    complex::Part,
    container::Container,
    entry::{Entry, Holds},
    limits::{Advice, checked_values},
    slab::{self, Slab},
};

pub(crate) struct Hdf5File {
    pub(super) reader: Reader,
    entries: Vec<Entry>,
    /// The arrays that are stored shorter than their entries say.
    cut_short: Vec<String>,
}

/// NetCDF-4 numbers its dimensions, and stores each as a dataset.
fn name_dimensions(entries: &mut Vec<Entry>) {
    let scales = entries.iter().filter(|entry| is_scale(entry));
    let scales: Vec<_> = scales
        .map(|entry| {
            (entry.numbers("_Netcdf4Dimid").pop(), entry.shape.clone(), entry.base_name().to_string())
        })
        .collect();
    for entry in entries.iter_mut() {
        // Labels are free text, so they count only where they are the names of scales.
        let is_scale_name = |label: &String| scales.iter().any(|(.., name)| name == label);
        if !entry.dimensions.is_empty() && entry.dimensions.iter().all(is_scale_name) {
            continue;
        }
        let ids = entry.numbers("_Netcdf4Coordinates");
        // Older files lack the numbers, and then only a unique length tells.
        let name = |(axis, size): (usize, &usize)| {
            let mut fitting = scales.iter().filter(|(id, shape, _)| {
                ids.get(axis).map_or(*shape == [*size], |wanted| *id == Some(*wanted))
            });
            let found = fitting.next().filter(|_| fitting.next().is_none()).map(|(.., name)| name.clone());
            found.or_else(|| ids.get(axis).map(|id| format!("dimension {id}")))
        };
        entry.dimensions = match is_scale(entry) && entry.shape.len() == 1 {
            true => vec![entry.base_name().to_string()],
            false => entry.shape.iter().enumerate().map(name).collect::<Option<_>>().unwrap_or_default(),
        };
    }
    entries.retain(|entry| !is_bare_dimension(entry));
}

/// Along an unlimited dimension, NetCDF-4 stores each variable only as far as it was written. Gives those the length
/// of the longest, and returns their names.
fn extend_to_dimensions(entries: &mut [Entry]) -> Vec<String> {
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
fn padded(stored: Array, shape: &[usize]) -> Result<Array> {
    let mut values = vec![f64::NAN; checked_values("the array", shape, Advice::None)?];
    let slab = Vec::from_iter(stored.shape.iter().map(|&size| 0..size));
    for (index, run) in slab::runs(&slab, shape).enumerate() {
        values[run.clone()].copy_from_slice(&stored.values[index * run.len()..][..run.len()]);
    }
    Ok(Array { shape: shape.into(), values })
}

impl Hdf5File {
    pub fn open(path: &Path) -> Result<Self> {
        let (reader, mut entries) = (Reader::open(path)?, Vec::new());
        for mut entry in reader.entries()? {
            let is_internal = entry.name.starts_with('#') || entry.attributes.contains_key("MATLAB_empty");
            match entry.text("MATLAB_class") {
                Some("char") => continue,
                Some(_) if is_internal => continue,
                Some(class) => {
                    if class == "cell" {
                        let Some(first) = Self::cells(&reader, &entry.name)?.into_iter().next() else {
                            continue;
                        };
                        (entry.shape, entry.holds) = (first.shape, first.holds);
                    }
                    entry.shape = Array::matlab_shape(entry.shape.iter().rev().copied());
                }
                None if reader.holds_references(&entry.name) => continue,
                None => {}
            }
            entries.push(entry);
        }
        // Our scales are for other programs, and only repeat what the attributes say.
        if entries.iter().any(is_ours) {
            entries.retain(|entry| !is_scale(entry));
        }
        name_dimensions(&mut entries);
        let cut_short = extend_to_dimensions(&mut entries);
        Ok(Self { reader, entries, cut_short })
    }

    /// Whether [`Self::load_slab`] can read `entry`. Fails if the file cannot hold it.
    pub fn has_slabs(&self, entry: &Entry) -> Result<bool> {
        self.reader.check_claim(entry)?;
        let is_plain = entry.holds == Holds::Reals && entry.text("MATLAB_class").is_none();
        Ok(is_plain
            && !self.cut_short.contains(&entry.name)
            && !entry.shape.is_empty()
            && !entry.shape.contains(&0))
    }

    /// Some values of `entry`, as they are stored.
    pub fn load_slab(&self, entry: &Entry, slab: &Slab) -> Result<Vec<f64>> {
        self.reader.slab(&entry.name, slab)
    }

    /// The cells of a MATLAB cell array that hold numbers.
    fn cells(reader: &Reader, name: &str) -> Result<Vec<Entry>> {
        let is_numeric = |cell: &Entry| {
            !matches!(cell.text("MATLAB_class"), Some("char" | "cell"))
                && matches!(cell.holds, Holds::Reals | Holds::Complex)
                && !cell.attributes.contains_key("MATLAB_empty")
        };
        let mut cells = Vec::new();
        for path in reader.references(name)? {
            cells.extend(reader.entry(&path)?.filter(is_numeric));
        }
        Ok(cells)
    }
}

impl Container for Hdf5File {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn advice(&self) -> Advice {
        self.reader.advice
    }

    fn load(&self, entry: &Entry, part: Part) -> Result<Vec<Array>> {
        let stored = |entry: &Entry| match (&entry.holds, part) {
            (Holds::Complex, _) => self.reader.complex_part(&entry.name, part),
            (_, Part::Real) => self.reader.array(&entry.name),
            // A real cell among complex ones.
            _ => Ok(Array { shape: entry.shape.clone(), values: vec![0.0; entry.len()] }),
        };
        let matlab = |entry: &Entry| {
            let Array { shape, values } = stored(entry)?;
            Ok(Array::from_matlab(shape.into_iter().rev().collect(), values))
        };
        match entry.text("MATLAB_class") {
            Some("cell") => Self::cells(&self.reader, &entry.name)?.iter().map(matlab).collect(),
            Some(_) => matlab(entry).map(|array| vec![array]),
            None if self.cut_short.contains(&entry.name) => Ok(vec![padded(stored(entry)?, &entry.shape)?]),
            None => Ok(vec![stored(entry)?]),
        }
    }

    fn load_texts(&self, entry: &Entry) -> Option<Vec<String>> {
        self.reader.texts(&entry.name)
    }
}
