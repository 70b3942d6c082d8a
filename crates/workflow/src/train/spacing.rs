//! Choosing how many frames one step of the model spans.

use pfnn_core::{Result, Split};
use pfnn_learn::{Ability, Adapter};
use pfnn_nn::Context;
use pfnn_results::significant;

use super::{choices::Choices, contest::Contest, tuning};

/// A trial fit of a network takes a twelfth of its steps, but no fewer than so many.
const FEWEST_TRIAL_STEPS: usize = 500;

/// 1, unless the data is sampled so finely that longer steps lose nothing, and a trial fit with those forecasts
/// better. Tiny steps drown in the noise, and a window of them spans too little time.
pub(super) fn choose(choices: &Choices, split: &Split, transient: usize, context: &Context) -> Result<usize> {
    let settled = split.train.select(|_, len| transient..len);
    let widest = pfnn_stats::widest_spacing(&*Adapter::shown(&settled, 1, 1)?);
    if widest == 1 {
        return Ok(1);
    }
    let quiet = Context::quiet(context.seed);
    let trial = |spacing: usize| {
        let mut choices = choices.afresh()?;
        choices.spacing = spacing;
        if let Some(steps) = choices.count(Ability::Steps) {
            choices.set(Ability::Steps, (steps / 12).max(FEWEST_TRIAL_STEPS).min(steps));
        }
        choices.choose_delays(choices.wanted_delays(&split.train)?, split, &quiet);
        choices.choose_transient(transient, &quiet);
        tuning::fit(&choices, None, split, transient, context, false).map(|outcome| outcome.fitted.model)
    };
    let (wide, narrow) = (trial(widest)?, trial(1)?);
    let (wide, narrow) = (&context.cancel().watching(&*wide), &context.cancel().watching(&*narrow));
    let contest = Contest::between([wide, narrow], &split.train, &split.settled_validation(transient))?;
    let spacing = if contest.is_first_below(1.0) { widest } else { 1 };
    let [with, without] = contest.errors.map(|error| significant(error, 2));
    context.note(format!(
        "spacing: {spacing}; over {} frames, a trial's error is {with} deviations with steps of {widest} frames, and {without} with steps of 1",
        contest.steps
    ));
    Ok(spacing)
}
