use pfnn_core::{
    Error, JacobianForm, Layout, Random, Result, Trajectories,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Ability};
use pfnn_nn::{
    Activation, Backend, Batch, Constraints, Context, Embedding, Fit, Graph, Graphs, Linear, Method,
    ModelFile, ModelInfo, Node as Value, Objective, Parameters, Probes, Program, Stencil, Term, Training,
    candle_core,
};
use pfnn_stats::Spread;
use serde::{Deserialize, Serialize};

use super::{Architecture, Blueprint, Network, Task};

/// A neural ODE: a learned vector field, stepped by RK4 and trained on the error of one step. With a
/// `jacobian_weight` it also matches the true Jacobian (Park, Yang and Chandramoorthy, arXiv 2411.06311),
/// which tells it how states near the attractor contract onto it.
///
/// Both errors are mean squares, in units of each variable's usual change over a step. On a periodic line
/// the field is the same local function at every point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NeuralOde {
    /// Units in each hidden layer.
    pub width: usize,
    /// Hidden layers.
    pub depth: usize,
    /// On a periodic line, the points on each side that the field reads.
    pub radius: usize,
    /// RK4 steps from one frame to the next.
    pub substeps: usize,
    /// λ, the weight of the Jacobian's error. Above 0 it needs [`Context::jacobian`].
    pub jacobian_weight: f64,
    /// Which Jacobian is matched.
    pub jacobian_form: JacobianForm,
    /// Frames at the start of each trajectory that are not trained on.
    pub skip: usize,
    /// Each variable's deviation of a step, in deviations of the variable. By default it is measured.
    pub step_sizes: Option<Vec<f64>>,
    /// Gaussian noise on the inputs, in deviations.
    pub noise: f64,
    /// The training loop's settings. Here a `batch` of 0 stands for 128 samples, or about 256 points of a line.
    #[serde(flatten)]
    pub training: Training,
}

impl Default for NeuralOde {
    fn default() -> Self {
        Self {
            width: 64,
            depth: 2,
            radius: 3,
            substeps: 2,
            jacobian_weight: 0.0,
            jacobian_form: JacobianForm::Field,
            skip: 0,
            step_sizes: None,
            noise: 0.0,
            training: Training {
                steps: 5000,
                batch: 0,
                optimizer: Method::Soap,
                learning_rate: 5e-3,
                ..Training::default()
            },
        }
    }
}

/// The vector field, in units of `step_sizes` for each step.
pub(super) struct Field {
    layers: Vec<Linear>,
    /// One for each value of a frame.
    step_sizes: Vec<f64>,
    substeps: usize,
}

impl Field {
    fn rate(&self, graph: &mut Graph, x: Value) -> Value {
        self.layers.iter().fold(x, |x, layer| graph.linear(x, layer))
    }

    fn sizes(&self, graph: &mut Graph, change: impl Fn(f64) -> f64) -> Value {
        graph.constant(&Vec::from_iter(self.step_sizes.iter().map(|&size| change(size))))
    }

    /// The next frame.
    fn step(&self, graph: &mut Graph, first: Value) -> Value {
        let [sixth, half, whole] =
            [6.0, 2.0, 1.0].map(|parts| self.sizes(graph, |size| size / (parts * self.substeps as f64)));
        let moved = |graph: &mut Graph, x, rate, reach| {
            let change = graph.multiply(rate, reach);
            graph.add(x, change)
        };
        let mut x = first;
        for _ in 0..self.substeps {
            let k1 = self.rate(graph, x);
            let after_k1 = moved(graph, x, k1, half);
            let k2 = self.rate(graph, after_k1);
            let after_k2 = moved(graph, x, k2, half);
            let k3 = self.rate(graph, after_k2);
            let after_k3 = moved(graph, x, k3, whole);
            let k4 = self.rate(graph, after_k3);
            // k1 + 2 k2 + 2 k3 + k4
            let sum = [k2, k2, k3, k3, k4].into_iter().fold(k1, |sum, k| graph.add(sum, k));
            x = moved(graph, x, sum, sixth);
        }
        x
    }

    fn in_step_sizes(&self, graph: &mut Graph, frame: Value) -> Value {
        let inverse = self.sizes(graph, f64::recip);
        graph.multiply(frame, inverse)
    }
}

struct Loss {
    parameters: Parameters,
    prediction: Program,
    jacobian: Option<(Probes, f64)>,
}

impl Objective for Loss {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn terms(&mut self, batch: &Batch, random: &mut Random) -> candle_core::Result<Vec<Term>> {
        let mut terms = Term::each(&self.prediction.mean_squares(&batch.windows)?, &[("prediction", 1.0)])?;
        if let Some((probes, weight)) = &self.jacobian {
            let value = probes.mean_square(&batch.windows[0], random)?;
            terms.push(Term { name: "jacobian", weight: *weight, value });
        }
        Ok(terms)
    }
}

impl NeuralOde {
    /// The defaults of `node-jacobian`.
    pub fn with_jacobian() -> Self {
        Self { jacobian_weight: 1.0, ..Self::default() }
    }

    /// Restores a saved model. `overrides` may change the [stabilisers of roll-outs](pfnn_nn::Stabilisers::OF_ROLLOUTS).
    pub fn load(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Network> {
        Network::load::<Self>(file, overrides, backend)
    }
}

fn is_ring(layout: &Layout) -> bool {
    layout.grid.len() == 1 && layout.is_periodic()
}

/// A variable that never changes gets 1.
fn measure_step_sizes(data: &Trajectories) -> Vec<f64> {
    let (frame_len, channels) = (data.frame_len(), data.layout().channels());
    let size = |(channel, deviation): (usize, f64)| {
        let pairs = data.series().iter().flat_map(|values| {
            values.iter().zip(values.iter().skip(frame_len)).skip(channel).step_by(channels)
        });
        let size = Spread::of(pairs.take(1 << 20).map(|(now, next)| next - now)).deviation / deviation;
        if size > 1e-6 { size } else { 1.0 }
    };
    data.moments().1.into_iter().enumerate().map(size).collect()
}

impl Architecture for NeuralOde {
    const ANY_RESOLUTION: bool = false;
    type Layers = Field;

