//! How an ensemble of initial states comes onto the attractor.

use pfnn_core::{Bounds, Dynamics, Result, Start, Trajectories, roll_out_streamed_within};
use pfnn_io::Array;
use pfnn_results::Scores;
use pfnn_stats::Starts;
use rayon::prelude::*;

/// Fewer trajectories make no ensemble.
const FEWEST_MEMBERS: usize = 4;
/// No more are followed.
const MOST_MEMBERS: usize = 100;
/// The times, evenly spread on a logarithmic scale, at which the ensemble is kept.
const TIMES: usize = 48;
/// Members whose distance to the attractor is followed, and the frames that stand for it.
const APPROACHING: usize = 32;
const ATTRACTOR_FRAMES: usize = 50_000;

pub(super) struct Transient {
    /// The settled data's mean, and the inverse of its deviations, for each value of a frame.
    standard: Vec<(f64, f64)>,
    /// For each true trajectory, the size of each frame.
    sizes: Vec<Vec<f64>>,
}

impl Transient {
    pub fn new(test: &Trajectories, settled: &Trajectories) -> Self {
        let (means, deviations) = settled.moments();
        let factors =
            deviations.into_iter().map(|deviation| if deviation > 0.0 { deviation.recip() } else { 0.0 });
        let standard = Vec::from_iter(means.into_iter().zip(factors)).repeat(test.layout().sites());
        let mut transient = Self { standard, sizes: Vec::new() };
        let sizes = |values: &Vec<f64>| {
            values.chunks_exact(test.frame_len()).map(|frame| transient.size(frame)).collect()
        };
        transient.sizes = test.series().iter().take(MOST_MEMBERS).map(sizes).collect();
        transient
    }

    /// The RMS distance from the mean, in deviations.
    fn size(&self, frame: &[f64]) -> f64 {
        let squares =
            frame.iter().zip(&self.standard).map(|(value, (mean, factor))| ((value - mean) * factor).powi(2));
        (squares.sum::<f64>() / frame.len() as f64).sqrt()
    }

    /// Draws the sizes of a cold ensemble from the `initial` frames, and the true ones, for up to `steps` steps.
    pub fn contraction(
        &self,
        dynamics: &dyn Dynamics,
        initial: &Trajectories,
        steps: usize,
        bounds: &Bounds,
        scores: &mut Scores,
    ) -> Result<()> {
        let history = dynamics.history();
        let members = self.sizes.len();
        let steps = steps.min(self.sizes.iter().map(Vec::len).min().unwrap_or(0).saturating_sub(history));
        if members < FEWEST_MEMBERS || steps < 2 || dynamics.layout().inputs > 0 {
            return Ok(());
        }
        let first = initial.select(|index, _| if index < members { 0..history + 1 } else { 0..0 });
        let mut states = Starts::spread(&first, history, 1, members)?.lift(dynamics)?.starting(Start::Cold);
        let mut found = vec![Vec::new(); members];
        roll_out_streamed_within(dynamics, &mut states, steps, bounds, |member, frames| {
            found[member].extend(frames.chunks_exact(first.frame_len()).map(|frame| self.size(frame)));
        })?;
        let times = (0..TIMES).map(|index| (steps as f64).powf(index as f64 / (TIMES - 1) as f64).round());
        for (name, sizes, skipped) in
            [("cold_ensemble", &found, 0), ("cold_ensemble_truth", &self.sizes, history)]
        {
            let at = |time: f64| {
                let sizes = sizes
                    .iter()
                    .map(|sizes| sizes.get(skipped + time as usize - 1).map_or(f64::NAN, |&size| size));
                std::iter::once(time).chain(sizes).collect::<Vec<_>>()
            };
            scores.draw(name, Array::from_rows(&Vec::from_iter(times.clone().map(at))));
        }
        Ok(())
    }

    /// Draws the median distance of some `orbits` to the nearest `settled` frame at each step, and the first orbit.
    pub fn approach(&self, orbits: &Trajectories, steps: usize, settled: &Trajectories, scores: &mut Scores) {
        let attractor = settled.spread_frames(ATTRACTOR_FRAMES);
        let distance = |frame: &[f64]| {
            let square = |other: &&[f64]| {
                let terms = frame.iter().zip(*other).zip(&self.standard);
                terms.map(|((a, b), (_, factor))| ((a - b) * factor).powi(2)).sum::<f64>()
            };
            let nearest = attractor.iter().map(square).fold(f64::INFINITY, f64::min);
            // An orbit that has diverged has no frame.
            if frame.is_empty() { f64::INFINITY } else { (nearest / frame.len() as f64).sqrt() }
        };
        let median = |step: usize| {
            let members = 0..orbits.count().min(APPROACHING);
            let mut distances: Vec<_> =
                members.map(|member| distance(orbits.window(member, step..step + 1))).collect();
            distances.sort_by(f64::total_cmp);
            [(step + 1) as f64, distances.get(distances.len() / 2).map_or(f64::NAN, |&median| median)]
        };
        let times = Vec::from_iter((0..steps).step_by(steps.div_ceil(100).max(1)));
        scores.draw("approach", Array::from_rows(&times.into_par_iter().map(median).collect::<Vec<_>>()));
        let frames: Vec<_> = orbits.window(0, 0..steps).chunks_exact(orbits.frame_len()).collect();
        scores.draw("approach_orbit", Array::from_rows(&frames));
    }
}
