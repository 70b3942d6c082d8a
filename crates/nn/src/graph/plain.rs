//! A graph as plain Candle operations: the GPU path, and the reference for the fused kernels.
//!
//! It keeps to operations whose gradients Candle gets right. In particular a stencil is a gather and a
//! matrix product, since `conv1d` gives wrong gradients for batches.

use std::collections::BTreeMap;

use candle_core::{Result, Tensor};

use super::{
    definition::{EPSILON, Node, Op, SATURATION},
    parameters::Resolved,
    plan::{OnDevice, Plan},
};
use crate::kernel::Activation;

/// A plan's parameters as the operations use them.
pub(crate) struct Weights {
    /// One for each of the plan's weights.
    layers: Vec<Resolved>,
    /// For each operation, its [`Op::table`].
    tables: Vec<Option<Tensor>>,
}

impl Weights {
    pub fn of(plan: &Plan) -> Result<Self> {
        let layers = plan.weights.iter().map(|&(weight, _)| plan.parameters.resolve(weight));
        let table =
            |op: &Op| op.table().map(|id| Ok(plan.parameters.var(id)?.as_tensor().clone())).transpose();
        let tables = plan.graph.ops.iter().map(|(op, _)| table(op));
        Ok(Self { layers: layers.collect::<Result<_>>()?, tables: tables.collect::<Result<_>>()? })
    }

    /// The same values, which further training does not change.
    pub fn copied(&self) -> Result<Self> {
        let copy = |tensor: &Tensor| tensor.detach().copy();
        let optional = |tensor: &Option<Tensor>| tensor.as_ref().map(copy).transpose();
        let layers = self
            .layers
            .iter()
            .map(|layer| Ok(Resolved { matrix: copy(&layer.matrix)?, bias: optional(&layer.bias)? }));
        let tables = self.tables.iter().map(optional);
        Ok(Self { layers: layers.collect::<Result<_>>()?, tables: tables.collect::<Result<_>>()? })
    }
}

pub(crate) fn activate(x: Tensor, activation: Activation) -> Result<Tensor> {
    match activation {
        Activation::Identity => Ok(x),
        // CUDA's `relu` turns a NaN into 0, which would hide a divergence; a comparison keeps it.
        Activation::Relu => {
            let zero = Tensor::zeros((), x.dtype(), x.device())?.broadcast_as(x.shape())?;
            x.lt(&zero)?.where_cond(&zero, &x)
        }
        Activation::Silu => x.silu(),
        Activation::Sigmoid => (x * 0.5)?.tanh()?.affine(0.5, 0.5),
        Activation::Tanh => x.tanh(),
    }
}

/// Operands and result have the shape (sample, site, channel).
fn attention(operands: [Tensor; 3], temperatures: &Tensor) -> Result<Tensor> {
    let (samples, sites, width) = operands[0].dims3()?;
    let heads = temperatures.dim(1)?;
    let [queries, keys, values] =
        operands.map(|x| x.transpose(1, 2)?.contiguous()?.reshape((samples, heads, width / heads, sites)));
    let unit = |x: Tensor| x.broadcast_div(&(x.sqr()?.sum_keepdim(3)? + EPSILON)?.sqrt()?);
    let cosines = unit(queries?)?.matmul(&unit(keys?)?.t()?.contiguous()?)?;
    let logits = cosines.broadcast_mul(&temperatures.reshape((1, heads, 1, 1))?)?;
    let powers = logits.broadcast_sub(&logits.detach().max_keepdim(3)?)?.exp()?;
    let weights = powers.broadcast_div(&powers.sum_keepdim(3)?)?;
    weights.matmul(&values?)?.reshape((samples, width, sites))?.transpose(1, 2)
}

