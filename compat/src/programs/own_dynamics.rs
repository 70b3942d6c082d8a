//! A map of the user's own, rolled out by the library.

use pfnn_core::{Dynamics, Layout, Result, States, Trajectories, simulate};

struct Logistic {
    layout: Layout,
}

impl Dynamics for Logistic {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn dt(&self) -> Option<f64> {
        None
    }

    fn state_len(&self) -> usize {
        1
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        States::new(history.to_vec(), 1)
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        for (state, mut frames) in states.begin_advance(self, steps, frames, 1)? {
            for step in 0..steps {
                state[0] = 4.0 * state[0] * (1.0 - state[0]);
                if let Some(frames) = &mut frames {
                    frames[step] = state[0];
                }
            }
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        Ok(states.values.clone())
    }
}

fn main() -> Result<Trajectories> {
    let map = Logistic { layout: Layout::new(vec![], &["x"]) };
    simulate(&map, map.lift(&[0.1, 0.2])?, 100)
}
