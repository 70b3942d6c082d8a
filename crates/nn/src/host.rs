//! Working on the memory of contiguous `f32` tensors on the CPU.
//!
//! Candle gives large element-wise operations to a second, spinning thread pool, which fights rayon's for
//! the cores. Training therefore does them here.

use std::cell::Cell;

use candle_core::{CpuStorage, DType, InplaceOp1, Layout, Result, Storage, Tensor, bail};

use crate::kernel::View;

/// Whether our own kernels can work on `tensor`.
pub(crate) fn is_host(tensor: &Tensor) -> bool {
    tensor.device().is_cpu() && tensor.dtype() == DType::F32
}

/// Calls `reader` with the values of `tensor`.
pub(crate) fn read<R>(tensor: &Tensor, reader: impl FnOnce(&[f32]) -> R) -> Result<R> {
    let (storage, layout) = tensor.storage_and_layout();
    match (&*storage, layout.contiguous_offsets()) {
        (Storage::Cpu(CpuStorage::F32(values)), Some((start, end))) => Ok(reader(&values[start..end])),
        _ => bail!("expected a contiguous f32 tensor on the CPU"),
    }
}

/// Calls `reader` with a `matrix` that is contiguous, or the transpose of one that is.
pub(crate) fn read_matrix<R>(matrix: &Tensor, reader: impl FnOnce(View) -> R) -> Result<R> {
    let (rows, cols) = matrix.dims2()?;
    if matrix.is_contiguous() {
        read(matrix, |values| reader(View::dense(values, rows, cols)))
    } else {
        read(&matrix.t()?, |values| reader(View::dense(values, cols, rows).transposed()))
    }
}

/// `a + b`, for equal shapes.
pub(crate) fn sum(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    if !(is_host(a) && a.is_contiguous() && b.is_contiguous()) {
        return a + b;
    }
    let values = read(a, |a| read(b, |b| a.iter().zip(b).map(|(a, b)| a + b).collect()))??;
    Tensor::from_vec(values, a.shape(), a.device())
}

/// The squares of the entries of a contiguous tensor.
pub(crate) fn squares(tensor: &Tensor) -> Result<Tensor> {
    if !is_host(tensor) {
        return tensor.sqr();
    }
    Tensor::from_vec(
        read(tensor, |values| values.iter().map(|value| value * value).collect())?,
        tensor.shape(),
        tensor.device(),
    )
}

/// Calls `writer` with the values of `tensor`, which every view of it shares.
pub(crate) fn write(tensor: &Tensor, writer: impl FnOnce(&mut [f32]) -> Result<()>) -> Result<()> {
    struct Write<F>(Cell<Option<F>>);

    impl<F: FnOnce(&mut [f32]) -> Result<()>> InplaceOp1 for Write<F> {
        fn name(&self) -> &'static str {
            "write"
        }

        fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
            let (CpuStorage::F32(values), Some((start, end)), Some(writer)) =
                (storage, layout.contiguous_offsets(), self.0.take())
            else {
                bail!("expected a contiguous f32 tensor on the CPU")
            };
            writer(&mut values[start..end])
        }
    }

    tensor.inplace_op1(&Write(Cell::new(Some(writer))))
}
