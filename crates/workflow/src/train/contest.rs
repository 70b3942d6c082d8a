//! Which model forecasts unseen data better.

use pfnn_core::{Dynamics, Result, Start, Trajectories};
use pfnn_eval::measure_horizon;
use pfnn_stats::{ForecastErrors, Scales, Spread, Starts};

use crate::scoring::Entrant;

/// Errors far below this, in deviations, are as good as each other.
const NEGLIGIBLE: f64 = 0.02;

fn start_count(data: &Trajectories) -> usize {
    if data.frame_len() > 16 { 16 } else { 128 }
}

/// The error of each entrant on `unseen` data, in deviations, from the same starts. It is the geometric mean of those
/// over the longest of their horizons, and over a quarter and a sixteenth of that. Also returns that horizon.
pub(super) fn errors_over_leads(
    entrants: &[Entrant],
    train: &Trajectories,
    unseen: &Trajectories,
) -> Result<(Vec<f64>, usize)> {
    let mut horizon = 1;
    for entrant in entrants {
        horizon = horizon.max(entrant.with_dynamics(|model| measure_horizon(model, train, unseen))?.horizon);
    }
    let history = entrants.iter().map(Entrant::history).max().unwrap_or(1);
    let room = unseen.lengths().max().unwrap_or(0).saturating_sub(history) / 2;
    let steps = horizon.min(room).max(1);
    let starts = Starts::spread(unseen, history, steps, start_count(unseen))?;
    let scales = Scales::of(train).reaching(&unseen.extremes());
    let error = |entrant: &Entrant| {
        let errors =
            entrant.with_dynamics(|model| ForecastErrors::measure(model, &starts, Start::Warm, &scales))?;
        let logarithms = [1, 4, 16]
            .map(|part| errors.rmse_std(starts.steps().div_ceil(part)).mean)
            .map(|error| (error + NEGLIGIBLE).ln());
        let error = Spread::of(logarithms).mean.exp() - NEGLIGIBLE;
        Ok(if error.is_nan() { f64::INFINITY } else { error })
    };
    Ok((entrants.iter().map(error).collect::<Result<_>>()?, starts.steps()))
}

/// The errors of two models, in deviations, from the same starts.
pub(super) struct Contest {
    /// The length of the forecasts: half the longer of the two horizons, so that both skill and its loss count.
    pub steps: usize,
    pub errors: [f64; 2],
}

impl Contest {
    pub fn between(
        models: [&dyn Dynamics; 2],
        train: &Trajectories,
        validation: &Trajectories,
    ) -> Result<Self> {
        let [first, second] = models;
        let horizon =
            |model| measure_horizon(model, train, validation).map(|calibration| calibration.horizon);
        let steps = (horizon(first)?.max(horizon(second)?) / 2).max(1);
        let count = start_count(validation);
        let starts = Starts::spread(validation, first.history().max(second.history()), steps, count)?;
        let scales = Scales::of(train);
        let error = |model| {
            let errors = ForecastErrors::measure(model, &starts, Start::Warm, &scales);
            errors.map(|errors| errors.rmse_std(starts.steps()).mean)
        };
        Ok(Self { steps: starts.steps(), errors: [error(first)?, error(second)?] })
    }

    /// Whether the first model's error is less than this `share` of the second's.
    pub fn is_first_below(&self, share: f64) -> bool {
        self.errors[0] < share * self.errors[1]
    }
}
