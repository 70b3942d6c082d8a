//! A trained PFNN as [`Dynamics`].

use pfnn_core::{
    Dynamics, Error, Result, Seed,
    settings::{self, Overrides},
};
use pfnn_learn::Abilities;
use pfnn_nn::{
    Backend, Constraints, Eigenvalues, Engine, Fit, Model, ModelFile, ModelInfo, OrDevice, Weight,
    restored_settings,
};
use serde::{Deserialize, Serialize};

use crate::{
    Pfnn, PfnnPlus,
    network::Network,
    transient::{CONTRACTION, INVARIANT},
};

/// The settings that a model was made with.
#[derive(Clone, Debug)]
pub(crate) enum Recipe {
    Published(Pfnn),
    Plus(PfnnPlus),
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
pub struct Surrogate {
    recipe: Recipe,
    info: ModelInfo,
    network: Network,
    findings: Findings,
    engine: Engine,
    /// The name and settings of a model that is a special case of this one.
    alias: Option<(String, Overrides)>,
}

impl Recipe {
    fn reencode_every(&self) -> usize {
        match self {
            Self::Published(settings) => settings.reencode_every,
            Self::Plus(settings) => settings.reencode_every,
        }
    }

    /// Those of the `found` constraints that are switched on.
    fn active(&self, found: &Constraints) -> Constraints {
        let Self::Plus(settings) = self else { return Constraints::default() };
        let mut active = found.clone();
        active.conserved.retain(|_| settings.conserve_mean);
        active.band.retain(|_| settings.remove_empty_modes);
        active.bounds.retain(|_| settings.guard);
        active
    }
}

impl Surrogate {
    pub(crate) fn new(recipe: Recipe, info: ModelInfo, network: Network, findings: Findings) -> Result<Self> {
        findings.constraints.check(&info.layout)?;
        let learned = network.parameters.snapshot()?;
        if matches!(&recipe, Recipe::Published(settings) if settings.orthogonalize) {
            orthogonalize(&network)?;
        }
        let graphs = network.rollout(findings.transient, recipe.reencode_every());
        let constraints = recipe.active(&findings.constraints);
        let engine = Engine::new(&info, &network.embedding, &network.parameters, &graphs, &constraints)?;
        // The engine has its own copy, and a saved model keeps the operator that was learned.
        network.parameters.restore(&learned)?;
        Ok(Self { recipe, info, network, findings, engine, alias: None })
    }

    /// The same model, saved under the `name` and `settings` of a special case such as a Koopman auto-encoder.
    pub fn known_as(self, name: &str, settings: Overrides) -> Self {
        Self { alias: Some((name.into(), settings)), ..self }
    }

    /// Restores a saved [`Pfnn`]. `overrides` may change `reencode_every` and `orthogonalize`.
    pub fn load_published(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Self> {
        let settings = restored_settings(file, overrides, &["orthogonalize", "reencode_every"])?;
        Self::load(Recipe::Published(settings), file, backend)
    }

    /// Restores a saved [`PfnnPlus`]. `overrides` may change `reencode_every`, `conserve_mean`,
    /// `remove_empty_modes` and `guard`.
    pub fn load_plus(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Self> {
        let settings = restored_settings(
            file,
            overrides,
            &["conserve_mean", "guard", "reencode_every", "remove_empty_modes"],
        )?;
        Self::load(Recipe::Plus(settings), file, backend)
    }

    fn load(recipe: Recipe, file: &ModelFile, backend: &Backend) -> Result<Self> {
        let (findings, random): (Findings, _) = (file.findings_as()?, &mut Seed::default().random());
        let network = match &recipe {
            Recipe::Published(settings) => {
                settings.network(&file.info, findings.transient, backend, random)?.0
            }
            Recipe::Plus(settings) => settings.network(&file.info, findings.transient, backend, random)?,
        };
        network.parameters.load(file)?;
        Self::new(recipe, file.info.clone(), network, findings)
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

/// Replaces G_m by the orthogonal factor of its polar decomposition.
fn orthogonalize(network: &Network) -> Result<()> {
    let Weight::Matrix(id) = network.operator(INVARIANT) else { return Ok(()) };
    let (parameters, size) = (&network.parameters, network.latent);
    let factors = parameters
        .matrix(Weight::Matrix(id))?
        .try_svd(true, true, f64::EPSILON, 100 * size)
        .and_then(|svd| svd.u.zip(svd.v_t));
    let (left, right) =
        factors.ok_or_else(|| Error::Diverged("G_m has no singular value decomposition".into()))?;
    let nearest = parameters.backend().tensor((left * right).transpose().iter().copied(), (size, size));
    nearest.and_then(|nearest| parameters.var(id)?.set(&nearest)).or_device()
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
        let mut file = match (&self.alias, &self.recipe) {
            (Some((name, settings)), _) => ModelFile::new(name, &self.info, settings),
            (None, Recipe::Published(settings)) => ModelFile::new("pfnn", &self.info, settings),
            (None, Recipe::Plus(settings)) => ModelFile::new("pfnn-plus", &self.info, settings),
        };
        file.findings = settings::to_overrides(&self.findings);
        self.network.parameters.save(&mut file)?;
        Ok(file)
    }

    fn abilities(&self) -> Option<Abilities> {
        match &self.recipe {
            Recipe::Published(settings) => settings.abilities(),
            Recipe::Plus(settings) => settings.abilities(),
        }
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
        let (Recipe::Plus(settings), true) = (&self.recipe, points.len() == self.layout().grid.len()) else {
            return Err(Error::shape(
                "grid",
                format!("{:?}", self.layout().grid_shape()),
                format!("{points:?}"),
            ));
        };
        let mut file = self.to_file()?;
        for (axis, &points) in file.info.layout.grid.iter_mut().zip(points) {
            settings.check_resized(axis, points)?;
            (axis.length, axis.points) = (axis.spacing().map(|spacing| spacing * points as f64), points);
        }
        (file.info.provenance, file.info.last_frames) = (None, Vec::new());
        file.info.check()?;
        Ok(Box::new(Self::load(self.recipe.clone(), &file, self.network.parameters.backend())?))
    }
}
