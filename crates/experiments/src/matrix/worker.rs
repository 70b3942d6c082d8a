//! Measuring and storing the cells of one job.

use pfnn_core::{Error, Result, Seed};
use pfnn_learn::{Event, ModelFile, News};
use pfnn_nn::{Backend, Context};
use pfnn_results::{REFERENCES, Row, Scores, Status};
use pfnn_workflow::{CheckpointFolder, Registry};
use rayon::ThreadPool;

use super::{
    cell,
    data::SystemData,
    folder::{Folder, Slot},
    job::{Job, Work},
    plan::TrainingPlan,
    request::{Request, with_flags},
};

/// Takes one job after another, with threads of its own.
pub(super) struct Worker<'a> {
    pub registry: &'a Registry,
    pub request: &'a Request,
    pub folder: &'a Folder,
    pub backend: &'a Backend,
    pub news: &'a News<'a>,
    pub pool: ThreadPool,
}

/// The costly part that the cells of a job share, once the first has needed it.
#[derive(Default)]
struct Shared {
    weights: Option<Result<(ModelFile, Scores)>>,
    are_weights_stored: bool,
    study_scores: Option<Result<Vec<Scores>>>,
}

/// One cell that is being measured.
struct Cell<'a> {
    /// Among those of its job.
    index: usize,
    context: Context<'a>,
    tell: &'a (dyn Fn(Event) + Sync),
}

impl Worker<'_> {
    /// The cells of `job`. Those that the folder lacks, or that had failed, are measured and stored. It fails only
    /// when it is cancelled, which is no fault of a cell.
    pub fn run(&self, job: &Job) -> Result<Vec<Row>> {
        let owner = match &job.work {
            Work::Training { weights, .. } => weights,
            _ => &job.slots[0],
        };
        let claim = self.folder.claim(&owner.name());
        let path = self.folder.cell_path(owner, "checkpoints");
        let checkpoints =
            CheckpointFolder::new(&path, &owner.key.to_string(), self.request.checkpoint_interval);
        let mut shared = Shared::default();
        let mut rows = Vec::new();
        for (index, slot) in job.slots.iter().enumerate() {
            self.backend.cancel().check()?;
            let label = slot.label();
            let tell = &|event| (self.news)(&label, event);
            if let Some(row) = self.folder.load(slot).filter(|row| row.status != Status::Failed) {
                tell(finished(&row, " in an earlier run"));
                rows.push(row);
                continue;
            }
            let context = Context {
                backend: self.backend.clone(),
                progress: &|progress| tell(Event::Fit(progress)),
                checkpoints: Some(&checkpoints),
                ..Context::quiet(Seed(slot.seed.unwrap_or(0)))
            };
            let row = match (&claim, &job.work) {
                (Err(error), _) => ended(slot, Err(error.clone()))?,
                (_, Work::Training { plan, .. }) if plan.left_out => {
                    Row::not_run(&slot.system, &slot.row, "the profile leaves it out on this system")
                }
                _ => ended(slot, self.measure(job, Cell { index, context, tell }, &mut shared))?,
            };
            let row = match self.folder.store(slot, &row) {
                Ok(()) => row,
                Err(error) => Row::ended(&slot.system, &slot.row, Err(error)),
            };
            tell(finished(&row, ""));
            rows.push(row);
        }
        if rows.iter().all(|row| row.status != Status::Failed) {
            checkpoints.clear();
        }
        Ok(rows)
    }

    fn measure(&self, job: &Job, cell: Cell, shared: &mut Shared) -> Result<Scores> {
        match &job.work {
            Work::Training { data, plan, weights } => self.train_and_score(data, plan, weights, cell, shared),
            Work::References(data) => {
                (cell.tell)(Event::Stage("simulating"));
                let data = data.get(self.folder)?;
                (cell.tell)(Event::Stage("scoring"));
                self.pool.install(|| cell::reference(REFERENCES[cell.index], data))
            }
            Work::Study(study) => {
                (cell.tell)(Event::Stage("measuring"));
                let all = shared
                    .study_scores
                    .get_or_insert_with(|| self.pool.install(|| study.run(self.registry, &cell.context)));
                all.as_ref().map(|all| all[cell.index].clone()).map_err(Error::clone)
            }
        }
    }

    fn train_and_score(
        &self,
        source: &SystemData,
        plan: &TrainingPlan,
        slot: &Slot,
        cell: Cell,
        shared: &mut Shared,
    ) -> Result<Scores> {
        (cell.tell)(Event::Stage("simulating"));
        let data = source.get(self.folder)?;
        let context = Context { jacobian: source.plan.built.system.jacobian(), ..cell.context };
        let weights = shared.weights.get_or_insert_with(|| {
            if let Some(stored) = self.folder.load_weights(slot) {
                context.note("uses the weights of an earlier run".into());
                shared.are_weights_stored = true;
                return Ok(stored);
            }
            (cell.tell)(Event::Stage("training"));
            self.pool.install(|| cell::train(plan, &data.0, &context))
        });
        let weights = weights.as_ref().map_err(Error::clone)?;
        let mut store_weights = || {
            if !shared.are_weights_stored {
                self.folder.store_weights(slot, &weights.0, &weights.1)?;
                shared.are_weights_stored = true;
            }
            Ok::<_, Error>(())
        };
        // The weights of a finished cell stay until new ones have been scored. Checkpoints keep those meanwhile.
        if !self.folder.has_finished(slot) {
            store_weights()?;
        }
        (cell.tell)(Event::Stage("scoring"));
        let (_, rollout) = &plan.rows[cell.index];
        let scores =
            self.pool.install(|| cell::score(self.registry, weights, (plan, rollout), data, &context))?;
        store_weights()?;
        Ok(scores)
    }
}

/// The row of a cell that has ended, unless it was cancelled.
fn ended(slot: &Slot, scores: Result<Scores>) -> Result<Row> {
    if scores == Err(Error::Cancelled) {
        return Err(Error::Cancelled);
    }
    let mut row = Row::ended(&slot.system, &slot.row, scores);
    row.reason = with_flags(&row.reason);
    Ok(row)
}

fn finished(row: &Row, when: &str) -> Event {
    let colon = if row.reason.is_empty() { "" } else { ": " };
    Event::Finished(format!("{}{when}{colon}{}", row.status, row.reason))
}
