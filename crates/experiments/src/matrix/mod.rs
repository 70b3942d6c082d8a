//! Running systems × models × seeds.

mod cell;
mod estimate;
mod job;
mod plan;
mod profile;
mod published;
mod results;
mod table;

use std::{
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::{Instant, SystemTime},
};

use pfnn_core::{
    Error, Result,
    settings::{self, Overrides},
};
use pfnn_io::hdf5::{Attribute, Group};
use pfnn_nn::{Backend, Progress};
use serde_json::json;

use self::{
    cell::SystemData,
    job::{Cells, Job},
    plan::SystemPlan,
    profile::Profile,
};
pub use self::{
    estimate::{Estimate, Estimates},
    plan::REFERENCES,
    published::Published,
    results::{Results, Row, Status},
    table::{Table, significant},
};
use crate::Registry;

/// Which experiment to run.
#[derive(Clone, Debug)]
pub struct Request {
    /// A built-in profile.
    pub profile: String,
    /// A built-in study, laid over the profile.
    pub study: Option<String>,
    /// Further changes to the profile, applied in order.
    pub changes: Vec<Overrides>,
    /// The systems; the profile's if empty.
    pub systems: Vec<String>,
    /// The models; the profile's if empty. The reference rows are always added.
    pub models: Vec<String>,
    /// The seeds that every model is trained with. The data is the same for all.
    pub seeds: Vec<u64>,
    /// The name of the device.
    pub device: String,
    /// At most this many training steps, of the full-size models, on the least data and batches.
    pub max_steps: Option<u64>,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            profile: "standard".into(),
            study: None,
            changes: vec![],
            systems: vec![],
            models: vec![],
            seeds: vec![0],
            device: "cpu".into(),
            max_steps: None,
        }
    }
}

/// News of a cell. Several cells may be under way at once.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// It has entered a stage: simulating, training or scoring.
    Stage(&'static str),
    /// Its fit has news.
    Fit(Progress),
    /// It has ended, in the way that this says.
    Finished(String),
}

/// A checked experiment.
pub struct Matrix<'a> {
    registry: &'a Registry,
    request: Request,
    backend: Backend,
    rows: Vec<String>,
    systems: Vec<SystemPlan>,
}

impl<'a> Matrix<'a> {
    /// Checks every name and setting, before any data is made.
    pub fn new(registry: &'a Registry, request: Request) -> Result<Self> {
        settings::within("seeds", request.seeds.len(), 1..=1000)?;
        let mut profile = Profile::resolve(&request.profile, request.study.as_deref(), &request.changes)?;
        for (chosen, listed) in
            [(&request.systems, &mut profile.systems), (&request.models, &mut profile.models)]
        {
            let mut seen = std::collections::HashSet::new();
            *listed = if chosen.is_empty() { &*listed } else { chosen }
                .iter()
                .filter(|&name| seen.insert(name))
                .cloned()
                .collect();
        }
        // Names become the names of files and of HDF5 groups.
        let is_plain = |name: &&String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if let Some(name) = profile.systems.iter().chain(&profile.models).find(|name| !is_plain(name)) {
            return Err(Error::Setting(format!(
                "`{name}` is no name of a system or model: those have letters, digits, - and _"
            )));
        }
        for (name, _) in profile
            .system
            .iter()
            .filter(|(name, section)| section.kind.is_none() && !registry.has_system(name))
        {
            registry.system(name, &Overrides::new())?;
        }
        let systems = profile
            .systems
            .iter()
            .map(|name| SystemPlan::new(registry, &profile, name, request.max_steps))
            .collect::<Result<_>>()?;
        let trained = profile.models.iter().map(String::as_str).filter(|row| !REFERENCES.contains(row));
        let rows = trained.chain(REFERENCES).map(String::from).collect();
        Ok(Self { registry, backend: Backend::open(&request.device)?, request, rows, systems })
    }

