//! The spectrum of a noisy field along its line, and what can be had from it.

use pfnn_core::Trajectories;
use pfnn_spectral::{Complex, RealFft};

use crate::{formula::HIGHEST_DERIVATIVE, solver::derivative};

/// A mode with less than this share of the strongest one's power changes nothing.
const NEGLIGIBLE: f64 = 1e-12;

pub(super) struct Spectrum {
    fft: RealFft,
    /// Of the leading modes that stand out from the noise, whose power is taken to be that of the last modes.
    powers: Vec<f64>,
}

impl Spectrum {
    pub fn of(field: &Trajectories) -> Self {
        let mut spectrum = Self { fft: RealFft::new(field.frame_len()), powers: Vec::new() };
        let mut powers = vec![0.0; spectrum.fft.modes()];
        for frame in field.spread_frames(500) {
            powers.iter_mut().zip(spectrum.modes(frame)).for_each(|(power, mode)| *power += mode.norm_sqr());
        }
        let last = &powers[powers.len() * 9 / 10..];
        let noise = last.iter().sum::<f64>() / last.len() as f64;
        let strongest = powers[1..].iter().copied().fold(0.0, f64::max);
        let least = f64::max(2.0 * noise, NEGLIGIBLE * strongest);
        powers
            .truncate(powers.iter().rposition(|&power| power > least).map_or(powers.len(), |mode| mode + 1));
        Self { powers, ..spectrum }
    }

    /// The number of modes that stand out from the noise.
    pub fn resolved(&self) -> usize {
        self.powers.len()
    }

    fn modes(&mut self, frame: &[f64]) -> Vec<Complex> {
        let mut modes = vec![Complex::ZERO; self.fft.modes()];
        self.fft.forward(&mut frame.to_vec(), &mut modes);
        modes
    }

    /// `frame` with its leading modes times these `factors`, and without the others.
    pub fn filtered(&mut self, frame: &[f64], factors: &[Complex]) -> Vec<f64> {
        let modes = Vec::from_iter(self.modes(frame).iter().zip(factors).map(|(mode, factor)| mode * factor));
        let mut field = vec![0.0; frame.len()];
        self.fft.inverse(&modes, &mut field);
        field
    }

    /// The factors of the resolved modes' derivatives of each order, from 0, on a line of this `length`.
    pub fn derivatives(&self, length: f64) -> Vec<Vec<Complex>> {
        (0..=HIGHEST_DERIVATIVE).map(|order| derivative(order, self.resolved(), length)).collect()
    }

    /// The factors of a Gaussian blur that keeps the strong modes. In the weak ones, a high derivative is mostly noise.
    pub fn blur(&self) -> Vec<Complex> {
        let waves = || self.powers.iter().enumerate().skip(1);
        let squares: f64 = waves().map(|(mode, power)| (mode * mode) as f64 * power).sum();
        let mean_square = (squares / waves().map(|(_, power)| power).sum::<f64>()).max(1.0);
        (0..self.resolved()).map(|mode| (-((mode * mode) as f64) / mean_square).exp().into()).collect()
    }
}
