//! How the entries of a matrix lie in memory.

/// Values in the widest vector, and in a cache line.
pub(crate) const LINE: usize = 16;

/// A borrowed matrix with any strides.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub cols: usize,
    pub row_stride: usize,
    pub col_stride: usize,
}

impl<'a> View<'a> {
    /// Row-major `values` without padding.
    pub fn dense(values: &'a [f32], rows: usize, cols: usize) -> Self {
        Self { values, rows, cols, row_stride: cols, col_stride: 1 }
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_stride: self.col_stride,
            col_stride: self.row_stride,
            ..self
        }
    }

    pub fn columns(self, start: usize, cols: usize) -> Self {
        Self { values: &self.values[start * self.col_stride..], cols, ..self }
    }
}
