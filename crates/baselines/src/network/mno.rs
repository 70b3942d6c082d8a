use pfnn_core::{
    Axis, Random, Result, Trajectories,
    settings::{self, Overrides},
    simd::dot,
};
use pfnn_learn::{Abilities, Ability};
use pfnn_nn::{
    Backend, Ball, Batch, Constraints, Context, Embedding, Fit, ModelFile, ModelInfo, Objective, OrDevice,
    Parameters, Program, Sites, Term, Training, Transform,
    candle_core::{self, Tensor},
};
use serde::{Deserialize, Serialize};

use super::{
    Architecture, Blueprint, Network, Task,
    fno::{Fno, Operator, prediction_loss},
};

/// The shell's inner and outer radius, in those of the largest training frame.
const SHELL: (f64, f64) = (1.25, 2.0);
/// What states in and beyond the shell are multiplied by.
const CONTRACTION: f64 = 0.5;
/// The scale of the sigmoid at the outer radius, in the same unit.
const SOFTNESS: f64 = 0.05;

/// A Markov neural operator (Li et al., arXiv 2106.06898): an [`Fno`] with an H¹ loss, and a term that
/// teaches it to halve the states of a shell around the data. Beyond the shell, a roll-out blends into
/// that halving. A state's radius is its root mean square in standard units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mno {
    /// The weight of each axis's squared error of differences, which is taken relative to the data's.
    pub sobolev_weight: f64,
    /// The weight of the error on the shell, which gets a quarter as many samples as the data.
    pub dissipativity_weight: f64,
    /// The network and its training.
    #[serde(flatten)]
    pub operator: Fno,
}

impl Default for Mno {
    fn default() -> Self {
        Self { sobolev_weight: 1.0, dissipativity_weight: 0.01, operator: Fno::default() }
    }
}

struct Loss {
    parameters: Parameters,
    embedding: Embedding,
    /// The mean squared errors of the values, and of their differences along each axis; and their weights.
    sobolev: (Program, Tensor),
    /// The error of a step alone, and its weight on the shell.
    dissipativity: (Program, f64),
    radius: f64,
}

impl Objective for Loss {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn terms(&mut self, batch: &Batch, random: &mut Random) -> candle_core::Result<Vec<Term>> {
        let ((errors, weights), (error, weight)) = (&self.sobolev, &self.dissipativity);
        let value = ((errors.mean_squares(&batch.windows)? * weights)?.sum_all()? + 1e-12)?.sqrt()?;
        let mut terms = vec![Term { name: "prediction", weight: 1.0, value }];
        if *weight > 0.0 {
            let len = self.embedding.window_len();
            let count = (batch.windows[0].elem_count() / len).div_ceil(4);
            let point = |_| {
                let direction = random.normals(len);
                let radius = self.radius * random.uniform(SHELL.0, SHELL.1);
                let factor = radius * (len as f64 / dot(&direction, &direction)).sqrt();
                direction.into_iter().map(move |value| factor * value)
            };
            let shape = (count * self.embedding.sites().count(), self.embedding.window_width());
            let shell = self.parameters.backend().tensor((0..count).flat_map(point), shape)?;
            let value = error.root_mean_squares(&[shell.clone(), (shell * CONTRACTION)?])?.sum_all()?;
            terms.push(Term { name: "dissipativity", weight: *weight, value });
        }
        Ok(terms)
    }
}

/// Forward differences along axis number `index`, which wrap if it is periodic and otherwise end in 0.
fn differences(sites: &Sites, index: usize) -> Result<Transform> {
    let Axis { points, periodic, .. } = sites.axes()[index];
    let outer = sites.axes()[..index].iter().map(|axis| axis.points).product();
    Transform::new(outer, (points, points), sites.clone(), |row, col| {
        let next = if periodic { (row + 1) % points } else { (row + 1).min(points - 1) };
        f64::from(col == next) - f64::from(col == row)
    })
}

