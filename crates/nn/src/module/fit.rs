use pfnn_core::{
    Error, Layout, Result, Seed, Trajectories,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Ability, Embedding, ModelFile, ModelInfo};
use serde::{Deserialize, Serialize};

use super::{
    architecture::{Architecture, Window},
    model::ModuleModel,
    network::Network,
    variables::Variables,
};
use crate::{
    backend::{Backend, OrDevice},
    graph::Parameters,
    train::{
        Context, Fit, Method, Phase, Sampling, Stabilised, Trainable, Trainee, Training, Untrained,
        gradient_errors,
    },
};

/// Trains any candle-nn [`Module`](candle_nn::Module) on the error of one step. The result is a model like the built-in
/// ones: it can be [`Stabilised`], saved, rolled out and scored, on any device.
///
/// ```
/// use pfnn_core::{Dynamics, Layout, Seed, Split, Trajectories, roll_out};
/// use pfnn_nn::candle_nn::{self, Module, VarBuilder};
/// use pfnn_nn::{Architecture, Backend, Context, Fit, ModuleFit, Trainable, Window, candle_core};
///
/// #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Perceptron {
///     width: usize,
/// }
///
/// impl Architecture for Perceptron {
///     const NAME: &str = "perceptron";
///
///     fn build(&self, window: &Window, variables: VarBuilder) -> candle_core::Result<Box<dyn Module + Send + Sync>> {
///         let hidden = candle_nn::linear(window.inputs(), self.width, variables.pp("hidden"))?;
///         let out = candle_nn::linear(self.width, window.outputs(), variables.pp("out"))?;
///         Ok(Box::new(candle_nn::func(move |x| x.apply(&hidden)?.tanh()?.apply(&out))))
///     }
/// }
///
/// let circle = (0..400).flat_map(|step| <[f64; 2]>::from((0.1 * step as f64).sin_cos())).collect();
/// let data = Trajectories::new(Layout::new(vec![], &["x", "y"]), vec![circle], Some(0.1))?;
/// let mut settings = ModuleFit::new(Perceptron { width: 16 });
/// settings.training.steps = 400;
///
/// // Some of Candle's layers drop or distort gradients without a word, so check them first.
/// for (name, error) in settings.gradient_errors(data.layout(), &Backend::cpu())? {
///     assert!(error < 1e-3, "{name}");
/// }
/// let file = settings.fit(&Split::new(&data, 0.1)?, &Context::quiet(Seed(0)))?.model.to_file()?;
/// let model = ModuleFit::<Perceptron>::restore(&file, &Default::default(), &Backend::cpu())?;
/// let next = roll_out(&model, &mut model.lift(&data.endings(1)?)?, 1, f64::MAX)?.frames;
/// assert!((next.series()[0][0] - 40f64.sin()).abs() < 0.01);
/// # Ok::<(), pfnn_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModuleFit<A> {
    /// The network.
    #[serde(flatten)]
    pub architecture: A,
    /// Frames in the state.
    pub delays: usize,
    /// Gaussian noise on the inputs, in deviations.
    pub noise: f64,
    /// The training loop's settings. Here a `batch` of 0 stands for about 512 sites, or 128 vectors.
    #[serde(flatten)]
    pub training: Training,
}

impl<A: Architecture> Default for ModuleFit<A> {
    fn default() -> Self {
        Self::new(A::default())
    }
}

impl<A: Architecture> ModuleFit<A> {
    /// With the usual training.
    pub fn new(architecture: A) -> Self {
        let training =
            Training { batch: 0, optimizer: Method::Soap, learning_rate: 3e-3, ..Training::default() };
        Self { architecture, delays: 1, noise: 0.0, training }
    }

    /// For each variable, how far its gradient on `backend` is from finite differences in `f64`, relative to its size.
    /// Rounding explains up to about 0.001.
    pub fn gradient_errors(&self, layout: &Layout, backend: &Backend) -> Result<Vec<(String, f64)>> {
        self.check()?;
        layout.check()?;
        let frames = Seed::default().random().normals(2 * layout.frame_len());
        let info = ModelInfo::of(&Trajectories::new(layout.clone(), vec![frames], None)?);
        let disturbed = |backend: &Backend| {
            let network = self.untrained_network(&info, backend, Seed(1))?;
            // A layer that starts at zero would hide the gradients of those before it.
            let mut random = Seed(2).random();
            for (_, var) in network.parameters.named() {
                let offset =
                    backend.tensor((0..var.elem_count()).map(|_| 0.1 * random.normal()), var.shape());
                (var.detach() + offset).and_then(|moved| var.set(&moved)).or_device()?;
            }
            Ok::<_, Error>(network)
        };
        let (checked, exact) = (disturbed(backend)?, disturbed(&Backend::reference())?);
        let loss = |network: &Network| network.error_on_noise(Seed(3).random());
        let gradients = loss(&checked).and_then(|loss| checked.parameters.gradients(&loss)).or_device()?;
        gradient_errors(&exact.parameters, &gradients, || loss(&exact)).or_device()
    }

