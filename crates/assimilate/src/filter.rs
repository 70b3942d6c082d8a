//! Running the filter over a whole record.

use pfnn_core::{Dynamics, Error, Result, Seed, States, Trajectories, check_memory};
use rayon::prelude::*;

use crate::{
    ensemble::Ensemble,
    neighbours::neighbours,
    pass::{Innovations, Pass, Setup},
    record::interpolated,
    settings::Filter,
};

/// The best estimate of a record's true values, with its gaps filled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Smoothed {
    /// The ensemble's means.
    pub means: Trajectories,
    /// Its standard deviations.
    pub deviations: Trajectories,
}

/// For each variable of a record without gaps, the RMS of a step.
fn step_sizes(filled: &Trajectories) -> Vec<f64> {
    let channels = filled.layout().channels();
    let mut squares = vec![0.0; channels];
    for values in filled.series() {
        for (index, (now, next)) in values.iter().zip(values.iter().skip(filled.frame_len())).enumerate() {
            squares[index % channels] += (next - now).powi(2);
        }
    }
    let count = (filled.total_frames() * filled.layout().sites()).max(1) as f64;
    squares.into_iter().map(|sum| (sum / count).sqrt()).collect()
}

impl Filter {
    /// Each frame of `record` as it is known after [`Self::lag`] later ones.
    pub fn smooth(&self, dynamics: &dyn Dynamics, record: &Trajectories) -> Result<Smoothed> {
        let passes = self.passes(dynamics, record, true, |pass| (pass.means, pass.deviations))?;
        let (means, deviations) = passes.into_iter().unzip();
        let like_record = |series| Trajectories::new(record.layout().clone(), series, record.dt);
        Ok(Smoothed { means: like_record(means)?, deviations: like_record(deviations)? })
    }

    /// For each trajectory of `record`, the members after its last frame. They have seen only the past.
    pub fn final_members(&self, dynamics: &dyn Dynamics, record: &Trajectories) -> Result<Vec<States>> {
        let passes = self.passes(dynamics, record, false, |pass| pass.states.values)?;
        passes.into_iter().map(|values| States::new(values, dynamics.state_len())).collect()
    }

    /// For each trajectory, `count` draws from the normal distribution that has the moments of those members.
    ///
    /// The members themselves make a poor ensemble: a square-root filter keeps their variance right, but lets most
    /// of them bunch together while a few stray.
    pub fn final_draws(
        &self,
        dynamics: &dyn Dynamics,
        record: &Trajectories,
        count: usize,
    ) -> Result<Vec<States>> {
        let len = dynamics.state_len();
        let mut random = Seed(self.seed).derive("draws").random();
        let draw = |members: States| {
            let ensemble = Ensemble::new(&members.values, self.members);
            States::new((0..count).flat_map(|_| ensemble.draw(&mut random)).collect(), len)
        };
        self.final_members(dynamics, record)?.into_iter().map(draw).collect()
    }

    /// The mean of those members: one state for each trajectory.
    pub fn final_states(&self, dynamics: &dyn Dynamics, record: &Trajectories) -> Result<States> {
        let len = dynamics.state_len();
        let mut means = vec![0.0; record.count() * len];
        for (mean, members) in means.chunks_exact_mut(len).zip(self.final_members(dynamics, record)?) {
            for member in members.values.chunks_exact(len) {
                pfnn_core::simd::add_scaled(mean, 1.0 / self.members as f64, member);
            }
        }
        States::new(means, len)
    }

    /// The mean log-likelihood of a measured value, given those before it, up to a constant. The first ten steps of
    /// each trajectory do not count; it is NaN if that leaves none.
    pub fn log_likelihood(&self, dynamics: &dyn Dynamics, record: &Trajectories) -> Result<f64> {
        Ok(self.innovations(dynamics, record)?.log_likelihood)
    }

    /// Those of all trajectories, with the sums made means.
    pub(crate) fn innovations(&self, dynamics: &dyn Dynamics, record: &Trajectories) -> Result<Innovations> {
        let passes = self.passes(dynamics, record, false, |pass| pass.innovations)?;
        let mut all = Innovations::default();
        for channel in 0..record.layout().channels() {
            let count = passes.iter().map(|pass| pass.counts[channel]).sum();
            all.counts.push(count);
            all.products.push(passes.iter().map(|pass| pass.products[channel]).sum::<f64>() / count as f64);
        }
        let count: usize = all.counts.iter().sum();
        all.log_likelihood = passes.iter().map(|pass| pass.log_likelihood).sum::<f64>() / count as f64;
        Ok(all)
    }

    /// What `keep` takes from the pass along each trajectory.
    fn passes<T: Send>(
        &self,
        dynamics: &dyn Dynamics,
        record: &Trajectories,
        is_smoothing: bool,
        keep: impl Fn(Pass) -> T + Sync,
    ) -> Result<Vec<T>> {
        let layout = dynamics.layout();
        layout.check()?;
        self.check(layout)?;
        if (record.frame_len(), record.layout().channels()) != (layout.frame_len(), layout.channels()) {
            return Err(Error::shape(
                "a frame of the record",
                format!("{:?}", layout.shape()),
                format!("{:?}", record.layout().shape()),
            ));
        }
        let frames_held = if is_smoothing { self.lag + 3 } else { 3 };
        let each = 2 * dynamics.state_len() + frames_held * layout.frame_len();
        check_memory("the filter's ensembles", &[record.count(), self.members, each])?;
        let filled = interpolated(record)?;
        filled.check_finite()?;

        let is_exact =
            |channel: usize| self.measurement_noise[channel] == 0.0 && self.system_noise[channel] == 0.0;
        let places = 0..layout.frame_len();
        let mut is_given: Vec<_> =
            places.map(|place| layout.is_input(place) || is_exact(place % layout.channels())).collect();
        layout.masked.iter().for_each(|&place| is_given[place] = true);
        let guess_errors = step_sizes(&filled)
            .iter()
            .zip(&self.measurement_noise)
            .map(|(step, noise)| step.hypot(*noise))
            .collect();
        let neighbours = neighbours(layout, self.radius);
        let setup = Setup { filter: self, dynamics, neighbours, is_given, guess_errors, is_smoothing };
        let follow = |(index, (measured, filled)): (usize, (&Vec<f64>, &Vec<f64>))| {
            Pass::run(&setup, measured, filled, Seed(self.seed).index(index as u64).random()).map(&keep)
        };
        record.series().par_iter().zip(filled.series()).enumerate().map(follow).collect()
    }
}
