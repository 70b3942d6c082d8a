use std::{io::Read, path::Path};

use pfnn_assimilate::Filtered;
use pfnn_core::{
    Cancel, Dynamics, Error, Result, Seed, Steering, Trajectories,
    settings::{self, Overrides},
};
use pfnn_equations::{EquationsModel, Law};
use pfnn_io::{Arrangement, Format, Metadata};
use pfnn_nn::{Backend, Model, ModelFile};

use crate::Registry;

/// The entry of [`ModelFile::reading`] that is no setting.
const FORMAT: &str = "format";

/// The steps that a filter takes before each forecast that is scored on `data`. Short data keeps room for those.
pub(crate) fn filter_steps(data: &Trajectories) -> usize {
    (data.lengths().max().unwrap_or(0) / 8).min(50)
}

/// A model, with the file that stores it and what is known of its errors.
#[non_exhaustive]
pub struct Trained {
    /// What forecasts.
    pub model: Box<dyn Model>,
    /// What is saved.
    pub file: ModelFile,
    /// Asks its forecasts and its scoring to stop. It is that of the backend which it was trained or loaded on.
    pub cancel: Cancel,
}

impl Trained {
    /// Reads a model file, with some roll-out settings changed.
    pub fn load(path: &Path, registry: &Registry, rollout: &Overrides, backend: &Backend) -> Result<Self> {
        Self::restore(read_model_file(path)?, registry, rollout, backend)
    }

    /// The model in `file`, with some roll-out settings changed.
    pub fn restore(
        file: ModelFile,
        registry: &Registry,
        rollout: &Overrides,
        backend: &Backend,
    ) -> Result<Self> {
        Ok(Self { model: registry.load(&file, rollout, backend)?, file, cancel: backend.cancel().clone() })
    }

