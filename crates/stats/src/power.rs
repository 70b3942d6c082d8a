//! Spectra in time.

use std::f64::consts::PI;

use pfnn_core::Trajectories;
use pfnn_spectral::{Complex, RealFft};

/// Stretches of one value that are enough for a smooth spectrum.
const ENOUGH_SEGMENTS: usize = 20_000;

/// Welch's estimate of the power at 0, 1, … `segment`/2 cycles in `segment` frames, from half-overlapping
/// Hann windows. It is pooled over sites and variables, each divided by its entry of `deviations`, and sums to
/// their mean variance. A variable whose entry is 0 counts as constant. `None` if no trajectory is that long.
pub fn power_spectrum(data: &Trajectories, segment: usize, deviations: &[f64]) -> Option<Vec<f64>> {
    let (frame_len, channels, means) = (data.frame_len(), data.layout().channels(), data.moments().0);
    let stretches: Vec<_> = (data.series().iter().filter(|_| segment >= 2))
        .flat_map(|values| values.windows(segment.saturating_mul(frame_len)).step_by(segment / 2 * frame_len))
        .collect();
    let all = Some(stretches.len() * frame_len).filter(|&all| all > 0)?;
    let window: Vec<_> = (0..segment).map(|time| (PI * time as f64 / segment as f64).sin().powi(2)).collect();
    // A stride without a factor in common with a frame reaches every place of it.
    let is_coprime = |&stride: &usize| num_integer::gcd(stride, frame_len) == 1;
    let stride = (all.div_ceil(ENOUGH_SEGMENTS)..).find(is_coprime)?;
    let weight = segment as f64 / pfnn_core::simd::dot(&window, &window) / all.div_ceil(stride) as f64;

    let (mut fft, mut modes) = (RealFft::new(segment), vec![Complex::ZERO; segment / 2 + 1]);
    let mut power = vec![0.0; modes.len()];
    for index in (0..all).step_by(stride) {
        let (values, channel) = (&stretches[index / frame_len][index % frame_len..], index % channels);
        let factor = deviations.get(channel).filter(|&&deviation| deviation > 0.0).map_or(0.0, |d| d.recip());
        let series = values.iter().step_by(frame_len).zip(&window);
        let mut series: Vec<_> =
            series.map(|(value, weight)| (value - means[channel]) * factor * weight).collect();
        fft.forward(&mut series, &mut modes);
        for (cycles, (sum, mode)) in power.iter_mut().zip(&modes).enumerate() {
            let sides = if cycles == 0 || 2 * cycles == segment { 1.0 } else { 2.0 };
            *sum += sides * weight * mode.norm_sqr();
        }
    }
    Some(power)
}

/// Σ|`found` - `truth`| / Σ`truth`: 0 for equal spectra, 1 for one without power, and 2 for the right power
/// in other places.
pub fn spectrum_error(truth: &[f64], found: &[f64]) -> f64 {
    truth.iter().zip(found).map(|(a, b)| (a - b).abs()).sum::<f64>() / truth.iter().sum::<f64>()
}

#[cfg(test)]
mod tests {
    use pfnn_core::{Layout, Seed};

    use super::*;

    #[test]
    fn a_sine_has_its_power_at_its_frequency_and_white_noise_everywhere() {
        let spectrum = |values: Vec<f64>| {
            let data = Trajectories::new(Layout::unnamed(vec![], 1), vec![values], None).unwrap();
            power_spectrum(&data, 32, &[2.0])
        };
        let sine = spectrum((0..3200).map(|time| 7.0 + 2.0 * (2.0 * PI * time as f64 / 8.0).sin()).collect())
            .unwrap();
        assert!((sine[3..=5].iter().sum::<f64>() - 0.5).abs() < 1e-9 && (sine[4] - 1.0 / 3.0).abs() < 1e-9);
        let noise = spectrum(Seed(0).random().normals(64_000)).unwrap();
        assert!(noise[1..16].iter().all(|power| (power * 64.0 - 1.0).abs() < 0.1), "{noise:?}");
        assert_eq!((spectrum_error(&sine, &[0.0; 17]), spectrum(vec![0.0; 31])), (1.0, None));
    }
}
