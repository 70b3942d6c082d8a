//! Whether a record is sampled far more finely than it changes.

use pfnn_core::Trajectories;

/// All are even, so that a frame lies midway between two that are kept.
const SPACINGS: [usize; 13] = [4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256];
/// The frames that must be left within the correlation time, in all, and in the longest trajectory.
const FRAMES_PER_CORRELATION: usize = 5;
const FEWEST_FRAMES: usize = 500;
const SHORTEST_TRAJECTORY: usize = 50;
/// Interpolation may miss by this multiple of what the noise explains, and by this share of the deviation more.
const NOISE_MARGIN: f64 = 1.25;
const TOLERANCE: f64 = 0.01;
const ENOUGH_SAMPLES: usize = 5000;

/// The RMS, over time, of the sum of a `channel`'s values at some offsets, each times a factor.
fn rms(data: &Trajectories, channel: usize, terms: &[(usize, f64)]) -> f64 {
    let frame_len = data.frame_len();
    let reach = terms.iter().map(|&(offset, _)| offset).max().unwrap_or(0);
    let stride = frame_len * data.total_frames().div_ceil(ENOUGH_SAMPLES);
    let spans =
        data.series().iter().flat_map(|values| values.windows((reach + 1) * frame_len).step_by(stride));
    let sum = |span: &[f64]| {
        terms.iter().map(|&(offset, factor)| factor * span[offset * frame_len + channel]).sum::<f64>()
    };
    crate::Spread::of(spans.map(|span| sum(span).powi(2))).mean.sqrt()
}

/// By how much a cubic through four frames at this `spacing` misses the one in their middle.
fn interpolation_error(data: &Trajectories, channel: usize, spacing: usize) -> f64 {
    let outer = -1.0 / 16.0;
    let inner = 9.0 / 16.0;
    let terms =
        [(0, outer), (spacing, inner), (2 * spacing, inner), (3 * spacing, outer), (3 * spacing / 2, -1.0)];
    rms(data, channel, &terms)
}

/// The greatest n for which every n-th frame of `data` still shows all that happens, apart from noise. It is 1
/// unless n is at least 4, and for a field.
pub fn widest_spacing(data: &Trajectories) -> usize {
    if !data.layout().grid.is_empty() || data.total_frames() == 0 {
        return 1;
    }
    let (_, deviations) = data.moments();
    let suits_variable = |spacing: usize, channel: usize| {
        let deviation = deviations[channel];
        let change = rms(data, channel, &[(0, 1.0), (FRAMES_PER_CORRELATION * spacing, -1.0)]);
        let correlation = 1.0 - (change / deviation).powi(2) / 2.0;
        let allowed = NOISE_MARGIN * interpolation_error(data, channel, 2) + TOLERANCE * deviation;
        deviation == 0.0
            || (correlation > (-1f64).exp() && interpolation_error(data, channel, spacing) <= allowed)
    };
    let suits = |&spacing: &usize| {
        data.total_frames() >= FEWEST_FRAMES * spacing
            && data.lengths().any(|len| len >= SHORTEST_TRAJECTORY * spacing)
            && (0..deviations.len()).all(|channel| suits_variable(spacing, channel))
    };
    SPACINGS.into_iter().take_while(suits).last().unwrap_or(1)
}
