//! A trained PFNN as [`Dynamics`].

mod device;
mod host;

use pfnn_core::{
    Dynamics, Error, Layout, Precision, Result, Seed, Start, States,
    settings::{self, Overrides},
};
use pfnn_nn::{Backend, Fit, Graph, Model, ModelFile, ModelInfo, OrDevice, Program, Weight};
use serde::{Deserialize, Serialize};

use self::{device::DeviceEngine, host::HostEngine};
use crate::{
    Pfnn, PfnnPlus,
    constraints::Constraints,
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
/// From a [`Start::Cold`] it uses G_c for the length of the transient, and G_m after that.
pub struct Surrogate {
    recipe: Recipe,
    info: ModelInfo,
    network: Network,
    findings: Findings,
    engine: Engine,
}

enum Engine {
    Host(HostEngine),
    Device(DeviceEngine),
}

/// The programs of a roll-out, compiled for one engine.
struct Programs<P> {
    /// Window to latent vector; absent if the state has no latent part.
    encode: Option<P>,
    /// For each operator: window to frame, or else latent vector to frame and latent vector.
    steps: Vec<P>,
}

impl<P> Programs<P> {
    fn new(network: &Network, carries_latent: bool, compile: fn(&Program) -> Result<P>) -> Result<Self> {
        let compile = |graph: Graph| compile(&Program::new(graph, &network.parameters)?);
        let encoding = || {
            let mut graph = network.graph();
            let window = graph.input(network.embedding.window_width());
            let latent = network.encode(&mut graph, window);
            (graph, latent)
        };
        let step = |&operator: &Weight| {
            let (mut graph, latent) = if carries_latent {
                let mut graph = network.graph();
                let latent = graph.input(network.latent);
                (graph, latent)
            } else {
                encoding()
            };
            let next = network.multiply(&mut graph, latent, operator);
            let frame = network.decode(&mut graph, next);
            graph.output(frame);
            if carries_latent {
                graph.output(next);
            }
            compile(graph)
        };
        let encode = carries_latent.then(encoding).map(|(mut graph, latent)| {
            graph.output(latent);
            compile(graph)
        });
        Ok(Self {
            encode: encode.transpose()?,
            steps: network.operators.iter().map(step).collect::<Result<_>>()?,
        })
    }
}

/// What one step of a roll-out does.
#[derive(Clone, Copy)]
struct Step {
    reencode: bool,
    operator: usize,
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
        fn if_on<T: Clone>(on: bool, list: &[T]) -> Vec<T> {
            if on { list.to_vec() } else { Vec::new() }
        }
        Constraints {
            conserved: if_on(settings.conserve_mean, &found.conserved),
            band: if_on(settings.remove_empty_modes, &found.band),
            bounds: if_on(settings.guard, &found.bounds),
        }
    }
}

/// `stored` settings with `overrides`, which may name only the `changeable` ones.
fn restored<T: Fit + Default + Serialize + serde::de::DeserializeOwned>(
    stored: &Overrides,
    overrides: &Overrides,
    changeable: &[&str],
) -> Result<T> {
    if let Some(name) = overrides.keys().find(|name| !changeable.contains(&name.as_str())) {
        return Err(settings::unknown("roll-out setting", name, changeable));
    }
    let settings = settings::apply(settings::apply(T::default(), stored)?, overrides)?;
    settings.check().map(|()| settings)
}

impl Surrogate {
    pub(crate) fn new(recipe: Recipe, info: ModelInfo, network: Network, findings: Findings) -> Result<Self> {
        findings.constraints.check(&info.layout)?;
        if matches!(&recipe, Recipe::Published(settings) if settings.orthogonalize) {
            orthogonalize(&network)?;
        }
        let (constraints, carries_latent) =
            (recipe.active(&findings.constraints), recipe.reencode_every() != 1);
        let engine = if network.parameters.backend().is_fused() {
            Engine::Host(HostEngine::new(
                &network,
                Programs::new(&network, carries_latent, Program::pack)?,
                &constraints,
            ))
        } else {
            let programs = Programs::new(&network, carries_latent, Program::freeze)?;
            Engine::Device(DeviceEngine::new(&network, programs, &constraints).or_device()?)
        };
        Ok(Self { recipe, info, network, findings, engine })
    }

