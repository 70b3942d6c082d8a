//! Does a nonlinear forecast gain more on the record than on linear noise that looks like it?

use nalgebra::DMatrix;
use pfnn_core::{Cancel, Result, Seed, Trajectories, simd::dot};
use pfnn_stats::Spread;
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    algebra::add_outer_products,
    surrogates::{ranking, surrogate},
};

/// Linear noise beats so many surrogates once in 40 times.
const SURROGATES: usize = 39;
/// A smaller gain may be chance, and no law could make use of it.
const LEAST_GAIN: f64 = 0.02;
/// So many frames show any nonlinearity that a law could use.
const ENOUGH_FRAMES: usize = 4000;
/// The steps ahead that are forecast.
const LEADS: [usize; 2] = [1, 3];
/// The ridges that are tried on the nonlinear features, as shares of the samples.
const RIDGES: [f64; 4] = [1e-6, 1e-4, 3e-3, 0.1];
/// The record is dealt to two folds in so many stretches, so that each fold has seen all of any drift.
const STRETCHES: usize = 16;

/// The outcome of the test against linear surrogates.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Nonlinearity {
    /// The share of a linear forecast's error on held-out frames that a nonlinear one removes.
    pub gain: f64,
    /// The same on each surrogate.
    pub surrogate_gains: Vec<f64>,
}

impl Nonlinearity {
    /// The largest gain on a surrogate.
    pub fn best_surrogate(&self) -> f64 {
        self.surrogate_gains.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }

    /// Whether the record has more than any surrogate has, and enough to matter.
    pub fn is_found(&self) -> bool {
        self.gain > self.best_surrogate().max(LEAST_GAIN)
    }

    /// Of a `table` without gaps.
    pub(super) fn test(table: &Trajectories, seed: Seed, cancel: &Cancel) -> Result<Self> {
        let record = gaussian(&table.split_at(ENOUGH_FRAMES).0, seed.derive("values"))?;
        let features = Features::new(record.frame_len(), seed.derive("features"));
        let of_surrogate = |index: usize| {
            cancel.check()?;
            Ok(features.gain(&surrogate(&record, seed.index(index as u64))?))
        };
        let surrogate_gains = (0..SURROGATES).into_par_iter().map(of_surrogate).collect::<Result<_>>()?;
        Ok(Self { gain: features.gain(&record), surrogate_gains })
    }
}

/// `record` with each variable's values replaced by Gaussian ones of the same ranks. Linear noise that a sensor has
/// skewed is then linear again.
fn gaussian(record: &Trajectories, seed: Seed) -> Result<Trajectories> {
    let width = record.frame_len();
    let mut draws = seed.random().normals(record.total_frames());
    draws.sort_unstable_by(f64::total_cmp);
    let mut all = record.series().concat();
    for channel in 0..width {
        let column = Vec::from_iter(all[channel..].iter().step_by(width).copied());
        for (time, draw) in ranking(&column).into_iter().zip(&draws) {
            all[time * width + channel] = *draw;
        }
    }
    let mut values = all.into_iter();
    let series = record.series().iter().map(|old| values.by_ref().take(old.len()).collect());
    Trajectories::new(record.layout().clone(), series.collect(), record.dt)
}

/// Fixed random functions of the last few frames.
struct Features {
    delays: usize,
    /// Each has a bias, and then weights for the newest values, as many as it reads.
    units: Vec<Vec<f64>>,
}

impl Features {
    fn new(width: usize, seed: Seed) -> Self {
        let mut random = seed.random();
        let delays = (8 / width).max(2);
        // A map is seen best through a short window, and a noisy flow through a long one.
        let unit = |index: usize| {
            let len = width * (1 << (index % 4)).min(delays);
            let size = (len as f64).sqrt().recip();
            let weights = Vec::from_iter(random.normals(len).iter().map(|weight| size * weight));
            [vec![random.normal()], weights].concat()
        };
        Self { delays, units: (0..(80 + 10 * width).min(240)).map(unit).collect() }
    }

    /// For each of two folds, the sums of the products of a 1, the window, the units and the values to be forecast.
    fn products(&self, record: &Trajectories) -> [DMatrix<f64>; 2] {
        let width = record.frame_len();
        let span = (self.delays + LEADS[1]) * width;
        let stretches = record.series().iter().flat_map(|values| values.windows(span).step_by(width));
        let count = stretches.clone().count();
        let mut rows = [Vec::new(), Vec::new()];
        for (index, stretch) in stretches.enumerate() {
            let (past, future) = stretch.split_at(self.delays * width);
            let row = &mut rows[index * STRETCHES / count % 2];
            row.push(1.0);
            row.extend(past);
            for unit in &self.units {
                let level = unit[0] + dot(&unit[1..], &past[past.len() + 1 - unit.len()..]);
                row.push(level / (1.0 + level * level).sqrt());
            }
            LEADS.iter().for_each(|lead| row.extend(&future[(lead - 1) * width..][..width]));
        }
        let len = 1 + (self.delays + LEADS.len()) * width + self.units.len();
        rows.map(|rows| {
            let mut products = DMatrix::zeros(len, len);
            add_outer_products(&mut products, &rows);
            products
        })
    }

    /// See [`Nonlinearity::gain`]. It is a geometric mean over the variables and the leads.
    fn gain(&self, record: &Trajectories) -> f64 {
        let folds = self.products(record);
        let linear = 1 + self.delays * record.frame_len();
        let all = linear + self.units.len();
        let log_error = |used: usize, ridge: f64| {
            let error = |fitted: usize| {
                squared_errors(&folds[fitted], &folds[1 - fitted], [linear, used, all], ridge)
            };
            Some(Spread::of(error(0)?.iter().zip(error(1)?).map(|(a, b)| 0.5 * (a + b).ln())).mean)
        };
        let nonlinear = RIDGES.iter().filter_map(|&ridge| log_error(all, ridge)).fold(f64::NAN, f64::min);
        1.0 - (nonlinear - log_error(linear, 0.0).unwrap_or(f64::NAN)).exp()
    }
}

/// For each target, the sum of the squared errors on the `held_out` products of a regression on the `fitted` ones.
/// It has the first `used` of `all` features, and a `ridge` on those that are not `linear`.
fn squared_errors(
    fitted: &DMatrix<f64>,
    held_out: &DMatrix<f64>,
    [linear, used, all]: [usize; 3],
    ridge: f64,
) -> Option<Vec<f64>> {
    let samples = fitted[(0, 0)];
    let mut gram = fitted.view_range(..used, ..used).into_owned();
    for index in 0..used {
        gram[(index, index)] += samples * if index < linear { 1e-10 } else { ridge };
    }
    let weights = gram.cholesky()?.solve(&fitted.view_range(..used, all..));
    let misses = held_out.view_range(..used, ..used) * &weights - 2.0 * held_out.view_range(..used, all..);
    let error = |target: usize| {
        held_out[(all + target, all + target)] + weights.column(target).dot(&misses.column(target))
    };
    Some((0..weights.ncols()).map(error).collect())
}
