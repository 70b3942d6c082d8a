use std::f64::consts::TAU;

use pfnn_core::{
    Axis, Error, Layout, Random, Result, Trajectories,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Ability};
use pfnn_nn::{
    Activation, Backend, Context, Embedding, Fit, Graph, Graphs, Linear, Method, ModelFile, ModelInfo, Node,
    ParameterId, Parameters, Sites, Training,
};
use serde::{Deserialize, Serialize};

use super::{
    Architecture, Blueprint, MeanError, Network, Task,
    spectral::{Spectral, most_modes},
};

/// A Fourier neural operator (Li et al., arXiv 2010.08895) that predicts the change to the next frame.
/// Without a grid it is a dense network. Sizes left at `None` are those that the PFNN paper compares with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fno {
    /// Frames in the state.
    pub delays: usize,
    /// Channels: 40 on a line, 64 on a plane, 150 without a grid.
    pub width: Option<usize>,
    /// Fourier modes along each axis, as far as the grid has them: 30 on a line, 20 on a plane.
    pub modes: Option<usize>,
    /// Spectral layers: 4. Without a grid, hidden layers: 6.
    pub layers: Option<usize>,
    /// Gaussian noise on the inputs, in deviations.
    pub noise: f64,
    /// The training loop's settings. Here a `batch` of 0 stands for about 512 grid points, or 128 vectors.
    #[serde(flatten)]
    pub training: Training,
}

impl Default for Fno {
    fn default() -> Self {
        let training =
            Training { batch: 0, optimizer: Method::Soap, learning_rate: 3e-3, ..Training::default() };
        Self { delays: 1, width: None, modes: None, layers: None, noise: 0.0, training }
    }
}

pub(super) struct Operator {
    /// Inputs that tell the grid points apart, a row for each.
    positions: Vec<f64>,
    lift: Linear,
    /// The transforms, and each layer's spectral and pointwise weights.
    spectral: Option<(Spectral, Vec<(ParameterId, Linear)>)>,
    project: Vec<Linear>,
}

impl Operator {
    /// The frame that follows `window`.
    pub fn predict(&self, graph: &mut Graph, window: Node) -> Node {
        let mut x = window;
        if !self.positions.is_empty() {
            let positions = graph.constant(&self.positions);
            x = graph.concat(x, positions);
        }
        x = graph.linear(x, &self.lift);
        if let Some((spectral, layers)) = &self.spectral {
            for (index, (weights, pointwise)) in layers.iter().enumerate() {
                let (global, local) = (spectral.convolve(graph, x, *weights), graph.linear(x, pointwise));
                x = graph.add(global, local);
                if index + 1 < layers.len() {
                    x = graph.activate(x, Activation::Silu);
                }
            }
        }
        let change = self.project.iter().fold(x, |x, layer| graph.linear(x, layer));
        let newest = graph.leading(window, change.width());
        graph.add(newest, change)
    }
}

/// Each site's coordinates, as far as the dynamics may depend on them. As in `pfnn-plus`, a periodic line
/// is homogeneous unless more is known.
fn positions(sites: &Sites) -> Vec<f64> {
    let features = |(place, axis): (f64, &Axis)| match (axis.periodic, axis.symmetry) {
        (false, _) => vec![2.0 * place - 1.0],
        (true, Some(0 | 1)) => vec![],
        (true, None) if sites.axes().len() == 1 => vec![],
        (true, period) => {
            let angle = TAU * place * axis.points as f64 / period.unwrap_or(axis.points) as f64;
            vec![angle.cos(), angle.sin()]
        }
    };
    sites
        .coordinates()
        .into_iter()
        .flat_map(|places| places.into_iter().zip(sites.axes()).flat_map(features))
        .collect()
}

impl Fno {
    /// Restores a saved model. `overrides` may change the [stabilisers of roll-outs](pfnn_nn::Stabilisers::OF_ROLLOUTS).
    pub fn load(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Network> {
        Network::load::<Self>(file, overrides, backend)
    }

    /// The width, the modes and the layers.
    fn sizes(&self, layout: &Layout) -> [usize; 3] {
        let [width, modes, layers] = [[150, 1, 6], [40, 30, 4], [64, 20, 4]][layout.grid.len().min(2)];
        [self.width.unwrap_or(width), self.modes.unwrap_or(modes), self.layers.unwrap_or(layers)]
    }
}

impl Architecture for Fno {
    const ANY_RESOLUTION: bool = true;
    type Layers = Operator;

