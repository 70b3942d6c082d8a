//! The kinds of file that can be read in parts.

use std::path::Path;

use pfnn_core::Result;

use super::{Sliced, parts};
use crate::{
    Format, ReadSettings,
    hdf5::{Hdf5File, Ours},
    netcdf::Classic,
    npy::SlabReader,
    raw::Raw,
    repair::{Piece, Step},
};

/// Whether `path` is of a kind that [`crate::Store`] reads in parts.
pub(super) fn is_streamable(path: &Path, bytes: u64) -> Result<bool> {
    Ok(match Format::of(path)? {
        Format::Hdf5 | Format::Npy => true,
        Format::NetCdf => Classic::open(path, bytes)?.is_none(),
        Format::Npz | Format::Matlab | Format::Text => false,
    })
}

/// What is known of a file's arrays. It holds no open file, as `rust-hdf5`'s cannot be shared among threads.
pub(super) enum Source {
    Npy(Sliced),
    Ours(Ours),
    /// The arrays that are stacked: one or more.
    Foreign(Vec<Sliced>),
}

impl Source {
    /// For an npy or HDF5 file. `None` leaves what is unusual or wrong about it to [`crate::read`].
    pub fn survey(path: &Path, options: &ReadSettings) -> Result<Option<(Self, Step)>> {
        if Format::of(path)? == Format::Npy {
            let file = SlabReader::open(path)?;
            if options.variable.is_some() || file.is_complex() || file.shape().contains(&0) {
                return Ok(None);
            }
            let mut array = Sliced::new(file.shape(), file.shape(), options.clone())?;
            let step = array.settle_time_column(|slab| file.read(slab))?;
            return Ok(Some((Self::Npy(array), step)));
        }
        let file = Hdf5File::open(path)?;
        Ok(match Ours::find(&file, options)? {
            Some(ours) => ours.has_pieces(&file)?.then_some((Self::Ours(ours), Step::IMPLIED)),
            None => parts::survey(&file, options)?.map(|(arrays, step)| (Self::Foreign(arrays), step)),
        })
    }

    /// The trajectories, the frames of each, and the values in a frame.
    pub fn extent(&self) -> [usize; 3] {
        let stacked = |arrays: &[Sliced]| {
            [arrays[0].trajectories(), arrays[0].frames(), arrays.iter().map(Sliced::frame_len).sum()]
        };
        match self {
            Self::Npy(array) => stacked(std::slice::from_ref(array)),
            Self::Ours(ours) => ours.extent(),
            Self::Foreign(arrays) => stacked(arrays),
        }
    }

    /// `pieces`, which lie within the [extent](Self::extent).
    pub fn read(&self, path: &Path, options: &ReadSettings, pieces: &[Piece]) -> Result<Raw> {
        match self {
            Self::Npy(array) => {
                let file = SlabReader::open(path)?;
                Raw::join_all(pieces.iter().map(|piece| array.read(piece, |slab| file.read(slab))))
            }
            Self::Ours(ours) => ours.read_pieces(&Hdf5File::open(path)?, options, pieces),
            Self::Foreign(arrays) => parts::read(&Hdf5File::open(path)?, options, arrays, pieces),
        }
    }
}
