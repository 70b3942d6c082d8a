use std::{path::Path, sync::Arc};

use pfnn_chaos::Diagnosis;
use pfnn_core::{
    Cancel, Result, Seed,
    settings::{self, Overrides},
};
use pfnn_learn::{Event, Listener, Progress};
use pfnn_nn::{Backend, Context, Fit};
use pfnn_workflow::{
    Comparing, Comparison, DiagnosisRun, Learning, ParameterSweep, Registry, Swept, Trained, TrainingRun,
};
use serde::Serialize;

use crate::{Data, Model, reporter::Reporter};

/// The surroundings of the work. The default has the built-in models and systems, the CPU and seed 0.
#[derive(Clone)]
pub struct Session {
    registry: Arc<Registry>,
    backend: Backend,
    seed: Seed,
    reporter: Reporter,
}

impl Default for Session {
    fn default() -> Self {
        Self {
            registry: Arc::default(),
            backend: Backend::cpu(),
            seed: Seed(0),
            reporter: Reporter::default(),
        }
    }
}

impl Session {
    /// With the models and systems of `registry`, which may hold your own.
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry: Arc::new(registry), ..self }
    }

    /// With networks on `cpu`, `cuda`, `cuda:N` or `metal`.
    pub fn device(self, name: &str) -> Result<Self> {
        Ok(Self { backend: Backend::open(name)?.cancelled_by(self.backend.cancel().clone()), ..self })
    }

    /// With this seed for weights, batches, initial states and ensembles.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Seed(seed), ..self }
    }

    /// With a function that hears the steps, notes and warnings of all work.
    pub fn on_progress(self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { reporter: Reporter(Arc::new(listener)), ..self }
    }

    /// With work, also that of its models, that stops when `cancel` is requested.
    pub fn cancelled_by(self, cancel: Cancel) -> Self {
        Self { backend: self.backend.cancelled_by(cancel), ..self }
    }

    /// Trajectories of a named `system`, such as `lorenz63` or a TOML file, from random initial states.
    pub fn simulate(&self, system: &str, trajectories: usize, frames: usize) -> Result<Data> {
        let mut built = self.registry.system(system, &Overrides::new())?;
        built.cancel = self.backend.cancel().clone();
        built.simulate(trajectories, frames, self.seed)?.try_into()
    }

    /// Fits the named `model`. Its delays, transient, ridge and noise are chosen from the data.
    pub fn train(&self, data: &Data, model: &str) -> Result<Model> {
        self.learn(data, &Learning { model: model.into(), ..Learning::default() })
    }

    /// [`Self::train`] with typed `settings`. A field that has its default value counts as not set, and so may be
    /// chosen from the data. To hold such a field at its default, name it in [`Self::learn`].
    pub fn train_with<T: Fit + Serialize + 'static>(&self, data: &Data, settings: T) -> Result<Model> {
        settings.check()?;
        let kind = self.registry.model_of::<T>()?;
        let defaults = kind.configured(&Overrides::new())?.settings;
        let mut changed = settings::to_overrides(&settings);
        changed.retain(|name, value| defaults.get(name) != Some(value));
        self.learn(data, &Learning { model: kind.name().into(), settings: changed, ..Learning::default() })
    }

    /// [`Self::train`] with settings by name, as the command's `--set` gives them, and a share for validation.
    pub fn learn(&self, data: &Data, learning: &Learning) -> Result<Model> {
        self.run(data, &learning.clone().into())
    }

    /// Trains an `earlier` network further on `data`.
    pub fn train_from(&self, earlier: &Model, data: &Data) -> Result<Model> {
        self.run(
            data,
            &TrainingRun::from_model(earlier.trained.file.clone(), Overrides::new(), &self.registry)?,
        )
    }

    /// Any training that the command can do.
    pub fn run(&self, data: &Data, training: &TrainingRun) -> Result<Model> {
        let (trained, _) = training.run_files(&self.registry, &data.0, &self.context(&*self.reporter.0))?;
        Ok(self.model(trained))
    }

    /// Reads a model file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        let trained = Trained::load(path.as_ref(), &self.registry, &Overrides::new(), &self.backend)?;
        Ok(self.model(trained))
    }

    /// Trains several models, ranks them on the end of `data`, and says which to use.
    pub fn compare(&self, data: &Data, comparing: &Comparing) -> Result<Comparison> {
        let hear = &*self.reporter.0;
        data.0.warn_if_sampled(hear);
        let news = |model: &str, event| match event {
            Event::Fit(Progress::Note(note)) | Event::Finished(note) => {
                hear(Progress::Note(format!("{model}: {note}")));
            }
            Event::Fit(Progress::Warning(warning)) => hear(Progress::Warning(format!("{model}: {warning}"))),
            Event::Fit(step) => hear(step),
            _ => {}
        };
        comparing.run(&self.registry, data.trajectories(), &self.context(hear), &news, &mut |_, _| Ok(()))
    }

    /// Says whether `data` is chaotic, and why. Its transient and its outliers are left out.
    pub fn diagnose(&self, data: &Data) -> Result<Diagnosis> {
        DiagnosisRun::default().run(&self.registry, &data.0, &self.context(&*self.reporter.0), &|_| {})
    }

    /// Follows the attractor of a named `system` while one of its parameters changes.
    pub fn sweep(&self, system: &str, request: &ParameterSweep) -> Result<Swept> {
        request.of_system(&self.registry, system, &Overrides::new(), self.backend.cancel(), &|_| {})
    }

    fn context<'a>(&self, progress: &'a Listener<'a>) -> Context<'a> {
        Context { backend: self.backend.clone(), progress, ..Context::quiet(self.seed) }
    }

    fn model(&self, trained: Trained) -> Model {
        Model { trained, registry: self.registry.clone(), seed: self.seed, reporter: self.reporter.clone() }
    }
}
