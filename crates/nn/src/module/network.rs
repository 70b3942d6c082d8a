use candle_core::{Module, Tensor, bail};
use pfnn_core::{Random, Result};

use super::{
    architecture::{Architecture, Window},
    variables::Variables,
};
use crate::{
    backend::OrDevice,
    graph::Parameters,
    train::{Batch, Objective, Term},
};

/// A user's module between our windows and frames, which have a row for each site of each sample.
pub(super) struct Network {
    module: Box<dyn Module + Send + Sync>,
    pub window: Window,
    pub parameters: Parameters,
}

impl Network {
    pub fn new(architecture: &impl Architecture, window: Window, variables: Variables) -> Result<Self> {
        let module = architecture.build(&window, variables.builder()).or_device()?;
        Ok(Self { module, window, parameters: variables.parameters() })
    }

    /// The frames that follow `windows`.
    pub fn predict(&self, windows: &Tensor) -> candle_core::Result<Tensor> {
        let samples = windows.dim(0)? / self.window.embedding.sites().count();
        let shape = |width: usize| [vec![samples], self.window.grid(), vec![width]].concat();
        let change = self.module.forward(&windows.reshape(shape(self.window.inputs()))?)?;
        let expected = shape(self.window.outputs());
        if change.dims() != expected {
            bail!("the module must give the shape {expected:?}, not {:?}", change.dims());
        }
        self.newest(windows)? + change.reshape(((), self.window.outputs()))?
    }

    fn newest(&self, windows: &Tensor) -> candle_core::Result<Tensor> {
        windows.narrow(1, 0, self.window.outputs())
    }

    /// The root-mean-square error of one step.
    pub fn error(&self, [now, next]: [&Tensor; 2]) -> candle_core::Result<Tensor> {
        ((self.predict(now)? - self.newest(next)?)?.sqr()?.mean_all()? + 1e-12)?.sqrt()
    }

    /// [`Self::error`] on a few samples of noise.
    pub fn error_on_noise(&self, mut random: Random) -> candle_core::Result<Tensor> {
        let shape = (3 * self.window.embedding.sites().count(), self.window.inputs());
        let mut draw = || self.window.backend.tensor(random.normals(shape.0 * shape.1), shape);
        self.error([&draw()?, &draw()?])
    }
}

impl Objective for Network {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn terms(&mut self, batch: &Batch, _: &mut Random) -> candle_core::Result<Vec<Term>> {
        let [now, next] = &batch.windows[..] else { bail!("a sample must be a pair of windows") };
        Ok(vec![Term { name: "prediction", weight: 1.0, value: self.error([now, next])? }])
    }
}
