//! The one large product of the least-squares fits.

use nalgebra::{DMatrix, DMatrixView};

/// Adds v vᵀ to the square `matrix` for each v of `vectors`, which follow one another.
pub(crate) fn add_outer_products(matrix: &mut DMatrix<f64>, vectors: &[f64]) {
    let len = matrix.nrows();
    let columns = DMatrixView::from_slice(vectors, len, vectors.len() / len);
    matrix.gemm(1.0, &columns, &columns.transpose(), 1.0);
}
