use pfnn_core::{
    Layout, Random, Result, Trajectories,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Ability};
use pfnn_nn::{
    Activation, Backend, Context, Embedding, Fit, Graph, Graphs, Linear, ModelFile, ModelInfo, Node,
    Parameters, Sites, Training,
};
use serde::{Deserialize, Serialize};

use super::{Architecture, Blueprint, MeanError, Network, Task};

/// A long short-term memory network that predicts the change to the next frame. It is trained by
/// truncated back-propagation on true inputs, and carries its cells through a whole roll-out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lstm {
    /// The frames that warm it up before a forecast.
    pub delays: usize,
    /// Units in each layer. By default twice a frame's values and at least 64; on a plane 512, behind a
    /// linear map.
    pub width: Option<usize>,
    /// Layers of cells.
    pub layers: usize,
    /// The length of a training sequence; raised to `delays` if that is larger.
    pub unroll: usize,
    /// Gaussian noise on the inputs, in deviations.
    pub noise: f64,
    /// The training loop's settings. A sample is a sequence.
    #[serde(flatten)]
    pub training: Training,
}

impl Default for Lstm {
    fn default() -> Self {
        let training = Training { batch: 32, learning_rate: 3e-3, ..Training::default() };
        Self { delays: 8, width: None, layers: 2, unroll: 8, noise: 0.0, training }
    }
}

pub(super) struct Layers {
    compress: Option<Linear>,
    /// For each layer, its input, forget and output gates together, and its candidate values.
    cells: Vec<[Linear; 2]>,
    out: Linear,
    width: usize,
}

/// Each layer's output and cell values.
type Memory = Vec<[Node; 2]>;

impl Layers {
    fn blank(&self, graph: &mut Graph) -> Memory {
        vec![[graph.constant(&vec![0.0; self.width]); 2]; self.cells.len()]
    }

    /// Takes in `frame`, and returns the last layer's output.
    fn absorb(&self, graph: &mut Graph, memory: &mut Memory, frame: Node) -> Node {
        let first = self.compress.map_or(frame, |compress| graph.linear(frame, &compress));
        self.cells.iter().zip(memory).fold(first, |x, ([gates, candidate], [hidden, cell])| {
            let joined = graph.concat(x, *hidden);
            let (gates, candidate) = (graph.linear(joined, gates), graph.linear(joined, candidate));
            let [input, forget, output] =
                [0, 1, 2].map(|gate| graph.columns(gates, gate * self.width, self.width));
            let (kept, added) = (graph.multiply(forget, *cell), graph.multiply(input, candidate));
            *cell = graph.add(kept, added);
            let squashed = graph.activate(*cell, Activation::Tanh);
            *hidden = graph.multiply(output, squashed);
            *hidden
        })
    }

    fn predict(&self, graph: &mut Graph, memory: &mut Memory, frame: Node) -> Node {
        let hidden = self.absorb(graph, memory, frame);
        let change = graph.linear(hidden, &self.out);
        graph.add(frame, change)
    }

    /// The frame of `window` that lies `age` steps back.
    fn frame(&self, graph: &mut Graph, window: Node, age: usize) -> Node {
        graph.columns(window, age * self.out.outputs, self.out.outputs)
    }

    /// The memory holds everything before the window's newest frame.
    fn rollout(&self, embedding: &Embedding) -> Graphs {
        let output = |graph: &mut Graph, memory: Memory| {
            let joined = memory.into_iter().flatten().reduce(|a, b| graph.concat(a, b));
            joined.into_iter().for_each(|joined| graph.output(joined));
        };
        let (mut encode, mut step) = (Graph::new(Sites::default()), Graph::new(Sites::default()));
        let (window, mut memory) = (encode.input(embedding.window_width()), self.blank(&mut encode));
        for age in (1..embedding.delays()).rev() {
            let frame = self.frame(&mut encode, window, age);
            self.absorb(&mut encode, &mut memory, frame);
        }
        output(&mut encode, memory);

        let (window, joined) = (step.input(window.width()), step.input(2 * self.cells.len() * self.width));
        let parts =
            |layer| [0, 1].map(|part| step.columns(joined, (2 * layer + part) * self.width, self.width));
        let mut memory = (0..self.cells.len()).map(parts).collect();
        let frame = self.frame(&mut step, window, 0);
        let next = self.predict(&mut step, &mut memory, frame);
        step.output(next);
        output(&mut step, memory);
        let mut graphs = Graphs::new(step);
        graphs.encode = Some(encode);
        graphs
    }
}

