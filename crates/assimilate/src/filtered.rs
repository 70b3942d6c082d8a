use pfnn_core::{Dynamics, Error, Layout, Precision, Result, States, Trajectories};

use crate::settings::Filter;

/// [`Dynamics`] that lifts a noisy history through a filter. Whatever scores dynamics can then score the two together.
pub struct Filtered<'a> {
    dynamics: &'a dyn Dynamics,
    filter: &'a Filter,
    steps: usize,
}

impl<'a> Filtered<'a> {
    /// The filter takes so many `steps` before each start, which makes the history as much longer.
    pub fn new(dynamics: &'a dyn Dynamics, filter: &'a Filter, steps: usize) -> Self {
        Self { dynamics, filter, steps }
    }
}

impl Dynamics for Filtered<'_> {
    fn layout(&self) -> &Layout {
        self.dynamics.layout()
    }

    fn dt(&self) -> Option<f64> {
        self.dynamics.dt()
    }

    fn state_len(&self) -> usize {
        self.dynamics.state_len()
    }

    fn history(&self) -> usize {
        self.dynamics.history().saturating_add(self.steps)
    }

    fn precision(&self) -> Precision {
        self.dynamics.precision()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        let span = self.history().saturating_mul(self.layout().frame_len());
        if history.is_empty() || !history.len().is_multiple_of(span) {
            return Err(Error::shape("history", format!("{span} values for each member"), history.len()));
        }
        let series = history.chunks_exact(span).map(<[f64]>::to_vec).collect();
        self.filter.final_states(self.dynamics, &Trajectories::new(self.layout().clone(), series, self.dt())?)
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        self.dynamics.advance(states, steps, frames)
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        self.dynamics.observe(states)
    }

    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        self.dynamics.amend(states, frames)
    }
}
