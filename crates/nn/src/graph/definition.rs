use std::sync::Arc;

use pfnn_learn::{Sites, Stencil};

use super::{
    layers::{Linear, Positions, Transform},
    weight::ParameterId,
};
use crate::kernel::Activation;

/// The root mean square that a row tends to in [`Graph::saturate`].
pub(crate) const SATURATION: f64 = 4.0;
/// Added under the roots that normalise rows and channels.
pub(crate) const EPSILON: f64 = 1e-5;

/// A value in a [`Graph`]: a matrix with a row for each site of each sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub(crate) index: usize,
    width: usize,
    /// Its entry in [`Graph::grids`].
    pub(crate) grid: usize,
    /// The number of sites there.
    pub(crate) sites: usize,
}

impl Node {
    /// The number of channels.
    pub fn width(self) -> usize {
        self.width
    }

    /// The number of values in one sample.
    pub(crate) fn sample_len(self) -> usize {
        self.sites * self.width
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Input(usize),
    Constant(Arc<[f64]>),
    Linear(Node, Linear),
    Depthwise(Node, ParameterId, Stencil),
    Grouped(Node, ParameterId, usize),
    Transform(Node, Transform),
    Attention([Node; 3], ParameterId),
    Activate(Node, Activation),
    Saturate(Node),
    Normalize(Node),
    Positions(Node, Positions),
    Add(Node, Node),
    Multiply(Node, Node),
    Concat(Node, Node),
    Columns(Node, usize),
    Coarsen(Node),
    Refine(Node),
}

impl Op {
    pub fn operands(&self) -> Vec<Node> {
        match *self {
            Op::Input(_) | Op::Constant(_) => vec![],
            Op::Linear(x, _) | Op::Depthwise(x, ..) | Op::Grouped(x, ..) | Op::Transform(x, _) => vec![x],
            Op::Activate(x, _) | Op::Saturate(x) | Op::Normalize(x) | Op::Positions(x, _) => vec![x],
            Op::Columns(x, _) | Op::Coarsen(x) | Op::Refine(x) => vec![x],
            Op::Add(a, b) | Op::Multiply(a, b) | Op::Concat(a, b) => vec![a, b],
            Op::Attention(operands, _) => operands.into(),
        }
    }

    /// The parameter that it reads as it is stored, unlike a layer's [`Weight`](crate::Weight).
    pub fn table(&self) -> Option<ParameterId> {
        match *self {
            Op::Depthwise(_, id, _) | Op::Grouped(_, id, _) | Op::Attention(_, id) => Some(id),
            Op::Positions(_, Positions { table, .. }) => Some(table),
            _ => None,
        }
    }
}

/// The one definition of a computation, for training and for roll-outs, on every device.
/// Shapes are checked when it becomes a [`Program`](crate::Program).
#[derive(Clone, Debug)]
pub struct Graph {
    /// The sites of the inputs, then any others that a node lies on.
    pub(crate) grids: Vec<Sites>,
    pub(crate) ops: Vec<(Op, Node)>,
    pub(crate) inputs: Vec<Node>,
    pub(crate) outputs: Vec<Node>,
    pub(crate) losses: Vec<(Node, Node)>,
}

impl Graph {
    /// An empty graph on `sites`.
    pub fn new(sites: Sites) -> Self {
        Self { grids: vec![sites], ops: vec![], inputs: vec![], outputs: vec![], losses: vec![] }
    }

    fn push_on(&mut self, op: Op, sites: Sites, width: usize) -> Node {
        let grid = self.grids.iter().take_while(|&known| *known != sites).count();
        let node = Node { index: self.ops.len(), width, grid, sites: sites.count() };
        if grid == self.grids.len() {
            self.grids.push(sites);
        }
        self.ops.push((op, node));
        node
    }

    /// Adds `op`, whose value lies on the sites of `like`.
    fn push(&mut self, op: Op, like: Node, width: usize) -> Node {
        self.push_on(op, self.sites_of(like), width)
    }

    /// The sites that `x` lies on.
    pub fn sites_of(&self, x: Node) -> Sites {
        self.grids.get(x.grid).cloned().unwrap_or_default()
    }

    /// The most rows that a node has for one sample.
    pub(crate) fn most_sites(&self) -> usize {
        self.grids.iter().map(Sites::count).max().unwrap_or(1)
    }

    /// The next input, of `width` channels. No gradient is computed for it.
    pub fn input(&mut self, width: usize) -> Node {
        self.input_on(self.grids[0].clone(), width)
    }

    /// [`Self::input`] on other sites than the graph's own.
    pub fn input_on(&mut self, sites: Sites, width: usize) -> Node {
        let node = self.push_on(Op::Input(self.inputs.len()), sites, width);
        self.inputs.push(node);
        node
    }

