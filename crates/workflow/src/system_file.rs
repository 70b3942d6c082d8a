//! Systems that are named by their file.

use std::{io::Read, path::Path};

use pfnn_core::{Error, Provenance, Result, System, settings::Overrides};
use pfnn_equations::SystemFile;

/// Whether a system's `name` is that of a file.
pub fn is_system_file(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

fn read(path: &Path) -> std::io::Result<String> {
    let mut text = String::new();
    std::fs::File::open(path)?.take(SystemFile::MOST_BYTES as u64 + 1).read_to_string(&mut text)?;
    Ok(text)
}

/// The system in the file `name`. Its provenance holds the text, and so makes it again when the file is gone.
pub(crate) fn build(name: &str, overrides: &Overrides) -> Result<(Box<dyn System>, Provenance)> {
    let path = Path::new(name);
    let mut overrides = overrides.clone();
    let text = match overrides.remove(SystemFile::SOURCE) {
        Some(serde_json::Value::String(text)) => text,
        Some(_) => return Err(Error::Setting(format!("`{}` must be a text", SystemFile::SOURCE))),
        None => read(path).map_err(|error| Error::file(path, error))?,
    };
    let (system, mut parameters) = SystemFile::parse(name, &text)?.build(&overrides)?;
    parameters.insert(SystemFile::SOURCE.into(), text.into());
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok((system, Provenance { system: file_name.into(), parameters, seed: None }))
}
