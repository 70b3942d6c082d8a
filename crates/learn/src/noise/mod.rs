//! Choosing the noise on a model's inputs, by its roll-outs on the validation data.
//!
//! Noise teaches a model to pull nearby states back to the attractor. Too little lets long roll-outs blow up. Too
//! much costs accuracy, and damps the motion until it loses the data's deviation. So the search begins with the
//! least noise, and adds more for as long as that helps.
//!
//! A system that is driven by noise comes to rest without it, and so does a good model of it. Its roll-outs are
//! therefore driven by as much noise as the first model cannot foresee.

mod trial;

use pfnn_core::{Cancel, Result, Trajectories};
use pfnn_stats::StepErrors;

use self::trial::{Fault, Trial};
use crate::{Listener, Model, Progress};

/// More noise than this, in deviations, hides the dynamics.
const MOST_NOISE: f64 = 0.3;

/// How a model gets another level of noise. That sets how many levels are worth a try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retraining {
    /// A short further training. Levels are tried even for a sound model, while its forecasts improve.
    FineTuning,
    /// A whole new fit. The first sound model is taken.
    Refit,
}

/// A model that was trained with some noise.
pub struct Candidate<T> {
    noise: f64,
    model: Box<dyn Model>,
    extra: T,
}

impl<T> Candidate<T> {
    /// With the `noise` in deviations, and anything `extra` that the caller needs of the winner.
    pub fn new(noise: f64, model: Box<dyn Model>, extra: T) -> Self {
        Self { noise, model, extra }
    }

    /// The arguments of [`Self::new`].
    pub fn into_parts(self) -> (f64, Box<dyn Model>, T) {
        (self.noise, self.model, self.extra)
    }
}

/// The search for the least noise with which long roll-outs stay bounded and keep the data's deviation.
pub struct NoiseSearch<'a> {
    retraining: Retraining,
    validation: &'a Trajectories,
    progress: &'a Listener<'a>,
    cancel: &'a Cancel,
}

impl<'a> NoiseSearch<'a> {
    /// Models are judged on `validation`, which should have no transient.
    pub fn new(
        retraining: Retraining,
        validation: &'a Trajectories,
        progress: &'a Listener<'a>,
        cancel: &'a Cancel,
    ) -> Self {
        Self { retraining, validation, progress, cancel }
    }

    /// The best of the `first` model and of those that `retrain` gives for higher levels of noise. It warns if
    /// even that one has faulty roll-outs.
    pub fn run<T>(
        &self,
        first: Candidate<T>,
        mut retrain: impl FnMut(f64) -> Result<Candidate<T>>,
    ) -> Result<Candidate<T>> {
        let system_noise = self.system_noise(&*first.model)?;
        let first_trial = self.judge(&first, &system_noise)?;
        // More noise would only bend a sound model of a random system.
        let is_final = !system_noise.is_empty() && first_trial.fault.is_none();
        let levels = if is_final { Vec::new() } else { self.levels(first.noise, first_trial.one_step_error) };
        let mut best = Best { candidate: first, trial: first_trial };
        let mut attempt = |noise: f64, best: &mut Best<T>| {
            let candidate = retrain(noise)?;
            let trial = self.judge(&candidate, &system_noise)?;
            let is_better = trial.beats(&best.trial);
            if is_better {
                *best = Best { candidate, trial };
            }
            Ok((trial.fault, is_better))
        };
        match self.retraining {
            Retraining::FineTuning => fine_tune(&levels, &mut best, &mut attempt)?,
            Retraining::Refit => refit(&levels, &mut best, &mut attempt)?,
        }
        (self.progress)(Progress::Note(format!("chose noise {:.1e}", best.candidate.noise)));
        if let Some(fault) = best.trial.fault {
            (self.progress)(Progress::Warning(format!(
                "long roll-outs {fault}, and no noise mends that; use the model for short forecasts only, or try more data or other settings"
            )));
        }
        Ok(best.candidate)
    }

    /// The levels above the `least`, as multiples of the first model's one-step `error`.
    fn levels(&self, least: f64, error: f64) -> Vec<f64> {
        let level = |factor: f64| least.hypot(factor * error);
        let mut levels = match self.retraining {
            Retraining::FineTuning => [1.0, 4.0, 16.0, 64.0, 256.0].map(level).to_vec(),
            Retraining::Refit => [1.0, 8.0, 64.0].map(|factor| level(factor).min(MOST_NOISE)).to_vec(),
        };
        levels.retain(|&noise| noise <= MOST_NOISE);
        levels.dedup();
        levels
    }

    /// For each variable, the deviation of the noise that drives the system; empty if there is none.
    fn system_noise(&self, model: &dyn Model) -> Result<Vec<f64>> {
        // A model with a history need not be able to take noise.
        let takes_noise = || {
            let mut states = model.lift(&model.info().last_frames)?;
            let frames = model.observe(&states)?;
            model.amend(&mut states, &frames)
        };
        if self.validation.is_built_in() || takes_noise().is_err() {
            return Ok(Vec::new());
        }
        let errors = StepErrors::measure(&self.cancel.watching(model), self.validation)?;
        Ok(if errors.are_random() { errors.sizes } else { Vec::new() })
    }

    fn judge<T>(&self, candidate: &Candidate<T>, system_noise: &[f64]) -> Result<Trial> {
        let model = &*candidate.model;
        let is_brief = self.retraining == Retraining::Refit;
        let trial =
            Trial::run(&self.cancel.watching(model), model.info(), self.validation, system_noise, is_brief)?;
        let verdict = trial.fault.map_or("are sound".into(), |fault| fault.to_string());
        (self.progress)(Progress::Note(format!(
            "noise {:.1e}: forecasts valid for {:.1} steps, long roll-outs {verdict}",
            candidate.noise, trial.valid_steps
        )));
        Ok(trial)
    }
}

struct Best<T> {
    candidate: Candidate<T>,
    trial: Trial,
}

/// Trains with some noise and keeps the model if it is the best so far. Returns its fault, and whether it was kept.
type Attempt<'a, T> = dyn FnMut(f64, &mut Best<T>) -> Result<(Option<Fault>, bool)> + 'a;

fn fine_tune<T>(levels: &[f64], best: &mut Best<T>, attempt: &mut Attempt<T>) -> Result<()> {
    for &noise in levels {
        let (_, is_better) = attempt(noise, best)?;
        if !is_better && best.trial.fault.is_none() {
            break;
        }
    }
    Ok(())
}

fn refit<T>(levels: &[f64], best: &mut Best<T>, attempt: &mut Attempt<T>) -> Result<()> {
    let mut too_little = None;
    for &noise in levels {
        if best.trial.fault.is_none() {
            break;
        }
        let (fault, _) = attempt(noise, best)?;
        if fault.is_some_and(Fault::is_damping) {
            // More would damp it further, so a sound level can only lie between this one and the one before.
            if let Some(before) = too_little {
                attempt(f64::sqrt(before * noise), best)?;
            }
            break;
        }
        too_little = Some(noise);
    }
    Ok(())
}
