//! Places where a record does not follow its dynamics: outliers, and seams between runs that were joined.

mod jumps;

use pfnn_core::Trajectories;

/// At most this share of a variable's values, on each side, can be far outliers.
const TAIL: f64 = 0.01;
/// They lie beyond an empty stretch that is so many times as wide as the other values' range.
const EMPTY_WIDTHS: f64 = 2.0;

/// A frame that does not follow from those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Break {
    /// Counted from 0.
    pub trajectory: usize,
    /// Counted from 0 within that.
    pub frame: usize,
    /// Whether the frame itself is wrong. If not, the record goes on from it, so it is the first after a seam.
    pub is_outlier: bool,
}

/// What one variable usually does.
struct Usual {
    /// Values beyond these are outliers.
    limits: (f64, f64),
    /// The range of all but the [`TAIL`]s.
    width: f64,
}

/// Of a `tail` that runs outwards, the last value before an empty stretch, where the other tail begins at `opposite`.
fn last_before_emptiness(tail: &[f64], opposite: f64) -> Option<f64> {
    let is_emptiness = |pair: &&[f64]| (pair[1] - pair[0]).abs() > EMPTY_WIDTHS * (pair[0] - opposite).abs();
    tail.windows(2).find(is_emptiness).map(|pair| pair[0])
}

impl Usual {
    fn of(data: &Trajectories, channel: usize) -> Self {
        let all = data
            .series()
            .iter()
            .flat_map(|values| values.iter().skip(channel).step_by(data.layout().channels()));
        let mut values: Vec<f64> = all.copied().filter(|value| !value.is_nan()).collect();
        let unlimited = Self { limits: (f64::MIN, f64::MAX), width: 0.0 };
        let count = (TAIL * values.len() as f64).ceil() as usize + 1;
        if values.len() < 10 * count {
            return unlimited;
        }
        let mut tail = |outwards: fn(&f64, &f64) -> std::cmp::Ordering| {
            let first = values.len() - count;
            values.select_nth_unstable_by(first, outwards);
            values[first..].sort_unstable_by(outwards);
            values[first..].to_vec()
        };
        let upper = tail(f64::total_cmp);
        let lower = tail(|a, b| b.total_cmp(a));
        // Of a variable that is nearly always the same, the other values are all that matters.
        if upper[0] == lower[0] {
            return unlimited;
        }
        let low = last_before_emptiness(&lower, upper[0]).unwrap_or(f64::MIN);
        let high = last_before_emptiness(&upper, lower[0]).unwrap_or(f64::MAX);
        Self { limits: (low, high), width: upper[0] - lower[0] }
    }
}

/// The breaks of `data`, in their order. NaN counts as missing.
///
/// A value is an outlier if it lies far beyond all but a few others. A frame is also a break if the step to it is
/// unlike any that followed a similar state.
pub fn breaks(data: &Trajectories) -> Vec<Break> {
    let layout = data.layout();
    let usual: Vec<_> = (0..layout.channels()).map(|channel| Usual::of(data, channel)).collect();
    let is_far = |(place, &value): (usize, &f64)| {
        let (low, high) = usual[place % usual.len()].limits;
        !layout.is_input(place) && (value < low || value > high)
    };
    let mut found = Vec::new();
    let mut is_sound = Vec::new();
    for (trajectory, values) in data.series().iter().enumerate() {
        let mut sound_frames = Vec::new();
        for (frame, values) in values.chunks_exact(data.frame_len()).enumerate() {
            let is_outlier = values.iter().enumerate().any(is_far);
            if is_outlier {
                found.push(Break { trajectory, frame, is_outlier });
            }
            sound_frames.push(!is_outlier && !values.iter().any(|value| value.is_nan()));
        }
        is_sound.push(sound_frames);
    }
    let widths: Vec<_> = usual.iter().map(|usual| usual.width).collect();
    found.extend(jumps::find(data, &is_sound, &widths));
    found.sort_unstable();
    found
}
