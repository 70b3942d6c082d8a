use std::sync::{Arc, Mutex};

use candle_core::Tensor;
use pfnn_core::{Error, Result};

use crate::{Graph, OrDevice, Packed, Parameters, Weight, fused, graph::Op, plain};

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
    /// For each site, the sites of a layer's stencil or its row of a position table.
    pub table: Vec<u32>,
    /// The same on the device, for the plain operations.
    pub device_table: Option<Tensor>,
    /// Whether a gradient passes through here on its way from a loss to a parameter.
    pub tracked: bool,
}

impl Program {
    /// Checks that the shapes in `graph` and `parameters` agree.
    pub fn new(graph: Graph, parameters: &Parameters) -> Result<Self> {
        let mut plan = Plan {
            graph,
            parameters: parameters.clone(),
            weights: vec![],
            details: vec![],
            spare: Mutex::default(),
        };
        for (op, _) in plan.graph.ops.clone() {
            let detail = plan.detail(&op)?;
            plan.details.push(detail);
        }
        let mut reached = vec![false; plan.details.len()];
        for &(a, b) in &plan.graph.losses {
            expect_equal("channels in a loss", a.width(), b.width())?;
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
            return fused::mean_squares(self, inputs, samples);
        }
        let values = plain::evaluate(&self.0, &plain::resolve_all(&self.0)?, inputs, samples)?;
        let losses =
            self.0.graph.losses.iter().map(|(a, b)| (&values[a.index] - &values[b.index])?.sqr()?.mean_all());
        Tensor::stack(&losses.collect::<candle_core::Result<Vec<_>>>()?, 0)
    }

    /// The graph with the weights as they are now, for roll-outs by plain Candle operations.
    pub fn freeze(&self) -> Result<Frozen> {
        let weights = plain::resolve_all(&self.0).or_device()?;
        let weights =
            weights.into_iter().map(|(matrix, bias)| (matrix.detach(), bias.map(|bias| bias.detach())));
        Ok(Frozen { program: self.clone(), weights: weights.collect() })
    }

    /// The graph with the weights as they are now, for roll-outs by the fused CPU kernels.
    pub fn pack(&self) -> Result<Packed> {
        Packed::new(self).or_device()
    }
}

/// A [`Program`] with fixed weights, on its parameters' device.
pub struct Frozen {
    program: Program,
    weights: Vec<plain::Resolved>,
}

impl Frozen {
    /// The graph's outputs.
    pub fn run(&self, inputs: &[Tensor]) -> candle_core::Result<Vec<Tensor>> {
        let plan = &self.program.0;
        let values = plain::evaluate(plan, &self.weights, inputs, plan.count_samples(inputs)?)?;
        Ok(plan.graph.outputs.iter().map(|node| values[node.index].detach()).collect())
    }
}

fn expect_equal<T: PartialEq + std::fmt::Debug>(what: &str, expected: T, found: T) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::shape(what, format!("{expected:?}"), format!("{found:?}")))
    }
}

impl Plan {
    fn detail(&mut self, op: &Op) -> Result<Detail> {
        let sites = &self.graph.sites;
        let shape = |id| self.parameters.var(id).and_then(|var| var.dims2()).or_device();
        let tracked = op.operands().iter().any(|operand| self.details[operand.index].tracked);
        let mut detail = Detail { tracked, ..Detail::default() };
        match op {
            Op::Linear(x, layer) => {
                let (rows, cols) = (x.width() * sites.taps(layer.stencil), layer.outputs);
                pfnn_core::settings::within("layer size", rows.min(cols), 1..=usize::MAX)?;
                match layer.weight {
                    Weight::Affine(id) => expect_equal("layer", (rows + 1, cols), shape(id)?)?,
                    Weight::Matrix(id) => expect_equal("operator", (rows, cols), shape(id)?)?,
                    Weight::Transposed(id) => expect_equal("operator", (cols, rows), shape(id)?)?,
                    Weight::Cayley { rotation, damping } => {
                        for id in [rotation, damping.unwrap_or(rotation)] {
                            expect_equal("square operator", [(rows, rows), (cols, cols)], [shape(id)?; 2])?;
                        }
                    }
                }
                detail.weight = self.weights.iter().take_while(|(known, _)| *known != layer.weight).count();
                if detail.weight == self.weights.len() {
                    self.weights.push((layer.weight, (rows, cols)));
                }
                if sites.taps(layer.stencil) > 1 {
                    detail.table = sites.neighbours(layer.stencil);
                }
                detail.tracked = true;
            }
            Op::Positions(x, positions) => {
                expect_equal(
                    "axes of a period",
                    sites.axes().len(),
                    positions.period.iter().filter(|&&p| p > 0).count(),
                )?;
                expect_equal(
                    "positions",
                    (positions.period.iter().product(), x.width()),
                    shape(positions.table)?,
                )?;
                detail.table = sites.places_in_tile(&positions.period);
                detail.tracked = true;
            }
            Op::Add(a, b) | Op::Multiply(a, b) => {
                expect_equal("channels of two operands", a.width(), b.width())?
            }
            _ => {}
        }
        if !detail.table.is_empty() {
            let device = self.parameters.backend().device();
            detail.device_table = Some(Tensor::new(&detail.table[..], device).or_device()?);
        }
        Ok(detail)
    }

    fn count_samples(&self, inputs: &[Tensor]) -> candle_core::Result<usize> {
        let sites = self.graph.sites.count();
        let samples = inputs.first().map_or(Ok(0), |input| input.dim(0))? / sites.max(1);
        let expected: Vec<_> = self.graph.inputs.iter().map(|node| [samples * sites, node.width()]).collect();
        let found: Vec<_> = inputs.iter().map(Tensor::dims).collect();
        if samples == 0 || found != expected {
            candle_core::bail!("inputs: expected shapes {expected:?} with at least one row, found {found:?}");
        }
        Ok(samples)
    }
}
