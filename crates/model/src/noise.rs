//! Training with the noise that a [`NoiseSearch`] chooses.

use pfnn_core::{Result, Trajectories};
use pfnn_learn::{Candidate, Model, NoiseSearch, Retraining};
use pfnn_nn::{Context, Objective, Trainer, Training};

/// The least noise, in deviations, for a network with residual blocks. Such a deep one learns to amplify
/// what it has never seen, and fine-tuning does not undo that.
pub(crate) const LEAST_WITH_BLOCKS: f64 = 0.003;

/// Trains, leaves the best weights in `objective`, and returns the noise that they were tuned with.
/// Each level that is tried adds a tenth of the first run's steps.
pub(crate) fn train_and_choose<M: Model + 'static>(
    trainer: &mut Trainer,
    objective: &mut dyn Objective,
    training: &Training,
    least: f64,
    validation: &Trajectories,
    surrogate: impl Fn(f64) -> Result<M>,
    context: &Context,
) -> Result<f64> {
    let mut train = |trainer: &mut Trainer, training: &Training, noise: f64| {
        trainer.run(objective, training, noise, context)?;
        Ok(Candidate::new(noise, Box::new(surrogate(noise)?), objective.parameters().snapshot()?))
    };
    let first = train(trainer, training, least)?;
    let tuning = Training {
        steps: trainer.steps_taken().div_ceil(10),
        learning_rate: training.learning_rate / 8.0,
        ..training.clone()
    };
    let search = NoiseSearch::new(Retraining::FineTuning, validation, context.progress, context.cancel());
    let (noise, _, weights) = search.run(first, |noise| train(trainer, &tuning, noise))?.into_parts();
    objective.parameters().restore(&weights)?;
    Ok(noise)
}
