//! Matrices in `f64`, in and out of a model file.

use nalgebra::DMatrix;
use pfnn_core::Result;
use pfnn_learn::{ModelFile, StoredArray, Values};

pub(crate) type Matrix = DMatrix<f64>;

pub(crate) fn store(file: &mut ModelFile, name: &str, matrix: &Matrix) {
    let values = Values::Double(matrix.transpose().as_slice().into());
    file.arrays.insert(name.into(), StoredArray { shape: vec![matrix.nrows(), matrix.ncols()], values });
}

pub(crate) fn stored(file: &ModelFile, name: &str, rows: usize, cols: usize) -> Result<Matrix> {
    Ok(Matrix::from_row_slice(rows, cols, &file.array(name, &[rows, cols])?))
}
