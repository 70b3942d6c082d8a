//! Fitting without a device, and what any fit leads to.

use pfnn_core::{Cancel, Result, Seed, Split};
use serde::{Deserialize, Serialize};

use crate::{Abilities, Listener, Model};

/// Settings that can be fitted to data without Candle, such as those of a regression.
///
/// Every estimator is also a `pfnn_nn::Fit`, and so can be registered, trained by name and compared.
pub trait Estimator: Send + Sync {
    /// Fails for a setting that is out of range. Cheap, so call it before making data.
    fn check_settings(&self) -> Result<()>;

    /// Which of its settings may be chosen from the data.
    fn declared_abilities(&self) -> Abilities {
        Abilities::default()
    }

    /// Whether it allows for measurement noise itself, and takes NaN for a missing value. `train` then gives it the
    /// record as it was measured, and does not smooth that for it.
    fn estimates_through_noise(&self) -> bool {
        false
    }

    /// Fits to `data.train`, choosing on `data.validation`. A long fit checks `context.cancel` now and then.
    fn estimate(&self, data: &Split, context: &EstimatorContext) -> Result<Fitted>;
}

/// What an [`Estimator`] needs besides settings and data.
#[derive(Clone)]
#[non_exhaustive]
pub struct EstimatorContext<'a> {
    /// The root of all its randomness.
    pub seed: Seed,
    /// Receives its notes and warnings.
    pub progress: &'a Listener<'a>,
    /// Asks it to stop.
    pub cancel: Cancel,
}

impl EstimatorContext<'_> {
    /// With no listener, and nothing that cancels it.
    pub fn quiet(seed: Seed) -> Self {
        Self { seed, progress: &|_| {}, cancel: Cancel::default() }
    }
}

/// The outcome of a fit.
pub struct Fitted {
    /// The model.
    pub model: Box<dyn Model>,
    /// Empty for a model in closed form.
    pub history: History,
}

/// The course of a training run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct History {
    /// The steps after which the model was validated.
    pub steps: Vec<usize>,
    /// The mean training loss since the validation before.
    pub training_loss: Vec<f64>,
    /// The loss on fixed, noiseless validation batches.
    pub validation_loss: Vec<f64>,
    /// The samples trained on: steps × batch, over all runs.
    pub samples: usize,
    /// The seconds that had been spent on the steps which came from checkpoints.
    #[serde(skip)]
    pub recovered_seconds: f64,
}
