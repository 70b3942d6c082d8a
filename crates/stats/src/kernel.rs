//! Methods built on the Gaussian kernel exp(-‖x - y‖² / 2σ²), with σ the median distance in the truth.

use nalgebra::{DMatrix, DVector};
use pfnn_core::{Result, settings};
use rayon::prelude::*;

use crate::pca::{BLOCK, by_row, centred, check_frames, leading_eigenpairs, mean_frame};

/// Frames from which the median distance and the kernel components are found.
const LANDMARKS: usize = 512;

#[derive(Clone, Debug)]
struct Gaussian {
    /// Frames are centred first, which keeps ‖x‖² + ‖y‖² - 2x·y accurate.
    centre: DVector<f64>,
    bandwidth: f64,
}

fn landmarks<'a>(frames: &[&'a [f64]]) -> Vec<&'a [f64]> {
    frames.iter().step_by(frames.len().div_ceil(LANDMARKS).max(1)).copied().collect()
}

fn squared_distances(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    let [norms_a, norms_b] =
        [a, b].map(|frames| frames.column_iter().map(|frame| frame.norm_squared()).collect::<Vec<_>>());
    (a.transpose() * b).map_with_location(|i, j, product| (norms_a[i] + norms_b[j] - 2.0 * product).max(0.0))
}

impl Gaussian {
    fn fit(truth: &[&[f64]]) -> Result<Self> {
        let centre = mean_frame(truth)?;
        let sample = centred(&landmarks(truth), &centre);
        let all = squared_distances(&sample, &sample);
        let mut distinct: Vec<_> =
            (0..all.nrows()).flat_map(|i| (0..i).map(move |j| (i, j))).map(|pair| all[pair]).collect();
        let middle = distinct.len() / 2;
        Ok(Self { centre, bandwidth: distinct.select_nth_unstable_by(middle, f64::total_cmp).1.sqrt() })
    }

    fn between(&self, a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
        let factor = -0.5 / self.bandwidth.powi(2);
        squared_distances(a, b).map(|distance| (factor * distance).exp())
    }

    fn blocks(&self, frames: &[&[f64]]) -> Vec<DMatrix<f64>> {
        frames.chunks(BLOCK).map(|block| centred(block, &self.centre)).collect()
    }

    /// The sum of the kernel over all pairs, block by block.
    fn sum(&self, a: &[DMatrix<f64>], b: &[DMatrix<f64>]) -> f64 {
        let sums: Vec<f64> = a.par_iter().map(|a| b.iter().map(|b| self.between(a, b).sum()).sum()).collect();
        sums.iter().sum()
    }

    /// The mean of the kernel over pairs of different frames.
    fn mean_within(&self, blocks: &[DMatrix<f64>]) -> f64 {
        let count = frame_count(blocks);
        (self.sum(blocks, blocks) - count) / (count * (count - 1.0))
    }
}

fn frame_count(blocks: &[DMatrix<f64>]) -> f64 {
    blocks.iter().map(DMatrix::ncols).sum::<usize>() as f64
}

/// The unbiased estimate of the squared maximum mean discrepancy from some true frames. It never holds a
/// matrix of all pairs, but takes time in proportion to their number.
#[derive(Clone, Debug)]
pub struct Mmd {
    kernel: Gaussian,
    truth: Vec<DMatrix<f64>>,
    within_truth: f64,
}

impl Mmd {
    /// With this `bandwidth` σ, or else the median distance between true frames.
    pub fn new(truth: &[&[f64]], bandwidth: Option<f64>) -> Result<Self> {
        let mut kernel = Gaussian::fit(truth)?;
        if let Some(bandwidth) = bandwidth {
            settings::positive("bandwidth", bandwidth)?;
            kernel.bandwidth = bandwidth;
        }
        let truth = kernel.blocks(truth);
        Ok(Self { within_truth: kernel.mean_within(&truth), kernel, truth })
    }

    /// σ.
    pub fn bandwidth(&self) -> f64 {
        self.kernel.bandwidth
    }

    /// The estimate for `frames`. Being unbiased, it may be slightly negative.
    pub fn squared(&self, frames: &[&[f64]]) -> Result<f64> {
        check_frames(frames, self.kernel.centre.len())?;
        let other = self.kernel.blocks(frames);
        let across = self.kernel.sum(&self.truth, &other) / (frame_count(&self.truth) * frame_count(&other));
        Ok(self.within_truth + self.kernel.mean_within(&other) - 2.0 * across)
    }
}

/// Kernel principal components, fitted on an even sample of the truth.
#[derive(Clone, Debug)]
pub(crate) struct KernelComponents {
    kernel: Gaussian,
    landmarks: DMatrix<f64>,
    /// Each row sums to zero, which centres a frame's kernel values up to a constant.
    coefficients: DMatrix<f64>,
}

impl KernelComponents {
    pub fn fit(truth: &[&[f64]], count: usize) -> Result<Self> {
        let kernel = Gaussian::fit(truth)?;
        let landmarks = centred(&landmarks(truth), &kernel.centre);
        let gram = kernel.between(&landmarks, &landmarks);
        let (means, mean) = (gram.row_mean(), gram.mean());
        let (values, vectors) =
            leading_eigenpairs(gram.map_with_location(|i, j, k| k - means[i] - means[j] + mean), count)?;
        let kept = values.iter().take_while(|&&value| value > 1e-10).count();
        let coefficients =
            DMatrix::from_fn(kept, vectors.nrows(), |row, col| vectors[(col, row)] / values[row].sqrt());
        Ok(Self { kernel, landmarks, coefficients })
    }

    pub fn project(&self, frames: &[&[f64]]) -> Result<Vec<Vec<f64>>> {
        check_frames(frames, self.kernel.centre.len())?;
        let project = |block| {
            &self.coefficients * self.kernel.between(&self.landmarks, &centred(block, &self.kernel.centre))
        };
        Ok(by_row(frames.par_chunks(BLOCK).map(project).collect()))
    }
}
