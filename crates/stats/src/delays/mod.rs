//! How much of its past a frame needs, to determine its future.
//!
//! Windows of 1, 2, 4, … frames each forecast the data over its correlation time, in two ways. Analogues find
//! what a chaotic system needs. A linear regression does better on a noisy or a cyclic one.

mod analogues;
mod regression;

use pfnn_core::Trajectories;

use crate::{autocorrelation, correlation::standardized};

/// Beyond so many values in a frame, no other moment of the data is a close analogue.
const MOST_FRAME_VALUES: usize = 16;
/// The same for a window.
const MOST_WINDOW_VALUES: usize = 256;
const MOST_DELAYS: usize = 64;
const MOST_LEADS: usize = 32;
/// Analogues use delays only if they bring the error below this share of that without them.
const GAIN: f64 = 0.7;
/// Of the windows within this factor of their best error, the longest is taken: a network can ignore the old
/// frames that mislead an analogue.
const SLACK: f64 = 1.15;
/// A regression is never misled, so it takes the shortest window within this factor of its best error.
const LINEAR_SLACK: f64 = 1.02;
/// Errors below this, in deviations, are as good as none.
const EXACT: f64 = 1e-3;

/// The forecasts that every window is asked for.
struct Task {
    /// All frames in standard units, one trajectory after another.
    values: Vec<f64>,
    /// The values of a frame, and how many of them are predicted.
    width: usize,
    outputs: usize,
    /// The longest window has 2 to this power of frames.
    powers: u32,
    /// The frames of a forecast.
    leads: usize,
    /// The frames at which one can begin.
    moments: Vec<usize>,
}

impl Task {
    /// `None` if the data is too large or too short to tell.
    fn new(data: &Trajectories) -> Option<Self> {
        let width = data.frame_len();
        if width > MOST_FRAME_VALUES || !data.layout().grid.is_empty() {
            return None;
        }
        // A tenth of the data is kept for validation, and must hold several windows.
        let room = (data.total_frames() / 40).min(data.lengths().max().unwrap_or(0) / 4);
        let powers = MOST_DELAYS.min(MOST_WINDOW_VALUES / width).min(room).checked_ilog2()?;
        let correlations = autocorrelation(&data.without_inputs(), MOST_LEADS.min(room));
        let leads = correlations[1..].iter().take_while(|&&value| value > (-1f64).exp()).count().max(1);
        let mut moments = Vec::new();
        let mut first = 0;
        for len in data.lengths() {
            moments.extend(first + (1 << powers)..first + (len + 1).saturating_sub(leads));
            first += len;
        }
        let values = standardized(&data.series().concat(), &data.moments());
        let outputs = data.layout().outputs_and_inputs().0.len();
        Some(Self { values, width, outputs, powers, leads, moments })
    }

    /// Up to `count` of the moments, evenly spread.
    fn spread(&self, count: usize) -> Vec<usize> {
        let count = count.min(self.moments.len());
        (0..count).map(|index| self.moments[index * self.moments.len() / count]).collect()
    }

    /// The places of the values that are forecast, counted from a moment's first.
    fn targets(&self) -> Vec<usize> {
        (0..self.leads * self.width).filter(|offset| offset % self.width < self.outputs).collect()
    }
}

fn least(errors: &[f64]) -> f64 {
    errors.iter().copied().fold(f64::INFINITY, f64::min)
}

fn shortest_good_window(errors: &[f64]) -> usize {
    let good = EXACT.max(LINEAR_SLACK * least(errors));
    1 << errors.iter().position(|&error| error <= good).unwrap_or(0)
}

/// The number of consecutive frames, a power of 2 up to 64, that make a state of `data`. A field, or a frame of
/// more than 16 values, gets 1.
pub fn delay_count(data: &Trajectories) -> usize {
    count_delays(data, SLACK)
}

/// The same for a model that runs behind a filter. That remembers the past, so frames beyond the best window would only
/// give the model more ways to be wrong.
pub fn filtered_delay_count(data: &Trajectories) -> usize {
    count_delays(data, 1.0)
}

fn count_delays(data: &Trajectories, slack: f64) -> usize {
    let Some(task) = Task::new(data) else { return 1 };
    let errors = analogues::errors(&task);
    let best = least(&errors);
    let longest = errors.iter().rposition(|&error| error <= slack * best);
    let by_analogues = longest.filter(|_| best < GAIN * errors[0]).map_or(1, |power| 1 << power);
    let linear_errors = regression::errors(&task);
    if least(&linear_errors) < best {
        by_analogues.max(shortest_good_window(&linear_errors))
    } else {
        by_analogues
    }
}

/// The same for a linear model.
pub fn linear_delay_count(data: &Trajectories) -> usize {
    Task::new(data).map_or(1, |task| shortest_good_window(&regression::errors(&task)))
}
