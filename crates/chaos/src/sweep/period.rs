//! The period of one variable's series, and its section.

use pfnn_core::extremes;

const LONGEST_PERIOD: usize = 64;
/// A series repeats if it misses itself by less than this share of its range.
const TOLERANCE: f64 = 0.002;

/// Whether `series` changes by so much in a step that it has no peaks between its frames.
pub(super) fn is_map_like(series: &[f64]) -> bool {
    let deviation = pfnn_stats::Spread::of(series.iter().copied()).deviation;
    // A step of one deviation is a correlation of a half, or six frames in a cycle.
    mismatch(series, 1) > deviation
}

/// The RMS of the differences between `values` that are `lag` apart.
fn mismatch(values: &[f64], lag: usize) -> f64 {
    let squares = values.iter().zip(&values[lag.min(values.len())..]).map(|(a, b)| (a - b).powi(2));
    pfnn_stats::Spread::of(squares).mean.sqrt()
}

/// The values that a bifurcation diagram shows of a series.
pub(super) struct Section {
    pub values: Vec<f64>,
    /// What may be left of their differences when they repeat.
    tolerance: f64,
}

/// The top of the parabola through the middle three of five `values`, and that of the quartic through all.
fn peak(values: &[f64]) -> (f64, f64) {
    let odd = |distance: usize| (values[2 + distance] - values[2 - distance]) / 2.0;
    let even = |distance: usize| (values[2 + distance] + values[2 - distance]) / 2.0 - values[2];
    let mut time = -odd(1) / (2.0 * even(1));
    let by_parabola = values[2] + odd(1) * time / 2.0;

    let cubic = (odd(2) - 2.0 * odd(1)) / 6.0;
    let quartic = (even(2) - 4.0 * even(1)) / 12.0;
    let linear = odd(1) - cubic;
    let square = even(1) - quartic;
    let slope = linear + time * (2.0 * square + time * (3.0 * cubic + time * 4.0 * quartic));
    let curvature = 2.0 * square + time * (6.0 * cubic + time * 12.0 * quartic);
    if curvature < 0.0 {
        time = (time - slope / curvature).clamp(-1.0, 1.0);
    }
    (by_parabola, values[2] + time * (linear + time * (square + time * (cubic + time * quartic))))
}

impl Section {
    /// The values of a map, or the peaks of a flow.
    pub fn of(series: &[f64], is_map: bool) -> Self {
        let (low, high) = extremes(series.iter().copied());
        let tolerance = TOLERANCE * (high - low);
        if is_map {
            return Self { values: series.to_vec(), tolerance };
        }
        let tops = series.windows(5).filter(|around| around[1] < around[2] && around[2] >= around[3]);
        let (rough, values): (Vec<_>, Vec<_>) = tops.map(peak).unzip();
        // The two estimates differ by more than the better one errs.
        let doubt = rough.iter().zip(&values).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        Self { values, tolerance: tolerance + doubt }
    }

    /// The fewest of its values after which they repeat, if that is seen at least twice.
    pub fn period(&self) -> Option<usize> {
        (1..=LONGEST_PERIOD.min(self.values.len() / 3))
            .find(|&lag| mismatch(&self.values, lag) <= self.tolerance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peaks_between_frames_are_found_and_a_weak_subharmonic_doubles_the_period() {
        let wave = |step: f64, second: f64, ratio: f64| {
            let value = |time: f64| time.sin() + second * (ratio * time).sin();
            Section::of(&Vec::from_iter((0..2000).map(|frame| value(step * frame as f64))), false)
        };
        for step in [0.05, 0.37, 0.8] {
            assert!(wave(step, 0.0, 0.0).values.iter().all(|peak| (peak - 1.0).abs() < 0.002));
            assert_eq!(wave(step, 0.0, 0.0).period(), Some(1));
            assert_eq!(wave(step, 0.02, 0.5).period(), Some(2));
        }
        assert_eq!(wave(0.37, 0.3, 0.618_034).period(), None);
    }
}
