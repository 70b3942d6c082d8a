//! What the baseline networks share: their training, and the trained model.

mod fno;
#[cfg(test)]
mod gradient_tests;
mod lstm;
mod mno;
mod node;
mod spectral;

use pfnn_core::{
    Error, Random, Result, Seed, Trajectories,
    settings::{self, Overrides},
};
use pfnn_learn::Abilities;
use pfnn_nn::{
    Backend, Batch, Constraints, Context, Embedding, Engine, Fit, Graph, Graphs, Model, ModelFile, ModelInfo,
    Objective, Parameters, Phase, Program, Sampling, Stabilised, Term, Trainable, Trainee, Training,
    Untrained, candle_core,
};

pub use self::{fno::Fno, lstm::Lstm, mno::Mno, node::NeuralOde};

/// A network's weights and its roll-out.
struct Blueprint {
    parameters: Parameters,
    embedding: Embedding,
    graphs: Graphs,
}

/// What a network is trained on: a pair of windows of `embedding`, one step apart.
struct Task {
    objective: Box<dyn Objective>,
    embedding: Embedding,
    /// What its roll-outs will obey.
    constraints: Constraints,
    /// The first frame of each trajectory that it is trained on.
    first_frame: usize,
}

/// The settings of a kind of network.
trait Architecture: Trainable {
    /// Whether its weights mean the same on a finer or coarser grid over the same domain.
    const ANY_RESOLUTION: bool;
    type Layers;

    /// The name that it is saved under.
    fn name(&self) -> &'static str;

    /// These settings with every size chosen for `data`.
    fn resolved(&self, data: &Trajectories) -> Self;

    /// The frames in a state, the training loop's settings and the input noise.
    fn common(&self) -> (usize, &Training, f64);

    /// The untrained network.
    fn build(
        &self,
        info: &ModelInfo,
        backend: &Backend,
        random: &mut Random,
    ) -> Result<(Self::Layers, Blueprint)>;

    fn task(
        &self,
        built: &(Self::Layers, Blueprint),
        info: &ModelInfo,
        data: &Trajectories,
        context: &Context,
    ) -> Result<Task>;
}

fn check_common(architecture: &impl Architecture) -> Result<()> {
    let (delays, training, noise) = architecture.common();
    settings::within("delays", delays, 1..=4096)?;
    settings::within("noise", noise, 0.0..=10.0)?;
    Training { batch: training.batch.max(1), ..training.clone() }.check()
}

fn trainee<A: Architecture>(
    architecture: &A,
    earlier: Option<&ModelFile>,
    data: &Trajectories,
    context: &Context,
) -> Result<Trainee> {
    architecture.check()?;
    let architecture = architecture.resolved(data);
    let (delays, training, noise) = architecture.common();
    let info = ModelInfo::checked(data, delays)?.scaled_like(earlier.map(|file| &file.info))?;
    let built = architecture.build(&info, &context.backend, &mut context.seed.derive("weights").random())?;
    let Task { objective, embedding, constraints, first_frame } =
        architecture.task(&built, &info, data, context)?;
    let phases = vec![Phase { frames: first_frame..usize::MAX, share: 1.0, favour_early: false }];
    let shifts = embedding.sites().axes().is_empty();
    let sampling = Sampling { embedding, horizon: 1, phases, shifts, overshoot: 0.0 };
    let mut file = ModelFile::new(architecture.name(), &info, &architecture);
    file.findings = settings::to_overrides(&constraints);
    Ok(Trainee::new(file, Untrained { objective, sampling }, training.clone(), noise))
}

