//! Scaling each row by a function of its own size.

use pfnn_core::simd::{add_scaled, dot, sum_pairs, vectorized};

use crate::{
    graph::definition::{EPSILON, SATURATION},
    kernel::Matrix,
};

/// Both are (x - centre) / √(offset + gain · mean of (x - centre)²).
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scaling {
    Saturating,
    Normalizing,
}

impl Scaling {
    /// What is subtracted from `row`.
    #[inline(always)]
    fn centre(self, row: &[f32]) -> f32 {
        if self == Self::Normalizing { sum_pairs(row, row, |x, _| x) / row.len() as f32 } else { 0.0 }
    }

    /// The number that a row's sum of squares is divided by.
    #[inline(always)]
    fn divisor(self, row: &[f32]) -> f32 {
        row.len() as f32 * if self == Self::Saturating { SATURATION.powi(2) as f32 } else { 1.0 }
    }

    #[inline(always)]
    fn factor(self, row: &[f32], centre: f32) -> f32 {
        let offset = if self == Self::Saturating { 1.0 } else { EPSILON as f32 };
        (offset + sum_pairs(row, row, |x, _| (x - centre) * (x - centre)) / self.divisor(row)).sqrt().recip()
    }
}

pub(super) fn scale(value: &mut Matrix, x: &Matrix, scaling: Scaling) {
    value.clone_values(x);
    vectorized(
        #[inline(always)]
        || {
            for row in value.each_row_mut() {
                let centre = scaling.centre(row);
                let factor = scaling.factor(row, centre);
                row.iter_mut().for_each(|entry| *entry = (*entry - centre) * factor);
            }
        },
    );
}

/// Adds to `sum` the gradient of `x`, given that of `value`.
pub(super) fn backward(sum: &mut Matrix, gradient: &Matrix, x: &Matrix, value: &Matrix, scaling: Scaling) {
    let rows = sum.each_row_mut().zip(gradient.each_row()).zip(x.each_row().zip(value.each_row()));
    vectorized(
        #[inline(always)]
        || {
            for ((sum, gradient), (input, output)) in rows {
                let factor = scaling.factor(input, scaling.centre(input));
                let mean = scaling.centre(gradient);
                sum.iter_mut().zip(gradient).for_each(|(sum, gradient)| *sum += factor * (gradient - mean));
                add_scaled(sum, -factor * dot(gradient, output) / scaling.divisor(input), output);
            }
        },
    );
}
