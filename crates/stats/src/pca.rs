use nalgebra::{DMatrix, DVector};
use pfnn_core::{Error, Result, Seed};
use rayon::prelude::*;

/// Frames that are turned into a matrix at once.
pub(crate) const BLOCK: usize = 256;
/// Up to this many values in a frame, the covariance is formed and decomposed exactly.
const EXACT_DIMENSION: usize = 512;

/// The directions of largest variance of some frames.
#[derive(Clone, Debug)]
pub struct PrincipalComponents {
    mean: DVector<f64>,
    /// Orthonormal columns.
    basis: DMatrix<f64>,
    variances: Vec<f64>,
}

/// `frames`, less `mean`, as columns.
pub(crate) fn centred(frames: &[&[f64]], mean: &DVector<f64>) -> DMatrix<f64> {
    let mut values = Vec::with_capacity(frames.len() * mean.len());
    frames
        .iter()
        .for_each(|frame| values.extend(frame.iter().zip(mean.as_slice()).map(|(value, mean)| value - mean)));
    DMatrix::from_vec(mean.len(), frames.len(), values)
}

/// Fails unless there are two or more `frames`, all of `dimension` values.
pub(crate) fn check_frames(frames: &[&[f64]], dimension: usize) -> Result<()> {
    if frames.len() < 2 || dimension == 0 {
        return Err(Error::Data(format!(
            "too little data: a distribution needs 2 or more frames, not {}",
            frames.len()
        )));
    }
    match frames.iter().find(|frame| frame.len() != dimension) {
        Some(frame) => Err(Error::shape("values in a frame", dimension, frame.len())),
        None => Ok(()),
    }
}

/// The mean of checked, finite `frames`.
pub(crate) fn mean_frame(frames: &[&[f64]]) -> Result<DVector<f64>> {
    let mut mean = DVector::zeros(frames.first().map_or(0, |frame| frame.len()));
    check_frames(frames, mean.len())?;
    frames
        .iter()
        .for_each(|frame| pfnn_core::simd::add_scaled(mean.as_mut_slice(), 1.0 / frames.len() as f64, frame));
    if mean.iter().all(|value| value.is_finite()) {
        Ok(mean)
    } else {
        Err(Error::Data("the frames are not finite".into()))
    }
}

/// The `count` largest eigenvalues of a symmetric `matrix`, and their eigenvectors as columns.
pub(crate) fn leading_eigenpairs(matrix: DMatrix<f64>, count: usize) -> Result<(Vec<f64>, DMatrix<f64>)> {
    let limit = 100 * matrix.nrows();
    let eigen = matrix.try_symmetric_eigen(f64::EPSILON, limit);
    let eigen = eigen
        .ok_or_else(|| Error::Data("the values are too large for their covariance; rescale them".into()))?;
    let mut order: Vec<_> = (0..eigen.eigenvalues.len()).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    order.truncate(count);
    Ok((
        order.iter().map(|&index| eigen.eigenvalues[index]).collect(),
        eigen.eigenvectors.select_columns(&order),
    ))
}

impl PrincipalComponents {
    /// The leading `count` components, less those whose variance is lost in rounding. Above 512
    /// dimensions they come from a few rounds of subspace iteration, and are approximate.
    pub fn fit(frames: &[&[f64]], count: usize) -> Result<Self> {
        let mean = mean_frame(frames)?;
        let dimension = mean.len();
        // The shards are fixed, so that the sum does not depend on the number of threads.
        let average = |term: &(dyn Fn(DMatrix<f64>) -> DMatrix<f64> + Sync), shape: (usize, usize)| {
            let zero = || DMatrix::zeros(shape.0, shape.1);
            let shard = |frames: &[&[f64]]| {
                frames.chunks(BLOCK).fold(zero(), |sum, block| sum + term(centred(block, &mean)))
            };
            let shards: Vec<_> = frames.par_chunks(frames.len().div_ceil(8)).map(shard).collect();
            shards.into_iter().fold(zero(), |sum, shard| sum + shard) / frames.len() as f64
        };
        let (mut variances, basis) = if dimension <= EXACT_DIMENSION {
            leading_eigenpairs(average(&|block| &block * block.transpose(), (dimension, dimension)), count)?
        } else {
            let width = count.saturating_add(16).min(dimension).min(frames.len());
            let times_covariance = |trial: &DMatrix<f64>| {
                let rows = trial.transpose();
                average(&|block| &block * (&rows * &block).transpose(), trial.shape())
            };
            let mut trial =
                DMatrix::from_vec(dimension, width, Seed::default().random().normals(dimension * width));
            for _ in 0..4 {
                trial = times_covariance(&trial).qr().q();
            }
            let (variances, rotation) =
                leading_eigenpairs(trial.transpose() * times_covariance(&trial), count)?;
            (variances, trial * rotation)
        };
        let floor = 1e-14 * variances.first().copied().unwrap_or(0.0).max(1e-10 * mean.norm_squared());
        variances.retain(|&variance| variance > floor);
        Ok(Self { mean, basis: basis.columns(0, variances.len()).into(), variances })
    }

    /// The mean frame.
    pub fn mean(&self) -> &[f64] {
        self.mean.as_slice()
    }

    /// The unit directions, one after another.
    pub fn directions(&self) -> &[f64] {
        self.basis.as_slice()
    }

    /// The variance along each direction, falling.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// For each direction, every frame's coordinate along it.
    pub fn project(&self, frames: &[&[f64]]) -> Result<Vec<Vec<f64>>> {
        check_frames(frames, self.mean.len())?;
        let rows = self.basis.transpose();
        Ok(by_row(frames.par_chunks(BLOCK).map(|block| &rows * centred(block, &self.mean)).collect()))
    }
}

/// The rows of `blocks` set side by side.
pub(crate) fn by_row(blocks: Vec<DMatrix<f64>>) -> Vec<Vec<f64>> {
    let row = |index: usize| {
        blocks.iter().flat_map(|block| block.iter().skip(index).step_by(block.nrows())).copied().collect()
    };
    (0..blocks.first().map_or(0, DMatrix::nrows)).map(row).collect()
}
