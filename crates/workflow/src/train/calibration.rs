//! How far a trained model can be trusted, with its filter if it has one.

use pfnn_assimilate::interpolated;
use pfnn_core::{Dynamics, Result, Seed, Trajectories};
use pfnn_eval::measure_horizon;
use pfnn_learn::Calibration;
use pfnn_stats::StepErrors;

use crate::{Trained, forecast::Hindcasts};

/// Longer ensembles would cost much, and tell little more.
const MOST_STEPS: usize = 100;

/// [`pfnn_eval::calibrate`] on a validation `record` that may have gaps. With a filter, ensembles need no noise but
/// the filter's, so their coverage is only measured.
pub(super) fn calibrate(
    trained: &Trained,
    train: &Trajectories,
    record: &Trajectories,
    seed: Seed,
) -> Result<Calibration> {
    let model = &trained.cancel.watching(&*trained.model);
    let validation = &interpolated(record)?;
    let (Some(filtered), Some(filter)) = (trained.with_filter(model, validation), &trained.file.filter)
    else {
        return pfnn_eval::calibrate(model, train, validation, seed);
    };
    let mut calibration = measure_horizon(&filtered, train, validation)?;
    calibration.one_step_errors = StepErrors::measure(model, validation)?.sizes;
    calibration.noise = filter.system_noise.clone();
    let steps = (calibration.horizon / 2).clamp(1, MOST_STEPS);
    if let Some(hindcasts) = Hindcasts::spread(record, filtered.history(), steps)? {
        // An ensemble of which a member diverges has no band.
        let scores = hindcasts.score(trained, &*trained.model, seed)?;
        calibration.coverage = scores.map_or(0.0, |scores| scores.coverage);
    }
    Ok(calibration)
}
