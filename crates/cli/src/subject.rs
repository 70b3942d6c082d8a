//! An argument that names a system or a model.

use std::path::{Path, PathBuf};

use pfnn_core::{Error, Result};
use pfnn_learn::ModelFile;
use pfnn_workflow::{Registry, is_model_file, read_model_file};

/// The model that a `subject` names, which is no system. If the file is none, the error has this `advice` for data.
pub fn read_model(subject: &str, registry: &Registry, advice: &str) -> Result<ModelFile> {
    let path = Path::new(subject);
    if !path.exists() {
        let systems = Vec::from_iter(registry.system_names()).join(", ");
        return Err(Error::Setting(format!(
            "`{subject}` is neither a file nor a system; the systems are {systems}"
        )));
    }
    read_model_file(path).map_err(|error| match is_model_file(path) {
        true => error,
        false => Error::Data(format!("{error}; if it is data, {advice}")),
    })
}

/// Fails if the `model` is none, but one of the files of `data` is.
pub fn check_order(model: &Path, data: &[PathBuf]) -> Result<()> {
    if model.is_file()
        && !is_model_file(model)
        && let Some(path) = data.iter().find(|path| is_model_file(path))
    {
        return Err(Error::Data(format!("{} is a model, and must come before the data", path.display())));
    }
    Ok(())
}
