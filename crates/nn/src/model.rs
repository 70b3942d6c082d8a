use candle_core::Tensor;
use pfnn_core::{
    Blocks, Dynamics, Error, Jacobian, Layout, Provenance, Result, Seed, Split, Trajectories,
    settings::{self, Overrides},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Backend, Checkpoints, History, ModelFile, Objective, Sampling};

/// What every model keeps of its training data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelInfo {
    /// What a frame holds.
    pub layout: Layout,
    /// The time between frames, if it is known.
    pub dt: Option<f64>,
    /// Each variable's mean.
    pub mean: Vec<f64>,
    /// Each variable's standard deviation, or 1 for a constant one.
    pub scale: Vec<f64>,
    /// The solver that made the data, if one of ours did.
    pub provenance: Option<Provenance>,
    /// The last few training frames, enough to start a roll-out without the data.
    pub last_frames: Vec<f64>,
}

impl ModelInfo {
    /// The description of `data`, with one last frame.
    pub fn of(data: &Trajectories) -> Self {
        let (mean, deviation) = data.moments();
        let scale =
            deviation.iter().map(|&deviation| if deviation > 0.0 { deviation } else { 1.0 }).collect();
        let (layout, provenance) = (data.layout().clone(), data.provenance.clone());
        Self { layout, dt: data.dt, mean, scale, provenance, last_frames: Vec::new() }.remembering(data, 1)
    }

    /// [`Self::of`], [`Self::remembering`] and [`Self::check`].
    pub fn checked(data: &Trajectories, history: usize) -> Result<Self> {
        let info = Self::of(data).remembering(data, history);
        info.check().map(|()| info)
    }

    /// Keeps the last `history` frames of the longest trajectory of `data`.
    pub fn remembering(self, data: &Trajectories, history: usize) -> Self {
        let (longest, len) = data.lengths().enumerate().max_by_key(|&(_, len)| len).unwrap_or_default();
        Self { last_frames: data.window(longest, len.saturating_sub(history)..len).to_vec(), ..self }
    }

    /// A size that the training data certainly reaches, which a short history need not show.
    pub fn usual_magnitude(&self) -> f64 {
        self.mean.iter().zip(&self.scale).map(|(mean, scale)| mean.abs() + scale).fold(0.0, f64::max)
    }

    /// Fails if the parts do not fit together, as in a damaged file.
    pub fn check(&self) -> Result<()> {
        self.layout.check()?;
        if self.mean.len() != self.layout.channels() || self.scale.len() != self.layout.channels() {
            return Err(Error::shape("normalisation", self.layout.channels(), self.mean.len()));
        }
        if !self.last_frames.len().is_multiple_of(self.layout.frame_len()) {
            return Err(Error::shape("the model's last frames", "whole frames", self.last_frames.len()));
        }
        if !self.scale.iter().all(|scale| scale.is_finite() && *scale > 0.0) {
            return Err(Error::Data(
                "the data's values are too large for their deviation to be computed; rescale them".into(),
            ));
        }
        Ok(())
    }
}

/// Trained [`Dynamics`] that owns its normalisation and can be saved.
pub trait Model: Dynamics {
    /// What it keeps of its training data.
    fn info(&self) -> &ModelInfo;

    /// The number of fitted values.
    fn parameter_count(&self) -> usize;

    /// Everything that is needed to load it again.
    fn to_file(&self) -> Result<ModelFile>;

    /// The eigenvalues of each named linear operator in the model.
    fn operator_eigenvalues(&self) -> Result<Vec<(&'static str, Eigenvalues)>> {
        Ok(Vec::new())
    }

    /// The steps for which a [cold start](pfnn_core::Start::Cold) follows a law of its own, if it does.
    fn relaxation_steps(&self) -> Option<usize> {
        None
    }

    /// The same model on a grid of another size, if its weights allow that. A local model keeps the spacing,
    /// and a spectral one the domain.
    fn on_grid(&self, points: &[usize]) -> Result<Box<dyn Model>> {
        let trained = format!("the grid {:?} that the model was trained on", self.layout().grid_shape());
        Err(Error::shape("grid", trained, format!("{points:?}")))
    }
}

/// Complex numbers, as (real, imaginary).
pub type Eigenvalues = Vec<[f64; 2]>;

