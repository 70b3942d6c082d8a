use candle_core::{DType, Device, Result, Tensor, Var};
use pfnn_core::simd::{add_scaled, dot, vectorized};

use super::algebra::{Kernels, Moments};
use crate::{host::squares, train::checkpoint::Ledger};

/// The decay of the running averages of ggᵀ and gᵀg.
const DECAY: f64 = 0.99;
/// Rounds of orthogonal iteration for the first bases; later ones need a single round.
const FIRST_ROUNDS: usize = 3;

/// The rotation of one matrix's gradients into the eigenbases of their rows and columns.
/// A side that is too long keeps its own basis, which leaves Adam's diagonal scaling there.
pub(super) struct Preconditioner {
    rows: Option<Side>,
    cols: Option<Side>,
    direction: Var,
    kernels: Kernels,
    refresh_every: usize,
    steps: usize,
}

struct Side {
    /// In the coordinates of `basis`. Nearly diagonal there, it keeps eigenvalues that `f32` would lose
    /// beside the largest in any other.
    covariance: Var,
    /// Approximate eigenvectors as rows, by falling eigenvalue.
    basis: Tensor,
    /// Its transpose, contiguous.
    inverse: Tensor,
    kernels: Kernels,
}

impl Preconditioner {
    /// `None` if neither side of `like` can be rotated.
    pub fn new(
        like: &Tensor,
        max_side: usize,
        refresh_every: usize,
        kernels: Kernels,
    ) -> Result<Option<Self>> {
        let side = |size: usize| -> Result<Option<Side>> {
            if !(2..=max_side).contains(&size) {
                return Ok(None);
            }
            let basis = Tensor::eye(size, like.dtype(), like.device())?;
            let covariance = Var::zeros((size, size), like.dtype(), like.device())?;
            Ok(Some(Side { covariance, inverse: basis.clone(), basis, kernels }))
        };
        let (rows, cols) = (side(like.dim(0)?)?, side(like.dim(1)?)?);
        let direction = Var::zeros(like.shape(), like.dtype(), like.device())?;
        Ok((rows.is_some() || cols.is_some()).then_some(Self {
            rows,
            cols,
            direction,
            kernels,
            refresh_every,
            steps: 0,
        }))
    }

    pub fn exchange(&mut self, ledger: &mut Ledger) -> Result<()> {
        for side in [&mut self.rows, &mut self.cols].into_iter().flatten() {
            ledger.var(&side.covariance)?;
            ledger.tensor(&mut side.basis)?;
            ledger.tensor(&mut side.inverse)?;
        }
        ledger.value(&mut self.steps)
    }

    pub fn descend(
        &mut self,
        target: &Var,
        gradient: &Tensor,
        moments: &mut Moments,
        keep: f64,
        rate: f64,
    ) -> Result<()> {
        let gradient = &self.rotate(gradient)?;
        moments.descend(&self.direction, gradient, 0.0, 1.0)?;
        self.kernels.blend(target, keep, rate, &self.rotate_back(&self.direction.detach())?)?;
        // The bases follow only after the update: one fitted to this very gradient would leave
        // rounding errors in most directions, and Adam would scale those up.
        if let Some(side) = &self.rows {
            self.kernels.blend(
                &side.covariance,
                DECAY,
                1.0 - DECAY,
                &self.kernels.multiply(gradient, &gradient.t()?)?,
            )?;
        }
        if let Some(side) = &self.cols {
            self.kernels.blend(
                &side.covariance,
                DECAY,
                1.0 - DECAY,
                &self.kernels.multiply(&gradient.t()?, gradient)?,
            )?;
        }
        self.steps += 1;
        if self.steps == self.refresh_every {
            // The first bases start from nothing. Moments from before them are large in every direction,
            // and would hold the weak ones back for a thousand steps.
            for side in [&mut self.rows, &mut self.cols].into_iter().flatten() {
                (0..FIRST_ROUNDS).try_for_each(|_| side.refresh().map(drop))?;
            }
            *moments = Moments::new(target, moments.betas, self.kernels)?;
        } else if self.steps.is_multiple_of(self.refresh_every) {
            self.refresh(moments)?;
        }
        Ok(())
    }

