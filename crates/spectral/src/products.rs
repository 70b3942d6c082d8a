//! Element-wise complex products. The compiler's own vectorisation of these spends most of its time
//! separating real and imaginary parts.

use pulp::{Simd, WithSimd};

use crate::Complex;

/// `values *= factors`, over the common length.
pub fn multiply(values: &mut [Complex], factors: &[Complex]) {
    struct Multiply<'a>(&'a mut [Complex], &'a [Complex]);

    impl WithSimd for Multiply<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let (values, factors) = (S::as_mut_simd_c64s(self.0), S::as_simd_c64s(self.1));
            for (value, &factor) in values.0.iter_mut().zip(factors.0) {
                *value = simd.mul_c64s(*value, factor);
            }
            for (value, factor) in values.1.iter_mut().zip(factors.1) {
                *value *= factor;
            }
        }
    }

    let len = values.len().min(factors.len());
    pulp::Arch::new().dispatch(Multiply(&mut values[..len], &factors[..len]));
}

/// `target = a · x + b · conj y`, for inputs at least as long as `target`.
pub(crate) fn combine(target: &mut [Complex], [a, b]: &[Vec<Complex>; 2], x: &[Complex], y: &[Complex]) {
    struct Combine<'a>(&'a mut [Complex], [&'a [Complex]; 4]);

    impl WithSimd for Combine<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let len = self.0.len();
            let (target, rest) = S::as_mut_simd_c64s(self.0);
            let [a, b, x, y] = self.1.map(|input| S::as_simd_c64s(&input[..len]));
            for (target, ((a, x), (b, y))) in
                target.iter_mut().zip(a.0.iter().zip(x.0).zip(b.0.iter().zip(y.0)))
            {
                *target = simd.mul_add_c64s(*a, *x, simd.conj_mul_c64s(*y, *b));
            }
            for (index, target) in rest.iter_mut().enumerate() {
                *target = a.1[index] * x.1[index] + b.1[index] * y.1[index].conj();
            }
        }
    }

    pulp::Arch::new().dispatch(Combine(target, [a, b, x, y]));
}
