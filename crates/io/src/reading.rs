//! Reading whole files: each goes to the reader of its format.

use std::path::Path;

use pfnn_core::{Error, Result};

use crate::{
    Array, Format, InMemory, Loaded, ReadOptions, ReadSettings,
    complex::{self, Part},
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
    sequence, text,
};

enum Opened {
    Text,
    Npy { bytes: u64 },
    Hdf5(Hdf5File),
    Arrays(Box<dyn Container>),
}

fn open(path: &Path) -> Result<Opened> {
    let bytes = file_metadata(path)?.len();
    let older: Option<Box<dyn Container>> = match Format::of(path)? {
        Format::Text => return Ok(Opened::Text),
        Format::Npy => return Ok(Opened::Npy { bytes }),
        Format::Npz => Some(Box::new(Npz::open(path, bytes)?)),
        Format::NetCdf => Classic::open(path, bytes)?.map(|file| Box::new(file) as _),
        Format::Matlab => MatFile::open(path, bytes)?.map(|file| Box::new(file) as _),
        Format::Hdf5 => None,
    };
    older.map_or_else(|| Hdf5File::open(path).map(Opened::Hdf5), |file| Ok(Opened::Arrays(file)))
}

fn read_npy(path: &Path, bytes: u64, settings: &ReadSettings) -> Result<Raw> {
    let read = |part| from_array(npy::read(path, bytes, part)?, settings);
    if !npy::is_complex_file(path)? {
        return read(Part::Real);
    }
    // Only the two parts need names.
    complex::as_variables("v", false, |part, name, is_part| match is_part {
        true => read(part)?.named(name, None, true),
        false => read(part),
    })
}

fn read_raw(path: &Path, settings: &ReadSettings) -> Result<Raw> {
    let raw = match open(path)? {
        Opened::Hdf5(file) => match Ours::find(&file, settings)? {
            Some(ours) => ours.read(&file, settings),
            None => container::read(&file, settings),
        },
        Opened::Arrays(file) => container::read(&*file, settings),
        _ if settings.variable.is_some() => Err(Error::Setting(
            "option `variable` picks from a file of named arrays; use option `columns` for a table".into(),
        )),
        Opened::Npy { bytes } => read_npy(path, bytes, settings),
        Opened::Text => text::read(path, settings)?.interpret(settings),
    }?;
    settled(raw, Format::of(path)?, settings)
}

fn settled(mut raw: Raw, format: Format, settings: &ReadSettings) -> Result<Raw> {
    raw.data.dt = raw.data.dt.filter(|_| settings.dt.is_none());
    raw.settle(format, settings)?;
    sequence::oldest_first(&mut raw).map(|()| raw)
}

/// Reads the trajectories in a file.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Loaded> {
    read_all(&[path], options)
}

/// Reads the trajectories of several files, which must hold the same variables at the same step. Files whose times
/// follow on make one trajectory.
pub fn read_all(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Loaded> {
    ReadSettings::from(options).read(paths)
}

impl ReadSettings {
    /// [`read_all`] with these settings.
    pub fn read(&self, paths: &[impl AsRef<Path>]) -> Result<Loaded> {
        let mut paths = paths.iter().map(AsRef::as_ref);
        let first = paths.next().ok_or_else(|| Error::Setting("no file to read".into()))?;
        let mut files = vec![about(first, read_raw(first, self))?];
        for path in paths {
            files.push(about(path, read_raw(path, self).and_then(|other| files[0].admit(other)))?);
        }
        if files.len() == 1 { about(first, self.join(files)) } else { self.join(files) }
    }

    /// [`Self::read`] for arrays in memory, each of which stands for a file.
    pub fn read_memory(&self, sources: &[InMemory]) -> Result<Loaded> {
        let mut files: Vec<Raw> = Vec::new();
        for source in sources {
            let raw = settled(source.read(self)?, source.format(), self)?;
            files.push(match files.first() {
                Some(first) => first.admit(raw)?,
                None => raw,
            });
        }
        if files.is_empty() { Err(Error::Setting("no data to read".into())) } else { self.join(files) }
    }

    /// One or more `files`, which the first has admitted.
    fn join(&self, files: Vec<Raw>) -> Result<Loaded> {
        let count = files.len();
        let mut series = if self.separate { files } else { sequence::chained(files)? };
        let mut raw = series.remove(0);
        if series.len() + 1 < count {
            raw.notes.decide("files", "joined where their times follow on", "separate");
        }
        finish(raw.join(series, Advice::None)?, self)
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
        Opened::Text => text::read(path, &ReadSettings::default())?.to_array(),
        Opened::Npy { .. } if npy::is_complex_file(path)? => {
            Err(Error::Data("holds complex values, where real ones are needed".into()))
        }
        Opened::Npy { bytes } => npy::read(path, bytes, Part::Real).map(bare),
        Opened::Hdf5(file) => container::read_only_array(&file).map(bare),
        Opened::Arrays(file) => container::read_only_array(&*file).map(bare),
    });
    about(path, table)
}
