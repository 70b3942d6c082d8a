//! What a model cannot foresee even one step ahead.

use std::ops::Range;

use pfnn_core::{Dynamics, Result, Trajectories, roll_out};

use crate::Starts;

/// Errors are large if they are at least this share of a step.
const LARGE_SHARE: f64 = 0.3;
/// The correlations between successive errors that count as none. A sensor's noise gives -0.5, since the next frame
/// takes it back, and a wrong model of a smooth flow gives nearly 1.
const UNCORRELATED: Range<f64> = -0.3..0.5;

/// The errors of forecasts of one step. Each field has a value for each variable.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepErrors {
    /// Their RMS, in the data's units.
    pub sizes: Vec<f64>,
    /// The RMS of the true steps; NaN if no trajectory has room for two.
    pub step_sizes: Vec<f64>,
    /// The correlation of an error with the next.
    pub correlations: Vec<f64>,
}

/// The errors of the first step from each of `starts`, start after start. One that diverged has NaN.
fn errors(dynamics: &dyn Dynamics, starts: &Starts) -> Result<Vec<f64>> {
    let layout = dynamics.layout();
    let forecasts = roll_out(dynamics, &mut starts.lift(dynamics)?, 1, f64::MAX)?.frames;
    let mut errors = Vec::new();
    for (member, frame) in forecasts.series().iter().enumerate() {
        for (place, &truth) in starts.future(member)[..layout.frame_len()].iter().enumerate() {
            errors.push(frame.get(place).map_or(f64::NAN, |&found| layout.near(place, found, truth) - truth));
        }
    }
    Ok(errors)
}

impl StepErrors {
    /// From starts all over `truth`.
    pub fn measure(dynamics: &dyn Dynamics, truth: &Trajectories) -> Result<Self> {
        let layout = truth.layout();
        let frame_len = layout.frame_len();
        let starts = Starts::spread(truth, dynamics.history(), 2, (4096 / frame_len).clamp(32, 1024))?;
        let first = errors(dynamics, &starts)?;
        let mut second = Vec::new();
        let mut steps = Vec::new();
        if let Some(later) = starts.one_later() {
            second = errors(dynamics, &later)?;
            for member in 0..first.len() / frame_len {
                let (now, next) = starts.future(member).split_at(frame_len);
                steps.extend(
                    (0..frame_len).map(|place| layout.near(place, next[place], now[place]) - now[place]),
                );
            }
        }
        let mean_product = |a: &[f64], b: &[f64], channel: usize| {
            let products = a.iter().zip(b).skip(channel).step_by(layout.channels()).map(|(a, b)| a * b);
            crate::Spread::of(products.filter(|product| !product.is_nan())).mean
        };
        let rms = |values: &[f64], channel: usize| mean_product(values, values, channel).sqrt();
        let correlation =
            |channel| mean_product(&first, &second, channel) / (rms(&first, channel) * rms(&second, channel));
        let both = [&first[..], &second].concat();
        let channels = 0..layout.channels();
        Ok(Self {
            sizes: channels.clone().map(|channel| rms(&both, channel).min(f64::MAX)).collect(),
            step_sizes: channels.clone().map(|channel| rms(&steps, channel)).collect(),
            correlations: channels.map(correlation).collect(),
        })
    }

    /// Whether they look like noise that drives the system: in some variable they are large, and each is new.
    pub fn are_random(&self) -> bool {
        let by_variable = self.sizes.iter().zip(&self.step_sizes).zip(&self.correlations);
        by_variable.into_iter().any(|((&size, &step), correlation)| {
            step > 0.0 && size >= LARGE_SHARE * step && UNCORRELATED.contains(correlation)
        })
    }
}
