//! Which of two models forecasts the validation data better.

use pfnn_core::{Dynamics, Result, Start, Trajectories};
use pfnn_eval::measure_horizon;
use pfnn_stats::{ForecastErrors, Scales, Starts};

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
        let count = if validation.frame_len() > 16 { 16 } else { 128 };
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
