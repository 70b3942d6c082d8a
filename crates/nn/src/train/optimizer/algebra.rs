//! What the optimisers compute with: one pass of our kernels on the host, Candle operations elsewhere.

use candle_core::{Result, Tensor, Var};
use pfnn_core::simd::vectorized;
use rayon::prelude::*;

use crate::{
    host,
    kernel::{Matrix, Onto, product},
    train::checkpoint::Ledger,
};

const EPSILON: f64 = 1e-8;

/// Whose code does the arithmetic.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kernels {
    Fused,
    Plain,
}

impl Kernels {
    /// `left · right`. Either may be the transpose of a contiguous matrix.
    pub fn multiply(self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        if self == Self::Plain {
            return left.matmul(right);
        }
        let right = host::read_matrix(right, Matrix::from_view)?;
        let mut result = Matrix::default();
        host::read_matrix(left, |left| product(&mut result, Onto::Zero, left, &right))?;
        Tensor::from_vec(result.to_vec(), (result.rows(), result.cols()), left.device())
    }

    /// `target = keep · target + factor · source`.
    pub fn blend(self, target: &Var, keep: f64, factor: f64, source: &Tensor) -> Result<()> {
        if self == Self::Plain {
            return target.set(&((target.detach() * keep)? + (source * factor)?)?);
        }
        let keep = keep as f32;
        let factor = factor as f32;
        host::write(target, |target| {
            host::read(source, |source| {
                let pairs = target.iter_mut().zip(source);
                vectorized(
                    #[inline(always)]
                    || pairs.for_each(|(target, source)| *target = keep * *target + factor * source),
                );
            })
        })
    }
}

/// Adam's running averages of a gradient and of its square.
pub(super) struct Moments {
    pub first: Var,
    pub second: Var,
    pub betas: (f64, f64),
    pub kernels: Kernels,
    steps: i32,
}

impl Moments {
    pub fn new(like: &Tensor, betas: (f64, f64), kernels: Kernels) -> Result<Self> {
        let zeros = || Var::zeros(like.shape(), like.dtype(), like.device());
        Ok(Self { first: zeros()?, second: zeros()?, betas, kernels, steps: 0 })
    }

    pub fn exchange(&mut self, ledger: &mut Ledger) -> Result<()> {
        ledger.value(&mut self.steps)?;
        ledger.var(&self.first)?;
        ledger.var(&self.second)
    }

    /// Takes in `gradient`, then sets `target = keep · target - rate · m̂ / (√v̂ + ε)`.
    pub fn descend(&mut self, target: &Var, gradient: &Tensor, keep: f64, rate: f64) -> Result<()> {
        self.steps = self.steps.saturating_add(1);
        let (beta1, beta2) = self.betas;
        let root = (1.0 - beta2.powi(self.steps)).sqrt();
        let rate = rate * root / (1.0 - beta1.powi(self.steps));
        let epsilon = EPSILON * root;
        if self.kernels == Kernels::Plain {
            self.kernels.blend(&self.first, beta1, 1.0 - beta1, gradient)?;
            self.kernels.blend(&self.second, beta2, 1.0 - beta2, &gradient.sqr()?)?;
            let direction = (self.first.detach() / (self.second.detach().sqrt()? + epsilon)?)?;
            return self.kernels.blend(target, keep, -rate, &direction);
        }
        let constants = [beta1, beta2, keep, rate, epsilon].map(|constant| constant as f32);
        let update = |target: &mut [f32], gradient: &[f32], first: &mut [f32], second: &mut [f32]| {
            const CHUNK: usize = 1 << 15;
            let moments = first.par_chunks_mut(CHUNK).zip(second.par_chunks_mut(CHUNK));
            let chunks = target.par_chunks_mut(CHUNK).zip(gradient.par_chunks(CHUNK)).zip(moments);
            chunks.for_each(|((target, gradient), (first, second))| {
                adam(constants, target, gradient, first, second)
            });
        };
        host::write(target, |target| {
            host::write(&self.first, |first| {
                host::write(&self.second, |second| {
                    host::read(gradient, |gradient| update(target, gradient, first, second))
                })
            })
        })
    }
}

fn adam(
    [beta1, beta2, keep, rate, epsilon]: [f32; 5],
    target: &mut [f32],
    gradient: &[f32],
    first: &mut [f32],
    second: &mut [f32],
) {
    // The moments of a dead unit would decay into the subnormal numbers, which are slow.
    let flushed = |value: f32| if value.abs() < 1e-30 { 0.0 } else { value };
    vectorized(
        #[inline(always)]
        || {
            for ((target, &gradient), (first, second)) in
                target.iter_mut().zip(gradient).zip(first.iter_mut().zip(second))
            {
                *first = flushed(beta1 * *first + (1.0 - beta1) * gradient);
                *second = flushed(beta2 * *second + (1.0 - beta2) * gradient * gradient);
                *target = keep * *target - rate * *first / (second.sqrt() + epsilon);
            }
        },
    );
}
