//! Reading some frames of a file that may be larger than memory.

mod parts;
mod sliced;
mod source;

use std::{
    ops::Range,
    path::{Path, PathBuf},
    sync::OnceLock,
    time::SystemTime,
};

use pfnn_core::{Error, Result};

use self::{
    sliced::Sliced,
    source::{Source, is_streamable},
};
use crate::{
    Format, Loaded, ReadOptions, ReadSettings,
    file::{about, file_metadata},
    finish::{arranged, split_at_gaps},
    mask::Census,
    raw::Raw,
    repair::{Piece, Step},
};

/// The first frames, whose times give the step of a whole file.
const SURVEYED_FRAMES: usize = 1 << 18;
/// The values, and the most pieces, that a pass over a whole file holds at once.
const PASS_VALUES: usize = 1 << 19;
const PASS_PIECES: usize = 1 << 10;

/// A file's size and time of change.
fn stamp(path: &Path) -> Result<(u64, Option<SystemTime>)> {
    file_metadata(path).map(|file| (file.len(), file.modified().ok()))
}

/// An HDF5, NetCDF-4 or npy file of any size, of which only the frames that are asked for are loaded.
///
/// ```
/// # use pfnn_core::{Layout, Trajectories};
/// # use pfnn_io::{Arrangement, ReadOptions, Store};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("ramp.h5");
/// let ramp = Trajectories::new(Layout::new(vec![], &["x"]), vec![(0..100).map(f64::from).collect()], Some(0.5))?;
/// pfnn_io::write(&path, &ramp, &Arrangement::standard(&ramp))?;
/// let store = Store::open(&path, &ReadOptions::default())?.expect("HDF5 can be streamed");
/// let loaded = store.read(&[(0, 10..12), (0, 99..100)])?;
/// assert_eq!(loaded.data.series(), [vec![10.0, 11.0], vec![99.0]]);
/// assert_eq!(loaded.arrangement.clock.map(|clock| clock.starts), Some(vec![5.0, 49.5]));
/// # Ok::<(), pfnn_core::Error>(())
/// ```
pub struct Store {
    path: PathBuf,
    stamp: (u64, Option<SystemTime>),
    options: ReadSettings,
    source: Source,
    step: Step,
    /// Of the whole file, once it has been needed.
    census: OnceLock<Result<Census>>,
}

impl Store {
    /// Reads the headers, and the first 2¹⁸ times, which give the step and tell whether a column is time.
    ///
    /// `None` for what only [`read`](crate::read) can deal with: other formats, `resample`, an empty or
    /// complex array.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Option<Self>> {
        Self::open_with(path, &options.into())
    }

    /// [`Self::open`] with all the settings.
    pub fn open_with(path: &Path, options: &ReadSettings) -> Result<Option<Self>> {
        let attempt = || {
            let stamp = stamp(path)?;
            if options.resample.is_some() || !is_streamable(path, stamp.0)? {
                return Ok(None);
            }
            Ok(Source::survey(path, options)?.map(|(source, step)| Self {
                path: path.into(),
                stamp,
                options: options.clone(),
                source,
                step,
                census: OnceLock::new(),
            }))
        };
        about(path, attempt())
    }

    /// The trajectories as they are stored, before any gap splits them. An ensemble's members all count.
    pub fn trajectories(&self) -> usize {
        self.source.extent()[0]
    }

    /// The frames of each trajectory.
    pub fn frames(&self) -> usize {
        self.source.extent()[1]
    }

    /// The values of one frame as it is stored, before any columns are picked.
    pub fn frame_len(&self) -> usize {
        self.source.extent()[2]
    }

    /// Loads each piece, which is a trajectory's number and some of its frames, as one trajectory.
    ///
    /// The frames mean what they do in the whole file. So a gap splits a piece, and a piece without a complete
    /// frame is left out. If some place is missing in all these frames, one pass over the file, which later
    /// calls share, finds out whether it is masked.
    pub fn read(&self, pieces: &[(usize, Range<usize>)]) -> Result<Loaded> {
        about(&self.path, self.checked(pieces).and_then(|pieces| self.load(&pieces)))
    }

    fn checked(&self, pieces: &[(usize, Range<usize>)]) -> Result<Vec<Piece>> {
        let [count, len, frame_len] = self.source.extent();
        let is_outside = |(trajectory, frames): &&(usize, Range<usize>)| {
            *trajectory >= count || frames.is_empty() || frames.end > len
        };
        if let Some((trajectory, frames)) = pieces.iter().find(is_outside) {
            return Err(Error::Setting(format!(
                "cannot read frames {frames:?} of trajectory {trajectory}: it has {count} trajectories of {len} frames"
            )));
        }
        let total = pieces.iter().map(|(_, frames)| frames.len()).fold(0, usize::saturating_add);
        if total == 0 {
            return Err(Error::Setting("no frames to read".into()));
        }
        pfnn_core::checked_values("the pieces", &[total, frame_len])?;
        Ok(pieces.iter().cloned().map(|(trajectory, frames)| Piece { trajectory, frames }).collect())
    }

    fn load(&self, pieces: &[Piece]) -> Result<Loaded> {
        let mut raw = self.arranged(pieces)?;
        if !Census::of(&raw.data).is_clear() {
            let census = self.census.get_or_init(|| self.take_census());
            raw.data = census.as_ref().map_err(Error::clone)?.mask(raw.data)?;
        }
        let mut loaded = split_at_gaps(raw, &self.options, Some(&self.step))?;
        // Rows that are only taken as even are counted back from the file's last, not from the piece's.
        if let Some((dt, clock)) = self.options.dt.zip(loaded.arrangement.clock.as_mut()) {
            let last = self.frames() - 1;
            let ends = Vec::from_iter(pieces.iter().map(|piece| Piece { frames: last..last + 1, ..*piece }));
            let ends = self.arranged(&ends)?.times;
            for (start, origin) in clock.starts.iter_mut().zip(&loaded.origins) {
                let first = pieces[origin.trajectory].frames.start + origin.first_frame;
                let end = ends[origin.trajectory][0];
                *start = if end.is_finite() { end - dt * (last - first) as f64 } else { *start };
            }
        }
        Ok(loaded)
    }

    fn arranged(&self, pieces: &[Piece]) -> Result<Raw> {
        if stamp(&self.path)? != self.stamp {
            return Err(Error::Data("it has changed since it was opened".into()));
        }
        let mut raw = self.source.read(&self.path, &self.options, pieces)?;
        raw.settle(Format::of(&self.path)?, &self.options)?;
        arranged(raw, &self.options)
    }

    /// Goes through the file in order, until every place has had a value.
    fn take_census(&self) -> Result<Census> {
        let [count, len, frame_len] = self.source.extent();
        let at_once = PASS_VALUES.div_ceil(frame_len);
        let mut pieces = (0..count).flat_map(|trajectory| {
            (0..len)
                .step_by(at_once)
                .map(move |first| Piece { trajectory, frames: first..len.min(first + at_once) })
        });
        let mut next = || Vec::from_iter(pieces.by_ref().take((at_once / len).clamp(1, PASS_PIECES)));
        let mut census = Census::of(&self.arranged(&next())?.data);
        while let Some(batch) = Some(next()).filter(|batch| !batch.is_empty() && !census.is_clear()) {
            census.add(&self.arranged(&batch)?.data);
        }
        Ok(census)
    }
}
