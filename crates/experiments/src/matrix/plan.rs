//! From a profile to checked jobs, before any work is done.

use pfnn_core::{
    Error, Result,
    settings::{self, Overrides},
};
use pfnn_nn::Fit;
use serde_json::{Value, json};

use super::profile::{DataSizes, Profile, RowSection};
use crate::{BuiltSystem, Protocol, Registry};

/// The rows that need no training, and that every table ends with.
pub(super) const REFERENCES: [&str; 3] = ["persistence", "climatology", "truth"];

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
    pub rows: Vec<(String, Overrides)>,
}

fn layered<'a>(layers: impl IntoIterator<Item = Option<&'a Overrides>>) -> Overrides {
    layers.into_iter().flatten().flat_map(Overrides::clone).collect()
}

impl SystemPlan {
    pub fn new(registry: &Registry, profile: &Profile, name: &str) -> Result<Self> {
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
        profile
            .model
            .keys()
            .chain(section.model.keys())
            .try_for_each(|model| registry.model(model).map(drop))?;

        let mut trainings: Vec<TrainingPlan> = Vec::new();
        for row in profile.models.iter().filter(|row| !REFERENCES.contains(&row.as_str())) {
            let plain = || RowSection { model: row.clone(), ..RowSection::default() };
            let RowSection { mut model, settings, mut rollout } =
                profile.row.get(row).cloned().unwrap_or_else(plain);
            if let Some((base, variant)) = registry.model(&model)?.variant_of() {
                if profile.model.contains_key(&model) || section.model.contains_key(&model) {
                    return Err(Error::Setting(format!(
                        "`{model}` uses the weights of `{base}`; change the settings of that"
                    )));
                }
                (model, rollout) = (base.clone(), layered([Some(variant), Some(&rollout)]));
            }
            let overrides = layered([profile.model.get(&model), section.model.get(&model), Some(&settings)]);
            let (fit, settings) = registry.model(&model)?.configure(&overrides)?;
            match trainings.iter_mut().find(|known| known.model == model && known.settings == settings) {
                Some(known) => known.rows.push((row.clone(), rollout)),
                None => {
                    trainings.push(TrainingPlan { model, fit, settings, rows: vec![(row.clone(), rollout)] })
                }
            }
        }
        let delays = trainings.iter().filter_map(|training| training.settings.get("delays")?.as_u64());
        Ok(Self {
            name: name.into(),
            built,
            data,
            protocol,
            history: delays.max().unwrap_or(1) as usize,
            trainings,
        })
    }

    /// All that a cell of this system depends on, apart from its model and seed.
    pub fn settings(&self) -> Value {
        json!({ "system": self.built.provenance, "data": self.data, "evaluation": self.protocol, "history": self.history })
    }
}

impl TrainingPlan {
    /// The same for the model of a row with these `rollout` settings.
    pub fn settings(&self, rollout: &Overrides) -> Value {
        json!({ "model": self.model, "settings": self.settings, "rollout": rollout })
    }
}
