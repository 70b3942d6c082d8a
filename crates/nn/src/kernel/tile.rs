//! The innermost loops of the matrix product: a few rows by a few vectors, summed in registers.
#![allow(unsafe_code)]

use pulp::Simd;

use super::view::LINE;

/// Terms in one round of the innermost loop.
const UNROLLED: usize = 4;

/// The corner of a tile in each operand.
///
/// Each factor has one stride that is known when this is compiled, which keeps address arithmetic out of the innermost
/// loop, where it would take the ports of the multiplications. The left factor is stored by rows or by columns, and the
/// right one by rows or in [panels](super::Panels).
#[derive(Clone, Copy)]
pub(super) struct Tile<const LEFT_BY_ROWS: bool, const RIGHT_BY_ROWS: bool> {
    pub target: *mut f32,
    pub target_stride: usize,
    /// Null to start from zero.
    pub start: *const f32,
    pub start_stride: usize,
    pub left: *const f32,
    /// Between its rows, or its columns.
    pub left_stride: usize,
    pub right: *const f32,
    /// Between its rows, or its panels.
    pub right_stride: usize,
    pub depth: usize,
    /// The tiles above this one.
    pub done: usize,
}

impl<const LEFT_BY_ROWS: bool, const RIGHT_BY_ROWS: bool> Tile<LEFT_BY_ROWS, RIGHT_BY_ROWS> {
    #[inline(always)]
    fn left_offset(&self, row: usize, term: usize) -> usize {
        if LEFT_BY_ROWS { row * self.left_stride + term } else { row + term * self.left_stride }
    }

    #[inline(always)]
    fn right_offset(&self, term: usize, col: usize) -> usize {
        if RIGHT_BY_ROWS {
            term * self.right_stride + col
        } else {
            col / LINE * self.right_stride + term * LINE + col % LINE
        }
    }

    /// Covers `rows` rows of `VECTORS` vectors with tiles of at most `ROWS` rows, and returns `VECTORS`.
    ///
    /// # Safety
    /// Every operand must extend over those rows and vectors, and over the `depth`.
    #[inline(always)]
    pub unsafe fn strip<S: Simd, const ROWS: usize, const VECTORS: usize>(
        mut self,
        simd: S,
        mut rows: usize,
    ) -> usize {
        while rows > 0 {
            // SAFETY: each call covers rows that remain, and moves the tile past them.
            rows -= unsafe {
                match rows {
                    // A tile of one or two rows is slow, so the last two share their rows more evenly.
                    4 | 7 | 8 if ROWS == 6 => self.multiply::<S, 4, VECTORS>(simd),
                    _ if rows >= ROWS => self.multiply::<S, ROWS, VECTORS>(simd),
                    4.. if ROWS > 4 => self.multiply::<S, 4, VECTORS>(simd),
                    2.. if ROWS > 2 => self.multiply::<S, 2, VECTORS>(simd),
                    _ => self.multiply::<S, 1, VECTORS>(simd),
                }
            };
        }
        VECTORS
    }

    /// Computes this tile in registers, moves below it, and returns its height.
    ///
    /// # Safety
    /// Every operand must extend over `ROWS` rows, `VECTORS` vectors and the `depth`.
    #[inline(always)]
    unsafe fn multiply<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S) -> usize {
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        // SAFETY: all offsets are within the extents that the caller vouches for.
        unsafe {
            if !self.start.is_null() {
                for (row, sums) in sums.iter_mut().enumerate() {
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        *sum = self
                            .start
                            .add(row * self.start_stride)
                            .cast::<S::f32s>()
                            .add(vector)
                            .read_unaligned();
                    }
                }
            }
            // The gradient of a layer's weights is far away, and so are the sums of an earlier block of terms.
            if !LEFT_BY_ROWS || self.start_stride > 0 {
                self.prefetch_next_target(ROWS, VECTORS * S::F32_LANES);
            }
            let rounds = self.depth / UNROLLED;
            let ahead = self.share_of_next_strip(VECTORS * S::F32_LANES, rounds);
            for round in 0..rounds {
                if !RIGHT_BY_ROWS {
                    prefetch(ahead.wrapping_add(round * LINE));
                }
                for term in 0..UNROLLED {
                    self.add_term(simd, UNROLLED * round + term, &mut sums);
                }
            }
            for term in UNROLLED * rounds..self.depth {
                self.add_term(simd, term, &mut sums);
            }
            for (row, sums) in sums.iter().enumerate() {
                for (vector, &sum) in sums.iter().enumerate() {
                    self.target
                        .add(row * self.target_stride)
                        .cast::<S::f32s>()
                        .add(vector)
                        .write_unaligned(sum);
                }
            }
        }
        self.target = self.target.wrapping_add(ROWS * self.target_stride);
        self.start = self.start.wrapping_add(ROWS * self.start_stride);
        self.left = self.left.wrapping_add(self.left_offset(ROWS, 0));
        self.done += 1;
        ROWS
    }

    #[inline(always)]
    fn prefetch_next_target(&self, rows: usize, cols: usize) {
        for row in rows..2 * rows {
            for line in 0..cols.div_ceil(LINE) {
                prefetch(self.target.wrapping_add(row * self.target_stride + line * LINE));
            }
        }
    }

    /// Where this tile begins to fetch one line in each of its `rounds`. The weights of a large layer come from far
    /// away, so the tiles of a strip of `cols` columns take turns to fetch the panels of the next.
    #[inline(always)]
    fn share_of_next_strip(&self, cols: usize, rounds: usize) -> *const f32 {
        let panels = cols.div_ceil(LINE);
        let panel = panels + (self.done / UNROLLED).min(panels - 1);
        self.right.wrapping_add(self.right_offset(self.done % UNROLLED * rounds, panel * LINE))
    }

    /// Adds the products of one `term` to the `sums`.
    ///
    /// # Safety
    /// The factors must extend over `ROWS` rows, `VECTORS` vectors and this term.
    #[inline(always)]
    unsafe fn add_term<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        term: usize,
        sums: &mut [[S::f32s; VECTORS]; ROWS],
    ) {
        let mut right = [simd.splat_f32s(0.0); VECTORS];
        // SAFETY: all offsets are within the extents that the caller vouches for.
        unsafe {
            for (vector, right) in right.iter_mut().enumerate() {
                let offset = self.right_offset(term, vector * S::F32_LANES);
                *right = self.right.add(offset).cast::<S::f32s>().read_unaligned();
            }
            for (row, sums) in sums.iter_mut().enumerate() {
                let left = simd.splat_f32s(*self.left.add(self.left_offset(row, term)));
                for vector in 0..VECTORS {
                    sums[vector] = simd.mul_add_e_f32s(left, right[vector], sums[vector]);
                }
            }
        }
    }
}

/// Asks for the line at `address` to be brought into the second cache.
#[inline(always)]
pub(super) fn prefetch(#[allow(unused_variables)] address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}
