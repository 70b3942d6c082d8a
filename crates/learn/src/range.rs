//! What a variable did in the training data, so that a forecast can tell when it starts from something else.

use pfnn_core::Trajectories;
use serde::{Deserialize, Serialize};

/// A value is tiny below this share of the variable's largest size.
const TINY: f64 = 0.01;

/// What is kept of one variable of the training data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrainingRange {
    /// Its least value.
    pub low: f64,
    /// Its greatest value.
    pub high: f64,
    /// The most frames in a row in which it was [tiny](Self::is_tiny) at every site.
    pub longest_lull: usize,
}

impl TrainingRange {
    /// That of each variable of `data`.
    pub fn of(data: &Trajectories) -> Vec<Self> {
        let channels = data.layout().channels();
        let mut ranges: Vec<_> =
            data.extremes().into_iter().map(|(low, high)| Self { low, high, longest_lull: 0 }).collect();
        for values in data.series() {
            let mut lulls = vec![0; channels];
            for frame in values.chunks_exact(data.frame_len()) {
                for (channel, (range, lull)) in ranges.iter_mut().zip(&mut lulls).enumerate() {
                    let is_tiny =
                        frame[channel..].iter().step_by(channels).all(|&value| range.is_tiny(value));
                    *lull = if is_tiny { *lull + 1 } else { 0 };
                    range.longest_lull = range.longest_lull.max(*lull);
                }
            }
        }
        ranges
    }

    /// A generous guess, for a model file that keeps only a variable's `mean` and `deviation`.
    pub fn guessed(mean: f64, deviation: f64) -> Self {
        Self { low: mean - 3.0 * deviation, high: mean + 3.0 * deviation, longest_lull: 25 }
    }

    /// Whether `value` is at least a hundred times smaller than the variable's largest size.
    pub fn is_tiny(&self, value: f64) -> bool {
        value.abs() < TINY * self.low.abs().max(self.high.abs())
    }

    /// How far `value` lies outside the range; 0 within it.
    pub fn excess(&self, value: f64) -> f64 {
        (self.low - value).max(value - self.high).max(0.0)
    }
}
