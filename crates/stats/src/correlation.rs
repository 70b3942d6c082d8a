use pfnn_core::{Trajectories, simd::dot};

/// Values of one trajectory that are enough for a smooth curve.
const ENOUGH_VALUES: usize = 1 << 17;

/// `frames` less each variable's mean, in its deviations.
pub(crate) fn standardized(frames: &[f64], (mean, deviation): &(Vec<f64>, Vec<f64>)) -> Vec<f64> {
    let standard = |(value, (mean, &deviation)): (&f64, (&f64, &f64))| {
        if deviation > 0.0 { (value - mean) / deviation } else { 0.0 }
    };
    frames.iter().zip(mean.iter().zip(deviation).cycle()).map(standard).collect()
}

/// Sums of products with their counts, as correlations that start at 1.
fn normalized(sums: &[(f64, usize)]) -> Vec<f64> {
    let mean = |&(sum, count): &(f64, usize)| sum / count as f64;
    sums.iter().map(|entry| mean(entry) / mean(&sums[0])).collect()
}

/// The correlation of a value with itself 0, 1, … `lags` frames later, pooled over sites and standardised
/// variables. NaN at lags that no trajectory spans.
pub fn autocorrelation(data: &Trajectories, lags: usize) -> Vec<f64> {
    let (moments, frame_len) = (data.moments(), data.frame_len());
    let lags = lags.min(data.total_frames());
    let mut sums = vec![(0.0, 0); lags + 1];
    for index in 0..data.count() {
        let values = standardized(data.window(index, 0..lags + ENOUGH_VALUES.div_ceil(frame_len)), &moments);
        for (lag, (sum, count)) in sums.iter_mut().enumerate() {
            let later = values.get(lag * frame_len..).unwrap_or_default();
            (*sum, *count) = (*sum + dot(&values, later), *count + later.len());
        }
    }
    normalized(&sums)
}

/// The correlation between points 0, 1, … apart along the grid's first axis, up to half its size or 256.
/// `None` without a grid.
pub fn spatial_correlation(data: &Trajectories) -> Option<Vec<f64>> {
    let axis = data.layout().grid.first()?;
    let (moments, stride) = (data.moments(), data.frame_len() / axis.points);
    let mut sums = vec![(0.0, 0); (axis.points / 2).min(256) + 1];
    for frame in data.spread_frames(2000) {
        let values = standardized(frame, &moments);
        for (distance, (sum, count)) in sums.iter_mut().enumerate() {
            let (wrapped, ahead) = values.split_at(distance * stride);
            let wrapped = if axis.periodic { wrapped } else { &[] };
            *sum += dot(&values, ahead) + dot(&values[ahead.len()..], wrapped);
            *count += ahead.len() + wrapped.len();
        }
    }
    Some(normalized(&sums))
}
