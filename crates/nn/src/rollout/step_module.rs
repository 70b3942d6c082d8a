//! One step of a trained network, for use inside other Candle programs.

use candle_core::{Module, Tensor, bail};
use pfnn_core::Result;
use pfnn_learn::{Embedding, ModelInfo};

use super::constraints::{Constraints, OnDevice};
use crate::{
    backend::OrDevice,
    graph::{Frozen, Gather, Graph, Parameters, Program},
};

/// A network's step as a candle-nn [`Module`], in the data's units. Its weights are fixed, and gradients pass to its
/// input.
///
/// The input has the shape (batch, …), where each sample holds the network's frames of history, oldest first. The
/// output has the shape (batch, grid…, variable).
pub struct StepModule {
    embedding: Embedding,
    step: Frozen,
    constraints: OnDevice,
    /// One for each variable.
    mean: Tensor,
    scale: Tensor,
    /// From the history to the window, and from the predicted sites to the grid.
    to_window: Gather,
    to_grid: Gather,
}

impl StepModule {
    /// For a `step` from the window to the next frame, to which it then applies `constraints`.
    pub fn new(
        info: &ModelInfo,
        embedding: &Embedding,
        parameters: &Parameters,
        step: Graph,
        constraints: &Constraints,
    ) -> Result<Self> {
        constraints.check(embedding.layout())?;
        let (backend, order) = (parameters.backend(), embedding.order());
        let by_variable = |values: &[f64]| backend.tensor(values.iter().copied(), values.len()).or_device();
        let permutation = |table: Vec<u32>| Gather::new(&table, table.len(), backend.device()).or_device();
        let sources = embedding.window_sources().map(|(frame, index)| (frame * order.len() + index) as u32);
        Ok(Self {
            embedding: embedding.clone(),
            step: Program::new(step, parameters)?.freeze()?,
            constraints: OnDevice::new(constraints, embedding.layout(), backend).or_device()?,
            mean: by_variable(&info.mean)?,
            scale: by_variable(&info.scale)?,
            to_window: permutation(sources.collect())?,
            to_grid: permutation(embedding.places())?,
        })
    }
}

impl Module for StepModule {
    fn forward(&self, history: &Tensor) -> candle_core::Result<Tensor> {
        let (layout, delays) = (self.embedding.layout(), self.embedding.delays());
        let batch = history.dim(0)?;
        if batch == 0 || history.elem_count() != batch * self.embedding.window_len() {
            bail!(
                "expected a batch of {delays} frames of shape {:?} each, found {:?}",
                layout.shape(),
                history.dims()
            );
        }
        let frames = history.to_dtype(self.mean.dtype())?.reshape((
            batch,
            delays,
            layout.sites(),
            layout.channels(),
        ))?;
        let standard = frames.broadcast_sub(&self.mean)?.broadcast_div(&self.scale)?;
        let windows = self.to_window.apply(&standard.reshape((batch, (), 1))?)?;
        let predicted = self.step.run_tracked(&[windows.reshape(((), self.embedding.window_width()))?])?;
        let previous = standard.get_on_dim(1, delays - 1)?;
        let next = self.to_grid.apply(&predicted[0].reshape((batch, (), 1))?)?.reshape(previous.shape())?;
        let (next, _guarded) = self.constraints.apply(&previous, next)?;
        let shape = [vec![batch], layout.grid_shape(), vec![layout.channels()]].concat();
        next.broadcast_mul(&self.scale)?.broadcast_add(&self.mean)?.reshape(shape)?.to_dtype(history.dtype())
    }
}
