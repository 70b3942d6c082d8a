//! Any HDF5 file as named arrays, with what NetCDF-4 and MATLAB 7.3 add to it.

use std::path::Path;

use pfnn_core::Result;

use super::{
    dimensions::{extend_to_dimensions, name_dimensions, padded},
    library::Reader,
    names::is_ours,
    plan::is_scale,
};
use crate::{
    Array,
    complex::Part,
    container::Container,
    entry::{Entry, Holds},
    limits::Advice,
    slab::Slab,
};

pub(crate) struct Hdf5File {
    pub(super) reader: Reader,
    entries: Vec<Entry>,
    /// The arrays that are stored shorter than their entries say.
    cut_short: Vec<String>,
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
        name_dimensions(&mut entries, &reader);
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
