use pfnn_core::simd::{add_scaled, dot, vectorized};

use super::{
    forward::{Tape, neighbourhoods, saturating_factor},
    weights::{LayerGradient, Weights},
};
use crate::{
    Activation, Linear, Node,
    graph::{Op, SATURATION},
    kernel::{Matrix, Onto, View, product},
    program::{Detail, Plan},
};

/// One shard's gradients of the parameters, and its scratch space.
#[derive(Default)]
pub(super) struct Gradients {
    pub layers: Vec<LayerGradient>,
    /// One for each operation; empty unless it adds positions.
    pub positions: Vec<Matrix>,
    pub gathered: Matrix,
    nodes: NodeGradients,
    current: Matrix,
}

/// The gradients of one chunk's nodes, cleared only when one is first added to.
#[derive(Default)]
struct NodeGradients {
    matrices: Vec<Matrix>,
    written: Vec<bool>,
    rows: usize,
}

impl NodeGradients {
    fn sum(&mut self, node: Node) -> &mut Matrix {
        if !std::mem::replace(&mut self.written[node.index], true) {
            self.matrices[node.index].reset(self.rows, node.width());
        }
        &mut self.matrices[node.index]
    }

    fn product_target(&mut self, node: Node) -> (&mut Matrix, Onto<'static>) {
        let written = std::mem::replace(&mut self.written[node.index], true);
        (&mut self.matrices[node.index], if written { Onto::Target } else { Onto::Zero })
    }
}

impl Gradients {
    /// Starts a new sum over chunks.
    pub fn clear(&mut self, plan: &Plan, weights: &Weights) {
        self.layers.resize_with(plan.weights.len(), LayerGradient::default);
        self.layers.iter_mut().for_each(|layer| layer.written = false);
        self.positions.resize_with(plan.details.len(), Matrix::default);
        self.positions
            .iter_mut()
            .zip(&weights.positions)
            .for_each(|(sum, table)| sum.reset(table.rows(), table.cols()));
        self.nodes.matrices.resize_with(plan.details.len(), Matrix::default);
    }

    /// Adds one chunk's gradient of Σ `factors[i]` · ½‖aᵢ - bᵢ‖² over the graph's losses.
    pub fn backward(&mut self, plan: &Plan, weights: &Weights, tape: &Tape, factors: &[f32]) {
        let tracked = |node: Node| plan.details[node.index].tracked;
        self.nodes.rows = tape.values[0].rows();
        self.nodes.written = vec![false; plan.details.len()];
        for (&(a, b), &factor) in plan.graph.losses.iter().zip(factors) {
            for (node, other) in [(a, b), (b, a)].into_iter().filter(|&(node, _)| tracked(node)) {
                let pairs = tape.values[node.index].padded().iter().zip(tape.values[other.index].padded());
                let sums = self.nodes.sum(node).padded_mut();
                vectorized(
                    #[inline(always)]
                    || sums.iter_mut().zip(pairs).for_each(|(sum, (x, y))| *sum += factor * (x - y)),
                );
            }
        }
        for (op, node) in plan.graph.ops.iter().rev().filter(|(_, node)| tracked(*node)) {
            // Taken out so that the operands' gradients can be borrowed beside it.
            std::mem::swap(&mut self.current, &mut self.nodes.matrices[node.index]);
            self.propagate(plan, weights, tape, op, *node);
            std::mem::swap(&mut self.current, &mut self.nodes.matrices[node.index]);
        }
    }

