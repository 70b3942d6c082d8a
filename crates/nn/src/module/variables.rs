//! A [`VarBuilder`] over our [`Parameters`]. Candle's own `VarMap` cannot be seeded on the CPU, and has no fixed order.

use std::sync::Mutex;

use candle_core::{DType, Device, Result, Shape, Tensor, bail};
use candle_nn::{Init, VarBuilder, init::NormalOrUniform, var_builder::SimpleBackend};
use pfnn_core::Random;

use crate::graph::{Parameters, lock};

/// Gives out the parameters by name, and adds those that it lacks.
pub(super) struct Variables {
    state: Mutex<(Parameters, Random)>,
    /// Whether gradients pass to them.
    are_tracked: bool,
}

impl Variables {
    /// New parameters draw their first values from `random`.
    pub fn new(parameters: Parameters, random: Random, are_tracked: bool) -> Self {
        Self { state: Mutex::new((parameters, random)), are_tracked }
    }

    pub fn builder(&self) -> VarBuilder<'_> {
        let backend = self.parameters().backend().clone();
        VarBuilder::from_backend(Box::new(self), backend.dtype(), backend.device().clone())
    }

    pub fn parameters(&self) -> Parameters {
        lock(&self.state).0.clone()
    }

    fn find(&self, name: &str) -> Option<Tensor> {
        let state = lock(&self.state);
        let (_, var) = state.0.named().iter().find(|(known, _)| known == name)?;
        Some(if self.are_tracked { var.as_tensor().clone() } else { var.detach() })
    }
}

/// One starting value for a tensor of this `shape`, as [`Init`] defines it.
fn draw(init: Init, shape: &Shape, random: &mut Random) -> f64 {
    match init {
        Init::Const(value) => value,
        Init::Randn { mean, stdev } => mean + stdev * random.normal(),
        Init::Uniform { lo, up } => random.uniform(lo, up),
        Init::Kaiming { dist, fan, non_linearity } => {
            let deviation = non_linearity.gain() / (fan.for_shape(shape) as f64).sqrt();
            match dist {
                NormalOrUniform::Normal => deviation * random.normal(),
                NormalOrUniform::Uniform => deviation * 3f64.sqrt() * random.uniform(-1.0, 1.0),
            }
        }
    }
}

impl SimpleBackend for &Variables {
    fn get(&self, shape: Shape, name: &str, init: Init, dtype: DType, _: &Device) -> Result<Tensor> {
        if !self.contains_tensor(name) {
            // The optimisers work on matrices. The view of one in another shape shares its values.
            let matrix = match shape.dims() {
                [rows, rest @ ..] if !rest.is_empty() => (*rows, rest.iter().product()),
                _ => (1, shape.elem_count()),
            };
            let (parameters, random) = &mut *lock(&self.state);
            parameters
                .add(name, matrix, |_, _| draw(init, &shape, random))
                .map_err(candle_core::Error::msg)?;
        }
        match self.find(name) {
            // A conversion would be a copy, which no training would change.
            Some(matrix) if matrix.dtype() == dtype => matrix.reshape(shape),
            _ => bail!("the variable `{name}` must have the type of its `VarBuilder`"),
        }
    }

    fn get_unchecked(&self, name: &str, _: DType, _: &Device) -> Result<Tensor> {
        bail!("the variable `{name}` needs a shape")
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.find(name).is_some()
    }
}
