//! Warnings of what in the data, or in a fit, may disappoint.

use std::f64::consts::TAU;

use pfnn_core::Trajectories;
use pfnn_learn::History;
use pfnn_nn::Context;

/// Data with fewer frames gets a warning.
const FEW_FRAMES: usize = 300;

/// Whether a variable spans one turn, and nearly always passes from one half of it to the other in a small step or
/// across its ends.
fn seems_wrapped(data: &Trajectories, channel: usize, (low, high): (f64, f64)) -> bool {
    let width = high - low;
    if ![TAU, 360.0].iter().any(|turn| (0.95..1.05).contains(&(width / turn))) {
        return false;
    }
    let series = || data.series().iter().map(|values| values[channel..].iter().step_by(data.frame_len()));
    let steps =
        || series().flat_map(|values| values.clone().zip(values.skip(1)).map(|(a, b)| (b - a).abs() / width));
    let wraps = steps().filter(|&step| step > 0.7).count();
    wraps > 2 && wraps > 10 * steps().filter(|step| (0.3..0.7).contains(step)).count()
}

pub(super) fn of_data(data: &Trajectories, context: &Context) {
    if data.total_frames() < FEW_FRAMES {
        context.warn(format!(
            "{} frames are few; a model of chaos usually needs thousands",
            data.total_frames()
        ));
    }
    let layout = data.layout();
    for (channel, (name, (low, high))) in layout.variables.iter().zip(data.extremes()).enumerate() {
        if low == high {
            context.warn(format!(
                "`{name}` is constant, which can add a Lyapunov exponent of 0; option `columns` leaves it out"
            ));
        } else if layout.angle(channel).is_none() && seems_wrapped(data, channel, (low, high)) {
            context.warn(format!(
                "`{name}` seems to wrap around; if it is an angle, say so with option `angles`"
            ));
        }
    }
}

pub(super) fn of_validation(validation: &Trajectories, context: &Context) {
    for (name, (low, high)) in validation.layout().variables.iter().zip(validation.extremes()) {
        if low > high {
            context.warn(format!(
                "`{name}` has no value in the validation data, so the horizon is far too short"
            ));
        }
    }
}

pub(super) fn of_history(history: &History, context: &Context) {
    if let [first, later @ ..] = &history.validation_loss[..]
        && later.len() > 1
        && later.iter().all(|loss| loss > first)
    {
        context
            .warn("the validation loss never fell below its first value; try a lower `learning_rate`".into());
    }
}
