use std::ops::Range;

use candle_core::Tensor;
use pfnn_core::{Error, Layout, Random, Result, Trajectories};
use pfnn_learn::Embedding;

use crate::{
    backend::{Backend, OrDevice},
    host,
};

/// A part of every trajectory that has a loss of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Phase {
    /// The frames that a sample may start from.
    pub frames: Range<usize>,
    /// Its share of the batches.
    pub share: f64,
    /// Whether to draw frames with a density that falls with time, for a transient that slows down.
    pub favour_early: bool,
}

/// What an [`Objective`](crate::Objective) is trained on.
#[derive(Clone, Debug)]
pub struct Sampling {
    /// How frames become inputs.
    pub embedding: Embedding,
    /// The steps that a sample spans.
    pub horizon: usize,
    /// The first phase is the settled one, on which the model is validated.
    pub phases: Vec<Phase>,
    /// Whether to shift samples at random by the grid's known symmetries.
    pub shifts: bool,
    /// The share of the batches whose first window is enlarged 1.2 to 2.2 times, while the later ones stay.
    /// They teach a network to bring back a state that has overshot.
    pub overshoot: f64,
}

/// Samples of consecutive windows, none of which crosses from one trajectory into another.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The index of the [`Phase`] that they come from.
    pub phase: usize,
    /// The windows at `horizon + 1` consecutive times. Only the first carries input noise.
    pub windows: Vec<Tensor>,
}

/// Trajectories on the device, from which batches are gathered there.
pub struct Batches {
    sampling: Sampling,
    backend: Backend,
    values: Tensor,
    /// For each phase, the oldest frame of every possible sample, by its time in its trajectory.
    starts: Vec<Vec<u32>>,
    sources: Vec<(usize, usize)>,
}

impl Batches {
    /// Moves `data` to the device. Errors call it `what` data.
    pub fn new(data: &Trajectories, what: &str, sampling: Sampling, backend: &Backend) -> Result<Self> {
        let embedding = &sampling.embedding;
        if data.layout().shape() != embedding.layout().shape() {
            let shape = |layout: &Layout| format!("{:?}", layout.shape());
            return Err(Error::shape("frame", shape(embedding.layout()), shape(data.layout())));
        }
        let count = pfnn_core::checked_values("training data", &[data.total_frames(), data.frame_len()])?;
        let span = embedding.delays() + sampling.horizon;
        let starts_of = |phase: &Phase| {
            let mut starts = Vec::new();
            let mut offset = 0;
            for len in data.lengths() {
                let last = (len + 1).saturating_sub(span).min(phase.frames.end);
                starts.extend((phase.frames.start..last).map(|time| (time, (offset + time) as u32)));
                offset += len;
            }
            if starts.is_empty() {
                return Err(Error::Data(format!(
                    "too little {what} data: a sample needs {span} consecutive frames from frame {} on, and its longest trajectory has {}; give more data, fewer `delays` or another share for option `validation`",
                    phase.frames.start,
                    data.lengths().max().unwrap_or(0)
                )));
            }
            starts.sort_unstable();
            Ok(starts.into_iter().map(|(_, start)| start).collect())
        };
        let starts = sampling.phases.iter().map(starts_of).collect::<Result<_>>()?;
        let standard = data.series().iter().flat_map(|frames| embedding.standardize(frames));
        let values = backend.tensor(standard, count).or_device()?;
        Ok(Self {
            values,
            starts,
            sources: embedding.window_sources().collect(),
            sampling,
            backend: backend.clone(),
        })
    }

    /// The number of different samples in `phase`.
    pub fn available(&self, phase: usize) -> usize {
        self.starts.get(phase).map_or(0, Vec::len)
    }

    /// The phase of batch `step`: each gets its share, evenly interleaved.
    pub(crate) fn phase_at(&self, step: usize) -> usize {
        let phases = &self.sampling.phases;
        let golden = (step as f64 * 0.618_033_988_749_895).fract();
        let mut remaining = golden * phases.iter().map(|phase| phase.share).sum::<f64>();
        let passed = phases.iter().take_while(|phase| {
            remaining -= phase.share;
            remaining >= 0.0
        });
        passed.count().min(phases.len() - 1)
    }

    /// `size` random samples, with Gaussian `noise` on the first window.
    pub(crate) fn draw(
        &self,
        phase: usize,
        size: usize,
        noise: f64,
        random: &mut Random,
    ) -> candle_core::Result<Batch> {
        let power = if self.sampling.phases[phase].favour_early { 2 } else { 1 };
        let available = self.available(phase) as f64;
        let picks: Vec<_> =
            (0..size).map(|_| (random.uniform(0.0, 1.0).powi(power) * available) as usize).collect();
        let mut batch = self.gather(phase, &picks, self.sampling.shifts.then_some(random))?;
        if self.sampling.overshoot > 0.0 && random.uniform(0.0, 1.0) < self.sampling.overshoot {
            batch.windows[0] = (&batch.windows[0] * random.uniform(1.2, 2.2))?;
        }
        if noise > 0.0 {
            let first = &batch.windows[0];
            let draws = self
                .backend
                .tensor((0..first.elem_count()).map(|_| noise * random.normal()), first.shape())?;
            batch.windows[0] = host::sum(first, &draws)?;
        }
        Ok(batch)
    }

