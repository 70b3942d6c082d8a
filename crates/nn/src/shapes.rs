//! Checking each operation of a graph against its operands and parameters, and making its tables.

use candle_core::Tensor;
use pfnn_core::{Error, Result};

use crate::{
    Graph, Node, OrDevice, Weight,
    graph::Op,
    kernel::{Matrix, View},
    program::{Detail, Plan},
};

fn expect_equal<T: PartialEq + std::fmt::Debug>(what: &str, expected: T, found: T) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::shape(what, format!("{expected:?}"), format!("{found:?}")))
    }
}

pub(crate) fn expect_alike(a: Node, b: Node) -> Result<()> {
    expect_equal("sites and channels of two operands", (a.sites, a.width()), (b.sites, b.width()))
}

fn expect_multiple(what: &str, count: usize, of: usize) -> Result<usize> {
    match count.is_multiple_of(of) {
        true => Ok(count / of),
        false => Err(Error::shape(what, format!("a multiple of {of}"), count)),
    }
}

impl Graph {
    /// Fails for an empty node, or one of another graph.
    pub(crate) fn check_nodes(&self) -> Result<()> {
        let operands =
            self.ops.iter().flat_map(|(op, node)| op.operands().into_iter().map(|x| (x, node.index)));
        let results = self.outputs.iter().copied().chain(self.losses.iter().flat_map(|&(a, b)| [a, b]));
        let mut used = operands.chain(results.map(|x| (x, self.ops.len())));
        if used.any(|(x, before)| x.index >= before || self.ops[x.index].1 != x) {
            return Err(Error::Setting("the graph uses a node of another graph".into()));
        }
        match self.inputs.is_empty() || self.ops.iter().any(|(_, node)| node.sample_len() == 0) {
            true => Err(Error::shape("graph", "an input, and values in every node", "none")),
            false => Ok(()),
        }
    }
}

impl Plan {
    pub(crate) fn detail(&mut self, op: &Op, node: Node) -> Result<Detail> {
        let sites = &self.graph.grids[node.grid];
        let shape = |id| self.parameters.var(id).and_then(|var| var.dims2()).or_device();
        let tracked = op.table().is_some() || op.operands().iter().any(|x| self.details[x.index].tracked);
        let mut detail = Detail { tracked, ..Detail::default() };
        let mut fixed = None;
        match *op {
            Op::Constant(ref values) => {
                expect_equal("values of a constant", node.sample_len(), values.len())?;
                fixed = Some((values, (node.sites, node.width())));
            }
            Op::Linear(x, layer) => {
                let (rows, cols) = (x.width() * sites.taps(layer.stencil), layer.outputs);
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
            Op::Depthwise(x, kernel, stencil) => {
                expect_equal("depthwise kernel", (sites.taps(stencil), x.width()), shape(kernel)?)?;
                detail.table = sites.neighbours(stencil);
            }
            Op::Grouped(x, matrices, run) => {
                let groups = expect_multiple("sites in groups", x.sites, run)?;
                expect_equal("grouped matrices", (groups * x.width(), node.width()), shape(matrices)?)?;
            }
            Op::Transform(x, ref transform) => {
                let ((rows, cols), outer) = (transform.shape, transform.outer);
                let inner = expect_multiple("sites of a transform", x.sites, outer * cols)?;
                expect_equal("sites after a transform", outer * rows * inner, node.sites)?;
                fixed = Some((&transform.entries, transform.shape));
            }
            Op::Attention(operands, temperatures) => {
                operands.into_iter().try_for_each(|x| expect_alike(node, x))?;
                let (rows, heads) = shape(temperatures)?;
                expect_equal("rows of temperatures", 1, rows)?;
                expect_multiple("channels in heads", node.width(), heads)?;
            }
            Op::Positions(x, ref positions) => {
                let places = positions.period.iter().product();
                pfnn_core::settings::within("sites in a period", places, 1..=usize::MAX)?;
                expect_equal("axes of a period", sites.axes().len(), positions.period.len())?;
                expect_equal("positions", (places, x.width()), shape(positions.table)?)?;
                detail.table = sites.places_in_tile(&positions.period);
            }
            Op::Add(a, b) | Op::Multiply(a, b) => expect_alike(a, b)?,
            Op::Concat(a, b) => expect_equal("sites of two operands", a.sites, b.sites)?,
            Op::Columns(x, start) => {
                pfnn_core::settings::within("last column", start.saturating_add(node.width()), 1..=x.width())?
            }
            Op::Coarsen(x) | Op::Refine(x) => {
                let from = &self.graph.grids[x.grid];
                let (fine, coarse) = if matches!(op, Op::Coarsen(_)) { (from, sites) } else { (sites, from) };
                expect_equal("values on the new grid", x.sample_len(), node.sample_len())?;
                let table = fine.covered_by(coarse);
                detail.table = table.ok_or_else(|| Error::shape("new grid", "whole factors", "others"))?;
            }
            Op::Input(_) | Op::Activate(..) | Op::Saturate(_) | Op::Normalize(_) => {}
        }
        let backend = self.parameters.backend();
        if let Some((values, (rows, cols))) = fixed {
            let single: Vec<_> = values.iter().map(|&value| value as f32).collect();
            detail.on_host = Matrix::from_view(View::dense(&single, rows, cols));
            detail.on_device = Some(backend.tensor(values.iter().copied(), (rows, cols)).or_device()?);
        } else if !detail.table.is_empty() {
            let mut table = detail.table.clone();
            if let Op::Refine(_) = op {
                // A gather needs each fine site's place among the parts of the coarse ones.
                detail.table.iter().zip(0..).for_each(|(&site, place)| table[site as usize] = place);
            }
            detail.on_device = Some(Tensor::new(table, backend.device()).or_device()?);
        }
        Ok(detail)
    }
}
