//! One pass of the filter along one trajectory.

use std::collections::VecDeque;

use pfnn_core::{Dynamics, Error, Random, Result, States, simd::vectorized};

use crate::{
    ensemble::{Ensemble, Update},
    settings::Filter,
};

/// An ensemble that misses a measurement by more than so many deviations has lost the track.
const LOST: f64 = 5.0;
/// The first steps, in which the ensemble finds the track, do not count towards the likelihood.
const SPIN_UP: usize = 10;

/// What all passes over one record share.
pub(crate) struct Setup<'a> {
    pub filter: &'a Filter,
    pub dynamics: &'a dyn Dynamics,
    pub neighbours: Vec<Vec<(usize, f64)>>,
    /// For each place in a frame, whether it is given rather than predicted: an input, masked, or of a variable
    /// that has no noise of either kind.
    pub is_given: Vec<bool>,
    /// For each variable, the uncertainty of a value that the first members must guess.
    pub guess_errors: Vec<f64>,
    /// Whether the smoothed frames are wanted.
    pub is_smoothing: bool,
}

/// How well the members foresaw the measurements of each variable.
#[derive(Clone, Debug, Default)]
pub(crate) struct Innovations {
    pub log_likelihood: f64,
    pub counts: Vec<usize>,
    /// The sums of (measured - forecast) × (measured - corrected), whose mean is the variance of the measurement
    /// noise (Desroziers et al., 2005).
    pub products: Vec<f64>,
}

/// A pass under way.
pub(crate) struct Pass<'a> {
    setup: &'a Setup<'a>,
    /// With NaN where a value is missing.
    measured: &'a [f64],
    /// The same with its gaps interpolated.
    filled: &'a [f64],
    random: Random,
    /// The frames that later measurements still correct, oldest first.
    recent: VecDeque<Ensemble>,
    pub states: States,
    pub innovations: Innovations,
    /// Of the frames that are final.
    pub means: Vec<f64>,
    pub deviations: Vec<f64>,
}

impl Setup<'_> {
    /// Members from the frames that end just before frame `next`, moved by their uncertainty. Also returns those
    /// frames, of shape (member, frame, value).
    fn start(
        &self,
        measured: &[f64],
        filled: &[f64],
        next: usize,
        random: &mut Random,
    ) -> Result<(States, Vec<f64>)> {
        let frame_len = self.is_given.len();
        let channels = self.guess_errors.len();
        let span = (next - self.dynamics.history()) * frame_len..next * frame_len;
        let mut histories = Vec::new();
        for _ in 0..self.filter.members {
            for index in span.clone() {
                let channel = index % channels;
                let deviation = match measured[index].is_nan() {
                    _ if self.is_given[index % frame_len] => 0.0,
                    true => self.guess_errors[channel],
                    false => self.filter.measurement_noise[channel],
                };
                histories.push(filled[index] + deviation * random.normal());
            }
        }
        Ok((self.dynamics.lift(&histories)?, histories))
    }
}

impl<'a> Pass<'a> {
    /// Follows one trajectory to its end.
    pub fn run(
        setup: &'a Setup<'a>,
        measured: &'a [f64],
        filled: &'a [f64],
        mut random: Random,
    ) -> Result<Self> {
        let frame_len = setup.is_given.len();
        let frames = measured.len() / frame_len;
        let history = setup.dynamics.history();
        if frames < history {
            return Err(Error::Data(format!(
                "a trajectory has {frames} frames, but {history} are needed to start from"
            )));
        }
        let (states, histories) = setup.start(measured, filled, history, &mut random)?;
        let channels = setup.guess_errors.len();
        let innovations =
            Innovations { log_likelihood: 0.0, counts: vec![0; channels], products: vec![0.0; channels] };
        let mut pass = Self {
            setup,
            measured,
            filled,
            random,
            recent: VecDeque::new(),
            states,
            innovations,
            means: Vec::new(),
            deviations: Vec::new(),
        };
        for frame in 0..history {
            let members = histories.chunks_exact(history * frame_len);
            let values: Vec<_> =
                members.flat_map(|past| &past[frame * frame_len..][..frame_len]).copied().collect();
            pass.keep(Ensemble::new(&values, setup.filter.members));
        }
        let mut members = vec![0.0; setup.filter.members * frame_len];
        for frame in history..frames {
            pass.forecast(frame, &mut members)?;
            pass.correct(frame, &mut members)?;
        }
        pass.finish_frames(0);
        Ok(pass)
    }

