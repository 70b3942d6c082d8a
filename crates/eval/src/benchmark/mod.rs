//! Scoring any [`Dynamics`] against true trajectories.

mod examine;
mod long_term;
mod short_term;
mod transient;

use pfnn_core::{
    Cancel, Dynamics, Error, Outcome, Result, Seed, Start, System, Trajectories, roll_out, roll_out_streamed,
};
use pfnn_results::Scores;
use pfnn_stats::{Scales, Starts, kaplan_yorke};

pub use self::examine::training_scores;
use self::{long_term::LongTerm, transient::Transient};
use crate::{Exponents, Protocol};

/// A roll-out is bounded while it stays within this many times the data's largest magnitude.
pub const BOUNDED_MAGNITUDES: f64 = 3.0;

/// The two halves of `settled`: by trajectory, or by time if there is only one.
///
/// Each trajectory begins with `lead_in` frames of its transient. The first half keeps them as the history of its
/// roll-outs. The second is the truth that those are compared with, so it loses them.
fn halves(settled: &Trajectories, lead_in: usize) -> (Trajectories, Trajectories) {
    if settled.count() == 1 {
        let middle = (settled.total_frames() + lead_in) / 2;
        return (settled.select(|_, _| 0..middle), settled.select(|_, len| middle..len));
    }
    let middle = settled.count() / 2;
    let first = settled.select(|index, len| if index < middle { 0..len } else { 0..0 });
    let second = settled.select(|index, len| if index < middle { 0..0 } else { lead_in..len });
    (first, second)
}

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
    cancel: Cancel,
}

impl Benchmark {
    /// For models that need up to `history` frames. The `solver` gives the true Lyapunov exponents.
    pub fn new(
        test: &Trajectories,
        solver: Option<&dyn System>,
        history: usize,
        protocol: &Protocol,
    ) -> Result<Self> {
        Self::cancellable(test, solver, history, protocol, &Cancel::default())
    }

    /// [`Self::new`], for a benchmark whose work stops when `cancel` is requested.
    pub fn cancellable(
        test: &Trajectories,
        solver: Option<&dyn System>,
        history: usize,
        protocol: &Protocol,
        cancel: &Cancel,
    ) -> Result<Self> {
        protocol.check()?;
        test.check_finite()?;
        let transient = protocol.transient.unwrap_or_else(|| pfnn_stats::settling_time(test));
        let settled = test.select(|_, len| transient..len);
        let ensemble = Transient::new(test, &settled);
        let scales = Scales::of(&settled);
        let lead_in = transient.min(history.saturating_sub(1));
        let settled = if lead_in == 0 {
            settled
        } else {
            test.select(|_, len| if len > transient { transient - lead_in..len } else { 0..0 })
        };
        let (first_half, second_half) = halves(&settled, lead_in);
        if first_half.lengths().max().unwrap_or(0) <= history {
            let needed = 2 * history + 2;
            let found = settled.total_frames();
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
            long_term: LongTerm::new(&second_half, protocol)?,
            truth: Scores::default(),
            cancel: cancel.clone(),
            first_half,
            settled,
        };
        if let Some(solver) = solver {
            benchmark.truth = benchmark.exponents(&cancel.watching(solver), protocol)?;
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
    pub fn score_briefly(&self, dynamics: &dyn Dynamics) -> Result<Scores> {
        self.score_by(dynamics, &self.protocol.brief(self.settled.layout()))
    }

    fn score_by(&self, dynamics: &dyn Dynamics, protocol: &Protocol) -> Result<Scores> {
        let dynamics = &self.cancel.watching(dynamics);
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
