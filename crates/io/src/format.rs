use std::path::Path;

use pfnn_core::{Error, Result, Trajectories};

use crate::{
    Arrangement, Array, Loaded, ReadOptions, Role, axes, hdf5, npy, table::Table, text, write_atomically,
};

/// A kind of file, as its extension tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `.h5` or `.hdf5`.
    Hdf5,
    /// `.npy`.
    Npy,
    /// `.csv`, `.tsv`, `.txt` or `.dat`. The delimiter is found from the contents.
    Text,
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Format {
    /// The format that `path` is read in.
    pub fn of(path: &Path) -> Result<Self> {
        match &*extension(path) {
            "h5" | "hdf5" => Ok(Self::Hdf5),
            "npy" => Ok(Self::Npy),
            "csv" | "tsv" | "txt" | "dat" => Ok(Self::Text),
            _ => Err(Error::file(
                path,
                "unknown kind of file; expected .h5, .hdf5, .npy, .csv, .tsv, .txt or .dat",
            )),
        }
    }

    /// The format that `path` is written in, if it can hold frames of `layout`.
    pub fn for_writing(path: &Path, layout: &pfnn_core::Layout) -> Result<Self> {
        let wrong = |reason: &str| Err(Error::Setting(format!("{}: {reason}", path.display())));
        match &*extension(path) {
            "csv" if layout.shape().len() > 1 => {
                wrong("a table cannot hold a field with several axes; write .h5 or .npy")
            }
            "csv" | "h5" | "hdf5" | "npy" => Self::of(path),
            _ => wrong("the output must end in .h5, .npy or .csv"),
        }
    }
}

/// Names `path` in an error about its contents.
pub(crate) fn about<T>(path: &Path, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Setting(reason) => Error::Setting(format!("{}: {reason}", path.display())),
        error @ Error::File { .. } => error,
        error => Error::file(path, error),
    })
}

/// The format of `path`, which must be a file that can be opened.
fn open(path: &Path) -> Result<Format> {
    match std::fs::File::open(path).and_then(|file| file.metadata()) {
        Ok(metadata) if metadata.is_dir() => Err(Error::file(path, "is a folder, not a file")),
        Ok(_) => Format::of(path),
        Err(error) => Err(Error::file(path, error)),
    }
}

/// Reads the trajectories in a file.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Loaded> {
    let loaded = match open(path)? {
        Format::Hdf5 => hdf5::read_trajectories(path, options),
        _ if options.variable.is_some() => Err(Error::Setting(
            "--variable picks a dataset of an HDF5 file; use --columns for a table".into(),
        )),
        Format::Npy => npy::read(path).and_then(|array| from_array(array, options)),
        Format::Text => text::read(path, options).and_then(|table| table.interpret(options)),
    };
    about(path, loaded.and_then(|loaded| loaded.finish(options)))
}

/// Reads an array that comes without a time coordinate of its own.
pub(crate) fn from_array(array: Array, options: &ReadOptions) -> Result<Loaded> {
    let roles =
        if options.axes.is_empty() { axes::conventional(&array.shape)? } else { options.axes.clone() };
    if roles == [Role::Time, Role::Variable] && array.shape.len() == 2 {
        return Table { header: None, dates: vec![false; array.shape[1]], cells: array }.interpret(options);
    }
    if !options.columns.is_empty() || options.time.as_ref().is_some_and(|name| name != "none") {
        return Err(Error::Setting("--columns and --time need an array with axes time,variable".into()));
    }
    Ok(Loaded::new(axes::to_trajectories(array, &roles)?, roles))
}

/// Reads a file's one array of numbers as it is, without looking for time.
pub fn read_array(path: &Path) -> Result<Array> {
    let array = match open(path)? {
        Format::Hdf5 => hdf5::read_only_array(path),
        Format::Npy => npy::read(path),
        Format::Text => text::read(path, &ReadOptions::default()).map(|table| table.cells),
    };
    about(path, array)
}

/// Writes `data` in the format that the extension of `path` names. HDF5 always has our own axes; npy takes
/// those of `arrangement`, and HDF5 and CSV its clock.
pub fn write(path: &Path, data: &Trajectories, arrangement: &Arrangement) -> Result<()> {
    match Format::for_writing(path, data.layout())? {
        Format::Hdf5 => hdf5::write_trajectories(path, data, arrangement.clock.as_ref()),
        Format::Npy => {
            let array = axes::to_array(data, &arrangement.axes)?;
            write_atomically(path, |temporary| npy::write(temporary, &array))
        }
        Format::Text => write_atomically(path, |temporary| text::write(temporary, data, arrangement)),
    }
}
