//! The settings that follow from the data alone, before any fit.

use pfnn_core::{Result, Split, Trajectories, settings::Overrides};
use pfnn_learn::{Ability, Adapter};
use pfnn_nn::Context;
use pfnn_stats::{delay_count, settling_time};

use crate::{Configured, ModelKind};

pub(super) struct Choices<'a> {
    pub kind: &'a ModelKind,
    /// What the user has set, which is never changed.
    given: &'a Overrides,
    /// The model with those and its defaults.
    pub model: Configured,
    /// What the user has set, and what has been chosen since.
    pub settings: Overrides,
    /// The frames that one step of the model spans. Its settings count in those steps.
    pub spacing: usize,
}

impl<'a> Choices<'a> {
    pub fn new(kind: &'a ModelKind, given: &'a Overrides) -> Result<Self> {
        Ok(Self { kind, given, model: kind.configured(given)?, settings: given.clone(), spacing: 1 })
    }

    /// The same model, with nothing chosen yet.
    pub fn afresh(&self) -> Result<Self> {
        Self::new(self.kind, self.given)
    }

    /// The same model, with what has been chosen so far.
    pub fn copied(&self) -> Result<Self> {
        Ok(Self { settings: self.settings.clone(), spacing: self.spacing, ..self.afresh()? })
    }

    /// Sets the setting that controls `ability`, if the model has that.
    pub fn set(&mut self, ability: Ability, value: usize) {
        if let Some(setting) = self.model.abilities.setting(ability) {
            self.settings.insert(setting.into(), value.into());
        }
    }

    /// Takes those settings for a noisy record like `data` that the user has left open.
    pub fn choose_for_noise(&mut self, data: &Trajectories) -> Result<()> {
        let beginning = data.select(|_, _| 0..1);
        let (fit, _) = self.kind.configure(&self.settings)?;
        let mut suited = fit.settings_for_noise(Adapter::shown(&beginning, 1, 1)?.layout());
        suited.retain(|name, _| !self.given.contains_key(name));
        self.settings.extend(suited);
        Ok(())
    }

    /// The setting that controls `ability`, if the model has that and the user has left it open.
    pub fn open_setting(&self, ability: Ability) -> Option<&'static str> {
        self.model.abilities.setting(ability).filter(|&setting| !self.given.contains_key(setting))
    }

    pub fn is_given(&self, ability: Ability) -> bool {
        self.model.abilities.has(ability) && self.open_setting(ability).is_none()
    }

    /// The given or the default value of that setting.
    pub fn number(&self, ability: Ability) -> Option<f64> {
        self.model.abilities.number(ability, &self.model.settings)
    }

    pub fn count(&self, ability: Ability) -> Option<usize> {
        self.model.abilities.count(ability, &self.model.settings)
    }

    /// The frames at the start of each trajectory of `data` that are its transient.
    pub fn transient_of(&self, data: &Trajectories) -> usize {
        self.count(Ability::Transient)
            .map_or_else(|| settling_time(data), |steps| steps.saturating_mul(self.spacing))
    }

    /// The steps that make a state, if the validation data turns out to have room for them.
    pub fn wanted_delays(&self, data: &Trajectories) -> Result<usize> {
        self.delays_by(delay_count, data)
    }

    /// The same by another `rule`.
    pub fn delays_by(&self, rule: fn(&Trajectories) -> usize, data: &Trajectories) -> Result<usize> {
        let least = self.count(Ability::Delays).unwrap_or(1);
        if self.open_setting(Ability::Delays).is_none() {
            return Ok(least);
        }
        let transient = self.transient_of(data);
        let settled = data.select(|_, len| transient..len);
        // A second phase would have the first for its analogue.
        Ok(least.max(rule(&*Adapter::shown(&settled, self.spacing, 1)?)))
    }

    pub fn choose_delays(&mut self, wanted: usize, split: &Split, context: &Context) {
        let Some(setting) = self.open_setting(Ability::Delays) else { return };
        let room = (split.validation.lengths().max().unwrap_or(0) / self.spacing / 2).max(1);
        if room < wanted {
            context.note(format!("delays: {room}; the validation data is too short for {wanted}"));
        } else {
            context.note(format!("delays: {wanted}"));
        }
        self.settings.insert(setting.into(), wanted.min(room).into());
    }

    /// Tells the model of a `transient` of so many frames. One whose default is a rule of its own keeps that rule,
    /// unless it sees each trajectory several times, which the rule would take for an ensemble.
    pub fn choose_transient(&mut self, transient: usize, context: &Context) {
        let Some(setting) = self.open_setting(Ability::Transient) else { return };
        let is_unset = self.model.settings.get(setting).is_some_and(|value| value.is_null());
        if is_unset {
            context.note(format!("transient: {transient} frames"));
        }
        if is_unset || self.spacing > 1 {
            self.set(Ability::Transient, transient.div_ceil(self.spacing));
        }
    }
}
