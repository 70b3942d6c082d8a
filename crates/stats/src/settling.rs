use pfnn_core::Trajectories;

/// The number of frames after which the statistics of `data` stop drifting: 0 for stationary data, and at
/// most half a trajectory.
///
/// Two quantities are followed through time, averaged over the trajectories: the distance from the mean
/// state, and the size of a step. Each has settled when it has last left the range that it keeps to in the
/// second half, widened on each side by half or by 5%, and has come back to within 2% of that range.
/// A single series has rare excursions, so it has a transient only if it begins outside that range.
pub fn settling_time(data: &Trajectories) -> usize {
    let data = &*data.without_inputs();
    let mut lengths: Vec<_> = data.lengths().collect();
    lengths.sort_unstable();
    let len = lengths.get(lengths.len() / 2).copied().unwrap_or(0);
    if len < 16 {
        return 0;
    }
    let frame_len = data.frame_len();
    let (mean, deviation) = data.select(|_, frames| frames / 2..frames).moments();
    let weights: Vec<_> =
        deviation.iter().map(|&deviation| if deviation > 0.0 { deviation.powi(-2) } else { 0.0 }).collect();
    let (mean, weights) = (mean.repeat(data.layout().sites()), weights.repeat(data.layout().sites()));
    let distance = |a: &[f64], b: &[f64]| {
        a.iter().zip(b).zip(&weights).map(|((a, b), weight)| weight * (a - b).powi(2)).sum::<f64>()
    };
    let (mut sizes, mut steps) = (vec![0.0; len - 1], vec![0.0; len - 1]);
    let long_enough = data.series().iter().filter(|values| values.len() >= len * frame_len);
    for values in long_enough.clone() {
        let frames = values.chunks_exact(frame_len);
        for (time, (frame, next)) in frames.clone().zip(frames.skip(1)).take(len - 1).enumerate() {
            sizes[time] += distance(frame, &mean);
            steps[time] += distance(frame, next);
        }
    }
    // With few trajectories, time has to do the averaging.
    let count = long_enough.count();
    let window = (len / (50 * count)).max(1);
    [sizes, steps]
        .iter()
        .map(|series| window * settling_index(series, window, count == 1))
        .max()
        .unwrap_or(0)
        .min(len / 2)
}

fn settling_index(series: &[f64], window: usize, is_single: bool) -> usize {
    // On a logarithmic scale, a quantity can be far too small as well as far too large.
    let levels: Vec<_> = series.chunks_exact(window).map(|part| part.iter().sum::<f64>().ln()).collect();
    let (early, late) = levels.split_at(levels.len() / 2);
    let (low, high) = pfnn_core::extremes(late.iter().copied());
    if is_single && (low..=high).contains(&levels[0]) {
        return 0;
    }
    let margin = (0.5 * (high - low)).max(0.05);
    let Some(last) = early.iter().rposition(|&level| level < low - margin || level > high + margin) else {
        return 0;
    };
    last + early[last..].iter().take_while(|&&level| level < low - 0.02 || level > high + 0.02).count()
}