/// The values of the outputs and of the sides of the losses, by their index. The others are dropped after their last
/// use, so that a roll-out holds only a few at a time.
pub(crate) fn evaluate(
    plan: &Plan,
    weights: &Weights,
    inputs: &[Tensor],
    samples: usize,
) -> Result<BTreeMap<usize, Tensor>> {
    let mut values: BTreeMap<usize, Tensor> = BTreeMap::new();
    for ((op, node), detail) in plan.graph.ops.iter().zip(&plan.details) {
        let missing = || candle_core::Error::msg("an operation without its table");
        let fixed =
            || if let OnDevice::Fixed(values) = &detail.on_device { Ok(values) } else { Err(missing()) };
        let gather =
            || if let OnDevice::Gather(gather) = &detail.on_device { Ok(gather) } else { Err(missing()) };
        let learned = || weights.tables[node.index].as_ref().ok_or_else(missing);
        let by_sample = |x: Node, sites: usize| values[&x.index].contiguous()?.reshape((samples, sites, ()));
        let gathered = |x: Node, sites: usize| gather()?.apply(&by_sample(x, sites)?);
        let rows = samples * node.sites;
        let width = node.width();
        let value = match *op {
            Op::Input(index) => inputs[index].clone(),
            Op::Constant(_) => fixed()?.broadcast_left(samples)?,
            Op::Linear(x, layer) => {
                let x = match detail.on_device {
                    OnDevice::Gather(_) => gathered(x, x.sites)?.reshape((rows, ()))?,
                    _ => values[&x.index].contiguous()?,
                };
                let Resolved { matrix, bias } = &weights.layers[detail.weight];
                let sum = match bias {
                    Some(bias) => x.matmul(matrix)?.broadcast_add(bias)?,
                    None => x.matmul(matrix)?,
                };
                activate(sum, layer.activation)?
            }
            Op::Depthwise(x, ..) => {
                let OnDevice::Depthwise(depthwise) = &detail.on_device else { return Err(missing()) };
                depthwise.apply(&by_sample(x, x.sites)?, learned()?)?
            }
            Op::Grouped(x, _, run) => {
                let groups = x.sites / run;
                let by_group = by_sample(x, groups)?.transpose(0, 1)?.contiguous()?;
                let products = by_group
                    .reshape((groups, (), x.width()))?
                    .matmul(&learned()?.reshape((groups, (), width))?)?;
                products.reshape((groups, samples, ()))?.transpose(0, 1)?
            }
            Op::Transform(x, ref transform) => {
                let blocks = samples * transform.outer;
                let (to, from) = transform.shape;
                let lines = values[&x.index].reshape((blocks, from, ()))?.transpose(1, 2)?.contiguous()?;
                let mapped = lines.reshape(((), from))?.matmul(&fixed()?.t()?)?;
                mapped.reshape((blocks, (), to))?.transpose(1, 2)?
            }
            Op::Attention(operands, _) => {
                let [queries, keys, values] = operands.map(|x| by_sample(x, x.sites));
                attention([queries?, keys?, values?], learned()?)?
            }
            Op::Activate(x, activation) => activate(values[&x.index].clone(), activation)?,
            Op::Saturate(x) => {
                let x = &values[&x.index];
                x.broadcast_div(&x.sqr()?.mean_keepdim(1)?.affine(SATURATION.powi(-2), 1.0)?.sqrt()?)?
            }
            Op::Normalize(x) => {
                let centred = values[&x.index].broadcast_sub(&values[&x.index].mean_keepdim(1)?)?;
                centred.broadcast_div(&(centred.sqr()?.mean_keepdim(1)? + EPSILON)?.sqrt()?)?
            }
            Op::Positions(x, _) => {
                by_sample(x, x.sites)?.broadcast_add(&gather()?.apply(&learned()?.unsqueeze(0)?)?)?
            }
            Op::Add(a, b) => (&values[&a.index] + &values[&b.index])?,
            Op::Multiply(a, b) => (&values[&a.index] * &values[&b.index])?,
            Op::Concat(a, b) => Tensor::cat(&[&values[&a.index], &values[&b.index]], 1)?,
            Op::Columns(x, start) => values[&x.index].narrow(1, start, width)?,
            Op::Coarsen(x) => gathered(x, x.sites)?,
            Op::Refine(x) => gathered(x, node.sites)?,
        };
        let value = if value.rank() == 2 { value } else { value.contiguous()?.reshape((rows, width))? };
        values.insert(node.index, value);
        values.retain(|&index, _| plan.details[index].last_reader > node.index);
    }
    Ok(values)
}