macro_rules! trainable {
    ($($architecture:ty),*) => {$(
        impl Trainable for $architecture {
            type Model = Network;

            fn trainee(&self, earlier: Option<&ModelFile>, data: &Trajectories, context: &Context) -> Result<Trainee> {
                trainee(self, earlier, data, context)
            }

            fn restore(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Network> {
                Self::load(file, overrides, backend)
            }
        }
    )*};
}

trainable!(Fno, Lstm, Mno, NeuralOde);

/// The mean of the roots of a graph's losses.
struct MeanError(Program, Parameters);

impl MeanError {
    fn task(loss: Graph, parameters: &Parameters, embedding: Embedding) -> Result<Task> {
        let objective = Box::new(Self(Program::new(loss, parameters)?, parameters.clone()));
        Ok(Task { objective, embedding, constraints: Constraints::default(), first_frame: 0 })
    }
}

impl Objective for MeanError {
    fn parameters(&self) -> &Parameters {
        &self.1
    }

    fn terms(&mut self, batch: &Batch, _: &mut Random) -> candle_core::Result<Vec<Term>> {
        let value = self.0.root_mean_squares(&batch.windows)?.mean_all()?;
        Ok(vec![Term { name: "prediction", weight: 1.0, value }])
    }
}

type Load = fn(&ModelFile, &Overrides, &Backend) -> Result<Network>;

/// A trained [`Lstm`], [`Fno`], [`Mno`] or [`NeuralOde`].
pub struct Network {
    /// The file without the weights.
    header: ModelFile,
    abilities: Option<Abilities>,
    parameters: Parameters,
    engine: Engine,
    /// How to build it again, if it runs at any resolution.
    reload: Option<Load>,
}

impl Network {
    fn load<A: Architecture>(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Self> {
        let settings = Stabilised::<A>::restored(file, overrides, &[])?;
        let (_, Blueprint { parameters, embedding, graphs }) =
            settings.network.build(&file.info, backend, &mut Seed::default().random())?;
        parameters.load(file)?;
        let constraints = settings.stabilisers.active(&file.findings_as()?)?;
        let engine = Engine::new(&file.info, &embedding, &parameters, &graphs, &constraints)?;
        let reload = A::ANY_RESOLUTION.then_some(Self::load::<A> as Load);
        Ok(Self {
            header: settings.header(file),
            abilities: settings.abilities(),
            parameters,
            engine,
            reload,
        })
    }
}

pfnn_nn::dynamics_by_engine!(Network);

impl Model for Network {
    fn info(&self) -> &ModelInfo {
        &self.header.info
    }

    fn parameter_count(&self) -> usize {
        self.parameters.count()
    }

    fn to_file(&self) -> Result<ModelFile> {
        let mut file = self.header.clone();
        self.parameters.save(&mut file).map(|()| file)
    }

    fn abilities(&self) -> Option<Abilities> {
        self.abilities.clone()
    }

    fn on_grid(&self, points: &[usize]) -> Result<Box<dyn Model>> {
        let mut file = self.to_file()?;
        let trained = file.info.layout.grid_shape();
        let unfit = || Error::shape("grid", format!("{trained:?} as in training"), format!("{points:?}"));
        let reload = self.reload.filter(|_| points.len() == trained.len()).ok_or_else(unfit)?;
        for (axis, &points) in file.info.layout.grid.iter_mut().zip(points) {
            if let Some(period) = axis.symmetry.as_mut().filter(|period| **period > 1) {
                let scaled = period.saturating_mul(points);
                *period = Some(scaled / axis.points)
                    .filter(|&period| period > 1 && scaled.is_multiple_of(axis.points))
                    .ok_or_else(unfit)?;
            }
            axis.points = points;
        }
        // The same modes are empty, and a band counts in cycles a point.
        let mut found: Constraints = file.findings_as()?;
        for (cycles, (trained, points)) in found.band.iter_mut().zip(trained.iter().zip(points)) {
            *cycles *= *trained as f64 / *points as f64;
        }
        file.findings = settings::to_overrides(&found);
        (file.info.provenance, file.info.last_frames) = (None, Vec::new());
        file.info.check()?;
        Ok(Box::new(reload(&file, &Overrides::new(), self.parameters.backend())?))
    }
}
