//! A graph as plain Candle operations: the GPU path, and the reference for the fused kernels.
//!
//! It keeps to operations whose gradients Candle gets right. In particular a stencil is a gather and a
//! matrix product, since `conv1d` gives wrong gradients for batches.

use candle_core::{Result, Tensor};

use crate::{
    Activation, Parameters, Weight, cayley,
    graph::{Op, SATURATION},
    program::Plan,
};

/// A layer's matrix and bias.
pub(crate) type Resolved = (Tensor, Option<Tensor>);

pub(crate) fn resolve(parameters: &Parameters, weight: Weight) -> Result<Resolved> {
    let tensor = |id| parameters.var(id).map(|var| var.as_tensor());
    Ok(match weight {
        Weight::Affine(id) => {
            let (both, rows) = (tensor(id)?, tensor(id)?.dim(0)?.saturating_sub(1));
            (both.narrow(0, 0, rows)?, Some(both.narrow(0, rows, 1)?))
        }
        Weight::Matrix(id) => (tensor(id)?.clone(), None),
        Weight::Transposed(id) => (tensor(id)?.t()?, None),
        Weight::Cayley { rotation, damping } => {
            (cayley::on_device(tensor(rotation)?, damping.map(tensor).transpose()?)?, None)
        }
    })
}

pub(crate) fn resolve_all(plan: &Plan) -> Result<Vec<Resolved>> {
    plan.weights.iter().map(|&(weight, _)| resolve(&plan.parameters, weight)).collect()
}

/// The value of every node.
pub(crate) fn evaluate(
    plan: &Plan,
    weights: &[Resolved],
    inputs: &[Tensor],
    samples: usize,
) -> Result<Vec<Tensor>> {
    let sites = plan.graph.sites.count();
    let by_sample = |x: &Tensor| x.contiguous()?.reshape((samples, sites, ()));
    let mut values: Vec<Tensor> = Vec::with_capacity(plan.details.len());
    for ((op, node), detail) in plan.graph.ops.iter().zip(&plan.details) {
        let value = match (op, &detail.device_table) {
            (Op::Input(index), _) => inputs[*index].detach(),
            (Op::Linear(x, layer), table) => {
                let x = match table {
                    Some(table) => {
                        by_sample(&values[x.index])?.index_select(table, 1)?.reshape((samples * sites, ()))?
                    }
                    None => values[x.index].contiguous()?,
                };
                let sum = match &weights[detail.weight] {
                    (matrix, Some(bias)) => x.matmul(matrix)?.broadcast_add(bias)?,
                    (matrix, None) => x.matmul(matrix)?,
                };
                match layer.activation {
                    Activation::Identity => sum,
                    Activation::Relu => sum.relu()?,
                    Activation::Silu => sum.silu()?,
                }
            }
            (Op::Saturate(x), _) => {
                let x = &values[x.index];
                x.broadcast_div(&x.sqr()?.mean_keepdim(1)?.affine(SATURATION.powi(-2), 1.0)?.sqrt()?)?
            }
            (Op::Positions(x, positions), Some(table)) => {
                let vectors = plan.parameters.var(positions.table)?.index_select(table, 0)?;
                by_sample(&values[x.index])?.broadcast_add(&vectors)?.reshape((samples * sites, ()))?
            }
            (Op::Positions(..), None) => candle_core::bail!("positions on a grid without sites"),
            (Op::Add(a, b), _) => (&values[a.index] + &values[b.index])?,
            (Op::Multiply(a, b), _) => (&values[a.index] * &values[b.index])?,
            (Op::Concat(a, b), _) => Tensor::cat(&[&values[a.index], &values[b.index]], 1)?,
            (Op::Leading(x), _) => values[x.index].narrow(1, 0, node.width())?,
        };
        values.push(value);
    }
    Ok(values)
}