    fn name(&self) -> &'static str {
        if self.jacobian_weight > 0.0 { "node-jacobian" } else { "node" }
    }

    fn resolved(&self, data: &Trajectories) -> Self {
        let batch = match self.training.batch {
            0 if is_ring(data.layout()) => (256 / data.layout().sites()).max(2),
            0 => 128,
            batch => batch,
        };
        Self {
            step_sizes: self.step_sizes.clone().or_else(|| Some(measure_step_sizes(data))),
            training: Training { batch, ..self.training.clone() },
            ..self.clone()
        }
    }

    fn common(&self) -> (usize, &Training, f64) {
        (1, &self.training, self.noise)
    }

    fn build(&self, info: &ModelInfo, backend: &Backend, random: &mut Random) -> Result<(Field, Blueprint)> {
        let layout = &info.layout;
        if layout.grid.len() > 1 {
            return Err(Error::Unsuitable("a neural ODE suits vectors and lines, not planes".into()));
        }
        let sizes = self.step_sizes.as_ref().filter(|sizes| sizes.len() == layout.channels());
        let sizes = sizes.ok_or_else(|| Error::Setting("`step_sizes` needs one for each variable".into()))?;
        let (embedding, radius) = match is_ring(layout) {
            true => (Embedding::patched(info, 1, 1)?, self.radius.min(layout.sites() / 2)),
            false => (Embedding::dense(info, 1)?, 0),
        };
        let (mut parameters, mut layers) = (Parameters::new(backend), Vec::new());
        for depth in 0..self.depth {
            let stencil = Stencil { radius: if depth == 0 { radius } else { 0 }, dilation: 1 };
            let inputs = if depth == 0 { (2 * radius + 1) * embedding.frame_width() } else { self.width };
            let name = format!("hidden.{depth}");
            let layer = Linear::random(&mut parameters, &name, (inputs, self.width), 1.0, random)?;
            layers.push(Linear { stencil, ..layer.then(Activation::Silu) });
        }
        layers.push(Linear::random(
            &mut parameters,
            "out",
            (self.width, embedding.frame_width()),
            0.0,
            random,
        )?);
        let field = Field { layers, step_sizes: sizes.repeat(layout.sites()), substeps: self.substeps };

        let mut step = Graph::new(embedding.sites().clone());
        let frame = step.input(embedding.frame_width());
        let next = field.step(&mut step, frame);
        step.output(next);
        Ok((field, Blueprint { parameters, embedding, graphs: Graphs::new(step) }))
    }

    fn task(
        &self,
        (field, Blueprint { parameters, embedding, .. }): &(Field, Blueprint),
        info: &ModelInfo,
        data: &Trajectories,
        context: &Context,
    ) -> Result<Task> {
        let flow = |graph: &mut Graph, frame| {
            let next = field.step(graph, frame);
            field.in_step_sizes(graph, next)
        };
        let mut loss = Graph::new(embedding.sites().clone());
        let [now, next] = [(); 2].map(|()| loss.input(embedding.frame_width()));
        let (predicted, target) = (flow(&mut loss, now), field.in_step_sizes(&mut loss, next));
        loss.mean_square(predicted, target);

        let probes = || {
            let (network, settled) = ((parameters, embedding), data.select(|_, len| self.skip..len));
            if self.jacobian_form == JacobianForm::Flow {
                return Probes::new(
                    network,
                    flow,
                    (JacobianForm::Flow, &field.step_sizes),
                    &settled,
                    context,
                );
            }
            let no_dt = || {
                Error::Unsuitable(
                    "the Jacobian of a vector field needs a known time step, from option `dt`".into(),
                )
            };
            let dt = if context.jacobian.is_some() { info.dt.ok_or_else(no_dt)? } else { 1.0 };
            let units: Vec<_> = field.step_sizes.iter().map(|size| size / dt).collect();
            Probes::new(
                network,
                |graph, x| field.rate(graph, x),
                (JacobianForm::Field, &units),
                &settled,
                context,
            )
        };
        let loss = Loss {
            parameters: parameters.clone(),
            prediction: Program::new(loss, parameters)?,
            jacobian: (self.jacobian_weight > 0.0).then(probes).transpose()?.zip(Some(self.jacobian_weight)),
        };
        let (objective, embedding) = (Box::new(loss), embedding.clone());
        Ok(Task { objective, embedding, constraints: Constraints::default(), first_frame: self.skip })
    }
}

impl Fit for NeuralOde {
    fn check(&self) -> Result<()> {
        settings::within("width", self.width, 1..=4096)?;
        settings::within("depth", self.depth, 1..=32)?;
        settings::within("radius", self.radius, 0..=128)?;
        settings::within("substeps", self.substeps, 1..=32)?;
        settings::within("jacobian_weight", self.jacobian_weight, 0.0..=1e6)?;
        self.step_sizes.iter().flatten().try_for_each(|&size| settings::positive("step_sizes", size))?;
        super::check_common(self)
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(Abilities::of(&[
            Ability::Skip,
            Ability::Noise,
            Ability::Steps,
            Ability::Batch,
            Ability::JacobianWeight,
        ]))
    }

    pfnn_nn::fit_by_trainee!();
}
