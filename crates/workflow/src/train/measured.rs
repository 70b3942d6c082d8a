//! Learning through noise and gaps, by smoothing the record and fitting to it in turn.
//!
//! This is expectation-maximisation (Brajard et al., 2020). A model that is fitted to noisy frames is biased, but
//! good enough to take out some of the noise, and the model of that smoother record is better.

use std::time::{Duration, Instant};

use pfnn_assimilate::{Filter, Filtered, Tuning, roughness};
use pfnn_core::{Dynamics, Error, Result, Split, Trajectories};
use pfnn_learn::{Ability, Model};
use pfnn_nn::Context;
use pfnn_results::significant;
use pfnn_stats::{StepErrors, filtered_delay_count};

use super::{
    choices::Choices,
    contest::Contest,
    tuning::{self, Outcome},
};
use crate::{data::can_be_filtered, trained::filter_steps};

/// Noise below this share of a variable's deviation is not worth the time.
const LEAST_NOISE: f64 = 0.02;
const MOST_ROUNDS: usize = 6;
/// A round takes this share of the model's training steps, or twice that if it cannot go on from the weights before.
const ROUND_SHARE: f64 = 0.125;
/// After a round as long as this, the user is told what is to come.
const LONG_ROUND: Duration = Duration::from_secs(5);
/// A smoother that trusts a wrong model hands that model's own orbits back, and the rounds stall. So for these first
/// ones, the system's noise is taken to be at least this share of the measurement's.
const DISTRUST: [f64; 3] = [0.3, 0.2, 0.1];
/// A filter must cut the error of validation forecasts to this share.
const WORTHWHILE_ERROR: f64 = 0.97;
/// The gain in the mean log-likelihood of a validation value that makes a filter worth a try, and that which makes
/// another round worth one.
const WORTH_A_FILTER: f64 = 0.02;
const WORTH_A_ROUND: f64 = 0.002;
/// Fewer validation frames than this beyond the model's history cannot tell two models apart.
const FEWEST_FRAMES: usize = 40;

pub(super) struct Alternation<'a> {
    pub choices: Choices<'a>,
    /// What was measured.
    pub record: &'a Split,
    /// The same with its gaps interpolated.
    pub filled: &'a Split,
    pub has_gaps: bool,
    pub transient: usize,
    pub context: &'a Context<'a>,
}

/// The filter that suits a model.
struct Judged {
    filter: Filter,
    /// Of the validation record.
    log_likelihood: f64,
}

struct Round {
    outcome: Outcome,
    judged: Judged,
}

