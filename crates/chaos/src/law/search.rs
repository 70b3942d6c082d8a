//! Choosing the size of a law, by how well it foresees held-out frames.

use pfnn_core::{Cancel, Result, Seed, Trajectories};
use rayon::prelude::*;

use super::{Law, Shape};

const DELAYS: [usize; 8] = [1, 2, 3, 4, 6, 8, 12, 16];
/// The most values in a window. The time of a fit grows with their square, and with that of the weights.
const MOST_INPUTS: usize = 16;
/// The values that a weight needs.
const VALUES_PER_WEIGHT: usize = 8;
/// A larger law must gain this much in the mean log-likelihood of a value.
const LEAST_GAIN: f64 = 0.01;

/// A law, with its mean log-likelihood on held-out frames.
pub(crate) struct Candidate {
    pub law: Law,
    pub score: f64,
}

pub(crate) struct Search<'a> {
    pub train: &'a Trajectories,
    pub held_out: &'a Trajectories,
    pub seed: Seed,
    pub cancel: &'a Cancel,
}

impl Search<'_> {
    fn candidate(&self, shape: Shape, attempt: u64) -> Result<Candidate> {
        let law = Law::fit(self.train, shape, self.seed.index(attempt), self.cancel)?;
        let score = law.log_likelihood(self.held_out);
        Ok(Candidate { score, law })
    }

    /// The best law of two tries, since a fit can end in a poor local optimum.
    fn best_of_two(&self, shape: Shape) -> Result<Candidate> {
        let (first, second) = rayon::join(|| self.candidate(shape, 0), || self.candidate(shape, 1));
        let (first, second) = (first?, second?);
        Ok(if second.score > first.score { second } else { first })
    }

    fn is_affordable(&self, shape: Shape) -> bool {
        let width = self.train.frame_len();
        let most = (150 + 50 * width).min(self.train.total_frames() * width / VALUES_PER_WEIGHT);
        shape.delays * width <= MOST_INPUTS && shape.weights(width) <= most
    }

    /// Lengthens the window of a law with so many `hidden` units, until two lengths in a row gain nothing.
    fn by_delays(&self, hidden: usize, is_wary: bool) -> Result<Candidate> {
        let shapes = DELAYS.map(|delays| Shape { delays, hidden, is_wary });
        let shapes = Vec::from_iter(
            shapes.into_iter().filter(|&shape| shape.delays == 1 || self.is_affordable(shape)),
        );
        let mut best: Option<Candidate> = None;
        for pair in shapes.chunks(2) {
            let candidates: Vec<_> =
                pair.par_iter().map(|&shape| self.candidate(shape, 0)).collect::<Result<_>>()?;
            let mut has_gained = false;
            for candidate in candidates {
                if best.as_ref().is_none_or(|best| candidate.score > best.score + LEAST_GAIN) {
                    has_gained = candidate.law.shape().delays > 1 || self.train.frame_len() == 1;
                    best = Some(candidate);
                }
            }
            if !has_gained {
                break;
            }
        }
        best.map_or_else(|| self.candidate(shapes[0], 0), Ok)
    }

    pub fn linear(&self) -> Result<Candidate> {
        self.by_delays(0, false)
    }

    /// The window is chosen first. Then the hidden units are doubled for as long as that gains.
    pub fn nonlinear(&self) -> Result<Candidate> {
        let hidden = 6 + 3 * self.train.frame_len();
        let (trusting, wary) = rayon::join(|| self.by_delays(hidden, false), || self.by_delays(hidden, true));
        let (trusting, wary) = (trusting?, wary?);
        let mut best = if wary.score > trusting.score + LEAST_GAIN { wary } else { trusting };
        loop {
            let shape = best.law.shape();
            let widths = (shape.hidden * 5 / 4..=2 * shape.hidden).rev();
            let wider =
                widths.map(|hidden| Shape { hidden, ..shape }).find(|&shape| self.is_affordable(shape));
            match wider.map(|shape| self.best_of_two(shape)).transpose()? {
                Some(candidate) if candidate.score > best.score + 2.0 * LEAST_GAIN => best = candidate,
                _ => return Ok(best),
            }
        }
    }
}
