//! Running the jobs side by side, and gathering their cells into results.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use pfnn_core::{Error, Result, settings::Overrides};
use pfnn_nn::Backend;
use pfnn_results::{Results, Row, Subject};
use serde_json::json;

use super::{
    Event, Folder, Hardware, Matrix, News, Shard, data::SystemData, folder::Slot, job::Job, plan::SystemPlan,
    shell_line, worker::Worker,
};

/// The least time between two versions of the results of an unfinished run.
const INTERIM: Duration = Duration::from_secs(15);

/// Cells by system, row and seed.
type Cells = HashMap<(String, String, Option<u64>), Row>;

fn keyed((slot, cell): (&Slot, Row)) -> ((String, String, Option<u64>), Row) {
    ((slot.system.clone(), slot.row.clone(), slot.seed), cell)
}

impl Matrix<'_> {
    /// Runs the cells that `folder` does not yet hold with these settings, and writes its `results.h5`, also
    /// now and then on the way. A cell that fails is recorded and the others go on.
    ///
    /// Cells run side by side on the CPU, which uses cores better than one cell spread over them all.
    pub fn run(&self, folder: &Folder, news: &News) -> Result<Results> {
        let (started, clock) = (SystemTime::now().duration_since(SystemTime::UNIX_EPOCH), Instant::now());
        let write = |cells: &Cells| {
            let mut results = self.collect(cells);
            results.run.threads = Some(rayon::current_num_threads() as u64);
            results.run.started = started.as_ref().ok().map(Duration::as_secs_f64);
            results.run.seconds = Some(clock.elapsed().as_secs_f64());
            results.write(&folder.results_path()).map(|()| results)
        };
        let mut written = None::<Instant>;
        let interim = |cells: &Cells| {
            if written.is_none_or(|written| written.elapsed() > INTERIM) {
                // If this fails, so will the last, which says why.
                drop(write(cells));
                written = Some(Instant::now());
            }
        };
        write(&self.run_jobs(folder, Shard::WHOLE, self.stored(folder), interim, news)?)
    }

    /// Simulates the data that `folder` lacks, so that shards need not wait for each other's.
    pub fn prepare(&self, folder: &Folder, news: &News) -> Result<()> {
        self.systems.iter().try_for_each(|system| {
            news(&system.name, Event::Stage("simulating"));
            SystemData::new(system)
                .store(folder)
                .map(|()| news(&system.name, Event::Finished("data ready".into())))
        })
    }

    /// Runs one share of the jobs, and returns its cells, each with one seed. [`Self::merge`] gathers them.
    pub fn run_shard(&self, folder: &Folder, shard: Shard, news: &News) -> Result<Vec<Row>> {
        Ok(self.run_jobs(folder, shard, Cells::new(), |_| {}, news)?.into_values().collect())
    }

    /// Writes `results.h5` from the cells in `folder`, and runs nothing. Those that it lacks are pending.
    pub fn merge(&self, folder: &Folder) -> Result<Results> {
        let results = self.collect(&self.stored(folder));
        results.write(&folder.results_path()).map(|()| results)
    }

    fn stored(&self, folder: &Folder) -> Cells {
        let jobs = self.jobs();
        jobs.iter()
            .flat_map(|job| &job.slots)
            .filter_map(|slot| Some(keyed((slot, folder.load(slot)?))))
            .collect()
    }

    fn run_jobs(
        &self,
        folder: &Folder,
        shard: Shard,
        known: Cells,
        interim: impl FnMut(&Cells) + Send,
        news: &News,
    ) -> Result<Cells> {
        Backend::check_spelling(&self.request.device)?;
        let cores = rayon::current_num_threads();
        let jobs = self.jobs();
        // A cell's threads change its rounding, so they follow from the whole experiment, not from what is left.
        let trainings = jobs.iter().filter(|job| !job.is_references()).count().max(1);
        let usual = if self.request.is_on_cpu() { cores / cores.min(trainings) } else { cores };
        let threads = self.request.cell_threads.map_or(usual, |threads| threads.max(1).into());
        let workers = if self.request.is_on_cpu() { (cores / threads).clamp(1, trainings) } else { 1 };

        let jobs = shard.pick(jobs, Job::needs);
        // A shard that needs no GPU may run where there is none.
        let needs_device = jobs.iter().any(|job| job.needs() == Hardware::Device);
        let backend = if needs_device { Backend::open(&self.request.device)? } else { Backend::cpu() };
        let backend = &backend.cancelled_by(self.cancel.clone());
        let queue = Mutex::new(jobs.into_iter());
        let gathered = Mutex::new((known, interim));
        let work = || {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            let pool = pool.map_err(|error| Error::Device(error.to_string()))?;
            let worker =
                Worker { registry: self.registry, request: &self.request, folder, backend, news, pool };
            for job in std::iter::from_fn(|| queue.lock().unwrap_or_else(PoisonError::into_inner).next()) {
                let new = worker.run(&job)?;
                let (cells, interim) = &mut *gathered.lock().unwrap_or_else(PoisonError::into_inner);
                cells.extend(job.slots.iter().zip(new).map(keyed));
                interim(cells);
            }
            Ok::<_, Error>(())
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        Ok(gathered.into_inner().unwrap_or_else(PoisonError::into_inner).0)
    }

    fn collect(&self, cells: &Cells) -> Results {
        let (request, seeds) = (&self.request, self.request.seed_list());
        let row = |(system, name): (&str, &str)| {
            let cell = |seed| cells.get(&(system.into(), name.into(), seed)).cloned();
            // A reference row does not depend on the seed, and repeats for each.
            let of_seed =
                |&seed: &u64| cell(Some(seed)).or_else(|| cell(None)).unwrap_or(Row::pending(system, name));
            let part = self.study.iter().find(|part| part.rows().iter().any(|(group, _)| group == system));
            seeds
                .iter()
                .take(part.map_or(usize::MAX, |part| part.most_seeds()))
                .map(of_seed)
                .reduce(Row::join)
        };
        let mut results = Results::new(self.rows().filter_map(row).collect());
        let settings = |system: &SystemPlan| {
            let rows = (system.trainings.iter()).flat_map(|plan| {
                plan.rows.iter().map(|(row, rollout)| (row.clone(), plan.settings(rollout)))
            });
            let mut settings = system.settings();
            settings["models"] = rows.collect::<Overrides>().into();
            (system.name.clone(), settings)
        };
        let systems: Overrides = self.systems.iter().map(settings).collect();
        results.run.settings =
            json!({ "profile": request.profile, "study": request.study, "seeds": seeds, "systems": systems });
        if !self.study.is_empty() {
            let all: Overrides = self.study.iter().flat_map(|part| part.settings()).collect();
            results.run.settings["study_settings"] = all.into();
        }
        results.run.command = format!("pfnn {}", shell_line(request.arguments().iter().map(String::as_str)));
        results.run.device.clone_from(&request.device);
        for SystemPlan { name, built, .. } in &self.systems {
            results.subjects.insert(name.clone(), Subject::new(built.system.layout(), built.system.dt()));
        }
        results
    }
}
