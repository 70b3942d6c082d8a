//! Estimating the noise, by the likelihood of what the filter did not foresee.

use pfnn_core::{Dynamics, Result, Trajectories};

use crate::{pass::Innovations, settings::Filter};

/// So many frames, or values, are enough to tell the noise to a few percent.
const ENOUGH_FRAMES: usize = 3000;
const ENOUGH_VALUES: usize = 16_000;
/// A filter needs some frames to settle, so the sample is not spread over pieces shorter than this.
const SHORTEST_PIECE: usize = 300;
/// The search multiplies and divides by each of these in turn, for as long as that helps.
const FACTORS: [f64; 2] = [2.0, 1.3];
const MOST_MOVES: usize = 8;
/// A smaller gain in the mean log-likelihood is chance.
const LEAST_GAIN: f64 = 2e-4;
/// Up to so many variables, the system's noise of each is searched for by itself.
const FEW_VARIABLES: usize = 4;

/// Which of a filter's settings are estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tuning {
    /// Both kinds of noise, and the radius on a grid.
    All,
    /// All but the measurement noise, which is known.
    SystemNoise,
}

/// What one move of the search multiplies.
#[derive(Clone, Copy)]
enum Knob {
    MeasurementNoise,
    SystemNoise,
    SystemNoiseOf(usize),
    Radius,
}

impl Knob {
    fn turned(self, filter: &Filter, factor: f64) -> Filter {
        let mut turned = filter.clone();
        match self {
            Self::MeasurementNoise => turned.measurement_noise.iter_mut().for_each(|noise| *noise *= factor),
            Self::SystemNoise => turned.system_noise.iter_mut().for_each(|noise| *noise *= factor),
            Self::SystemNoiseOf(channel) => turned.system_noise[channel] *= factor,
            // A wider one costs more, and an ensemble of this size cannot use it.
            Self::Radius => turned.radius = filter.radius.map(|radius| (radius * factor).clamp(2.0, 32.0)),
        }
        turned
    }
}

struct Search<'a> {
    dynamics: &'a dyn Dynamics,
    sample: Trajectories,
    best: Filter,
    innovations: Innovations,
}

impl Search<'_> {
    /// Keeps `candidate` if its likelihood is higher by more than `least_gain`.
    fn offer(&mut self, candidate: Filter, least_gain: f64) -> Result<bool> {
        if candidate == self.best {
            return Ok(false);
        }
        let innovations = candidate.innovations(self.dynamics, &self.sample)?;
        let is_better = innovations.log_likelihood > self.innovations.log_likelihood + least_gain;
        if is_better {
            self.best = candidate;
            self.innovations = innovations;
        }
        Ok(is_better)
    }

    /// Turns `knob` down, or else up, for as long as that helps.
    fn turn(&mut self, knob: Knob, factor: f64) -> Result<()> {
        for factor in [factor.recip(), factor] {
            let mut moves = 0;
            while moves < MOST_MOVES && self.offer(knob.turned(&self.best, factor), LEAST_GAIN)? {
                moves += 1;
            }
            if moves > 0 {
                break;
            }
        }
        Ok(())
    }

    /// The innovations of one pass give every variable's measurement noise at once.
    fn update_measurement_noise(&mut self) -> Result<()> {
        let mut candidate = self.best.clone();
        for (noise, &variance) in candidate.measurement_noise.iter_mut().zip(&self.innovations.products) {
            if variance > 0.0 {
                *noise = variance.sqrt();
            }
        }
        self.offer(candidate, 0.0).map(drop)
    }
}

/// Enough frames of `record`, from the starts of trajectories all through it, since those can differ in kind.
/// A single one is cut in two so that two threads can share it.
fn sample(record: &Trajectories, history: usize) -> Result<Trajectories> {
    let wanted = (ENOUGH_VALUES / record.frame_len()).min(ENOUGH_FRAMES);
    let count = record.series().len();
    let piece_count = count.min(wanted / SHORTEST_PIECE).max(2);
    let longest = (wanted / piece_count).max(history + 50);
    let stride = count.div_ceil(piece_count);
    let mut pieces = Vec::new();
    for (trajectory, values) in record.series().iter().enumerate() {
        for (place, piece) in values.chunks(longest * record.frame_len()).enumerate() {
            pieces.push(((place, trajectory % stride), piece));
        }
    }
    pieces.sort_by_key(|(turn, _)| *turn);
    let mut series = Vec::new();
    let mut frames = 0;
    for (_, piece) in pieces.into_iter().filter(|(_, piece)| piece.len() > history * record.frame_len()) {
        if frames >= wanted {
            break;
        }
        frames += piece.len() / record.frame_len();
        series.push(piece.to_vec());
    }
    Trajectories::new(record.layout().clone(), series, record.dt)
}

impl Filter {
    /// This filter with the settings under which `dynamics` best foresees `record`. The search starts from its own,
    /// which should be right to within a factor of ten or so. A noise of 0 stays 0.
    pub fn tuned(&self, dynamics: &dyn Dynamics, record: &Trajectories, tuning: Tuning) -> Result<Self> {
        let sample = sample(record, dynamics.history())?;
        let innovations = self.innovations(dynamics, &sample)?;
        let mut search = Search { dynamics, sample, best: self.clone(), innovations };
        let variables = dynamics.layout().outputs_and_inputs().0.len();
        for factor in FACTORS {
            search.turn(Knob::SystemNoise, factor)?;
            if tuning == Tuning::All {
                search.update_measurement_noise()?;
                search.turn(Knob::MeasurementNoise, factor)?;
            }
            if (2..=FEW_VARIABLES).contains(&variables) {
                (0..variables).try_for_each(|channel| search.turn(Knob::SystemNoiseOf(channel), factor))?;
            }
        }
        search.turn(Knob::Radius, 1.5)?;
        if tuning == Tuning::All {
            search.update_measurement_noise()?;
        }
        Ok(search.best)
    }
}
