//! Does a model that has seen a few values of a parameter know what happens at others?

use std::collections::BTreeMap;

use pfnn_chaos::{Branch, Sweeping};
use pfnn_core::{
    Error, Result, Seed, Trajectories,
    settings::{self, Overrides},
};
use pfnn_nn::Context;
use pfnn_results::Scores;
use pfnn_workflow::ParameterSweep;
use serde::{Deserialize, Serialize};

use super::{
    Study,
    simulated::{self, Source},
};
use crate::{Learning, Registry, Trained, costs::Stopwatch};

/// The row that sweeps the true equations.
const SOLVER: &str = "solver";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    /// The cases that are run; all, if it is empty.
    only: Vec<String>,
    model: String,
    settings: Overrides,
    /// For each row of a model, the noise of its data, as a share of each variable's deviation.
    noise: BTreeMap<String, f64>,
    systems: BTreeMap<String, String>,
    case: BTreeMap<String, Case>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    system: String,
    parameters: Overrides,
    /// The parameter, the values that the model sees, and the frames at each.
    over: String,
    trained_at: Vec<f64>,
    frames: usize,
    /// The sweep.
    from: f64,
    to: f64,
    points: usize,
    /// The value at which the chaotic attractor is known to end. Without one, periods are compared.
    crisis: Option<f64>,
}

/// One row of the study.
#[derive(Serialize)]
pub(super) struct SweptCase {
    #[serde(skip)]
    names: (String, String),
    case: Case,
    source: Source,
    model: String,
    settings: Overrides,
    /// None for the solver.
    noise: Option<f64>,
}

/// For each case that `table` lists, the solver and a model for each level of noise.
pub(super) fn rows(table: &Overrides, registry: &Registry) -> Result<Vec<SweptCase>> {
    let table: Table = serde_json::from_value(table.clone().into())
        .map_err(|error| Error::Setting(format!("tipping: {error}")))?;
    if let Some(name) = table.only.iter().find(|name| !table.case.contains_key(*name)) {
        return Err(settings::unknown("case", name, table.case.keys()));
    }
    registry.model(&table.model)?.configured(&table.settings)?;
    let mut rows = Vec::new();
    for (name, case) in
        table.case.iter().filter(|(name, _)| table.only.is_empty() || table.only.contains(name))
    {
        settings::within("frames", case.frames, 1..=1_000_000)?;
        settings::within("the number of `trained_at`", case.trained_at.len(), 1..=1000)?;
        Sweeping::new(case.from, case.to, case.points).check()?;
        let source = Source::new(&case.system, &table.systems);
        source.build(registry, &case.parameters_at(case.from))?;
        let models = table.noise.iter().map(|(row, &noise)| (row.as_str(), Some(noise)));
        for (row, noise) in models.chain([(SOLVER, None)]) {
            settings::within("noise", noise.unwrap_or(0.0), 0.0..=10.0)?;
            rows.push(SweptCase {
                names: (name.clone(), row.into()),
                case: case.clone(),
                source: source.clone(),
                model: table.model.clone(),
                settings: table.settings.clone(),
                noise,
            });
        }
    }
    Ok(rows)
}

impl Case {
    fn parameters_at(&self, value: f64) -> Overrides {
        let mut parameters = self.parameters.clone();
        parameters.insert(self.over.clone(), value.into());
        parameters
    }

    fn request(&self, seed: Seed) -> ParameterSweep {
        let mut sweeping = Sweeping::new(self.from, self.to, self.points);
        sweeping.seed = seed;
        ParameterSweep::new(&self.over, sweeping)
    }
}

impl SweptCase {
    /// A trajectory for each value that the model sees, with that value as an input.
    fn truth(&self, registry: &Registry, seed: Seed) -> Result<Trajectories> {
        let case = &self.case;
        let first = self.source.build(registry, &case.parameters_at(case.from))?;
        let mut layout = first.layout().clone();
        layout.inputs = 1;
        layout.variables.push(case.over.clone());
        let mut series = Vec::new();
        for &value in &case.trained_at {
            let system = self.source.build(registry, &case.parameters_at(value))?;
            let orbit = simulated::orbit(&*system, case.frames, &BTreeMap::new(), seed.absorb([value]))?;
            let sites = orbit.series()[0].chunks_exact(orbit.layout().channels());
            series.push(sites.flat_map(|site| site.iter().copied().chain([value])).collect());
        }
        Trajectories::new(layout, series, first.dt())
    }

    fn of_solver(&self, registry: &Registry, context: &Context) -> Result<Branch> {
        let (name, parameters) = self.source.with(&self.case.parameters);
        let request = self.case.request(context.seed);
        Ok(request.of_system(registry, &name, &parameters, context.cancel(), &|_| {})?.sweep.forward)
    }

    /// The sweep of a model that is trained on data with this `noise`, and what its training cost.
    fn of_model(&self, noise: f64, registry: &Registry, context: &Context) -> Result<(Branch, Scores)> {
        let truth = self.truth(registry, context.seed.derive("orbits"))?;
        let data = simulated::measured(&truth, noise, context.seed.derive("measurements"))?;
        let learning =
            Learning { model: self.model.clone(), settings: self.settings.clone(), ..Learning::default() };
        let stopwatch = Stopwatch::start();
        let (trained, _) = learning.run(registry, &data, context)?;
        let costs = stopwatch.training_costs(0.0);

        let rollout = ParameterSweep::rollout_settings(&trained.file, Overrides::new());
        let trained = Trained::restore(trained.file, registry, &rollout, &context.backend)?;
        let swept = self.case.request(context.seed).of_model(&trained, context.progress, &|_| {})?;
        Ok((swept.sweep.forward, costs))
    }
}

impl Study for SweptCase {
    fn rows(&self) -> Vec<(String, String)> {
        vec![self.names.clone()]
    }

    fn settings(&self) -> Overrides {
        let (case, row) = &self.names;
        Overrides::from_iter([(format!("{case}-{row}"), settings::to_overrides(self).into())])
    }

    fn uses_device(&self) -> bool {
        self.noise.is_some()
    }

    fn run(&self, registry: &Registry, context: &Context) -> Result<Vec<Scores>> {
        let (branch, mut scores) = match self.noise {
            Some(noise) => self.of_model(noise, registry, context)?,
            None => (self.of_solver(registry, context)?, Scores::default()),
        };
        scores.draw("swept_values", Vec::from_iter(branch.points.iter().map(|point| point.value)));
        scores.draw("swept_exponents", Vec::from_iter(branch.points.iter().map(|point| point.lyapunov_max)));
        if let Some(truth) = self.case.crisis {
            // The first is the one that a user would be warned of.
            let crisis = branch.changes.iter().find(|change| change.is_crisis);
            let found = crisis.map_or(f64::NAN, |crisis| crisis.between[0].midpoint(crisis.between[1]));
            scores.set("crisis_at", found);
            scores.set("crisis_error", (found - truth).abs());
        } else if self.noise.is_some() {
            let truth = self.of_solver(registry, context)?;
            let pairs = branch.points.iter().zip(&truth.points);
            let right = pairs.filter(|(found, truth)| found.period == truth.period).count();
            scores.set("periods_right", right as f64 / truth.points.len() as f64);
        }
        Ok(vec![scores])
    }
}
