//! Choosing a setting by fitting again and looking at the validation data.

use pfnn_core::{Result, Split, Start, Trajectories, roll_out_streamed, settings::Overrides};
use pfnn_eval::BOUNDED_MAGNITUDES;
use pfnn_nn::{Context, Fitted, Model, Progress};
use pfnn_stats::{ForecastErrors, Scales, Starts};

use crate::ModelKind;

/// The input noise that a model which blows up is given, in units of its one-step error, and in deviations
/// at most.
const NOISE_LADDER: ([f64; 3], f64) = ([1.0, 8.0, 64.0], 0.3);

/// The ridges that a regression tries after its own.
const RIDGES: [f64; 5] = [1e-8, 1e-6, 1e-4, 1e-2, 1.0];
/// Below this error, in deviations, the first ridge that does not help ends the search. Above it, the
/// differences between neighbouring ridges are mostly chance.
const ACCURATE: f64 = 0.2;

/// Whether long roll-outs stay bounded, and the error of one step.
fn trial(model: &dyn Model, validation: &Trajectories) -> Result<(bool, f64)> {
    let (members, steps) = if validation.frame_len() > 1024 { (4, 100) } else { (16, 1000) };
    let (starts, scales) = (Starts::spread(validation, model.history(), 1, members)?, Scales::of(validation));
    let bound = BOUNDED_MAGNITUDES * scales.magnitude.max(model.info().usual_magnitude());
    let outcomes = roll_out_streamed(model, &mut starts.lift(model)?, steps, bound, |_, _| {})?;
    let error = ForecastErrors::measure(model, &starts, Start::Warm, &scales)?.rmse_std(1).mean;
    Ok((outcomes.iter().all(|&outcome| outcome == pfnn_core::Outcome::Completed), error))
}

/// The error of forecasts of 10 steps, in deviations.
fn short_term_error(model: &dyn Model, validation: &Trajectories) -> Result<f64> {
    let starts = Starts::spread(validation, model.history(), 10, 64)?;
    let errors = ForecastErrors::measure(model, &starts, Start::Warm, &Scales::of(validation))?;
    Ok(errors.rmse_std(starts.steps()).mean)
}

pub(crate) struct Tuning<'a> {
    pub kind: &'a ModelKind,
    pub settings: Overrides,
    pub split: &'a Split,
    /// The settled part of that of `split`.
    pub validation: &'a Trajectories,
    pub context: &'a Context<'a>,
}

impl Tuning<'_> {
    pub fn fit(&self) -> Result<Fitted> {
        self.kind.configure(&self.settings)?.0.fit(self.split, self.context)
    }

    /// The most accurate of `fitted`, which has the `usual` ridge, and of fits with stiffer ones.
    pub fn choose_ridge(&mut self, mut fitted: Fitted, setting: &str, usual: f64) -> Result<Fitted> {
        let mut ridge = usual;
        let mut least_error = short_term_error(&*fitted.model, self.validation)?;
        for stiffer in RIDGES.into_iter().filter(|&stiffer| stiffer > usual) {
            self.settings.insert(setting.into(), stiffer.into());
            let candidate = self.fit()?;
            let error = short_term_error(&*candidate.model, self.validation)?;
            if error < least_error {
                ridge = stiffer;
                least_error = error;
                fitted = candidate;
            } else if least_error < ACCURATE {
                break;
            }
        }
        self.context.note(format!("ridge: {ridge:e}"));
        self.settings.insert(setting.into(), ridge.into());
        Ok(fitted)
    }

    /// `fitted`, or if it blows up, the fit with the least noise that does not.
    pub fn choose_noise(&mut self, fitted: Fitted, setting: &str) -> Result<Fitted> {
        let (false, error) = trial(&*fitted.model, self.validation)? else { return Ok(fitted) };
        let mut ladder = NOISE_LADDER.0.map(|factor| (factor * error).min(NOISE_LADDER.1)).to_vec();
        ladder.dedup();
        for noise in ladder {
            self.context.note(format!("long roll-outs blow up; trying noise {noise:.1e}"));
            self.settings.insert(setting.into(), noise.into());
            let candidate = self.fit()?;
            if trial(&*candidate.model, self.validation)?.0 {
                return Ok(candidate);
            }
        }
        let warning =
            "long roll-outs blow up with any noise, so the model has none; use it for short forecasts only";
        (self.context.progress)(Progress::Warning(warning.into()));
        Ok(fitted)
    }
}
