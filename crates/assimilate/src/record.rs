//! What a record tells without any model.

use pfnn_core::{Layout, Result, Trajectories};

/// The order of the differences behind [`roughness`], and their binomial coefficients.
const DIFFERENCE: [f64; 7] = [1.0, -6.0, 15.0, -20.0, 15.0, -6.0, 1.0];

/// A cubic is drawn only through four values that lie within so many frames. Beyond that it swings with their noise.
const CUBIC_SPAN: usize = 7;

/// Whether any value of `record` is missing.
pub fn has_gaps(record: &Trajectories) -> bool {
    record.series().iter().flatten().any(|value| value.is_nan())
}

/// `record` with cubic curves across its short gaps, straight lines across the others, and level ones at its ends.
/// A place that a trajectory never has takes its variable's mean, or 0 if the record never has that.
pub fn interpolated(record: &Trajectories) -> Result<Trajectories> {
    let channels = record.layout().channels();
    let mean = |channel: usize| {
        let values = record.series().iter().flat_map(|values| values.iter().skip(channel).step_by(channels));
        let (sum, count) = values
            .filter(|value| !value.is_nan())
            .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
        sum / f64::max(count, 1.0)
    };
    let means: Vec<_> = (0..channels).map(mean).collect();
    let series = record.series().iter().map(|values| interpolate(values, record.layout(), &means));
    let mut filled = Trajectories::new(record.layout().clone(), series.collect(), record.dt)?;
    filled.provenance = record.provenance.clone();
    Ok(filled)
}

fn interpolate(values: &[f64], layout: &Layout, means: &[f64]) -> Vec<f64> {
    let frame_len = layout.frame_len();
    let frames = values.len() / frame_len;
    let mut filled = values.to_vec();
    for place in 0..frame_len {
        let at = |frame: usize| values[frame * frame_len + place];
        let known: Vec<_> = (0..frames).filter(|&frame| !at(frame).is_nan()).collect();
        for frame in (0..frames).filter(|&frame| at(frame).is_nan()) {
            let next = known.partition_point(|&other| other < frame);
            let around = |reach: usize| &known[next.saturating_sub(reach)..known.len().min(next + reach)];
            let nodes = match around(2) {
                nodes @ [first, _, _, last] if last - first <= CUBIC_SPAN => nodes,
                _ => around(1),
            };
            let mut points: Vec<_> = nodes.iter().map(|&node| (node as f64, at(node))).collect();
            for index in 1..points.len() {
                points[index].1 = layout.near(place, points[index].1, points[index - 1].1);
            }
            filled[frame * frame_len + place] = if points.is_empty() {
                means[place % means.len()]
            } else {
                layout.wrapped(place, polynomial(&points, frame as f64))
            };
        }
    }
    filled
}

/// The value at `time` of Lagrange's polynomial through some `points`.
fn polynomial(points: &[(f64, f64)], time: f64) -> f64 {
    let weight = |node: f64| {
        let others = points.iter().filter(|&&(other, _)| other != node);
        others.map(|(other, _)| (time - other) / (node - other)).product::<f64>()
    };
    // About the first value, so that a constant stays exactly that.
    points[0].1 + points.iter().map(|&(node, value)| weight(node) * (value - points[0].1)).sum::<f64>()
}

/// For each variable, the deviation of the white noise that would explain its sixth differences in time.
///
/// Those take out nearly all of a signal that is sampled finely, and leave its noise. So this is an upper limit of
/// the measurement noise, and close to it for such a signal. NaN if no seven values in a row are known.
pub fn roughness(record: &Trajectories) -> Vec<f64> {
    let frame_len = record.frame_len();
    let channels = record.layout().channels();
    let gain: f64 = DIFFERENCE.iter().map(|coefficient| coefficient * coefficient).sum();
    let mut sizes = vec![Vec::new(); channels];
    for values in record.series() {
        for (first, span) in values.windows((DIFFERENCE.len() - 1) * frame_len + 1).enumerate() {
            let difference: f64 =
                span.iter().step_by(frame_len).zip(DIFFERENCE).map(|(value, factor)| value * factor).sum();
            let is_masked = record.layout().masked.binary_search(&(first % frame_len)).is_ok();
            if !difference.is_nan() && !is_masked {
                sizes[first % channels].push(difference.abs());
            }
        }
    }
    // The median passes over the signal's few sharp turns. That of |N(0, 1)| is 0.6745.
    let deviation = |mut sizes: Vec<f64>| match sizes.len() {
        0 => f64::NAN,
        count => *sizes.select_nth_unstable_by(count / 2, f64::total_cmp).1 / 0.6745 / gain.sqrt(),
    };
    sizes.into_iter().map(deviation).collect()
}