    /// The same `values` in every sample: a row for each of the graph's sites.
    pub fn constant(&mut self, values: &[f64]) -> Node {
        let sites = self.grids[0].clone();
        let width = values.len() / sites.count().max(1);
        self.push_on(Op::Constant(values.into()), sites, width)
    }

    /// `layer` applied to `x`.
    pub fn linear(&mut self, x: Node, layer: &Linear) -> Node {
        self.push(Op::Linear(x, *layer), x, layer.outputs)
    }

    /// A convolution of each channel by itself. `kernel` has a row for each neighbour in `stencil`.
    pub fn depthwise(&mut self, x: Node, kernel: ParameterId, stencil: Stencil) -> Node {
        self.push(Op::Depthwise(x, kernel, stencil), x, x.width)
    }

    /// A product with another matrix for each run of `sites` sites. `matrices` holds one below the other,
    /// with `outputs` columns.
    pub fn grouped(&mut self, x: Node, matrices: ParameterId, sites: usize, outputs: usize) -> Node {
        self.push(Op::Grouped(x, matrices, sites), x, outputs)
    }

    /// `transform` applied to each channel of `x`.
    pub fn transform(&mut self, x: Node, transform: &Transform) -> Node {
        self.push_on(Op::Transform(x, transform.clone()), transform.onto.clone(), x.width)
    }

    /// Attention across channels (Zamir et al., arXiv 2111.09881), given queries, keys and values. The
    /// logits are the cosines between a head's queries and keys over the sites, times the head's entry in
    /// the row `temperatures`.
    pub fn attention(&mut self, operands: [Node; 3], temperatures: ParameterId) -> Node {
        self.push(Op::Attention(operands, temperatures), operands[0], operands[0].width)
    }

    /// `activation` of each entry.
    pub fn activate(&mut self, x: Node, activation: Activation) -> Node {
        if activation == Activation::Identity {
            x
        } else {
            self.push(Op::Activate(x, activation), x, x.width)
        }
    }

    /// Each row divided by √(1 + mean square / 16). Unlike a normalisation it keeps the size of a usual
    /// row, and only holds a large one to a root mean square below 4.
    pub fn saturate(&mut self, x: Node) -> Node {
        self.push(Op::Saturate(x), x, x.width)
    }

    /// Each row with mean 0 and variance 1: a layer norm, whose scale and shift the next layer can learn.
    pub fn normalize(&mut self, x: Node) -> Node {
        self.push(Op::Normalize(x), x, x.width)
    }

    /// `x` plus each site's learned vector.
    pub fn add_positions(&mut self, x: Node, positions: &Positions) -> Node {
        self.push(Op::Positions(x, positions.clone()), x, x.width)
    }

    /// `a + b`.
    pub fn add(&mut self, a: Node, b: Node) -> Node {
        self.push(Op::Add(a, b), a, a.width)
    }

    /// `a · b`, entry by entry.
    pub fn multiply(&mut self, a: Node, b: Node) -> Node {
        self.push(Op::Multiply(a, b), a, a.width)
    }

    /// The channels of `a`, then those of `b`.
    pub fn concat(&mut self, a: Node, b: Node) -> Node {
        self.push(Op::Concat(a, b), a, a.width + b.width)
    }

    /// `width` channels of `x`, from `start` on.
    pub fn columns(&mut self, x: Node, start: usize, width: usize) -> Node {
        if (start, width) == (0, x.width) { x } else { self.push(Op::Columns(x, start), x, width) }
    }

    /// The first `width` channels of `x`.
    pub fn leading(&mut self, x: Node, width: usize) -> Node {
        self.columns(x, 0, width.min(x.width))
    }

    /// A `window` of frames one step on, with `frame` as its newest.
    pub fn shift_in(&mut self, window: Node, frame: Node) -> Node {
        if window.width <= frame.width {
            return frame;
        }
        let kept = self.leading(window, window.width - frame.width);
        self.concat(frame, kept)
    }

    /// The values of `x` on the grid `onto`, which is finer or coarser by a whole factor along each axis:
    /// a pixel shuffle or its inverse. A coarse site holds the channels of its fine sites in turn.
    pub fn regrid(&mut self, x: Node, onto: &Sites) -> Node {
        let op = if onto.count() <= x.sites { Op::Coarsen(x) } else { Op::Refine(x) };
        self.push_on(op, onto.clone(), x.sample_len() / onto.count().max(1))
    }

    /// Makes `x` the next output.
    pub fn output(&mut self, x: Node) {
        self.outputs.push(x);
    }

    /// Makes the mean of (`a` - `b`)² the next loss.
    pub fn mean_square(&mut self, a: Node, b: Node) {
        self.losses.push((a, b));
    }
}