/// The mean square of the differences of standardised `frames` between neighbours along axis number `index`.
fn roughness(frames: &[Vec<f64>], embedding: &Embedding, index: usize) -> f64 {
    let axes = &embedding.sites().axes()[index..];
    let block = embedding.frame_width() * axes.iter().map(|axis| axis.points).product::<usize>();
    let blocks = frames.iter().flat_map(|frame| frame.chunks_exact(block));
    let pairs = blocks.flat_map(|values| values.iter().zip(&values[block / axes[0].points..]));
    pfnn_stats::Spread::of(pairs.map(|(a, b)| (a - b).powi(2))).mean
}

impl Mno {
    /// Restores a saved model. `overrides` may change the [stabilisers of roll-outs](pfnn_nn::Stabilisers::OF_ROLLOUTS).
    pub fn load(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Network> {
        Network::load::<Self>(file, overrides, backend)
    }
}

impl Architecture for Mno {
    const ANY_RESOLUTION: bool = true;
    type Layers = Operator;

    fn name(&self) -> &'static str {
        "mno"
    }

    fn resolved(&self, data: &Trajectories) -> Self {
        Self { operator: self.operator.resolved(data), ..*self }
    }

    fn common(&self) -> (usize, &Training, f64) {
        self.operator.common()
    }

    fn build(
        &self,
        info: &ModelInfo,
        backend: &Backend,
        random: &mut Random,
    ) -> Result<(Operator, Blueprint)> {
        self.operator.build(info, backend, random)
    }

    fn task(
        &self,
        built: &(Operator, Blueprint),
        _: &ModelInfo,
        data: &Trajectories,
        _: &Context,
    ) -> Result<Task> {
        let Blueprint { parameters, embedding, .. } = &built.1;
        let size = |frame: &[f64]| {
            embedding.standardize(frame).map(|value| value * value).sum::<f64>() / frame.len() as f64
        };
        let radius = data.frames().map(size).fold(1.0, f64::max).sqrt();
        let sample: Vec<_> =
            data.spread_frames(200).into_iter().map(|frame| embedding.standardize(frame).collect()).collect();

        let (plain, pair) = prediction_loss(built);
        let (mut sobolev, mut weights) = (plain.clone(), vec![1.0]);
        for index in 0..embedding.sites().axes().len() {
            let (transform, roughness) =
                (differences(embedding.sites(), index)?, roughness(&sample, embedding, index));
            let [predicted, target] = pair.map(|field| sobolev.transform(field, &transform));
            sobolev.mean_square(predicted, target);
            // The floor is for a field that is flat along this axis.
            weights.push(self.sobolev_weight / roughness.max(1e-4));
        }
        let weights = parameters.backend().tensor(weights.iter().copied(), weights.len()).or_device()?;
        let loss = Loss {
            parameters: parameters.clone(),
            embedding: embedding.clone(),
            sobolev: (Program::new(sobolev, parameters)?, weights),
            dissipativity: (Program::new(plain, parameters)?, self.dissipativity_weight),
            radius,
        };
        let mut constraints = Constraints::default();
        constraints.ball = Some(Ball {
            radius: (SHELL.1 * radius) as f32,
            softness: (SOFTNESS * radius) as f32,
            factor: CONTRACTION as f32,
        });
        Ok(Task { objective: Box::new(loss), embedding: embedding.clone(), constraints, first_frame: 0 })
    }
}

impl Fit for Mno {
    fn check(&self) -> Result<()> {
        settings::within("sobolev_weight", self.sobolev_weight, 0.0..=1e6)?;
        settings::within("dissipativity_weight", self.dissipativity_weight, 0.0..=1e6)?;
        self.operator.check()
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(Abilities::of(&[Ability::Delays, Ability::Noise, Ability::Steps, Ability::Batch]))
    }

    pfnn_nn::fit_by_trainee!();
}
