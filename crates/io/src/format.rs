use std::path::Path;

use pfnn_core::{Error, Result};

use crate::{
    Array, Loaded, ReadOptions, Role, axes,
    container::{self, Container},
    finish::finish,
    hdf5::{Hdf5File, Ours},
    matlab::MatFile,
    netcdf::Classic,
    npy,
    npz::Npz,
    raw::Raw,
    table::Table,
    text,
};

/// A kind of file, as its extension tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `.h5` or `.hdf5`.
    Hdf5,
    /// `.npy`.
    Npy,
    /// `.npz`.
    Npz,
    /// `.nc`, `.nc4` or `.cdf`: classic or NetCDF-4.
    NetCdf,
    /// `.mat`: version 5 or later.
    Matlab,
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
            "npz" => Ok(Self::Npz),
            "nc" | "nc4" | "cdf" => Ok(Self::NetCdf),
            "mat" => Ok(Self::Matlab),
            "csv" | "tsv" | "txt" | "dat" => Ok(Self::Text),
            _ => Err(Error::file(
                path,
                "unknown kind of file; expected .csv, .tsv, .txt, .dat, .npy, .npz, .h5, .nc or .mat",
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

enum Opened {
    Text,
    Array(Array),
    Hdf5(Hdf5File),
    Arrays(Box<dyn Container>),
}

/// Fails unless `path` is a file that can be opened.
pub(crate) fn file_metadata(path: &Path) -> Result<std::fs::Metadata> {
    match std::fs::File::open(path).and_then(|file| file.metadata()) {
        Ok(metadata) if metadata.is_dir() => Err(Error::file(path, "is a folder, not a file")),
        other => other.map_err(|error| Error::file(path, error)),
    }
}

/// Whether `path` is of a kind that [`crate::Store`] reads in parts.
pub(crate) fn is_streamable(path: &Path, bytes: u64) -> Result<bool> {
    Ok(match Format::of(path)? {
        Format::Hdf5 | Format::Npy => true,
        Format::NetCdf => Classic::open(path, bytes)?.is_none(),
        Format::Npz | Format::Matlab | Format::Text => false,
    })
}

/// Adds the way out to a refusal by [`pfnn_core::checked_values`], which only its words identify.
fn suggest_streaming(path: &Path, error: Error) -> Error {
    let is_whole_only = || file_metadata(path).and_then(|file| is_streamable(path, file.len())) == Ok(false);
    match error {
        Error::Data(reason) if reason.contains("would exceed the limit") && is_whole_only() => {
            Error::Data(format!("{reason}; convert it to HDF5 or npy, which can be streamed at any size"))
        }
        error => error,
    }
}

fn open(path: &Path) -> Result<Opened> {
    let bytes = file_metadata(path)?.len();
    let older: Option<Box<dyn Container>> = match Format::of(path)? {
        Format::Text => return Ok(Opened::Text),
        Format::Npy => return npy::read(path, bytes).map(Opened::Array),
        Format::Npz => Some(Box::new(Npz::open(path, bytes)?)),
        Format::NetCdf => Classic::open(path, bytes)?.map(|file| Box::new(file) as _),
        Format::Matlab => MatFile::open(path, bytes)?.map(|file| Box::new(file) as _),
        Format::Hdf5 => None,
    };
    older.map_or_else(|| Hdf5File::open(path).map(Opened::Hdf5), |file| Ok(Opened::Arrays(file)))
}

fn read_raw(path: &Path, options: &ReadOptions) -> Result<Raw> {
    match open(path)? {
        Opened::Hdf5(file) => match Ours::find(&file, options)? {
            Some(ours) => ours.read(&file, options),
            None => container::read(&file, options),
        },
        Opened::Arrays(file) => container::read(&*file, options),
        _ if options.variable.is_some() => Err(Error::Setting(
            "option `variable` picks from a file of named arrays; use option `columns` for a table".into(),
        )),
        Opened::Array(array) => from_array(array, options),
        Opened::Text => text::read(path, options)?.interpret(options),
    }
}

/// Reads the trajectories in a file.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Loaded> {
    read_all(&[path], options)
}

/// Reads the trajectories of several files, which must hold the same variables at the same step.
pub fn read_all(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Loaded> {
    let mut paths = paths.iter().map(AsRef::as_ref);
    let first = paths.next().ok_or_else(|| Error::Setting("no file to read".into()))?;
    let read = |path: &Path| {
        let mut raw = read_raw(path, options).map_err(|error| suggest_streaming(path, error))?;
        raw.data.dt = raw.data.dt.filter(|_| options.dt.is_none());
        Ok(raw)
    };
    let raw = about(first, read(first))?;
    let others = paths
        .map(|path| about(path, read(path).and_then(|other| raw.admit(other))))
        .collect::<Result<Vec<_>>>()?;
    if others.is_empty() { about(first, finish(raw, options)) } else { finish(raw.join(others)?, options) }
}

/// Reads an array that comes without a time coordinate of its own.
pub(crate) fn from_array(array: Array, options: &ReadOptions) -> Result<Raw> {
    let roles =
        if options.axes.is_empty() { axes::conventional(&array.shape)? } else { options.axes.clone() };
    if roles == [Role::Time, Role::Variable] && array.shape.len() == 2 {
        return Table::bare(array).interpret(options);
    }
    if !options.columns.is_empty() || options.time.as_ref().is_some_and(|name| name != "none") {
        return Err(Error::Setting(
            "option `columns` and option `time` need an array with axes time,variable".into(),
        ));
    }
    Ok(Raw::new(axes::to_trajectories(array, &roles)?, roles))
}

/// Reads a file's one array of numbers as it is, without looking for time.
pub fn read_array(path: &Path) -> Result<Array> {
    read_table(path).map(|(_, array)| array)
}

/// [`read_array`] after the headings of its columns, which only text with a header has.
pub fn read_table(path: &Path) -> Result<(Vec<String>, Array)> {
    let bare = |array| (Vec::new(), array);
    let table = open(path).and_then(|opened| match opened {
        Opened::Text => text::read(path, &ReadOptions::default())
            .map(|table| (table.header.unwrap_or_default(), table.cells)),
        Opened::Array(array) => Ok(bare(array)),
        Opened::Hdf5(file) => container::read_only_array(&file).map(bare),
        Opened::Arrays(file) => container::read_only_array(&*file).map(bare),
    });
    about(path, table)
}
