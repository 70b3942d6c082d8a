use crate::{Bounds, Dynamics, Error, Result, States, Trajectories, checked_values, steering};

/// The most steps per call, so that a small state's roll-out soon notices that it is cancelled.
const CHUNK_STEPS: usize = 4096;

/// How one member's roll-out ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every frame was finite and within the limit.
    Completed,
    /// The frame after this many steps was the first that was not.
    Diverged {
        /// Counted from 1.
        step: usize,
    },
}

/// The frames that followed a batch of states.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rollout {
    /// One trajectory a member, without its start. A diverged one ends early; it is never padded.
    pub frames: Trajectories,
    /// How each ended.
    pub outcomes: Vec<Outcome>,
}

impl Rollout {
    /// The first member that diverged, and the step at which it did.
    pub fn first_divergence(&self) -> Option<(usize, usize)> {
        self.outcomes.iter().enumerate().find_map(|(member, outcome)| match outcome {
            Outcome::Completed => None,
            Outcome::Diverged { step } => Some((member, *step)),
        })
    }
}

/// Advances `states` by `steps` in constant memory, and hands `sink` each member's index and next
/// few frames. A member diverges when a value is not finite or exceeds `limit` in size.
pub fn roll_out_streamed(
    dynamics: &dyn Dynamics,
    states: &mut States,
    steps: usize,
    limit: f64,
    sink: impl FnMut(usize, &[f64]),
) -> Result<Vec<Outcome>> {
    roll_out_streamed_within(dynamics, states, steps, &Bounds::up_to(limit), sink)
}

/// [`roll_out_streamed`], in which a member diverges when it leaves `bounds`.
pub fn roll_out_streamed_within(
    dynamics: &dyn Dynamics,
    states: &mut States,
    steps: usize,
    bounds: &Bounds,
    mut sink: impl FnMut(usize, &[f64]),
) -> Result<Vec<Outcome>> {
    dynamics.layout().check()?;
    let (members, frame_len) = (states.members(), dynamics.layout().frame_len());
    let chunk =
        (dynamics.values_per_call() / (members * frame_len).max(1)).clamp(1, steps.clamp(1, CHUNK_STEPS));
    let mut buffer = vec![0.0; members * chunk * frame_len];
    let mut outcomes = vec![Outcome::Completed; members];
    let mut done = 0;
    while done < steps && outcomes.contains(&Outcome::Completed) {
        let len = chunk.min(steps - done);
        let buffer = &mut buffer[..members * len * frame_len];
        steering::advance(dynamics, states, len, buffer)?;
        for (member, values) in buffer.chunks_exact(len * frame_len).enumerate() {
            if outcomes[member] == Outcome::Completed {
                let sound_frames = bounds.leading_within(values) / frame_len;
                sink(member, &values[..sound_frames * frame_len]);
                if sound_frames < len {
                    outcomes[member] = Outcome::Diverged { step: done + sound_frames + 1 };
                }
            }
        }
        done += len;
    }
    Ok(outcomes)
}

/// [`roll_out_streamed`], keeping the frames.
pub fn roll_out(dynamics: &dyn Dynamics, states: &mut States, steps: usize, limit: f64) -> Result<Rollout> {
    roll_out_within(dynamics, states, steps, &Bounds::up_to(limit))
}

/// [`roll_out_streamed_within`], keeping the frames.
pub fn roll_out_within(
    dynamics: &dyn Dynamics,
    states: &mut States,
    steps: usize,
    bounds: &Bounds,
) -> Result<Rollout> {
    let empty = vec![Vec::new(); states.members()];
    extend(dynamics, states, steps, bounds, empty)
}

/// Trajectories of `frames` frames, of which frame 0 is `states` itself. Fails if one diverges.
pub fn simulate(dynamics: &dyn Dynamics, mut states: States, frames: usize) -> Result<Trajectories> {
    crate::settings::within("steps", frames, 1..=crate::MAX_VALUES)?;
    dynamics.layout().check()?;
    let first = dynamics.observe(&states)?;
    let first = first.chunks(dynamics.layout().frame_len()).map(<[f64]>::to_vec).collect();
    let rollout = extend(dynamics, &mut states, frames - 1, &Bounds::up_to(f64::MAX), first)?;
    match rollout.first_divergence() {
        None => Ok(rollout.frames),
        Some((member, step)) => Err(solver_diverged(member, step)),
    }
}

/// The error for a simulated `trajectory` that left the finite numbers at this `frame`.
pub fn solver_diverged(trajectory: usize, frame: usize) -> Error {
    Error::Diverged(format!(
        "trajectory {trajectory} diverged at frame {frame}; try a smaller solver step `h` or milder initial states"
    ))
}

fn extend(
    dynamics: &dyn Dynamics,
    states: &mut States,
    steps: usize,
    bounds: &Bounds,
    mut series: Vec<Vec<f64>>,
) -> Result<Rollout> {
    let layout = dynamics.layout();
    checked_values("trajectories", &[states.members(), steps, layout.frame_len()])?;
    series.iter_mut().for_each(|values| values.reserve_exact(steps * layout.frame_len()));
    let keep = |member: usize, frames: &[f64]| series[member].extend_from_slice(frames);
    let outcomes = roll_out_streamed_within(dynamics, states, steps, bounds, keep)?;
    Ok(Rollout { frames: Trajectories::new(layout.clone(), series, dynamics.dt())?, outcomes })
}