impl Alternation<'_> {
    /// The best model, which may be the `first`, and its filter if it needs one.
    pub fn run(mut self, first: Outcome) -> Result<(Outcome, Option<Filter>)> {
        let has_gaps = self.has_gaps;
        let model = &*first.fitted.model;
        if let Some(obstacle) = self.obstacle(model) {
            if has_gaps {
                self.context.warn(format!("the gaps are only interpolated, since {obstacle}"));
            }
            return Ok((first, None));
        }
        let Some(judged) = self.unless_failed(self.first_filter(model))?.flatten() else {
            return Ok((first, None));
        };
        let first = Round { outcome: first, judged };
        let later = if self.choices.model.fit.fits_through_noise() { None } else { self.improve(&first)? };
        if !has_gaps {
            let is_better =
                self.forecasts_better(later.as_ref().unwrap_or(&first), &*first.outcome.fitted.model);
            if self.unless_failed(is_better)? != Some(true) {
                self.context
                    .note("smoothing gains nothing, so the model is that of the data as it is".into());
                return Ok((first.outcome, None));
            }
        }
        let best = later.unwrap_or(first);
        Ok((best.outcome, Some(best.judged.filter)))
    }

    /// Whether the record needs the `filter` that an earlier `model` has, and can take it.
    pub fn is_as_noisy_as(&self, model: &dyn Model, filter: &Filter) -> bool {
        let mut noises = roughness(&self.record.train).into_iter().zip(&filter.measurement_noise);
        let is_noisy = noises.any(|(found, &known)| known > 0.0 && found > known / 2.0);
        (self.has_gaps || is_noisy) && self.obstacle(model).is_none()
    }

    /// The same as [`Self::run`], from an `earlier` model that has a `filter` already.
    pub fn resume(mut self, earlier: Outcome, filter: &Filter) -> Result<(Outcome, Option<Filter>)> {
        let judged = self.judge(&*earlier.fitted.model, filter, Tuning::All, 0)?;
        let first = Round { outcome: earlier, judged };
        let later = self.improve(&first)?;
        if later.is_none() {
            self.context
                .note("no round did better on the validation data, so the weights stay as they were".into());
        }
        let best = later.unwrap_or(first);
        Ok((best.outcome, Some(best.judged.filter)))
    }

    /// There is a model already, so a step that fails only ends the search for a better one.
    fn unless_failed<T>(&self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(Error::Cancelled) => Err(Error::Cancelled),
            Err(error) => {
                self.context.warn(format!("the smoothing of the record ended early: {error}"));
                Ok(None)
            }
        }
    }

    /// The filter of the first `model`, unless the record is as good as clean.
    fn first_filter(&self, model: &dyn Model) -> Result<Option<Judged>> {
        let validation = self.filled.settled_validation(self.transient);
        let errors = StepErrors::measure(&self.context.cancel().watching(model), &validation)?.sizes;
        let guess = first_guess(model, &self.record.train, &errors);
        if !self.has_gaps && !self.seems_noisy(model, &guess, &errors) {
            return Ok(None);
        }
        // A model with delays has learned to average the noise itself, so its likelihood cannot show how much there is.
        if model.history() > 1 {
            return self.judge(model, &guess, Tuning::SystemNoise, 0).map(Some);
        }
        let judged = self.judge(model, &guess, Tuning::All, 0)?;
        // Taking each measurement as exact is what a forecast without a filter does.
        let mut exact = guess;
        exact.measurement_noise.fill(0.0);
        exact.system_noise = usable_errors(model, &self.record.train, &errors);
        let shows_noise = judged.log_likelihood > self.log_likelihood(model, &exact)? + WORTH_A_FILTER;
        Ok((self.has_gaps || shows_noise).then_some(judged))
    }

    /// Whether the model and the filter of `round` forecast the validation data better than a `plain` model does.
    fn forecasts_better(&self, round: &Round, plain: &dyn Model) -> Result<bool> {
        let validation = self.filled.settled_validation(self.transient);
        let plain = &self.context.cancel().watching(plain);
        let model = &self.context.cancel().watching(&*round.outcome.fitted.model);
        let filtered = &Filtered::new(model, &round.judged.filter, filter_steps(&validation));
        Ok(Contest::between([filtered, plain], &self.filled.train, &validation)?
            .is_first_below(WORTHWHILE_ERROR))
    }

    /// Why this data cannot be smoothed, if so.
    fn obstacle(&self, model: &dyn Model) -> Option<&'static str> {
        let lengths = || self.record.train.lengths().chain(self.record.validation.lengths());
        let room = self.record.validation.lengths().max().unwrap_or(0).saturating_sub(model.history());
        if !can_be_filtered(model.layout()) {
            Some("a frame has too many values for the filter")
        } else if room < FEWEST_FRAMES
            || lengths().sum::<usize>() < lengths().count() * (model.history() + FEWEST_FRAMES / 2)
        {
            Some("the data, or its part for validation, is too short for the filter")
        } else if self.context.blocks.is_some() {
            Some("streamed data is not filtered")
        } else {
            None
        }
    }

    /// Whether some variable is rough, in a way that the model cannot foresee and that explains much of its `errors`.
    fn seems_noisy(&self, model: &dyn Model, guess: &Filter, errors: &[f64]) -> bool {
        let roughness = roughness(&self.record.train);
        (0..model.layout().outputs_and_inputs().0.len()).any(|channel| {
            let matters = guess.measurement_noise[channel] > LEAST_NOISE * model.info().scale[channel];
            matters && (0.3 * errors[channel]..1.2 * errors[channel]).contains(&roughness[channel])
        })
    }

    /// The best of the rounds after the `first`, if any is better than that.
    fn improve(&mut self, first: &Round) -> Result<Option<Round>> {
        // The first round only fills the gaps, or trades a model that averages the noise for one that needs the filter.
        let has_delays = first.outcome.fitted.model.history() > 1;
        let first_to_gain = if self.has_gaps || has_delays { 2 } else { 1 };
        let mut rounds: Vec<Round> = Vec::new();
        let mut highest = first.judged.log_likelihood;
        for number in 1..=MOST_ROUNDS {
            let before = rounds.last().unwrap_or(first);
            let clock = Instant::now();
            let round = self.refit(before, number).and_then(|outcome| {
                let judged =
                    self.judge(&*outcome.fitted.model, &before.judged.filter, Tuning::All, number)?;
                Ok(Round { outcome, judged })
            });
            let Some(round) = self.unless_failed(round)? else { break };
            if number == 1 && clock.elapsed() > LONG_ROUND {
                let seconds = clock.elapsed().as_secs();
                self.context
                    .note(format!("that round took {seconds} s, and up to {} more follow", MOST_ROUNDS - 1));
            }
            let has_gained = round.judged.log_likelihood > highest + WORTH_A_ROUND;
            highest = highest.max(round.judged.log_likelihood);
            rounds.push(round);
            // Where even the first smoothing gains nothing, the data is not of the kind that smoothing helps.
            if !has_gained && (number == first_to_gain || number > DISTRUST.len()) {
                break;
            }
        }
        Ok(rounds.into_iter().find(|round| round.judged.log_likelihood == highest))
    }

    /// Fits to the record as the model of the round `before` smooths it.
    fn refit(&mut self, before: &Round, number: usize) -> Result<Outcome> {
        let model = &*before.outcome.fitted.model;
        let mut filter = before.judged.filter.clone();
        let distrust = DISTRUST.get(number - 1).unwrap_or(&0.0);
        for (system, measurement) in filter.system_noise.iter_mut().zip(&filter.measurement_noise) {
            *system = system.max(distrust * measurement);
        }
        // A model of interpolated values has their bias, and would press it on the measured ones too.
        let fills_only = number == 1 && self.has_gaps;
        let smooth = |record| smoothed(&self.context.cancel().watching(model), &filter, record, fills_only);
        let split = Split {
            train: smooth(&self.record.train)?,
            validation: smooth(&self.record.validation)?,
            validation_start: self.record.validation_start,
        };
        let settings_before = self.choices.settings.clone();
        if number == 1 {
            // Delays that only served to average the noise are no longer needed.
            let wanted = self.choices.delays_by(filtered_delay_count, &split.train)?;
            let so_far = self.choices.model.abilities.count(Ability::Delays, &self.choices.settings);
            self.choices.choose_delays(
                wanted.min(so_far.unwrap_or(1)),
                &split,
                &Context::quiet(self.context.seed),
            );
            self.choices.choose_for_noise(&split.train)?;
        }
        let can_continue = self.choices.model.fit.can_continue();
        let earlier = (can_continue && self.choices.settings == settings_before)
            .then(|| model.to_file())
            .transpose()?;
        if let Some(transient) = earlier.as_ref().and_then(|file| file.findings.get("transient")?.as_u64()) {
            // Found afresh, it could add an operator that the earlier weights lack.
            self.choices.set(Ability::Transient, transient as usize);
        }
        if let Some(steps) = self.choices.count(Ability::Steps).filter(|_| can_continue) {
            let share = if earlier.is_some() { ROUND_SHARE } else { 2.0 * ROUND_SHARE };
            self.choices.set(Ability::Steps, (share * steps as f64).ceil() as usize);
        }
        let context =
            Context { seed: self.context.seed.derive("round").index(number as u64), ..self.context.clone() };
        tuning::fit(&self.choices, earlier.as_ref(), &split, self.transient, &context, false)
    }

    /// Estimates the noise under the `model` of round `number`, starting from `filter`, and scores the two.
    fn judge(&self, model: &dyn Model, filter: &Filter, tuning: Tuning, number: usize) -> Result<Judged> {
        let settled = self.record.train.select(|_, len| self.transient.min(len / 2)..len);
        let filter = filter.tuned(&self.context.cancel().watching(model), &settled, tuning)?;
        let log_likelihood = self.log_likelihood(model, &filter)?;
        let in_percent = |noise: &[f64]| {
            let shares =
                noise.iter().zip(&model.info().scale).take(model.layout().outputs_and_inputs().0.len());
            let squares: Vec<_> = shares.map(|(noise, scale)| (noise / scale).powi(2)).collect();
            significant(100.0 * (squares.iter().sum::<f64>() / squares.len() as f64).sqrt(), 2)
        };
        self.context.note(format!(
            "round {number}: measurement noise {}% of the deviation, system noise {}%, log-likelihood {log_likelihood:.4}",
            in_percent(&filter.measurement_noise),
            in_percent(&filter.system_noise),
        ));
        Ok(Judged { filter, log_likelihood })
    }

    fn log_likelihood(&self, model: &dyn Model, filter: &Filter) -> Result<f64> {
        let validation = long_enough(&self.record.settled_validation(self.transient), model.history());
        filter.log_likelihood(&self.context.cancel().watching(model), &validation)
    }
}

