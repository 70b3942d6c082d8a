//! The folder of an experiment, and the cells that are kept in it.

use std::{
    fs::{DirEntry, File, TryLockError},
    path::{Path, PathBuf},
};

use pfnn_core::{Error, Result};
use pfnn_results::{Results, Row};
use serde_json::{Value, json};

const CELLS: &str = "cells";
const DATA: &str = "data";
const LOCKS: &str = "locks";

/// The folder of an experiment, held against other runs for as long as this lives. The operating system
/// lets go of it when a run is killed.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

/// Locks the file `path`, and calls `waiting` if another process has it.
fn lock(path: &Path, shared: bool, waiting: &dyn Fn()) -> Result<File> {
    let attempt = || {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        // Where a cluster's file system has no locks, whole files are still only ever renamed into place.
        if let Err(TryLockError::WouldBlock) = if shared { file.try_lock_shared() } else { file.try_lock() } {
            waiting();
            if shared { file.lock_shared() } else { file.lock() }?;
        }
        Ok(file)
    };
    attempt().map_err(|error: std::io::Error| Error::file(path, error))
}

impl Folder {
    /// Makes or opens `path` for one run alone. If another has it, calls `waiting` and waits.
    pub fn own(path: &Path, waiting: &dyn Fn()) -> Result<Self> {
        let folder = Self::open(path, false, waiting)?;
        // With no other run at work, half-written files are those of a killed one.
        let mut unswept = vec![path.to_path_buf()];
        while let Some(next) = unswept.pop() {
            let entries = std::fs::read_dir(&next).into_iter().flatten().flatten();
            let is_ours = |entry: &DirEntry| {
                entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && (next != path
                        || [CELLS, DATA, "figures", "tables"].iter().any(|name| entry.file_name() == *name))
            };
            unswept.extend(entries.filter(is_ours).map(|entry| entry.path()));
            pfnn_io::remove_temporaries(&next)?;
        }
        Ok(folder)
    }

    /// The same for the parts of a run, which share it and lock each job instead.
    pub fn share(path: &Path, waiting: &dyn Fn()) -> Result<Self> {
        Self::open(path, true, waiting)
    }

    fn open(path: &Path, shared: bool, waiting: &dyn Fn()) -> Result<Self> {
        for folder in [CELLS, DATA, LOCKS].map(|name| path.join(name)) {
            std::fs::create_dir_all(&folder).map_err(|error| Error::file(&folder, error))?;
        }
        Ok(Self { path: path.into(), _lock: lock(&path.join(LOCKS).join("folder"), shared, waiting)? })
    }

    /// Whether an experiment has used `path`.
    pub fn exists(path: &Path) -> bool {
        path.join(CELLS).is_dir()
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its `results.h5`.
    pub fn results_path(&self) -> PathBuf {
        self.path.join(Results::FILE)
    }

    /// Waits until no other run is at the piece of work called `name`, and keeps them from it.
    pub(super) fn claim(&self, name: &str) -> Result<File> {
        lock(&self.path.join(LOCKS).join(name), false, &|| {})
    }

    pub(super) fn data(&self) -> PathBuf {
        self.path.join(DATA)
    }

    /// A file or folder that belongs to the cell of `slot`.
    pub(super) fn cell_path(&self, slot: &Slot, extension: &str) -> PathBuf {
        self.path.join(CELLS).join(format!("{}.{extension}", slot.name()))
    }

    /// The stored cell, if it was made with the same settings.
    pub(super) fn load(&self, slot: &Slot) -> Option<Row> {
        let stored = Results::read(&self.cell_path(slot, "h5")).ok();
        stored.filter(|stored| stored.run.settings == slot.key)?.rows.pop()
    }

    pub(super) fn store(&self, slot: &Slot, cell: &Row) -> Result<()> {
        let mut results = Results::new(vec![cell.clone()]);
        results.run.settings = slot.key.clone();
        results.write(&self.cell_path(slot, "h5"))
    }
}

/// One system, row and seed, with all the settings that its scores depend on.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub system: String,
    pub row: String,
    /// `None` for a row that does not depend on it.
    pub seed: Option<u64>,
    pub key: Value,
}

impl Slot {
    pub fn new(system: &str, row: &str, seed: Option<u64>, settings: Value) -> Self {
        let key = json!({ "version": env!("CARGO_PKG_VERSION"), "seed": seed, "settings": settings });
        Self { system: system.into(), row: row.into(), seed, key }
    }

    pub fn name(&self) -> String {
        format!("{}.{}.{}", self.system, self.row, self.seed.unwrap_or(0))
    }

    /// What progress calls it.
    pub fn label(&self) -> String {
        format!(
            "{} {}{}",
            self.system,
            self.row,
            self.seed.map_or(String::new(), |seed| format!(" seed {seed}"))
        )
    }
}
