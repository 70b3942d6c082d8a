//! What a training step asks of a GPU, counted on the CPU.

use std::collections::HashMap;

use candle_core::{Storage, Tensor};
use pfnn_core::{Result, Seed, Trajectories};

use super::{
    batches::Batches,
    context::Context,
    fit::{Fit, Untrained},
    training::Term,
};
use crate::backend::{Backend, OrDevice};

/// The batches that are counted. Some losses draw a further sample for every four.
const COUNTED_BATCHES: [usize; 2] = [1, 5];
/// The backward pass holds a few gradients and their temporaries at a time. So many of the largest value cover them.
const GRADIENTS_IN_FLIGHT: f64 = 12.0;
/// A weight's copies: itself, the best so far, its gradient, two moments and the temporaries of an update. SOAP's bases
/// take the room of the rest.
const COPIES_OF_A_WEIGHT: f64 = 12.0;
const BYTES_OF_A_VALUE: f64 = 4.0;

/// The size of one training step by the plain operations in `f32`, which are those that a GPU runs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Footprint {
    /// The operations of the forward pass that compute a new tensor. Each is a launch, and the backward pass has about
    /// three for each.
    pub operations: usize,
    /// The peak memory of the step and of the optimiser, without the training data.
    pub bytes: f64,
}

/// The tensors that a forward pass computes. Candle keeps them all until the backward pass has ended.
#[derive(Clone, Copy, Default)]
struct Kept {
    tensors: usize,
    values: usize,
    largest: usize,
}

impl Kept {
    fn behind(loss: &Tensor) -> Self {
        // A view shares the memory of an earlier tensor, which is listed after it and so replaces it here.
        let by_memory: HashMap<*const Storage, &Tensor> = loss
            .sorted_nodes()
            .into_iter()
            .map(|node| (&raw const *node.storage_and_layout().0, node))
            .collect();
        let sizes = || by_memory.values().filter(|node| !node.is_variable()).map(|node| node.elem_count());
        Self { tensors: sizes().count(), values: sizes().sum(), largest: sizes().max().unwrap_or(0) }
    }

    fn peak_values(self) -> f64 {
        self.values as f64 + GRADIENTS_IN_FLIGHT * self.largest as f64
    }
}

impl Footprint {
    /// That of `fit` on batches of `batch` samples like those of `data`. It follows from two small batches, so the
    /// machine that counts needs little memory.
    pub fn count(fit: &dyn Fit, batch: usize, data: &Trajectories, context: &Context) -> Result<Self> {
        let context = Context { backend: Backend::plain(), ..context.clone() };
        let Untrained { mut objective, sampling } = fit.untrained(data, &context)?;
        let batches = Batches::new(data, "training", sampling, &context.backend)?;
        // The settled phase has the most terms.
        let mut kept_for = |size: usize| {
            let batch = batches.gather(0, &vec![0; size], None)?;
            Ok(Kept::behind(&Term::total(&objective.terms(&batch, &mut Seed::default().random())?)?))
        };
        let [fewer, more] = COUNTED_BATCHES;
        let (small, large) = (kept_for(fewer).or_device()?, kept_for(more).or_device()?);
        let per_sample = (large.peak_values() - small.peak_values()) / (more - fewer) as f64;
        let of_step = small.peak_values() + per_sample * batch.saturating_sub(fewer) as f64;
        let of_weights = COPIES_OF_A_WEIGHT * objective.parameters().count() as f64;
        Ok(Self { operations: large.tensors, bytes: BYTES_OF_A_VALUE * (of_step + of_weights) })
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Var};

    use super::*;

    #[test]
    fn new_tensors_count_and_views_and_weights_do_not() -> candle_core::Result<()> {
        let weights = Var::from_tensor(&Tensor::full(1f32, (3, 5), &Device::Cpu)?)?;
        let product = Tensor::full(1f32, (7, 3), &Device::Cpu)?.matmul(&weights)?;
        let loss = product.reshape(35)?.narrow(0, 0, 10)?.sqr()?.sum_all()?;
        let Kept { tensors, values, largest } = Kept::behind(&loss);
        assert_eq!((tensors, values, largest), (3, 35 + 10 + 1, 35));
        Ok(())
    }
}
