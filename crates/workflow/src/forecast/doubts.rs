//! Noticing that a forecast starts from something unlike the training data: other units, or swapped columns.

use pfnn_core::{Result, Trajectories, extremes, roll_out};
use pfnn_learn::{ModelFile, TrainingRange};
use pfnn_results::significant;
use pfnn_stats::Starts;

use crate::{Matched, Trained};

/// The frames at the end of each trajectory that are looked at, beside the model's history.
const RECENT_FRAMES: usize = 200;
/// Values are strange if this share of them lies more than half a deviation outside the training range.
const STRANGE_SHARE: f64 = 0.25;
/// The model misses the recent frames if its median one-step error is so many times that of validation, and so
/// many deviations.
const MISSED_FACTOR: f64 = 5.0;
const MISSED_DEVIATIONS: f64 = 0.1;
/// The most one-step forecasts that are made, and the fewest that are judged by.
const MOST_STARTS: usize = 32;
const FEWEST_STARTS: usize = 4;
/// Further variables are only counted.
const MOST_NAMED: usize = 3;

/// One variable as the model knows it.
struct Known {
    range: TrainingRange,
    deviation: f64,
}

impl Known {
    fn of(file: &ModelFile, channel: usize) -> Self {
        let deviation = file.data_info().scale[channel];
        let guess = || TrainingRange::guessed(file.data_info().mean[channel], deviation);
        Self { range: file.ranges.get(channel).cloned().unwrap_or_else(guess), deviation }
    }

    /// Whether any of `values` lies outside the training range by more than half its width.
    fn is_any_far(&self, values: &[f64]) -> bool {
        let TrainingRange { low, high, .. } = self.range;
        // A constant has no width, so only rounding is allowed for.
        let margin = (0.5 * (high - low)).max(1e-6 * low.abs());
        values.iter().any(|&value| self.range.excess(value) > margin)
    }

    fn are_many_outside(&self, values: &[f64]) -> bool {
        let outside = values.iter().filter(|&&value| self.range.excess(value) > 0.5 * self.deviation);
        !values.is_empty() && outside.count() as f64 >= STRANGE_SHARE * values.len() as f64
    }

    /// Values that are far too small may well lie within the range, but they stay near 0 for so many frames.
    fn too_long_a_lull(&self) -> usize {
        2 * self.range.longest_lull + 1
    }

    fn describe(&self, name: &str, values: &[f64]) -> String {
        let span = |low: f64, high: f64| format!("from {} to {}", significant(low, 3), significant(high, 3));
        let (low, high) = extremes(values.iter().copied());
        format!(
            "`{name}` runs {}, but in training {}",
            span(low, high),
            span(self.range.low, self.range.high)
        )
    }
}

fn values_of(frames: &[f64], channel: usize, channels: usize) -> Vec<f64> {
    frames.iter().skip(channel).step_by(channels).copied().collect()
}

/// What is strange about the values of one variable at the end of any trajectory of the data.
fn strange_values(matched: &Matched, channel: usize) -> Option<String> {
    let data = &matched.data;
    let layout = data.layout();
    let known = Known::of(&matched.trained.file, channel);
    let last = |index: usize, len: usize, frames: usize| {
        values_of(data.window(index, len.saturating_sub(frames)..len), channel, layout.channels())
    };
    let too_long_a_lull = known.too_long_a_lull();
    for (index, len) in data.lengths().enumerate() {
        let start = last(index, len, matched.model().history());
        let recent = last(index, len, RECENT_FRAMES);
        let lull = last(index, len, too_long_a_lull.max(RECENT_FRAMES));
        let is_too_small = len >= too_long_a_lull && lull.iter().all(|&value| known.range.is_tiny(value));
        if known.is_any_far(&start) || known.are_many_outside(&recent) || is_too_small {
            return Some(known.describe(&layout.variables[channel], &[start, recent].concat()));
        }
    }
    None
}

