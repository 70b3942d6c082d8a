use bytemuck::{Pod, Zeroable};
use pfnn_core::simd::{add_scaled, vectorized};

use super::{
    transpose::transpose,
    view::{LINE, View},
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f32; LINE]);

/// A row-major matrix whose rows are aligned and padded with zeros to whole vectors, so that kernels
/// need no masks.
#[derive(Clone, Default)]
pub(crate) struct Matrix {
    lines: Vec<Line>,
    rows: usize,
    cols: usize,
    stride: usize,
}

/// What a product is added to.
#[derive(Clone, Copy)]
pub(crate) enum Onto<'a> {
    Zero,
    /// One row, repeated.
    Bias(&'a Matrix),
    /// What the target holds.
    Target,
}

impl Matrix {
    pub fn from_view(view: View) -> Self {
        let mut matrix = Self::default();
        matrix.copy_from(view);
        matrix
    }

    /// Changes the shape and keeps the allocation. The entries are then unspecified; the padding is zero.
    #[inline]
    pub fn reshape(&mut self, rows: usize, cols: usize) {
        if (rows, cols) == (self.rows, self.cols) {
            return;
        }
        if cols != self.cols {
            self.lines.clear();
        }
        let padded = cols.max(1).next_multiple_of(LINE);
        // Rows a multiple of 1 KiB apart would compete for a few cache sets.
        self.stride = if padded.is_multiple_of(256) { padded + LINE } else { padded };
        (self.rows, self.cols) = (rows, cols);
        self.lines.resize(rows * self.stride / LINE, Line::zeroed());
    }

    /// [`Self::reshape`], with zero entries.
    pub fn reset(&mut self, rows: usize, cols: usize) {
        self.reshape(rows, cols);
        self.padded_mut().fill(0.0);
    }

    pub fn copy_from(&mut self, view: View) {
        self.reshape(view.rows, view.cols);
        self.set_columns(0, view);
    }

    /// Copies `view`, which has as many rows, into the columns from `start` on.
    pub fn set_columns(&mut self, start: usize, view: View) {
        let stride = self.stride;
        copy(view, &mut self.padded_mut()[start..], stride);
    }

    /// Becomes equal to `other`, keeping the allocation.
    pub fn clone_values(&mut self, other: &Self) {
        self.reshape(other.rows, other.cols);
        self.lines.copy_from_slice(&other.lines);
    }

    /// `self += factor · other`, for equal shapes.
    pub fn add_scaled(&mut self, factor: f32, other: &Self) {
        vectorized(
            #[inline(always)]
            || add_scaled(self.padded_mut(), factor, other.padded()),
        );
    }

    /// Adds every row of `other` to this single one.
    pub fn add_rows(&mut self, other: &Self) {
        vectorized(
            #[inline(always)]
            || {
                other
                    .padded()
                    .chunks_exact(other.stride)
                    .for_each(|row| add_scaled(self.padded_mut(), 1.0, row))
            },
        );
    }

    /// `self *= other` entry by entry, for equal shapes.
    pub fn multiply_by(&mut self, other: &Self) {
        let pairs = self.padded_mut().iter_mut().zip(other.padded());
        vectorized(
            #[inline(always)]
            || pairs.for_each(|(value, factor)| *value *= factor),
        );
    }

    /// `self += a · b` entry by entry, for equal shapes.
    pub fn add_product(&mut self, a: &Self, b: &Self) {
        let terms = self.padded_mut().iter_mut().zip(a.padded().iter().zip(b.padded()));
        vectorized(
            #[inline(always)]
            || terms.for_each(|(sum, (a, b))| *sum += a * b),
        );
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    /// All values, with the padding.
    #[inline(always)]
    pub fn padded(&self) -> &[f32] {
        bytemuck::cast_slice(&self.lines)
    }

    /// All values, with the padding, which must be left zero.
    #[inline(always)]
    pub fn padded_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.padded()[row * self.stride..][..self.cols]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let (start, cols) = (row * self.stride, self.cols);
        &mut self.padded_mut()[start..][..cols]
    }

