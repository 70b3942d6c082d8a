//! Reading whole files: each goes to the reader of its format.

use std::path::Path;

use pfnn_core::{Error, Result};

use crate::{
    Array, Format, Loaded, ReadOptions,
    container::{self, Container},
    file::{about, file_metadata},
    finish::finish,
    hdf5::{Hdf5File, Ours},
    limits::Advice,
    matlab::MatFile,
    netcdf::Classic,
    npy,
    npz::Npz,
    plain::from_array,
    raw::Raw,
    text,
};

enum Opened {
    Text,
    Array(Array),
    Hdf5(Hdf5File),
    Arrays(Box<dyn Container>),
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
        let mut raw = read_raw(path, options)?;
        raw.data.dt = raw.data.dt.filter(|_| options.dt.is_none());
        Ok(raw)
    };
    let raw = about(first, read(first))?;
    let others = paths
        .map(|path| about(path, read(path).and_then(|other| raw.admit(other))))
        .collect::<Result<Vec<_>>>()?;
    if others.is_empty() {
        about(first, finish(raw, options))
    } else {
        finish(raw.join(others, Advice::None)?, options)
    }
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
