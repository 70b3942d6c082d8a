//! The statistical stability of training by constant-step SGD.

mod design;
mod ensemble;
mod losses;

use pfnn_core::{
    Error, Result, Seed, Trajectories,
    settings::{self, Overrides},
};
use pfnn_nn::{
    Backend, Batch, Batches, Context, Descent, Fit, Method, Objective, OrDevice, Progress, Schedule, Term,
    Training, Untrained, candle_core,
};
use pfnn_results::{Results, Row, Scores};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::design::Run;
pub use self::losses::{loss_results, loss_scores, warn_of_noisy_beta};
use crate::{OWN_DATA, Registry};

/// How the sensitivity of a training to one example is measured. All runs share their first weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stability {
    /// The size of a training set.
    pub examples: usize,
    /// Runs whose sets differ in one example, and which share the order of their batches.
    pub replacements: usize,
    /// Runs on one set that differ only in that order, for the noise floor.
    pub repeats: usize,
    /// Examples whose losses are followed, and that no run trains on.
    pub held_out: usize,
    /// The shares of the examples that get the target of an unrelated one. Each is measured on its own.
    pub corruption: Vec<f64>,
    /// Examples in a step.
    pub batch: usize,
    /// Passes over the training set, each in a new order.
    pub epochs: usize,
    /// The first of them, which the averages leave out.
    pub burn_in: usize,
    /// Epochs between two records of the losses.
    pub record_every: usize,
    /// The constant step η.
    pub learning_rate: f64,
    /// The momentum μ.
    pub momentum: f64,
    /// The weight decay γ.
    pub weight_decay: f64,
}

impl Default for Stability {
    fn default() -> Self {
        Self {
            examples: 64,
            replacements: 10,
            repeats: 6,
            held_out: 200,
            corruption: vec![0.0],
            batch: 16,
            epochs: 600,
            burn_in: 200,
            record_every: 5,
            learning_rate: 0.01,
            momentum: 0.9,
            weight_decay: 0.015,
        }
    }
}

