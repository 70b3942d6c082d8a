use pfnn_core::simd::{add_scaled, dot, vectorized};

use super::weights::Weights;
use crate::{
    Activation,
    graph::{Op, SATURATION},
    kernel::{Matrix, Onto, activate, product, product_in_parts, row_product},
    program::Plan,
};

/// The multiply-adds that repay handing a part of a layer to another thread.
const PART_WORK: usize = 100_000;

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

    /// Computes every node from the inputs, which must be in place. `gathered` is scratch space.
    pub fn forward(&mut self, plan: &Plan, weights: &Weights, gathered: &mut Matrix) {
        let sites = plan.graph.sites.count();
        for ((op, node), detail) in plan.graph.ops.iter().zip(&plan.details) {
            let (known, rest) = self.values.split_at_mut(node.index);
            let value = &mut rest[0];
            match *op {
                Op::Input(_) => {}
                Op::Linear(x, layer) => {
                    let packed = &weights.layers[detail.weight];
                    let x = neighbourhoods(&known[x.index], &detail.table, sites, gathered);
                    let bias = packed.bias.as_ref();
                    let work = x.rows() * x.cols() * layer.outputs;
                    let parts = self.threads.min(work / PART_WORK).max(1);
                    match &packed.by_rows {
                        Some(matrix) if x.rows() == 1 => row_product(value, bias, x.row(0), matrix, parts),
                        _ if parts > 1 && !detail.tracked => {
                            let finish = |part: &mut [f32]| activate(layer.activation, part, None);
                            product_in_parts(value, bias, x.view(), &packed.matrix, parts, finish);
                            continue;
                        }
                        _ => product(value, bias.map_or(Onto::Zero, Onto::Bias), x.view(), &packed.matrix),
                    }
                    let slopes = (detail.tracked && layer.activation != Activation::Identity).then(|| {
                        self.slopes[node.index].reshape(value.rows(), value.cols());
                        self.slopes[node.index].padded_mut()
                    });
                    activate(layer.activation, value.padded_mut(), slopes);
                }
                Op::Saturate(x) => {
                    value.clone_values(&known[x.index]);
                    vectorized(
                        #[inline(always)]
                        || {
                            for row in value.each_row_mut() {
                                let scale = saturating_factor(row);
                                row.iter_mut().for_each(|entry| *entry *= scale);
                            }
                        },
                    );
                }
                Op::Positions(x, _) => {
                    value.clone_values(&known[x.index]);
                    for (row, &place) in value.each_row_mut().zip(detail.table.iter().cycle()) {
                        add_scaled(row, 1.0, weights.positions[node.index].row(place as usize));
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
                Op::Leading(x) => value.copy_from(known[x.index].view().columns(0, node.width())),
            }
        }
    }
}

#[inline(always)]
pub(super) fn saturating_factor(row: &[f32]) -> f32 {
    (1.0 + dot(row, row) / (row.len() as f32 * SATURATION.powi(2) as f32)).sqrt().recip()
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
    let (taps, width, stride) = (table.len() / sites, x.cols(), x.stride());
    gathered.reshape(x.rows(), taps * width);
    let mut rows = gathered.each_row_mut();
    vectorized(
        #[inline(always)]
        || {
            for sample in x.padded().chunks_exact(sites * stride) {
                for (neighbours, row) in table.chunks_exact(taps).zip(&mut rows) {
                    if width == 1 {
                        row.iter_mut()
                            .zip(neighbours)
                            .for_each(|(entry, &site)| *entry = sample[site as usize * stride]);
                        continue;
                    }
                    for (part, &site) in row.chunks_exact_mut(width).zip(neighbours) {
                        part.copy_from_slice(&sample[site as usize * stride..][..width]);
                    }
                }
            }
        },
    );
    drop(rows);
    gathered
}
