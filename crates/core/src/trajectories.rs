use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    ops::Range,
};

use serde::{Deserialize, Serialize};

use crate::{Angle, Error, Layout, Result, Seed, settings::Overrides};

/// The most values that one array may hold in memory: 8 GiB of `f64`.
pub const MAX_VALUES: usize = 1 << 30;

/// The number of values in an array of this `shape`, or an error if that exceeds [`MAX_VALUES`] or
/// [the memory at hand](crate::check_memory).
pub fn checked_values(what: &str, shape: &[usize]) -> Result<usize> {
    let count = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size));
    let fits = |&count: &usize| count <= MAX_VALUES && shape.iter().all(|&size| size <= MAX_VALUES);
    let count = count.filter(fits).ok_or_else(|| {
        Error::Data(format!("{what} of shape {shape:?} would exceed the limit of 2^30 values (8 GiB)"))
    })?;
    crate::check_memory(what, shape)?;
    Ok(count)
}

/// The least and the greatest of `values`, passing over NaN; (∞, -∞) if there are none.
pub fn extremes(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value| (low.min(value), high.max(value));
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// Which solver made a set of trajectories.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The system's registered name.
    pub system: String,
    /// All its settings.
    pub parameters: Overrides,
    /// The seed of the initial states, unless they were given.
    pub seed: Option<u64>,
}

impl Provenance {
    /// Whether the system is one of pfnn's own. Their variables have the fixed units of their equations, in which
    /// they are scored as in the literature.
    pub fn is_built_in(&self) -> bool {
        let sized = self.system.rsplit_once('-').filter(|(_, size)| size.parse::<usize>().is_ok());
        let kind = sized.map_or(&*self.system, |(kind, _)| kind);
        ["kolmogorov", "ks", "lorenz63", "lorenz96", "rossler"].contains(&kind)
    }
}

/// Evenly sampled series of frames that share a [`Layout`]. They may differ in length.
#[derive(Clone, Debug, PartialEq)]
pub struct Trajectories {
    layout: Layout,
    series: Vec<Vec<f64>>,
    /// The time between frames, if it is known.
    pub dt: Option<f64>,
    /// The solver that made the data, if one of ours did.
    pub provenance: Option<Provenance>,
}

impl Trajectories {
    /// Wraps `series`, each a whole number of frames of `layout`.
    pub fn new(layout: Layout, series: Vec<Vec<f64>>, dt: Option<f64>) -> Result<Self> {
        layout.check()?;
        dt.map_or(Ok(()), |dt| crate::settings::positive("dt", dt))?;
        let frame_len = layout.frame_len();
        if let Some(ragged) = series.iter().find(|values| values.len() % frame_len != 0) {
            let expected = format!("a multiple of {frame_len} values");
            return Err(Error::shape("trajectory", expected, ragged.len()));
        }
        Ok(Self { layout, series, dt, provenance: None })
    }

    /// The same values read on another layout with frames of the same size.
    pub fn with_layout(self, layout: Layout) -> Result<Self> {
        layout.check()?;
        if layout.frame_len() != self.frame_len() {
            return Err(Error::shape("values in a frame", layout.frame_len(), self.frame_len()));
        }
        Ok(Self { layout, ..self })
    }

    /// What a frame holds.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The number of values in a frame.
    pub fn frame_len(&self) -> usize {
        self.layout.frame_len()
    }

    /// Each trajectory's values, frame after frame.
    pub fn series(&self) -> &[Vec<f64>] {
        &self.series
    }

    /// The number of trajectories.
    pub fn count(&self) -> usize {
        self.series.len()
    }

    /// The number of frames in each trajectory.
    pub fn lengths(&self) -> impl Iterator<Item = usize> + Clone {
        let frame_len = self.frame_len();
        self.series.iter().map(move |values| values.len() / frame_len)
    }

    /// The number of frames in all.
    pub fn total_frames(&self) -> usize {
        self.lengths().sum()
    }

