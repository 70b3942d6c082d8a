use pfnn_core::{Bounds, Trajectories, extremes};

use crate::Spread;

/// A roll-out is bounded while it stays within this many times the data's extent.
const BOUNDED_EXTENTS: f64 = 3.0;
/// It has diverged at this many times.
const DIVERGED_EXTENTS: f64 = 1000.0;

/// The sizes that errors are measured against, from the truth alone.
///
/// Each variable is measured by its own range, about its own middle, so that neither its unit nor its zero matters.
/// Only the data of a [built-in system](pfnn_core::Provenance::is_built_in) has one [`range`](Self::range) and one
/// [`magnitude`](Self::magnitude) for all its variables, as in the paper.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scales {
    /// The mean over trajectories of (max - min), over all variables.
    pub range: f64,
    /// Each variable's standard deviation; 0 for a known input, which is not scored.
    pub deviations: Vec<f64>,
    /// The largest absolute value.
    pub magnitude: f64,
    is_pooled: bool,
    /// The same range for each variable alone; 0 for a known input.
    ranges: Vec<f64>,
    /// The least and the greatest value of each variable that is predicted.
    extremes: Vec<(f64, f64)>,
}

/// The weight that divides a squared error by `size` squared. Without a size, the error does not count.
fn inverse_square(&size: &f64) -> f64 {
    if size > 0.0 { size.powi(-2) } else { 0.0 }
}

impl Scales {
    /// Of `truth`.
    pub fn of(truth: &Trajectories) -> Self {
        let outputs = truth.without_inputs();
        let channels = outputs.layout().channels();
        let mean_range = |first: usize, stride: usize| {
            let range = |values: &Vec<f64>| {
                let (low, high) = extremes(values.iter().skip(first).step_by(stride).copied());
                high - low
            };
            Spread::of(outputs.series().iter().map(range)).mean
        };
        let extremes = outputs.extremes();
        // A variable that differs only between trajectories still has errors to score.
        let own_range = |channel: usize| match mean_range(channel, channels) {
            0.0 => extremes[channel].1 - extremes[channel].0,
            range => range,
        };
        let of_inputs = vec![0.0; truth.layout().inputs];
        Self {
            range: mean_range(0, 1),
            deviations: [outputs.moments().1, of_inputs.clone()].concat(),
            magnitude: truth.magnitude(),
            is_pooled: truth.is_built_in(),
            ranges: (0..channels).map(own_range).chain(of_inputs).collect(),
            extremes,
        }
    }

    /// The same scales for errors, with bounds that also allow for these `extremes` of each variable.
    pub fn reaching(mut self, extremes: &[(f64, f64)]) -> Self {
        for &(low, high) in extremes {
            self.magnitude = self.magnitude.max(low.abs()).max(high.abs());
        }
        for (own, other) in self.extremes.iter_mut().zip(extremes) {
            *own = (own.0.min(other.0), own.1.max(other.1));
        }
        self
    }

    /// 1,000 times the [`magnitude`](Self::magnitude). [`Self::divergence_bounds`] suits data in any units.
    pub fn divergence_limit(&self) -> f64 {
        DIVERGED_EXTENTS * self.magnitude
    }

    /// A roll-out that leaves these has diverged.
    pub fn divergence_bounds(&self) -> Bounds {
        self.bounds(DIVERGED_EXTENTS)
    }

    /// A roll-out that stays within these is bounded.
    pub fn usual_bounds(&self) -> Bounds {
        self.bounds(BOUNDED_EXTENTS)
    }

    fn bounds(&self, extents: f64) -> Bounds {
        if self.is_pooled {
            return Bounds::up_to(extents * self.magnitude);
        }
        // A constant has no extent to measure by, and an input is given: they need only be finite.
        let interval = |channel: usize| match self.extremes.get(channel) {
            Some(&(low, high)) if low < high => {
                let reach = extents * (high - low) / 2.0;
                (low.midpoint(high) - reach, low.midpoint(high) + reach)
            }
            _ => (f64::MIN, f64::MAX),
        };
        Bounds::by_variable((0..self.ranges.len()).map(interval))
    }

    pub(crate) fn deviation_weights(&self) -> Vec<f64> {
        self.deviations.iter().map(inverse_square).collect()
    }

    /// These weights on squared errors, and then [`Self::squared_percent`], give them in percent of the range.
    pub(crate) fn range_weights(&self) -> Vec<f64> {
        if self.is_pooled {
            vec![1.0; self.ranges.len()]
        } else {
            self.ranges.iter().map(inverse_square).collect()
        }
    }

    pub(crate) fn squared_percent(&self) -> f64 {
        (100.0 / if self.is_pooled { self.range } else { 1.0 }).powi(2)
    }
}
