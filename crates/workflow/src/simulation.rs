//! Trajectories of a solver, in memory or straight to a file.

use std::path::Path;

use pfnn_core::{
    Cancel, Dynamics, Error, Provenance, Result, Seed, States, System, Trajectories, roll_out, settings,
};
use pfnn_io::{Arrangement, Array, Writer};

/// The values that are computed before they are written, and that are kept for a plot.
pub(crate) const CHUNK_VALUES: usize = 1 << 22;
/// Trajectories that are stepped together, when they are streamed.
const GROUP: usize = 256;

/// A solver, with the name and the full settings that make it again.
#[non_exhaustive]
pub struct BuiltSystem {
    /// The solver.
    pub system: Box<dyn System>,
    /// Its name and settings.
    pub provenance: Provenance,
    /// Asks its simulations to stop.
    pub cancel: Cancel,
}

/// Where trajectories begin.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Initial {
    /// At so many random states.
    Random(usize, Seed),
    /// At these, of shape (n, the solver's grid) or just that grid.
    Given(Array),
}

impl BuiltSystem {
    /// `count` trajectories of `frames` frames from random initial states.
    pub fn simulate(&self, count: usize, frames: usize, seed: Seed) -> Result<Trajectories> {
        pfnn_core::checked_values("trajectories", &[count, frames, self.system.layout().frame_len()])?;
        let states = self.system.initial_states(count, seed)?;
        let mut data = pfnn_core::simulate(&self.cancel.watching(&*self.system), states, frames)?;
        data.provenance = Some(Provenance { seed: Some(seed.0), ..self.provenance.clone() });
        Ok(data)
    }

    fn count(&self, initial: &Initial) -> Result<usize> {
        let given = match initial {
            Initial::Random(count, _) => return Ok(*count),
            Initial::Given(given) => given,
        };
        let shape = self.system.initial_shape();
        if given.shape != shape && given.shape.get(1..) != Some(&shape) {
            return Err(Error::shape(
                "initial states",
                format!("n states of shape {shape:?}"),
                format!("{:?}", given.shape),
            ));
        }
        match given.values.iter().find(|value| !value.is_finite()) {
            Some(value) => Err(Error::Data(format!("the initial states hold {value}"))),
            None => Ok(given.values.len() / shape.iter().product::<usize>()),
        }
    }

    fn states(&self, initial: &Initial, members: std::ops::Range<usize>) -> Result<States> {
        let len: usize = self.system.initial_shape().iter().product();
        let one = |member: usize| match initial {
            Initial::Random(_, seed) => self.system.draw_initial(&mut seed.index(member as u64).random()),
            Initial::Given(given) => given.values[member * len..][..len].to_vec(),
        };
        self.system.start_from(&members.flat_map(one).collect::<Vec<_>>())
    }

    /// Writes trajectories of `frames` frames in constant memory; random ones are those of [`Self::simulate`].
    /// Returns their number, and the beginning of the first. `progress` receives the share that is done.
    pub fn simulate_to(
        &self,
        path: &Path,
        initial: &Initial,
        frames: usize,
        progress: &dyn Fn(f64),
    ) -> Result<(usize, Trajectories)> {
        let system = &self.cancel.watching(&*self.system);
        let layout = system.layout();
        let count = self.count(initial)?;
        settings::within("trajectories", count, 1..=usize::MAX >> 1)?;
        settings::within("steps", frames, 1..=usize::MAX >> 1)?;
        let mut like = Trajectories::new(layout.clone(), Vec::new(), system.dt())?;
        let seed = if let Initial::Random(_, seed) = initial { Some(seed.0) } else { None };
        like.provenance = Some(Provenance { seed, ..self.provenance.clone() });
        let mut writer = Writer::create(path, &like, &Arrangement::standard(&like), None, count, frames)?;
        let group = (CHUNK_VALUES / system.state_len()).clamp(1, GROUP);
        let mut kept = Vec::new();
        for first in (0..count).step_by(group) {
            let mut states = self.states(initial, first..count.min(first + group))?;
            let mut append = |member: usize, values: &[f64]| {
                if first + member == 0 && kept.len() < CHUNK_VALUES {
                    kept.extend_from_slice(values);
                }
                writer.append(0, first + member, values)
            };
            for (member, frame) in system.observe(&states)?.chunks_exact(layout.frame_len()).enumerate() {
                append(member, frame)?;
            }
            let chunk = (CHUNK_VALUES / (states.members() * layout.frame_len())).max(1);
            for done in (1..frames).step_by(chunk) {
                let rollout = roll_out(system, &mut states, chunk.min(frames - done), f64::MAX)?;
                if let Some((member, step)) = rollout.first_divergence() {
                    return Err(pfnn_core::solver_diverged(first + member, done - 1 + step));
                }
                for (member, values) in rollout.frames.series().iter().enumerate() {
                    append(member, values)?;
                }
                let done_in_group = states.members() as f64 * done as f64 / frames as f64;
                progress((first as f64 + done_in_group) / count as f64);
            }
        }
        writer.finish()?;
        Ok((count, Trajectories::new(layout.clone(), vec![kept], system.dt())?))
    }
}
