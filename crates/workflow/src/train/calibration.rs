//! How far a trained model can be trusted, with its filter if it has one.

use pfnn_assimilate::interpolated;
use pfnn_core::{Dynamics, Error, Inputs, Result, Seed, Trajectories};
use pfnn_eval::{measure_horizon, one_step_errors};
use pfnn_learn::Calibration;

use crate::{Forecasting, Trained};

/// A further draw falls between the extremes of 19 with a probability of 90%.
const MEMBERS: usize = 19;
const ENSEMBLES: usize = 16;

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
    calibration.one_step_errors = one_step_errors(model, validation)?;
    calibration.noise = filter.system_noise.clone();
    calibration.coverage =
        coverage(trained, record, filtered.history(), (calibration.horizon / 2).max(1), seed)?;
    Ok(calibration)
}

/// The share of the measured values that lie in the 90% band of ensembles of so many `steps`.
fn coverage(
    trained: &Trained,
    record: &Trajectories,
    history: usize,
    steps: usize,
    seed: Seed,
) -> Result<f64> {
    let frame_len = record.frame_len();
    let spans = record
        .series()
        .iter()
        .flat_map(|values| values.windows((history + steps) * frame_len).step_by(frame_len));
    let stride = spans.clone().count().div_ceil(ENSEMBLES).max(1);
    let spans = Trajectories::new(
        record.layout().clone(),
        spans.step_by(stride).map(<[f64]>::to_vec).collect(),
        record.dt,
    )?;
    let inputs = Inputs::of(&interpolated(&spans)?.select(|_, len| history..len));
    let request = Forecasting { members: Some(MEMBERS), seed, inputs, ..Forecasting::of(steps) };
    let edges = match request.run(trained, &spans.select(|_, _| 0..history)) {
        // An ensemble of which a member diverges has no band.
        Err(Error::Diverged(_)) => return Ok(0.0),
        forecast => forecast?.quantiles(&[0.0, 1.0])?,
    };
    let futures = spans.select(|_, len| history..len);
    let [low, high, truth] =
        [&edges[0], &edges[1], &futures.without_inputs()].map(|frames| frames.series().concat());
    let measured = || (0..truth.len()).filter(|&index| !truth[index].is_nan());
    let inside = measured().filter(|&index| (low[index]..=high[index]).contains(&truth[index]));
    Ok(inside.count() as f64 / measured().count().max(1) as f64)
}
