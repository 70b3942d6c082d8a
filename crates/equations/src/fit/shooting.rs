//! Multiple shooting: fitting a law, and the first state of each piece of a record, through the integrator.

use nalgebra::DVector;
use pfnn_assimilate::{Filter, roughness};
use pfnn_core::{Cancel, Result};

use super::{
    candidate::Candidate,
    sample::{Sample, trimmed_mean},
    selection::CLEAN,
    slopes::{Pieces, Slopes},
};
use crate::formula::Form;

/// The cost of fitting the starts grows with the cube of a frame. Larger frames start from a filter instead.
pub(super) const MOST_FREE_VALUES: usize = 64;
/// That filter's system noise, as a share of the measurement's: for a rough law, and for a good one.
const DISTRUSTS: [f64; 2] = [0.25, 0.03];
const MOST_ITERATIONS: usize = 12;
/// An iteration that lowers the cost by less than this share is the last.
const LEAST_GAIN: f64 = 1e-3;
const DAMPINGS: [f64; 6] = [1e-12, 1e-8, 1e-5, 1e-3, 1e-1, 10.0];
/// The shares of its step that a start tries.
const START_SHARES: [f64; 3] = [1.0, 0.3, 0.05];
const MOST_SELECTIONS: usize = 4;
/// The frames over which misses are summed, to see whether they persist.
const STRETCH: usize = 8;
/// What a grid does not resolve can leave so much, in deviations, though it is smooth.
const UNRESOLVED: f64 = 0.01;
/// The solver's own error may be this share of the residual.
const SOLVER_SHARE: f64 = 0.02;

#[derive(Clone)]
pub(super) struct Shooting<'a> {
    pub law: Candidate,
    pieces: Pieces<'a>,
    cancel: &'a Cancel,
}

/// A cost that grows ever more slowly beyond the `usual` one of a piece.
fn robust(costs: &[f64], usual: f64) -> f64 {
    costs.iter().map(|cost| (cost / usual).ln_1p()).sum()
}

impl<'a> Shooting<'a> {
    /// With pieces of `length` frames that start at the record's own.
    pub fn new(law: Candidate, sample: &'a Sample<'a>, length: usize, cancel: &'a Cancel) -> Result<Self> {
        let free = if sample.frame_len() <= MOST_FREE_VALUES { sample.predicted() } else { Vec::new() };
        let pieces = Pieces { sample, length, free, weights: Vec::new(), orbits: sample.known.clone() };
        let mut shooting = Self { law, pieces, cancel };
        shooting.recut(length)?;
        Ok(shooting)
    }

    /// Goes on with pieces of `length` frames, which start on the orbits so far.
    pub fn recut(&mut self, length: usize) -> Result<()> {
        self.pieces.length = length;
        self.pieces.weights = self.pieces.sample.value_weights(length, !self.pieces.free.is_empty());
        self.shoot(&self.pieces.starts())
    }

    fn orbits(&self, law: &Candidate, starts: &[f64]) -> Result<Vec<f64>> {
        self.cancel.check()?;
        self.pieces.sample.orbits(&*law.solver()?, starts, 0, self.pieces.length)
    }

    fn shoot(&mut self, starts: &[f64]) -> Result<()> {
        self.pieces.orbits = self.orbits(&self.law, starts)?;
        Ok(())
    }

    fn rms(&self, costs: Vec<f64>) -> f64 {
        (costs.len() as f64 * trimmed_mean(costs) / self.pieces.freedom()).sqrt()
    }

    /// The noise that would explain the misses, in deviations.
    pub fn residual(&self) -> f64 {
        self.rms(self.pieces.costs())
    }

