//! Learning a short, random record from a linear model's replicas of it.
//!
//! A few hundred frames of a system that noise drives cannot tell a nonlinear law from chance. A network that stops
//! early enough not to learn the noise has not yet learned the damping either, and forecasts worse than a linear
//! model. Replicas give it as much data as it needs to learn that model's law.

use pfnn_core::{Dynamics, Random, Result, Split, Trajectories};
use pfnn_learn::Ability;
use pfnn_nn::Context;
use pfnn_stats::StepErrors;

use super::{
    choices::Choices,
    contest::Contest,
    tuning::{self, Outcome},
};
use crate::Trained;

/// A record is short if it has fewer frames than this for each value of the model's state.
const FRAMES_PER_VALUE: usize = 200;
/// The frames of all replicas together.
const TRAINING_FRAMES: usize = 30_000;
const VALIDATION_FRAMES: usize = 3000;
/// So little validation data proves a model better only if its error is below this share of the other's.
const CLEARLY_BETTER: f64 = 0.9;

/// What `linear` does not foresee of each frame of `record`.
fn residuals(linear: &dyn Dynamics, record: &Trajectories) -> Result<Vec<Vec<f64>>> {
    let frame_len = record.frame_len();
    let history_len = linear.history() * frame_len;
    let spans =
        record.series().iter().flat_map(|values| values.windows(history_len + frame_len).step_by(frame_len));
    let residual = |span: &[f64]| {
        let (history, truth) = span.split_at(history_len);
        let mut forecast = vec![0.0; frame_len];
        linear.advance(&mut linear.lift(history)?, 1, Some(&mut forecast))?;
        Ok(truth.iter().zip(forecast).map(|(truth, forecast)| truth - forecast).collect())
    };
    spans.map(residual).collect()
}

/// Other courses that `record` might have taken, of about so many `frames` in all. Each has the record's start and
/// inputs, and the residuals in a random order: a residual bootstrap.
fn replicas(
    linear: &dyn Dynamics,
    record: &Trajectories,
    frames: usize,
    random: &mut Random,
) -> Result<Trajectories> {
    let layout = record.layout();
    let history_len = linear.history() * layout.frame_len();
    let residuals = residuals(linear, record)?;
    let originals = record.series().iter().filter(|values| values.len() > history_len);
    let copies = originals.clone().count() * frames.div_ceil(record.total_frames());
    let mut series = Vec::new();
    for original in originals.cycle().take(copies) {
        let mut replica = original[..history_len].to_vec();
        let mut state = linear.lift(&replica)?;
        for known in original[history_len..].chunks_exact(layout.frame_len()) {
            let mut frame = vec![0.0; layout.frame_len()];
            linear.advance(&mut state, 1, Some(&mut frame))?;
            let residual = &residuals[random.below(residuals.len())];
            for (place, value) in frame.iter_mut().enumerate() {
                *value = if layout.is_input(place) { known[place] } else { *value + residual[place] };
            }
            linear.amend(&mut state, &frame)?;
            replica.extend(frame);
        }
        series.push(replica);
    }
    Trajectories::new(layout.clone(), series, record.dt)
}

/// A network of the replicas of `split`, if that is short and random, and unless the `first` network is clearly better.
pub(super) fn refit(
    choices: &Choices,
    first: &Outcome,
    linear: &Trained,
    split: &Split,
    transient: usize,
    context: &Context,
) -> Result<Option<Outcome>> {
    let first = &context.cancel().watching(&*first.fitted.model);
    let teacher = &context.cancel().watching(&*linear.model);
    let settled = split.train.select(|_, len| transient.min(len / 2)..len);
    let state_values = first.history() * settled.frame_len();
    let is_short = settled.total_frames() < FRAMES_PER_VALUE * state_values;
    // The residuals of angles, or of frames between two steps, cannot simply be added.
    let is_plain = linear.file.adapter.is_none() && settled.layout().grid.is_empty();
    let validation = split.settled_validation(transient);
    if !choices.model.abilities.has(Ability::Steps)
        || !is_short
        || !is_plain
        || Contest::between([first, teacher], &split.train, &validation)?.is_first_below(CLEARLY_BETTER)
    {
        return Ok(None);
    }
    let errors = StepErrors::measure(teacher, &settled)?;
    if !errors.are_random() {
        return Ok(None);
    }

    let mut choices = choices.copied()?;
    choices.set(Ability::Transient, 0);
    // Noise on the inputs acts as a ridge. This one is right if the weights of a step are about 1/(2√values).
    let squares =
        errors.sizes.iter().zip(&linear.model.info().scale).map(|(error, scale)| (error / scale).powi(2));
    let variance = pfnn_stats::Spread::of(squares).mean;
    let noise = 2.0 * (variance * state_values as f64 / settled.total_frames() as f64).sqrt();
    for ability in [Ability::Noise, Ability::OwnNoiseSearch] {
        if let Some(setting) = choices.open_setting(ability) {
            choices.settings.insert(setting.into(), noise.into());
        }
    }
    let random = &mut context.seed.derive("replicas").random();
    let replicas = Split {
        train: replicas(teacher, &settled, TRAINING_FRAMES, random)?,
        validation: replicas(teacher, &settled, VALIDATION_FRAMES, random)?,
        validation_start: pfnn_core::Start::Warm,
    };
    let second = tuning::fit(&choices, None, &replicas, 0, context, false)?;
    let contest = Contest::between(
        [first, &context.cancel().watching(&*second.fitted.model)],
        &split.train,
        &validation,
    )?;
    if contest.is_first_below(CLEARLY_BETTER) {
        return Ok(None);
    }
    context.note(
        "the record is short and random, so the network has learned from a linear model's replicas of it"
            .into(),
    );
    Ok(Some(second))
}
