use pfnn_core::{Error, Layout, Result, Split, Trajectories, settings::Overrides};
use pfnn_learn::{Abilities, Estimator, EstimatorContext, Fitted, ModelFile};
use serde::{Serialize, de::DeserializeOwned};

use super::{batches::Sampling, context::Context, training::Objective};

/// A network before its training.
pub struct Untrained {
    /// Its loss, and with that its weights.
    pub objective: Box<dyn Objective>,
    /// The samples that the loss is of.
    pub sampling: Sampling,
}

/// Settings that can be fitted to data.
pub trait Fit: Send + Sync {
    /// Fails for a setting that is out of range. Cheap, so call it before making data.
    fn check(&self) -> Result<()>;

    /// What it can do, and which settings control that. See [`Abilities::resolve`] for `None`.
    fn abilities(&self) -> Option<Abilities> {
        None
    }

    /// Whether it makes use of a GPU when it is given one.
    fn uses_device(&self) -> bool {
        true
    }

    /// Fits to `data.train`, choosing on `data.validation`.
    fn fit(&self, data: &Split, context: &Context) -> Result<Fitted>;

    /// Whether [`Self::fit_from`] really goes on from the weights that it is given.
    fn can_continue(&self) -> bool {
        false
    }

    /// [`Self::fit`] from the weights of an `earlier` fit of the same size, and with its normalisation.
    /// By default it starts afresh.
    fn fit_from(&self, _earlier: &ModelFile, data: &Split, context: &Context) -> Result<Fitted> {
        self.fit(data, context)
    }

    /// Whether it allows for measurement noise itself, and takes NaN for a missing value. `train` then gives it the
    /// record as it was measured, and does not smooth that for it.
    fn fits_through_noise(&self) -> bool {
        false
    }

    /// Settings that suit a smoothed noisy record of `layout` better than the defaults do. `train` takes those that
    /// the user has not set.
    fn settings_for_noise(&self, _layout: &Layout) -> Overrides {
        Overrides::new()
    }

    /// The network that a fit to `data` would begin with, for those who study its training.
    fn untrained(&self, _data: &Trajectories, _: &Context) -> Result<Untrained> {
        Err(Error::Unsuitable("the model is fitted in closed form, so it has no training to study".into()))
    }
}

impl<T: Estimator> Fit for T {
    fn check(&self) -> Result<()> {
        self.check_settings()
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(self.declared_abilities())
    }

    fn uses_device(&self) -> bool {
        false
    }

    fn fits_through_noise(&self) -> bool {
        self.estimates_through_noise()
    }

    fn fit(&self, data: &Split, context: &Context) -> Result<Fitted> {
        self.check_settings()?;
        context.cancel().check()?;
        let mut without_device = EstimatorContext::quiet(context.seed);
        without_device.progress = context.progress;
        without_device.cancel = context.cancel().clone();
        self.estimate(data, &without_device)
    }
}

/// The settings that `file` was saved with, changed by `overrides`, which may name only the `changeable` ones.
pub fn restored_settings<T>(file: &ModelFile, overrides: &Overrides, changeable: &[&str]) -> Result<T>
where
    T: Fit + Default + Serialize + DeserializeOwned,
{
    let settings: T = file.settings_as(overrides, changeable)?;
    settings.check().map(|()| settings)
}
