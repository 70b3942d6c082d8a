//! A simulated system as it might be measured, with the truth kept aside.

use pfnn_core::{
    Layout, Random, Result, Seed, System, Trajectories,
    settings::{self, Overrides},
};
use pfnn_systems::{Lanes, Ode, Timing};
use serde::{Deserialize, Serialize};

use crate::Registry;

/// The frames in which an orbit reaches the attractor.
pub(super) const SPIN_UP: usize = 1000;
/// The measured frames that each forecast starts from.
pub(super) const HISTORY: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Case {
    pub model: String,
    /// Of the model.
    pub settings: Overrides,
    /// A registered system, or `thomas`.
    system: String,
    parameters: Overrides,
    /// The length of the record that is learned from.
    frames: usize,
    /// As a share of each variable's deviation.
    noise: f64,
    /// The share of the values that are missing.
    missing: f64,
    /// The variables that are measured; all, if it is empty.
    seen: Vec<String>,
    /// The number of forecasts, and their steps.
    starts: usize,
    pub lead: usize,
    /// The size of the ensemble of the filter that has the true equations.
    pub limit_members: usize,
    pub most_seeds: Option<usize>,
}

/// Thomas' attractor, x' = sin y - 0.18 x and so on in a cycle: a law that is no polynomial.
fn thomas() -> Result<Box<dyn System>> {
    let field = |state: &[Lanes], rate: &mut [Lanes]| {
        for axis in 0..3 {
            rate[axis] = state[(axis + 1) % 3].map(f64::sin) - 0.18 * state[axis];
        }
    };
    Ok(Box::new(Ode::new(Layout::new(vec![], &["x", "y", "z"]), Timing::new(0.1, 0.5)?, field)?))
}

/// One draw of a case. Its trajectories have every variable of the system.
pub(super) struct Draw<'a> {
    case: &'a Case,
    /// For each variable, its true deviation, and that of its noise.
    pub deviations: Vec<f64>,
    pub noise: Vec<f64>,
    /// The record to learn from.
    pub record: Measured,
    /// What the forecasts start from, and what followed, on other orbits than the record's.
    pub pasts: Measured,
    pub futures: Measured,
}

pub(super) struct Measured {
    pub truth: Trajectories,
    /// With noise, and with NaN where a value is missing or not seen.
    pub values: Trajectories,
}

impl Case {
    /// Checks the settings and makes the solver.
    pub fn build(&self, registry: &Registry) -> Result<Box<dyn System>> {
        settings::positive("noise", self.noise)?;
        settings::within("missing", self.missing, 0.0..=0.9)?;
        for (name, count) in [("frames", self.frames), ("starts", self.starts), ("lead", self.lead)] {
            settings::within(name, count, 1..=1_000_000)?;
        }
        settings::within("most_seeds", self.most_seeds.unwrap_or(1), 1..=1000)?;
        registry.model(&self.model)?.configured(&self.settings)?;
        let system = match self.system.as_str() {
            "thomas" => thomas()?,
            name => registry.system(name, &self.parameters)?.system,
        };
        let variables = &system.layout().variables;
        match self.seen.iter().find(|name| !variables.contains(name)) {
            Some(name) => Err(settings::unknown("variable", name, variables)),
            None => Ok(system),
        }
    }

    pub fn draw(&self, system: &dyn System, seed: Seed) -> Result<Draw<'_>> {
        let orbits = |name, count, frames| -> Result<Trajectories> {
            let starts = system.initial_states(count, seed.derive(name))?;
            Ok(pfnn_core::simulate(system, starts, SPIN_UP + frames)?.select(|_, len| SPIN_UP..len))
        };
        let orbit = orbits("record", 1, self.frames)?;
        let tests = orbits("tests", self.starts, HISTORY + self.lead)?;
        let (_, deviations) = orbit.moments();
        let noise = Vec::from_iter(deviations.iter().map(|deviation| self.noise * deviation));
        let mut random = seed.derive("measurements").random();
        let mut measure = |truth| self.measure(truth, &noise, &mut random);
        let record = measure(orbit)?;
        let pasts = measure(tests.select(|_, _| 0..HISTORY))?;
        let futures = measure(tests.select(|_, len| HISTORY..len))?;
        Ok(Draw { case: self, deviations, noise, record, pasts, futures })
    }

    fn is_seen(&self, variable: &String) -> bool {
        self.seen.is_empty() || self.seen.contains(variable)
    }

    fn measure(&self, truth: Trajectories, noise: &[f64], random: &mut Random) -> Result<Measured> {
        let layout = truth.layout();
        let mut series = truth.series().to_vec();
        for (value, channel) in series.iter_mut().flatten().zip((0..layout.channels()).cycle()) {
            let is_there =
                self.is_seen(&layout.variables[channel]) && random.uniform(0.0, 1.0) >= self.missing;
            *value = if is_there { *value + noise[channel] * random.normal() } else { f64::NAN };
        }
        Ok(Measured { values: Trajectories::new(layout.clone(), series, truth.dt)?, truth })
    }
}

impl Draw<'_> {
    /// The measured variables of `data`.
    pub fn seen(&self, data: &Trajectories) -> Result<Trajectories> {
        data.pick(&self.of_seen(&data.layout().variables), 0)
    }

    /// Those of the `values`, one for each variable of the system, that belong to a measured one.
    pub fn of_seen<T: Clone>(&self, values: &[T]) -> Vec<T> {
        let named = values.iter().zip(&self.record.truth.layout().variables);
        named.filter(|(_, name)| self.case.is_seen(name)).map(|(value, _)| value.clone()).collect()
    }
}
