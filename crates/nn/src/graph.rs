use crate::{ParameterId, Sites};

/// The root mean square that a row tends to in [`Graph::saturate`].
pub(crate) const SATURATION: f64 = 4.0;

/// A pointwise function after a [`Linear`] layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// x.
    Identity,
    /// max(x, 0).
    Relu,
    /// x / (1 + e⁻ˣ).
    Silu,
}

/// The neighbours that a layer reads: `radius` on each side along every axis, `dilation` sites apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stencil {
    /// Neighbours on each side.
    pub radius: usize,
    /// Their spacing.
    pub dilation: usize,
}

impl Stencil {
    /// The site alone.
    pub const POINT: Self = Self { radius: 0, dilation: 1 };
}

/// How a layer's matrix follows from parameters. Rows multiply it from the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weight {
    /// The parameter's last row is a bias, and the rest is the matrix. Kept together, the two are
    /// preconditioned together.
    Affine(ParameterId),
    /// The parameter itself.
    Matrix(ParameterId),
    /// The parameter's transpose.
    Transposed(ParameterId),
    /// (I + K)⁻¹(I - K) for K = W - Wᵀ + AᵀA: orthogonal without A, and of norm at most 1 with it.
    Cayley {
        /// W.
        rotation: ParameterId,
        /// A.
        damping: Option<ParameterId>,
    },
}

/// A matrix product over each site's neighbourhood, then an activation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linear {
    /// The matrix, with a row for each channel of each neighbour.
    pub weight: Weight,
    /// Its number of columns.
    pub outputs: usize,
    /// The neighbourhood.
    pub stencil: Stencil,
    /// The activation.
    pub activation: Activation,
}

impl Linear {
    /// A pointwise layer without activation.
    pub fn operator(weight: Weight, outputs: usize) -> Self {
        Self { weight, outputs, stencil: Stencil::POINT, activation: Activation::Identity }
    }
}

/// A learned vector for each site of a tile that repeats over the grid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Positions {
    /// One row for each site of the tile.
    pub table: ParameterId,
    /// The tile's shape.
    pub period: Vec<usize>,
}

/// A value in a [`Graph`]: a matrix with a row for each site of each sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub(crate) index: usize,
    width: usize,
}

impl Node {
    /// The number of channels.
    pub fn width(self) -> usize {
        self.width
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Input(usize),
    Linear(Node, Linear),
    Saturate(Node),
    Positions(Node, Positions),
    Add(Node, Node),
    Multiply(Node, Node),
    Concat(Node, Node),
    Leading(Node),
}

impl Op {
    pub fn operands(&self) -> Vec<Node> {
        match *self {
            Op::Input(_) => vec![],
            Op::Linear(x, _) | Op::Saturate(x) | Op::Positions(x, _) | Op::Leading(x) => vec![x],
            Op::Add(a, b) | Op::Multiply(a, b) | Op::Concat(a, b) => vec![a, b],
        }
    }
}

/// The one definition of a computation, for training and for roll-outs, on every device.
/// Shapes are checked when it becomes a [`Program`](crate::Program).
#[derive(Clone, Debug)]
pub struct Graph {
    pub(crate) sites: Sites,
    pub(crate) ops: Vec<(Op, Node)>,
    pub(crate) inputs: Vec<Node>,
    pub(crate) outputs: Vec<Node>,
    pub(crate) losses: Vec<(Node, Node)>,
}

impl Graph {
    /// An empty graph on `sites`.
    pub fn new(sites: Sites) -> Self {
        Self { sites, ops: Vec::new(), inputs: Vec::new(), outputs: Vec::new(), losses: Vec::new() }
    }

    fn push(&mut self, op: Op, width: usize) -> Node {
        let node = Node { index: self.ops.len(), width };
        self.ops.push((op, node));
        node
    }

    /// The next input, a constant of `width` channels.
    pub fn input(&mut self, width: usize) -> Node {
        let node = self.push(Op::Input(self.inputs.len()), width);
        self.inputs.push(node);
        node
    }

    /// `layer` applied to `x`.
    pub fn linear(&mut self, x: Node, layer: &Linear) -> Node {
        self.push(Op::Linear(x, *layer), layer.outputs)
    }

    /// Each row divided by √(1 + mean square / 16). Unlike a normalisation it keeps the size of a usual
    /// row, and only holds a large one to a root mean square below 4.
    pub fn saturate(&mut self, x: Node) -> Node {
        self.push(Op::Saturate(x), x.width)
    }

    /// `x` plus each site's learned vector.
    pub fn add_positions(&mut self, x: Node, positions: &Positions) -> Node {
        self.push(Op::Positions(x, positions.clone()), x.width)
    }

    /// `a + b`.
    pub fn add(&mut self, a: Node, b: Node) -> Node {
        self.push(Op::Add(a, b), a.width)
    }

    /// `a · b`, entry by entry.
    pub fn multiply(&mut self, a: Node, b: Node) -> Node {
        self.push(Op::Multiply(a, b), a.width)
    }

    /// The channels of `a`, then those of `b`.
    pub fn concat(&mut self, a: Node, b: Node) -> Node {
        self.push(Op::Concat(a, b), a.width + b.width)
    }

    /// The first `width` channels of `x`.
    pub fn leading(&mut self, x: Node, width: usize) -> Node {
        if width >= x.width { x } else { self.push(Op::Leading(x), width) }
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
