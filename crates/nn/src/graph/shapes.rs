//! Checking each operation of a graph against its operands and parameters.

use pfnn_core::{Error, Result};

use super::{
    definition::{Graph, Node, Op},
    parameters::Parameters,
    weight::Weight,
};
use crate::backend::OrDevice;

fn expect_equal<T: PartialEq + std::fmt::Debug>(what: &str, expected: T, found: T) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::shape(what, format!("{expected:?}"), format!("{found:?}")))
    }
}

fn expect_alike(a: Node, b: Node) -> Result<()> {
    expect_equal("sites and channels of two operands", (a.sites, a.width()), (b.sites, b.width()))
}

fn expect_multiple(what: &str, count: usize, of: usize) -> Result<usize> {
    match count.is_multiple_of(of) {
        true => Ok(count / of),
        false => Err(Error::shape(what, format!("a multiple of {of}"), count)),
    }
}

/// Fails for an empty node, or one of another graph.
pub(super) fn check_nodes(graph: &Graph) -> Result<()> {
    let is_among_first = |count: usize, x: Node| x.index < count && graph.ops[x.index].1 == x;
    let operands_known =
        graph.ops.iter().all(|(op, node)| op.operands().into_iter().all(|x| is_among_first(node.index, x)));
    let mut results = graph.outputs.iter().copied().chain(graph.losses.iter().flat_map(|&(a, b)| [a, b]));
    let results_known = results.all(|x| is_among_first(graph.ops.len(), x));
    if !(operands_known && results_known) {
        return Err(Error::Setting("the graph uses a node of another graph".into()));
    }
    if graph.inputs.is_empty() || graph.ops.iter().any(|(_, node)| node.sample_len() == 0) {
        return Err(Error::shape("graph", "an input, and values in every node", "none"));
    }
    Ok(())
}

/// Fails if a loss compares nodes of different shapes.
pub(super) fn check_losses(graph: &Graph) -> Result<()> {
    graph.losses.iter().try_for_each(|&(a, b)| expect_alike(a, b))
}

/// Fails unless `op`, whose value is `node`, fits its operands and the parameters that it reads.
pub(super) fn check_operation(graph: &Graph, parameters: &Parameters, op: &Op, node: Node) -> Result<()> {
    let sites = &graph.grids[node.grid];
    let shape = |id| parameters.var(id).and_then(|var| var.dims2()).or_device();
    match *op {
        Op::Constant(ref values) => {
            expect_equal("values of a constant", node.sample_len(), values.len())?;
        }
        Op::Linear(x, layer) => {
            let rows = x.width() * sites.taps(layer.stencil);
            let cols = layer.outputs;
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
        }
        Op::Depthwise(x, kernel, stencil) => {
            expect_equal("depthwise kernel", (sites.taps(stencil), x.width()), shape(kernel)?)?;
        }
        Op::Grouped(x, matrices, run) => {
            let groups = expect_multiple("sites in groups", x.sites, run)?;
            expect_equal("grouped matrices", (groups * x.width(), node.width()), shape(matrices)?)?;
        }
        Op::Transform(x, ref transform) => {
            let (rows, cols) = transform.shape;
            let outer = transform.outer;
            let inner = expect_multiple("sites of a transform", x.sites, outer * cols)?;
            expect_equal("sites after a transform", outer * rows * inner, node.sites)?;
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
        }
        Op::Add(a, b) | Op::Multiply(a, b) => expect_alike(a, b)?,
        Op::Concat(a, b) => expect_equal("sites of two operands", a.sites, b.sites)?,
        Op::Columns(x, start) => {
            pfnn_core::settings::within("last column", start.saturating_add(node.width()), 1..=x.width())?
        }
        Op::Coarsen(x) | Op::Refine(x) => {
            expect_equal("values on the new grid", x.sample_len(), node.sample_len())?;
        }
        Op::Input(_) | Op::Activate(..) | Op::Saturate(_) | Op::Normalize(_) => {}
    }
    Ok(())
}