    fn name(&self) -> &'static str {
        "fno"
    }

    fn resolved(&self, data: &Trajectories) -> Self {
        let layout = data.layout();
        let [width, modes, layers] = self.sizes(layout);
        let batch = match self.training.batch {
            0 => (512 / layout.sites()).clamp(2, 128),
            batch => batch,
        };
        Self {
            width: Some(width),
            modes: Some(modes.min(most_modes(&layout.grid))),
            layers: Some(layers),
            training: Training { batch, ..self.training.clone() },
            ..self.clone()
        }
    }

    fn common(&self) -> (usize, &Training, f64) {
        (self.delays, &self.training, self.noise)
    }

    fn build(
        &self,
        info: &ModelInfo,
        backend: &Backend,
        random: &mut Random,
    ) -> Result<(Operator, Blueprint)> {
        let (embedding, mut parameters) =
            (Embedding::patched(info, self.delays, 1)?, Parameters::new(backend));
        let (sites, [width, modes, layers]) = (embedding.sites(), self.sizes(&info.layout));
        if modes > most_modes(sites.axes()) {
            return Err(Error::shape(
                "grid",
                format!("enough points for {modes} modes"),
                format!("{:?}", info.layout.grid_shape()),
            ));
        }
        let positions = positions(sites);
        let inputs = embedding.window_width() + positions.len() / sites.count();
        let mut lift = Linear::random(&mut parameters, "lift", (inputs, width), 1.0, random)?;
        let (mut spectral, mut hidden) = (None, vec![2 * width]);
        if sites.axes().is_empty() {
            (lift, hidden) = (lift.then(Activation::Silu), vec![width; layers - 1]);
        } else {
            let (transforms, spread) = (Spectral::new(sites, modes)?, 0.1 / (width as f64).sqrt());
            let layer = |index| {
                let shape = (transforms.count * 2 * width, width);
                Ok((
                    parameters
                        .add(&format!("layer.{index}.spectral"), shape, |_, _| spread * random.normal())?,
                    Linear::random(
                        &mut parameters,
                        &format!("layer.{index}.pointwise"),
                        (width, width),
                        1.0,
                        random,
                    )?,
                ))
            };
            let layers = (0..layers).map(layer).collect::<Result<_>>()?;
            spectral = Some((transforms, layers));
        }
        let (mut project, mut inputs) = (Vec::new(), width);
        for (index, outputs) in hidden.into_iter().enumerate() {
            let layer =
                Linear::random(&mut parameters, &format!("project.{index}"), (inputs, outputs), 1.4, random)?;
            project.push(layer.then(Activation::Silu));
            inputs = outputs;
        }
        project.push(Linear::affine(&mut parameters, "out", (inputs, embedding.frame_width()), |_, _| 0.0)?);

        let (operator, mut step) =
            (Operator { positions, lift, spectral, project }, Graph::new(sites.clone()));
        let window = step.input(embedding.window_width());
        let next = operator.predict(&mut step, window);
        step.output(next);
        Ok((operator, Blueprint { parameters, embedding, graphs: Graphs::new(step) }))
    }

    fn task(
        &self,
        built: &(Operator, Blueprint),
        _: &ModelInfo,
        _: &Trajectories,
        _: &Context,
    ) -> Result<Task> {
        let (loss, _) = prediction_loss(built);
        MeanError::task(loss, &built.1.parameters, built.1.embedding.clone())
    }
}

/// The graph of the error of one step, with its prediction and its target.
pub(super) fn prediction_loss(
    (operator, Blueprint { embedding, .. }): &(Operator, Blueprint),
) -> (Graph, [Node; 2]) {
    let mut loss = Graph::new(embedding.sites().clone());
    let [now, next] = [(); 2].map(|()| loss.input(embedding.window_width()));
    let (predicted, target) = (operator.predict(&mut loss, now), loss.leading(next, embedding.frame_width()));
    loss.mean_square(predicted, target);
    (loss, [predicted, target])
}

impl Fit for Fno {
    fn check(&self) -> Result<()> {
        settings::within("width", self.width.unwrap_or(1), 1..=4096)?;
        settings::within("modes", self.modes.unwrap_or(1), 1..=4096)?;
        settings::within("layers", self.layers.unwrap_or(1), 1..=32)?;
        super::check_common(self)
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(Abilities::of(&[Ability::Delays, Ability::Noise, Ability::Steps, Ability::Batch]))
    }

    pfnn_nn::fit_by_trainee!();
}
