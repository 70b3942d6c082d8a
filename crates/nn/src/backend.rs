use candle_core::{DType, Device, Shape, Tensor};
use pfnn_core::{Error, Precision, Result};

/// Where networks run, and in which arithmetic.
#[derive(Clone, Debug)]
pub struct Backend {
    device: Device,
    dtype: DType,
}

impl Backend {
    /// The CPU in `f32`, with fused kernels, on the current rayon pool.
    pub fn cpu() -> Self {
        Self { device: Device::Cpu, dtype: DType::F32 }
    }

    /// The CPU in `f64`, by the plain Candle operations that a GPU runs. Slow; meant for checks.
    pub fn reference() -> Self {
        Self { device: Device::Cpu, dtype: DType::F64 }
    }

    /// Opens `cpu`, `cuda`, `cuda:N` or `metal`.
    pub fn open(name: &str) -> Result<Self> {
        let unknown = || pfnn_core::settings::unknown("device", name, ["cpu", "cuda", "cuda:N", "metal"]);
        let (kind, ordinal) = name.split_once(':').unwrap_or((name, "0"));
        let ordinal = ordinal.parse().map_err(|_| unknown())?;
        let (built_in, open): (bool, fn(usize) -> candle_core::Result<Device>) = match kind {
            "cpu" => return Ok(Self::cpu()),
            "cuda" => (candle_core::utils::cuda_is_available(), Device::new_cuda),
            "metal" => (candle_core::utils::metal_is_available(), Device::new_metal),
            _ => return Err(unknown()),
        };
        if !built_in {
            return Err(Error::Device(format!(
                "this build has no {} support; rebuild with `--features {kind}`, or use `--device cpu`",
                kind.to_uppercase()
            )));
        }
        let device = open(ordinal)
            .map_err(|error| Error::Device(format!("cannot open {name}: {}", first_line(&error))))?;
        Ok(Self { device, dtype: DType::F32 })
    }

    /// Candle's device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The arithmetic of the networks.
    pub fn precision(&self) -> Precision {
        if self.dtype == DType::F64 { Precision::Double } else { Precision::Single }
    }

    /// Whether graphs run as fused CPU kernels.
    pub(crate) fn is_fused(&self) -> bool {
        self.device.is_cpu() && self.dtype == DType::F32
    }

    /// A tensor of this backend's type, on its device.
    pub fn tensor(
        &self,
        values: impl IntoIterator<Item = f64>,
        shape: impl Into<Shape>,
    ) -> candle_core::Result<Tensor> {
        let shape = shape.into();
        match self.dtype {
            DType::F64 => Tensor::from_vec(values.into_iter().collect(), shape, &self.device),
            _ => {
                Tensor::from_vec(values.into_iter().map(|value| value as f32).collect(), shape, &self.device)
            }
        }
    }

    /// A tensor's values, row-major, on the host.
    pub fn values(tensor: &Tensor) -> candle_core::Result<Vec<f64>> {
        // Metal has no f64, so the conversion waits for the host.
        tensor.flatten_all()?.to_device(&Device::Cpu)?.to_dtype(DType::F64)?.to_vec1()
    }
}

/// Turns Candle's errors into ours.
pub trait OrDevice<T> {
    /// The value, or an [`Error::Device`].
    fn or_device(self) -> Result<T>;
}

impl<T> OrDevice<T> for candle_core::Result<T> {
    fn or_device(self) -> Result<T> {
        self.map_err(|error| Error::Device(first_line(&error)))
    }
}

/// Candle appends a backtrace to its messages when those are switched on.
fn first_line(error: &candle_core::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_string()
}