    /// The system and the name of every row, in the order of the results.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &str)> {
        self.systems.iter().flat_map(|system| self.rows.iter().map(|row| (&*system.name, &**row)))
    }

    /// Runs the cells that `folder` does not yet hold with these settings, and writes `results.h5` there.
    /// A cell that fails is recorded and the others go on. `report` receives a label and its news.
    ///
    /// Cells run side by side on the CPU, which uses cores better than one cell spread over them all.
    pub fn run(&self, folder: &Path, report: &(dyn Fn(&str, Event) + Sync)) -> Result<Results> {
        let (started, clock, store) = (SystemTime::now(), Instant::now(), folder.join("cells"));
        std::fs::create_dir_all(&store).map_err(|error| Error::file(&store, error))?;
        let trainings = self
            .systems
            .iter()
            .map(|system| system.trainings.len() * self.request.seeds.len())
            .sum::<usize>();
        let workers = if self.backend.device().is_cpu() {
            rayon::current_num_threads().min(trainings.max(1))
        } else {
            1
        };
        let threads = rayon::current_num_threads() / workers;

        // The queue is lazy, so that a system's data lives only while its jobs do.
        let queue = Mutex::new(self.systems.iter().flat_map(|system| {
            let data = Arc::new(SystemData::new(system));
            let trainings = system
                .trainings
                .iter()
                .flat_map(|plan| self.request.seeds.iter().map(move |&seed| Some((plan, seed))));
            trainings.chain([None]).map(move |training| Job { system, data: data.clone(), training })
        }));
        let work = || {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .map_err(|error| Error::Device(error.to_string()))?;
            let jobs = std::iter::from_fn(|| queue.lock().unwrap_or_else(PoisonError::into_inner).next());
            Ok::<Cells, Error>(jobs.flat_map(|job| self.run_job(&job, &store, &pool, report)).collect())
        };
        let mut cells = Cells::new();
        std::thread::scope(|scope| {
            for worker in (0..workers).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
                cells.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok::<_, Error>(())
        })?;

        let results = self.collect(&cells);
        let mut root = results.to_group();
        self.describe(&mut root);
        root.set(
            "started",
            Attribute::Number(
                started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64(),
            ),
        );
        root.set("seconds", Attribute::Number(clock.elapsed().as_secs_f64()));
        root.write(&folder.join("results.h5")).map(|()| results)
    }

    fn collect(&self, cells: &Cells) -> Results {
        let row = |system: &SystemPlan, name: &String| {
            // A reference row does not depend on the seed, and repeats for each.
            let seed = |&seed: &u64| if REFERENCES.contains(&&**name) { 0 } else { seed };
            let seeds: Vec<_> = self
                .request
                .seeds
                .iter()
                .filter_map(|s| cells.get(&(system.name.clone(), name.clone(), seed(s))))
                .collect();
            let worst = seeds.iter().find(|cell| cell.status != Status::Done);
            Row {
                system: system.name.clone(),
                model: name.clone(),
                status: worst.map_or(Status::Done, |cell| cell.status),
                reason: worst.map_or(String::new(), |cell| cell.reason.clone()),
                seeds: seeds.iter().map(|cell| cell.scores.clone()).collect(),
            }
        };
        Results {
            rows: self
                .systems
                .iter()
                .flat_map(|system| self.rows.iter().map(move |name| row(system, name)))
                .collect(),
        }
    }

    /// Records the resolved settings in the root of the results.
    fn describe(&self, root: &mut Group) {
        let system = |system: &SystemPlan| {
            let rows = system.trainings.iter().flat_map(|plan| {
                plan.rows.iter().map(|(row, rollout)| (row.clone(), plan.settings(rollout)))
            });
            let mut settings = system.settings();
            settings["models"] = rows.collect::<Overrides>().into();
            (system.name.clone(), settings)
        };
        let Request { profile, study, seeds, device, .. } = &self.request;
        let systems: Overrides = self.systems.iter().map(system).collect();
        root.set(
            "settings",
            &*json!({ "profile": profile, "study": study, "seeds": seeds, "systems": systems }).to_string(),
        );
        root.set("device", &**device);
        root.set("threads", Attribute::Integer(rayon::current_num_threads() as u64));
    }
}
