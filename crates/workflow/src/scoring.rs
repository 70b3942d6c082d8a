//! Scoring a trained model as its user would run it: from its filter, and with its ensembles' noise.

use pfnn_core::{Dynamics, Result, Seed, Steering, Trajectories};
use pfnn_eval::Benchmark;
use pfnn_learn::Model;
use pfnn_results::Scores;
use pfnn_stats::StepErrors;

use crate::{Trained, forecast::Hindcasts};

/// A model that is scored on some data.
#[derive(Clone, Copy)]
pub(crate) struct Entrant<'a> {
    /// `None` for a bare model, which has no filter and no ensembles.
    pub trained: Option<&'a Trained>,
    /// On the grid of `data`.
    pub model: &'a dyn Model,
    pub data: &'a Trajectories,
}

impl<'a> Entrant<'a> {
    pub fn new(trained: &'a Trained, data: &'a Trajectories) -> Self {
        Self { trained: Some(trained), model: &*trained.model, data }
    }

    /// What `work` makes of the model, with its starts taken through its filter if it has one.
    pub fn with_dynamics<T>(&self, work: impl FnOnce(&dyn Dynamics) -> T) -> T {
        let Some(trained) = self.trained else { return work(self.model) };
        let watched = trained.cancel.watching(self.model);
        match trained.with_filter(&watched, self.data) {
            Some(filtered) => work(&filtered),
            None => work(&watched),
        }
    }

    /// The frames that a forecast starts from.
    pub fn history(&self) -> usize {
        self.with_dynamics(|dynamics| dynamics.history())
    }

    /// Whether, to this model, the data has noise that a long roll-out must have too, to look like it.
    pub fn finds_noise(&self) -> Result<bool> {
        match self.with_ensembles() {
            Some(trained) if !self.data.is_built_in() => Ok(trained.file.filter.is_some()
                || StepErrors::measure(&trained.cancel.watching(self.model), self.data)?.are_random()),
            _ => Ok(false),
        }
    }

    fn with_ensembles(&self) -> Option<&'a Trained> {
        self.trained.filter(|trained| trained.file.calibration.is_some())
    }

    /// Every metric. The long roll-outs get the ensembles' noise if the data `has_noise`.
    pub fn score(
        &self,
        benchmark: &Benchmark,
        hindcasts: Option<&Hindcasts>,
        has_noise: bool,
    ) -> Result<Scores> {
        let noise = match self.with_ensembles() {
            Some(trained) if has_noise => trained.ensemble_noise(self.data, Seed::default())?,
            _ => Steering::default(),
        };
        let mut scores = self.with_dynamics(|dynamics| benchmark.score_with_noise(dynamics, &noise))?;
        scores.extend(benchmark.examine(self.model)?);
        if let Some((trained, hindcasts)) = self.with_ensembles().zip(hindcasts) {
            let found = hindcasts.score(trained, self.model, Seed::default())?;
            scores.set("crps", found.map_or(f64::INFINITY, |found| found.crps));
            scores.set("coverage", found.map_or(f64::NAN, |found| found.coverage));
            scores.set("spread_ratio", found.map_or(f64::NAN, |found| found.spread_ratio));
        }
        Ok(scores)
    }
}

/// The stretches of `data` on which ensembles are scored, over the `horizon` of the other errors.
pub(crate) fn hindcasts(
    data: &Trajectories,
    benchmark: &Benchmark,
    history: usize,
    horizon: usize,
) -> Result<Option<Hindcasts>> {
    let first = benchmark.transient().saturating_sub(history);
    Hindcasts::spread(&data.select(|_, len| first..len), history, horizon)
}
