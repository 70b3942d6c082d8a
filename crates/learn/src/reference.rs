use pfnn_core::{Dynamics, Layout, Result, States, Trajectories};

/// A forecast that learns nothing.
#[derive(Clone, Debug)]
pub struct Reference {
    layout: Layout,
    dt: Option<f64>,
    fixed_frame: Option<Vec<f64>>,
}

impl Reference {
    /// Nothing changes.
    pub fn persistence(like: &Trajectories) -> Self {
        Self { layout: like.layout().clone(), dt: like.dt, fixed_frame: None }
    }

    /// Every frame is the mean frame of `data`.
    pub fn climatology(data: &Trajectories) -> Self {
        Self { fixed_frame: Some(data.mean_frame()), ..Self::persistence(data) }
    }
}

impl Dynamics for Reference {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn dt(&self) -> Option<f64> {
        self.dt
    }

    fn state_len(&self) -> usize {
        self.layout.frame_len()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        States::new(history.to_vec(), self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        for (state, frames) in states.begin_advance(self, steps, frames, 1)? {
            if let Some(frame) = self.fixed_frame.as_ref().filter(|_| steps > 0) {
                state.copy_from_slice(frame);
            }
            frames
                .unwrap_or_default()
                .chunks_exact_mut(state.len())
                .for_each(|frame| frame.copy_from_slice(state));
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        Ok(states.values.clone())
    }
}
