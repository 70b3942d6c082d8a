//! Files that appear whole or not at all.

use std::{
    fs::File,
    io::{self, ErrorKind},
    path::Path,
};

use pfnn_core::{Error, Result};
use tempfile::TempPath;

const PREFIX: &str = ".pfnn-";

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn unwritable(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            Error::file(path, format!("cannot write: the disk is full: {error}"))
        }
        _ => Error::file(path, format!("cannot write: {error}")),
    }
}

/// An empty file beside `path`, which is removed when it is dropped.
pub(crate) fn temporary_beside(path: &Path) -> io::Result<TempPath> {
    // Otherwise only the renaming would fail, after all the work.
    if path.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    // `File::create` gives the usual permissions, where `tempfile`'s own would be private.
    let create = |name: &Path| File::create_new(name);
    Ok(tempfile::Builder::new().prefix(PREFIX).make_in(folder_of(path), create)?.into_temp_path())
}

pub(crate) fn publish(temporary: TempPath, path: &Path) -> io::Result<()> {
    File::options().write(true).open(&temporary)?.sync_all()?;
    temporary.persist(path).map_err(|error| error.error)
}

/// Has `write` fill a temporary file beside `path`, then renames that to `path`. If anything fails, what
/// was at `path` is untouched.
pub fn write_atomically(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        let temporary = temporary_beside(path)?;
        write(&temporary)?;
        publish(temporary, path)
    };
    attempt().map_err(|error| unwritable(path, error))
}

/// Removes the temporary files (`.pfnn-*`) that killed writers left in `folder` itself, and counts them.
///
/// A writer that is still at work there would lose its file, so the caller must know that there is none.
pub fn remove_temporaries(folder: &Path) -> Result<usize> {
    let attempt = || {
        let mut count = 0;
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(PREFIX) && entry.file_type()?.is_file() {
                std::fs::remove_file(entry.path())?;
                count += 1;
            }
        }
        io::Result::Ok(count)
    };
    attempt().map_err(|error| Error::file(folder, format!("cannot remove temporary files: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write_atomically(&path, |to| std::fs::write(to, "old")).unwrap();
        let fail = |to: &Path| std::fs::write(to, "half").and(Err(std::io::Error::other("disk full")));
        assert!(write_atomically(&path, fail).unwrap_err().to_string().ends_with("disk full"));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
