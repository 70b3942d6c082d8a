use pfnn_nn::{Embedding, Graph, Graphs, Linear, Node, Parameters, Positions, Sites, Weight};

use crate::block::Block;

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
    /// Appends these values, a row for each site.
    Append(Vec<f64>),
    Regrid(Sites),
    Transformer(Box<Block>),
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
    /// The first channels of z, which the operators leave as they are.
    pub bypassing: usize,
    /// G_m, then G_c if there is one.
    pub operators: Vec<Weight>,
}

fn apply(graph: &mut Graph, layers: &[Layer], input: Node) -> Node {
    layers.iter().fold(input, |x, layer| match layer {
        Layer::Linear(linear) => graph.linear(x, linear),
        Layer::Positions(positions) => graph.add_positions(x, positions),
        Layer::Append(values) => {
            let appended = graph.constant(values);
            graph.concat(x, appended)
        }
        Layer::Regrid(sites) => graph.regrid(x, sites),
        Layer::Transformer(block) => block.apply(graph, x),
        Layer::Residual { mix, gate, out } => {
            let held = graph.saturate(x);
            let mixed = graph.linear(held, mix);
            let gate = graph.linear(held, gate);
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
        let layer = Linear::operator(operator, self.latent - self.bypassing);
        if self.bypassing == 0 {
            return graph.linear(latent, &layer);
        }
        let kept = graph.leading(latent, self.bypassing);
        let features = graph.columns(latent, self.bypassing, layer.outputs);
        let advanced = graph.linear(features, &layer);
        graph.concat(kept, advanced)
    }

    /// The roll-out that uses G_c for `transient` steps. Only if it does not re-encode at every step is the
    /// latent vector part of the state.
    pub fn rollout(&self, transient: usize, reencode_every: usize) -> Graphs {
        let mut encoder = self.graph();
        let window = encoder.input(self.embedding.window_width());
        let encoded = self.encode(&mut encoder, window);
        let carries = reencode_every != 1;
        let step = |operator: Weight| {
            let mut graph = if carries { self.graph() } else { encoder.clone() };
            let mut latent = encoded;
            if carries {
                graph.input(window.width());
                latent = graph.input_on(encoder.sites_of(encoded), self.latent);
            }
            let next = self.multiply(&mut graph, latent, operator);
            let frame = self.decode(&mut graph, next);
            graph.output(frame);
            if carries {
                graph.output(next);
            }
            graph
        };
        let mut graphs = Graphs::new(step(self.operators[0]));
        graphs.cold = self.operators.get(1).map(|&contraction| (step(contraction), transient));
        encoder.output(encoded);
        graphs.encode = carries.then_some(encoder);
        graphs.reencode_every = reencode_every;
        graphs
    }
}
