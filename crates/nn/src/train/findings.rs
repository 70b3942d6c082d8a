//! What the training data always does, and roll-outs are therefore made to do.

use pfnn_core::{Layout, Trajectories};
use pfnn_learn::ModelInfo;
use pfnn_spectral::GridFft;

use crate::rollout::Constraints;

/// A spatial mean is conserved if no step changes it by this many deviations.
const CONSERVED_DRIFT: f64 = 1e-4;
/// A Fourier mode is empty below this mean square, in variances: little more than `f32` rounding.
const EMPTY_POWER: f64 = 1e-12;

pub(crate) fn find(data: &Trajectories, info: &ModelInfo) -> Constraints {
    let layout = data.layout();
    let (channels, frame_len) = (layout.channels(), layout.frame_len());
    let is_conserved = |&channel: &usize| {
        let mean =
            |frame: &[f64]| frame[channel..].iter().step_by(channels).sum::<f64>() / layout.sites() as f64;
        data.series().iter().all(|values| {
            // Against the first frame, so that a slow drift counts too.
            let mut means = values.chunks_exact(frame_len).map(mean);
            let first = means.next().unwrap_or(0.0);
            means.all(|mean| (mean - first).abs() < CONSERVED_DRIFT * info.scale[channel])
        })
    };
    let bounds = |channel: usize| {
        let values = data.series().iter().flat_map(|values| values.iter().skip(channel).step_by(channels));
        let (low, high) = pfnn_core::extremes(values.copied());
        let standard = |value: f64| ((value - info.mean[channel]) / info.scale[channel]) as f32;
        (standard(low - 0.5 * (high - low)), standard(high + 0.5 * (high - low)))
    };
    Constraints {
        conserved: (0..channels).filter(|channel| layout.sites() > 1 && is_conserved(channel)).collect(),
        band: if layout.is_periodic() { occupied_band(data, info) } else { Vec::new() },
        bounds: (0..channels).map(bounds).collect(),
        ball: None,
    }
}

/// The findings in words.
pub(crate) fn describe(found: &Constraints, layout: &Layout) -> impl Iterator<Item = String> {
    let means = found
        .conserved
        .iter()
        .map(|&channel| format!("the spatial mean of `{}` is conserved", layout.variables[channel]));
    let limits: Vec<_> = found
        .band
        .iter()
        .zip(&layout.grid)
        .map(|(band, axis)| (band * axis.points as f64) as usize)
        .collect();
    means.chain((!limits.is_empty()).then(|| format!("Fourier modes above {limits:?} are empty")))
}

/// Empty if every mode is in use.
fn occupied_band(data: &Trajectories, info: &ModelInfo) -> Vec<f64> {
    let weights: Vec<_> = info.scale.iter().map(|scale| scale.powi(-2)).collect();
    // An initial state may hold modes that die within the first step.
    let power = pfnn_stats::mean_square_by_mode(&data.select(|_, len| 1..len), &weights);
    let fft = GridFft::new(&info.layout.grid_shape());
    let band = |(index, axis): (usize, &pfnn_core::Axis)| {
        let held = fft.mode_numbers(index).into_iter().zip(&power).filter(|&(_, &power)| power > EMPTY_POWER);
        (held.map(|(mode, _)| mode.unsigned_abs()).max().unwrap_or(0) as f64 + 0.5) / axis.points as f64
    };
    let band: Vec<_> = info.layout.grid.iter().enumerate().map(band).collect();
    if band.iter().any(|&cycles| cycles < 0.5) { band } else { Vec::new() }
}
