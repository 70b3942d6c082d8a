use pfnn_core::simd::add_scaled;

use super::{
    attention,
    rows::{self, Scaling},
    spatial,
    weights::Weights,
};
use crate::{
    graph::{definition::Op, plan::Plan},
    kernel::{Activation, Matrix, Onto, activate, product, product_in_parts, row_product},
};

/// The multiply-adds that repay handing a part of a layer to another thread.
const PART_WORK: usize = 100_000;

/// Rows that a chunk aims for.
const CHUNK_ROWS: usize = 144;

/// Samples in a chunk, when each has `sites` rows.
pub(super) fn chunk_samples(sites: usize) -> usize {
    (CHUNK_ROWS / sites.max(1)).max(1)
}

/// Every node's value for one chunk, and what the backward pass needs besides.
#[derive(Default)]
pub(super) struct Tape {
    pub values: Vec<Matrix>,
    /// The derivative of each tracked layer's activation.
    pub slopes: Vec<Matrix>,
    /// The threads that a large layer may be spread over.
    pub threads: usize,
}

impl Tape {
    pub fn new(plan: &Plan) -> Self {
        let blank = vec![Matrix::default(); plan.details.len()];
        Self { values: blank.clone(), slopes: blank, threads: 1 }
    }

    /// The number of samples in the inputs.
    pub fn samples(&self, plan: &Plan) -> usize {
        let first = plan.graph.inputs[0];
        self.values[first.index].rows() / first.sites
    }

    /// Computes every node from the inputs, which must be in place. `gathered` is scratch space.
    pub fn forward(&mut self, plan: &Plan, weights: &Weights, gathered: &mut Matrix) {
        let samples = self.samples(plan);
        for ((op, node), detail) in plan.graph.ops.iter().zip(&plan.details) {
            let (known, rest) = self.values.split_at_mut(node.index);
            let value = &mut rest[0];
            let table = &weights.tables[node.index];
            let sites = node.sites;
            let (rows, cols) = (samples * sites, node.width());
            match *op {
                Op::Input(_) => {}
                Op::Constant(_) => {
                    value.reshape(rows, cols);
                    let fixed = detail.on_host.padded();
                    value
                        .padded_mut()
                        .chunks_exact_mut(fixed.len())
                        .for_each(|part| part.copy_from_slice(fixed));
                }
                Op::Linear(x, layer) => {
                    let packed = &weights.layers[detail.weight];
                    let x = neighbourhoods(&known[x.index], &detail.table, sites, gathered);
                    let bias = packed.bias.as_ref();
                    let work = x.rows() * x.cols() * layer.outputs;
                    let parts = self.threads.min(work / PART_WORK).max(1);
                    match &packed.by_rows {
                        Some(matrix) if x.rows() == 1 => row_product(value, bias, x.row(0), matrix, parts),
                        _ if parts > 1 && !detail.tracked && layer.activation != Activation::Sigmoid => {
                            let finish = |part: &mut [f32]| activate(layer.activation, part, None);
                            product_in_parts(value, bias, x.view(), &packed.matrix, parts, finish);
                            continue;
                        }
                        _ => product(value, bias.map_or(Onto::Zero, Onto::Bias), x.view(), &packed.matrix),
                    }
                    finish(value, layer.activation, detail.tracked.then_some(&mut self.slopes[node.index]));
                }
                Op::Depthwise(x, ..) => spatial::depthwise(value, &known[x.index], table, &detail.table),
                Op::Grouped(x, _, run) => {
                    value.reset(rows, cols);
                    spatial::add_grouped(value, &known[x.index], table, run);
                }
                Op::Transform(x, ref transform) => {
                    value.reset(rows, cols);
                    spatial::add_transform(
                        value,
                        &known[x.index],
                        detail.on_host.view(),
                        samples * transform.outer,
                    );
                }
                Op::Attention(operands, _) => {
                    attention::forward(value, operands.map(|x| &known[x.index]), table.row(0), sites)
                }
                Op::Activate(x, activation) => {
                    value.clone_values(&known[x.index]);
                    finish(value, activation, detail.tracked.then_some(&mut self.slopes[node.index]));
                }
                Op::Saturate(x) => rows::scale(value, &known[x.index], Scaling::Saturating),
                Op::Normalize(x) => rows::scale(value, &known[x.index], Scaling::Normalizing),
                Op::Positions(x, _) => {
                    value.clone_values(&known[x.index]);
                    for (row, &place) in value.each_row_mut().zip(detail.table.iter().cycle()) {
                        add_scaled(row, 1.0, table.row(place as usize));
                    }
                }
                Op::Add(a, b) => {
                    value.clone_values(&known[a.index]);
                    value.add_scaled(1.0, &known[b.index]);
                }
                Op::Multiply(a, b) => {
                    value.reset(known[a.index].rows(), node.width());
                    value.add_product(&known[a.index], &known[b.index]);
                }
                Op::Concat(a, b) => {
                    value.reshape(known[a.index].rows(), node.width());
                    value.set_columns(0, known[a.index].view());
                    value.set_columns(a.width(), known[b.index].view());
                }
                Op::Columns(x, start) => value.copy_from(known[x.index].view().columns(start, node.width())),
                Op::Coarsen(x) => spatial::gather(value, &known[x.index], &detail.table, x.sites, sites),
                Op::Refine(x) => {
                    value.reset(rows, cols);
                    spatial::scatter(value, &known[x.index], &detail.table, sites);
                }
            }
        }
    }
}

/// Applies `activation` to `value`, and keeps its derivative in `slopes` if given.
fn finish(value: &mut Matrix, activation: Activation, slopes: Option<&mut Matrix>) {
    let slopes = slopes.filter(|_| activation != Activation::Identity).map(|slopes| {
        slopes.reshape(value.rows(), value.cols());
        slopes.padded_mut()
    });
    activate(activation, value.padded_mut(), slopes);
    // The only activation that does not keep zero.
    if activation == Activation::Sigmoid {
        value.clear_padding();
    }
}

/// `x` with each row replaced by the rows that `table` lists for its site; `x` itself without a table.
pub(super) fn neighbourhoods<'a>(
    x: &'a Matrix,
    table: &[u32],
    sites: usize,
    gathered: &'a mut Matrix,
) -> &'a Matrix {
    if table.is_empty() {
        return x;
    }
    spatial::gather(gathered, x, table, sites, sites);
    gathered
}
