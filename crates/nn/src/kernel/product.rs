//! The matrix product. Unlike a general library's, it needs no packing per call, which dominates at the
//! sizes of our layers.
#![allow(unsafe_code)]

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::matrix::{LINE, Matrix, PanelView, Panels, View};

/// The most terms that are summed before a tile is stored: a panel of these fits the first cache.
const DEPTH_BLOCK: usize = 256;
/// The most rows that meet one panel before the next: a block of the left factor fits the second cache.
const ROW_BLOCK: usize = 144;

/// What a product is added to.
#[derive(Clone, Copy)]
pub(crate) enum Onto<'a> {
    Zero,
    /// One row, repeated.
    Bias(&'a Matrix),
    /// What the target holds.
    Target,
}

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

/// The corner of a tile in each operand.
#[derive(Clone, Copy)]
struct Tile {
    target: *mut f32,
    target_stride: usize,
    /// Null to start from zero.
    start: *const f32,
    start_stride: usize,
    left: *const f32,
    left_row_stride: usize,
    left_col_stride: usize,
    right: *const f32,
    right_stride: usize,
    panel_stride: usize,
    depth: usize,
}

/// `0..len` cut into the fewest nearly equal blocks of at most `most`, as (start, length).
#[inline(always)]
fn blocks(len: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let size = if len <= most { len } else { len.div_ceil(len.div_ceil(most)) };
    std::iter::successors(Some(0), move |start| Some(start + size).filter(|&next| next < len))
        .map(move |start| (start, size.min(len - start)))
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { target, target_stride, onto, left, right } = self;
        const { assert!(LINE.is_multiple_of(S::F32_LANES)) };
        let cols = right.cols.next_multiple_of(S::F32_LANES);
        let target = target.as_mut_ptr();
        for (term, depth) in blocks(left.cols, DEPTH_BLOCK) {
            for (row, rows) in blocks(left.rows, ROW_BLOCK) {
                let mut col = 0;
                while col < cols {
                    let target = target.wrapping_add(row * target_stride + col);
                    let (start, start_stride) = match onto {
                        Onto::Zero if term == 0 => (std::ptr::null(), 0),
                        Onto::Bias(bias) if term == 0 => (bias.padded().as_ptr().wrapping_add(col), 0),
                        _ => (target.cast_const(), target_stride),
                    };
                    let right_corner = col / LINE * right.panel_stride + term * right.row_stride + col % LINE;
                    let tile = Tile {
                        target,
                        target_stride,
                        start,
                        start_stride,
                        left: left
                            .values
                            .as_ptr()
                            .wrapping_add(row * left.row_stride + term * left.col_stride),
                        left_row_stride: left.row_stride,
                        left_col_stride: left.col_stride,
                        right: right.values.as_ptr().wrapping_add(right_corner),
                        right_stride: right.row_stride,
                        panel_stride: right.panel_stride,
                        depth,
                    };
                    // SAFETY: every maker of a `Product` checks that `left` has these rows and terms, and
                    // the target as many rows. Target, bias and `right` are padded to whole lines, which cover
                    // `cols`. Strips narrow only at the right edge and by powers of two until the last, so
                    // each begins a panel or lies within one.
                    col += S::F32_LANES
                        * unsafe {
                            match ((cols - col) / S::F32_LANES, rows, S::REGISTER_COUNT >= 32) {
                                // A single row needs many sums under way to hide their latency.
                                (8.., 1, _) => strip::<S, 1, 8>(simd, tile, rows),
                                (4.., ..=2, _) => strip::<S, 2, 4>(simd, tile, rows),
                                (4.., _, true) => strip::<S, 6, 4>(simd, tile, rows),
                                (3, _, true) => strip::<S, 8, 3>(simd, tile, rows),
                                (2, _, true) => strip::<S, 8, 2>(simd, tile, rows),
                                (2.., _, _) => strip::<S, 6, 2>(simd, tile, rows),
                                _ => strip::<S, 8, 1>(simd, tile, rows),
                            }
                        };
                }
            }
        }
    }
}

