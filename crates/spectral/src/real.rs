use std::{f64::consts::TAU, sync::Arc};

use rustfft::{Fft, FftPlanner};

use crate::Complex;

/// The transform of a real 1-D field, with modes `0..=points / 2`. Clones share the plan.
///
/// A spectrum may be shorter than that, and then stands for the leading modes. The methods are inlined, so
/// that they take the caller's vector instructions.
#[derive(Clone)]
pub struct RealFft {
    points: usize,
    forward: Arc<dyn Fft<f64>>,
    inverse: Arc<dyn Fft<f64>>,
    /// An even field is transformed as half as many complex values z. With these factors, mode m of the
    /// field is `direct[m]`·ẑ(m) + (1 - `direct[m]`)·conj ẑ(-m), before scaling. Empty for an odd field.
    direct: Vec<Complex>,
    /// The complex values and, after them, the first once more.
    values: Vec<Complex>,
    scratch: Vec<Complex>,
}

impl RealFft {
    /// Plans for `points` points, at least 1.
    pub fn new(points: usize) -> Self {
        let (points, mut planner) = (points.max(1), FftPlanner::new());
        let len = if points.is_multiple_of(2) { points / 2 } else { points };
        let (forward, inverse) = (planner.plan_fft_forward(len), planner.plan_fft_inverse(len));
        let factor = |mode| 0.5 * (1.0 - Complex::I * Complex::cis(-TAU * mode as f64 / points as f64));
        Self {
            points,
            direct: if len < points { (0..=len).map(factor).collect() } else { Vec::new() },
            values: vec![Complex::ZERO; len + 1],
            scratch: vec![
                Complex::ZERO;
                forward.get_inplace_scratch_len().max(inverse.get_inplace_scratch_len())
            ],
            forward,
            inverse,
        }
    }

    /// The number of modes in a whole spectrum.
    pub fn modes(&self) -> usize {
        self.points / 2 + 1
    }

    /// Fills `spectrum`.
    ///
    /// # Panics
    /// If `field` does not have the planned length, or `spectrum` is empty or too long.
    #[inline(always)]
    pub fn forward(&mut self, field: &[f64], spectrum: &mut [Complex]) {
        assert!(
            field.len() == self.points && (1..=self.modes()).contains(&spectrum.len()),
            "planned lengths"
        );
        let (len, scale, count) = (self.values.len() - 1, 1.0 / self.points as f64, spectrum.len());
        if self.direct.is_empty() {
            self.values.iter_mut().zip(field).for_each(|(value, &u)| *value = (scale * u).into());
            self.forward.process_with_scratch(&mut self.values[..len], &mut self.scratch);
            return spectrum.copy_from_slice(&self.values[..count]);
        }
        for (value, &[re, im]) in self.values.iter_mut().zip(field.as_chunks().0) {
            *value = Complex::new(scale * re, scale * im);
        }
        self.forward.process_with_scratch(&mut self.values[..len], &mut self.scratch);
        self.values[len] = self.values[0];
        let pairs = self.values[..count].iter().zip(self.values[len + 1 - count..].iter().rev());
        for ((mode, direct), (value, mirror)) in spectrum.iter_mut().zip(&self.direct[..count]).zip(pairs) {
            *mode = mirror.conj() + direct * (value - mirror.conj());
        }
    }

    /// Fills `field`. The imaginary parts of the mean and of the Nyquist mode, which no real field has, are
    /// ignored.
    ///
    /// # Panics
    /// If `field` does not have the planned length, or `spectrum` is empty or too long.
    #[inline(always)]
    pub fn inverse(&mut self, spectrum: &[Complex], field: &mut [f64]) {
        assert!(
            field.len() == self.points && (1..=self.modes()).contains(&spectrum.len()),
            "planned lengths"
        );
        let (len, count, mean) = (self.values.len() - 1, spectrum.len(), spectrum[0].re);
        self.values[count..].fill(Complex::ZERO);
        if self.direct.is_empty() {
            self.values.iter_mut().zip(spectrum).for_each(|(value, mode)| *value = 2.0 * mode);
            self.values[0] = mean.into();
            self.inverse.process_with_scratch(&mut self.values[..len], &mut self.scratch);
            return field.iter_mut().zip(&self.values).for_each(|(u, value)| *u = value.re);
        }
        let terms = spectrum.iter().zip(&self.direct[..count]);
        for (value, (mode, direct)) in self.values[..count].iter_mut().zip(terms.clone()) {
            *value = 2.0 * direct.conj() * mode;
        }
        for (mirror, (mode, direct)) in self.values[len + 1 - count..].iter_mut().rev().zip(terms) {
            *mirror += 2.0 * (1.0 - direct) * mode.conj();
        }
        let nyquist = spectrum.get(len).map_or(0.0, |mode| mode.re);
        self.values[0] = Complex::new(mean + nyquist, mean - nyquist);
        self.inverse.process_with_scratch(&mut self.values[..len], &mut self.scratch);
        for (pair, value) in field.as_chunks_mut().0.iter_mut().zip(&self.values) {
            *pair = [value.re, value.im];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::GridFft;

    #[test]
    fn whole_and_cut_spectra_match_the_complex_transform() {
        for points in [1, 2, 7, 10, 12, 64] {
            let field: Vec<_> = (0..points).map(|j| (1.0 + (j * j) as f64).sin()).collect();
            let (mut real, mut complex) = (RealFft::new(points), GridFft::new(&[points]));
            for count in 1..=real.modes() {
                let (mut expected, mut spectrum) =
                    (complex.spectrum(field.clone()), vec![Complex::ZERO; count]);
                real.forward(&field, &mut spectrum);
                assert!(
                    spectrum.iter().zip(&expected).all(|(a, b)| (a - b).norm() < 1e-14),
                    "{points} {count}"
                );

                (count..=points - count).for_each(|mode| expected[mode] = Complex::ZERO);
                complex.inverse(&mut expected);
                let mut smoothed = vec![0.0; points];
                real.inverse(&spectrum, &mut smoothed);
                assert!(
                    smoothed.iter().zip(&expected).all(|(a, b)| (a - b).norm() < 1e-14),
                    "{points} {count}"
                );
            }
        }
    }
}
