//! When a run is validated, and when it ends.

use std::ops::Range;

use pfnn_learn::History;

/// Steps between looks at the loss, each of which waits for the device.
const REPORT_EVERY: usize = 20;
const VALIDATIONS: usize = 40;
/// A watchful run begins with so many steps between validations.
const FIRST_INTERVAL: usize = 5;
/// A validation loss is a gain if it is this share of the last that was one.
const GAIN: f64 = 0.99;
/// A run has stalled when it has gone on for so many times as long as its gains lasted, and so many steps more.
const PATIENCE: usize = 3;
const EXTRA_STEPS: usize = 200;
/// A training loss that has risen by more than this shows a learning rate that has yet to fall, not a stall.
const RISE: f64 = 1.02;

/// The course of one run. It follows from the run's history alone, so a resumed one takes the same.
pub(super) struct Pace {
    pub steps: usize,
    /// Whether it validates early and often, and ends when nothing is gained. A short record's best weights may come
    /// within its first hundred steps.
    pub is_watchful: bool,
}

impl Pace {
    pub fn is_validated(&self, step: usize) -> bool {
        let regular = self.steps.div_ceil(VALIDATIONS).max(REPORT_EVERY);
        let growing = FIRST_INTERVAL << (step / (4 * FIRST_INTERVAL) + 1).ilog2();
        step.is_multiple_of(if self.is_watchful { regular.min(growing) } else { regular })
    }

    /// The first step after `done` at which the loss is looked at.
    pub fn next_pause(&self, done: usize) -> usize {
        let report = (done + 1).next_multiple_of(REPORT_EVERY);
        (done + 1..report).find(|&step| self.is_validated(step)).unwrap_or(report)
    }

    /// If the run has stalled, its last steps, over which the learning rate falls to 0.
    pub fn cool_down(&self, history: &History) -> Option<Range<usize>> {
        if !self.is_watchful {
            return None;
        }
        // Before this the learning rate is still rising, and after it the schedule soon brings that down anyway.
        let open = self.steps / 20..=self.steps / 2;
        let mut gain = 0;
        for (index, &step) in history.steps.iter().enumerate() {
            if history.validation_loss[index] < GAIN * history.validation_loss[gain] {
                gain = index;
            }
            let has_waited = step >= PATIENCE * history.steps[gain] + EXTRA_STEPS;
            let has_risen = history.training_loss[index] > RISE * history.training_loss[gain];
            if open.contains(&step) && has_waited && !has_risen {
                return Some(step..step + step / 4);
            }
        }
        None
    }

    /// Whether the weights at the end of a cool-down, with this validation `loss`, should replace those with the
    /// `least`. A small lead is chance, and the final weights are free of the jitter of the steps.
    pub fn prefers_cooled(loss: f64, least: f64) -> bool {
        GAIN * loss < least
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cool_down(training: fn(f64) -> f64, validation: fn(f64) -> f64) -> Option<Range<usize>> {
        let pace = Pace { steps: 12_000, is_watchful: true };
        let mut history = History::default();
        history.steps = (1..=pace.steps).filter(|&step| pace.is_validated(step)).collect();
        history.training_loss = history.steps.iter().map(|&step| training(step as f64)).collect();
        history.validation_loss = history.steps.iter().map(|&step| validation(step as f64)).collect();
        pace.cool_down(&history)
    }

    #[test]
    fn only_a_run_that_overfits_or_has_met_the_noise_ends_early() {
        let falling = |step: f64| step.powf(-0.3);
        assert_eq!(cool_down(falling, falling), None);
        assert_eq!(cool_down(falling, |step| 1.0 + (step / 60.0).ln().powi(2)), Some(640..800));
        let floored = |step: f64| 1.0 + (-step / 100.0).exp();
        // Its last gain is seen at step 600, and the first validation after 3 · 600 + 200 is at 2,100.
        assert_eq!(cool_down(floored, floored), Some(2100..2625));
        let shaken = |step: f64| if step < 100.0 { 1.0 } else { 2.0 };
        assert_eq!(cool_down(shaken, shaken), None);
    }
}
