//! A system's trajectories, simulated once and kept in the folder.

use std::{path::PathBuf, sync::OnceLock};

use pfnn_core::{Error, Result, Seed, Split, Start, Trajectories};
use pfnn_io::{Arrangement, ReadOptions};
use serde_json::json;

use super::{folder::Folder, plan::SystemPlan};
use crate::Benchmark;

/// A system's data, loaded when a cell first needs it.
pub(super) struct SystemData<'a> {
    pub plan: &'a SystemPlan,
    prepared: OnceLock<Result<(Split, Benchmark)>>,
}

/// The training, validation or test trajectories of a system.
struct Part<'a> {
    plan: &'a SystemPlan,
    name: &'static str,
    count: usize,
    frames: usize,
}

impl Part<'_> {
    /// Its name has a hash of all that it depends on, so other settings never find it.
    fn path(&self, folder: &Folder) -> PathBuf {
        let SystemPlan { name, built, data, .. } = self.plan;
        let key = json!([env!("CARGO_PKG_VERSION"), built.provenance, data.seed, self.count, self.frames]);
        folder.data().join(format!("{name}.{}.{:016x}.h5", self.name, Seed(0).derive(&key.to_string()).0))
    }

    /// Simulates and stores it, unless the folder has it intact.
    fn make(&self, folder: &Folder) -> Result<Option<Trajectories>> {
        let _claim = folder.claim(&format!("{}.{}", self.plan.name, self.name))?;
        let path = self.path(folder);
        if folder.checksums().is_intact(&path) {
            return Ok(None);
        }
        let data =
            self.plan.built.simulate(self.count, self.frames, Seed(self.plan.data.seed).derive(self.name))?;
        folder.checksums().write(&path, |path| pfnn_io::write(path, &data, &Arrangement::standard(&data)))?;
        Ok(Some(data))
    }

    fn load(&self, folder: &Folder) -> Result<Trajectories> {
        let read = || {
            let loaded = pfnn_io::read(&self.path(folder), &ReadOptions::default());
            loaded
                .map(|loaded| loaded.data)
                .map_err(|error| Error::Data(format!("{error}; delete it to simulate it again")))
        };
        self.make(folder)?.map_or_else(read, Ok)
    }
}

impl<'a> SystemData<'a> {
    pub fn new(plan: &'a SystemPlan) -> Self {
        Self { plan, prepared: OnceLock::new() }
    }

    fn parts(&self) -> [Part<'a>; 3] {
        let (plan, sizes) = (self.plan, &self.plan.data);
        [
            ("train", sizes.train, sizes.frames),
            ("validation", sizes.validation, sizes.frames),
            ("test", sizes.test, sizes.test_frames),
        ]
        .map(|(name, count, frames)| Part { plan, name, count, frames })
    }

    /// Makes the files that `folder` lacks.
    pub fn store(&self, folder: &Folder) -> Result<()> {
        self.parts().iter().try_for_each(|part| part.make(folder).map(drop))
    }

    /// Must not be called from a rayon thread, which could pick up another caller while it waits.
    pub fn get(&self, folder: &Folder) -> Result<&(Split, Benchmark)> {
        let (SystemPlan { built, protocol, history, .. }, [train, validation, test]) =
            (self.plan, self.parts());
        let prepare = || {
            let solver = Some(&*built.system);
            let benchmark =
                Benchmark::cancellable(&test.load(folder)?, solver, *history, protocol, &built.cancel)?;
            let (train, validation) = (train.load(folder)?, validation.load(folder)?);
            Ok((Split { train, validation, validation_start: Start::Cold }, benchmark))
        };
        self.prepared.get_or_init(prepare).as_ref().map_err(Error::clone)
    }
}
