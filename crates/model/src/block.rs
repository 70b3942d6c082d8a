//! The transformer's block, which is Restormer's (Zamir et al., arXiv 2111.09881).

use pfnn_nn::{Activation, Graph, Linear, Node, ParameterId, Stencil};

/// A layer norm, a pointwise layer and a depthwise convolution; and the layer that ends the branch.
#[derive(Clone, Debug)]
pub(crate) struct Branch {
    pub expand: Linear,
    pub kernel: ParameterId,
    pub out: Linear,
}

impl Branch {
    /// Adds to `x` what `combine` makes of `N` equal parts of the expanded channels.
    fn apply<const N: usize>(
        &self,
        graph: &mut Graph,
        x: Node,
        combine: impl Fn(&mut Graph, [Node; N]) -> Node,
    ) -> Node {
        let normal = graph.normalize(x);
        let expanded = graph.linear(normal, &self.expand);
        let mixed = graph.depthwise(expanded, self.kernel, Stencil::NEAREST);
        let width = mixed.width() / N;
        let parts = std::array::from_fn(|part| graph.columns(mixed, part * width, width));
        let combined = combine(graph, parts);
        let change = graph.linear(combined, &self.out);
        graph.add(x, change)
    }
}

/// Attention across channels, then a gated feed-forward.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub attention: Branch,
    pub temperatures: ParameterId,
    pub feed_forward: Branch,
}

impl Block {
    pub fn apply(&self, graph: &mut Graph, x: Node) -> Node {
        let x = self.attention.apply(graph, x, |graph, parts| graph.attention(parts, self.temperatures));
        self.feed_forward.apply(graph, x, |graph, [gate, value]| {
            let gate = graph.activate(gate, Activation::Silu);
            graph.multiply(gate, value)
        })
    }
}
