//! From data to a model, with the settings that were not given chosen from the data.

mod attempts;
mod breaks;
mod calibration;
mod checkpoints;
mod choices;
mod contest;
mod deadline;
mod earlier;
mod files;
mod holdout;
mod linear;
mod measured;
mod plan;
mod race;
mod replicas;
mod run;
mod spacing;
mod tuning;
mod weaknesses;

use pfnn_core::{Error, Result, Trajectories, settings::Overrides};
use pfnn_learn::{History, ModelFile};
use pfnn_nn::Context;

pub(crate) use self::{breaks::cut as cut_at_breaks, measured::first_guess};
pub use self::{checkpoints::CheckpointFolder, files::ModelOutput};
use crate::{Dataset, Registry, Trained};

/// Data with fewer steps is refused.
const FEWEST_STEPS: usize = 30;

/// How to fit a model to one's own data.
#[derive(Clone, Debug, PartialEq)]
pub struct Learning {
    /// The registered name of its kind, or [`Self::AUTO`].
    pub model: String,
    /// Its settings. `delays`, `noise` and `ridge` are chosen from the data unless they are here.
    pub settings: Overrides,
    /// The share of the data that is kept for validation.
    pub validation: f64,
}

impl Default for Learning {
    fn default() -> Self {
        Self { model: "pfnn-plus".into(), settings: Overrides::new(), validation: 0.1 }
    }
}

/// A [`Learning`], with the further options of `pfnn train`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrainingRun {
    /// The model and its settings.
    pub learning: Learning,
    /// The frames that one step of the model spans. By default it is chosen from the data.
    pub spacing: Option<usize>,
    /// Whether outliers and seams are learned like any other frames.
    pub keeps_outliers: bool,
    /// The time that [`Learning::AUTO`] may take. By default it has no limit.
    pub seconds: Option<f64>,
    /// See [`Self::from_model`].
    earlier: Option<ModelFile>,
}

impl From<Learning> for TrainingRun {
    fn from(learning: Learning) -> Self {
        Self { learning, spacing: None, keeps_outliers: false, seconds: None, earlier: None }
    }
}

impl Learning {
    /// In the place of a model's name, it races the models that suit the data, and fits the winner. The settings are
    /// then those of [`Comparing`](crate::Comparing).
    pub const AUTO: &str = "auto";

    /// Fails unless a model can be learned from `data`.
    pub fn check_data(data: &Trajectories) -> Result<()> {
        data.check_finite()?;
        let steps = data.total_frames().saturating_sub(data.count());
        let frame_len = data.frame_len();
        if steps < FEWEST_STEPS {
            let hint = if frame_len > FEWEST_STEPS {
                "; if time runs along another axis, name it with option `axes`"
            } else {
                ""
            };
            return Err(Error::Data(format!(
                "too little data: {} frames of {frame_len} values hold {steps} steps, and at least {FEWEST_STEPS} are needed{hint}",
                data.total_frames()
            )));
        }
        let outputs = data.without_inputs();
        let first = outputs.frames().next();
        if outputs.frames().all(|frame| Some(frame) == first) {
            return Err(Error::Data("the data never changes, so there is nothing to learn".into()));
        }
        Ok(())
    }

    /// Fits, and measures on the validation data how far the forecasts can be trusted.
    ///
    /// If `data` is noisy, or has NaN for missing values, it is smoothed and fitted in turn.
    pub fn run(
        &self,
        registry: &Registry,
        data: &Trajectories,
        context: &Context,
    ) -> Result<(Trained, History)> {
        TrainingRun::from(self.clone()).run(registry, data, context)
    }

    /// [`Self::run`] on a user's files; see [`TrainingRun::run_files`].
    pub fn run_files(
        &self,
        registry: &Registry,
        dataset: &Dataset,
        context: &Context,
    ) -> Result<(Trained, History)> {
        TrainingRun::from(self.clone()).run_files(registry, dataset, context)
    }

    /// All that its checkpoints depend on, apart from the seed and the device.
    pub fn identity(&self, dataset: &Dataset) -> Result<String> {
        let data = &dataset.loaded.data;
        let form = (Vec::from_iter(data.lengths()), data.layout(), data.dt, &data.provenance, dataset.size());
        Ok(format!("{self:?} {} {form:?}", dataset.fingerprint()?))
    }
}
