//! How often is the diagnosis right, on records whose nature is known?

use std::collections::BTreeMap;

use pfnn_chaos::Answer;
use pfnn_core::{
    Error, Result, Seed, System,
    settings::{self, Overrides},
};
use pfnn_io::{Array, Loaded};
use pfnn_nn::Context;
use pfnn_results::Scores;
use pfnn_stats::Lyapunov;
use pfnn_workflow::DiagnosisRun;
use serde::{Deserialize, Serialize};

use super::{
    Study,
    simulated::{self, Source},
};
use crate::{Registry, costs::Stopwatch};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    /// The records that are run; all, if it is empty.
    only: Vec<String>,
    /// The length of those records that name none.
    frames: usize,
    systems: BTreeMap<String, String>,
    chaotic: BTreeMap<String, Recipe>,
    #[serde(rename = "not-chaotic")]
    not_chaotic: BTreeMap<String, Recipe>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Recipe {
    system: String,
    parameters: Overrides,
    /// For some variables, the deviation of the noise that drives them at each step.
    kicks: BTreeMap<String, f64>,
    /// The variables that are measured; all, if it is empty.
    seen: Vec<String>,
    /// That of the measurement, as a share of each variable's deviation.
    noise: f64,
    frames: Option<usize>,
}

/// One record of the study.
pub(super) struct KnownRecord {
    name: String,
    is_chaotic: bool,
    recipe: Recipe,
    frames: usize,
    source: Source,
    system: Box<dyn System>,
}

/// The records that `table` lists, with the chaotic ones first.
pub(super) fn records(table: &Overrides, registry: &Registry) -> Result<Vec<KnownRecord>> {
    let Table { only, frames, systems, chaotic, not_chaotic } = serde_json::from_value(table.clone().into())
        .map_err(|error| Error::Setting(format!("diagnosis: {error}")))?;
    let names = || chaotic.keys().chain(not_chaotic.keys());
    if let Some(name) = only.iter().find(|name| !names().any(|known| known == *name)) {
        return Err(settings::unknown("record", name, names()));
    }
    let mut records = Vec::new();
    for (is_chaotic, recipes) in [(true, chaotic), (false, not_chaotic)] {
        for (name, recipe) in recipes.into_iter().filter(|(name, _)| only.is_empty() || only.contains(name)) {
            let frames = recipe.frames.unwrap_or(frames);
            settings::within("frames", frames, 1..=1_000_000)?;
            settings::within("noise", recipe.noise, 0.0..=10.0)?;
            let source = Source::new(&recipe.system, &systems);
            let system = source.build(registry, &recipe.parameters)?;
            records.push(KnownRecord { name, is_chaotic, recipe, frames, source, system });
        }
    }
    Ok(records)
}

impl KnownRecord {
    fn true_exponent(&self) -> Result<f64> {
        let search = Lyapunov { transient: 1000, steps: 50_000, ..Lyapunov::default() };
        let starts = self.system.initial_states(16, Seed(0))?;
        Ok(search.measure(&*self.system, &starts, Seed(0))?.exponents[0])
    }
}

impl Study for KnownRecord {
    fn rows(&self) -> Vec<(String, String)> {
        vec![(if self.is_chaotic { "chaotic" } else { "not-chaotic" }.into(), self.name.clone())]
    }

    fn settings(&self) -> Overrides {
        let mut settings = settings::to_overrides(&self.recipe);
        settings.extend(settings::to_overrides(&self.source));
        settings.insert("frames".into(), self.frames.into());
        Overrides::from_iter([(self.name.clone(), settings.into())])
    }

    fn uses_device(&self) -> bool {
        false
    }

    fn run(&self, registry: &Registry, context: &Context) -> Result<Vec<Scores>> {
        let Recipe { kicks, seen, noise, .. } = &self.recipe;
        let seed = context.seed.derive(&self.name);
        let orbit = simulated::orbit(&*self.system, self.frames, kicks, seed)?;
        let truth = if seen.is_empty() { orbit } else { orbit.pick(seen, 0)? };
        let record = simulated::measured(&truth, *noise, seed.derive("measurements"))?;

        let mut scores = Scores::default();
        // So that other programs can be tried on the same record.
        let shape = vec![record.total_frames(), record.frame_len()];
        scores.draw("record", Array { shape, values: record.series().concat() });
        scores.set("dt", record.dt.unwrap_or(1.0));

        let stopwatch = Stopwatch::start();
        let found = DiagnosisRun::default().run(registry, &Loaded::from(record).into(), context, &|_| {})?;
        scores.extend(stopwatch.training_costs(0.0));
        let [low, high] = found.interval;
        scores.set("called_chaotic", f64::from(found.answer == Answer::Chaotic));
        scores.set("called_not_chaotic", f64::from(found.answer == Answer::NotChaotic));
        scores.set("lyapunov_max", found.lyapunov_max);
        scores.set("lyapunov_low", low);
        scores.set("lyapunov_high", high);
        if self.is_chaotic {
            let truth = self.true_exponent()?;
            scores.set("lyapunov_true", truth);
            scores.set("interval_holds", f64::from(low <= truth && truth <= high));
        }
        context.note(found.headline());
        Ok(vec![scores])
    }
}
