use std::sync::{Arc, Mutex};

use candle_core::Tensor;
use pfnn_core::Result;

use crate::{
    Graph, OrDevice, Packed, Parameters, Weight, fused, kernel::Matrix, plain, shapes::expect_alike,
};

/// A [`Graph`] checked against its [`Parameters`] and ready to run. Clones share it.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Plan>);

pub(crate) struct Plan {
    pub graph: Graph,
    pub parameters: Parameters,
    /// The distinct weights, with the shapes of their matrices.
    pub weights: Vec<(Weight, (usize, usize))>,
    /// What each operation needs beyond its definition.
    pub details: Vec<Detail>,
    /// Buffers of finished training steps, for the next ones.
    pub spare: Mutex<Vec<fused::Workspace>>,
}

#[derive(Default)]
pub(crate) struct Detail {
    /// A layer's entry in [`Plan::weights`].
    pub weight: usize,
    /// For each site: the sites of its stencil, the fine sites that it covers, or its row of a position table.
    pub table: Vec<u32>,
    /// That table, or else the operation's fixed values, on the device for the plain operations.
    pub on_device: Option<Tensor>,
    /// The fixed values for the fused kernels.
    pub on_host: Matrix,
    /// Whether a gradient passes through here on its way from a loss to a parameter.
    pub tracked: bool,
}

impl Program {
    /// Checks that the shapes in `graph` and `parameters` agree.
    pub fn new(graph: Graph, parameters: &Parameters) -> Result<Self> {
        graph.check_nodes()?;
        let mut plan = Plan {
            graph,
            parameters: parameters.clone(),
            weights: vec![],
            details: vec![],
            spare: Mutex::default(),
        };
        for (op, node) in plan.graph.ops.clone() {
            let detail = plan.detail(&op, node)?;
            plan.details.push(detail);
        }
        let mut reached = vec![false; plan.details.len()];
        for &(a, b) in &plan.graph.losses {
            expect_alike(a, b)?;
            (reached[a.index], reached[b.index]) = (true, true);
        }
        for (op, node) in plan.graph.ops.iter().rev() {
            plan.details[node.index].tracked &= reached[node.index];
            op.operands().iter().for_each(|operand| reached[operand.index] |= reached[node.index]);
        }
        Ok(Self(Arc::new(plan)))
    }

    /// The graph's losses, as a vector that [`Parameters::gradients`] can differentiate.
    /// Each input has a row for each site of each sample.
    pub fn mean_squares(&self, inputs: &[Tensor]) -> candle_core::Result<Tensor> {
        let samples = self.0.count_samples(inputs)?;
        if self.0.parameters.backend().is_fused() {
            let per_sample = self.0.graph.ops.iter().map(|(_, node)| node.sample_len()).sum();
            if pfnn_core::checked_values("", &[samples, per_sample]).is_err() {
                candle_core::bail!(
                    "{samples} samples would need over 8 GiB of memory in this network; lower `batch`"
                );
            }
            return fused::mean_squares(self, inputs, samples);
        }
        let values = plain::evaluate(&self.0, &plain::Weights::of(&self.0)?, inputs, samples)?;
        let losses =
            self.0.graph.losses.iter().map(|(a, b)| (&values[a.index] - &values[b.index])?.sqr()?.mean_all());
        Tensor::stack(&losses.collect::<candle_core::Result<Vec<_>>>()?, 0)
    }

    /// The roots of [`Self::mean_squares`], with a gradient that stays finite at 0.
    pub fn root_mean_squares(&self, inputs: &[Tensor]) -> candle_core::Result<Tensor> {
        (self.mean_squares(inputs)? + 1e-12)?.sqrt()
    }

    /// The graph with the weights as they are now, for roll-outs by plain Candle operations.
    pub fn freeze(&self) -> Result<Frozen> {
        let weights = plain::Weights::of(&self.0).or_device()?;
        Ok(Frozen { program: self.clone(), weights: weights.copied().or_device()? })
    }

    /// The graph with the weights as they are now, for roll-outs by the fused CPU kernels.
    pub(crate) fn pack(&self) -> Result<Packed> {
        Packed::new(self).or_device()
    }
}

/// A [`Program`] with fixed weights, on its parameters' device.
pub struct Frozen {
    program: Program,
    weights: plain::Weights,
}

impl Frozen {
    /// The graph's outputs.
    pub fn run(&self, inputs: &[Tensor]) -> candle_core::Result<Vec<Tensor>> {
        let plan = &self.program.0;
        let values = plain::evaluate(plan, &self.weights, inputs, plan.count_samples(inputs)?)?;
        Ok(plan.graph.outputs.iter().map(|node| values[node.index].detach()).collect())
    }
}

impl Plan {
    fn count_samples(&self, inputs: &[Tensor]) -> candle_core::Result<usize> {
        let first = inputs.iter().zip(&self.graph.inputs).next();
        let samples = first.map_or(Ok(0), |(input, node)| input.dim(0).map(|rows| rows / node.sites))?;
        let expected: Vec<_> =
            self.graph.inputs.iter().map(|node| [samples * node.sites, node.width()]).collect();
        let found: Vec<_> = inputs.iter().map(Tensor::dims).collect();
        if samples == 0 || found != expected {
            candle_core::bail!("inputs: expected shapes {expected:?} with at least one row, found {found:?}");
        }
        Ok(samples)
    }
}
