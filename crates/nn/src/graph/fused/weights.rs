use candle_core::{Result, Tensor};
use rayon::prelude::*;

use super::spatial;
use crate::{
    graph::{
        cayley::Cayley,
        definition::Op,
        parameters::Parameters,
        plan::Plan,
        weight::{ParameterId, Weight},
    },
    host,
    kernel::{Matrix, Panels, View},
};

/// The values in a first-level cache of 32 KiB.
const CACHED_VALUES: usize = 8192;

/// A plan's parameters, laid out for the kernels.
#[derive(Default)]
pub(super) struct Weights {
    /// One for each of the plan's weights.
    pub layers: Vec<Layer>,
    /// For each operation, its [`Op::table`] or nothing.
    pub tables: Vec<Matrix>,
    /// For the backward pass of a grouped product, its matrices transposed.
    pub transposed_tables: Vec<Matrix>,
}

#[derive(Default)]
pub(super) struct Layer {
    pub matrix: Panels,
    /// Only filled for the backward pass.
    pub transposed: Panels,
    /// The matrix row by row, for roll-outs of a single state; only if it outgrows the first cache.
    pub by_rows: Option<Matrix>,
    pub bias: Option<Matrix>,
    cayley: Option<Cayley>,
}

/// The gradient of a layer's matrix and bias over one shard.
#[derive(Default)]
pub(super) struct LayerGradient {
    pub matrix: Matrix,
    pub bias: Matrix,
    /// Until this is set the two hold stale values, which saves clearing them.
    pub written: bool,
}

impl Weights {
    /// Takes the parameters' current values.
    pub fn refresh(&mut self, plan: &Plan, for_backward: bool) -> Result<()> {
        self.layers.resize_with(plan.weights.len(), Layer::default);
        self.layers.par_iter_mut().zip(&plan.weights).try_for_each(|(layer, &(weight, shape))| {
            layer.refresh(&plan.parameters, weight, shape, for_backward)
        })?;
        self.tables.resize_with(plan.details.len(), Matrix::default);
        self.transposed_tables.resize_with(plan.details.len(), Matrix::default);
        for (op, node) in &plan.graph.ops {
            let Some(var) = op.table().map(|id| plan.parameters.var(id)).transpose()? else { continue };
            let table = &mut self.tables[node.index];
            let (rows, cols) = var.dims2()?;
            host::read(var, |values| table.copy_from(View::dense(values, rows, cols)))?;
            if for_backward && let Op::Grouped(x, ..) = op {
                spatial::transpose_groups(&mut self.transposed_tables[node.index], table, x.width());
            }
        }
        Ok(())
    }
}

impl Layer {
    fn refresh(
        &mut self,
        parameters: &Parameters,
        weight: Weight,
        (rows, cols): (usize, usize),
        for_backward: bool,
    ) -> Result<()> {
        let mut pack = |matrix: View| {
            if for_backward {
                self.matrix.pack_both_ways(&mut self.transposed, matrix);
            } else {
                self.matrix.pack(matrix);
                self.by_rows = (rows * cols > CACHED_VALUES).then(|| Matrix::from_view(matrix));
            }
        };
        match weight {
            Weight::Affine(id) => host::read(parameters.var(id)?, |values| {
                pack(View::dense(values, rows, cols));
                self.bias.get_or_insert_default().copy_from(View::dense(&values[rows * cols..], 1, cols));
            }),
            Weight::Matrix(id) => {
                host::read(parameters.var(id)?, |values| pack(View::dense(values, rows, cols)))
            }
            Weight::Transposed(id) => {
                host::read(parameters.var(id)?, |values| pack(View::dense(values, cols, rows).transposed()))
            }
            Weight::Cayley { rotation, damping } => {
                let values = |id| host::read(parameters.var(id)?, <[f32]>::to_vec);
                let cayley =
                    Cayley::new(rows, &values(rotation)?, damping.map(values).transpose()?.as_deref());
                pack(View::dense(&cayley.operator(), rows, cols));
                self.cayley = Some(cayley);
                Ok(())
            }
        }
    }

    /// The gradients of the parameters behind `weight`, summed over the shards.
    pub fn gradients(
        &self,
        weight: Weight,
        shards: &[&LayerGradient],
    ) -> Result<Vec<(ParameterId, Vec<f32>)>> {
        let Some(first) = shards.first().filter(|first| first.written) else { return Ok(Vec::new()) };
        let (rows, cols) = (first.matrix.rows(), first.matrix.cols());
        let mut sum = Vec::with_capacity((rows + 1) * cols);
        append_sum(&mut sum, shards.iter().map(|shard| &shard.matrix));
        Ok(match (weight, &self.cayley) {
            (Weight::Affine(id), _) => {
                append_sum(&mut sum, shards.iter().map(|shard| &shard.bias));
                vec![(id, sum)]
            }
            (Weight::Matrix(id), _) => vec![(id, sum)],
            (Weight::Transposed(id), _) => {
                vec![(id, Matrix::from_view(View::dense(&sum, rows, cols).transposed()).to_vec())]
            }
            (Weight::Cayley { rotation, damping }, Some(cayley)) => {
                let (of_rotation, of_damping) = cayley.backward(&sum);
                [(rotation, of_rotation)].into_iter().chain(damping.zip(of_damping)).collect()
            }
            (Weight::Cayley { .. }, None) => candle_core::bail!("backward pass before the forward pass"),
        })
    }
}

/// Appends the sum of equally shaped `matrices` to `target`, row-major.
pub(super) fn append_sum<'a>(target: &mut Vec<f32>, mut matrices: impl Iterator<Item = &'a Matrix> + Clone) {
    let Some(first) = matrices.next() else { return };
    for (index, row) in first.each_row().enumerate() {
        let start = target.len();
        target.extend_from_slice(row);
        matrices
            .clone()
            .for_each(|other| pfnn_core::simd::add_scaled(&mut target[start..], 1.0, other.row(index)));
    }
}

pub(super) fn deposit(parameters: &Parameters, id: ParameterId, gradient: Vec<f32>) -> Result<()> {
    let var = parameters.var(id)?;
    parameters.deposit_gradient(id, Tensor::from_vec(gradient, var.shape(), var.device())?);
    Ok(())
}