    /// The samples numbered `picks`, shifted at random if there is a generator.
    pub fn gather(
        &self,
        phase: usize,
        picks: &[usize],
        mut shifts: Option<&mut Random>,
    ) -> candle_core::Result<Batch> {
        let embedding = &self.sampling.embedding;
        let frame_len = embedding.layout().frame_len();
        let mut indices = Vec::with_capacity(picks.len() * self.sources.len());
        for &pick in picks {
            let start = self.starts.get(phase).and_then(|starts| starts.get(pick));
            let start = *start.ok_or_else(|| candle_core::Error::msg("no such sample"))? as usize;
            let moved = shifts.as_deref_mut().map(|random| shifted(embedding.layout(), random));
            indices.extend(self.sources.iter().map(|&(frame, index)| {
                ((start + frame) * frame_len + moved.as_ref().map_or(index, |moved| moved[index])) as u32
            }));
        }
        let layout = embedding.layout();
        let newest = embedding.delays() - 1;
        // Known inputs stand still in the targets, so that a network spends nothing on guessing them.
        let with_inputs_held = |step: usize| {
            let held = indices.iter().zip(self.sources.iter().cycle()).map(|(&index, &(frame, place))| {
                let later = if layout.is_input(place) { step.min(newest - frame) } else { step };
                index + (later * frame_len) as u32
            });
            Tensor::from_iter(held, self.backend.device())
        };
        let steps = 0..=self.sampling.horizon;
        let gathered: candle_core::Result<Vec<_>> = if layout.inputs > 0 {
            steps.map(|step| self.values.gather(&with_inputs_held(step)?, 0)).collect()
        } else {
            let indices = Tensor::new(indices, self.backend.device())?;
            let later = |offset: usize| self.values.narrow(0, offset, self.values.elem_count() - offset);
            steps.map(|step| later(step * frame_len)?.gather(&indices, 0)).collect()
        };
        let windows = gathered?.into_iter().map(|values| values.reshape(((), embedding.window_width())));
        Ok(Batch { phase, windows: windows.collect::<candle_core::Result<_>>()? })
    }
}

/// For each value of a frame, the value that a random symmetry of the grid moves there.
fn shifted(layout: &Layout, random: &mut Random) -> Vec<usize> {
    let points = layout.grid.iter().fold(vec![0], |outer, axis| {
        let period = axis.symmetry.filter(|_| axis.periodic).unwrap_or(axis.points).max(1);
        let shift = period * random.below(axis.points / period);
        let along =
            |index: usize| (shift..axis.points).chain(0..shift).map(move |point| index * axis.points + point);
        outer.into_iter().flat_map(along).collect()
    });
    points.into_iter().flat_map(|point| point * layout.channels()..(point + 1) * layout.channels()).collect()
}

#[cfg(test)]
mod tests {
    use pfnn_core::{Axis, Seed};
    use pfnn_learn::ModelInfo;

    use super::*;

    #[test]
    fn samples_are_consecutive_shifted_by_symmetries_and_inside_one_trajectory() {
        // A value is 1000 · trajectory + 10 · time + point.
        let series =
            |id: usize, len: usize| (0..4 * len).map(|i| (1000 * id + i / 4 * 10 + i % 4) as f64).collect();
        let mut axis = Axis::new(4, true);
        axis.symmetry = Some(2);
        let data = Trajectories::new(
            Layout::unnamed(vec![axis], 1),
            vec![series(0, 6), series(1, 3), series(2, 9)],
            None,
        )
        .unwrap();
        let mut info = ModelInfo::of(&data);
        (info.mean, info.scale) = (vec![0.0], vec![1.0]);
        let phase = |frames, share| Phase { frames, share, favour_early: false };
        let phases = vec![phase(2..usize::MAX, 0.75), phase(0..2, 0.25)];
        let sampling = Sampling {
            embedding: Embedding::patched(&info, 2, 2).unwrap(),
            horizon: 2,
            phases,
            shifts: true,
            overshoot: 0.0,
        };
        let batches = Batches::new(&data, "training", sampling, &Backend::cpu()).unwrap();
        assert_eq!((batches.available(0), batches.available(1)), (1 + 4, 2 + 2));
        assert_eq!((0..1000).filter(|&step| batches.phase_at(step) == 1).count().abs_diff(250) / 3, 0);

        let batch = batches.draw(0, 50, 0.0, &mut Seed(0).random()).unwrap();
        let [first, last] = [0, 2].map(|step| Backend::values(&batch.windows[step]).unwrap());
        assert!(first.iter().zip(&last).all(|(a, b)| b - a == 20.0));
        let mut shifts = std::collections::BTreeSet::new();
        for window in first.chunks(8) {
            assert_eq!([window[1], window[2] + 11.0, window[3] + 10.0], [window[0] + 1.0; 3]);
            shifts.insert(window[0] as usize % 10);
        }
        assert_eq!(Vec::from_iter(shifts), [0, 2]);
    }
}
