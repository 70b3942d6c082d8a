//! Fitting a law by the errors of its filter's forecasts (Ljung's prediction error method).
//!
//! A regression on noisy frames flattens the law, and so lowers its exponent. The filter's forecast of a measurement
//! depends only on earlier ones, so its errors give a fit that noise does not bias.

use nalgebra::{DMatrix, DVector};
use pfnn_core::{Cancel, Result, Trajectories};

use super::{
    Law,
    filter::{Filter, Innovation},
};

/// The errors are taken to follow Student's distribution of so many degrees, so that a rare large one counts for less.
const DEGREES: f64 = 10.0;
/// The variance of a weight before any data is seen.
const PRIOR_VARIANCE: f64 = 10.0;
/// The innovations that enter the normal equations by one product.
const BLOCK: usize = 256;
/// The factor by which the share of the system's noise is tried up and down, and the limits of that share.
const NOISE_FACTOR: f64 = 1.5;
const NOISE_RATIOS: (f64, f64) = (0.02, 30.0);
/// The least share for a [wary](super::Shape::is_wary) law.
const WARY_RATIO: f64 = 0.6;
const MOST_STEPS: usize = 80;
/// The fit ends sooner when so many steps have gained less than this in the log-likelihood of a value.
const PATIENCE: usize = 6;
const LEAST_GAIN: f64 = 0.002;

/// What a filter makes of a record.
pub(super) struct Misfit {
    /// The negative log-likelihood, up to a constant, and the number of values that it is summed over.
    pub loss: f64,
    pub count: usize,
    /// For each variable, the factor by which the errors exceed what the filter expects.
    excess: Vec<f64>,
}

/// The weight of an error of this `square`, in expected variances.
fn trust(square: f64) -> f64 {
    (DEGREES + 1.0) / (DEGREES - 2.0 + square)
}

impl Law {
    pub(super) fn misfit(&self, record: &Trajectories) -> Misfit {
        let mut loss = 0.0;
        let mut squares = vec![0.0; record.frame_len()];
        let mut counts = vec![0; record.frame_len()];
        for frames in record.series() {
            Filter::new(self, false).follow(frames, |Innovation { channel, error, variance, .. }| {
                let square = error * error / variance;
                loss += 0.5 * (variance.ln() + (DEGREES + 1.0) * (square / (DEGREES - 2.0)).ln_1p());
                squares[channel] += trust(square) * square;
                counts[channel] += 1;
            });
        }
        let excess =
            squares.iter().zip(&counts).map(|(sum, &count)| ((sum + 1.0) / (count + 1) as f64).sqrt());
        let loss = if loss.is_nan() { f64::INFINITY } else { loss };
        Misfit { loss, count: counts.iter().sum(), excess: excess.collect() }
    }

    fn penalty(&self) -> f64 {
        self.network.weights.iter().map(|weight| weight * weight).sum::<f64>() / (2.0 * PRIOR_VARIANCE)
    }

    /// The matrix and the right side of a Gauss-Newton step.
    fn normal_equations(&self, record: &Trajectories) -> (DMatrix<f64>, DVector<f64>) {
        let count = self.network.weights.len();
        let mut matrix = DMatrix::identity(count, count) / PRIOR_VARIANCE;
        let mut side = DVector::from_column_slice(&self.network.weights) / -PRIOR_VARIANCE;
        let mut block = Vec::with_capacity(BLOCK * count);
        let mut flush = |block: &mut Vec<f64>| {
            crate::algebra::add_outer_products(&mut matrix, block);
            block.clear();
        };
        for frames in record.series() {
            Filter::new(self, true).follow(frames, |Innovation { error, variance, by_weights, .. }| {
                let weight = trust(error * error / variance) / variance;
                pfnn_core::simd::add_scaled(side.as_mut_slice(), weight * error, by_weights);
                let root = weight.sqrt();
                block.extend(by_weights.iter().map(|slope| root * slope));
                if block.len() == BLOCK * count {
                    flush(&mut block);
                }
            });
        }
        flush(&mut block);
        (matrix, side)
    }

