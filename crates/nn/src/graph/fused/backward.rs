use pfnn_core::simd::{add_scaled, vectorized};

use super::{
    attention,
    forward::{Tape, neighbourhoods},
    rows::{self, Scaling},
    spatial,
    weights::{LayerGradient, Weights},
};
use crate::{
    graph::{
        definition::{Node, Op},
        plan::{Detail, Plan},
    },
    kernel::{Activation, Matrix, Onto, product},
};

/// One shard's gradients of the parameters, and its scratch space.
#[derive(Default)]
pub(super) struct Gradients {
    pub layers: Vec<LayerGradient>,
    /// For each operation, the gradient of its [`Op::table`] or nothing.
    pub tables: Vec<Matrix>,
    pub gathered: Matrix,
    nodes: NodeGradients,
    current: Matrix,
    of_attention: [Matrix; 3],
}

/// The gradients of one chunk's nodes, cleared only when one is first added to.
#[derive(Default)]
struct NodeGradients {
    matrices: Vec<Matrix>,
    written: Vec<bool>,
    samples: usize,
}

impl NodeGradients {
    fn sum(&mut self, node: Node) -> &mut Matrix {
        if !std::mem::replace(&mut self.written[node.index], true) {
            self.matrices[node.index].reset(self.samples * node.sites, node.width());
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
        self.tables.resize_with(plan.details.len(), Matrix::default);
        self.tables
            .iter_mut()
            .zip(&weights.tables)
            .for_each(|(sum, table)| sum.reset(table.rows(), table.cols()));
        self.nodes.matrices.resize_with(plan.details.len(), Matrix::default);
    }

    /// Adds one chunk's gradient of Σ `factors[i]` · ½‖aᵢ - bᵢ‖² over the graph's losses.
    pub fn backward(&mut self, plan: &Plan, weights: &Weights, tape: &Tape, factors: &[f32]) {
        let tracked = |node: Node| plan.details[node.index].tracked;
        self.nodes.samples = tape.samples(plan);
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
        let table = &weights.tables[node.index];
        let value = |x: Node| &tape.values[x.index];
        match *op {
            Op::Input(_) | Op::Constant(_) => {}
            Op::Linear(x, layer) => {
                if layer.activation != Activation::Identity {
                    self.current.multiply_by(&tape.slopes[node.index]);
                }
                self.add_to_weights(detail, value(x), x.sites);
                if tracked(&x) {
                    self.add_to_layer_input(detail, weights, x);
                }
            }
            Op::Depthwise(x, ..) => {
                let sums = [self.nodes.sum(x), &mut self.tables[node.index]];
                spatial::depthwise_backward(sums, &self.current, value(x), table, &detail.table);
            }
            Op::Grouped(x, _, run) => {
                spatial::grouped_backward(&mut self.tables[node.index], &self.current, value(x), run);
                spatial::add_grouped(
                    self.nodes.sum(x),
                    &self.current,
                    &weights.transposed_tables[node.index],
                    run,
                );
            }
            Op::Transform(x, ref transform) => {
                let matrix = detail.on_host.view().transposed();
                let blocks = self.nodes.samples * transform.outer;
                spatial::add_transform(self.nodes.sum(x), &self.current, matrix, blocks);
            }
            Op::Attention(operands, _) => {
                let sums = attention::Gradients {
                    of_operands: &mut self.of_attention,
                    of_temperatures: self.tables[node.index].row_mut(0),
                };
                attention::backward(sums, &self.current, operands.map(value), table.row(0), node.sites);
                for (x, gradient) in operands.into_iter().zip(&self.of_attention) {
                    self.nodes.sum(x).add_scaled(1.0, gradient);
                }
            }
            Op::Activate(x, _) => self.nodes.sum(x).add_product(&self.current, &tape.slopes[node.index]),
            Op::Saturate(x) => {
                rows::backward(self.nodes.sum(x), &self.current, value(x), value(node), Scaling::Saturating)
            }
            Op::Normalize(x) => {
                rows::backward(self.nodes.sum(x), &self.current, value(x), value(node), Scaling::Normalizing)
            }
            Op::Positions(x, _) => {
                for (row, &place) in self.current.each_row().zip(detail.table.iter().cycle()) {
                    add_scaled(self.tables[node.index].row_mut(place as usize), 1.0, row);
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
                    add_columns(self.nodes.sum(x), 0, &self.current, start);
                }
            }
            Op::Columns(x, start) => add_columns(self.nodes.sum(x), start, &self.current, 0),
            Op::Coarsen(x) => spatial::scatter(self.nodes.sum(x), &self.current, &detail.table, x.sites),
            Op::Refine(x) => {
                spatial::gather(&mut self.gathered, &self.current, &detail.table, node.sites, x.sites);
                self.nodes.sum(x).add_scaled(1.0, &self.gathered);
            }
        }
    }

    fn add_to_weights(&mut self, detail: &Detail, x: &Matrix, sites: usize) {
        let x = neighbourhoods(x, &detail.table, sites, &mut self.gathered);
        let sum = &mut self.layers[detail.weight];
        let onto = if std::mem::replace(&mut sum.written, true) { Onto::Target } else { Onto::Zero };
        product(&mut sum.matrix, onto, x.view().transposed(), &self.current);
        if matches!(onto, Onto::Zero) {
            sum.bias.reset(1, self.current.cols());
        }
        sum.bias.add_rows(&self.current);
    }

    fn add_to_layer_input(&mut self, detail: &Detail, weights: &Weights, x: Node) {
        let transposed = &weights.layers[detail.weight].transposed;
        if detail.table.is_empty() {
            let (target, onto) = self.nodes.product_target(x);
            return product(target, onto, self.current.view(), transposed);
        }
        product(&mut self.gathered, Onto::Zero, self.current.view(), transposed);
        spatial::scatter(self.nodes.sum(x), &self.gathered, &detail.table, x.sites);
    }
}

/// Adds the columns of `source`, starting at `from`, to those of `target`, starting at `onto`,
/// as far as both reach.
fn add_columns(target: &mut Matrix, onto: usize, source: &Matrix, from: usize) {
    for (target, source) in target.each_row_mut().zip(source.each_row()) {
        add_scaled(&mut target[onto..], 1.0, &source[from..]);
    }
}