    /// Restores a saved [`Pfnn`]. `overrides` may change `reencode_every` and `orthogonalize`.
    pub fn load_published(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Self> {
        let settings = restored(&file.settings, overrides, &["orthogonalize", "reencode_every"])?;
        Self::load(Recipe::Published(settings), file, backend)
    }

    /// Restores a saved [`PfnnPlus`]. `overrides` may change `reencode_every`, `conserve_mean`,
    /// `remove_empty_modes` and `guard`.
    pub fn load_plus(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Self> {
        let settings = restored(
            &file.settings,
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

    fn latent_len(&self) -> usize {
        if self.recipe.reencode_every() == 1 {
            0
        } else {
            self.network.embedding.sites().count() * self.network.latent
        }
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

impl Dynamics for Surrogate {
    fn layout(&self) -> &Layout {
        &self.info.layout
    }

    fn dt(&self) -> Option<f64> {
        self.info.dt
    }

    fn state_len(&self) -> usize {
        self.network.embedding.window_len() + self.latent_len()
    }

    fn history(&self) -> usize {
        self.network.embedding.delays()
    }

    fn precision(&self) -> Precision {
        self.network.parameters.backend().precision()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        let windows = self.network.embedding.windows(history)?;
        if self.latent_len() == 0 {
            return States::new(windows, self.state_len());
        }
        let latents = match &self.engine {
            Engine::Host(engine) => engine.encode(&windows),
            Engine::Device(engine) => engine.encode(&windows).or_device()?,
        };
        let parts = windows
            .chunks_exact(self.network.embedding.window_len())
            .zip(latents.chunks_exact(self.latent_len()));
        States::new(parts.flat_map(|(window, latent)| [window, latent].concat()).collect(), self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let (every, has_contraction) = (self.recipe.reencode_every(), self.network.operators.len() > 1);
        let cold_until =
            if states.start == Start::Cold && has_contraction { self.findings.transient } else { 0 };
        let schedule = (states.steps..states.steps.saturating_add(steps)).map(move |step| Step {
            reencode: crate::network::reencodes(every, step),
            operator: if step < cold_until { CONTRACTION } else { INVARIANT },
        });
        states.guarded += match &self.engine {
            Engine::Host(engine) => {
                let group = engine.group_size(states.members());
                engine.advance(states.begin_advance(self, steps, frames, group)?, schedule)
            }
            Engine::Device(engine) => {
                let groups = states.begin_advance(self, steps, frames, usize::MAX)?;
                let advance = |group| engine.advance(group, self.state_len(), schedule.clone()).or_device();
                groups.into_iter().map(advance).sum::<Result<usize>>()?
            }
        };
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        Ok(self.network.embedding.observe(states))
    }
}

impl Model for Surrogate {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn parameter_count(&self) -> usize {
        self.network.parameters.count()
    }

    fn to_file(&self) -> Result<ModelFile> {
        let mut file = match &self.recipe {
            Recipe::Published(settings) => ModelFile::new("pfnn", &self.info, settings),
            Recipe::Plus(settings) => ModelFile::new("pfnn-plus", &self.info, settings),
        };
        file.findings = settings::to_overrides(&self.findings);
        self.network.parameters.save(&mut file)?;
        Ok(file)
    }

    fn operator_eigenvalues(&self) -> Result<Vec<(&'static str, Vec<[f64; 2]>)>> {
        let named = ["invariant", "contraction"].into_iter().zip(&self.network.operators);
        named
            .map(|(name, &operator)| {
                Ok((name, pfnn_nn::eigenvalues(self.network.parameters.matrix(operator)?)))
            })
            .collect()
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
