//! The matrix product. Unlike a general library's, it needs no packing per call, which dominates at the
//! sizes of our layers.
#![allow(unsafe_code)]

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::{
    blocking::{ROW_BLOCK, blocks, depth_block},
    matrix::{Matrix, Onto, PanelView, Panels},
    sparse::Pattern,
    tile::Tile,
    view::{LINE, View},
};

/// `target = onto + left · right`.
#[inline]
pub(crate) fn product<'a>(target: &mut Matrix, onto: Onto, left: View, right: impl Into<PanelView<'a>>) {
    dispatch(Product::new(target, onto, left, right.into()));
}

/// `target += left · right`, where `target` holds a padded row for each row of `left`.
#[inline]
pub(crate) fn add_product<'a>(target: &mut [f32], left: View, right: impl Into<PanelView<'a>>) {
    let (target_stride, right) = (target.len() / left.rows, right.into());
    check_factors(left, right);
    assert!(target_stride >= right.cols.next_multiple_of(LINE));
    dispatch(Product { target, target_stride, onto: Onto::Target, left, right });
}

#[inline]
fn check_factors(left: View, right: PanelView) {
    assert!(left.cols == right.rows && left.rows > 0 && left.cols > 0);
    assert!(left.col_stride == 1 || left.row_stride == 1);
    assert!(right.panel_stride == LINE || right.row_stride == LINE);
    assert!((left.rows - 1) * left.row_stride + (left.cols - 1) * left.col_stride < left.values.len());
}

/// [`product`] onto a `bias` or zero, with the rows cut into `parts` that run in parallel. `finish` then
/// receives each part, with its padding.
pub(crate) fn product_in_parts(
    target: &mut Matrix,
    bias: Option<&Matrix>,
    left: View,
    right: &Panels,
    parts: usize,
    finish: impl Fn(&mut [f32]) + Sync,
) {
    let whole = Product::new(target, bias.map_or(Onto::Zero, Onto::Bias), left, right.into());
    let (stride, rows) = (whole.target_stride, left.rows.div_ceil(parts));
    whole.target.par_chunks_mut(rows * stride).enumerate().for_each(|(part, target)| {
        let left = View {
            values: &left.values[part * rows * left.row_stride..],
            rows: target.len() / stride,
            ..left
        };
        dispatch(Product { target, target_stride: stride, onto: whole.onto, left, right: whole.right });
        finish(target);
    });
}

fn dispatch(product: Product) {
    pulp::Arch::new().dispatch(product);
}

/// A product whose shapes have been checked. The kernel's safety rests on those checks.
struct Product<'a> {
    /// A padded row for each row of `left`.
    target: &'a mut [f32],
    target_stride: usize,
    onto: Onto<'a>,
    left: View<'a>,
    right: PanelView<'a>,
}

impl<'a> Product<'a> {
    #[inline]
    fn new(target: &'a mut Matrix, onto: Onto<'a>, left: View<'a>, right: PanelView<'a>) -> Self {
        check_factors(left, right);
        match onto {
            Onto::Target => assert_eq!((target.rows(), target.cols()), (left.rows, right.cols)),
            Onto::Bias(bias) => assert_eq!((bias.rows(), bias.cols()), (1, right.cols)),
            Onto::Zero => {}
        }
        target.reshape(left.rows, right.cols);
        Self { target_stride: target.stride(), target: target.padded_mut(), onto, left, right }
    }
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let first_col = match Pattern::if_worthwhile(self.left, self.right.cols) {
            Some(pattern) => {
                pattern.multiply(simd, (self.target, self.target_stride), self.onto, self.left, self.right)
            }
            None => 0,
        };
        match (self.left.col_stride == 1, self.right.panel_stride == LINE) {
            (true, true) => self.run::<S, true, true>(simd, first_col),
            (true, false) => self.run::<S, true, false>(simd, first_col),
            (false, true) => self.run::<S, false, true>(simd, first_col),
            (false, false) => self.run::<S, false, false>(simd, first_col),
        }
    }
}

