//! A graph with everything that running it needs, worked out once.

use candle_core::{Device, Tensor};
use pfnn_core::{Error, Result};

use super::{
    definition::{Graph, Node, Op},
    gather::{Depthwise, Gather},
    parameters::Parameters,
    shapes,
    weight::Weight,
};
use crate::{
    backend::OrDevice,
    kernel::{Matrix, View},
};

/// A [`Graph`] that has been checked against its [`Parameters`].
pub(crate) struct Plan {
    pub graph: Graph,
    pub parameters: Parameters,
    /// The distinct weights, with the shapes of their matrices.
    pub weights: Vec<(Weight, (usize, usize))>,
    /// What each operation needs beyond its definition.
    pub details: Vec<Detail>,
}

#[derive(Default)]
pub(crate) struct Detail {
    /// A layer's entry in [`Plan::weights`].
    pub weight: usize,
    /// For each site: the sites of its stencil, the fine sites that it covers, or its row of a position table.
    pub table: Vec<u32>,
    /// That table, or else the operation's fixed values, for the plain operations.
    pub on_device: OnDevice,
    /// The last operation that reads this one's value; `usize::MAX` for an output or a side of a loss.
    pub last_reader: usize,
    /// The fixed values for the fused kernels.
    pub on_host: Matrix,
    /// Whether a gradient passes through here on its way from a loss to a parameter.
    pub tracked: bool,
}

#[derive(Default)]
pub(crate) enum OnDevice {
    #[default]
    Nothing,
    Fixed(Tensor),
    Gather(Gather),
    Depthwise(Depthwise),
}

impl Plan {
    pub fn new(graph: Graph, parameters: &Parameters) -> Result<Self> {
        shapes::check_nodes(&graph)?;
        let mut plan = Self { graph, parameters: parameters.clone(), weights: vec![], details: vec![] };
        for (op, node) in plan.graph.ops.clone() {
            shapes::check_operation(&plan.graph, parameters, &op, node)?;
            let detail = plan.detail(&op, node)?;
            plan.details.push(detail);
        }
        shapes::check_losses(&plan.graph)?;
        plan.untrack_what_no_loss_reads();
        plan.find_last_readers();
        Ok(plan)
    }

    /// The detail of the next operation, whose shapes have been checked.
    fn detail(&mut self, op: &Op, node: Node) -> Result<Detail> {
        let tracked = op.table().is_some() || op.operands().iter().any(|x| self.details[x.index].tracked);
        let mut detail = Detail { tracked, table: site_table(&self.graph, op, node)?, ..Detail::default() };
        if let Op::Linear(x, layer) = *op {
            let rows = x.width() * self.graph.grids[node.grid].taps(layer.stencil);
            detail.weight = self.weight_index(layer.weight, (rows, layer.outputs));
            detail.tracked = true;
        }
        let fixed = match op {
            Op::Constant(values) => Some((values, (node.sites, node.width()))),
            Op::Transform(_, transform) => Some((&transform.entries, transform.shape)),
            _ => None,
        };
        let backend = self.parameters.backend();
        if let Some((values, (rows, cols))) = fixed {
            let single: Vec<_> = values.iter().map(|&value| value as f32).collect();
            detail.on_host = Matrix::from_view(View::dense(&single, rows, cols));
            detail.on_device =
                OnDevice::Fixed(backend.tensor(values.iter().copied(), (rows, cols)).or_device()?);
        } else if !detail.table.is_empty() {
            detail.on_device = table_on_device(op, node, &detail.table, backend.device()).or_device()?;
        }
        Ok(detail)
    }

    /// The entry of `weight` in [`Self::weights`], which it joins if it is new.
    fn weight_index(&mut self, weight: Weight, shape: (usize, usize)) -> usize {
        if let Some(index) = self.weights.iter().position(|(known, _)| *known == weight) {
            return index;
        }
        self.weights.push((weight, shape));
        self.weights.len() - 1
    }

    fn untrack_what_no_loss_reads(&mut self) {
        let mut reached = vec![false; self.details.len()];
        for &(a, b) in &self.graph.losses {
            reached[a.index] = true;
            reached[b.index] = true;
        }
        for (op, node) in self.graph.ops.iter().rev() {
            self.details[node.index].tracked &= reached[node.index];
            for operand in op.operands() {
                reached[operand.index] |= reached[node.index];
            }
        }
    }

    fn find_last_readers(&mut self) {
        for (op, node) in &self.graph.ops {
            for operand in op.operands() {
                self.details[operand.index].last_reader = node.index;
            }
        }
        for result in self.graph.outputs.iter().chain(self.graph.losses.iter().flat_map(|(a, b)| [a, b])) {
            self.details[result.index].last_reader = usize::MAX;
        }
    }

    /// The number of samples in `inputs`, which must have the shapes that the graph expects.
    pub fn count_samples(&self, inputs: &[Tensor]) -> candle_core::Result<usize> {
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

/// The [`Detail::table`] of `op`; empty if it needs none.
fn site_table(graph: &Graph, op: &Op, node: Node) -> Result<Vec<u32>> {
    let sites = &graph.grids[node.grid];
    let uneven = || Error::shape("new grid", "whole factors", "others");
    Ok(match *op {
        Op::Linear(_, layer) if sites.taps(layer.stencil) > 1 => sites.neighbours(layer.stencil),
        Op::Depthwise(_, _, stencil) => sites.neighbours(stencil),
        Op::Positions(_, ref positions) => sites.places_in_tile(&positions.period),
        Op::Coarsen(x) => graph.grids[x.grid].covered_by(sites).ok_or_else(uneven)?,
        Op::Refine(x) => sites.covered_by(&graph.grids[x.grid]).ok_or_else(uneven)?,
        _ => Vec::new(),
    })
}

fn table_on_device(op: &Op, node: Node, table: &[u32], device: &Device) -> candle_core::Result<OnDevice> {
    let gather = |table: &[u32], sites: usize| Gather::new(table, sites, device).map(OnDevice::Gather);
    match op {
        Op::Depthwise(..) => Depthwise::new(table, node.sites, device).map(OnDevice::Depthwise),
        Op::Positions(_, positions) => gather(table, positions.period.iter().product()),
        Op::Coarsen(x) => gather(table, x.sites),
        Op::Refine(_) => {
            // A gather needs each fine site's place among the parts of the coarse ones.
            let mut places = table.to_vec();
            for (&site, place) in table.iter().zip(0..) {
                places[site as usize] = place;
            }
            gather(&places, node.sites)
        }
        _ => gather(table, node.sites),
    }
}
