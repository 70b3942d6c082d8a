//! The Cayley transform G = (I + K)⁻¹(I - K) = 2(I + K)⁻¹ - I of K = W - Wᵀ + AᵀA.

use candle_core::{Result, Tensor};
use nalgebra::DMatrix;

use crate::backend::Backend;

/// The transform on the host, in `f64`, so that G is orthogonal to `f32` rounding.
#[derive(Clone)]
pub(crate) struct Cayley {
    inverse: DMatrix<f64>,
    damping: Option<DMatrix<f64>>,
}

fn from_rows(values: &[f32], size: usize) -> DMatrix<f64> {
    DMatrix::from_row_iterator(size, size, values.iter().map(|&value| value.into()))
}

fn to_rows(matrix: &DMatrix<f64>) -> Vec<f32> {
    matrix.transpose().iter().map(|&value| value as f32).collect()
}

impl Cayley {
    /// From row-major W and A.
    pub fn new(size: usize, rotation: &[f32], damping: Option<&[f32]>) -> Self {
        let rotation = from_rows(rotation, size);
        let damping = damping.map(|values| from_rows(values, size));
        let mut shifted = DMatrix::identity(size, size) + &rotation - rotation.transpose();
        if let Some(damping) = &damping {
            shifted += damping.transpose() * damping;
        }
        invert(&mut shifted);
        Self { inverse: shifted, damping }
    }

    /// G, row-major.
    pub fn operator(&self) -> Vec<f32> {
        let size = self.inverse.nrows();
        to_rows(&(2.0 * &self.inverse - DMatrix::identity(size, size)))
    }

    /// The gradients of W and A, given that of G.
    pub fn backward(&self, gradient: &[f32]) -> (Vec<f32>, Option<Vec<f32>>) {
        let turned = self.inverse.transpose();
        let of_k = -2.0 * &turned * from_rows(gradient, turned.nrows()) * &turned;
        let of_damping =
            self.damping.as_ref().map(|damping| to_rows(&(damping * (&of_k + of_k.transpose()))));
        (to_rows(&(&of_k - of_k.transpose())), of_damping)
    }
}

/// Gauss-Jordan elimination in place. The symmetric part of I + K is at least I, so every pivot is at
/// least 1 and none has to be searched for.
fn invert(matrix: &mut DMatrix<f64>) {
    let size = matrix.nrows();
    let mut pivot_line = vec![0.0; size];
    pfnn_core::simd::vectorized(
        #[inline(always)]
        || {
            let values = matrix.as_mut_slice();
            for pivot in 0..size {
                pivot_line.copy_from_slice(&values[pivot * size..][..size]);
                let scale = 1.0 / std::mem::replace(&mut pivot_line[pivot], 1.0);
                pivot_line.iter_mut().for_each(|value| *value *= scale);
                for line in values.chunks_exact_mut(size) {
                    let factor = std::mem::take(&mut line[pivot]);
                    pfnn_core::simd::add_scaled(line, -factor, &pivot_line);
                }
                values[pivot * size..][..size].copy_from_slice(&pivot_line);
            }
        },
    );
}

/// The transform as Candle operations, through which gradients pass.
///
/// Candle has no inverse, and an iteration would take a hundred launches, so the small matrix visits the host.
pub(crate) fn on_device(rotation: &Tensor, damping: Option<&Tensor>, backend: &Backend) -> Result<Tensor> {
    let size = rotation.dim(0)?;
    let identity = backend.tensor(DMatrix::identity(size, size).iter().copied(), (size, size))?;
    let mut shifted = ((&identity + rotation)? - rotation.t()?)?;
    if let Some(damping) = damping {
        shifted = (shifted + damping.t()?.matmul(damping)?)?;
    }
    // Read and written by columns, which transposes it twice.
    let mut inverse = DMatrix::from_vec(size, size, Backend::values(&shifted)?);
    invert(&mut inverse);
    let inverse = backend.tensor(inverse.iter().copied(), (size, size))?;
    // A step of Newton's iteration leaves the inverse as it is, and has its exact derivative.
    let tracked = ((&inverse * 2.0)? - inverse.matmul(&shifted.matmul(&inverse)?)?)?;
    (tracked * 2.0)? - identity
}
