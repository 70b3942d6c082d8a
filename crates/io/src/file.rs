//! Errors that name the file they are about.

use std::path::Path;

use pfnn_core::{Error, Result};

/// Names `path` in an error about its contents.
pub(crate) fn about<T>(path: &Path, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Setting(reason) => Error::Setting(format!("{}: {reason}", path.display())),
        error @ Error::File { .. } => error,
        error => Error::file(path, error),
    })
}

/// Fails unless `path` is a file that can be opened.
pub(crate) fn file_metadata(path: &Path) -> Result<std::fs::Metadata> {
    match std::fs::File::open(path).and_then(|file| file.metadata()) {
        Ok(metadata) if metadata.is_dir() => Err(Error::file(path, "is a folder, not a file")),
        other => other.map_err(|error| Error::file(path, error)),
    }
}
