//! Choosing vector instructions at run time, so that one binary is fast on every processor.

/// Runs `work` compiled for the widest vectors that this processor has.
///
/// Only code that is inlined into `work` gains, so mark the closure and what it calls
/// `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Independent partial sums, which let the compiler vectorise a floating-point reduction.
const PARTIAL_SUMS: usize = 32;

/// Σ `term(aᵢ, bᵢ)` over the common length, in an order that does not depend on the processor.
#[inline(always)]
pub fn sum_pairs<T>(a: &[T], b: &[T], term: impl Fn(T, T) -> T) -> T
where
    T: Copy + Default + std::ops::AddAssign,
{
    let len = a.len().min(b.len());
    let (a_blocks, a_rest) = a[..len].as_chunks::<PARTIAL_SUMS>();
    let (b_blocks, b_rest) = b[..len].as_chunks::<PARTIAL_SUMS>();
    let mut total = T::default();
    if !a_blocks.is_empty() {
        let mut sums = [T::default(); PARTIAL_SUMS];
        for (a, b) in a_blocks.iter().zip(b_blocks) {
            for lane in 0..PARTIAL_SUMS {
                sums[lane] += term(a[lane], b[lane]);
            }
        }
        // Otherwise the compiler gives the loop above vectors as narrow as the last steps below, a third as fast.
        let mut sums = std::hint::black_box(sums);
        for half in [16, 8, 4, 2, 1] {
            for lane in 0..half {
                let upper = sums[lane + half];
                sums[lane] += upper;
            }
        }
        total = sums[0];
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total += term(a, b);
    }
    total
}

/// The inner product of `a` and `b`.
#[inline(always)]
pub fn dot<T>(a: &[T], b: &[T]) -> T
where
    T: Copy + Default + std::ops::AddAssign + std::ops::Mul<Output = T>,
{
    sum_pairs(a, b, |a, b| a * b)
}

/// `target += factor · source`, over the common length.
#[inline(always)]
pub fn add_scaled<T>(target: &mut [T], factor: T, source: &[T])
where
    T: Copy + std::ops::AddAssign + std::ops::Mul<Output = T>,
{
    for (target, &source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}
