//! Running systems × models × seeds.

mod cell;
mod estimate;
mod plan;
mod profile;
mod published;
mod results;
mod table;

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::{Instant, SystemTime},
};

use pfnn_core::{
    Error, Result, Seed,
    settings::{self, Overrides},
};
use pfnn_io::hdf5::{Attribute, Group};
use pfnn_nn::{Backend, Context, Progress};
use serde_json::{Value, json};

use self::{
    cell::{Cell, Slot, SystemData},
    plan::{REFERENCES, SystemPlan, TrainingPlan},
    profile::Profile,
};
pub use self::{
    estimate::{Estimate, Estimates},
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

/// What one worker does at a time: a training with all its rows, or else the reference rows.
struct Job<'a> {
    system: &'a SystemPlan,
    data: Arc<SystemData<'a>>,
    training: Option<(&'a TrainingPlan, u64)>,
}

/// Cells by system, row and seed.
type Cells = BTreeMap<(String, String, u64), Cell>;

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

    fn run_job(
        &self,
        job: &Job,
        store: &Path,
        pool: &rayon::ThreadPool,
        report: &(dyn Fn(&str, Event) + Sync),
    ) -> Cells {
        let no_rollout = Overrides::new();
        let (seed, rows): (u64, Vec<(&str, &Overrides)>) = match job.training {
            Some((plan, seed)) => (seed, plan.rows.iter().map(|(row, rollout)| (&**row, rollout)).collect()),
            None => (0, REFERENCES.map(|row| (row, &no_rollout)).to_vec()),
        };
        let mut trained = None;
        let mut cells = Cells::new();
        for (row, rollout) in rows {
            let label = format!(
                "{} {row}{}",
                job.system.name,
                job.training.map_or(String::new(), |_| format!(" seed {seed}"))
            );
            let report = |event| report(&label, event);
            let model = job
                .training
                .map_or(Value::Null, |(plan, _)| json!([plan.settings(rollout), self.request.device]));
            let slot = Slot::new(store, job.system, row, seed, model);
            let mut measure = || {
                report(Event::Stage("simulating"));
                let data = job.data.get()?;
                let Some((plan, _)) = job.training else {
                    report(Event::Stage("scoring"));
                    return pool.install(|| cell::reference(row, data));
                };
                let context = Context {
                    seed: Seed(seed),
                    backend: self.backend.clone(),
                    progress: &|news| report(Event::Fit(news)),
                    watch: None,
                };
                let weights = trained.get_or_insert_with(|| {
                    report(Event::Stage("training"));
                    let weights = pool.install(|| cell::train(plan, &data.0, &context))?;
                    crate::write_model_file(&slot.model_path(), &weights.0).map(|()| weights)
                });
                let weights = weights.as_ref().map_err(Error::clone)?;
                report(Event::Stage("scoring"));
                pool.install(|| cell::score(self.registry, weights, (plan, rollout), data, &context))
            };
            let (cell, how) = match slot.load() {
                Some(cell) => (cell, " in an earlier run"),
                None => (Cell::from(measure().and_then(|scores| slot.store(&scores).map(|()| scores))), ""),
            };
            report(Event::Finished(format!(
                "{}{how}{}{}",
                cell.status,
                if cell.reason.is_empty() { "" } else { ": " },
                cell.reason
            )));
            cells.insert((job.system.name.clone(), row.into(), seed), cell);
        }
        cells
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