    /// Whether the misses look like measurement noise, which has no memory from frame to frame.
    pub fn leaves_only_noise(&self) -> bool {
        let Pieces { sample, free, .. } = &self.pieces;
        if free.is_empty() {
            // The errors of given starts do persist, so only the size can be tested. Too many gaps leave it unknown.
            let outputs = self.law.scheme.outputs();
            let shares = roughness(&sample.record).into_iter().zip(sample.deviations).take(outputs);
            let square =
                shares.map(|(rough, deviation)| (rough / deviation).powi(2)).sum::<f64>() / outputs as f64;
            return square.is_nan() || self.residual() < 1.2 * square.sqrt() + UNRESOLVED;
        }
        // A sum of independent misses has the sum of their squares as its expected square.
        let misses = self.pieces.misses_between(&sample.known, &self.pieces.orbits);
        let (mut squared_sums, mut summed_squares) = (Vec::new(), Vec::new());
        for stretch in misses.chunks(STRETCH * sample.frame_len()) {
            let of = |&place: &usize| stretch.iter().skip(place).step_by(sample.frame_len());
            squared_sums.push(free.iter().map(|place| of(place).sum::<f64>().powi(2)).sum());
            summed_squares.push(stretch.iter().map(|miss| miss * miss).sum());
        }
        let chance = (2.0 / (squared_sums.len() * free.len()) as f64).sqrt();
        trimmed_mean(squared_sums) < (1.0 + (2.0 * chance).max(0.25)) * trimmed_mean(summed_squares)
    }

    fn usual_cost(&self) -> f64 {
        4.0 * trimmed_mean(self.pieces.costs()) + f64::MIN_POSITIVE
    }

    /// Fits the starts alone.
    pub fn settle(&mut self) -> Result<()> {
        if !self.pieces.free.is_empty() {
            return self.descend(&[]);
        }
        let (sample, residual) = (self.pieces.sample, self.residual());
        // Clean frames need no filter, and a law that explains nothing cannot steer one.
        if !(CLEAN..1.0).contains(&residual) {
            return Ok(());
        }
        let upper_limits = roughness(&sample.record).into_iter().zip(sample.deviations);
        let noise = Vec::from_iter(upper_limits.map(|(rough, deviation)| rough.min(residual * deviation)));
        let solver = self.law.solver()?;
        for distrust in DISTRUSTS {
            let system_noise = noise.iter().map(|noise| distrust * noise).collect();
            let mut filter = Filter::new(sample.record.layout(), noise.clone(), system_noise);
            // A start that had seen the later frames of its piece would hide the law's error.
            filter.lag = 0;
            let means = filter.smooth(&self.cancel.watching(&*solver), &sample.record)?.means;
            let before = self.residual();
            let earlier = std::mem::replace(&mut self.pieces.orbits, means.into_series().concat());
            self.shoot(&self.pieces.starts())?;
            if self.residual() > before {
                self.pieces.orbits = earlier;
            }
        }
        Ok(())
    }

    /// Takes starts that are not fitted from a filter of the law as it now is, and fits again.
    pub fn refilter(&mut self) -> Result<()> {
        if self.pieces.free.is_empty() {
            self.settle()?;
            self.fit()?;
        }
        Ok(())
    }

    /// Fits the starts, and the coefficients that the law has.
    pub fn fit(&mut self) -> Result<()> {
        self.descend(&self.law.used())
    }

    /// Damped Gauss-Newton steps on the starts and on the coefficients at `places`.
    fn descend(&mut self, places: &[usize]) -> Result<()> {
        for _ in 0..MOST_ITERATIONS {
            let usual = self.usual_cost();
            let before = robust(&self.pieces.costs(), usual);
            let slopes = self.pieces.slopes(&self.law, places, usual)?;
            let mut gain = 0.0;
            for damping in DAMPINGS {
                let Some(inverse) = slopes.quadratic.inverse(damping) else { continue };
                let (law, orbits) = self.moved(&slopes, places, &(inverse * &slopes.quadratic.pull))?;
                let after = robust(&self.pieces.costs_between(&self.pieces.sample.known, &orbits), usual);
                if after <= before {
                    gain = 1.0 - after / before;
                    self.law = law;
                    self.pieces.orbits = orbits;
                    break;
                }
            }
            if gain.is_nan() || gain < LEAST_GAIN {
                break;
            }
        }
        Ok(())
    }