    #[inline(always)]
    pub fn each_row(&self) -> impl Iterator<Item = &[f32]> {
        self.padded().chunks_exact(self.stride.max(1)).map(|row| &row[..self.cols])
    }

    #[inline(always)]
    pub fn each_row_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let (stride, cols) = (self.stride.max(1), self.cols);
        self.padded_mut().chunks_exact_mut(stride).map(move |row| &mut row[..cols])
    }

    pub fn view(&self) -> View<'_> {
        View {
            values: self.padded(),
            rows: self.rows,
            cols: self.cols,
            row_stride: self.stride,
            col_stride: 1,
        }
    }

    /// `count` rows from `start` on.
    #[inline]
    pub fn block(&self, start: usize, count: usize) -> Block<'_> {
        let values = &self.padded()[start * self.stride..][..count * self.stride];
        Block { values, rows: count, cols: self.cols, stride: self.stride }
    }

    /// The padded values of those rows.
    #[inline]
    pub fn block_mut(&mut self, start: usize, count: usize) -> &mut [f32] {
        let stride = self.stride;
        &mut self.padded_mut()[start * stride..][..count * stride]
    }

    /// Zeroes the padding, after work on [`Self::padded_mut`] that does not keep zeros.
    pub fn clear_padding(&mut self) {
        let (cols, stride) = (self.cols, self.stride);
        if cols < stride {
            self.padded_mut().chunks_exact_mut(stride).for_each(|row| row[cols..].fill(0.0));
        }
    }

    /// Writes the entries, row-major, without padding.
    pub fn copy_to(&self, target: &mut [f32]) {
        assert_eq!(target.len(), self.rows * self.cols, "size of the output");
        copy(self.view(), target, self.cols);
    }

    /// The entries, row-major, without padding.
    pub fn to_vec(&self) -> Vec<f32> {
        let mut values = Vec::with_capacity(self.rows * self.cols);
        self.each_row().for_each(|row| values.extend_from_slice(row));
        values
    }
}

/// Whole padded rows of a [`Matrix`].
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    values: &'a [f32],
    rows: usize,
    cols: usize,
    stride: usize,
}

impl<'a> Block<'a> {
    #[inline]
    pub fn view(self) -> View<'a> {
        View { values: self.values, rows: self.rows, cols: self.cols, row_stride: self.stride, col_stride: 1 }
    }

    /// The same values as `rows` longer rows, which keep the padding between their parts.
    #[inline]
    pub fn folded(self, rows: usize) -> Self {
        let stride = self.rows / rows * self.stride;
        Self { values: self.values, rows, cols: stride, stride }
    }
}

impl<'a> From<Block<'a>> for PanelView<'a> {
    #[inline]
    fn from(Block { values, rows, cols, stride }: Block<'a>) -> Self {
        Self { values, rows, cols, row_stride: stride, panel_stride: LINE }
    }
}

/// Fills `target` from the start of `source`. For a few values, the call to `memcpy` would cost more than the copy.
#[inline(always)]
pub(crate) fn copy_short(target: &mut [f32], source: &[f32]) {
    match target.len() {
        1 => target[0] = source[0],
        LINE => target[..LINE].copy_from_slice(&source[..LINE]),
        32 => target[..32].copy_from_slice(&source[..32]),
        len => target.copy_from_slice(&source[..len]),
    }
}

impl View<'_> {
    /// Writes the entries into rows `stride` apart.
    pub fn copy_to(self, target: &mut [f32], stride: usize) {
        copy(self, target, stride);
    }
}

