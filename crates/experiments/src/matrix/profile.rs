//! The TOML that describes an experiment; `docs/experiments.md` explains the keys.

use std::collections::BTreeMap;

use pfnn_core::{
    Error, Result,
    settings::{self, Overrides},
};
use serde::{Deserialize, Serialize};

const PROFILES: [(&str, &str); 3] = [
    ("paper", include_str!("../../data/profiles/paper.toml")),
    ("smoke", include_str!("../../data/profiles/smoke.toml")),
    ("standard", include_str!("../../data/profiles/standard.toml")),
];
const STUDIES: [(&str, &str); 15] = [
    ("seeds", include_str!("../../data/studies/seeds.toml")),
    ("budget", include_str!("../../data/studies/budget.toml")),
    ("kolmogorov", include_str!("../../data/studies/kolmogorov.toml")),
    ("measured", include_str!("../../data/studies/measured.toml")),
    ("diagnosis", include_str!("../../data/studies/diagnosis.toml")),
    ("tipping", include_str!("../../data/studies/tipping.toml")),
    ("stability", include_str!("../../data/studies/stability.toml")),
    ("transport", include_str!("../../data/studies/transport.toml")),
    ("jacobian", include_str!("../../data/studies/jacobian.toml")),
    ("ablation", include_str!("../../data/studies/ablation.toml")),
    ("search", include_str!("../../data/studies/search.toml")),
    ("equations", include_str!("../../data/studies/equations.toml")),
    ("ingredients", include_str!("../../data/studies/ingredients.toml")),
    ("records", include_str!("../../data/studies/records.toml")),
    ("reencode", include_str!("../../data/studies/reencode.toml")),
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Profile {
    pub systems: Vec<String>,
    pub models: Vec<String>,
    /// Registered models that are scored by [`Protocol::brief`](crate::Protocol::brief).
    pub brief: Vec<String>,
    /// Those of them that take the endurance test all the same.
    pub enduring: Vec<String>,
    pub data: Overrides,
    pub evaluation: Overrides,
    pub model: BTreeMap<String, Overrides>,
    pub system: BTreeMap<String, SystemSection>,
    /// Rows that are not simply a registered model.
    pub row: BTreeMap<String, RowSection>,
    /// The settings of the study of that name, which it then is.
    pub transport: Option<Overrides>,
    pub stability: Option<Overrides>,
    pub measured: Option<Overrides>,
    pub diagnosis: Option<Overrides>,
    pub tipping: Option<Overrides>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SystemSection {
    /// The registered system, if the section has a name of its own.
    pub kind: Option<String>,
    /// Registered models that are not run here.
    pub without: Vec<String>,
    pub parameters: Overrides,
    pub data: Overrides,
    pub evaluation: Overrides,
    pub model: BTreeMap<String, Overrides>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RowSection {
    /// The registered model.
    pub model: String,
    /// Changes to its settings for training.
    pub settings: Overrides,
    /// Factors on its settings, applied last.
    pub scale: BTreeMap<String, f64>,
    /// Changes after training. Rows that differ only in these share their weights.
    pub rollout: Overrides,
}

/// How many trajectories of how many frames are simulated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct DataSizes {
    pub train: usize,
    pub validation: usize,
    pub frames: usize,
    pub test: usize,
    pub test_frames: usize,
    pub seed: u64,
}

impl Default for DataSizes {
    fn default() -> Self {
        Self { train: 100, validation: 10, frames: 1000, test: 100, test_frames: 1200, seed: 0 }
    }
}

impl DataSizes {
    /// The least that every model can be trained and scored on.
    pub fn minimal(&self) -> Self {
        Self { train: 2, validation: 1, frames: 80, test: 2, test_frames: 80, seed: self.seed }
    }
}

fn built_in(kind: &str, name: &str, known: &[(&str, &str)]) -> Result<Overrides> {
    let found = known.iter().find(|(known, _)| *known == name);
    let (_, text) = found.ok_or_else(|| settings::unknown(kind, name, known.iter().map(|(name, _)| name)))?;
    toml::from_str(text).map_err(|error| Error::Setting(format!("{kind} `{name}`: {}", error.message())))
}

/// The key under which a built-in study may ask for several seeds.
const SEEDS: &str = "seeds";

/// The seeds of a built-in `study`, if it names a number.
pub(super) fn seeds_of(study: &str) -> Option<u64> {
    built_in("study", study, &STUDIES).ok()?.get(SEEDS)?.as_u64()
}

impl Profile {
    /// The built-in `profile`, then the `study` and its changes for that profile, then each of `changes`.
    pub fn resolve(profile: &str, study: Option<&str>, changes: &[Overrides]) -> Result<Self> {
        let mut merged = built_in("profile", profile, &PROFILES)?;
        if let Some(study) = study {
            let mut study = built_in("study", study, &STUDIES)?;
            study.remove(SEEDS);
            let sized = study.remove("profile").and_then(|sizes| sizes.get(profile)?.as_object().cloned());
            [study, sized.unwrap_or_default()]
                .into_iter()
                .for_each(|layer| settings::merge(&mut merged, layer));
        }
        changes.iter().for_each(|layer| settings::merge(&mut merged, layer.clone()));
        serde_json::from_value(merged.into()).map_err(|error| Error::Setting(format!("profile: {error}")))
    }

    pub fn study_tables(&self) -> crate::studies::Tables<'_> {
        [
            ("transport", &self.transport),
            ("stability", &self.stability),
            ("measured", &self.measured),
            ("diagnosis", &self.diagnosis),
            ("tipping", &self.tipping),
        ]
    }

    /// Gives each system that is a file the stem of that file as its name.
    pub fn name_system_files(&mut self) {
        for name in self.systems.iter_mut().filter(|name| pfnn_workflow::is_system_file(name)) {
            let stem =
                std::path::Path::new(name).file_stem().unwrap_or_default().to_string_lossy().to_string();
            self.system.entry(stem.clone()).or_default().kind = Some(name.clone());
            *name = stem;
        }
    }
}