    fn propagate(&mut self, plan: &Plan, weights: &Weights, tape: &Tape, op: &Op, node: Node) {
        let detail = &plan.details[node.index];
        let tracked = |node: &Node| plan.details[node.index].tracked;
        match *op {
            Op::Input(_) => {}
            Op::Linear(x, layer) => {
                self.through_activation(layer, &tape.slopes[node.index]);
                self.to_weights(plan, detail, &tape.values[x.index]);
                if tracked(&x) {
                    self.to_layer_input(plan, detail, weights, x);
                }
            }
            Op::Saturate(x) => {
                let rows = tape.values[x.index].each_row().zip(tape.values[node.index].each_row());
                let sums = self.nodes.sum(x).each_row_mut().zip(self.current.each_row());
                vectorized(
                    #[inline(always)]
                    || {
                        for ((sum, gradient), (input, output)) in sums.zip(rows) {
                            let scale = saturating_factor(input);
                            add_scaled(sum, scale, gradient);
                            let limit = input.len() as f32 * SATURATION.powi(2) as f32;
                            add_scaled(sum, -scale * dot(gradient, output) / limit, output);
                        }
                    },
                );
            }
            Op::Positions(x, _) => {
                for (row, &place) in self.current.each_row().zip(detail.table.iter().cycle()) {
                    add_scaled(self.positions[node.index].row_mut(place as usize), 1.0, row);
                }
                self.nodes.sum(x).add_scaled(1.0, &self.current);
            }
            Op::Add(a, b) => {
                [a, b]
                    .into_iter()
                    .filter(tracked)
                    .for_each(|x| self.nodes.sum(x).add_scaled(1.0, &self.current));
            }
            Op::Multiply(a, b) => {
                for (x, other) in [(a, b), (b, a)].into_iter().filter(|(x, _)| tracked(x)) {
                    self.nodes.sum(x).add_product(&self.current, &tape.values[other.index]);
                }
            }
            Op::Concat(a, b) => {
                for (x, start) in [(a, 0), (b, a.width())].into_iter().filter(|(x, _)| tracked(x)) {
                    add_columns(self.nodes.sum(x), &self.current, start);
                }
            }
            Op::Leading(x) => add_columns(self.nodes.sum(x), &self.current, 0),
        }
    }

    fn through_activation(&mut self, layer: Linear, slopes: &Matrix) {
        if layer.activation != Activation::Identity {
            let pairs = self.current.padded_mut().iter_mut().zip(slopes.padded());
            vectorized(
                #[inline(always)]
                || pairs.for_each(|(gradient, slope)| *gradient *= slope),
            );
        }
    }

    fn to_weights(&mut self, plan: &Plan, detail: &Detail, x: &Matrix) {
        let x = neighbourhoods(x, &detail.table, plan.graph.sites.count(), &mut self.gathered);
        let sum = &mut self.layers[detail.weight];
        let onto = if std::mem::replace(&mut sum.written, true) { Onto::Target } else { Onto::Zero };
        product(&mut sum.matrix, onto, x.view().transposed(), &self.current);
        let ones = View { values: &[1.0], rows: 1, cols: x.rows(), row_stride: 0, col_stride: 0 };
        product(&mut sum.bias, onto, ones, &self.current);
    }

    fn to_layer_input(&mut self, plan: &Plan, detail: &Detail, weights: &Weights, x: Node) {
        let transposed = &weights.layers[detail.weight].transposed;
        if detail.table.is_empty() {
            let (target, onto) = self.nodes.product_target(x);
            return product(target, onto, self.current.view(), transposed);
        }
        product(&mut self.gathered, Onto::Zero, self.current.view(), transposed);
        let (sites, sum) = (plan.graph.sites.count(), self.nodes.sum(x));
        let (stride, mut rows) = (sum.stride(), self.gathered.each_row());
        vectorized(
            #[inline(always)]
            || {
                for sample in sum.padded_mut().chunks_exact_mut(sites * stride) {
                    for (neighbours, row) in
                        detail.table.chunks_exact(detail.table.len() / sites).zip(&mut rows)
                    {
                        for (part, &site) in row.chunks_exact(x.width()).zip(neighbours) {
                            add_scaled(&mut sample[site as usize * stride..], 1.0, part);
                        }
                    }
                }
            },
        );
    }
}

/// Adds the columns of `source` from `start` on to those of `target`, as far as both reach.
fn add_columns(target: &mut Matrix, source: &Matrix, start: usize) {
    for (target, source) in target.each_row_mut().zip(source.each_row()) {
        add_scaled(target, 1.0, &source[start..]);
    }
}
