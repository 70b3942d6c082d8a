//! Records of systems whose behaviour is known, as they might be measured.

use std::collections::BTreeMap;

use pfnn_core::{
    Result, Seed, System, Trajectories,
    settings::{self, Overrides},
};
use serde::{Deserialize, Serialize};

use crate::Registry;

/// The frames in which an orbit reaches its attractor.
const SPIN_UP: usize = 1000;

/// A system that a study names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Source {
    /// A registered system, or else one that has its `equations` here.
    pub system: String,
    /// The text of a system's file.
    pub equations: Option<String>,
}

impl Source {
    /// The system `name`, which may be among those that a study has `defined`.
    pub fn new(name: &str, defined: &BTreeMap<String, String>) -> Self {
        Self { system: name.into(), equations: defined.get(name).cloned() }
    }

    /// Its name and its settings, as the registry takes them.
    pub fn with(&self, parameters: &Overrides) -> (String, Overrides) {
        let mut parameters = parameters.clone();
        let Some(text) = &self.equations else { return (self.system.clone(), parameters) };
        parameters.insert("source".into(), text.clone().into());
        (format!("{}.toml", self.system), parameters)
    }

    pub fn build(&self, registry: &Registry, parameters: &Overrides) -> Result<Box<dyn System>> {
        let (name, parameters) = self.with(parameters);
        Ok(registry.system(&name, &parameters)?.system)
    }
}

/// One orbit of so many `frames`. After each step, the variables in `kicks` get noise of that deviation.
pub(super) fn orbit(
    system: &dyn System,
    frames: usize,
    kicks: &BTreeMap<String, f64>,
    seed: Seed,
) -> Result<Trajectories> {
    let layout = system.layout();
    if let Some(name) = kicks.keys().find(|name| !layout.variables.contains(name)) {
        return Err(settings::unknown("variable", name, &layout.variables));
    }
    let kicks = Vec::from_iter(layout.variables.iter().map(|name| kicks.get(name).copied().unwrap_or(0.0)));
    let mut random = seed.derive("kicks").random();
    let mut states = system.initial_states(1, seed)?;
    let mut values = vec![0.0; (SPIN_UP + frames) * layout.frame_len()];
    for frame in values.chunks_exact_mut(layout.frame_len()) {
        system.advance(&mut states, 1, Some(frame))?;
        frame.iter_mut().zip(kicks.iter().cycle()).for_each(|(value, kick)| *value += kick * random.normal());
        states = system.lift(frame)?;
    }
    let orbit = Trajectories::new(layout.clone(), vec![values], system.dt())?;
    Ok(orbit.select(|_, len| SPIN_UP..len))
}

/// `truth` with white noise of this `share` of each variable's deviation. Inputs stay exact.
pub(super) fn measured(truth: &Trajectories, share: f64, seed: Seed) -> Result<Trajectories> {
    let layout = truth.layout();
    let (_, deviations) = truth.moments();
    let mut random = seed.random();
    let mut series = truth.series().to_vec();
    for (value, channel) in series.iter_mut().flatten().zip((0..layout.channels()).cycle()) {
        if !layout.is_input(channel) {
            *value += share * deviations[channel] * random.normal();
        }
    }
    Trajectories::new(layout.clone(), series, truth.dt)
}
