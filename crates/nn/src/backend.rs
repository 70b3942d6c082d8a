use candle_core::{DType, Device, Shape, Tensor};
use pfnn_core::{Cancel, Error, Precision, Result};

/// Where networks run, in which arithmetic, and what cancels the work there.
#[derive(Clone, Debug)]
pub struct Backend {
    name: String,
    device: Device,
    dtype: DType,
    /// Whether our own CPU kernels stand in for Candle's operations.
    is_fused: bool,
    cancel: Cancel,
}

/// Opens the device of one kind that has this number.
type Opener = fn(usize) -> candle_core::Result<Device>;

/// The kind of the device called `name`, how to open one of those if this build can, and its number.
fn parse(name: &str) -> Result<(&str, Option<Opener>, usize)> {
    let unknown = || pfnn_core::settings::unknown("device", name, ["cpu", "cuda", "cuda:N", "metal"]);
    let (kind, ordinal) = name.split_once(':').unwrap_or((name, "0"));
    let ordinal = ordinal.parse().map_err(|_| unknown())?;
    let (built_in, opener): (bool, Opener) = match kind {
        "cpu" => (true, |_| Ok(Device::Cpu)),
        // `new_cuda` would give each thread its own stream, and a tensor may be used on another thread than made it.
        "cuda" => (candle_core::utils::cuda_is_available(), Device::new_cuda_with_stream),
        "metal" => (candle_core::utils::metal_is_available(), Device::new_metal),
        _ => return Err(unknown()),
    };
    Ok((kind, built_in.then_some(opener), ordinal))
}

/// How to open the device called `name`, and its number.
fn find(name: &str) -> Result<(Opener, usize)> {
    let (kind, opener, ordinal) = parse(name)?;
    let lacking = || {
        Error::Device(format!(
            "this build has no {} support; rebuild with `--features {kind}`, or use option `device = cpu`",
            kind.to_uppercase()
        ))
    };
    Ok((opener.ok_or_else(lacking)?, ordinal))
}

impl Backend {
    /// The CPU in `f32`, with fused kernels, on the current rayon pool.
    pub fn cpu() -> Self {
        Self { name: "cpu".into(), is_fused: true, ..Self::plain() }
    }

    /// The CPU in `f32`, by the plain Candle operations: what a GPU computes. Slow; meant for checks.
    pub fn plain() -> Self {
        let (device, dtype) = (Device::Cpu, DType::F32);
        Self { name: "plain".into(), device, dtype, is_fused: false, cancel: Cancel::default() }
    }

    /// [`Self::plain`] in `f64`, which finite differences need.
    pub fn reference() -> Self {
        Self { name: "reference".into(), dtype: DType::F64, ..Self::plain() }
    }

    /// Opens `cpu`, `cuda`, `cuda:N` or `metal`.
    pub fn open(name: &str) -> Result<Self> {
        let (opener, ordinal) = find(name)?;
        let device = opener(ordinal)
            .map_err(|error| Error::Device(format!("cannot open {name}: {}", first_line(&error))))?;
        Ok(Self { name: name.into(), is_fused: device.is_cpu(), device, ..Self::plain() })
    }

    /// Fails unless this build could [open](Self::open) `name` on a machine that has such a device.
    pub fn check_name(name: &str) -> Result<()> {
        find(name).map(drop)
    }

    /// Fails unless some build could.
    pub fn check_spelling(name: &str) -> Result<()> {
        parse(name).map(drop)
    }

    /// The name that it was opened by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same backend, for work that stops when `cancel` is requested.
    pub fn cancelled_by(self, cancel: Cancel) -> Self {
        Self { cancel, ..self }
    }

    /// What asks the work on it to stop.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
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
        self.is_fused
    }

    /// The type of its tensors.
    pub fn dtype(&self) -> DType {
        self.dtype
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
