//! One system, row and seed: measuring it, and keeping it for the next run.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Instant,
};

use pfnn_baselines::Reference;
use pfnn_core::{Dynamics, Error, Result, Seed, Split, Start, Trajectories, settings::Overrides};
use pfnn_io::{Array, hdf5::Group};
use pfnn_nn::{Context, ModelFile};
use serde_json::{Value, json};

use super::{
    Status,
    plan::{SystemPlan, TrainingPlan},
};
use crate::{Benchmark, Registry, Scores};

/// The outcome of one system, row and seed.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub status: Status,
    pub reason: String,
    pub scores: Scores,
}

impl From<Result<Scores>> for Cell {
    fn from(result: Result<Scores>) -> Self {
        match result {
            Ok(scores) => Self { status: Status::Done, reason: String::new(), scores },
            Err(error) => {
                let status = Status::after(&error);
                Self { status, reason: error.to_string(), scores: Scores::default() }
            }
        }
    }
}

/// Where a finished cell is kept, and the settings under which it may be reused.
pub(super) struct Slot {
    path: PathBuf,
    key: String,
}

impl Slot {
    pub fn new(folder: &Path, system: &SystemPlan, row: &str, seed: u64, model: Value) -> Self {
        let key = json!([env!("CARGO_PKG_VERSION"), system.settings(), model, seed]).to_string();
        Self { path: folder.join(format!("{}.{row}.{seed}.h5", system.name)), key }
    }

    /// The stored cell, if it was made with the same settings.
    pub fn load(&self) -> Option<Cell> {
        let group = Group::read(&self.path).ok().filter(|group| group.text("key") == Some(&self.key))?;
        Some(Ok(Scores::from_group(&group).pop()?).into())
    }

    pub fn store(&self, scores: &Scores) -> Result<()> {
        let mut group = Scores::to_group(&[scores]);
        group.set("key", &*self.key);
        group.write(&self.path)
    }

    /// Where the cell's weights are kept.
    pub fn model_path(&self) -> PathBuf {
        self.path.with_extension("safetensors")
    }
}

/// A system's data, simulated when a cell first needs it.
pub(super) struct SystemData<'a> {
    plan: &'a SystemPlan,
    prepared: OnceLock<Result<(Split, Benchmark)>>,
}

impl<'a> SystemData<'a> {
    pub fn new(plan: &'a SystemPlan) -> Self {
        Self { plan, prepared: OnceLock::new() }
    }

    /// Must not be called from a rayon thread, which could pick up another caller while it waits.
    pub fn get(&self) -> Result<&(Split, Benchmark)> {
        let SystemPlan { built, data, protocol, history, .. } = self.plan;
        let prepare = || {
            let simulate =
                |part: &str, count, frames| built.simulate(count, frames, Seed(data.seed).derive(part));
            let (train, validation) = (
                simulate("train", data.train, data.frames)?,
                simulate("validation", data.validation, data.frames)?,
            );
            let test = simulate("test", data.test, data.test_frames)?;
            Ok((
                Split { train, validation, validation_start: Start::Cold },
                Benchmark::new(&test, Some(&*built.system), *history, protocol)?,
            ))
        };
        self.prepared.get_or_init(prepare).as_ref().map_err(Error::clone)
    }
}

/// The scores of one of the reference rows.
pub(super) fn reference(row: &str, (split, benchmark): &(Split, Benchmark)) -> Result<Scores> {
    match row {
        "persistence" => benchmark.score(&Reference::persistence(&split.train)),
        "climatology" => benchmark.score(&Reference::climatology(
            &split.train.select(|_, len| benchmark.transient().min(len / 2)..len),
        )),
        _ => benchmark.floor(),
    }
}

/// The CPU time that the threads of the current pool have used.
pub(super) fn pool_seconds() -> f64 {
    rayon::broadcast(|_| {
        cpu_time::ThreadTime::try_now().map_or(f64::NAN, |time| time.as_duration().as_secs_f64())
    })
    .iter()
    .sum()
}

/// Trains, and returns the weights with what the training cost.
pub(super) fn train(plan: &TrainingPlan, split: &Split, context: &Context) -> Result<(ModelFile, Scores)> {
    let (clock, cpu) = (Instant::now(), pool_seconds());
    let fitted = plan.fit.fit(split, context)?;
    let (history, mut costs) = (&fitted.history, Scores::default());
    costs.set("train_seconds", clock.elapsed().as_secs_f64());
    costs.set("train_cpu_seconds", pool_seconds() - cpu);
    costs.set("train_samples", history.samples as f64);
    costs.set("parameters", fitted.model.parameter_count() as f64);
    let losses = history.steps.iter().zip(&history.training_loss).zip(&history.validation_loss);
    costs.draw(
        "loss",
        Array::from_rows(
            &losses
                .map(|((&step, &train), &validation)| [step as f64, train, validation])
                .collect::<Vec<_>>(),
        ),
    );
    let file = fitted.model.to_file()?;
    costs
        .metrics
        .extend(file.settings.get("noise").and_then(Value::as_f64).map(|noise| ("noise".into(), noise)));
    Ok((file, costs))
}

/// Scores trained weights, loaded as a user would load them, with these `rollout` settings.
pub(super) fn score(
    registry: &Registry,
    (file, costs): &(ModelFile, Scores),
    (plan, rollout): (&TrainingPlan, &Overrides),
    (split, benchmark): &(Split, Benchmark),
    context: &Context,
) -> Result<Scores> {
    let model = registry.load(file, rollout, &context.backend)?;
    let mut scores = if plan.brief { benchmark.score_briefly(&*model)? } else { benchmark.score(&*model)? };
    scores.metrics.extend(costs.metrics.clone());
    scores.curves.extend(costs.curves.clone());
    scores.set("step_microseconds", step_microseconds(&*model, &split.validation, 64)?);
    for (name, eigenvalues) in model.operator_eigenvalues()? {
        scores.draw(&format!("eigenvalues_{name}"), Array::from_rows(&eigenvalues));
    }
    Ok(scores)
}

/// The CPU time of one step of one member, in a roll-out from the end of each trajectory.
pub(super) fn step_microseconds(dynamics: &dyn Dynamics, data: &Trajectories, steps: usize) -> Result<f64> {
    let mut states = dynamics.lift(&data.endings(dynamics.history())?)?;
    let start = pool_seconds();
    dynamics.advance(&mut states, steps, None)?;
    Ok((pool_seconds() - start) * 1e6 / (steps * states.members()) as f64)
}
