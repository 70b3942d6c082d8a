//! The settings that follow from the data alone, before any fit.

use pfnn_core::{Result, Split, Trajectories, settings::Overrides};
use pfnn_learn::Ability;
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
}

impl<'a> Choices<'a> {
    pub fn new(kind: &'a ModelKind, given: &'a Overrides) -> Result<Self> {
        Ok(Self { kind, given, model: kind.configured(given)?, settings: given.clone() })
    }

    /// The setting that controls `ability`, if the model has that and the user has left it open.
    pub fn open_setting(&self, ability: Ability) -> Option<&'static str> {
        self.model.abilities.setting(ability).filter(|&setting| !self.given.contains_key(setting))
    }

    /// The given or the default value of that setting.
    pub fn number(&self, ability: Ability) -> Option<f64> {
        self.model.abilities.number(ability, &self.model.settings)
    }

    pub fn count(&self, ability: Ability) -> Option<usize> {
        self.model.abilities.count(ability, &self.model.settings)
    }

    fn transient_of(&self, data: &Trajectories) -> usize {
        self.count(Ability::Transient).unwrap_or_else(|| settling_time(data))
    }

    /// The frames that make a state, if the validation data turns out to have room for them.
    pub fn wanted_delays(&self, data: &Trajectories) -> usize {
        let least = self.count(Ability::Delays).unwrap_or(1);
        if self.open_setting(Ability::Delays).is_none() {
            return least;
        }
        let transient = self.transient_of(data);
        least.max(delay_count(&data.select(|_, len| transient..len)))
    }

    pub fn choose_delays(&mut self, wanted: usize, split: &Split, context: &Context) {
        let Some(setting) = self.open_setting(Ability::Delays) else { return };
        let room = (split.validation.lengths().max().unwrap_or(0) / 2).max(1);
        if room < wanted {
            context.note(format!("delays: {room}; the validation data is too short for {wanted}"));
        } else {
            context.note(format!("delays: {wanted}"));
        }
        self.settings.insert(setting.into(), wanted.min(room).into());
    }

    /// The length of the transient of `train`. A model whose default is a rule of its own keeps that rule.
    pub fn choose_transient(&mut self, train: &Trajectories, context: &Context) -> usize {
        let transient = self.transient_of(train);
        if let Some(setting) = self.open_setting(Ability::Transient)
            && self.model.settings.get(setting).is_some_and(|value| value.is_null())
        {
            context.note(format!("transient: {transient} frames"));
            self.settings.insert(setting.into(), transient.into());
        }
        transient
    }
}
