//! The kinds of file, by their extensions.

use std::path::Path;

use pfnn_core::{Error, Result};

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