impl Product<'_> {
    /// Computes the columns from `first_col` on. The two parameters are those of [`Tile`].
    #[inline(always)]
    fn run<S: Simd, const LEFT_BY_ROWS: bool, const RIGHT_BY_ROWS: bool>(self, simd: S, first_col: usize) {
        let Self { target, target_stride, onto, left, right } = self;
        const { assert!(LINE.is_multiple_of(S::F32_LANES)) };
        let cols = right.cols.next_multiple_of(S::F32_LANES);
        let target = target.as_mut_ptr();
        for (term, depth) in blocks(left.cols, depth_block::<S>()) {
            for (row, rows) in blocks(left.rows, ROW_BLOCK) {
                let mut col = first_col;
                while col < cols {
                    let target = target.wrapping_add(row * target_stride + col);
                    let (start, start_stride) = match onto {
                        Onto::Zero if term == 0 => (std::ptr::null(), 0),
                        Onto::Bias(bias) if term == 0 => (bias.padded().as_ptr().wrapping_add(col), 0),
                        _ => (target.cast_const(), target_stride),
                    };
                    let left_corner = row * left.row_stride + term * left.col_stride;
                    let tile = Tile::<LEFT_BY_ROWS, RIGHT_BY_ROWS> {
                        target,
                        target_stride,
                        start,
                        start_stride,
                        left: left.values.as_ptr().wrapping_add(left_corner),
                        left_stride: if LEFT_BY_ROWS { left.row_stride } else { left.col_stride },
                        right: right.values.as_ptr().wrapping_add(right.offset(term, col)),
                        right_stride: if RIGHT_BY_ROWS { right.row_stride } else { right.panel_stride },
                        depth,
                        done: 0,
                    };
                    // SAFETY: every maker of a `Product` checks that `left` has these rows and terms, and
                    // the target as many rows. Target, bias and `right` are padded to whole lines, which cover
                    // `cols`. Strips narrow only at the right edge and by powers of two until the last, so
                    // each begins a panel or lies within one.
                    col += S::F32_LANES
                        * unsafe {
                            match ((cols - col) / S::F32_LANES, rows, S::REGISTER_COUNT >= 32) {
                                // A single row needs many sums under way to hide their latency.
                                (8.., 1, _) => tile.strip::<S, 1, 8>(simd, rows),
                                (4.., ..=2, _) => tile.strip::<S, 2, 4>(simd, rows),
                                (4.., _, true) => tile.strip::<S, 6, 4>(simd, rows),
                                (3, _, true) => tile.strip::<S, 8, 3>(simd, rows),
                                (2, _, true) => tile.strip::<S, 8, 2>(simd, rows),
                                (2.., _, _) => tile.strip::<S, 6, 2>(simd, rows),
                                _ => tile.strip::<S, 8, 1>(simd, rows),
                            }
                        };
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use pfnn_core::Seed;
    use pulp::Arch;

    use super::*;

    fn instruction_sets() -> Vec<Arch> {
        let mut sets = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        sets.extend(pulp::x86::V3::try_new().map(Arch::V3));
        sets
    }

    #[test]
    fn skipping_the_zeros_of_a_batch_changes_no_value() {
        let mut random = Seed(1).random();
        for case in 0..8 {
            let rows = 32 + random.below(150);
            let depth = 32 + random.below(100);
            let cols = 256 + random.below(150);
            let mut draw = |count, least: f64| -> Vec<f32> {
                (0..count).map(|_| random.normal().max(least) as f32).collect()
            };
            let (a, b, bias) = (draw(rows * depth, 0.0), draw(depth * cols, -9.0), draw(cols, -9.0));
            let left = [View::dense(&a, rows, depth), View::dense(&a, depth, rows).transposed()][case % 2];
            assert!(Pattern::if_worthwhile(left, cols).is_some());
            let matrix = Matrix::from_view(View::dense(&b, depth, cols));
            let mut panels = Panels::default();
            panels.pack(matrix.view());
            let bias = Matrix::from_view(View::dense(&bias, 1, cols));
            let first = [Onto::Zero, Onto::Bias(&bias)][case / 2 % 2];
            for arch in instruction_sets() {
                let product_of = |left| {
                    let mut target = Matrix::default();
                    arch.dispatch(Product::new(&mut target, first, left, (&panels).into()));
                    arch.dispatch(Product::new(&mut target, Onto::Target, left, (&matrix).into()));
                    target.to_vec()
                };
                // Single rows take the dense tiles.
                let row = |row| View { values: &a[row * left.row_stride..], rows: 1, ..left };
                assert_eq!(product_of(left), Vec::from_iter((0..rows).map(row).flat_map(product_of)));
            }
        }
    }

    #[test]
    fn every_shape_and_instruction_set_matches_the_definition() {
        let mut random = Seed(0).random();
        for case in 0..60 {
            let limits = [[2, 700, 300], [20, 700, 300], [400, 40, 70]][case % 3];
            let [rows, depth, cols] = limits.map(|limit| 1 + random.below(limit));
            let [a, b, bias] = [rows * depth, depth * cols, cols]
                .map(|len| random.normals(len).iter().map(|&value| value as f32).collect::<Vec<_>>());
            let left = [View::dense(&a, rows, depth), View::dense(&a, depth, rows).transposed()][case % 2];
            let right =
                [View::dense(&b, depth, cols), View::dense(&b, cols, depth).transposed()][case / 2 % 2];
            let (mut panels, matrix) = (Panels::default(), Matrix::from_view(right));
            if case % 5 < 2 {
                panels.pack(right);
            } else if case % 5 < 4 {
                panels.pack_both_ways(&mut Panels::default(), right);
            } else {
                Panels::default().pack_both_ways(&mut panels, right.transposed());
            }
            let bias_row = Matrix::from_view(View::dense(&bias, 1, cols));
            let at = |view: View, r: usize, c: usize| view.values[r * view.row_stride + c * view.col_stride];
            for arch in instruction_sets() {
                let mut target = Matrix::default();
                arch.dispatch(Product::new(&mut target, Onto::Bias(&bias_row), left, (&panels).into()));
                arch.dispatch(Product::new(&mut target, Onto::Target, left, (&matrix).into()));
                for (r, row) in target.each_row().enumerate() {
                    for (c, value) in row.iter().enumerate() {
                        let sum: f32 = (0..depth).map(|k| at(left, r, k) * at(right, k, c)).sum();
                        assert!((value - bias[c] - 2.0 * sum).abs() < 2e-3, "{rows}x{depth}x{cols}");
                    }
                }
            }
        }
    }
}
