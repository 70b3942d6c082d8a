//! Choosing the input noise by validation roll-outs.
//!
//! Noise teaches a model to pull nearby states back to the attractor, and costs it accuracy on it. So the
//! model is trained with the least noise first, and then fine-tuned with more and more for as long as that helps.

use pfnn_core::{Dynamics, Result, Start, Trajectories, roll_out};
use pfnn_nn::{Context, Objective, Progress, Trainer, Training};
use pfnn_stats::{ForecastErrors, Scales, Spread, Starts};

use crate::Surrogate;

/// The noise levels that are tried, in units of the first model's one-step error.
const LADDER: [f64; 5] = [1.0, 4.0, 16.0, 64.0, 256.0];
/// More noise than this, in deviations, hides the dynamics.
const MOST_NOISE: f64 = 0.3;

/// The least noise, in deviations, for a network with residual blocks. Such a deep one learns to amplify
/// what it has never seen, and fine-tuning does not undo that.
pub(crate) const LEAST_WITH_BLOCKS: f64 = 0.003;

/// How a model did on the validation data.
#[derive(Clone, Copy, Debug)]
struct Trial {
    /// What was wrong with its long roll-outs, if anything.
    fault: Option<&'static str>,
    valid_steps: f64,
    one_step_error: f64,
}

impl Trial {
    fn run(model: &Surrogate, validation: &Trajectories) -> Result<Self> {
        let scales = Scales::of(validation);
        // Fewer and shorter roll-outs of a large state hold as many values.
        let (members, steps) = if validation.frame_len() > 1024 { (8, 250) } else { (32, 2000) };
        let room = validation.lengths().max().unwrap_or(0) / 2;
        let starts = Starts::spread(validation, model.history(), room.clamp(1, steps / 2), 2 * members)?;
        let errors = ForecastErrors::measure(model, &starts, Start::Warm, &scales)?;

        let mut states = Starts::spread(validation, model.history(), 1, members)?.lift(model)?;
        let rollout = roll_out(model, &mut states, steps, scales.divergence_limit())?;
        let deviations = rollout.frames.select(|_, len| len / 2..len).moments().1;
        let kept = deviations
            .iter()
            .zip(&scales.deviations)
            .all(|(found, &truth)| truth == 0.0 || (found / truth - 1.0).abs() < 0.15);
        let faults = [
            (rollout.first_divergence().is_some(), "diverge"),
            (states.guarded > 0, "leave the data's range"),
            (!kept, "lose the data's deviation"),
        ];
        Ok(Self {
            fault: faults.into_iter().find_map(|(found, fault)| found.then_some(fault)),
            valid_steps: Spread::of(errors.valid_steps().into_iter().map(|steps| steps as f64)).mean,
            one_step_error: errors.rmse_std(1).mean,
        })
    }

    fn beats(&self, other: &Self) -> bool {
        (self.fault.is_none(), self.valid_steps) > (other.fault.is_none(), other.valid_steps)
    }
}

/// Trains, leaves the best weights in `objective`, and returns the noise that they were tuned with.
/// Each level that is tried adds a tenth of `training.steps`.
pub(crate) fn train_and_choose(
    trainer: &mut Trainer,
    objective: &mut dyn Objective,
    training: &Training,
    least: f64,
    validation: &Trajectories,
    surrogate: impl Fn(f64) -> Result<Surrogate>,
    context: &Context,
) -> Result<f64> {
    let tuning = Training {
        steps: training.steps.div_ceil(10),
        learning_rate: training.learning_rate / 8.0,
        ..training.clone()
    };
    let mut attempt = |training: &Training, noise: f64| {
        trainer.run(objective, training, noise, context)?;
        let trial = Trial::run(&surrogate(noise)?, validation)?;
        let verdict = trial.fault.unwrap_or("are sound");
        context.note(format!(
            "noise {noise:.1e}: forecasts valid for {:.1} steps, long roll-outs {verdict}",
            trial.valid_steps
        ));
        Ok::<_, pfnn_core::Error>((trial, noise, objective.parameters().snapshot()?))
    };
    let mut best = attempt(training, least)?;
    for noise in LADDER
        .map(|factor| least.hypot(factor * best.0.one_step_error))
        .into_iter()
        .filter(|&noise| noise <= MOST_NOISE)
    {
        let candidate = attempt(&tuning, noise)?;
        if candidate.0.beats(&best.0) {
            best = candidate;
        } else if best.0.fault.is_none() {
            break;
        }
    }
    let (trial, noise, weights) = best;
    objective.parameters().restore(&weights)?;
    context.note(format!("chose noise {noise:.1e}"));
    if let Some(fault) = trial.fault {
        let warning = format!("long roll-outs {fault}; try more data, `steps` or `delays`");
        (context.progress)(Progress::Warning(warning));
    }
    Ok(noise)
}
