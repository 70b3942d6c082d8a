//! The kinds of file, by their extensions.

use std::path::Path;

use pfnn_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// A kind of file, as its extension tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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
    /// Any other extension, or none. The delimiter is found from the contents.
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
            _ => Ok(Self::Text),
        }
    }

    /// The format that `path` is written in, if it can hold frames of `layout`.
    pub fn for_writing(path: &Path, layout: &pfnn_core::Layout) -> Result<Self> {
        let wrong = |reason: &str| Err(Error::Setting(format!("{}: {reason}", path.display())));
        match &*extension(path) {
            "csv" if layout.shape().len() > 1 => {
                wrong("a table cannot hold a field with several axes; write .nc, .h5 or .npy")
            }
            "csv" | "h5" | "hdf5" | "nc" | "nc4" | "npy" => Self::of(path),
            _ => wrong("the output must end in .h5, .nc, .npy or .csv"),
        }
    }
}
