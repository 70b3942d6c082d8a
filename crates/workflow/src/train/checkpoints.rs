use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use pfnn_core::{Error, Result, Seed};
use pfnn_learn::Checkpoints;

/// [`Checkpoints`] as files in a folder, which is made when the first is saved.
pub struct CheckpointFolder {
    folder: PathBuf,
    identity: Seed,
    interval: Duration,
    last: Mutex<Instant>,
}

impl CheckpointFolder {
    /// The usual time between checkpoints.
    pub const INTERVAL: Duration = Duration::from_secs(30);

    /// `identity` spells out the model's settings and the data. Checkpoints of another are never loaded.
    pub fn new(folder: &Path, identity: &str, interval: Duration) -> Self {
        let identity = Seed::default().derive(env!("CARGO_PKG_VERSION")).derive(identity);
        Self { folder: folder.into(), identity, interval, last: Mutex::new(Instant::now()) }
    }

    fn path(&self, key: u64) -> PathBuf {
        self.folder.join(format!("{:016x}.checkpoint", self.identity.index(key).0))
    }

    /// Removes the checkpoints once their model is saved, and the folder if it holds nothing else.
    pub fn clear(&self) {
        // What cannot be removed only takes room.
        for path in std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            if path.extension().is_some_and(|extension| extension == "checkpoint") {
                drop(std::fs::remove_file(path));
            }
        }
        drop(pfnn_io::remove_temporaries(&self.folder));
        drop(std::fs::remove_dir(&self.folder));
    }
}

impl Checkpoints for CheckpointFolder {
    fn load(&self, key: u64) -> Option<Vec<u8>> {
        std::fs::read(self.path(key)).ok()
    }

    fn is_due(&self) -> bool {
        self.last.lock().unwrap_or_else(PoisonError::into_inner).elapsed() >= self.interval
    }

    fn save(&self, key: u64, bytes: &[u8]) -> Result<()> {
        std::fs::create_dir_all(&self.folder).map_err(|error| Error::file(&self.folder, error))?;
        pfnn_io::write_atomically(&self.path(key), |temporary| std::fs::write(temporary, bytes))?;
        *self.last.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        Ok(())
    }
}