/// Copies `view` into rows `stride` apart.
fn copy(view: View, target: &mut [f32], stride: usize) {
    if view.col_stride == 1 && view.cols >= 8 {
        for (row, target) in target.chunks_mut(stride).enumerate() {
            copy_short(&mut target[..view.cols], &view.values[row * view.row_stride..]);
        }
        return;
    }
    if view.row_stride == 1 && view.col_stride > 1 {
        return transpose(view.transposed(), target, stride);
    }
    for (row, target) in target.chunks_mut(stride).enumerate() {
        let source = &view.values[row * view.row_stride..];
        for (col, value) in target[..view.cols].iter_mut().enumerate() {
            *value = source[col * view.col_stride];
        }
    }
}

/// The right factor of a product, laid out for reuse: cut into contiguous panels, each one line wide.
#[derive(Clone, Default)]
pub(crate) struct Panels {
    lines: Vec<Line>,
    rows: usize,
    cols: usize,
}

/// A borrowed right factor.
#[derive(Clone, Copy)]
pub(crate) struct PanelView<'a> {
    pub(super) values: &'a [f32],
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) row_stride: usize,
    pub(super) panel_stride: usize,
}

impl PanelView<'_> {
    /// Where an entry is among the `values`.
    #[inline(always)]
    pub(super) fn offset(&self, row: usize, col: usize) -> usize {
        col / LINE * self.panel_stride + row * self.row_stride + col % LINE
    }
}

impl Panels {
    pub fn pack(&mut self, view: View) {
        self.reshape(view);
        if view.col_stride == 1 {
            (0..view.rows.div_ceil(LINE)).for_each(|band| self.pack_band(view, band));
        } else {
            (0..view.cols.div_ceil(LINE)).for_each(|panel| self.pack_panel(view, panel));
        }
    }

    /// Packs `view`, and its transpose into `transposed`, in one pass over it.
    pub fn pack_both_ways(&mut self, transposed: &mut Self, view: View) {
        let (by_rows, by_columns, view) = if view.col_stride == 1 {
            (self, transposed, view)
        } else {
            (transposed, self, view.transposed())
        };
        by_rows.reshape(view);
        by_columns.reshape(view.transposed());
        for band in 0..view.rows.div_ceil(LINE) {
            by_rows.pack_band(view, band);
            by_columns.pack_panel(view.transposed(), band);
        }
    }

    fn reshape(&mut self, View { rows, cols, .. }: View) {
        if (rows, cols) != (self.rows, self.cols) {
            *self = Self { lines: vec![Line::zeroed(); cols.div_ceil(LINE) * rows], rows, cols };
        }
    }

    /// Packs a line's worth of contiguous rows. They are read side by side, so every panel receives a run of lines.
    fn pack_band(&mut self, view: View, band: usize) {
        for (panel, lines) in self.lines.chunks_exact_mut(view.rows).enumerate() {
            let width = LINE.min(view.cols - panel * LINE);
            for (row, line) in lines.iter_mut().enumerate().skip(band * LINE).take(LINE) {
                copy_short(&mut line.0[..width], &view.values[row * view.row_stride + panel * LINE..]);
            }
        }
    }

    fn pack_panel(&mut self, view: View, panel: usize) {
        let (start, lines) = (panel * LINE, &mut self.lines[panel * view.rows..][..view.rows]);
        copy(view.columns(start, LINE.min(view.cols - start)), bytemuck::cast_slice_mut(lines), LINE);
    }
}

impl<'a> From<&'a Matrix> for PanelView<'a> {
    fn from(matrix: &'a Matrix) -> Self {
        let View { values, rows, cols, row_stride, .. } = matrix.view();
        Self { values, rows, cols, row_stride, panel_stride: LINE }
    }
}

impl<'a> From<&'a Panels> for PanelView<'a> {
    fn from(panels: &'a Panels) -> Self {
        let (values, rows) = (bytemuck::cast_slice(&panels.lines), panels.rows);
        Self { values, rows, cols: panels.cols, row_stride: LINE, panel_stride: rows * LINE }
    }
}