/// The eigenvalues of a square `matrix`; none if the iteration fails.
pub fn eigenvalues(matrix: nalgebra::DMatrix<f64>) -> Eigenvalues {
    let limit = 100 * matrix.nrows();
    let schur = matrix.is_square().then(|| matrix.try_schur(1e-13, limit)).flatten();
    schur.map_or(Vec::new(), |schur| {
        schur.complex_eigenvalues().iter().map(|value| [value.re, value.im]).collect()
    })
}

/// News from a fit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Progress {
    /// Training has advanced.
    Step {
        /// Steps taken in this run.
        step: usize,
        /// Steps that it will take.
        steps: usize,
        /// The recent training loss.
        loss: f64,
        /// The latest validation loss.
        validation: Option<f64>,
    },
    /// Something was found in the data, or chosen from it.
    Note(String),
    /// The model may not be what the user hopes for.
    Warning(String),
}

/// A function of a step's loss and of its [`Parameters::gradients`](crate::Parameters::gradients).
pub type Watch<'a> = dyn Fn(&Tensor, &[Option<Tensor>]) + Sync + 'a;

/// What a fit needs besides settings and data.
#[derive(Clone)]
pub struct Context<'a> {
    /// The root of all its randomness.
    pub seed: Seed,
    /// Where networks run.
    pub backend: Backend,
    /// Receives news; libraries never print.
    pub progress: &'a (dyn Fn(Progress) + Sync),
    /// Sees the loss and the gradients of every training step, for checks.
    pub watch: Option<&'a Watch<'a>>,
    /// The true dynamics' Jacobian, for a loss that matches it.
    pub jacobian: Option<&'a dyn Jacobian>,
    /// All the training data, if the fit is given only its first block. Networks train on each in turn.
    pub blocks: Option<&'a dyn Blocks>,
    /// Where networks keep the state of their training, and go on from.
    pub checkpoints: Option<&'a dyn Checkpoints>,
}

impl Context<'_> {
    /// On the CPU, without news.
    pub fn quiet(seed: Seed) -> Self {
        Self {
            seed,
            backend: Backend::cpu(),
            progress: &|_| {},
            watch: None,
            jacobian: None,
            blocks: None,
            checkpoints: None,
        }
    }

    /// Passes on a [`Progress::Note`].
    pub fn note(&self, note: String) {
        (self.progress)(Progress::Note(note));
    }
}

/// The outcome of a [`Fit`].
pub struct Fitted {
    /// The model.
    pub model: Box<dyn Model>,
    /// Empty for a model in closed form.
    pub history: History,
}

/// A network before its training.
pub struct Untrained {
    /// Its loss, and with that its weights.
    pub objective: Box<dyn Objective>,
    /// The samples that the loss is of.
    pub sampling: Sampling,
}

/// Settings that can be fitted to data.
pub trait Fit: Send + Sync {
    /// Fails for a setting that is out of range. Cheap, so call it before making data.
    fn check(&self) -> Result<()>;

    /// Fits to `data.train`, choosing on `data.validation`.
    fn fit(&self, data: &Split, context: &Context) -> Result<Fitted>;

    /// The network that a fit to `data` would begin with, for those who study its training.
    fn untrained(&self, _data: &Trajectories, _: &Context) -> Result<Untrained> {
        Err(Error::Unsuitable("the model is fitted in closed form, so it has no training to study".into()))
    }
}

/// The settings that `file` was saved with, changed by `overrides`, which may name only the `changeable` ones.
pub fn restored_settings<T>(file: &ModelFile, overrides: &Overrides, changeable: &[&str]) -> Result<T>
where
    T: Fit + Default + Serialize + DeserializeOwned,
{
    match overrides.keys().find(|name| !changeable.contains(&name.as_str())) {
        Some(name) if changeable.is_empty() => Err(Error::Setting(format!(
            "unknown setting `{name}`; a trained `{}` has none to change",
            file.model
        ))),
        Some(name) => Err(settings::unknown("roll-out setting", name, changeable)),
        None => {
            let settings = settings::apply(settings::apply(T::default(), &file.settings)?, overrides)?;
            settings.check().map(|()| settings)
        }
    }
}
