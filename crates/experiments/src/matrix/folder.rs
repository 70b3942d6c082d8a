//! The folder of an experiment, and the cells that are kept in it.

use std::{
    fs::{DirEntry, File, TryLockError},
    path::{Path, PathBuf},
};

use pfnn_core::{Error, Result};
use pfnn_learn::ModelFile;
use pfnn_results::{Results, Row, Scores, Status};
use pfnn_workflow::{read_model_file, write_model_file};
use serde_json::{Value, json};

use super::checksums::{Checksums, remove};

const CELLS: &str = "cells";
const CHECKSUMS: &str = "checksums";
const DATA: &str = "data";
const LOCKS: &str = "locks";

/// The extensions of a cell's files. One that failed or does not apply is kept apart from one that is finished.
const FINISHED: &str = "h5";
const UNFINISHED: &str = "unfinished";
const WEIGHTS: &str = "safetensors";
/// What the weights depend on, and what they cost.
const TRAINING: &str = "training";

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
                        || [CELLS, CHECKSUMS, DATA, "figures", "tables"]
                            .iter()
                            .any(|name| entry.file_name() == *name))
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
        for folder in [CELLS, CHECKSUMS, DATA, LOCKS].map(|name| path.join(name)) {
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

    pub(super) fn checksums(&self) -> Checksums {
        Checksums(self.path.join(CHECKSUMS))
    }

    /// The stored cell, if it is intact and was made with the same settings.
    pub(super) fn load(&self, slot: &Slot) -> Option<Row> {
        let finished = self.read_row(slot, FINISHED);
        // A folder of an earlier release has its failures there too.
        let has_failed = finished.as_ref().is_none_or(|cell| cell.status == Status::Failed);
        if has_failed { self.read_row(slot, UNFINISHED).or(finished) } else { finished }
    }

    /// Whether `slot` has a finished cell, of whatever settings.
    pub(super) fn has_finished(&self, slot: &Slot) -> bool {
        self.cell_path(slot, FINISHED).exists()
    }

    /// Only a finished cell takes the place of a finished one.
    pub(super) fn store(&self, slot: &Slot, cell: &Row) -> Result<()> {
        if cell.status == Status::Done {
            self.write_row(slot, FINISHED, cell)?;
            remove(&self.cell_path(slot, UNFINISHED))
        } else {
            self.write_row(slot, UNFINISHED, cell)
        }
    }

    /// The stored weights and their costs, if they are intact and were trained with the settings of `training`.
    pub(super) fn load_weights(&self, training: &Slot) -> Option<(ModelFile, Scores)> {
        let costs = self.read_row(training, TRAINING)?.seeds.pop()?;
        Some((read_model_file(&self.cell_path(training, WEIGHTS)).ok()?, costs))
    }

    pub(super) fn store_weights(&self, training: &Slot, file: &ModelFile, costs: &Scores) -> Result<()> {
        // The old record must never describe the new weights, wherever a kill falls.
        remove(&self.cell_path(training, TRAINING))?;
        write_model_file(&self.cell_path(training, WEIGHTS), file)?;
        self.write_row(training, TRAINING, &Row::done(&training.system, &training.row, costs.clone()))
    }

    fn read_row(&self, slot: &Slot, extension: &str) -> Option<Row> {
        let path = Some(self.cell_path(slot, extension)).filter(|path| self.checksums().is_intact(path))?;
        Results::read(&path).ok().filter(|stored| stored.run.settings == slot.key)?.rows.pop()
    }

    fn write_row(&self, slot: &Slot, extension: &str, row: &Row) -> Result<()> {
        let mut results = Results::new(vec![row.clone()]);
        results.run.settings = slot.key.clone();
        self.checksums().write(&self.cell_path(slot, extension), |path| results.write(path))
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