    /// Fits the weights and both noises to a `record` in standard units.
    pub(super) fn fitted(self, record: &Trajectories, cancel: &Cancel) -> Result<Self> {
        let misfit = self.misfit(record);
        let mut descent = Descent { law: self, misfit, record, damping: 1e-3, turn: 0 };
        let mut losses = Vec::new();
        let mut next_balance = 0;
        for step in 0..MOST_STEPS {
            cancel.check()?;
            descent.improve_weights();
            descent.scale_noise();
            // The balance settles early, and then seldom moves.
            if step >= next_balance && !descent.balance_noise() {
                next_balance = step + 3;
            }
            losses.push(descent.loss() / descent.misfit.count as f64);
            if step >= PATIENCE && losses[step - PATIENCE] - losses[step] < LEAST_GAIN {
                break;
            }
        }
        Ok(descent.law)
    }
}

struct Descent<'a> {
    law: Law,
    misfit: Misfit,
    record: &'a Trajectories,
    /// Levenberg's, as a share of the mean of the diagonal.
    damping: f64,
    /// Counts the balances that were tried in vain. The next moves all variables, or one of them in turn.
    turn: usize,
}

impl Descent<'_> {
    fn loss(&self) -> f64 {
        self.misfit.loss + self.law.penalty()
    }

    /// Keeps the `candidate` if it is better.
    fn offer(&mut self, candidate: Law) -> bool {
        let misfit = candidate.misfit(self.record);
        let is_better = misfit.loss + candidate.penalty() < self.loss();
        if is_better {
            self.law = candidate;
            self.misfit = misfit;
        }
        is_better
    }

    fn improve_weights(&mut self) {
        let (matrix, side) = self.law.normal_equations(self.record);
        let usual_entry = matrix.diagonal().mean();
        for _ in 0..5 {
            let damped = &matrix + DMatrix::identity(side.len(), side.len()) * (self.damping * usual_entry);
            if let Some(factor) = damped.cholesky() {
                let mut candidate = self.law.clone();
                pfnn_core::simd::add_scaled(
                    &mut candidate.network.weights,
                    1.0,
                    factor.solve(&side).as_slice(),
                );
                if self.offer(candidate) {
                    self.damping /= 4.0;
                    return;
                }
            }
            self.damping = (5.0 * self.damping).min(1.0);
        }
    }

    /// Scales both noises to the errors, unless they fit those already.
    fn scale_noise(&mut self) {
        if self.misfit.excess.iter().all(|excess| (excess - 1.0).abs() < 0.02) {
            return;
        }
        let mut scaled = self.law.clone();
        for (channel, excess) in self.misfit.excess.iter().enumerate() {
            scaled.measurement_noise[channel] *= excess;
            scaled.system_noise[channel] *= excess;
        }
        self.offer(scaled);
    }

    /// Tries less and more of the system's noise, and says whether either was better.
    fn balance_noise(&mut self) -> bool {
        let channels = self.record.frame_len();
        let one = self.turn / 2 % channels;
        let moved = if self.turn.is_multiple_of(2) { 0..channels } else { one..one + 1 };
        let least_ratio = if self.law.is_wary { WARY_RATIO } else { NOISE_RATIOS.0 };
        for factor in [NOISE_FACTOR.recip(), NOISE_FACTOR] {
            let mut candidate = self.law.clone();
            for channel in moved.clone() {
                let before = self.law.system_noise[channel] / self.law.measurement_noise[channel];
                let after = (before * factor).clamp(least_ratio, NOISE_RATIOS.1);
                // The size of the errors should stay, whichever noise makes most of them.
                candidate.measurement_noise[channel] *= ((1.0 + before) / (1.0 + after)).powf(0.8);
                candidate.system_noise[channel] = after * candidate.measurement_noise[channel];
            }
            if candidate.system_noise != self.law.system_noise && self.offer(candidate) {
                return true;
            }
        }
        self.turn += 1;
        false
    }
}