    /// The law after a `change` of its coefficients at `places`, and its orbits. Each start follows as far as that helps.
    fn moved(
        &self,
        slopes: &Slopes,
        places: &[usize],
        change: &DVector<f64>,
    ) -> Result<(Candidate, Vec<f64>)> {
        let Pieces { sample, free, .. } = &self.pieces;
        let mut law = self.law.clone();
        places.iter().zip(change).for_each(|(&place, change)| law.coefficients[place] += change);
        let starts = self.pieces.starts();
        let mut orbits = self.orbits(&law, &starts)?;
        if free.is_empty() {
            return Ok((law, orbits));
        }
        let factors = (-change).push(1.0);
        let changes = Vec::from_iter(slopes.follows.iter().map(|follow| follow * &factors));
        let piece_len = self.pieces.piece_len();
        let mut costs = self.pieces.costs_between(&sample.known, &orbits);
        for share in START_SHARES {
            let mut starts = starts.clone();
            for (start, changes) in starts.chunks_exact_mut(sample.frame_len()).zip(&changes) {
                for (&place, change) in free.iter().zip(changes) {
                    start[place] += share * change * sample.deviations[place % sample.deviations.len()];
                }
            }
            let others = self.orbits(&law, &starts)?;
            for (piece, cost) in self.pieces.costs_between(&sample.known, &others).into_iter().enumerate() {
                if cost < costs[piece] {
                    let values = piece * piece_len..(piece + 1) * piece_len;
                    orbits[values.clone()].copy_from_slice(&others[values]);
                    costs[piece] = cost;
                }
            }
        }
        Ok((law, orbits))
    }

    /// Adds and drops terms, and fits again, until they stay the same. See [`Quadratic::select`] for `tries_all`.
    ///
    /// [`Quadratic::select`]: super::selection::Quadratic::select
    pub fn select_terms(&mut self, tries_all: bool) -> Result<()> {
        let all = Vec::from_iter(0..self.law.coefficients.len());
        for _ in 0..MOST_SELECTIONS {
            let slopes = self.pieces.slopes(&self.law, &all, self.usual_cost())?;
            let chosen = DVector::from_vec(slopes.quadratic.select(&self.law.coefficients, tries_all));
            let change = chosen - DVector::from_column_slice(&self.law.coefficients);
            let (law, orbits) = self.moved(&slopes, &all, &change)?;
            if law.used() == self.law.used() {
                break;
            }
            let before = self.residual();
            let earlier_law = std::mem::replace(&mut self.law, law);
            let earlier_orbits = std::mem::replace(&mut self.pieces.orbits, orbits);
            self.fit()?;
            // Far from the true law, the slopes can promise what the integrator does not keep.
            if self.residual() > f64::max(1.5 * before, CLEAN) {
                self.law = earlier_law;
                self.pieces.orbits = earlier_orbits;
                break;
            }
        }
        Ok(())
    }

    /// Doubles the solver's steps, up to `most`, until that changes the orbits far less than the residual does.
    /// Returns whether there are more than before.
    pub fn refine_steps(&mut self, most: usize) -> Result<bool> {
        let before = self.law.scheme.substeps;
        while self.law.scheme.form != Form::Map && 2 * self.law.scheme.substeps <= most {
            let mut finer = self.law.clone();
            finer.scheme.substeps *= 2;
            let orbits = self.orbits(&finer, &self.pieces.starts())?;
            if self.rms(self.pieces.costs_between(&orbits, &self.pieces.orbits))
                <= SOLVER_SHARE * self.residual()
            {
                break;
            }
            self.law = finer;
            self.pieces.orbits = orbits;
        }
        Ok(self.law.scheme.substeps > before)
    }

    /// Those of the coefficients that the law has. Each is the larger of the usual estimate, and of one from the
    /// scatter between pieces, which also holds for noise that differs from place to place.
    pub fn standard_errors(&self) -> Result<Vec<f64>> {
        let places = self.law.used();
        let Slopes { quadratic, pulls, .. } = self.pieces.slopes(&self.law, &places, self.usual_cost())?;
        let Some(inverse) = quadratic.inverse(DAMPINGS[0]) else { return Ok(vec![f64::MAX; places.len()]) };
        let scatter = &inverse * pulls;
        let error = |index: usize| {
            let usual = quadratic.cost / quadratic.count * inverse[(index, index)];
            usual.max(scatter.row(index).norm_squared()).sqrt().min(f64::MAX)
        };
        Ok((0..places.len()).map(error).collect())
    }
}
