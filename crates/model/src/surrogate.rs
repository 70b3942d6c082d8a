//! A trained PFNN as [`Dynamics`].

use std::sync::OnceLock;

use candle_core::Tensor;
use pfnn_core::{
    Dynamics, Error, Random, Result, Seed,
    settings::{self, Overrides},
};
use pfnn_learn::Abilities;
use pfnn_nn::{
    Backend, Constraints, Eigenvalues, Engine, Model, ModelFile, ModelInfo, OrDevice, Parameters,
    Stabilisers, StepModule, Weight, candle_nn::Module,
};
use serde::{Deserialize, Serialize};

use crate::{
    network::Network,
    transient::{CONTRACTION, INVARIANT},
};

/// What a [`Surrogate`] needs to know of the settings that it was made with.
pub(crate) struct Header {
    /// The name that it is saved under.
    pub name: String,
    /// The settings that are saved with it.
    pub settings: Overrides,
    pub abilities: Option<Abilities>,
    pub rollout: RolloutOptions,
    /// `None` if the model is tied to the grid that it was trained on.
    pub on_grid: Option<Box<OnGrid>>,
}

/// Rebuilds a saved model on a grid with these numbers of points, one for each of its axes.
pub(crate) type OnGrid = dyn Fn(ModelFile, &[usize], &Backend) -> Result<Surrogate> + Send + Sync;

/// The settings that change a roll-out without changing the weights.
pub(crate) struct RolloutOptions {
    /// The state is encoded afresh every this many steps; 0 is never.
    pub reencode_every: usize,
    /// Whether G_m is replaced by the nearest orthogonal matrix.
    pub orthogonalize: bool,
    /// Which of the constraints that were found in the data a roll-out obeys.
    pub stabilisers: Stabilisers,
}

/// What was found in the training data.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    /// The steps for which a cold roll-out uses G_c.
    pub transient: usize,
    #[serde(flatten)]
    pub constraints: Constraints,
}

/// A trained PFNN of either kind.
///
/// Its state is the standardised window, followed by the latent vector unless every step re-encodes.
/// From a [cold start](pfnn_core::Start::Cold) it uses G_c for the length of the transient, and G_m after that.
///
/// It is also a candle-nn [`Module`], which takes one step on the attractor; [`StepModule`] gives the shapes.
pub struct Surrogate {
    header: Header,
    info: ModelInfo,
    network: Network,
    findings: Findings,
    engine: Engine,
    /// Made when it is first used.
    module: OnceLock<Result<StepModule>>,
}

impl Surrogate {
    fn new(header: Header, info: ModelInfo, network: Network, findings: Findings) -> Result<Self> {
        findings.constraints.check(&info.layout)?;
        let graphs = network.rollout(findings.transient, header.rollout.reencode_every);
        let constraints = header.rollout.stabilisers.active(&findings.constraints)?;
        let parameters = rollout_parameters(&network, &header.rollout)?;
        let engine = Engine::new(&info, &network.embedding, &parameters, &graphs, &constraints)?;
        Ok(Self { header, info, network, findings, engine, module: OnceLock::new() })
    }

    fn step_module(&self) -> Result<StepModule> {
        let Self { header, info, network, findings, .. } = self;
        let constraints = header.rollout.stabilisers.active(&findings.constraints)?;
        let parameters = rollout_parameters(network, &header.rollout)?;
        StepModule::new(info, &network.embedding, &parameters, network.rollout(0, 1).step, &constraints)
    }

    /// The same model, saved under the `name` and `settings` of a special case such as a Koopman auto-encoder.
    pub fn known_as(self, name: &str, settings: Overrides) -> Self {
        Self { header: Header { name: name.into(), settings, ..self.header }, ..self }
    }

    /// Restores `file` into the network that `untrained` builds for a transient of so many frames.
    pub(crate) fn load(
        header: Header,
        file: &ModelFile,
        untrained: impl FnOnce(usize, &mut Random) -> Result<Network>,
    ) -> Result<Self> {
        let findings: Findings = file.findings_as()?;
        let network = untrained(findings.transient, &mut Seed::default().random())?;
        network.parameters.load(file)?;
        Self::new(header, file.info.clone(), network, findings)
    }

    /// G_m, row-major, as it acts on column vectors.
    pub fn invariant_operator(&self) -> Result<Vec<f64>> {
        self.operator(INVARIANT)
    }

    /// G_c in the same form; G_m if the model has no contraction of its own.
    pub fn contraction_operator(&self) -> Result<Vec<f64>> {
        self.operator(CONTRACTION)
    }

    fn operator(&self, phase: usize) -> Result<Vec<f64>> {
        // The stored matrix acts on rows and is held by columns: the two transposes cancel.
        Ok(self.network.parameters.matrix(self.network.operator(phase))?.as_slice().to_vec())
    }
}

/// The weights that a roll-out uses. If it is asked for, G_m is the orthogonal factor of its polar decomposition there,
/// while a saved model keeps the operator that was learned.
fn rollout_parameters(network: &Network, options: &RolloutOptions) -> Result<Parameters> {
    let (true, Weight::Matrix(id)) = (options.orthogonalize, network.operator(INVARIANT)) else {
        return Ok(network.parameters.clone());
    };
    let parameters = network.parameters.copied()?;
    let size = network.latent;
    let factors = parameters
        .matrix(Weight::Matrix(id))?
        .try_svd(true, true, f64::EPSILON, 100 * size)
        .and_then(|svd| svd.u.zip(svd.v_t));
    let (left, right) =
        factors.ok_or_else(|| Error::Diverged("G_m has no singular value decomposition".into()))?;
    let nearest = parameters.backend().tensor((left * right).transpose().iter().copied(), (size, size));
    nearest.and_then(|nearest| parameters.var(id)?.set(&nearest)).or_device()?;
    Ok(parameters)
}

impl Module for Surrogate {
    fn forward(&self, history: &Tensor) -> candle_core::Result<Tensor> {
        let module = self.module.get_or_init(|| self.step_module());
        module.as_ref().map_err(candle_core::Error::msg)?.forward(history)
    }
}

pfnn_nn::dynamics_by_engine!(Surrogate);

impl Model for Surrogate {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn parameter_count(&self) -> usize {
        self.network.parameters.count()
    }

    fn to_file(&self) -> Result<ModelFile> {
        let mut file = ModelFile::new(&self.header.name, &self.info, &self.header.settings);
        file.findings = settings::to_overrides(&self.findings);
        self.network.parameters.save(&mut file)?;
        Ok(file)
    }

    fn abilities(&self) -> Option<Abilities> {
        self.header.abilities.clone()
    }

    fn operator_eigenvalues(&self) -> Result<Vec<(&'static str, Eigenvalues)>> {
        let named = ["invariant", "contraction"].into_iter().zip(&self.network.operators);
        named
            .map(|(name, &operator)| {
                Ok((name, pfnn_nn::eigenvalues(self.network.parameters.matrix(operator)?)))
            })
            .collect()
    }

    fn relaxation_steps(&self) -> Option<usize> {
        (self.network.operators.len() > 1).then_some(self.findings.transient)
    }

    fn on_grid(&self, points: &[usize]) -> Result<Box<dyn Model>> {
        match &self.header.on_grid {
            Some(rebuild) if points.len() == self.layout().grid.len() => {
                Ok(Box::new(rebuild(self.to_file()?, points, self.network.parameters.backend())?))
            }
            _ => {
                Err(Error::shape("grid", format!("{:?}", self.layout().grid_shape()), format!("{points:?}")))
            }
        }
    }
}
