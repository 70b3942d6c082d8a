//! Giving a value a backward pass of our own, on any device.

use std::sync::Mutex;

use candle_core::{
    CpuStorage, CudaStorage, CustomOp2, Layout, MetalStorage, Result, Shape, Storage, Tensor,
    backend::BackendStorage, bail,
};

use super::parameters::lock;

/// The gradients of two operands; `None` for one that needs none.
pub(crate) type OfOperands = (Option<Tensor>, Option<Tensor>);

/// `value` as a function of the two `operands`. `backward` takes them, and the gradient of the value, to their own.
///
/// The value must have been computed from detached tensors. Candle then keeps nothing of how.
pub(crate) fn with_backward(
    value: Tensor,
    operands: [&Tensor; 2],
    backward: impl Fn([Tensor; 2], Tensor) -> Result<OfOperands> + Send + Sync + 'static,
) -> Result<Tensor> {
    if !operands.iter().any(|operand| operand.track_op()) {
        return Ok(value);
    }
    let value = Mutex::new(Some(value));
    operands[0].apply_op2(operands[1], Attach { value, backward })
}

struct Attach<F> {
    /// Taken by the forward pass, so that only its copy lives on.
    value: Mutex<Option<Tensor>>,
    backward: F,
}

impl<F> Attach<F> {
    fn copy_value<S: BackendStorage>(&self, on_device: fn(&Storage) -> Option<&S>) -> Result<(S, Shape)> {
        let Some(value) = lock(&self.value).take() else { bail!("a value is attached only once") };
        let (storage, layout) = value.storage_and_layout();
        match (on_device(&storage), layout.contiguous_offsets()) {
            (Some(storage), Some((0, _))) => Ok((storage.try_clone(layout)?, value.shape().clone())),
            _ => bail!("an attached value must be contiguous, and on the device of its operands"),
        }
    }
}

impl<F: Fn([Tensor; 2], Tensor) -> Result<OfOperands>> CustomOp2 for Attach<F> {
    fn name(&self) -> &'static str {
        "attach"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout, _: &CpuStorage, _: &Layout) -> Result<(CpuStorage, Shape)> {
        self.copy_value(|storage| if let Storage::Cpu(storage) = storage { Some(storage) } else { None })
    }

    fn cuda_fwd(
        &self,
        _: &CudaStorage,
        _: &Layout,
        _: &CudaStorage,
        _: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        self.copy_value(|storage| if let Storage::Cuda(storage) = storage { Some(storage) } else { None })
    }

    fn metal_fwd(
        &self,
        _: &MetalStorage,
        _: &Layout,
        _: &MetalStorage,
        _: &Layout,
    ) -> Result<(MetalStorage, Shape)> {
        self.copy_value(|storage| if let Storage::Metal(storage) = storage { Some(storage) } else { None })
    }

    fn bwd(&self, a: &Tensor, b: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<OfOperands> {
        (self.backward)([a.detach(), b.detach()], gradient.detach().contiguous()?)
    }
}
