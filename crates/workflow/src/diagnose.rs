//! Asking of a user's files whether they are chaotic.

use std::borrow::Cow;

use pfnn_assimilate::interpolated;
use pfnn_chaos::{Diagnosing, Diagnosis, Fit};
use pfnn_core::{Result, Seed, Trajectories, settings::Overrides};
use pfnn_learn::Adapter;
use pfnn_nn::Context;

use crate::{Dataset, Learning, Registry, TrainingRun, train::cut_at_breaks};

/// The steps of a network for a table. Its exponent needs fewer than its best forecasts do.
const TABLE_STEPS: usize = 4000;

/// A diagnosis, as a user asks for it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DiagnosisRun {
    /// Whether outliers and seams count like any other frames.
    pub keeps_outliers: bool,
}

fn network(registry: &Registry, part: &Trajectories, context: &Context) -> Result<Fit> {
    let is_small = part.frame_len() <= 6;
    let settings = Overrides::from_iter(is_small.then(|| ("steps".into(), TABLE_STEPS.into())));
    let mut training = TrainingRun::from(Learning { settings, ..Learning::default() });
    // Both have been seen to for the whole record.
    training.keeps_outliers = true;
    training.spacing = Some(1);
    let (trained, _) = training.run(registry, part, context)?;
    let errors = trained.file.calibration.map(|calibration| calibration.one_step_errors).unwrap_or_default();
    Ok(Fit::new(trained.model, trained.file.filter, errors))
}

impl DiagnosisRun {
    /// Diagnoses `dataset` without its transient and its outliers. `on_stage` receives the name of each stage.
    pub fn run(
        &self,
        registry: &Registry,
        dataset: &Dataset,
        context: &Context,
        on_stage: &(dyn Fn(&'static str) + Sync),
    ) -> Result<Diagnosis> {
        dataset.warn_if_sampled(context.progress);
        let data = &dataset.loaded.data;
        let record = if self.keeps_outliers || data.provenance.is_some() {
            Cow::Borrowed(data)
        } else {
            cut_at_breaks(data, Some(&dataset.loaded), context)?
        };
        let record = Adapter::shown(&record, 1, 1)?;
        // What takes longer to settle is a drift, which the diagnosis must see.
        let settling = pfnn_stats::settling_time(&interpolated(&record)?);
        let transient = if 4 * settling <= record.lengths().max().unwrap_or(0) { settling } else { 0 };
        if transient > 0 {
            context.note(format!(
                "the first {transient} frames are left out, since the record is still settling in them"
            ));
        }

        let fitter = |part: &Trajectories, seed: Seed| {
            network(registry, part, &Context { backend: context.backend.clone(), ..Context::quiet(seed) })
        };
        let mut diagnosing = Diagnosing::new(context.seed);
        diagnosing.cancel = context.cancel().clone();
        diagnosing.fitter = Some(&fitter);
        diagnosing.on_stage = on_stage;
        diagnosing.run(&record.select(|_, len| transient.min(len / 2)..len))
    }
}
