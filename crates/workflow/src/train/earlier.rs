//! Going on from a saved model.

use pfnn_core::{Error, Result, settings::Overrides};
use pfnn_learn::{Ability, ModelFile};

use super::{Learning, TrainingRun};
use crate::Registry;

impl TrainingRun {
    /// A run that goes on from the weights of an `earlier` model, with its settings apart from these `changes`. The
    /// steps and the noise are chosen afresh. Fails for a kind of model that has no weights to go on from.
    pub fn from_model(earlier: ModelFile, changes: Overrides, registry: &Registry) -> Result<Self> {
        let kind = registry.model(&earlier.model)?;
        let model = kind.configured(&earlier.settings)?;
        if !model.fit.can_continue() {
            return Err(Error::Setting(format!(
                "`{}` is fitted in one go, so option `from` has nothing to go on from; train it afresh on all the data",
                earlier.model
            )));
        }
        let mut settings = earlier.settings.clone();
        for ability in [Ability::Steps, Ability::Noise, Ability::OwnNoiseSearch] {
            model.abilities.setting(ability).and_then(|setting| settings.remove(setting));
        }
        // Found afresh, it could add an operator that the weights lack, or drop one that they have.
        if let Some((setting, found)) =
            model.abilities.setting(Ability::Transient).zip(earlier.findings.get("transient"))
        {
            settings.insert(setting.into(), found.clone());
        }
        settings.extend(changes);
        let learning = Learning { model: earlier.model.clone(), settings, ..Learning::default() };
        Ok(Self { earlier: Some(earlier), ..learning.into() })
    }
}
