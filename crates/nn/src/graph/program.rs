use std::sync::Arc;

use candle_core::Tensor;
use pfnn_core::Result;

use super::{
    definition::Graph,
    fused::{self, Packed, SpareWorkspaces},
    parameters::Parameters,
    plain,
    plan::Plan,
};
use crate::backend::OrDevice;

/// A [`Graph`] checked against its [`Parameters`] and ready to run. Clones share it.
#[derive(Clone)]
pub struct Program {
    plan: Arc<Plan>,
    spare: Arc<SpareWorkspaces>,
}

impl Program {
    /// Checks that the shapes in `graph` and `parameters` agree.
    pub fn new(graph: Graph, parameters: &Parameters) -> Result<Self> {
        Ok(Self { plan: Arc::new(Plan::new(graph, parameters)?), spare: Arc::default() })
    }

    /// The graph's losses, as a vector that [`Parameters::gradients`] can differentiate.
    /// Each input has a row for each site of each sample.
    pub fn mean_squares(&self, inputs: &[Tensor]) -> candle_core::Result<Tensor> {
        let samples = self.plan.count_samples(inputs)?;
        if self.plan.parameters.backend().is_fused() {
            let per_sample = self.plan.graph.ops.iter().map(|(_, node)| node.sample_len()).sum();
            if pfnn_core::checked_values("", &[samples, per_sample]).is_err() {
                candle_core::bail!(
                    "{samples} samples would need over 8 GiB of memory in this network; lower `batch`"
                );
            }
            return fused::mean_squares(&self.plan, &self.spare, inputs, samples);
        }
        let values =
            plain::evaluate(&self.plan, &plain::Weights::of(&self.plan)?, &detached(inputs), samples)?;
        let losses = self
            .plan
            .graph
            .losses
            .iter()
            .map(|(a, b)| (&values[&a.index] - &values[&b.index])?.sqr()?.mean_all());
        Tensor::stack(&losses.collect::<candle_core::Result<Vec<_>>>()?, 0)
    }

    /// The roots of [`Self::mean_squares`], with a gradient that stays finite at 0.
    pub fn root_mean_squares(&self, inputs: &[Tensor]) -> candle_core::Result<Tensor> {
        (self.mean_squares(inputs)? + 1e-12)?.sqrt()
    }

    /// The graph with the weights as they are now, for roll-outs by plain Candle operations.
    pub fn freeze(&self) -> Result<Frozen> {
        let weights = plain::Weights::of(&self.plan).or_device()?;
        Ok(Frozen { plan: self.plan.clone(), weights: weights.copied().or_device()? })
    }

    /// The graph with the weights as they are now, for roll-outs by the fused CPU kernels.
    pub(crate) fn pack(&self) -> Result<Packed> {
        Packed::new(&self.plan).or_device()
    }
}

/// A [`Program`] with fixed weights, on its parameters' device.
pub struct Frozen {
    plan: Arc<Plan>,
    weights: plain::Weights,
}

impl Frozen {
    /// The graph's outputs.
    pub fn run(&self, inputs: &[Tensor]) -> candle_core::Result<Vec<Tensor>> {
        self.run_tracked(&detached(inputs))
    }

    /// The same, with gradients that pass to the `inputs`.
    pub(crate) fn run_tracked(&self, inputs: &[Tensor]) -> candle_core::Result<Vec<Tensor>> {
        let plan = &self.plan;
        let values = plain::evaluate(plan, &self.weights, inputs, plan.count_samples(inputs)?)?;
        Ok(plan.graph.outputs.iter().map(|node| values[&node.index].clone()).collect())
    }
}

fn detached(tensors: &[Tensor]) -> Vec<Tensor> {
    tensors.iter().map(Tensor::detach).collect()
}
