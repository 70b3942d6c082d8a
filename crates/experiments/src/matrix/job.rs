use std::{collections::BTreeMap, path::Path, sync::Arc};

use pfnn_core::{Error, Seed, settings::Overrides};
use pfnn_nn::Context;
use serde_json::{Value, json};

use super::{
    Event, Matrix,
    cell::{self, Cell, Slot, SystemData},
    plan::{REFERENCES, SystemPlan, TrainingPlan},
};

/// What one worker does at a time: a training with all its rows, or else the reference rows.
pub(super) struct Job<'a> {
    pub system: &'a SystemPlan,
    pub data: Arc<SystemData<'a>>,
    pub training: Option<(&'a TrainingPlan, u64)>,
}

/// Cells by system, row and seed.
pub(super) type Cells = BTreeMap<(String, String, u64), Cell>;

impl Matrix<'_> {
    /// Measures the cells of `job` that `store` lacks.
    pub(super) fn run_job(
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
}