    fn untrained_network(&self, info: &ModelInfo, backend: &Backend, seed: Seed) -> Result<Network> {
        let architecture = self.architecture.resolved(&info.layout);
        let embedding = Embedding::patched(info, self.delays, architecture.patch())?;
        let variables = Variables::new(Parameters::new(backend), seed.random(), true);
        Network::new(&architecture, Window { embedding, backend: backend.clone() }, variables)
    }
}

/// Fails if `network` has nothing to train, and warns of variables that no gradient reaches.
fn check_gradients_arrive(network: &Network, context: &Context) -> Result<()> {
    let loss = network.error_on_noise(Seed::default().random());
    let gradients = loss.and_then(|loss| network.parameters.gradients(&loss)).or_device()?;
    let named = network.parameters.named().iter().zip(&gradients);
    let unreached: Vec<_> =
        named.filter(|(_, gradient)| gradient.is_none()).map(|((name, _), _)| &**name).collect();
    if unreached.len() == gradients.len() {
        return Err(Error::Setting("no gradient reaches any variable of the module's `VarBuilder`".into()));
    }
    if !unreached.is_empty() {
        context.warn(format!(
            "no gradient reaches `{}`, which will not be trained; Candle's fused layer norms and softmax drop gradients",
            unreached.join("`, `")
        ));
    }
    Ok(())
}

impl<A: Architecture> Trainable for ModuleFit<A> {
    type Model = ModuleModel;

    fn trainee(
        &self,
        earlier: Option<&ModelFile>,
        data: &Trajectories,
        context: &Context,
    ) -> Result<Trainee> {
        self.check()?;
        let info = ModelInfo::checked(data, self.delays)?.scaled_like(earlier.map(|file| &file.info))?;
        let network = self.untrained_network(&info, &context.backend, context.seed.derive("weights"))?;
        check_gradients_arrive(&network, context)?;
        let embedding = network.window.embedding.clone();
        let mut resolved = Self { architecture: self.architecture.resolved(&info.layout), ..self.clone() };
        if resolved.training.batch == 0 {
            resolved.training.batch = (512 / embedding.sites().count()).clamp(2, 128);
        }
        let phases = vec![Phase { frames: 0..usize::MAX, share: 1.0, favour_early: false }];
        let sampling = Sampling { embedding, horizon: 1, phases, shifts: true, overshoot: 0.0 };
        let untrained = Untrained { objective: Box::new(network), sampling };
        Ok(Trainee::new(ModelFile::new(A::NAME, &info, &resolved), untrained, resolved.training, self.noise))
    }

    /// `overrides` may change the stabilisers of roll-outs.
    fn restore(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<ModuleModel> {
        let settings = Stabilised::<Self>::restored(file, overrides, &[])?;
        let Network { window, parameters, .. } =
            settings.network.untrained_network(&file.info, backend, Seed::default())?;
        parameters.load(file)?;
        // Built again without gradients, or a roll-out would keep every step's values for a backward pass.
        let variables = Variables::new(parameters, Seed::default().random(), false);
        let network =
            Network::new(&settings.network.architecture.resolved(&file.info.layout), window, variables)?;
        let constraints = settings.stabilisers.active(&file.findings_as()?)?;
        ModuleModel::new(settings.header(file), settings.abilities(), network, &constraints)
    }
}

impl<A: Architecture> Fit for ModuleFit<A> {
    fn check(&self) -> Result<()> {
        settings::within("delays", self.delays, 1..=4096)?;
        settings::within("noise", self.noise, 0.0..=10.0)?;
        Training { batch: self.training.batch.max(1), ..self.training.clone() }.check()?;
        self.architecture.check()
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(Abilities::of(&[Ability::Delays, Ability::Noise, Ability::Steps, Ability::Batch]))
    }

    crate::fit_by_trainee!();
}
