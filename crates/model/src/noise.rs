//! Choosing the input noise by validation roll-outs.
//!
//! Noise teaches a model to pull nearby states back to the attractor, and costs it accuracy on it. So the
//! model is trained without noise first, and then fine-tuned with more and more for as long as that helps.

use pfnn_core::{Dynamics, Result, Start, Trajectories, roll_out};
use pfnn_nn::{Context, Objective, Progress, Trainer, Training};
use pfnn_stats::{ForecastErrors, Scales, Spread, Starts};

use crate::Surrogate;

/// The noise levels that are tried, in units of the noiseless model's one-step error.
const LADDER: [f64; 3] = [1.0, 4.0, 16.0];
/// More noise than this, in deviations, hides the dynamics.
const MOST_NOISE: f64 = 0.3;

/// How a model did on the validation data.
#[derive(Clone, Copy, Debug)]
struct Trial {
    /// Long roll-outs needed no guard and kept the data's deviations.
    sound: bool,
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
        Ok(Self {
            sound: kept && states.guarded == 0 && rollout.first_divergence().is_none(),
            valid_steps: Spread::of(errors.valid_steps().into_iter().map(|steps| steps as f64)).mean,
            one_step_error: errors.rmse_std(1).mean,
        })
    }

    fn beats(&self, other: &Self) -> bool {
        (self.sound, self.valid_steps) > (other.sound, other.valid_steps)
    }
}

/// Trains, leaves the best weights in `objective`, and returns the noise that they were tuned with.
/// Each level that is tried adds a tenth of `training.steps`.
pub(crate) fn train_and_choose(
    trainer: &mut Trainer,
    objective: &mut dyn Objective,
    training: &Training,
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
        let verdict = if trial.sound { "sound" } else { "unsound" };
        context.note(format!(
            "noise {noise:.1e}: forecasts valid for {:.1} steps, long roll-outs {verdict}",
            trial.valid_steps
        ));
        Ok::<_, pfnn_core::Error>((trial, noise, objective.parameters().snapshot()?))
    };
    let mut best = attempt(training, 0.0)?;
    for noise in
        LADDER.map(|factor| factor * best.0.one_step_error).into_iter().filter(|&noise| noise <= MOST_NOISE)
    {
        let candidate = attempt(&tuning, noise)?;
        if candidate.0.beats(&best.0) {
            best = candidate;
        } else if best.0.sound {
            break;
        }
    }
    let (trial, noise, weights) = best;
    objective.parameters().restore(&weights)?;
    context.note(format!("chose noise {noise:.1e}"));
    if !trial.sound {
        let warning = "long roll-outs do not keep to the data's range and deviation; try more data, `steps` or `delays`";
        (context.progress)(Progress::Warning(warning.into()));
    }
    Ok(noise)
}