    /// Every frame of every trajectory.
    pub fn frames(&self) -> impl Iterator<Item = &[f64]> + Clone {
        let frame_len = self.frame_len();
        self.series.iter().flat_map(move |values| values.chunks_exact(frame_len))
    }

    /// At most `limit` frames, evenly spread over the data.
    pub fn spread_frames(&self, limit: usize) -> Vec<&[f64]> {
        let frames: Vec<_> = self.frames().collect();
        let count = limit.min(frames.len());
        (0..count).map(|index| frames[index * frames.len() / count]).collect()
    }

    /// The frames of one trajectory in `range`, as far as they exist.
    pub fn window(&self, trajectory: usize, range: Range<usize>) -> &[f64] {
        let values = self.series.get(trajectory).map_or(&[][..], Vec::as_slice);
        let end = range.end.saturating_mul(self.frame_len()).min(values.len());
        &values[range.start.saturating_mul(self.frame_len()).min(end)..end]
    }

    /// A copy of the frames `keep(index, length)` of each trajectory. Empty ones are left out.
    pub fn select(&self, keep: impl Fn(usize, usize) -> Range<usize>) -> Self {
        let windows = self.lengths().enumerate().map(|(index, len)| self.window(index, keep(index, len)));
        Self {
            layout: self.layout.clone(),
            series: windows.filter(|values| !values.is_empty()).map(<[f64]>::to_vec).collect(),
            dt: self.dt,
            provenance: self.provenance.clone(),
        }
    }

    /// Copies of the first `frames` frames, counted through all trajectories, and of the rest.
    pub fn split_at(&self, frames: usize) -> (Self, Self) {
        let cuts = self.cuts_at(frames);
        (self.select(|index, _| 0..cuts[index]), self.select(|index, len| cuts[index]..len))
    }

    /// For each trajectory, how many of its frames are among the first `frames` of all.
    pub fn cuts_at(&self, frames: usize) -> Vec<usize> {
        let mut left = frames;
        let cut = |len: usize| {
            let cut = left.min(len);
            left -= cut;
            cut
        };
        self.lengths().map(cut).collect()
    }

    /// A copy with these `variables`, in this order, of which the last `inputs` are known inputs.
    pub fn pick(&self, variables: &[impl AsRef<str>], inputs: usize) -> Result<Self> {
        let known = &self.layout.variables;
        let places: HashMap<_, _> = known.iter().map(String::as_str).zip(0..).collect();
        let find = |name: &str| {
            let found = places.get(name).copied();
            found.ok_or_else(|| crate::settings::unknown("variable", name, known))
        };
        let channels = variables.iter().map(|name| find(name.as_ref())).collect::<Result<Vec<_>>>()?;
        let picked = self.channels(&channels, inputs);
        picked.layout.check().map(|()| picked)
    }

