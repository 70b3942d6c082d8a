//! Whether long roll-outs stay bounded.

use pfnn_core::{Dynamics, Outcome, Result, States, Steering, roll_out_streamed_within, roll_out_within};
use pfnn_results::Scores;
use pfnn_stats::Starts;

use super::Benchmark;
use crate::Protocol;

/// Counts over all roll-outs so far.
#[derive(Default)]
struct Tally {
    members: usize,
    bounded_members: usize,
    steps: usize,
    guarded_steps: usize,
}

impl Tally {
    fn add(&mut self, ended: &States, bounded_members: usize) {
        self.members += ended.members();
        self.bounded_members += bounded_members;
        self.steps += ended.steps * ended.members();
        self.guarded_steps += ended.guarded;
    }
}

fn count_completed(outcomes: &[Outcome]) -> usize {
    outcomes.iter().filter(|&&outcome| outcome == Outcome::Completed).count()
}

impl Benchmark {
    fn roll_out_starts(&self, dynamics: &dyn Dynamics, count: usize, noise: &Steering) -> Result<States> {
        // With enough trajectories, each starts one roll-out at its beginning.
        let room = if self.first_half.count() >= count { usize::MAX } else { 1 };
        let mut states = Starts::spread(&self.first_half, self.history, room, count)?.lift(dynamics)?;
        states.steering = noise.with_inputs(states.steering.inputs);
        Ok(states)
    }

    pub(super) fn roll_outs(
        &self,
        dynamics: &dyn Dynamics,
        protocol: &Protocol,
        noise: &Steering,
        scores: &mut Scores,
    ) -> Result<()> {
        let bounds = self.whole_scales.usual_bounds();
        let mut states = self.roll_out_starts(dynamics, protocol.rollouts, noise)?;
        let divergence = self.scales.divergence_bounds().joined(&bounds);
        let rollout = roll_out_within(dynamics, &mut states, protocol.rollout_steps, &divergence)?;
        scores.set("diverged", (states.members() - count_completed(&rollout.outcomes)) as f64);
        match rollout.first_divergence() {
            None => self.long_term.compare(&rollout.frames, scores)?,
            Some(_) => self.long_term.leave_undefined(scores),
        }

        let mut tally = Tally::default();
        let ends = rollout.outcomes.iter().zip(rollout.frames.series());
        let bounded =
            ends.filter(|&(&outcome, frames)| outcome == Outcome::Completed && bounds.contain(frames));
        tally.add(&states, bounded.count());
        // Longer roll-outs can tell nothing new of a model that is already unbounded.
        if protocol.endurance_steps > 0 && tally.bounded_members == tally.members {
            let mut states = self.roll_out_starts(dynamics, protocol.endurance_rollouts, noise)?;
            let outcomes = roll_out_streamed_within(
                dynamics,
                &mut states,
                protocol.endurance_steps,
                &bounds,
                |_, _| {},
            )?;
            tally.add(&states, count_completed(&outcomes));
        }
        scores.set("bounded_fraction", tally.bounded_members as f64 / tally.members as f64);
        scores.set("guard_rate", tally.guarded_steps as f64 / tally.steps as f64);
        Ok(())
    }
}
