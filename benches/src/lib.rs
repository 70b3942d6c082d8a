//! The work that is timed, by criterion and by `cargo xtask bench`. The scripts in `peers/` do the same
//! work under the same names.

mod equations;
mod filters;
mod networks;
mod solvers;
mod statistics;
mod surrogates;

use std::time::{Duration, Instant};

use candle_core::{DType, Device, Tensor};
use pfnn_core::Result;
use pfnn_nn::OrDevice;

pub use self::filters::{FILTER, filter_error};

/// Does the work, and returns the time of one unit of it.
pub type Run = Box<dyn FnMut() -> Result<Duration>>;

/// A named piece of work.
pub struct Workload {
    /// `<kind>/<subject>/<size>`.
    pub name: String,
    /// The floating-point operations in the matrix products of one unit.
    pub flops: Option<f64>,
    /// Makes the data and the models, which is not timed.
    pub prepare: Box<dyn Fn() -> Result<Run>>,
}

impl Workload {
    fn new(name: String, flops: Option<f64>, prepare: impl Fn() -> Result<Run> + 'static) -> Self {
        Self { name, flops, prepare: Box::new(prepare) }
    }
}

/// Times `work`, which is `units` units.
fn timed(units: usize, mut work: impl FnMut() -> Result<()> + 'static) -> Result<Run> {
    Ok(Box::new(move || {
        let start = Instant::now();
        work().map(|()| start.elapsed() / units as u32)
    }))
}

/// All of them.
pub fn workloads() -> Vec<Workload> {
    [
        networks::rollouts(),
        networks::training_steps(),
        solvers::workloads(),
        surrogates::workloads(),
        statistics::workloads(),
        filters::workloads(),
        equations::workloads(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

const MATMUL_SIZE: usize = 2048;
/// The floating-point operations of [`matmul`].
pub const MATMUL_FLOPS: f64 = 2.0 * MATMUL_SIZE.pow(3) as f64;

/// A large matrix product by Candle: about the most that the machine can do.
pub fn matmul() -> Workload {
    Workload::new("matmul".into(), Some(MATMUL_FLOPS), || {
        let matrix = Tensor::ones((MATMUL_SIZE, MATMUL_SIZE), DType::F32, &Device::Cpu).or_device()?;
        timed(1, move || matrix.matmul(&matrix).map(drop).or_device())
    })
}
