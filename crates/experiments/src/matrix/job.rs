//! What one worker does at a time.

use std::sync::Arc;

use pfnn_results::REFERENCES;
use serde_json::json;

use super::{Matrix, data::SystemData, folder::Slot, plan::TrainingPlan, request::Hardware};
use crate::studies::Study;

pub(super) enum Work<'a> {
    /// One set of weights, and each row that is rolled out from it.
    Training {
        data: Arc<SystemData<'a>>,
        plan: &'a TrainingPlan,
        weights: Slot,
    },
    References(Arc<SystemData<'a>>),
    /// All rows of one part of a study that has no systems and models.
    Study(&'a dyn Study),
}

/// Cells that share their costly part.
pub(super) struct Job<'a> {
    pub work: Work<'a>,
    /// Never empty.
    pub slots: Vec<Slot>,
}

impl Job<'_> {
    pub fn is_references(&self) -> bool {
        matches!(self.work, Work::References(_))
    }

    pub fn needs(&self) -> Hardware {
        let uses_device = match &self.work {
            Work::Training { plan, .. } => plan.fit.uses_device() && !plan.left_out,
            Work::References(_) => false,
            Work::Study(study) => study.uses_device(),
        };
        if uses_device { Hardware::Device } else { Hardware::Cpu }
    }
}

impl Matrix<'_> {
    /// All jobs, in an order that every shard agrees on. A system's data lives only as long as its jobs do.
    pub(super) fn jobs(&self) -> Vec<Job<'_>> {
        let seeds = self.request.seed_list();
        let mut jobs = Vec::new();
        for system in &self.systems {
            let data = Arc::new(SystemData::new(system));
            // First, so that a partly finished run can be judged.
            let slots = REFERENCES.map(|row| Slot::new(&system.name, row, None, system.settings())).into();
            jobs.push(Job { work: Work::References(data.clone()), slots });
            for plan in &system.trainings {
                jobs.extend(seeds.iter().map(|&seed| self.training_job(&data, plan, seed)));
            }
        }
        for study in &self.study {
            let settings = json!([study.settings(), self.request.device]);
            for &seed in seeds.iter().take(study.most_seeds()) {
                let slot =
                    |(group, row): (String, String)| Slot::new(&group, &row, Some(seed), settings.clone());
                jobs.push(Job {
                    work: Work::Study(&**study),
                    slots: study.rows().into_iter().map(slot).collect(),
                });
            }
        }
        jobs
    }

    fn training_job<'a>(&self, data: &Arc<SystemData<'a>>, plan: &'a TrainingPlan, seed: u64) -> Job<'a> {
        let system = data.plan;
        let slot = |row: &str, settings| {
            let settings = match self.request.cell_threads {
                Some(threads) => json!([settings, threads]),
                None => settings,
            };
            Slot::new(&system.name, row, Some(seed), settings)
        };
        let device = &self.request.device;
        let rows = plan.rows.iter();
        let slots: Vec<_> = rows
            .map(|(row, rollout)| slot(row, json!([system.settings(), plan.settings(rollout), device])))
            .collect();
        let weights = slot(&slots[0].row, json!([plan.weight_settings(system), device]));
        Job { work: Work::Training { data: data.clone(), plan, weights }, slots }
    }

    /// The number of jobs that need this `hardware`, and so the most shards of them that have work.
    pub(crate) fn job_count(&self, hardware: Hardware) -> usize {
        self.jobs().iter().filter(|job| job.needs() == hardware).count()
    }
}