impl Stability {
    /// Fails for a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        for (name, value, range) in [
            ("examples", self.examples, 2..=100_000),
            ("replacements", self.replacements, 2..=100),
            ("repeats", self.repeats, 2..=100),
            ("held_out", self.held_out, 1..=100_000),
            ("batch", self.batch, 1..=self.examples),
            ("epochs", self.epochs, 1..=10_000_000),
            ("record_every", self.record_every, 1..=10_000_000),
            ("the number of shares in `corruption`", self.corruption.len(), 1..=20),
        ] {
            settings::within(name, value, range)?;
        }
        self.corruption.iter().try_for_each(|&share| settings::within("corruption", share, 0.0..=1.0))?;
        if let Some(share) =
            self.corruption.iter().find(|&&share| share > 0.0 && share * self.examples as f64 <= 0.5)
        {
            return Err(Error::Setting(format!(
                "a `corruption` of {share} is none of {} examples",
                self.examples
            )));
        }
        if !self.corruption.is_sorted_by(|a, b| a < b) {
            return Err(Error::Setting("the shares in `corruption` must rise".into()));
        }
        settings::within("(epochs - burn_in) / record_every", self.records(), 8..=1_000_000)?;
        let runs = self.corruption.len() * (self.replacements + self.repeats);
        pfnn_core::checked_values("the recorded losses", &[runs, self.records(), self.pool()])?;
        self.training().check()
    }

    /// What results call the row of each share of `corruption`.
    pub(crate) fn row_names(&self) -> Vec<String> {
        self.corruption.iter().map(|share| format!("corruption-{share}").replace('.', "_")).collect()
    }

    fn records(&self) -> usize {
        self.epochs.saturating_sub(self.burn_in) / self.record_every
    }

    fn training(&self) -> Training {
        let Self { batch, learning_rate, momentum, weight_decay, .. } = *self;
        let (optimizer, schedule, steps) =
            (Method::Sgd, Schedule::Constant, self.epochs * self.examples.div_ceil(batch));
        Training {
            steps,
            batch,
            optimizer,
            learning_rate,
            schedule,
            weight_decay,
            momentum,
            ..Training::default()
        }
    }

    /// Trains on the batches of `draw`, and returns what `measure` gives at each record.
    fn follow(
        &self,
        objective: &mut dyn Objective,
        context: &Context,
        mut draw: impl FnMut() -> candle_core::Result<Batch>,
        mut measure: impl FnMut(&mut dyn Objective) -> Result<Vec<f64>>,
    ) -> Result<Vec<Vec<f64>>> {
        let (training, per_epoch) = (self.training(), self.examples.div_ceil(self.batch));
        let mut descent =
            Descent::new(objective.parameters(), &training, context.seed.derive("objective").random())?;
        let mut records = Vec::new();
        for epoch in 1..=self.burn_in + self.records() * self.record_every {
            context.cancel().check()?;
            let loss = descent.advance(objective, per_epoch, None, |_, _| draw())?[0];
            if epoch > self.burn_in && (epoch - self.burn_in).is_multiple_of(self.record_every) {
                records.push(measure(objective)?);
            }
            (context.progress)(Progress::Step {
                step: descent.step(),
                steps: training.steps,
                loss,
                validation: None,
            });
        }
        Ok(records)
    }

    /// [`Self::run`] for the registered `model` with some `settings`, from each of `seeds`.
    pub fn results(
        &self,
        registry: &Registry,
        (model, settings): (&str, &Overrides),
        data: &Trajectories,
        seeds: &[u64],
        context: &Context,
    ) -> Result<Results> {
        let ((fit, resolved), solver) =
            (registry.model(model)?.configure(settings)?, registry.solver_of(data)?);
        let jacobian = context.jacobian.or(solver.as_ref().and_then(|solver| solver.jacobian()));
        let of_seed =
            |&seed: &u64| self.run(&*fit, data, &Context { seed: Seed(seed), jacobian, ..context.clone() });
        let all = seeds.iter().map(of_seed).collect::<Result<Vec<_>>>()?;
        let row = |(level, name): (usize, String)| {
            all.iter().map(|scores| Row::done(OWN_DATA, &name, scores[level].clone())).reduce(Row::join)
        };
        let mut results = Results::new(self.row_names().into_iter().enumerate().filter_map(row).collect());
        results.run.settings =
            json!({ "stability": self, "model": model, "settings": resolved, "seeds": seeds });
        Ok(results)
    }

    /// For each share of `corruption`, the scores of the network of `fit` on examples drawn from `data`. An
    /// example's loss is the network's own objective on it alone.
    pub fn run(&self, fit: &dyn Fit, data: &Trajectories, context: &Context) -> Result<Vec<Scores>> {
        self.check()?;
        data.check_finite()?;
        let batches =
            Batches::new(data, "training", fit.untrained(data, context)?.sampling, &context.backend)?;
        let mut samples = Vec::from_iter(0..batches.available(0));
        if samples.len() < self.pool() {
            return Err(Error::Data(format!(
                "too little data: it has {} samples, and `examples`, `replacements` and `held_out` need {}",
                samples.len(),
                self.pool()
            )));
        }
        context.seed.derive("examples").random().shuffle(&mut samples);
        let runs = self.runs(context.seed);
        let level = |&share: &f64| {
            let corrupted = self.corrupted(share, context.seed);
            let gather = |examples: &[usize]| {
                let target = |&example: &usize| {
                    samples[(example + usize::from(corrupted[example]) * self.pool().min(samples.len() / 2))
                        % samples.len()]
                };
                let mut batch = batches.gather(0, &Vec::from_iter(examples.iter().map(target)), None)?;
                let inputs = batches.gather(
                    0,
                    &Vec::from_iter(examples.iter().map(|&example| samples[example])),
                    None,
                )?;
                batch.windows[0] = inputs.windows[0].clone();
                Ok(batch)
            };
            let singles = (0..self.pool())
                .map(|example| gather(&[example]))
                .collect::<candle_core::Result<Vec<_>>>()
                .or_device()?;
            let measure = |objective: &mut dyn Objective| {
                let loss = |single| {
                    Ok(Backend::values(&Term::total(&objective.terms(single, &mut context.seed.random())?)?)?
                        [0])
                };
                singles.iter().map(loss).collect::<candle_core::Result<_>>().or_device()
            };
            let train = |run: &Run| {
                let Untrained { mut objective, .. } = fit.untrained(data, context)?;
                let mut order = run.batches(self.batch);
                self.follow(&mut *objective, context, || gather(&order.next().unwrap_or_default()), measure)
            };
            // A GPU has one stream and one cuBLAS handle, so it takes one run at a time.
            let together = if context.backend.device().is_cpu() { 1 } else { runs.len().max(1) };
            let records =
                runs.par_iter().with_min_len(together).map(train).collect::<Result<Vec<_>>>().map_err(
                    |error| match error {
                        Error::Diverged(cause) if share > 0.0 => {
                            Error::Diverged(format!("at a corruption of {share}, {cause}"))
                        }
                        error => error,
                    },
                )?;
            self.scores(share, &runs, &records)
        };
        // The largest share diverges soonest, so it goes first and no finished work is lost with it.
        let levels = self.corruption.iter().rev().map(level).collect::<Result<Vec<_>>>()?;
        Ok(levels.into_iter().rev().collect())
    }
}
