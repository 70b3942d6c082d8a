//! Scoring any [`Dynamics`] against true trajectories.

mod long_term;
mod protocol;
mod transient;

use pfnn_core::{
    Blocks, Dynamics, Error, Outcome, Result, Seed, Start, System, Trajectories, roll_out, roll_out_streamed,
};
use pfnn_io::Array;
use pfnn_nn::{History, Model};
use pfnn_results::Scores;
use pfnn_stats::{ForecastErrors, Scales, Spread, Starts, kaplan_yorke};

pub use self::protocol::Protocol;
use self::{long_term::LongTerm, transient::Transient};
use crate::Exponents;

/// A roll-out is bounded while it stays within this many times the data's largest magnitude.
pub(crate) const BOUNDED_MAGNITUDES: f64 = 3.0;
/// Short data does without `nrmse_100` rather than average over fewer starts than this.
const FEWEST_STARTS: usize = 20;
/// The values of a sample forecast that are kept for figures; a large field keeps the 32 frames that they
/// show, within the second number.
const SAMPLE_VALUES: (usize, usize) = (1 << 17, 1 << 21);

/// True trajectories, prepared for scoring.
///
/// Forecasts start all over the settled data. Long roll-outs start in its first half, by trajectory or by
/// time for a single series, and are compared with the second. The first half itself gives the noise floor.
pub struct Benchmark {
    protocol: Protocol,
    /// Frames before the first forecast one: the same for all models, so that they start at the same places.
    history: usize,
    transient: usize,
    /// Frames of the transient that `settled` and `first_half` begin with, as history for the first forecast.
    lead_in: usize,
    initial: Trajectories,
    settled: Trajectories,
    first_half: Trajectories,
    scales: Scales,
    magnitude: f64,
    long_term: LongTerm,
    ensemble: Transient,
    /// The solver's exponents, if it is known.
    truth: Scores,
}

impl Benchmark {
    /// For models that need up to `history` frames. The `solver` gives the true Lyapunov exponents.
    pub fn new(
        test: &Trajectories,
        solver: Option<&dyn System>,
        history: usize,
        protocol: &Protocol,
    ) -> Result<Self> {
        protocol.check()?;
        test.check_finite()?;
        let transient = protocol.transient.unwrap_or_else(|| pfnn_stats::settling_time(test));
        let settled = test.select(|_, len| transient..len);
        let ensemble = Transient::new(test, &settled);
        let (scales, lead_in) = (Scales::of(&settled), transient.min(history.saturating_sub(1)));
        let settled = if lead_in == 0 {
            settled
        } else {
            test.select(|_, len| transient - lead_in..if len > transient { len } else { 0 })
        };
        let half = |second: bool| match settled.count() {
            1 => settled
                .select(|_, len| if second { (len + lead_in) / 2..len } else { 0..(len + lead_in) / 2 }),
            count => settled.select(|index, len| {
                usize::from(second) * lead_in..if (index >= count / 2) == second { len } else { 0 }
            }),
        };
        let first_half = half(false);
        if first_half.lengths().max().unwrap_or(0) <= history {
            let (needed, found) = (2 * history + 2, settled.total_frames());
            return Err(Error::Data(format!(
                "too little data: scoring needs {needed} frames after the transient of {transient}, not {found}"
            )));
        }
        let mut benchmark = Self {
            protocol: protocol.clone(),
            history,
            transient,
            initial: test.select(|_, _| 0..history + protocol.approach_steps.max(10)),
            ensemble,
            lead_in,
            scales,
            magnitude: test.magnitude(),
            long_term: LongTerm::new(&half(true), protocol)?,
            truth: Scores::default(),
            first_half,
            settled,
        };
        if let Some(solver) = solver {
            benchmark.truth = benchmark.exponents(solver, protocol)?;
        }
        Ok(benchmark)
    }

    /// The frames at the start of each trajectory that count as transient.
    pub fn transient(&self) -> usize {
        self.transient
    }

    /// The noise floor of the long-term statistics, and the solver's exponents.
    pub fn floor(&self) -> Result<Scores> {
        let mut scores = self.truth.clone();
        self.long_term.compare(&self.first_half.select(|_, len| self.lead_in..len), &mut scores)?;
        scores.set("bounded_fraction", 1.0);
        scores.draw("sample_forecast", self.sample(self.forecast_starts()?.future(0)));
        self.approach(&self.initial.select(|_, len| 1..len), &mut scores);
        Ok(scores)
    }

    /// Every metric.
    pub fn score(&self, dynamics: &dyn Dynamics) -> Result<Scores> {
        self.score_by(dynamics, &self.protocol)
    }

    /// The metrics of [`Protocol::brief`].
    pub(crate) fn score_briefly(&self, dynamics: &dyn Dynamics) -> Result<Scores> {
        self.score_by(dynamics, &self.protocol.brief(self.settled.layout()))
    }

