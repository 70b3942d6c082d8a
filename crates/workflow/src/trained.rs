use std::path::Path;

use pfnn_core::{
    Cancel, Error, Result,
    settings::{self, Overrides},
};
use pfnn_io::Metadata;
use pfnn_nn::{Backend, Model, ModelFile};

use crate::Registry;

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

    /// Keeps the units and coordinates of the training data.
    pub fn remember(&mut self, metadata: &Metadata) {
        self.file.metadata = settings::to_overrides(metadata);
    }

    /// Fails if other data's units or coordinates contradict those that are [remembered](Self::remember).
    pub fn check(&self, given: &Metadata) -> Result<()> {
        settings::apply(Metadata::default(), &self.file.metadata)?.check(given)
    }

    /// Writes the model file, atomically.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_model_file(path, &self.file)
    }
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
