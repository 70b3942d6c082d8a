//! The errors of forecasts.

use pfnn_core::{Blocks, Dynamics, Result, Start, roll_out_within};
use pfnn_io::Array;
use pfnn_results::Scores;
use pfnn_stats::{ForecastErrors, Spread, Starts};

use super::Benchmark;

/// Short data does without `nrmse_100` rather than average over fewer starts than this.
const FEWEST_STARTS: usize = 20;
/// The values of a sample forecast that are kept for figures.
const SAMPLE_VALUES: usize = 1 << 17;
/// A large field keeps the frames that the figures show, up to a greater number of values.
const SHOWN_FRAMES: usize = 32;
const MOST_SAMPLE_VALUES: usize = 1 << 21;

impl Benchmark {
    pub(super) fn forecast_starts(&self) -> Result<Starts<'_>> {
        let protocol = &self.protocol;
        // Beyond what the metrics need, leave room for the starts to spread.
        let room = self.settled.lengths().max().unwrap_or(0).saturating_sub(self.lead_in) / 2;
        let starts_with_100: usize =
            self.settled.lengths().map(|len| len.saturating_sub(self.history + 99)).sum();
        let least = if starts_with_100 >= protocol.starts.min(FEWEST_STARTS) { 100 } else { 10 };
        let lead = protocol.lead.min(room.max(least)).max(protocol.horizon);
        Starts::spread(&self.settled, self.history, lead, protocol.starts)
    }

    pub(super) fn sample(&self, frames: &[f64]) -> Array {
        let frame_len = self.settled.frame_len();
        let kept_values = (SHOWN_FRAMES * frame_len).clamp(SAMPLE_VALUES, MOST_SAMPLE_VALUES);
        let count = (frames.len() / frame_len).min(kept_values.div_ceil(frame_len));
        Array {
            shape: [vec![count], self.settled.layout().shape()].concat(),
            values: frames[..count * frame_len].to_vec(),
        }
    }

    /// The short-term scores of each of `dynamics` from starts all over some `blocks`, of which this benchmark's
    /// data is one. The blocks share the protocol's starts, but each has at least a few.
    pub fn forecast_over(&self, blocks: &dyn Blocks, dynamics: &[&dyn Dynamics]) -> Result<Vec<Scores>> {
        let lead = self.forecast_starts()?.steps();
        let count = self.protocol.starts.div_ceil(blocks.count().max(1)).max(4);
        let mut all: Vec<Option<ForecastErrors>> = vec![None; dynamics.len()];
        for index in 0..blocks.count() {
            let block = blocks.read(index)?.select(|_, len| self.transient - self.lead_in..len);
            let starts = Starts::spread(&block, self.history, lead, count)?;
            for (dynamics, known) in dynamics.iter().zip(&mut all) {
                let dynamics = &self.cancel.watching(*dynamics);
                let errors = ForecastErrors::measure(dynamics, &starts, Start::Warm, &self.scales)?;
                match known {
                    Some(known) => known.extend(errors),
                    None => *known = Some(errors),
                }
            }
        }
        let summary = |errors: ForecastErrors| {
            let mut scores = Scores::default();
            self.summarize(&errors, &mut scores);
            scores
        };
        Ok(all.into_iter().flatten().map(summary).collect())
    }

    fn summarize(&self, errors: &ForecastErrors, scores: &mut Scores) {
        for steps in [10, 100] {
            scores.set(&format!("nrmse_{steps}"), errors.nrmse(steps).mean);
            scores.set(&format!("nrmse_{steps}_deviation"), errors.nrmse(steps).deviation);
        }
        scores.set("rmse_std", errors.rmse_std(self.protocol.horizon).mean);
        let valid = errors.valid_steps();
        let valid_steps = Spread::of(valid.iter().map(|&steps| steps as f64)).mean;
        let growth_per_step = Some(self.truth.get("lyapunov_max"))
            .filter(|&rate| rate > 0.0)
            .zip(self.settled.dt)
            .map(|(rate, dt)| rate * dt);
        scores.set("valid_steps", valid_steps);
        scores.set("valid_time", valid_steps * growth_per_step.unwrap_or(f64::NAN));
        scores.set(
            "valid_capped",
            valid.iter().filter(|&&steps| steps == errors.steps()).count() as f64 / valid.len() as f64,
        );
        scores.draw(
            "error_by_lead",
            Array::from_rows(
                &errors.by_lead().iter().map(|error| [error.mean, error.deviation]).collect::<Vec<_>>(),
            ),
        );
    }

    pub(super) fn short_term(&self, dynamics: &dyn Dynamics, scores: &mut Scores) -> Result<()> {
        let starts = self.forecast_starts()?;
        let errors = ForecastErrors::measure(dynamics, &starts, Start::Warm, &self.scales)?;
        self.summarize(&errors, scores);

        let first = Starts::spread(&self.settled, self.history, starts.steps(), 1)?;
        let sample = roll_out_within(
            dynamics,
            &mut first.lift(dynamics)?,
            starts.steps(),
            &self.scales.divergence_bounds(),
        )?;
        scores.draw("sample_forecast", self.sample(sample.frames.window(0, 0..starts.steps())));

        let initial = self.initial.select(|_, _| 0..dynamics.history() + 10);
        let cold = Starts::spread(&initial, dynamics.history(), 10, initial.count())?;
        scores.set(
            "cold_nrmse_10",
            ForecastErrors::measure(dynamics, &cold, Start::Cold, &self.scales)?.nrmse(10).mean,
        );
        Ok(())
    }
}
