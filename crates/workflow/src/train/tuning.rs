//! Choosing a setting by fitting again and looking at the validation data.

use std::borrow::Cow;

use pfnn_assimilate::{has_gaps, interpolated};
use pfnn_core::{Result, Split, Start, Trajectories, settings::Overrides};
use pfnn_learn::{Ability, Adapter, Candidate, Fitted, Model, ModelFile, NoiseSearch, Retraining};
use pfnn_nn::Context;
use pfnn_stats::{ForecastErrors, Scales, Starts};

use super::{attempts::holding_warnings, choices::Choices};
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

/// A fit, with the warnings that are due if it is the one that is kept.
pub(super) struct Outcome {
    pub fitted: Fitted,
    pub warnings: Vec<String>,
}

/// `record` with any gaps interpolated.
pub(super) fn filled_in(record: &Trajectories) -> Result<Cow<'_, Trajectories>> {
    if has_gaps(record) { interpolated(record).map(Cow::Owned) } else { Ok(Cow::Borrowed(record)) }
}

/// `split` as a model with this `spacing` sees it.
fn as_shown(split: &Split, spacing: usize) -> Result<Cow<'_, Split>> {
    let shown = |data| Adapter::shown(data, spacing, spacing);
    Ok(match (shown(&split.train)?, shown(&split.validation)?) {
        (Cow::Owned(train), Cow::Owned(validation)) => {
            Cow::Owned(Split { train, validation, validation_start: split.validation_start })
        }
        _ => Cow::Borrowed(split),
    })
}

/// Fits to `split` with the `choices` so far, from `earlier` weights if there are any, and chooses the ridge and the
/// noise. Its notes are passed on if it `is_told`.
pub(super) fn fit(
    choices: &Choices,
    earlier: Option<&ModelFile>,
    split: &Split,
    transient: usize,
    context: &Context,
    is_told: bool,
) -> Result<Outcome> {
    let (fitted, warnings) = holding_warnings(context, is_told, |context| {
        fit_and_tune(choices, earlier, split, transient, context)
    });
    Ok(Outcome { fitted: fitted?, warnings })
}

fn fit_and_tune(
    choices: &Choices,
    earlier: Option<&ModelFile>,
    split: &Split,
    transient: usize,
    context: &Context,
) -> Result<Fitted> {
    let shown = as_shown(split, choices.spacing)?;
    let validation = &shown.settled_validation(transient / choices.spacing);
    let mut tuning = Tuning {
        kind: choices.kind,
        settings: choices.settings.clone(),
        earlier,
        split: &shown,
        validation,
        context,
    };
    let mut fitted = tuning.fit()?;
    if let Some(setting) = choices.open_setting(Ability::Ridge)
        && let Some(usual) = choices.number(Ability::Ridge)
    {
        fitted = tuning.choose_ridge(fitted, setting, usual)?;
    }
    if let Some(setting) = choices.open_setting(Ability::Noise) {
        fitted = tuning.choose_noise(fitted, setting, choices.number(Ability::Noise).unwrap_or(0.0))?;
    }
    fitted.model = Adapter::fitted(fitted.model, &*filled_in(&split.train)?, choices.spacing)?;
    Ok(fitted)
}

struct Tuning<'a> {
    kind: &'a ModelKind,
    settings: Overrides,
    earlier: Option<&'a ModelFile>,
    split: &'a Split,
    /// The settled part of that of `split`.
    validation: &'a Trajectories,
    context: &'a Context<'a>,
}

impl Tuning<'_> {
    fn fit(&self) -> Result<Fitted> {
        let (fit, _) = self.kind.configure(&self.settings)?;
        match self.earlier {
            Some(earlier) => fit.fit_from(earlier, self.split, self.context),
            None => fit.fit(self.split, self.context),
        }
    }

    /// The most accurate of `fitted`, which has the `usual` ridge, and of fits with stiffer ones.
    fn choose_ridge(&mut self, mut fitted: Fitted, setting: &str, usual: f64) -> Result<Fitted> {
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
    fn choose_noise(&mut self, fitted: Fitted, setting: &str, usual: f64) -> Result<Fitted> {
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
