//! Scoring any [`Dynamics`] against true trajectories.

mod examine;
mod exponents;
mod long_term;
mod roll_outs;
mod short_term;
mod transient;

use pfnn_core::{Cancel, Dynamics, Error, Result, Start, Steering, System, Trajectories, roll_out_within};
use pfnn_results::Scores;
use pfnn_stats::{Scales, Starts};

pub use self::examine::training_scores;
use self::{long_term::LongTerm, transient::Transient};
use crate::Protocol;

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

/// Half the frames of `data` lie in trajectories that are at least this long.
fn typical_length(data: &Trajectories) -> usize {
    let mut lengths = Vec::from_iter(data.lengths());
    lengths.sort_unstable();
    let mut frames = 0;
    for &length in lengths.iter().rev() {
        frames += length;
        if 2 * frames >= data.total_frames() {
            return length;
        }
    }
    0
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
    /// The same with the extent of the transient, which long roll-outs are bounded by.
    whole_scales: Scales,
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
        let longest_horizon = settled.lengths().max().unwrap_or(0) - history;
        // Trajectories that are too short even for the usual horizon still give the other scores.
        if protocol.horizon > longest_horizon.max(Protocol::USUAL_HORIZON) {
            return Err(Error::Data(format!(
                "a horizon of {} steps is beyond the data, which has room for forecasts of {longest_horizon}",
                protocol.horizon
            )));
        }
        // With longer segments, the spectrum of a half with gaps would rest on a few pieces, or on none.
        let unbroken = typical_length(&first_half).saturating_sub(lead_in).min(typical_length(&second_half));
        let mut benchmark = Self {
            protocol: protocol.clone(),
            history,
            transient,
            initial: test.select(|_, _| 0..history + protocol.approach_steps.max(10)),
            ensemble,
            lead_in,
            whole_scales: scales.clone().reaching(&test.extremes()),
            scales,
            long_term: LongTerm::new(&second_half, unbroken, protocol)?,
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

    /// What it measures, and for how long.
    pub fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    /// Every metric.
    pub fn score(&self, dynamics: &dyn Dynamics) -> Result<Scores> {
        self.score_with_noise(dynamics, &Steering::default())
    }

    /// The same for a random system: the long roll-outs get the `noise` of its ensembles.
    pub fn score_with_noise(&self, dynamics: &dyn Dynamics, noise: &Steering) -> Result<Scores> {
        self.score_by(dynamics, &self.protocol, noise)
    }

    /// The metrics of [`Protocol::brief`].
    pub fn score_briefly(&self, dynamics: &dyn Dynamics) -> Result<Scores> {
        self.score_under(dynamics, &self.protocol.brief(self.settled.layout()))
    }

    /// The metrics with the endurance test and the exponents of another `protocol`. The rest of it should be this
    /// benchmark's own, whose starts and true statistics stay.
    pub fn score_under(&self, dynamics: &dyn Dynamics, protocol: &Protocol) -> Result<Scores> {
        protocol.check()?;
        self.score_by(dynamics, protocol, &Steering::default())
    }

    fn score_by(&self, dynamics: &dyn Dynamics, protocol: &Protocol, noise: &Steering) -> Result<Scores> {
        let dynamics = &self.cancel.watching(dynamics);
        let mut scores = self.exponents(dynamics, protocol)?;
        self.short_term(dynamics, &mut scores)?;
        self.roll_outs(dynamics, protocol, noise, &mut scores)?;
        if !noise.noise.is_empty() {
            scores.set("with_noise", 1.0);
        }
        if protocol.approach_steps > 0 {
            let first = self.initial.select(|_, _| 0..dynamics.history() + 1);
            let mut states = Starts::spread(&first, dynamics.history(), 1, first.count())?
                .lift(dynamics)?
                .starting(Start::Cold);
            let orbits = roll_out_within(
                dynamics,
                &mut states,
                protocol.approach_steps,
                &self.scales.divergence_bounds(),
            )?;
            self.approach(&orbits.frames, &mut scores);
        }
        Ok(scores)
    }

    fn approach(&self, orbits: &Trajectories, scores: &mut Scores) {
        if self.protocol.approach_steps > 0 {
            self.ensemble.approach(orbits, self.protocol.approach_steps, &self.settled, scores);
        }
    }
}