    fn score_by(&self, dynamics: &dyn Dynamics, protocol: &Protocol) -> Result<Scores> {
        let mut scores = self.exponents(dynamics, protocol)?;
        self.short_term(dynamics, &mut scores)?;
        self.roll_outs(dynamics, protocol, &mut scores)?;
        if protocol.approach_steps > 0 {
            let first = self.initial.select(|_, _| 0..dynamics.history() + 1);
            let mut states = Starts::spread(&first, dynamics.history(), 1, first.count())?
                .lift(dynamics)?
                .starting(Start::Cold);
            let orbits =
                roll_out(dynamics, &mut states, protocol.approach_steps, self.scales.divergence_limit())?;
            self.approach(&orbits.frames, &mut scores);
        }
        Ok(scores)
    }

    fn approach(&self, orbits: &Trajectories, scores: &mut Scores) {
        if self.protocol.approach_steps > 0 {
            self.ensemble.approach(orbits, self.protocol.approach_steps, &self.settled, scores);
        }
    }

    /// What only a trained model has: its size, its operators, and the ensemble that its contraction draws in.
    pub fn examine(&self, model: &dyn Model) -> Result<Scores> {
        let mut scores = Scores::default();
        scores.set("parameters", model.parameter_count() as f64);
        let settings = model.to_file()?.settings;
        let number = |name: &str| settings.get(name)?.as_f64();
        scores.metrics.extend(number("noise").map(|noise| ("noise".into(), noise)));
        if number("jacobian_weight").is_some_and(|weight| weight > 0.0) {
            scores.set("knows_equations", 1.0);
        }
        for (name, eigenvalues) in model.operator_eigenvalues()? {
            scores.draw(&format!("eigenvalues_{name}"), Array::from_rows(&eigenvalues));
        }
        if let Some(steps) = model.relaxation_steps() {
            scores.set("relaxation_steps", steps as f64);
            let span = (3 * steps.max(self.transient), self.scales.divergence_limit());
            self.ensemble.contraction(model, &self.initial, span, &mut scores)?;
        }
        Ok(scores)
    }

