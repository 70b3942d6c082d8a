use crate::simd::vectorized;

/// Where the values of a roll-out must stay. NaN and the infinities are never within bounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    /// The least and the greatest value of each variable, or one pair for all.
    intervals: Vec<(f64, f64)>,
}

impl Bounds {
    /// No value may exceed `limit` in size.
    pub fn up_to(limit: f64) -> Self {
        let limit = limit.min(f64::MAX);
        Self { intervals: vec![(-limit, limit)] }
    }

    /// Each variable has a least and a greatest value of its own.
    pub fn by_variable(intervals: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let finite = |(low, high): (f64, f64)| (low.max(f64::MIN), high.min(f64::MAX));
        let intervals: Vec<_> = intervals.into_iter().map(finite).collect();
        if intervals.is_empty() { Self::up_to(f64::MAX) } else { Self { intervals } }
    }

    /// Bounds that allow what either of two allow, for the same variables.
    pub fn joined(&self, other: &Self) -> Self {
        let count = self.intervals.len().max(other.intervals.len());
        let pairs = self.intervals.iter().cycle().zip(other.intervals.iter().cycle());
        Self::by_variable(pairs.take(count).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))))
    }

    /// Whether all values of some whole `frames` are within bounds.
    pub fn contain(&self, frames: &[f64]) -> bool {
        self.leading_within(frames) == frames.len()
    }

    /// How many values of some whole `frames` come before the first that is out of bounds.
    pub(crate) fn leading_within(&self, frames: &[f64]) -> usize {
        if let [(low, high)] = self.intervals[..] {
            // The usual case has no early exit, so that it vectorises.
            let all = vectorized(
                #[inline(always)]
                || frames.iter().fold(true, |all, &value| all & (low <= value) & (value <= high)),
            );
            if all {
                return frames.len();
            }
        }
        let pairs = frames.iter().zip(self.intervals.iter().cycle());
        pairs.take_while(|&(value, (low, high))| low <= value && value <= high).count()
    }
}
