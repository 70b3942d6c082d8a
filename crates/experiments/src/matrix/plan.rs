//! From a profile to checked jobs, before any work is done.

use std::collections::BTreeMap;

use pfnn_core::{
    Error, Layout, Result,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Ability};
use pfnn_nn::Fit;
use pfnn_results::REFERENCES;
use pfnn_workflow::Configured;
use serde_json::{Value, json};

use super::profile::{DataSizes, Profile, RowSection};
use crate::{BuiltSystem, Protocol, Registry};

pub(super) struct SystemPlan {
    pub name: String,
    pub built: BuiltSystem,
    pub data: DataSizes,
    pub protocol: Protocol,
    /// The most frames that any of its models starts from.
    pub history: usize,
    pub trainings: Vec<TrainingPlan>,
}

/// One set of weights, and the rows that are rolled out from it.
pub(super) struct TrainingPlan {
    pub model: String,
    pub fit: Box<dyn Fit>,
    pub settings: Overrides,
    pub abilities: Abilities,
    /// Whether its rows are scored briefly.
    pub brief: bool,
    /// Whether they take the endurance test all the same.
    pub enduring: bool,
    /// Whether the profile keeps it from this system.
    pub left_out: bool,
    pub rows: Vec<(String, Overrides)>,
}

fn layered<'a>(layers: impl IntoIterator<Item = Option<&'a Overrides>>) -> Overrides {
    layers.into_iter().flatten().flat_map(Overrides::clone).collect()
}

/// Multiplies the named `settings`; a whole number stays one.
fn scale(settings: &mut Overrides, factors: &BTreeMap<String, f64>) -> Result<()> {
    for (name, factor) in factors {
        let Some(Value::Number(number)) = settings.get(name) else {
            return Err(Error::Setting(format!(
                "`{name}` can be scaled only if it is a setting with a number"
            )));
        };
        let scaled = factor * number.as_f64().unwrap_or_default();
        settings[name] = if number.is_f64() { scaled.into() } else { (scaled.round() as u64).into() };
    }
    Ok(())
}

/// Lowers the whole-number setting that controls `ability` to `limit`, if the model has one.
pub(super) fn cap(settings: &mut Overrides, abilities: &Abilities, ability: Ability, limit: u64) {
    if let Some(name) = abilities.setting(ability)
        && settings.get(name).and_then(Value::as_u64).is_some_and(|value| value > limit)
    {
        settings[name] = limit.into();
    }
}

impl SystemPlan {
    /// With `max_steps`, the models keep their size while all else shrinks.
    pub fn new(registry: &Registry, profile: &Profile, name: &str, max_steps: Option<u64>) -> Result<Self> {
        let section = profile.system.get(name).cloned().unwrap_or_default();
        let built = registry.system(section.kind.as_deref().unwrap_or(name), &section.parameters)?;
        let data =
            settings::apply(DataSizes::default(), &layered([Some(&profile.data), Some(&section.data)]))?;
        for (name, count) in [
            ("train", data.train),
            ("validation", data.validation),
            ("frames", data.frames),
            ("test", data.test),
            ("test_frames", data.test_frames),
        ] {
            settings::within(name, count, 1..=pfnn_core::MAX_VALUES)?;
        }
        let protocol = Protocol::for_layout(built.system.layout());
        let protocol =
            settings::apply(protocol, &layered([Some(&profile.evaluation), Some(&section.evaluation)]))?;
        protocol.check()?;
        let (data, protocol) =
            if max_steps.is_some() { (data.minimal(), protocol.minimal()) } else { (data, protocol) };
        profile
            .model
            .keys()
            .chain(&profile.brief)
            .chain(&profile.enduring)
            .chain(&section.without)
            .chain(section.model.keys())
            .try_for_each(|model| registry.model(model).map(drop))?;

        let mut trainings: Vec<TrainingPlan> = Vec::new();
        for row in profile.models.iter().filter(|row| !REFERENCES.contains(&row.as_str())) {
            let plain = || RowSection { model: row.clone(), ..RowSection::default() };
            let RowSection { mut model, settings, scale: factors, mut rollout } =
                profile.row.get(row).cloned().unwrap_or_else(plain);
            if let Some((base, variant)) = registry.model(&model)?.variant_of() {
                if profile.model.contains_key(&model) || section.model.contains_key(&model) {
                    return Err(Error::Setting(format!(
                        "`{model}` uses the weights of `{base}`; change the settings of that"
                    )));
                }
                (model, rollout) = (base.clone(), layered([Some(variant), Some(&rollout)]));
            }
            let kind = registry.model(&model)?;
            let names = kind.stabilised_form_of().into_iter().chain([&*model]);
            let tables = names.flat_map(|name| [profile.model.get(name), section.model.get(name)]);
            let overrides = layered(tables.chain([Some(&settings)]));
            let Configured { mut settings, abilities, .. } = kind.configured(&overrides)?;
            scale(&mut settings, &factors)?;
            if let Some(steps) = max_steps {
                cap(&mut settings, &abilities, Ability::Steps, steps);
                cap(&mut settings, &abilities, Ability::Batch, 4);
            }
            let Configured { fit, settings, abilities, .. } = kind.configured(&settings)?;
            let (brief, left_out) = (profile.brief.contains(&model), section.without.contains(&model));
            let enduring = brief && profile.enduring.contains(&model);
            match trainings.iter_mut().find(|known| known.model == model && known.settings == settings) {
                Some(known) => known.rows.push((row.clone(), rollout)),
                None => trainings.push(TrainingPlan {
                    model,
                    fit,
                    settings,
                    abilities,
                    brief,
                    enduring,
                    left_out,
                    rows: vec![(row.clone(), rollout)],
                }),
            }
        }
        let delays =
            trainings.iter().filter_map(|plan| plan.abilities.count(Ability::Delays, &plan.settings));
        Ok(Self { name: name.into(), built, data, protocol, history: delays.max().unwrap_or(1), trainings })
    }

    /// All that a cell of this system depends on, apart from its model and seed.
    pub fn settings(&self) -> Value {
        // History that the transient can supply moves no forecast.
        let history = self.history.saturating_sub(self.protocol.transient.unwrap_or(0)).max(1);
        json!({ "system": self.built.provenance, "data": self.data, "evaluation": self.protocol, "history": history })
    }
}

impl TrainingPlan {
    /// How its rows are scored, where the `full` protocol holds for frames of `layout`.
    pub fn protocol(&self, full: &Protocol, layout: &Layout) -> Protocol {
        let mut protocol = if self.brief { full.brief(layout) } else { full.clone() };
        if self.enduring {
            protocol.endurance_steps = full.endurance_steps;
        }
        protocol
    }

    /// All that its weights depend on in `system`, apart from the seed and the hardware.
    pub fn weight_settings(&self, system: &SystemPlan) -> Value {
        let DataSizes { train, validation, frames, seed, .. } = system.data;
        let data = json!({ "train": train, "validation": validation, "frames": frames, "seed": seed });
        json!({ "system": system.built.provenance, "data": data, "model": self.model, "settings": self.settings })
    }

    /// The same for the model of a row with these `rollout` settings.
    pub fn settings(&self, rollout: &Overrides) -> Value {
        let mut all = json!({ "model": self.model, "settings": self.settings, "rollout": rollout });
        let marks = [("brief", self.brief), ("enduring", self.enduring), ("left_out", self.left_out)];
        for (name, _) in marks.iter().filter(|(_, set)| *set) {
            all[name] = true.into();
        }
        all
    }
}
