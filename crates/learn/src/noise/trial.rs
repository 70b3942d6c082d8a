//! How a model does on the validation data.

use std::fmt;

use pfnn_core::{Dynamics, Result, Start, Trajectories, roll_out_within};
use pfnn_stats::{ForecastErrors, Scales, Spread, Starts};

use crate::ModelInfo;

/// A roll-out's deviation may be off by this share.
const DEVIATION_TOLERANCE: f64 = 0.15;
/// With less than this share of the deviation, a model has collapsed.
const COLLAPSED: f64 = 0.5;

/// What is wrong with long roll-outs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    BlowUp,
    /// Only a guard keeps them in the data's range.
    Guarded,
    /// The variable that is furthest off has this multiple of the data's deviation.
    Deviation(f64),
}

impl Fault {
    pub fn is_damping(self) -> bool {
        matches!(self, Self::Deviation(ratio) if ratio < 1.0)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::BlowUp => write!(formatter, "blow up"),
            Self::Guarded => write!(formatter, "leave the data's range"),
            Self::Deviation(ratio) if ratio < 1.0 => {
                write!(formatter, "lose the data's deviation ({:.0}% is left)", 100.0 * ratio)
            }
            Self::Deviation(ratio) => write!(formatter, "have {ratio:.1} times the data's deviation"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    pub fault: Option<Fault>,
    pub valid_steps: f64,
    /// In deviations.
    pub one_step_error: f64,
}

impl Trial {
    /// A brief trial has half as many roll-outs, of half the length. The long ones are driven by `system_noise`, which
    /// has a deviation for each variable or is empty.
    pub fn run(
        model: &dyn Dynamics,
        info: &ModelInfo,
        validation: &Trajectories,
        system_noise: &[f64],
        is_brief: bool,
    ) -> Result<Self> {
        // Fewer and shorter roll-outs of a large state hold as many values.
        let (members, steps) = if validation.frame_len() > 1024 { (8, 250) } else { (32, 2000) };
        let (members, steps) = if is_brief { (members / 2, steps / 2) } else { (members, steps) };
        let scales = Scales::of(validation).reaching(&info.usual_extremes());
        let room = validation.lengths().max().unwrap_or(0) / 2;
        let starts = Starts::spread(validation, model.history(), room.clamp(1, steps / 2), 2 * members)?;
        let errors = ForecastErrors::measure(model, &starts, Start::Warm, &scales)?;
        let one_step_error = errors.rmse_std(1).mean;

        // Short validation data may miss the rare excursions that the training data has, and a sound model too.
        let rare =
            info.mean.iter().zip(&info.scale).map(|(mean, scale)| (mean - 2.0 * scale, mean + 2.0 * scale));
        let bounds = scales.clone().reaching(&Vec::from_iter(rare)).usual_bounds();
        let mut states = Starts::spread(validation, model.history(), 1, members)?.lift(model)?;
        states.steering.noise = system_noise.to_vec();
        let rollout = roll_out_within(model, &mut states, steps, &bounds)?;
        let fault = if rollout.first_divergence().is_some() {
            Some(Fault::BlowUp)
        } else if states.guarded > 0 {
            Some(Fault::Guarded)
        } else {
            let (_, deviations) = rollout.frames.select(|_, len| len / 2..len).moments();
            deviation_fault(&deviations, &info.scale, &scales.deviations, one_step_error)
        };
        let valid_steps = Spread::of(errors.valid_steps().into_iter().map(|steps| steps as f64)).mean;
        Ok(Self { fault, valid_steps, one_step_error })
    }

    /// Sounder roll-outs come first, and then longer forecasts. A collapse is as bad as a blow-up.
    pub fn beats(&self, other: &Self) -> bool {
        let soundness = |trial: &Self| match trial.fault {
            None => 2,
            Some(Fault::BlowUp) => 0,
            Some(Fault::Deviation(ratio)) if ratio < COLLAPSED => 0,
            Some(_) => 1,
        };
        (soundness(self), self.valid_steps) > (soundness(other), other.valid_steps)
    }
}

/// Compares the deviations that roll-outs have `found` with those of the `train` and the `validation` data.
///
/// The two are samples of one attractor, so anything between them is right. The part of the variance that cannot be
/// predicted even one step ahead, such as measurement noise, is not asked of a deterministic model.
fn deviation_fault(found: &[f64], train: &[f64], validation: &[f64], one_step_error: f64) -> Option<Fault> {
    let predictable = (1.0 - one_step_error.powi(2)).max(COLLAPSED).sqrt();
    let mut worst: f64 = 1.0;
    for ((&found, &train), &validation) in found.iter().zip(train).zip(validation) {
        let least = train.min(validation);
        let greatest = train.max(validation);
        let is_low = found < (1.0 - DEVIATION_TOLERANCE) * predictable * least;
        let is_high = found > (1.0 + DEVIATION_TOLERANCE) * greatest;
        // Inputs and constants have no deviation in the validation data.
        if validation > 0.0 && (is_low || is_high) {
            let ratio = found / if is_low { least } else { greatest };
            if ratio.ln().abs() > worst.ln().abs() {
                worst = ratio;
            }
        }
    }
    (worst != 1.0).then_some(Fault::Deviation(worst))
}