    /// Steps to `frame`, and leaves the `members`' frames with their noise and the given values.
    fn forecast(&mut self, frame: usize, members: &mut [f64]) -> Result<()> {
        let Setup { filter, dynamics, is_given, .. } = self.setup;
        let frame_len = is_given.len();
        dynamics.advance(&mut self.states, 1, Some(members))?;
        if !members.iter().all(|value| value.is_finite()) {
            // A model may run away from a state far off its attractor. The record then gives a fresh start.
            (self.states, _) = self.setup.start(self.measured, self.filled, frame + 1, &mut self.random)?;
            members.copy_from_slice(&dynamics.observe(&self.states)?);
        }
        let layout = dynamics.layout();
        if !layout.angles.is_empty() {
            // The members must lie on one turn, which is that of the measurement.
            for (index, value) in members.iter_mut().enumerate() {
                *value = layout.near(index, *value, self.filled[frame * frame_len + index % frame_len]);
            }
        }
        let foreseen = Ensemble::new(members, filter.members);
        let mut draws = vec![0.0; filter.members];
        for place in 0..frame_len {
            let values = members[place..].iter_mut().step_by(frame_len);
            if is_given[place] {
                values.for_each(|value| *value = self.filled[frame * frame_len + place]);
                continue;
            }
            let channel = place % filter.system_noise.len();
            let mut deviation = filter.system_noise[channel];
            let expected =
                foreseen.variance(place) + deviation.powi(2) + filter.measurement_noise[channel].powi(2);
            let miss = self.measured[frame * frame_len + place] - foreseen.means[place];
            // Only a wider ensemble can be drawn back to the measurements. The likelihood must still pay for it.
            if miss.abs() > LOST * expected.sqrt() {
                deviation = deviation.hypot(miss);
                if self.is_scored(frame) {
                    self.innovations.log_likelihood -= LOST.powi(2) / 2.0;
                }
            }
            if deviation > 0.0 {
                draws.fill_with(|| self.random.normal());
                let mean = draws.iter().sum::<f64>() / draws.len() as f64;
                values.zip(&draws).for_each(|(value, draw)| *value += deviation * (draw - mean));
            }
        }
        Ok(())
    }

    fn is_scored(&self, frame: usize) -> bool {
        frame >= self.setup.dynamics.history() + SPIN_UP
    }

    /// Corrects the states and the recent frames by the measurements of `frame`, one at a time.
    fn correct(&mut self, frame: usize, members: &mut [f64]) -> Result<()> {
        let Setup { filter, dynamics, neighbours, is_given, .. } = self.setup;
        let measured = &self.measured[frame * is_given.len()..][..is_given.len()];
        let channels = filter.measurement_noise.len();
        let mut current = Ensemble::new(members, filter.members);
        let foreseen = current.means.clone();
        let mut whole_states = None;
        if filter.radius.is_none() {
            dynamics.amend(&mut self.states, members)?;
            // States that are just their frames need no correction of their own.
            whole_states =
                (self.states.values != members).then(|| Ensemble::new(&self.states.values, filter.members));
        }

        let places = (0..measured.len()).filter(|&place| !is_given[place] && !measured[place].is_nan());
        let mut log_likelihood = 0.0;
        let mut update = Update::default();
        vectorized(
            #[inline(always)]
            || {
                for place in places.clone() {
                    let noise = filter.measurement_noise[place % channels].powi(2);
                    let total = current.variance(place) + noise;
                    // A constant that is known exactly has nothing to tell.
                    if !total.is_normal() {
                        continue;
                    }
                    log_likelihood -=
                        0.5 * (total.ln() + (measured[place] - current.means[place]).powi(2) / total);
                    current.prepare(&mut update, place, measured[place], noise);
                    for ensemble in self.recent.iter_mut().chain([&mut current]) {
                        for &(other, taper) in &neighbours[place / channels] {
                            ensemble.correct(&update, other, taper);
                        }
                    }
                    if let Some(states) = &mut whole_states {
                        for index in 0..states.means.len() {
                            states.correct(&update, index, 1.0);
                        }
                    }
                }
            },
        );
        if self.is_scored(frame) {
            self.innovations.log_likelihood += log_likelihood;
            for place in places {
                let product = (measured[place] - foreseen[place]) * (measured[place] - current.means[place]);
                self.innovations.products[place % channels] += product;
                self.innovations.counts[place % channels] += 1;
            }
        }

        if let Some(states) = whole_states {
            states.write(&mut self.states.values, filter.inflation);
        } else {
            current.write(members, filter.inflation);
            dynamics.amend(&mut self.states, members)?;
        }
        self.keep(current);
        Ok(())
    }

    fn keep(&mut self, frame: Ensemble) {
        if self.setup.is_smoothing {
            self.recent.push_back(frame);
            self.finish_frames(self.setup.filter.lag);
        }
    }

    /// Makes all but the last `open` frames final.
    fn finish_frames(&mut self, open: usize) {
        for frame in self.recent.drain(..self.recent.len().saturating_sub(open)) {
            for (place, &is_given) in self.setup.is_given.iter().enumerate() {
                // The mean of equal values is not exactly that value.
                let mean = if is_given { self.filled[self.means.len()] } else { frame.means[place] };
                self.means.push(self.setup.dynamics.layout().wrapped(place, mean));
                self.deviations.push(frame.variance(place).sqrt());
            }
        }
    }
}
