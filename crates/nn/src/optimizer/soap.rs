use candle_core::{DType, Device, Result, Tensor, Var};
use pfnn_core::simd::{add_scaled, dot, vectorized};

use super::algebra::{Moments, blend, multiply};

/// The decay of the running averages of ggᵀ and gᵀg.
const DECAY: f64 = 0.99;

/// The rotation of one matrix's gradients into the eigenbases of their rows and columns.
/// A side that is too long keeps its own basis, which leaves Adam's diagonal scaling there.
pub(super) struct Preconditioner {
    rows: Option<Side>,
    cols: Option<Side>,
    direction: Var,
    refresh_every: usize,
    steps: usize,
}

struct Side {
    covariance: Var,
    /// Approximate eigenvectors as rows, by falling eigenvalue.
    basis: Tensor,
    /// Its transpose, contiguous.
    inverse: Tensor,
}

impl Preconditioner {
    /// `None` if neither side of `like` can be rotated.
    pub fn new(like: &Tensor, max_side: usize, refresh_every: usize) -> Result<Option<Self>> {
        let side = |size: usize| -> Result<Option<Side>> {
            if !(2..=max_side).contains(&size) {
                return Ok(None);
            }
            let basis = Tensor::eye(size, like.dtype(), like.device())?;
            let covariance = Var::zeros((size, size), like.dtype(), like.device())?;
            Ok(Some(Side { covariance, inverse: basis.clone(), basis }))
        };
        let (rows, cols) = (side(like.dim(0)?)?, side(like.dim(1)?)?);
        let direction = Var::zeros(like.shape(), like.dtype(), like.device())?;
        Ok((rows.is_some() || cols.is_some()).then_some(Self { rows, cols, direction, refresh_every, steps: 0 }))
    }

    pub fn descend(&mut self, target: &Var, gradient: &Tensor, moments: &mut Moments, keep: f64, rate: f64) -> Result<()> {
        moments.descend(&self.direction, &self.rotate(gradient)?, 0.0, 1.0)?;
        blend(target, keep, rate, &self.rotate_back(&self.direction.detach())?)?;
        // The bases follow only after the update: one fitted to this very gradient would leave
        // rounding errors in most directions, and Adam would scale those up.
        if let Some(side) = &self.rows {
            blend(&side.covariance, DECAY, 1.0 - DECAY, &multiply(gradient, &gradient.t()?)?)?;
        }
        if let Some(side) = &self.cols {
            blend(&side.covariance, DECAY, 1.0 - DECAY, &multiply(&gradient.t()?, gradient)?)?;
        }
        self.steps += 1;
        if self.steps.is_multiple_of(self.refresh_every) {
            self.refresh(moments)?;
        }
        Ok(())
    }

    fn rotate(&self, matrix: &Tensor) -> Result<Tensor> {
        let matrix = self.rows.as_ref().map_or(Ok(matrix.clone()), |side| multiply(&side.basis, matrix))?;
        self.cols.as_ref().map_or(Ok(matrix.clone()), |side| multiply(&matrix, &side.inverse))
    }

    fn rotate_back(&self, matrix: &Tensor) -> Result<Tensor> {
        let matrix = self.rows.as_ref().map_or(Ok(matrix.clone()), |side| multiply(&side.inverse, matrix))?;
        self.cols.as_ref().map_or(Ok(matrix.clone()), |side| multiply(&matrix, &side.basis))
    }

    /// Improves the bases, and carries the moments over to them.
    fn refresh(&mut self, moments: &Moments) -> Result<()> {
        let (mut first, mut second) = (moments.first.detach(), moments.second.detach());
        if let Some(side) = &mut self.rows {
            let change = side.refresh()?;
            (first, second) = (multiply(&change, &first)?, multiply(&change.sqr()?, &second)?);
        }
        if let Some(side) = &mut self.cols {
            let change = side.refresh()?;
            (first, second) = (multiply(&first, &change.t()?)?, multiply(&second, &change.sqr()?.t()?)?);
        }
        moments.first.set(&first)?;
        moments.second.set(&second)
    }
}

impl Side {
    /// One round of orthogonal iteration. Returns the matrix that takes old coordinates to new ones; its
    /// squared entries carry variances over.
    fn refresh(&mut self) -> Result<Tensor> {
        let on_host = |matrix: &Tensor| matrix.flatten_all()?.to_device(&Device::Cpu)?.to_dtype(DType::F32)?.to_vec1::<f32>();
        let size = self.basis.dim(0)?;
        let images = multiply(&self.basis, &self.covariance.detach())?;
        let rows = next_basis(&on_host(&self.basis)?, &on_host(&images)?, size);
        self.basis = Tensor::from_vec(rows, (size, size), self.basis.device())?.to_dtype(self.basis.dtype())?;
        let change = multiply(&self.basis, &self.inverse)?;
        self.inverse = self.basis.t()?.contiguous()?;
        Ok(change)
    }
}

/// The `images` of the rows of `basis` under the covariance, sorted by eigenvalue and orthonormalised.
fn next_basis(basis: &[f32], images: &[f32], size: usize) -> Vec<f32> {
    let rows = basis.chunks_exact(size).zip(images.chunks_exact(size));
    let mut rows: Vec<_> = rows.map(|(vector, image)| (dot(vector, image), vector, image)).collect();
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    // A multiple of the identity changes no eigenvector, and keeps the images independent.
    let largest = rows[0].0.max(1e-30);
    let shifted = |&(_, vector, image): &(f32, &[f32], &[f32])| -> Vec<f32> {
        vector.iter().zip(image).map(|(vector, image)| image / largest + 1e-7 * vector).collect()
    };
    let mut next: Vec<f32> = rows.iter().flat_map(shifted).collect();
    vectorized(#[inline(always)] || {
        let mut overlaps = Vec::with_capacity(size);
        for index in 0..size {
            let (done, rest) = next.split_at_mut(index * size);
            let row = &mut rest[..size];
            // Gram-Schmidt needs a second pass to be orthogonal to rounding.
            for _ in 0..2 {
                overlaps.clear();
                for earlier in done.chunks_exact(size) {
                    overlaps.push(dot(earlier, row));
                }
                for (earlier, overlap) in done.chunks_exact(size).zip(&overlaps) {
                    add_scaled(row, -overlap, earlier);
                }
                let scale = dot(row, row).max(1e-36).sqrt().recip();
                row.iter_mut().for_each(|entry| *entry *= scale);
            }
        }
    });
    next
}
