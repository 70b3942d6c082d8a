use pfnn_nn::{Embedding, Graph, Linear, Node, Parameters, Positions, Weight};

/// One stage of an encoder or a decoder.
#[derive(Clone, Debug)]
pub(crate) enum Layer {
    Linear(Linear),
    Positions(Positions),
    /// x + out(mix(y) · gate(y)) for y the saturated x, which keeps a stack of products from overflowing.
    /// Advection is such a product, of a derivative and a value.
    Residual {
        mix: Linear,
        gate: Linear,
        out: Linear,
    },
}

/// The auto-encoder and the operators of either kind of PFNN.
#[derive(Clone, Debug)]
pub(crate) struct Network {
    pub parameters: Parameters,
    pub embedding: Embedding,
    pub encoder: Vec<Layer>,
    pub decoder: Vec<Layer>,
    /// Whether z = [x, encoder(x)] and D(z) = z's first part + decoder(z).
    pub anchored: bool,
    pub latent: usize,
    /// G_m, then G_c if there is one.
    pub operators: Vec<Weight>,
}

fn apply(graph: &mut Graph, layers: &[Layer], input: Node) -> Node {
    layers.iter().fold(input, |x, layer| match layer {
        Layer::Linear(linear) => graph.linear(x, linear),
        Layer::Positions(positions) => graph.add_positions(x, positions),
        Layer::Residual { mix, gate, out } => {
            let held = graph.saturate(x);
            let (mixed, gate) = (graph.linear(held, mix), graph.linear(held, gate));
            let hidden = graph.multiply(mixed, gate);
            let change = graph.linear(hidden, out);
            graph.add(x, change)
        }
    })
}

impl Network {
    pub fn graph(&self) -> Graph {
        Graph::new(self.embedding.sites().clone())
    }

    /// The latent vector of a window.
    pub fn encode(&self, graph: &mut Graph, window: Node) -> Node {
        let features = apply(graph, &self.encoder, window);
        if !self.anchored {
            return features;
        }
        let anchor = self.newest(graph, window);
        graph.concat(anchor, features)
    }

    /// The newest frame of the window that `latent` stands for.
    pub fn decode(&self, graph: &mut Graph, latent: Node) -> Node {
        let decoded = apply(graph, &self.decoder, latent);
        if !self.anchored {
            return decoded;
        }
        let anchor = self.newest(graph, latent);
        graph.add(anchor, decoded)
    }

    pub fn newest(&self, graph: &mut Graph, window: Node) -> Node {
        graph.leading(window, self.embedding.frame_width())
    }

    /// The operator of `phase`: G_m serves for both if there is no G_c.
    pub fn operator(&self, phase: usize) -> Weight {
        self.operators[phase.min(self.operators.len() - 1)]
    }

    pub fn multiply(&self, graph: &mut Graph, latent: Node, operator: Weight) -> Node {
        graph.linear(latent, &Linear::operator(operator, self.latent))
    }

    /// `window` one step on, with `frame` as its newest.
    pub fn push(&self, graph: &mut Graph, window: Node, frame: Node) -> Node {
        if window.width() == frame.width() {
            return frame;
        }
        let kept = graph.leading(window, window.width() - frame.width());
        graph.concat(frame, kept)
    }
}

/// Whether a roll-out encodes its state afresh before the step numbered `step` from 0.
pub(crate) fn reencodes(every: usize, step: usize) -> bool {
    step > 0 && step.is_multiple_of(every)
}
