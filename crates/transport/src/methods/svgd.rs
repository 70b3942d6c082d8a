//! Stein variational gradient descent on a line, with a Gaussian kernel and the median bandwidth.

use super::{Iteration, Step};
use crate::{
    map::LineMap,
    numerics::{Polyline, invert, largest, normal},
    target::Line,
};

const RATE: f64 = 0.01;
/// The share of the mean square gradient that a step keeps.
const MEMORY: f64 = 0.9;

pub struct Svgd<'a> {
    line: &'a Line,
    /// Whether each particle's step is divided by its running root mean square.
    scaled: bool,
    particles: Vec<f64>,
    /// Empty before the first step.
    mean_squares: Vec<f64>,
}

impl<'a> Svgd<'a> {
    pub fn new(line: &'a Line, particles: usize, scaled: bool) -> Self {
        Self { line, scaled, particles: normal::strata(particles), mean_squares: Vec::new() }
    }

    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.particles.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }

    fn gradient(&self) -> Vec<f64> {
        let count = self.particles.len() as f64;
        let sharpness = (count + 1.0).ln() / median_distance(&self.sorted()).powi(2);
        let scores: Vec<f64> = self.particles.iter().map(|&x| self.line.standard_score(x)).collect();
        let mut sums = scores.clone();
        for (one, x) in self.particles.iter().enumerate() {
            let mut sum = 0.0;
            for ((y, score), other_sum) in self.particles[..one].iter().zip(&scores).zip(&mut sums) {
                let (kernel, repulsion) = ((-sharpness * (x - y).powi(2)).exp(), 2.0 * sharpness * (x - y));
                sum += kernel * (score + repulsion);
                *other_sum += kernel * (scores[one] - repulsion);
            }
            sums[one] += sum;
        }
        sums.iter().map(|sum| sum / count).collect()
    }
}

/// The median distance between two of the `sorted` points. Counting the pairs within a distance takes
/// linear time, so bisection is much faster than listing them.
fn median_distance(sorted: &[f64]) -> f64 {
    let pairs_within = |distance: f64| {
        let (mut first, mut pairs) = (0, 0);
        for (last, x) in sorted.iter().enumerate() {
            while x - sorted[first] > distance {
                first += 1;
            }
            pairs += last - first;
        }
        pairs as f64
    };
    let count = sorted.len();
    invert(pairs_within, (count * (count - 1)) as f64 / 4.0, [0.0, sorted[count - 1] - sorted[0]])
}

impl Iteration for Svgd<'_> {
    type Map = LineMap;

    fn step(&mut self) -> Step {
        let gradient = self.gradient();
        let residual = largest(gradient.iter().copied());
        if !residual.powi(2).is_finite() {
            return Step::Broken;
        }
        if self.mean_squares.is_empty() {
            self.mean_squares = gradient.iter().map(|slope| slope * slope).collect();
        }
        for ((x, mean_square), slope) in self.particles.iter_mut().zip(&mut self.mean_squares).zip(gradient) {
            *mean_square = MEMORY * *mean_square + (1.0 - MEMORY) * slope * slope;
            *x += RATE * slope / if self.scaled { 1e-6 + mean_square.sqrt() } else { 1.0 };
        }
        Step::Taken(residual)
    }

    fn map(&self) -> LineMap {
        LineMap::Particles(Polyline { knots: normal::strata(self.particles.len()), values: self.sorted() })
    }
}
