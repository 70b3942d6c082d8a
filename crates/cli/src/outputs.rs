//! Making sure, before any work, that a command can write its files and that nothing is lost if it does.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
};

use pfnn_core::{Error, Result, Seed};
use pfnn_results::Results;

/// The files and folders that a command will write, and the files that it reads.
pub struct Outputs {
    force: bool,
    inputs: Vec<PathBuf>,
    files: Vec<PathBuf>,
    /// They are made if need be.
    folders: Vec<PathBuf>,
    /// Those of them that a report fills with files of its own choosing.
    report_folders: Vec<PathBuf>,
}

/// Holds the outputs against other runs. When it is dropped, it leaves nothing of its own behind.
#[derive(Default)]
pub struct Claim {
    locks: Vec<(PathBuf, File)>,
    /// Outermost first.
    made_folders: Vec<PathBuf>,
}

fn refusal(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Setting(format!("{}: {cause}", path.display()))
}

impl Outputs {
    /// With `force`, existing files may be replaced, but never one of the `inputs`.
    pub fn new(force: bool, inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let inputs = inputs.into_iter().map(Into::into).collect();
        Self { force, inputs, files: Vec::new(), folders: Vec::new(), report_folders: Vec::new() }
    }

    /// Adds files, whose folders must exist.
    pub fn files(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.files.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Adds the files with these `names` in a `folder` that need not exist yet.
    pub fn in_folder(mut self, folder: &Path, names: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.folders.push(folder.into());
        self.files(names.into_iter().map(|name| folder.join(name)))
    }

    /// Adds a report with its figures and tables.
    pub fn report(mut self, folder: &Path) -> Self {
        let parts = [pfnn_report::FIGURES, pfnn_report::TABLES].map(|name| folder.join(name));
        self.report_folders.extend(parts);
        self.in_folder(folder, [pfnn_report::PAGE])
    }

    /// Adds results and their report, if there is a `folder` for them.
    pub fn results(self, folder: Option<&Path>) -> Self {
        match folder {
            Some(folder) => self.in_folder(folder, [Results::FILE]).report(folder),
            None => self,
        }
    }

    /// Fails if [`Self::claim`] would.
    pub fn check(&self) -> Result<()> {
        self.claim().map(drop)
    }

    /// The same for outputs that several runs share, and which they keep apart by other means.
    pub fn check_shared(&self) -> Result<()> {
        self.spare_inputs()?;
        if let Some(path) = self.folders.iter().chain(&self.report_folders).find(|path| path.is_file()) {
            return Err(refusal(path, "is a file; name a folder"));
        }
        self.files.iter().try_for_each(|path| self.check_replaceable(path))
    }

    /// Fails if an output cannot or must not be written, or if another run has claimed it.
    pub fn claim(&self) -> Result<Claim> {
        self.spare_inputs()?;
        let mut claim = Claim::default();
        for folder in self.folders.iter().chain(&self.report_folders) {
            claim.make_folder(folder)?;
        }
        for path in &self.files {
            // Locked first, or another run could finish the file between the look and the lock.
            claim.lock(path)?;
            self.check_replaceable(path)?;
        }
        Ok(claim)
    }

    fn spare_inputs(&self) -> Result<()> {
        for input in &self.inputs {
            let is_input = |path: &&PathBuf| same_file::is_same_file(path, input).unwrap_or(false);
            if let Some(path) = self.files.iter().filter(|path| path.is_file()).find(is_input) {
                return Err(refusal(path, "is an input of this command; name another output"));
            }
            let home = folder_of(input);
            let holds_input = |folder: &&PathBuf| same_file::is_same_file(folder, home).unwrap_or(false);
            if let Some(folder) = self.report_folders.iter().filter(|path| path.is_dir()).find(holds_input) {
                return Err(refusal(
                    folder,
                    "holds an input, and the report writes there; name another output",
                ));
            }
        }
        Ok(())
    }

    fn check_replaceable(&self, path: &Path) -> Result<()> {
        let cause = match path.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(refusal(path, format!("cannot be written: {error}"))),
            Ok(found) if found.is_dir() => "is a folder; name a file",
            Ok(found) if !found.is_file() => "is a device or a pipe; name a file",
            Ok(_) if self.force => return Ok(()),
            Ok(_) => "exists; pass --force to replace it",
        };
        Err(refusal(path, cause))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Claim {
    fn make_folder(&mut self, folder: &Path) -> Result<()> {
        if folder.is_file() {
            return Err(refusal(folder, "is a file; name a folder"));
        }
        let is_missing = |path: &&Path| !path.as_os_str().is_empty() && !path.exists();
        let missing: Vec<_> = folder.ancestors().take_while(is_missing).collect();
        self.made_folders.extend(missing.into_iter().rev().map(PathBuf::from));
        std::fs::create_dir_all(folder).map_err(|error| refusal(folder, format!("cannot be made: {error}")))
    }

    /// Making the lock's file also shows that the folder can be written to.
    fn lock(&mut self, path: &Path) -> Result<()> {
        let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        let Some(name) = path.file_name().filter(|_| !names_folder) else {
            return Err(refusal(path, "is a folder; name a file"));
        };
        if !folder_of(path).is_dir() {
            return Err(refusal(path, "its folder does not exist"));
        }
        // A hash, since the name itself may be as long as a name can be.
        let hash = Seed::default().derive(&name.to_string_lossy()).0;
        let lock_path = path.with_file_name(format!(".pfnn-lock-{hash:016x}"));
        let file = File::options().append(true).create(true).open(&lock_path);
        let file = file.map_err(|error| refusal(path, format!("cannot be written: {error}")))?;
        // On a file system without locks, any other error, runs are simply not kept apart.
        let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if is_taken || !is_at(&file, &lock_path) {
            return Err(refusal(path, "another run is writing it; wait for that, or name another output"));
        }
        self.locks.push((lock_path, file));
        Ok(())
    }
}

/// Whether `file` still has this `path`. A run that has just ended may have removed it.
fn is_at(file: &File, path: &Path) -> bool {
    let opened = file.try_clone().and_then(same_file::Handle::from_file);
    matches!((opened, same_file::Handle::from_path(path)), (Ok(opened), Ok(named)) if opened == named)
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A lock's file that stays is harmless, and a folder stays exactly if something was written to it.
        for (path, _held) in self.locks.drain(..) {
            drop(std::fs::remove_file(path));
        }
        for folder in self.made_folders.iter().rev() {
            drop(std::fs::remove_dir(folder));
        }
    }
}
