//! Choosing a setting by fitting again and looking at the validation data.

use pfnn_core::{Result, Split, Start, Trajectories, settings::Overrides};
use pfnn_learn::{Candidate, Fitted, Model, NoiseSearch, Retraining};
use pfnn_nn::Context;
use pfnn_stats::{ForecastErrors, Scales, Starts};

use crate::ModelKind;

/// The ridges that a regression tries after its own.
const RIDGES: [f64; 5] = [1e-8, 1e-6, 1e-4, 1e-2, 1.0];
/// Below this error, in deviations, the first ridge that does not help ends the search. Above it, the
/// differences between neighbouring ridges are mostly chance.
const ACCURATE: f64 = 0.2;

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
        self.context.note(format!("{setting}: {ridge:e}"));
        self.settings.insert(setting.into(), ridge.into());
        Ok(fitted)
    }

    /// `fitted`, which has the `usual` noise, or if its long roll-outs are faulty, the best fit with more.
    pub fn choose_noise(&mut self, fitted: Fitted, setting: &str, usual: f64) -> Result<Fitted> {
        let context = self.context;
        let search = NoiseSearch::new(Retraining::Refit, self.validation, context.progress, context.cancel());
        let candidate = |noise, Fitted { model, history }| Candidate::new(noise, model, history);
        let best = search.run(candidate(usual, fitted), |noise| {
            self.settings.insert(setting.into(), noise.into());
            Ok(candidate(noise, self.fit()?))
        })?;
        let (_, model, history) = best.into_parts();
        Ok(Fitted { model, history })
    }
}
