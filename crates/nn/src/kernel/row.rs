//! The product of a single row and a large matrix, whose cost is that of reading the matrix.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::{Matrix, view::LINE};

/// Rows of the matrix that are read side by side.
const STREAMS: usize = 4;

/// `target = bias + row · matrix`. The matrix's rows that meet a zero are not read, which after a ReLU is
/// half of them or more. The terms are added in the order of [`product`](super::product), so a member of an
/// ensemble gives the same values alone.
/// The columns are cut into `parts` that run in parallel.
pub(crate) fn row_product(
    target: &mut Matrix,
    bias: Option<&Matrix>,
    row: &[f32],
    matrix: &Matrix,
    parts: usize,
) {
    match bias {
        Some(bias) => target.clone_values(bias),
        None => target.reset(1, matrix.cols()),
    }
    let width = target.stride().div_ceil(parts).next_multiple_of(LINE);
    target.padded_mut().par_chunks_mut(width).enumerate().for_each(|(part, sums)| {
        let (values, stride) = (&matrix.padded()[part * width..], matrix.stride());
        pulp::Arch::new().dispatch(RowProduct { sums, row, values, stride });
    });
}

struct RowProduct<'a> {
    sums: &'a mut [f32],
    row: &'a [f32],
    /// The matrix from the first column of `sums` on.
    values: &'a [f32],
    stride: usize,
}

impl RowProduct<'_> {
    #[inline(always)]
    fn add<S: Simd, const TERMS: usize>(&mut self, simd: S, terms: [usize; TERMS]) {
        let sums = S::as_mut_simd_f32s(self.sums).0;
        let (mut factors, mut rows) = ([simd.splat_f32s(0.0); TERMS], [&[][..]; TERMS]);
        for (index, term) in terms.into_iter().enumerate() {
            factors[index] = simd.splat_f32s(self.row[term]);
            rows[index] = &S::as_simd_f32s(&self.values[term * self.stride..]).0[..sums.len()];
        }
        for (vector, sum) in sums.iter_mut().enumerate() {
            for index in 0..TERMS {
                *sum = simd.mul_add_e_f32s(factors[index], rows[index][vector], *sum);
            }
        }
    }
}

impl WithSimd for RowProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (mut terms, mut count) = ([0; STREAMS], 0);
        for (term, &factor) in self.row.iter().enumerate() {
            terms[count] = term;
            count += usize::from(factor != 0.0);
            if count == STREAMS {
                self.add(simd, terms);
                count = 0;
            }
        }
        for &term in &terms[..count] {
            self.add(simd, [term]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::{Onto, View, product},
        *,
    };

    #[test]
    fn skipping_zeros_changes_no_value() {
        let mut random = pfnn_core::Seed(0).random();
        for case in 0..20 {
            let [depth, cols] = [400, 300].map(|limit| 1 + random.below(limit));
            let mut draw = |rows, cols, least: f64| {
                let values: Vec<_> = (0..rows * cols).map(|_| random.normal().max(least) as f32).collect();
                Matrix::from_view(View::dense(&values, rows, cols))
            };
            let (row, matrix, bias) = (draw(1, depth, 0.0), draw(depth, cols, -9.0), draw(1, cols, -9.0));
            let (bias, mut found, mut expected) =
                ((case % 2 == 0).then_some(&bias), row.clone(), row.clone());
            row_product(&mut found, bias, row.row(0), &matrix, 1 + case % 3);
            product(&mut expected, bias.map_or(Onto::Zero, Onto::Bias), row.view(), &matrix);
            assert_eq!(found.to_vec(), expected.to_vec());
        }
    }
}
