//! Does corrupting the data make training less stable? Small perceptrons learn Lorenz 63's flow.

use std::collections::BTreeMap;

use pfnn_core::{
    Dynamics, Result, Seed,
    settings::{self, Overrides},
};
use pfnn_nn::Context;
use pfnn_results::Scores;
use pfnn_systems::Lorenz63;
use serde_json::Value;

use super::Study;
use crate::{Registry, Stability};

const HIDDEN: [usize; 2] = [32, 32];
const MEAN: [f64; 3] = [0.0, 0.0, 23.5];
const DEVIATION: [f64; 3] = [7.9, 9.0, 8.6];

/// Settings of the training, by their name.
pub(super) struct StabilityStudy(BTreeMap<String, Stability>);

/// Independent states of the attractor, each with the state 0.1 later, in standard units.
fn examples(count: usize, seed: Seed) -> Result<Vec<[[f64; 3]; 2]>> {
    let (system, mut random) = (Lorenz63 { dt: 0.1, ..Lorenz63::default() }.build()?, seed.random());
    let starts = [0.0, 0.0, 25.0].repeat(count).into_iter().map(|centre| centre + 5.0 * random.normal());
    let (mut states, mut frames) = (system.lift(&starts.collect::<Vec<_>>())?, vec![0.0; count * 6]);
    system.advance(&mut states, 199, None)?;
    system.advance(&mut states, 2, Some(&mut frames))?;
    let standard = |frame: &[f64]| std::array::from_fn(|axis| (frame[axis] - MEAN[axis]) / DEVIATION[axis]);
    Ok(frames.chunks_exact(6).map(|pair| [standard(&pair[..3]), standard(&pair[3..])]).collect())
}

impl StabilityStudy {
    /// Each table in `table` is a setting, laid over the plain keys beside it.
    pub fn new(table: &Overrides) -> Result<Self> {
        let (tables, shared): (Overrides, Overrides) =
            table.clone().into_iter().partition(|(_, value)| value.is_object());
        let base = settings::apply(Stability::default(), &shared)?;
        let setting = |(name, own): (String, Value)| {
            let stability = settings::apply(base.clone(), &own.as_object().cloned().unwrap_or_default())?;
            stability.check().map(|()| (name, stability))
        };
        tables.into_iter().map(setting).collect::<Result<_>>().map(Self)
    }
}

impl Study for StabilityStudy {
    fn rows(&self) -> Vec<(String, String)> {
        self.0
            .iter()
            .flat_map(|(name, setting)| std::iter::repeat(name.clone()).zip(setting.row_names()))
            .collect()
    }

    fn settings(&self) -> Overrides {
        settings::to_overrides(&self.0)
    }

    fn uses_device(&self) -> bool {
        true
    }

    fn run(&self, _: &Registry, context: &Context) -> Result<Vec<Scores>> {
        let draw = |count| examples(count, context.seed.derive("examples"));
        let all = self.0.values().map(|setting| setting.run_perceptrons(&HIDDEN, draw, context));
        Ok(all.collect::<Result<Vec<_>>>()?.concat())
    }
}
