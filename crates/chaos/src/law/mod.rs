//! A small smooth law of motion, which is fitted through noise and gaps in about a second.

mod filter;
mod fit;
mod growth;
mod network;
mod search;

use pfnn_core::{Cancel, Dynamics, Error, Layout, Result, Seed, States, Trajectories};

pub(crate) use self::search::Search;
use self::{filter::Filter, network::Network};

/// The frames beyond a window that the filter sees before a forecast.
const FILTERED_FRAMES: usize = 24;

/// The size of a [`Law`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    /// The frames that make a state.
    pub delays: usize,
    /// Without hidden units the law is linear.
    pub hidden: usize,
    /// Whether the system's noise is kept from falling far below that of the measurement. A law that cannot be exact
    /// otherwise blames its errors on the measurement, and stops learning from them.
    pub is_wary: bool,
}

impl Shape {
    /// Those of a law for frames of this `width`.
    fn weights(self, width: usize) -> usize {
        let inputs = self.delays * width + 1;
        self.hidden * inputs + width * (inputs + self.hidden)
    }
}

/// The next frame as a function of the last few, in standard units.
#[derive(Clone, Debug)]
pub(crate) struct Law {
    layout: Layout,
    dt: Option<f64>,
    network: Network,
    is_wary: bool,
    /// For each variable, the deviation of the error of a measurement.
    pub measurement_noise: Vec<f64>,
    /// For each variable, the deviation of what a step cannot foresee.
    pub system_noise: Vec<f64>,
}

impl Law {
    /// Of a `record` in standard units, with NaN for a missing value.
    pub fn fit(record: &Trajectories, shape: Shape, seed: Seed, cancel: &Cancel) -> Result<Self> {
        let width = record.frame_len();
        let untrained = Self {
            layout: record.layout().clone(),
            dt: record.dt,
            network: Network::new(shape.delays * width, shape.hidden, width, &mut seed.random()),
            is_wary: shape.is_wary,
            measurement_noise: vec![0.5; width],
            system_noise: vec![0.5; width],
        };
        untrained.fitted(record, cancel)
    }

    /// The mean log-likelihood of a value of `record`, given those before it, up to a constant.
    pub fn log_likelihood(&self, record: &Trajectories) -> f64 {
        let misfit = self.misfit(record);
        -misfit.loss / misfit.count as f64
    }

    pub fn shape(&self) -> Shape {
        Shape { delays: self.delays(), hidden: self.network.hidden, is_wary: self.is_wary }
    }

    fn delays(&self) -> usize {
        self.network.inputs / self.network.outputs
    }
}

impl Dynamics for Law {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn dt(&self) -> Option<f64> {
        self.dt
    }

    fn state_len(&self) -> usize {
        self.network.inputs
    }

    fn history(&self) -> usize {
        self.delays() + FILTERED_FRAMES
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        let span = self.history() * self.layout.frame_len();
        if !history.len().is_multiple_of(span) {
            return Err(Error::shape("history", format!("{span} values for each member"), history.len()));
        }
        let filtered = |frames: &[f64]| {
            let mut filter = Filter::new(self, false);
            filter.follow(frames, |_| {});
            filter.window
        };
        States::new(history.chunks_exact(span).flat_map(filtered).collect(), self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let width = self.layout.frame_len();
        let mut activations = self.network.activations();
        for (window, mut frames) in states.begin_advance(self, steps, frames, 1)? {
            for step in 0..steps {
                self.network.activate(window, &mut activations);
                window.rotate_right(width);
                for (output, value) in window[..width].iter_mut().enumerate() {
                    *value = self.network.output(output, &activations);
                }
                if let Some(frames) = &mut frames {
                    frames[step * width..][..width].copy_from_slice(&window[..width]);
                }
            }
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        let windows = states.values.chunks_exact(self.state_len());
        Ok(windows.flat_map(|window| &window[..self.layout.frame_len()]).copied().collect())
    }

    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        let width = self.layout.frame_len();
        for (window, frame) in
            states.values.chunks_exact_mut(self.state_len()).zip(frames.chunks_exact(width))
        {
            window[..width].copy_from_slice(frame);
        }
        Ok(())
    }
}