    fn rotate(&self, matrix: &Tensor) -> Result<Tensor> {
        let matrix = self
            .rows
            .as_ref()
            .map_or(Ok(matrix.clone()), |side| self.kernels.multiply(&side.basis, matrix))?;
        self.cols.as_ref().map_or(Ok(matrix.clone()), |side| self.kernels.multiply(&matrix, &side.inverse))
    }

    fn rotate_back(&self, matrix: &Tensor) -> Result<Tensor> {
        let matrix = self
            .rows
            .as_ref()
            .map_or(Ok(matrix.clone()), |side| self.kernels.multiply(&side.inverse, matrix))?;
        self.cols.as_ref().map_or(Ok(matrix.clone()), |side| self.kernels.multiply(&matrix, &side.basis))
    }

    /// Improves the bases, and carries the moments over to them.
    fn refresh(&mut self, moments: &Moments) -> Result<()> {
        let mut first = moments.first.detach();
        let mut second = moments.second.detach();
        if let Some(side) = &mut self.rows {
            let change = side.refresh()?;
            first = self.kernels.multiply(&change, &first)?;
            second = self.kernels.multiply(&squares(&change)?, &second)?;
        }
        if let Some(side) = &mut self.cols {
            let change = side.refresh()?;
            first = self.kernels.multiply(&first, &change.t()?)?;
            second = self.kernels.multiply(&second, &squares(&change)?.t()?)?;
        }
        moments.first.set(&first)?;
        moments.second.set(&second)
    }
}

impl Side {
    /// One round of orthogonal iteration. Returns the matrix that takes old coordinates to new ones; its
    /// squared entries carry variances over.
    fn refresh(&mut self) -> Result<Tensor> {
        let covariance = self.covariance.detach();
        let size = self.basis.dim(0)?;
        let on_host = covariance.flatten_all()?.to_device(&Device::Cpu)?.to_dtype(DType::F32)?.to_vec1()?;
        let change = Tensor::from_vec(better_basis(&on_host, size), (size, size), covariance.device())?
            .to_dtype(covariance.dtype())?;
        self.covariance
            .set(&self.kernels.multiply(&self.kernels.multiply(&change, &covariance)?, &change.t()?)?)?;
        self.basis = self.kernels.multiply(&change, &self.basis)?;
        self.inverse = self.basis.t()?.contiguous()?;
        Ok(change)
    }
}

/// The rows of `covariance`, which are the images of the present basis, sorted by eigenvalue and
/// orthonormalised.
fn better_basis(covariance: &[f32], size: usize) -> Vec<f32> {
    let variance = |index: usize| covariance[index * (size + 1)];
    let mut order: Vec<_> = (0..size).collect();
    order.sort_by(|&a, &b| variance(b).total_cmp(&variance(a)));
    let mut next = Vec::with_capacity(size * size);
    for (place, index) in order.into_iter().enumerate() {
        let scale = variance(index).max(1e-30).recip();
        next.extend(covariance[index * size..][..size].iter().map(|entry| entry * scale));
        // A direction that no gradient has reached stays as it is.
        next[place * size + index] = 1.0;
    }
    let mut random = pfnn_core::Seed::default().random();
    for index in 0..size {
        let (done, rest) = next.split_at_mut(index * size);
        let row = &mut rest[..size];
        if !orthonormalize(row, done) {
            row.iter_mut().for_each(|entry| *entry = random.normal() as f32);
            orthonormalize(row, done);
        }
    }
    next
}

/// Makes `row` a unit vector orthogonal to the rows of `done`. Fails if it lies in their span.
fn orthonormalize(row: &mut [f32], done: &[f32]) -> bool {
    vectorized(
        #[inline(always)]
        || {
            let mut before = dot(row, row);
            // A pass that removes most of the row leaves rounding errors that need another.
            for _ in 0..3 {
                for earlier in done.chunks_exact(row.len()) {
                    add_scaled(row, -dot(earlier, row), earlier);
                }
                let after = dot(row, row);
                if after < 1e-30 {
                    return false;
                }
                let scale = after.sqrt().recip();
                row.iter_mut().for_each(|entry| *entry *= scale);
                if after > 0.5 * before {
                    return true;
                }
                before = 1.0;
            }
            false
        },
    )
}