/// Covers `rows` rows of `VECTORS` vectors with tiles of at most `ROWS` rows, and returns `VECTORS`.
///
/// # Safety
/// Every operand of `tile` must extend over those rows and vectors, and over its `depth`.
#[inline(always)]
unsafe fn strip<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    mut tile: Tile,
    mut rows: usize,
) -> usize {
    while rows > 0 {
        // SAFETY: each call covers rows that remain, and moves `tile` past them.
        rows -= unsafe {
            match rows {
                // A tile of one or two rows is slow, so the last two share their rows more evenly.
                4 | 7 | 8 if ROWS == 6 => multiply::<S, 4, VECTORS>(simd, &mut tile),
                _ if rows >= ROWS => multiply::<S, ROWS, VECTORS>(simd, &mut tile),
                4.. if ROWS > 4 => multiply::<S, 4, VECTORS>(simd, &mut tile),
                2.. if ROWS > 2 => multiply::<S, 2, VECTORS>(simd, &mut tile),
                _ => multiply::<S, 1, VECTORS>(simd, &mut tile),
            }
        };
    }
    VECTORS
}

/// Computes one tile in registers, moves `tile` below it, and returns its height.
///
/// # Safety
/// Every operand of `tile` must extend over `ROWS` rows, `VECTORS` vectors and its `depth`.
#[inline(always)]
unsafe fn multiply<S: Simd, const ROWS: usize, const VECTORS: usize>(simd: S, tile: &mut Tile) -> usize {
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
    // SAFETY: all offsets are within the extents that the caller vouches for.
    unsafe {
        if !tile.start.is_null() {
            for (row, sums) in sums.iter_mut().enumerate() {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = tile
                        .start
                        .add(row * tile.start_stride)
                        .cast::<S::f32s>()
                        .add(vector)
                        .read_unaligned();
                }
            }
        }
        // Unrolled by hand, which leaves fewer instructions beside the multiplications.
        for pair in 0..tile.depth / 2 {
            add_term(simd, tile, 2 * pair, &mut sums);
            add_term(simd, tile, 2 * pair + 1, &mut sums);
        }
        if tile.depth % 2 == 1 {
            add_term(simd, tile, tile.depth - 1, &mut sums);
        }
        for (row, sums) in sums.iter().enumerate() {
            for (vector, &sum) in sums.iter().enumerate() {
                tile.target.add(row * tile.target_stride).cast::<S::f32s>().add(vector).write_unaligned(sum);
            }
        }
    }
    tile.target = tile.target.wrapping_add(ROWS * tile.target_stride);
    tile.start = tile.start.wrapping_add(ROWS * tile.start_stride);
    tile.left = tile.left.wrapping_add(ROWS * tile.left_row_stride);
    ROWS
}

/// Adds the products of one `term` to the `sums` of a tile.
///
/// # Safety
/// The factors of `tile` must extend over `ROWS` rows, `VECTORS` vectors and this term.
#[inline(always)]
unsafe fn add_term<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    tile: &Tile,
    term: usize,
    sums: &mut [[S::f32s; VECTORS]; ROWS],
) {
    let mut right = [simd.splat_f32s(0.0); VECTORS];
    // SAFETY: all offsets are within the extents that the caller vouches for.
    unsafe {
        for (vector, right) in right.iter_mut().enumerate() {
            let col = vector * S::F32_LANES;
            let offset = col / LINE * tile.panel_stride + term * tile.right_stride + col % LINE;
            *right = tile.right.add(offset).cast::<S::f32s>().read_unaligned();
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            let left =
                simd.splat_f32s(*tile.left.add(row * tile.left_row_stride + term * tile.left_col_stride));
            for vector in 0..VECTORS {
                sums[vector] = simd.mul_add_e_f32s(left, right[vector], sums[vector]);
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
            panels.pack(right);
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
