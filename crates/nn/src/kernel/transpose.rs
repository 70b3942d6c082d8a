//! Transposing a matrix in small squares, so that whole vectors are read and written.
#![allow(unsafe_code)]

use super::view::{LINE, View};

const SIDE: usize = 4;
type Square = [[f32; SIDE]; SIDE];

/// Writes each column of `source`, whose rows are contiguous, into a row of `target`. Those are `stride` apart.
pub(super) fn transpose(source: View, target: &mut [f32], stride: usize) {
    let at = |row: usize, col: usize| row * source.row_stride + col;
    let (whole_rows, whole_cols) = (source.rows - source.rows % SIDE, source.cols - source.cols % SIDE);
    // A band of rows at a time, which fills whole cache lines of the target.
    for band in (0..whole_rows).step_by(LINE) {
        for col in (0..whole_cols).step_by(SIDE) {
            for row in (band..whole_rows.min(band + LINE)).step_by(SIDE) {
                let mut square = Square::default();
                for (offset, part) in square.iter_mut().enumerate() {
                    part.copy_from_slice(&source.values[at(row + offset, col)..][..SIDE]);
                }
                for (offset, part) in transposed(square).iter().enumerate() {
                    target[(col + offset) * stride + row..][..SIDE].copy_from_slice(part);
                }
            }
        }
    }
    for row in 0..source.rows {
        for col in if row < whole_rows { whole_cols } else { 0 }..source.cols {
            target[col * stride + row] = source.values[at(row, col)];
        }
    }
}

/// The compiler does not find these shuffles by itself.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn transposed(square: Square) -> Square {
    let [mut a, mut b, mut c, mut d] = bytemuck::cast::<_, [std::arch::x86_64::__m128; SIDE]>(square);
    // SAFETY: every x86-64 processor has SSE.
    unsafe { std::arch::x86_64::_MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d) };
    bytemuck::cast([a, b, c, d])
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn transposed(square: Square) -> Square {
    std::array::from_fn(|col| square.map(|row| row[col]))
}
