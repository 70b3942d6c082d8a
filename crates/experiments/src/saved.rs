use std::path::Path;

use pfnn_core::{Error, Result};
use pfnn_nn::ModelFile;

/// Reads a model file; [`Registry::load`](crate::Registry::load) turns it into a model.
pub fn read_model_file(path: &Path) -> Result<ModelFile> {
    let bytes = std::fs::read(path).map_err(|error| Error::file(path, error))?;
    ModelFile::from_bytes(&bytes).map_err(|error| Error::file(path, error))
}

/// Writes a model file, atomically.
pub fn write_model_file(path: &Path, file: &ModelFile) -> Result<()> {
    let bytes = file.to_bytes()?;
    pfnn_io::write_atomically(path, |temporary| std::fs::write(temporary, bytes))
}