    fn forecast_starts(&self) -> Result<Starts<'_>> {
        let protocol = &self.protocol;
        // Beyond what the metrics need, leave room for the starts to spread.
        let room = self.settled.lengths().max().unwrap_or(0).saturating_sub(self.lead_in) / 2;
        let starts_with_100: usize =
            self.settled.lengths().map(|len| len.saturating_sub(self.history + 99)).sum();
        let least = if starts_with_100 >= protocol.starts.min(FEWEST_STARTS) { 100 } else { 10 };
        let lead = protocol.lead.min(room.max(least)).max(protocol.horizon);
        Starts::spread(&self.settled, self.history, lead, protocol.starts)
    }

    fn sample(&self, frames: &[f64]) -> Array {
        let frame_len = self.settled.frame_len();
        let count = (frames.len() / frame_len)
            .min((32 * frame_len).clamp(SAMPLE_VALUES.0, SAMPLE_VALUES.1).div_ceil(frame_len));
        Array {
            shape: [vec![count], self.settled.layout().shape()].concat(),
            values: frames[..count * frame_len].to_vec(),
        }
    }

    /// The short-term scores of each of `dynamics` from starts all over some `blocks`, of which this benchmark's
    /// data is one. The blocks share the protocol's starts, but each has at least a few.
    pub(crate) fn forecast_over(
        &self,
        blocks: &dyn Blocks,
        dynamics: &[&dyn Dynamics],
    ) -> Result<Vec<Scores>> {
        let (lead, count) =
            (self.forecast_starts()?.steps(), self.protocol.starts.div_ceil(blocks.count()).max(4));
        let mut all: Vec<Option<ForecastErrors>> = vec![None; dynamics.len()];
        for index in 0..blocks.count() {
            let block = blocks.read(index)?.select(|_, len| self.transient - self.lead_in..len);
            let starts = Starts::spread(&block, self.history, lead, count)?;
            for (dynamics, known) in dynamics.iter().zip(&mut all) {
                let errors = ForecastErrors::measure(*dynamics, &starts, Start::Warm, &self.scales)?;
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

    fn short_term(&self, dynamics: &dyn Dynamics, scores: &mut Scores) -> Result<()> {
        let starts = self.forecast_starts()?;
        let errors = ForecastErrors::measure(dynamics, &starts, Start::Warm, &self.scales)?;
        self.summarize(&errors, scores);

        let first = Starts::spread(&self.settled, self.history, starts.steps(), 1)?;
        let sample =
            roll_out(dynamics, &mut first.lift(dynamics)?, starts.steps(), self.scales.divergence_limit())?;
        scores.draw("sample_forecast", self.sample(sample.frames.window(0, 0..starts.steps())));

        let initial = self.initial.select(|_, _| 0..dynamics.history() + 10);
        let cold = Starts::spread(&initial, dynamics.history(), 10, initial.count())?;
        scores.set(
            "cold_nrmse_10",
            ForecastErrors::measure(dynamics, &cold, Start::Cold, &self.scales)?.nrmse(10).mean,
        );
        Ok(())
    }

    fn roll_outs(&self, dynamics: &dyn Dynamics, protocol: &Protocol, scores: &mut Scores) -> Result<()> {
        let bound = BOUNDED_MAGNITUDES * self.magnitude;
        let starts = |count: usize| {
            // With enough trajectories, each starts one roll-out at its beginning.
            let room = if self.first_half.count() >= count { usize::MAX } else { 1 };
            Starts::spread(&self.first_half, self.history, room, count)?.lift(dynamics)
        };
        let mut states = starts(protocol.rollouts)?;
        let rollout = roll_out(
            dynamics,
            &mut states,
            protocol.rollout_steps,
            self.scales.divergence_limit().max(bound),
        )?;
        let completed = |outcome: &&Outcome| **outcome == Outcome::Completed;
        let ends = rollout.outcomes.iter().zip(rollout.frames.series());
        let bounded = ends
            .filter(|(outcome, values)| completed(outcome) && values.iter().all(|value| value.abs() <= bound))
            .count();
        let (mut bounded, mut total) = (bounded, states.members());
        let (mut guarded, mut steps) = (states.guarded, states.steps * states.members());
        scores.set("diverged", (total - rollout.outcomes.iter().filter(completed).count()) as f64);
        match rollout.first_divergence() {
            None => self.long_term.compare(&rollout.frames, scores)?,
            Some(_) => self.long_term.leave_undefined(scores),
        }
        // Longer roll-outs can tell nothing new of a model that is already unbounded.
        if protocol.endurance_steps > 0 && bounded == total {
            let mut states = starts(protocol.endurance_rollouts)?;
            let outcomes =
                roll_out_streamed(dynamics, &mut states, protocol.endurance_steps, bound, |_, _| {})?;
            (bounded, total) = (bounded + outcomes.iter().filter(completed).count(), total + outcomes.len());
            (guarded, steps) = (guarded + states.guarded, steps + states.steps * states.members());
        }
        scores.set("bounded_fraction", bounded as f64 / total as f64);
        scores.set("guard_rate", guarded as f64 / steps as f64);
        Ok(())
    }

    /// The leading exponent from many long orbits, and a costlier spectrum from a single one.
    fn exponents(&self, dynamics: &dyn Dynamics, protocol: &Protocol) -> Result<Scores> {
        let measure = |count: usize, orbits: usize, steps: usize| {
            let interval = protocol.lyapunov_interval;
            let settings = Exponents {
                count: count.min(dynamics.state_len()),
                orbits,
                steps: Some(steps),
                interval,
                ..Exponents::default()
            };
            let run = || {
                let starts = Starts::spread(&self.settled, self.history, 1, orbits)?;
                settings.measure(dynamics, &starts.lift(dynamics)?, Seed::default())
            };
            // A driven system has no exponents of its own.
            match (count > 0 && steps > 0 && dynamics.layout().inputs == 0).then(run) {
                None | Some(Err(Error::Diverged(_))) => Ok(None),
                Some(spectrum) => spectrum.map(Some),
            }
        };
        let mut scores = Scores::default();
        let leading = measure(1, protocol.lyapunov_orbits, protocol.lyapunov_steps)?;
        scores.set("lyapunov_max", leading.as_ref().map_or(f64::NAN, |spectrum| spectrum.exponents[0]));
        scores.set("lyapunov_max_error", leading.map_or(f64::NAN, |spectrum| spectrum.standard_errors[0]));
        let spectrum = measure(protocol.spectrum_count, 1, protocol.spectrum_steps)?
            .map_or(Vec::new(), |spectrum| spectrum.exponents);
        scores.set("kaplan_yorke", kaplan_yorke(&spectrum));
        // A small system's whole spectrum belongs in the table.
        for (number, &exponent) in
            (1..).zip(&spectrum).filter(|_| spectrum.len() <= 3 && dynamics.layout().frame_len() <= 3)
        {
            scores.set(&format!("lyapunov_{number}"), exponent);
        }
        scores.draw("lyapunov_spectrum", spectrum);
        Ok(scores)
    }
}

/// The samples and the loss curve of a training.
pub(crate) fn training_scores(history: &History) -> Scores {
    let (mut scores, losses) =
        (Scores::default(), history.training_loss.iter().zip(&history.validation_loss));
    let rows = history
        .steps
        .iter()
        .zip(losses)
        .map(|(&step, (&train, &validation))| [step as f64, train, validation]);
    scores.draw("loss", Array::from_rows(&rows.collect::<Vec<_>>()));
    scores.set("train_samples", history.samples as f64);
    scores
}
