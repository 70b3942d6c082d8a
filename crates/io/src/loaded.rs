use std::ops::Range;

use pfnn_core::{Angle, Error, Result, Trajectories};

use crate::{Arrangement, Clock, Decision};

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
    /// What was decided from the contents of the first file.
    pub decisions: Vec<Decision>,
    /// One for each trajectory of `data`.
    pub(crate) origins: Vec<Origin>,
    /// Why the data cannot be learned from.
    pub(crate) fault: Option<String>,
    /// See [`Self::keeping_gaps`].
    pub(crate) with_gaps: Option<Box<Loaded>>,
    /// See [`Self::keeping_all_gaps`]; `None` also if that is the same.
    pub(crate) with_all_gaps: Option<Box<Loaded>>,
    /// Whether this is such another form, in which NaN is no fault.
    pub(crate) keeps_gaps: bool,
}

/// Where in its file an unbroken piece lies.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub trajectory: usize,
    pub first_frame: usize,
    /// The file's own times, if the rows were only taken as even; otherwise the clock has them.
    pub uneven_times: Vec<f64>,
}

impl Origin {
    /// The origin of these `frames` of the piece.
    fn part(&self, frames: Range<usize>) -> Self {
        Self {
            trajectory: self.trajectory,
            first_frame: self.first_frame + frames.start,
            uneven_times: self.uneven_times.get(frames).unwrap_or_default().to_vec(),
        }
    }
}

/// Data in memory, as if it had been read: in the [standard](Arrangement::standard) arrangement, with no
/// gaps and no warnings. Nothing is repaired, so [`Loaded::usable`] refuses missing values.
impl From<Trajectories> for Loaded {
    fn from(data: Trajectories) -> Self {
        let origin = |trajectory| Origin { trajectory, first_frame: 0, uneven_times: Vec::new() };
        Self {
            arrangement: Arrangement::standard(&data),
            origins: (0..data.count()).map(origin).collect(),
            data,
            dataset: None,
            gaps: 0,
            warnings: Vec::new(),
            decisions: Vec::new(),
            fault: None,
            with_gaps: None,
            with_all_gaps: None,
            keeps_gaps: false,
        }
    }
}

impl Loaded {
    /// The most frames in a row without any measurement that [`Self::keeping_gaps`] bridges.
    pub const LONGEST_GAP: usize = 10;

    /// Fails if the data can be described but not learned from: it is not finite or not evenly sampled.
    pub fn usable(&self) -> Result<()> {
        match &self.fault {
            Some(fault) => Err(Error::Data(fault.clone())),
            None if self.keeps_gaps => Ok(()),
            None => self.data.check_finite(),
        }
    }

    /// The same file with NaN for its missing values, for a filter to fill in. Only long gaps and skipped rows cut
    /// it. `None` if that makes no difference, and for data that was resampled, streamed or selected.
    pub fn keeping_gaps(&self) -> Option<&Self> {
        self.with_gaps.as_deref()
    }

    /// The same with its long gaps too, so that it has every row of the file.
    pub fn keeping_all_gaps(&self) -> Option<&Self> {
        self.with_all_gaps.as_deref().or(self.keeping_gaps())
    }

    /// Becomes [`Self::keeping_gaps`], if that differs. The form with all gaps stays at hand.
    pub fn keep_gaps(&mut self) {
        if let Some(with_gaps) = self.with_gaps.take() {
            *self = Self { with_all_gaps: self.with_all_gaps.take(), ..*with_gaps };
        }
    }

    /// Says which variables wrap around, here and in the forms with gaps.
    pub fn set_angles(&mut self, angles: &[Angle]) -> Result<()> {
        let mut layout = self.data.layout().clone();
        layout.angles = angles.to_vec();
        self.data = self.data.clone().with_layout(layout)?;
        self.with_gaps
            .iter_mut()
            .chain(&mut self.with_all_gaps)
            .try_for_each(|other| other.set_angles(angles))
    }

    /// The file's trajectory that a `piece` of [`Self::data`] is from, and the frame of that at which it begins.
    pub fn origin(&self, piece: usize) -> Option<(usize, usize)> {
        self.origins.get(piece).map(|origin| (origin.trajectory, origin.first_frame))
    }

    /// A copy of the frames `keep(index, length)` of each trajectory. Empty ones are left out.
    ///
    /// Unlike with [`Trajectories::select`], each frame keeps its time and each trajectory its id. [`Self::gaps`]
    /// counts the gaps that remain. The warnings are those of the whole, and so is a refusal of uneven steps.
    ///
    /// ```
    /// # use pfnn_core::{Layout, Trajectories};
    /// # use pfnn_io::Loaded;
    /// let ramp = Trajectories::new(Layout::new(vec![], &["x"]), vec![vec![0.0, 1.0, 2.0, 3.0]], Some(0.5))?;
    /// let middle = Loaded::from(ramp).select(|_, len| 1..len - 1);
    /// assert_eq!(middle.data.series(), [[1.0, 2.0]]);
    /// assert_eq!(middle.continuation().clock.map(|clock| clock.starts), Some(vec![1.5]));
    /// # Ok::<(), pfnn_core::Error>(())
    /// ```
    pub fn select(&self, keep: impl Fn(usize, usize) -> Range<usize>) -> Self {
        let mut ranges = Vec::new();
        for (index, len) in self.data.lengths().enumerate() {
            let wanted = keep(index, len);
            ranges.push(wanted.start..wanted.end.min(len));
        }
        let kept = || ranges.iter().enumerate().filter(|(_, frames)| !frames.is_empty());

        let mut arrangement = self.arrangement.clone();
        if let Some(clock) = &mut arrangement.clock {
            // Without a step, only the time of the first frame is known.
            let dt = self.data.dt.unwrap_or(0.0);
            clock.starts = kept().map(|(index, frames)| clock.at(index, frames.start, dt)).collect();
        }
        if let Some(ids) = &mut arrangement.ids {
            ids.labels = kept().filter_map(|(index, _)| ids.labels.get(index).cloned()).collect();
        }
        let mut origins = Vec::new();
        for (index, frames) in kept() {
            if let Some(origin) = self.origins.get(index) {
                origins.push(origin.part(frames.clone()));
            }
        }
        Self {
            data: self.data.select(|index, _| ranges[index].clone()),
            arrangement,
            dataset: self.dataset.clone(),
            gaps: origins.windows(2).filter(|pair| pair[0].trajectory == pair[1].trajectory).count(),
            warnings: self.warnings.clone(),
            decisions: self.decisions.clone(),
            origins,
            fault: self.fault.clone(),
            with_gaps: None,
            with_all_gaps: None,
            keeps_gaps: self.keeps_gaps,
        }
    }

    /// The last unbroken piece of each of the file's trajectories: what a forecast continues.
    pub fn last_pieces(&self) -> Self {
        let source = |index: usize| self.origins.get(index).map(|origin| origin.trajectory);
        self.select(|index, len| {
            let is_last = source(index) != source(index + 1);
            if is_last { 0..len } else { 0..0 }
        })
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
