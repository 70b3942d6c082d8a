use pfnn_core::{Error, Result, Start, Trajectories, roll_out};
use pfnn_nn::Model;
use pfnn_stats::Scales;

/// The `steps` frames that follow each trajectory of `data`, and the share of them that a guard altered.
/// Fails if a forecast diverges.
pub fn forecast(
    model: &dyn Model,
    data: &Trajectories,
    steps: usize,
    start: Start,
) -> Result<(Trajectories, f64)> {
    let mut states = model.lift(&data.endings(model.history())?)?.starting(start);
    // A short history may be far smaller than the attractor, which the training data shows.
    let mut scales = Scales::of(data);
    let info = model.info();
    scales.magnitude = info
        .mean
        .iter()
        .zip(&info.scale)
        .map(|(mean, scale)| mean.abs() + scale)
        .fold(scales.magnitude, f64::max);
    let mut rollout = roll_out(model, &mut states, steps, scales.divergence_limit())?;
    if let Some((member, step)) = rollout.first_divergence() {
        return Err(Error::Diverged(format!(
            "the forecast of trajectory {member} diverged at step {step}; ask for fewer steps, or train with more `noise`"
        )));
    }
    rollout.frames.dt = data.dt;
    Ok((rollout.frames, states.guarded as f64 / (steps * states.members()).max(1) as f64))
}