impl Lstm {
    /// Restores a saved model. `overrides` may change the [stabilisers of roll-outs](pfnn_nn::Stabilisers::OF_ROLLOUTS).
    pub fn load(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Network> {
        Network::load::<Self>(file, overrides, backend)
    }

    fn width_for(&self, layout: &Layout) -> usize {
        self.width.unwrap_or(if layout.grid.len() == 2 {
            512
        } else {
            (2 * layout.frame_len()).clamp(64, 2048)
        })
    }
}

impl Architecture for Lstm {
    const ANY_RESOLUTION: bool = false;
    type Layers = Layers;

    fn name(&self) -> &'static str {
        "lstm"
    }

    fn resolved(&self, data: &Trajectories) -> Self {
        Self { width: Some(self.width_for(data.layout())), ..self.clone() }
    }

    fn common(&self) -> (usize, &Training, f64) {
        (self.delays, &self.training, self.noise)
    }

    fn build(&self, info: &ModelInfo, backend: &Backend, random: &mut Random) -> Result<(Layers, Blueprint)> {
        let (embedding, mut parameters) = (Embedding::dense(info, self.delays)?, Parameters::new(backend));
        let (frame_len, width) = (info.layout.frame_len(), self.width_for(&info.layout));
        let mut linear = |name: &str, shape, gain| Linear::random(&mut parameters, name, shape, gain, random);
        let compress =
            (info.layout.grid.len() == 2).then(|| linear("in", (frame_len, width), 1.0)).transpose()?;
        let cell = |layer: usize| {
            let inputs = width + if layer == 0 && compress.is_none() { frame_len } else { width };
            Ok([
                linear(&format!("cell.{layer}.gates"), (inputs, 3 * width), 1.0)?.then(Activation::Sigmoid),
                linear(&format!("cell.{layer}.candidate"), (inputs, width), 1.0)?.then(Activation::Tanh),
            ])
        };
        let cells = (0..self.layers).map(cell).collect::<Result<_>>()?;
        let layers = Layers { compress, cells, out: linear("out", (width, frame_len), 0.0)?, width };
        let graphs = layers.rollout(&embedding);
        Ok((layers, Blueprint { parameters, embedding, graphs }))
    }

    /// A window is a whole sequence, so the next window holds the target of each of its frames.
    fn task(
        &self,
        (layers, blueprint): &(Layers, Blueprint),
        info: &ModelInfo,
        _: &Trajectories,
        _: &Context,
    ) -> Result<Task> {
        let sequence = Embedding::dense(info, self.unroll.max(self.delays))?;
        let mut loss = Graph::new(Sites::default());
        let windows = [(); 2].map(|()| loss.input(sequence.window_width()));
        let mut memory = layers.blank(&mut loss);
        for age in (0..sequence.delays()).rev() {
            let [frame, target] = windows.map(|window| layers.frame(&mut loss, window, age));
            let predicted = layers.predict(&mut loss, &mut memory, frame);
            loss.mean_square(predicted, target);
        }
        MeanError::task(loss, &blueprint.parameters, sequence)
    }
}

impl Fit for Lstm {
    fn check(&self) -> Result<()> {
        settings::within("width", self.width.unwrap_or(1), 1..=4096)?;
        settings::within("layers", self.layers, 1..=16)?;
        settings::within("unroll", self.unroll, 1..=1024)?;
        self.training.check()?;
        super::check_common(self)
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(Abilities::of(&[Ability::Delays, Ability::Noise, Ability::Steps, Ability::Batch]))
    }

    pfnn_nn::fit_by_trainee!();
}
