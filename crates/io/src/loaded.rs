use pfnn_core::{Error, Result, Trajectories};

use crate::{Arrangement, Clock};

/// A file's trajectories, and how they were read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The frames. A gap ends one trajectory and begins another. See [`Self::usable`].
    pub data: Trajectories,
    /// How they were set out.
    pub arrangement: Arrangement,
    /// The arrays that they came from, in a file of named arrays.
    pub dataset: Option<String>,
    /// The gaps that split the file's trajectories.
    pub gaps: usize,
    /// What was repaired, and what looks wrong.
    pub warnings: Vec<String>,
    /// One for each trajectory of `data`.
    pub(crate) origins: Vec<Origin>,
    /// Why the data cannot be learned from.
    pub(crate) fault: Option<String>,
}

/// Where in its file an unbroken piece lies.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub trajectory: usize,
    pub first_frame: usize,
    /// The file's own times, if the rows were only taken as even; otherwise the clock has them.
    pub uneven_times: Vec<f64>,
}

impl Loaded {
    /// Fails if the data can be described but not learned from: it is not finite or not evenly sampled.
    pub fn usable(&self) -> Result<()> {
        self.fault.clone().map_or_else(|| self.data.check_finite(), |fault| Err(Error::Data(fault)))
    }

    /// The last unbroken piece of each of the file's trajectories: what a forecast continues.
    pub fn last_pieces(&self) -> Self {
        let source = |index: usize| self.origins.get(index).map(|origin| origin.trajectory);
        let is_last = |index: usize| source(index) != source(index + 1);
        fn kept<T: Clone>(items: &[T], keep: impl Fn(usize) -> bool) -> Vec<T> {
            items.iter().enumerate().filter(|&(index, _)| keep(index)).map(|(_, item)| item.clone()).collect()
        }
        let mut arrangement = self.arrangement.clone();
        arrangement.clock.iter_mut().for_each(|clock| clock.starts = kept(&clock.starts, is_last));
        arrangement.ids.iter_mut().for_each(|ids| ids.labels = kept(&ids.labels, is_last));
        Self {
            data: self.data.select(|index, len| 0..if is_last(index) { len } else { 0 }),
            origins: kept(&self.origins, is_last),
            arrangement,
            dataset: self.dataset.clone(),
            gaps: 0,
            warnings: self.warnings.clone(),
            fault: self.fault.clone(),
        }
    }

    /// The arrangement of frames that follow on from the end of each trajectory.
    pub fn continuation(&self) -> Arrangement {
        let clock = self.data.dt.zip(self.arrangement.clock.as_ref()).map(|(dt, clock)| {
            let starts =
                self.data.lengths().enumerate().map(|(index, len)| clock.at(index, len, dt)).collect();
            Clock { starts, ..clock.clone() }
        });
        Arrangement { clock, ..self.arrangement.clone() }
    }
}