    /// The variables that are predicted.
    pub fn without_inputs(&self) -> Cow<'_, Self> {
        match self.layout.inputs {
            0 => Cow::Borrowed(self),
            inputs => Cow::Owned(self.channels(&Vec::from_iter(0..self.layout.channels() - inputs), 0)),
        }
    }

    fn channels(&self, channels: &[usize], inputs: usize) -> Self {
        let (old, mut layout) = (&self.layout, self.layout.clone());
        let sources: Vec<_> = (0..old.sites())
            .flat_map(|site| channels.iter().map(move |channel| site * old.channels() + channel))
            .collect();
        let masked: HashSet<_> = old.masked.iter().collect();
        layout.variables = channels.iter().map(|&channel| old.variables[channel].clone()).collect();
        layout.masked = (0..sources.len()).filter(|&place| masked.contains(&sources[place])).collect();
        layout.inputs = inputs;
        let moved = |(channel, &source): (usize, &usize)| Some(Angle { channel, ..*old.angle(source)? });
        layout.angles = channels.iter().enumerate().filter_map(moved).collect();
        let gather = |values: &Vec<f64>| {
            let frames = values.chunks_exact(old.frame_len());
            frames.flat_map(|frame| sources.iter().map(|&place| frame[place])).collect()
        };
        let series = self.series.iter().map(gather).collect();
        Self { layout, series, dt: self.dt, provenance: self.provenance.clone() }
    }

    /// Sets the [masked](Layout::masked) places of every frame to `value(place)`.
    pub fn fill_masked(&mut self, value: impl Fn(usize) -> f64) {
        let frame_len = self.frame_len();
        for frame in self.series.iter_mut().flat_map(|values| values.chunks_exact_mut(frame_len)) {
            self.layout.masked.iter().for_each(|&place| frame[place] = value(place));
        }
    }

    /// Gives up each trajectory's values.
    pub fn into_series(self) -> Vec<Vec<f64>> {
        self.series
    }

    /// The last `history` frames of every trajectory, ready for [`crate::Dynamics::lift`].
    pub fn endings(&self, history: usize) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        for (index, len) in self.lengths().enumerate() {
            let start = len.checked_sub(history).ok_or_else(|| {
                Error::Data(format!(
                    "trajectory {index} has {len} frames, but {history} are needed to start from"
                ))
            })?;
            values.extend_from_slice(self.window(index, start..len));
        }
        Ok(values)
    }

    /// The largest absolute value.
    pub fn magnitude(&self) -> f64 {
        self.series.iter().flatten().fold(0.0, |largest, value| value.abs().max(largest))
    }

    /// Each variable's least and greatest value, over all sites and frames.
    pub fn extremes(&self) -> Vec<(f64, f64)> {
        let mut found = vec![(f64::INFINITY, f64::NEG_INFINITY); self.layout.channels()];
        for site in self.series.iter().flat_map(|values| values.chunks_exact(self.layout.channels())) {
            for ((low, high), &value) in found.iter_mut().zip(site) {
                *low = low.min(value);
                *high = high.max(value);
            }
        }
        found
    }

    /// Whether a [built-in system](Provenance::is_built_in) made the data.
    pub fn is_built_in(&self) -> bool {
        self.provenance.as_ref().is_some_and(Provenance::is_built_in)
    }

    /// The mean frame.
    pub fn mean_frame(&self) -> Vec<f64> {
        let mut mean = vec![0.0; self.frame_len()];
        let weight = 1.0 / self.total_frames() as f64;
        self.frames().for_each(|frame| crate::simd::add_scaled(&mut mean, weight, frame));
        mean
    }

    /// Each variable's mean and standard deviation over all sites and frames.
    /// A constant variable has a deviation of exactly 0.
    pub fn moments(&self) -> (Vec<f64>, Vec<f64>) {
        let channels = self.layout.channels();
        let sites = || self.series.iter().flat_map(|values| values.chunks_exact(channels));
        let count = (self.total_frames() * self.layout.sites()) as f64;
        // Sums about the first value keep their precision when the mean dwarfs the deviation.
        let origin = sites().next().map_or(vec![0.0; channels], <[f64]>::to_vec);
        let mut sums = vec![(0.0, 0.0); channels];
        for site in sites() {
            for ((sum, value), origin) in sums.iter_mut().zip(site).zip(&origin) {
                *sum = (sum.0 + (value - origin), sum.1 + (value - origin).powi(2));
            }
        }
        let moments = sums.iter().zip(&origin).map(|(&(sum, squares), origin)| {
            (origin + sum / count, (squares / count - (sum / count).powi(2)).max(0.0).sqrt())
        });
        moments.unzip()
    }

    /// Fails with the place of the first NaN or infinity.
    pub fn check_finite(&self) -> Result<()> {
        for (trajectory, values) in self.series.iter().enumerate() {
            if let Some(at) = values.iter().position(|value| !value.is_finite()) {
                return Err(Error::Data(format!(
                    "the data holds {} in variable `{}` at frame {} of trajectory {trajectory} (counted from 0); remove or fill it",
                    values[at],
                    self.layout.variables[at % self.layout.channels()],
                    at / self.frame_len(),
                )));
            }
        }
        Ok(())
    }

    /// A hash of the values, to recognise the same data in any file format.
    pub fn fingerprint(&self) -> u64 {
        Seed(0).absorb(self.series.iter().flatten().copied()).0
    }
}
