//! What a kind of model can do, so that nothing need guess it from the names of its settings.

use std::collections::BTreeMap;

use pfnn_core::settings::Overrides;
use serde_json::Value;

/// Something that a model can do, and that one of its settings controls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Ability {
    /// Its state can span several frames. Unless the user sets their number, it is chosen from the data.
    Delays,
    /// It treats the first frames of each trajectory as a transient. If the setting is unset (`None`), their
    /// number is chosen from the data.
    Transient,
    /// It can skip the first frames of each trajectory, but does so only when the user asks.
    Skip,
    /// It has a ridge penalty. Unless the user sets it, stiffer ones are tried on the validation data.
    Ridge,
    /// It can train with noise on its inputs, in deviations. Unless the user sets it, a model with faulty long
    /// roll-outs is fitted again with more.
    Noise,
    /// The same, but the fit searches for the noise itself when the setting is unset.
    OwnNoiseSearch,
    /// It trains in so many steps, and so can take streamed data block by block.
    Steps,
    /// Each of those steps takes so many samples.
    Batch,
    /// It is fitted in closed form to at most so many samples.
    Samples,
    /// With a weight above 0 it learns from the true Jacobian, and so knows the equations.
    JacobianWeight,
    /// It chooses among terms, which include those of the built-in systems' equations. The setting adds further ones.
    Terms,
}

impl Ability {
    /// What the built-in models call the setting.
    pub fn usual_setting(self) -> &'static str {
        match self {
            Self::Delays => "delays",
            Self::Transient => "transient",
            Self::Skip => "skip",
            Self::Ridge => "ridge",
            Self::Noise | Self::OwnNoiseSearch => "noise",
            Self::Steps => "steps",
            Self::Batch => "batch",
            Self::Samples => "samples",
            Self::JacobianWeight => "jacobian_weight",
            Self::Terms => "terms",
        }
    }
}

/// The abilities that a kind of model declares, each with the name of the setting that controls it.
///
/// ```
/// use pfnn_learn::{Abilities, Ability};
///
/// let abilities = Abilities::of(&[Ability::Ridge]).with(Ability::Delays, "lags");
/// assert_eq!(abilities.setting(Ability::Delays), Some("lags"));
/// assert!(!abilities.has(Ability::Noise));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    settings: BTreeMap<Ability, &'static str>,
}

impl Abilities {
    /// These `abilities`, under their [usual settings](Ability::usual_setting).
    pub fn of(abilities: &[Ability]) -> Self {
        Self { settings: abilities.iter().map(|&ability| (ability, ability.usual_setting())).collect() }
    }

    /// Adds an `ability` that the named `setting` controls.
    pub fn with(mut self, ability: Ability, setting: &'static str) -> Self {
        self.settings.insert(ability, setting);
        self
    }

    /// Takes an `ability` away.
    pub fn without(mut self, ability: Ability) -> Self {
        self.settings.remove(&ability);
        self
    }

    /// The `declared` abilities of a model with these `settings`.
    ///
    /// A model from outside this workspace need not declare any. It then has each ability whose usual setting
    /// it has, as such models were promised.
    pub fn resolve(declared: Option<Self>, settings: &Overrides) -> Self {
        use Ability::*;
        declared.unwrap_or_else(|| {
            let has_noise_level = settings.get(Noise.usual_setting()).is_some_and(Value::is_number);
            let noise = if has_noise_level { Noise } else { OwnNoiseSearch };
            let mut usual =
                Self::of(&[Delays, Transient, Skip, Ridge, noise, Steps, Batch, Samples, JacobianWeight]);
            usual.settings.retain(|_, setting| settings.contains_key(*setting));
            usual
        })
    }

    /// Whether `ability` is among them.
    pub fn has(&self, ability: Ability) -> bool {
        self.settings.contains_key(&ability)
    }

    /// The name of the setting that controls `ability`, if the model has it.
    pub fn setting(&self, ability: Ability) -> Option<&'static str> {
        self.settings.get(&ability).copied()
    }

    /// The names of all those settings.
    pub fn settings(&self) -> impl Iterator<Item = &'static str> {
        self.settings.values().copied()
    }

    /// The value of that setting among `settings`, if it is a number.
    pub fn number(&self, ability: Ability, settings: &Overrides) -> Option<f64> {
        settings.get(self.setting(ability)?)?.as_f64()
    }

    /// The same for a whole number.
    pub fn count(&self, ability: Ability, settings: &Overrides) -> Option<usize> {
        settings.get(self.setting(ability)?)?.as_u64()?.try_into().ok()
    }

    /// The ability to train with noise, whoever chooses its level.
    pub fn any_noise(&self) -> Option<Ability> {
        [Ability::Noise, Ability::OwnNoiseSearch].into_iter().find(|&ability| self.has(ability))
    }

    /// Whether a model with these `settings` learns from the true Jacobian.
    pub fn knows_equations(&self, settings: &Overrides) -> bool {
        self.number(Ability::JacobianWeight, settings).is_some_and(|weight| weight > 0.0)
    }
}
