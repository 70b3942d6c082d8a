use std::path::Path;

use pfnn_core::{Error, Result};

/// Has `write` fill a temporary file beside `path`, then renames that to `path`. If anything fails, what
/// was at `path` is untouched.
pub fn write_atomically(path: &Path, write: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let attempt = || {
        // `File::create` gives the usual permissions, where `tempfile`'s own would be private.
        let create = |name: &Path| std::fs::File::create_new(name);
        let temporary = tempfile::Builder::new().prefix(".pfnn-").make_in(folder, create)?.into_temp_path();
        write(&temporary)?;
        std::fs::File::options().write(true).open(&temporary)?.sync_all()?;
        temporary.persist(path).map_err(|error| error.error)
    };
    attempt().map_err(|error| Error::file(path, format!("cannot write: {error}")))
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
