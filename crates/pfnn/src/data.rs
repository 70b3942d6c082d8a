use std::path::{Path, PathBuf};

use pfnn_assimilate::interpolated;
use pfnn_core::{Error, Layout, Result, Split, Trajectories};
use pfnn_io::{Loaded, ReadOptions, ReadSettings};
use pfnn_workflow::Dataset;

/// Trajectories with their names, units and times. A large HDF5 or npy file is streamed instead of loaded.
pub struct Data(pub(crate) Dataset);

impl Data {
    /// Reads files as one data set. Fails if they cannot be learned from.
    pub fn open(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        Self::open_with(paths, &options.into())
    }

    /// [`Self::open`] with all the settings for reading.
    pub fn open_with(paths: &[impl AsRef<Path>], settings: &ReadSettings) -> Result<Self> {
        let paths: Vec<PathBuf> = paths.iter().map(|path| path.as_ref().into()).collect();
        Self::surveyed(Dataset::open_with(&paths, settings, Dataset::MEMORY)?)
    }

    /// One series from memory: `values` holds the named `variables` frame after frame, `dt` apart.
    pub fn from_values(variables: &[&str], values: Vec<f64>, dt: Option<f64>) -> Result<Self> {
        Trajectories::new(Layout::new(Vec::new(), variables), vec![values], dt)?.try_into()
    }

    pub(crate) fn surveyed(mut dataset: Dataset) -> Result<Self> {
        dataset.keep_scattered_gaps();
        dataset.survey()?;
        Ok(Self(dataset))
    }

    /// The same, where the variable `name` is an angle. Without a `period`, it is in radians or in degrees.
    pub fn with_angle(mut self, name: &str, period: Option<f64>) -> Result<Self> {
        self.0.add_angle(name, period).map(|()| self)
    }

    /// The values. Of a streamed file, these are an even sample. Scattered gaps are NaN; other gaps cut a trajectory.
    pub fn trajectories(&self) -> &Trajectories {
        &self.0.loaded.data
    }

    /// What was left out or repaired in the reading.
    pub fn warnings(&self) -> &[String] {
        &self.0.loaded.warnings
    }

    /// The earlier data, and about `share` of it from its end, to test on.
    pub fn split(&self, share: f64) -> Result<(Self, Self)> {
        if self.0.stream.is_some() {
            return Err(Error::Data("a streamed file cannot be split; keep the test data in another".into()));
        }
        let split = Split::new(&interpolated(self.trajectories())?, share)?;
        let cuts = self.trajectories().cuts_at(split.train.total_frames());
        let earlier = self.0.loaded.select(|index, _| 0..cuts[index]);
        let later = self.0.loaded.select(|index, len| cuts[index]..len);
        Ok((Self(earlier.into()), Self(later.into())))
    }
}

/// Fails unless the values are finite.
impl TryFrom<Trajectories> for Data {
    type Error = Error;

    fn try_from(trajectories: Trajectories) -> Result<Self> {
        Self::surveyed(Loaded::from(trajectories).into())
    }
}

impl std::fmt::Debug for Data {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (trajectories, frames) = self.0.size();
        let shape = self.trajectories().layout().shape();
        write!(formatter, "Data({frames} frames of shape {shape:?} in {trajectories} trajectories)")
    }
}
