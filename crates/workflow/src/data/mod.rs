//! A user's files, in memory or streamed.

mod for_model;
mod stream;

use std::path::{Path, PathBuf};

use pfnn_core::{Angle, Error, JacobianTable, Layout, Result};
use pfnn_io::{Loaded, ReadOptions, ReadSettings, Store};
use pfnn_learn::{Listener, Progress};

pub(crate) use self::for_model::read_inputs_with;
pub(crate) use self::stream::Dealt;
pub use self::{for_model::read_inputs, stream::Stream};
use crate::Trained;

/// The blocks that fit the memory limit. Training holds about ten blocks' worth at once.
const BLOCKS: usize = 4;
/// Gaps are scattered if cutting at them leaves less than this share of the frames in pieces of a useful length.
const LEAST_SHARE_KEPT: f64 = 0.9;
const USEFUL_PIECE: usize = 50;

/// Whether `train` smooths frames of `layout`. Larger ones cost too much, above all without a grid to localise on.
pub(crate) fn can_be_filtered(layout: &Layout) -> bool {
    layout.frame_len() <= if layout.grid.is_empty() { 64 } else { 4096 }
}

/// Trajectories to learn from, or to score on.
#[non_exhaustive]
pub struct Dataset {
    /// All of them, or the first block of the `stream`.
    pub loaded: Loaded,
    /// The whole file, if it is too large to be loaded.
    pub stream: Option<Stream>,
    /// Of a stream that has been surveyed.
    fingerprint: Option<u64>,
}

/// Data that is already in memory.
impl From<Loaded> for Dataset {
    fn from(loaded: Loaded) -> Self {
        Self { loaded, stream: None, fingerprint: None }
    }
}

impl Dataset {
    /// The usual limit, in MiB, above which a file is streamed.
    pub const MEMORY: usize = 256;

    /// Streams a single HDF5, NetCDF-4 or npy file whose values take more than `memory` MiB as `f64`, and loads
    /// anything else.
    pub fn open(paths: &[PathBuf], options: &ReadOptions, memory: usize) -> Result<Self> {
        Self::open_with(paths, &options.into(), memory)
    }

    /// [`Self::open`] with all the settings for reading.
    pub fn open_with(paths: &[PathBuf], settings: &ReadSettings, memory: usize) -> Result<Self> {
        if !(1..=8192).contains(&memory) {
            return Err(Error::Setting(format!("option `memory` must be between 1 and 8192, not {memory}")));
        }
        let limit = memory * (1 << 20) / size_of::<f64>();
        let is_large = |store: &Store| {
            store.trajectories().saturating_mul(store.frames()).saturating_mul(store.frame_len()) > limit
        };
        let store =
            if let [path] = paths { Store::open_with(path, settings)?.filter(is_large) } else { None };
        let stream = store.map(|store| Stream::new(store, limit / BLOCKS));
        let loaded = stream.as_ref().map_or_else(|| settings.read(paths), |stream| stream.whole().load(0))?;
        Ok(Self { loaded, stream, fingerprint: None })
    }

    /// Says that the variable `name` wraps around. Without a `period`, that is found from its range.
    pub fn add_angle(&mut self, name: &str, period: Option<f64>) -> Result<()> {
        if self.stream.is_some() {
            let cause = "option `angles` needs data that is not streamed; raise option `memory`";
            return Err(Error::Setting(cause.into()));
        }
        let data = &self.to_smooth().data;
        let angle = Angle::of(data, name, period)?;
        let mut angles = data.layout().angles.clone();
        angles.retain(|known| known.channel != angle.channel);
        angles.push(angle);
        self.loaded.set_angles(&angles)
    }

    /// What `train` learns from: if the gaps are [scattered](Self::has_scattered_gaps), [`Self::loaded`] now has NaN
    /// in the short ones instead of being cut there.
    pub fn keep_scattered_gaps(&mut self) {
        if self.has_scattered_gaps() {
            self.loaded.keep_gaps();
        }
    }

    /// What a forecast of `trained` starts from: with its short gaps, if the model has a filter to bridge them.
    pub fn to_continue(&self, trained: &Trained) -> &Loaded {
        self.loaded.keeping_gaps().filter(|_| trained.file.filter.is_some()).unwrap_or(&self.loaded)
    }

    /// What is smoothed: every row, however long the gaps.
    pub fn to_smooth(&self) -> &Loaded {
        self.loaded.keeping_all_gaps().unwrap_or(&self.loaded)
    }

    /// Whether cutting at each gap would lose much of the data, and a filter can be used instead.
    pub fn has_scattered_gaps(&self) -> bool {
        let Some(with_gaps) = self.loaded.keeping_gaps() else { return false };
        if !can_be_filtered(with_gaps.data.layout()) {
            return false;
        }
        let usable_frames = |loaded: &Loaded| match loaded.usable() {
            Ok(()) => loaded.data.lengths().filter(|&len| len >= USEFUL_PIECE).sum(),
            Err(_) => 0,
        };
        (usable_frames(&self.loaded) as f64) < LEAST_SHARE_KEPT * usable_frames(with_gaps) as f64
    }

    /// Fails unless all of the data can be learned from. It reads a streamed file once, and warns of its gaps.
    pub fn survey(&mut self) -> Result<()> {
        let Some(stream) = &self.stream else { return self.loaded.usable() };
        self.loaded.usable()?;
        let (fingerprint, usable) = stream.survey()?;
        let (_, stored) = self.size();
        self.loaded.warnings.iter_mut().for_each(|warning| warning.insert_str(0, "in the first block, "));
        if usable < stored {
            let missing = stored - usable;
            self.loaded
                .warnings
                .push(format!("{missing} frames of the file have missing values and are left out"));
        }
        self.fingerprint = Some(fingerprint);
        Ok(())
    }

    /// A hash of all values, the same whether they are streamed or not.
    pub fn fingerprint(&self) -> Result<u64> {
        match (&self.stream, self.fingerprint) {
            (None, _) => Ok(self.loaded.data.fingerprint()),
            (Some(stream), known) => known.map_or_else(|| Ok(stream.survey()?.0), Ok),
        }
    }

    /// The number of trajectories, and of frames in all. Those of a stream are counted as they are stored.
    pub fn size(&self) -> (usize, usize) {
        match self.stream.as_ref().map(Stream::store) {
            Some(store) => (store.trajectories(), store.trajectories() * store.frames()),
            None => (self.loaded.data.count(), self.loaded.data.total_frames()),
        }
    }

    /// For work that uses only [`Self::loaded`]: warns if that is not all of the data.
    pub fn warn_if_sampled(&self, progress: &Listener) {
        if self.stream.is_some() {
            let used = self.loaded.data.total_frames();
            let (_, all) = self.size();
            progress(Progress::Warning(format!(
                "only an even sample of {used} of the {all} frames is used; option `memory` raises that"
            )));
        }
    }

    /// What a forecast continues: at least the last `frames` of each trajectory's last unbroken piece.
    pub fn endings(&self, frames: usize) -> Result<Loaded> {
        match &self.stream {
            None => Ok(self.loaded.last_pieces()),
            Some(stream) => stream.endings(frames),
        }
    }

    /// The Jacobians in the file at `path`, which has a square matrix for each frame.
    pub fn read_jacobians(&self, path: &Path) -> Result<JacobianTable> {
        if self.stream.is_some() {
            return Err(Error::Setting(
                "option `jacobians` needs data that is not streamed; raise option `memory`".into(),
            ));
        }
        JacobianTable::new(&self.loaded.data, pfnn_io::read_array(path)?.values)
            .map_err(|error| Error::file(path, error))
    }
}