    /// `model`, which is this one on the grid of `data`, with its starts taken through its filter if it has one.
    pub(crate) fn with_filter<'a>(
        &'a self,
        model: &'a dyn Dynamics,
        data: &Trajectories,
    ) -> Option<Filtered<'a>> {
        Some(Filtered::new(model, self.file.filter.as_ref()?, filter_steps(data)))
    }

    /// What keeps each variable's sign, if it had only one in training and has that in `data` too.
    pub(crate) fn signs(&self, data: &Trajectories) -> Steering {
        let both = self.file.ranges.iter().zip(data.extremes());
        let extremes = both.map(|(range, (low, high))| (range.low.min(low), range.high.max(high)));
        let mut steering = Steering::default();
        steering.keep_signs(&Vec::from_iter(extremes));
        steering
    }

    /// The same, with the noise of its ensembles.
    pub(crate) fn ensemble_noise(&self, data: &Trajectories, seed: Seed) -> Result<Steering> {
        let mut steering = self.signs(data);
        steering.seed = seed;
        match (&self.file.filter, &self.file.calibration) {
            (Some(filter), _) => {
                steering.noise.clone_from(&filter.system_noise);
                steering.measurement_noise.clone_from(&filter.measurement_noise);
            }
            (None, Some(calibration)) => steering.noise.clone_from(&calibration.noise),
            (None, None) => {
                return Err(Error::Data(
                    "the model file holds no validation errors to set a spread from; make it with `pfnn train`".into(),
                ));
            }
        }
        Ok(steering)
    }

    /// The linear model that was fitted to the same data, if its file has one.
    pub fn linear(&self) -> Result<Option<Self>> {
        let backend = Backend::cpu().cancelled_by(self.cancel.clone());
        let restore =
            |file: &ModelFile| Self::restore(file.clone(), &Registry::default(), &Overrides::new(), &backend);
        self.file.linear.as_deref().map(restore).transpose()
    }

    /// Its equations, if it is a model of that kind. They are the system's law only if they have no [`Law::doubt`].
    pub fn law(&self) -> Option<Law> {
        (self.file.model == EquationsModel::NAME).then(|| self.file.findings_as().ok()).flatten()
    }

    /// [`Self::law`], unless that is only an approximation.
    pub fn found_law(&self) -> Option<Law> {
        self.law().filter(|law| law.doubt.is_none())
    }

    /// Writes the law that it has found as a system's file, atomically. Fails if it has found none.
    pub fn save_system(&self, path: &Path) -> Result<()> {
        if self.law().is_none() {
            let (name, wanted) = (&self.file.model, EquationsModel::NAME);
            return Err(Error::Unsuitable(format!(
                "`{name}` has no equations; option `model = {wanted}` finds them"
            )));
        }
        if !path.to_str().is_some_and(crate::system_file::is_system_file) {
            return Err(Error::file(path, "the name of a system's file must end in .toml"));
        }
        let text = EquationsModel::load(&self.file, &Overrides::new())?.to_system_file()?;
        pfnn_io::write_atomically(path, |temporary| std::fs::write(temporary, text))
    }

    /// Keeps the units and coordinates of the training data.
    pub fn remember(&mut self, metadata: &Metadata) {
        self.file.metadata = settings::to_overrides(metadata);
    }

    /// [`Self::remember`], with the unit of the time and the way that the file was read.
    pub fn remember_source(&mut self, source: &Arrangement) {
        if let Some((format, settings)) = source.reading() {
            self.file.reading = settings.given();
            self.file.reading.insert(FORMAT.into(), serde_json::json!(format));
        }
        self.remember(&source.metadata);
        self.file.time_unit = source.time_unit();
    }

    /// The settings that its training data was read with, if that had this `format`.
    pub(crate) fn reading_of(&self, format: Format) -> Option<Overrides> {
        let mut settings = self.file.reading.clone();
        (settings.remove(FORMAT)? == serde_json::json!(format)).then_some(settings)
    }

    /// A warning if the time of other data has another unit than that of the training data. It is no error, since a
    /// unit has more spellings than can be known.
    pub fn doubt_time_unit(&self, given: &Arrangement) -> Option<String> {
        let known = self.file.time_unit.as_ref()?;
        let unit = given.time_unit().filter(|unit| unit != known)?;
        let name = &given.clock.as_ref()?.name;
        Some(format!("the time `{name}` is in {unit}, but the model was trained on steps in {known}"))
    }

    /// Fails if other data's units or coordinates contradict those that are [remembered](Self::remember).
    pub fn check(&self, given: &Metadata) -> Result<()> {
        self.metadata()?.check(given)
    }

    pub(crate) fn metadata(&self) -> Result<Metadata> {
        settings::apply(Metadata::default(), &self.file.metadata)
    }

    /// What its training warned of, to be said again where its long-term behaviour is taken at its word.
    pub(crate) fn repeated_warnings(&self) -> Vec<String> {
        self.file.warnings.iter().map(|warning| format!("from its training: {warning}")).collect()
    }

    /// A warning for each input that is `held` outside the range of its training.
    pub(crate) fn doubt_held(&self, held: &[(String, f64)]) -> Vec<String> {
        let doubt = |(name, value): &(String, f64)| {
            let mut ranges = self.model.layout().variables.iter().zip(&self.file.ranges);
            let (_, range) =
                ranges.find(|(variable, range)| *variable == name && range.excess(*value) > 0.0)?;
            let [low, high] = [range.low, range.high].map(|end| pfnn_results::significant(end, 4));
            Some(format!(
                "`{name}` is held at {value}, but ran from {low} to {high} in training, so the model extrapolates"
            ))
        };
        held.iter().filter_map(doubt).collect()
    }

    /// Writes the model file, atomically.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_model_file(path, &self.file)
    }
}

/// Whether a file begins as a model's does, whatever its name: with the length of a JSON header, and that header.
pub fn is_model_file(path: &Path) -> bool {
    let mut first = [0; 9];
    let is_read =
        path.is_file() && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut first)).is_ok();
    is_read && first[4..] == *b"\0\0\0\0{"
}

/// Reads a model file, without building its model.
pub fn read_model_file(path: &Path) -> Result<ModelFile> {
    let bytes = std::fs::read(path).map_err(|error| Error::file(path, error))?;
    ModelFile::from_bytes(&bytes).map_err(|error| Error::file(path, error))
}

/// Writes a model file, atomically.
pub fn write_model_file(path: &Path, file: &ModelFile) -> Result<()> {
    let bytes = file.to_bytes()?;
    pfnn_io::write_atomically(path, |temporary| std::fs::write(temporary, bytes))
}