/// One-step `errors` as noise. That of a constant is only rounding, and one that diverged tells no more than the
/// variable's deviation.
fn usable_errors(model: &dyn Model, record: &Trajectories, errors: &[f64]) -> Vec<f64> {
    let limits = record.extremes().into_iter().zip(&model.info().scale);
    let usable =
        |(error, ((low, high), scale)): (&f64, (_, &f64))| if low == high { 0.0 } else { error.min(*scale) };
    errors.iter().zip(limits).map(usable).collect()
}

/// A filter to start the search from, for a model with these one-step `errors`.
pub(crate) fn first_guess(model: &dyn Model, record: &Trajectories, errors: &[f64]) -> Filter {
    let errors = &usable_errors(model, record, errors);
    // Each of the two is an upper limit. Inputs have no error, and so get no noise.
    let measurement = roughness(record).iter().zip(errors).map(|(rough, error)| rough.min(*error)).collect();
    Filter::new(model.layout(), measurement, errors.iter().map(|error| error / 2.0).collect())
}

fn long_enough(record: &Trajectories, history: usize) -> Trajectories {
    record.select(|_, len| if len > history { 0..len } else { 0..0 })
}

/// `record` as `filter` smooths it. If that `fills_only` its gaps, the measured values stay as they are.
fn smoothed(
    dynamics: &dyn Dynamics,
    filter: &Filter,
    record: &Trajectories,
    fills_only: bool,
) -> Result<Trajectories> {
    let record = long_enough(record, dynamics.history());
    let mut series = filter.smooth(dynamics, &record)?.means.into_series();
    for (value, &measured) in series.iter_mut().flatten().zip(record.series().iter().flatten()) {
        if fills_only && !measured.is_nan() {
            *value = measured;
        }
    }
    let mut smoothed = Trajectories::new(record.layout().clone(), series, record.dt)?;
    smoothed.provenance = record.provenance;
    Ok(smoothed)
}