/// The variables whose recent steps the model predicts far worse than it did in validation.
fn missed_steps(matched: &Matched) -> Result<Vec<String>> {
    let file = &matched.trained.file;
    let model = &matched.trained.cancel.watching(matched.model());
    let history = matched.model().history();
    let recent = matched.data.select(|_, len| len.saturating_sub(history + RECENT_FRAMES)..len);
    let room: usize = recent.lengths().map(|len| len.saturating_sub(history)).sum();
    let Some(calibration) = file.calibration.as_ref().filter(|_| room >= FEWEST_STARTS) else {
        return Ok(Vec::new());
    };
    let starts = Starts::spread(&recent, history, 1, MOST_STARTS)?;
    let forecasts = roll_out(model, &mut starts.lift(model)?, 1, f64::MAX)?.frames;
    let layout = recent.layout();
    let mut errors = vec![Vec::new(); layout.channels()];
    for (member, frame) in forecasts.series().iter().enumerate() {
        for (place, (&found, &truth)) in frame.iter().zip(starts.future(member)).enumerate() {
            errors[place % layout.channels()].push((layout.near(place, found, truth) - truth).abs());
        }
    }
    // An older file has only its ensembles' noise, which is a multiple of the error, and seldom less.
    let usual = if calibration.one_step_errors.is_empty() {
        &calibration.noise
    } else {
        &calibration.one_step_errors
    };
    let mut missed = Vec::new();
    for (channel, (errors, usual)) in errors.iter_mut().zip(usual).enumerate() {
        errors.sort_by(f64::total_cmp);
        let median = errors.get(errors.len() / 2).copied().unwrap_or(0.0);
        if median > MISSED_FACTOR * usual && median > MISSED_DEVIATIONS * file.data_info().scale[channel] {
            missed.push(format!(
                "the model misses each step of `{}` by about {}, but in validation by {}",
                layout.variables[channel],
                significant(median, 2),
                significant(*usual, 2)
            ));
        }
    }
    Ok(missed)
}

fn warning(what: &str, mut findings: Vec<String>) -> Option<String> {
    if findings.is_empty() {
        return None;
    }
    if findings.len() > MOST_NAMED {
        let more = findings.drain(MOST_NAMED..).count();
        findings.push(format!("and so for {more} more"));
    }
    Some(format!(
        "{what} unlike the training data, so the result cannot be trusted: {}; check the units and the order of the columns",
        findings.join("; ")
    ))
}

/// The frames at the end of a trajectory that [`of_start`] judges by.
pub(super) fn frames_looked_at(trained: &Trained) -> usize {
    let channels = 0..trained.model.layout().channels();
    let lulls = channels.map(|channel| Known::of(&trained.file, channel).too_long_a_lull());
    lulls.fold(trained.model.history() + RECENT_FRAMES, usize::max)
}

/// A warning that names the variables, if the data ends in a way that the model has not seen.
pub(crate) fn of_start(matched: &Matched) -> Result<Option<String>> {
    let channels = 0..matched.data.layout().channels();
    let mut findings: Vec<_> = channels.filter_map(|channel| strange_values(matched, channel)).collect();
    if findings.is_empty() {
        findings = missed_steps(matched)?;
    }
    Ok(warning("the data is", findings))
}

/// The same for the `future` values of some `inputs` of the model, which has those variables alone.
pub(super) fn of_inputs(matched: &Matched, inputs: &[String], future: &Trajectories) -> Option<String> {
    let variables = &matched.data.layout().variables;
    let all = future.series().concat();
    let mut findings = Vec::new();
    for (index, name) in inputs.iter().enumerate() {
        let known = Known::of(&matched.trained.file, variables.iter().position(|variable| variable == name)?);
        let values = values_of(&all, index, inputs.len());
        let is_too_small = future.total_frames() >= known.too_long_a_lull()
            && values.iter().all(|&value| known.range.is_tiny(value));
        if known.is_any_far(&values) || known.are_many_outside(&values) || is_too_small {
            findings.push(known.describe(name, &values));
        }
    }
    warning("the coming inputs are", findings)
}
