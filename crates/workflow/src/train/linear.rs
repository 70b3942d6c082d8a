//! The linear model that any other has to beat.

use pfnn_core::{Result, Split, settings::Overrides};
use pfnn_learn::{Adapter, TrainingRange};
use pfnn_nn::Context;
use pfnn_results::{SKILL_MARGIN, significant};
use pfnn_stats::{StepErrors, linear_delay_count};

use super::{calibration::calibrate, choices::Choices, contest::Contest, tuning};
use crate::{Registry, Trained, scoring::Entrant};

/// The kind of model that it is.
const KIND: &str = "dmd";
/// A larger one would swell the model's file.
const MOST_VALUES: usize = 128;
/// An error below this, in deviations, leaves nothing to learn.
const EXACT: f64 = 0.01;
/// It is exact only if that holds for the whole length of forecasts of at least so many steps.
const FEWEST_EXACT_STEPS: usize = 20;

/// An autoregression of the frames that a model with this `spacing` sees, unless they are too large.
pub(super) fn fit(
    split: &Split,
    spacing: usize,
    transient: usize,
    context: &Context,
) -> Result<Option<Trained>> {
    if split.train.frame_len() > MOST_VALUES {
        return Ok(None);
    }
    let settled = split.train.select(|_, len| transient.min(len / 2)..len);
    let room = (split.validation.lengths().max().unwrap_or(0) / spacing / 4).max(1);
    let delays = linear_delay_count(&*Adapter::shown(&settled, spacing, 1)?).min(room);
    let settings = Overrides::from_iter([
        ("delays".into(), delays.into()),
        ("transient".into(), (transient / spacing).into()),
    ]);
    let registry = Registry::default();
    let mut choices = Choices::new(registry.model(KIND)?, &settings)?;
    choices.spacing = spacing;
    let model = tuning::fit(&choices, None, split, transient, context, false)?.fitted.model;
    let mut file = model.to_file()?;
    file.ranges = TrainingRange::of(&split.train);
    let mut linear = Trained { model, file, cancel: context.cancel().clone() };
    let validation = split.settled_validation(transient);
    linear.file.calibration = Some(calibrate(&linear, &split.train, &validation, context.seed)?);
    Ok(Some(linear))
}

/// Whether the `linear` model leaves nothing to learn.
pub(super) fn is_exact(linear: &Trained, split: &Split, transient: usize) -> Result<bool> {
    let model = &linear.cancel.watching(&*linear.model);
    let validation = split.settled_validation(transient);
    let steps = StepErrors::measure(model, &validation)?.sizes;
    if steps.iter().zip(&linear.model.info().scale).any(|(error, scale)| *error > EXACT * scale) {
        return Ok(false);
    }
    let contest = Contest::between([model, model], &split.train, &validation)?;
    let has_lasted = linear.file.calibration.as_ref().is_some_and(|found| found.horizon == found.lead);
    Ok(has_lasted && contest.steps >= FEWEST_EXACT_STEPS && contest.errors[0] < EXACT)
}

/// A warning, unless `trained` forecasts the validation data better than the `linear` model.
pub(super) fn doubt(
    trained: &Trained,
    linear: &Trained,
    split: &Split,
    transient: usize,
) -> Result<Option<String>> {
    if trained.file.model == KIND || trained.found_law().is_some() {
        return Ok(None);
    }
    let validation = split.settled_validation(transient);
    let rival = &linear.cancel.watching(&*linear.model);
    let contest = Entrant::new(trained, &validation)
        .with_dynamics(|model| Contest::between([model, rival], &split.train, &validation))?;
    let [own, theirs] = contest.errors.map(|error| significant(error, 2));
    let delays = &linear.file.settings["delays"];
    Ok((!contest.is_first_below(SKILL_MARGIN)).then(|| {
        format!(
            "a linear model does as well: on the validation data its error over {} steps is {theirs} deviations, and this model's is {own}; option `model = {KIND}` with option `delays = {delays}` fits it",
            contest.steps
        )
    }))
}
