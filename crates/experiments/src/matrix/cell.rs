//! Measuring one system, row and seed.

use pfnn_core::{Dynamics, Result, Split, Trajectories, settings::Overrides};
use pfnn_eval::training_scores;
use pfnn_learn::Reference;
use pfnn_nn::{Context, Fitted, ModelFile};
use pfnn_results::Scores;

use super::plan::TrainingPlan;
use crate::{
    Benchmark, Registry,
    costs::{Stopwatch, pool_seconds},
};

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

/// Trains, and returns the weights with what the training cost.
pub(super) fn train(plan: &TrainingPlan, split: &Split, context: &Context) -> Result<(ModelFile, Scores)> {
    let stopwatch = Stopwatch::start();
    let Fitted { model, history } = plan.fit.fit(split, context)?;
    let mut costs = training_scores(&history);
    costs.extend(stopwatch.training_costs(history.recovered_seconds));
    Ok((model.to_file()?, costs))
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
    let mut scores = benchmark.score_under(&*model, &plan.protocol(benchmark.protocol(), model.layout()))?;
    scores.extend(costs.clone());
    scores.extend(benchmark.examine(&*model)?);
    scores.set("step_microseconds", step_microseconds(&*model, &split.validation, 64)?);
    Ok(scores)
}

/// The CPU time of one step of one member, in a roll-out from the end of each trajectory.
pub(super) fn step_microseconds(dynamics: &dyn Dynamics, data: &Trajectories, steps: usize) -> Result<f64> {
    let mut states = dynamics.lift(&data.endings(dynamics.history())?)?;
    let start = pool_seconds();
    dynamics.advance(&mut states, steps, None)?;
    Ok((pool_seconds() - start) * 1e6 / (steps * states.members()) as f64)
}
