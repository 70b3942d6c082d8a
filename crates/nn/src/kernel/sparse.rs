//! The matrix product for a left factor that is half zeros or more, as it is after a ReLU.
//!
//! A dense tile shares each load among several rows, and so cannot skip a term that only one of them lacks. Here each
//! row runs alone over its own terms, and reads the right factor from a block that stays in the first cache. The terms
//! keep their order, so the sums are those of the dense product.

use pulp::Simd;

use super::{
    blocking::{ROW_BLOCK, blocks},
    matrix::{Onto, PanelView},
    tile::prefetch,
    view::{LINE, View},
};

/// Vectors in a strip of columns: enough sums under way to hide their latency.
const VECTORS: usize = 8;
/// The most terms in a block. With the widest vectors they take 22 KiB.
const TERMS: usize = 44;
/// How many rows ahead the target and the left factor are fetched.
const ROWS_AHEAD: usize = 2;

type Strip<S> = [<S as Simd>::f32s; VECTORS];

/// A vector's type does not align it, and a load that straddles two lines takes twice as long.
#[repr(align(64))]
struct OnWholeLines<T>(T);

/// Which entries of a left factor are not zero.
pub(super) struct Pattern {
    /// For each block of terms and then each row, a bit for each term.
    masks: Vec<u64>,
}

impl Pattern {
    /// That of `left`, if skipping its zeros would speed up a product with `cols` columns.
    #[inline(always)]
    pub fn if_worthwhile(left: View, cols: usize) -> Option<Self> {
        // Smaller products repay neither the masks nor the copying of blocks.
        if left.rows < 32 || left.cols < 32 || cols < 256 {
            return None;
        }
        let mut masks = vec![0u64; left.rows * left.cols.div_ceil(TERMS)];
        for ((first, depth), masks) in blocks(left.cols, TERMS).zip(masks.chunks_exact_mut(left.rows)) {
            if left.col_stride == 1 {
                for (row, mask) in masks.iter_mut().enumerate() {
                    let values = &left.values[row * left.row_stride + first..][..depth];
                    for (term, &value) in values.iter().enumerate() {
                        *mask |= u64::from(value != 0.0) << term;
                    }
                }
            } else {
                for term in 0..depth {
                    let values = &left.values[(first + term) * left.col_stride..];
                    for (mask, &value) in masks.iter_mut().zip(values) {
                        *mask |= u64::from(value != 0.0) << term;
                    }
                }
            }
        }
        let filled: usize = masks.iter().map(|mask| mask.count_ones() as usize).sum();
        // A term costs about one and a half times as much here as in a dense tile.
        (100 * filled <= 55 * left.rows * left.cols).then_some(Self { masks })
    }

    /// `target = onto + left · right` in as many whole strips as there are. Returns the columns that they cover.
    #[inline(always)]
    pub fn multiply<S: Simd>(
        &self,
        simd: S,
        (target, target_stride): (&mut [f32], usize),
        onto: Onto,
        left: View,
        right: PanelView,
    ) -> usize {
        let width = VECTORS * S::F32_LANES;
        // The dense tiles go on from the start of a line.
        let whole = width.max(LINE);
        let covered = right.cols / whole * whole;
        let zeros = [simd.splat_f32s(0.0); VECTORS];
        let OnWholeLines(block) = &mut OnWholeLines([zeros; TERMS]);
        for (first_row, rows) in blocks(left.rows, ROW_BLOCK) {
            for col in (0..covered).step_by(width) {
                let of_blocks = self.masks.chunks_exact(left.rows);
                for ((first_term, depth), masks) in blocks(left.cols, TERMS).zip(of_blocks) {
                    copy_block::<S>(&mut block[..depth], right, first_term, col);
                    let is_last = first_term + depth == left.cols;
                    let (next_term, next_col) =
                        if is_last { (0, col + width) } else { (first_term + depth, col) };
                    for (index, row) in (first_row..first_row + rows).enumerate() {
                        let start = row * target_stride + col;
                        let factors = &left.values[row * left.row_stride + first_term * left.col_stride..];
                        // The weights of a large layer come from far away, so each row fetches a part of the next block.
                        if index < TERMS {
                            let next = right.offset(next_term + index, next_col);
                            prefetch_lines(right.values, next, width / LINE, right.panel_stride);
                        }
                        prefetch_lines(target, start + ROWS_AHEAD * target_stride, width / LINE, LINE);
                        prefetch_lines(factors, ROWS_AHEAD * left.row_stride, TERMS.div_ceil(LINE) + 1, LINE);
                        let mut sums = match onto {
                            Onto::Zero if first_term == 0 => zeros,
                            Onto::Bias(bias) if first_term == 0 => strip::<S>(&bias.padded()[col..]),
                            _ => strip::<S>(&target[start..]),
                        };
                        add_terms(simd, &mut sums, masks[row], (factors, left.col_stride), block);
                        S::as_mut_simd_f32s(&mut target[start..][..width]).0.copy_from_slice(&sums);
                    }
                }
            }
        }
        covered
    }
}

/// Fills `block` with the strips of `right` that begin in `col`, from `first_term` on.
#[inline(always)]
fn copy_block<S: Simd>(block: &mut [Strip<S>], right: PanelView, first_term: usize, col: usize) {
    for (term, strip) in block.iter_mut().enumerate() {
        for (index, vector) in strip.iter_mut().enumerate() {
            let start = right.offset(first_term + term, col + index * S::F32_LANES);
            *vector = S::as_simd_f32s(&right.values[start..][..S::F32_LANES]).0[0];
        }
    }
}

/// Adds to the `sums` each strip of the `block` that has a bit in the `mask`, times its factor.
#[inline(always)]
fn add_terms<S: Simd>(
    simd: S,
    sums: &mut Strip<S>,
    mut mask: u64,
    (factors, stride): (&[f32], usize),
    block: &[Strip<S>; TERMS],
) {
    while mask != 0 {
        let term = mask.trailing_zeros() as usize;
        mask &= mask - 1;
        let factor = simd.splat_f32s(factors[term * stride]);
        for (sum, &vector) in sums.iter_mut().zip(&block[term]) {
            *sum = simd.mul_add_e_f32s(factor, vector, *sum);
        }
    }
}

/// The strip that `values` begin with.
#[inline(always)]
fn strip<S: Simd>(values: &[f32]) -> Strip<S> {
    let vectors = S::as_simd_f32s(&values[..VECTORS * S::F32_LANES]).0;
    std::array::from_fn(|index| vectors[index])
}

/// Asks for `count` lines, `stride` apart from `start` on. They may lie past the end of the `values`.
#[inline(always)]
fn prefetch_lines(values: &[f32], start: usize, count: usize, stride: usize) {
    for line in 0..count {
        prefetch(values.as_ptr().wrapping_add(start + line * stride));
    }
}
