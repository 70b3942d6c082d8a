//! What one worker does at a time.

use std::sync::Arc;

use pfnn_core::{Error, Result, Seed};
use pfnn_nn::{Backend, Context};
use pfnn_results::{REFERENCES, Row, Scores, Status};
use rayon::ThreadPool;
use serde_json::json;

use super::{Event, Folder, Matrix, News, cell, data::SystemData, folder::Slot, plan::TrainingPlan};
use crate::{CheckpointFolder, studies::Study};

enum Work<'a> {
    /// One set of weights, and each row that is rolled out from it.
    Training(Arc<SystemData<'a>>, &'a TrainingPlan),
    References(Arc<SystemData<'a>>),
    /// All rows of a study that has no systems and models.
    Study(&'a dyn Study),
}

/// Cells that share their costly part.
pub(super) struct Job<'a> {
    work: Work<'a>,
    /// Never empty.
    pub slots: Vec<Slot>,
}

impl Job<'_> {
    pub fn is_references(&self) -> bool {
        matches!(self.work, Work::References(_))
    }
}

impl Matrix<'_> {
    /// All jobs, in an order that every shard agrees on. A system's data lives only as long as its jobs do.
    pub(super) fn jobs(&self) -> Vec<Job<'_>> {
        let (mut jobs, seeds) = (Vec::new(), self.request.seed_list());
        for system in &self.systems {
            let data = Arc::new(SystemData::new(system));
            // First, so that a partly finished run can be judged.
            let slots = REFERENCES.map(|row| Slot::new(&system.name, row, None, system.settings())).into();
            jobs.push(Job { work: Work::References(data.clone()), slots });
            for (plan, &seed) in system.trainings.iter().flat_map(|plan| std::iter::repeat(plan).zip(&seeds))
            {
                let slots = plan.rows.iter().map(|(row, rollout)| {
                    let settings = json!([system.settings(), plan.settings(rollout), self.request.device]);
                    let settings = self
                        .request
                        .cell_threads
                        .map_or(settings.clone(), |threads| json!([settings, threads]));
                    Slot::new(&system.name, row, Some(seed), settings)
                });
                jobs.push(Job { work: Work::Training(data.clone(), plan), slots: slots.collect() });
            }
        }
        for (study, &seed) in self.study.iter().flat_map(|study| std::iter::repeat(study).zip(&seeds)) {
            let settings = json!([study.settings(), self.request.device]);
            let slots = study
                .rows()
                .into_iter()
                .map(|(system, row)| Slot::new(&system, &row, Some(seed), settings.clone()));
            jobs.push(Job { work: Work::Study(&**study), slots: slots.collect() });
        }
        jobs
    }

    /// The cells of `job`. Those that `folder` lacks, or that had failed, are measured and stored.
    pub(super) fn run_job(
        &self,
        job: &Job,
        folder: &Folder,
        (pool, backend): (&ThreadPool, &Backend),
        news: &News,
    ) -> Vec<Row> {
        let first = &job.slots[0];
        let claim = folder.claim(&first.name());
        let (identity, interval) = (first.key.to_string(), self.request.checkpoint_interval);
        let checkpoints = CheckpointFolder::new(&folder.cell_path(first, "checkpoints"), &identity, interval);
        let (mut weights, mut studied) = (None, None::<Result<Vec<Scores>>>);
        let mut measure = |index: usize, news: &(dyn Fn(Event) + Sync)| {
            claim.as_ref().map_err(Error::clone)?;
            let context = Context {
                backend: backend.clone(),
                progress: &|progress| news(Event::Fit(progress)),
                checkpoints: Some(&checkpoints),
                ..Context::quiet(Seed(first.seed.unwrap_or(0)))
            };
            let (source, plan) = match &job.work {
                Work::Training(_, plan) if plan.left_out => {
                    return Err(Error::Unsuitable("the profile leaves it out on this system".into()));
                }
                Work::Training(source, plan) => (source, Some(*plan)),
                Work::References(source) => (source, None),
                Work::Study(study) => {
                    news(Event::Stage("measuring"));
                    let all = studied.get_or_insert_with(|| pool.install(|| study.run(&context)));
                    return all.as_ref().map(|all| all[index].clone()).map_err(Error::clone);
                }
            };
            news(Event::Stage("simulating"));
            let data = source.get(folder)?;
            let Some(plan) = plan else {
                news(Event::Stage("scoring"));
                return pool.install(|| cell::reference(REFERENCES[index], data));
            };
            let context = Context { jacobian: source.plan.built.system.jacobian(), ..context };
            let weights = weights.get_or_insert_with(|| {
                news(Event::Stage("training"));
                let weights = pool.install(|| cell::train(plan, &data.0, &context))?;
                pfnn_workflow::write_model_file(&folder.cell_path(first, "safetensors"), &weights.0)
                    .map(|()| weights)
            });
            let weights = weights.as_ref().map_err(Error::clone)?;
            news(Event::Stage("scoring"));
            pool.install(|| cell::score(self.registry, weights, (plan, &plan.rows[index].1), data, &context))
        };
        let cell = |(index, slot): (usize, &Slot)| {
            let (label, ended) = (slot.label(), |outcome| Row::ended(&slot.system, &slot.row, outcome));
            let (cell, when) = match folder.load(slot).filter(|cell| cell.status != Status::Failed) {
                Some(cell) => (cell, " in an earlier run"),
                None => {
                    let cell = ended(measure(index, &|event| news(&label, event)));
                    (folder.store(slot, &cell).map_or_else(|error| ended(Err(error)), |()| cell), "")
                }
            };
            let colon = if cell.reason.is_empty() { "" } else { ": " };
            news(&label, Event::Finished(format!("{}{when}{colon}{}", cell.status, cell.reason)));
            cell
        };
        let cells: Vec<_> = job.slots.iter().enumerate().map(cell).collect();
        if cells.iter().all(|cell| cell.status != Status::Failed) {
            checkpoints.clear();
        }
        cells
    }
}
