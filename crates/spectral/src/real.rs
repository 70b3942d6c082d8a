use std::{f64::consts::TAU, sync::Arc};

use rustfft::{Fft, FftPlanner};

use crate::{Complex, products::combine};

/// The transform of a real 1-D field, with modes `0..=points / 2`. Clones share the plan.
///
/// A spectrum may be shorter than that, and then stands for the leading modes.
#[derive(Clone)]
pub struct RealFft {
    points: usize,
    forward: Arc<dyn Fft<f64>>,
    inverse: Arc<dyn Fft<f64>>,
    /// An even field u is transformed as half as many complex values z. Mode m of u is a sum of ẑ(m) and
    /// conj ẑ(-m) with these factors. Empty for an odd field.
    to_field_modes: [Vec<Complex>; 2],
    /// Likewise ẑ(m) from û(m) and conj û(points / 2 - m).
    to_pair_modes: [Vec<Complex>; 2],
    /// The complex values, with room for one more.
    values: Vec<Complex>,
    mirrored: Vec<Complex>,
    scratch: Vec<Complex>,
}

impl RealFft {
    /// Plans for `points` points, at least 1.
    pub fn new(points: usize) -> Self {
        let (points, mut planner) = (points.max(1), FftPlanner::new());
        let (len, factors) =
            if points.is_multiple_of(2) { (points / 2, points / 2 + 1) } else { (points, 0) };
        let (forward, inverse) = (planner.plan_fft_forward(len), planner.plan_fft_inverse(len));
        let turns = || (0..factors).map(|mode| Complex::I * Complex::cis(-TAU * mode as f64 / points as f64));
        let scratch_len = forward.get_inplace_scratch_len().max(inverse.get_inplace_scratch_len());
        Self {
            points,
            forward,
            inverse,
            to_field_modes: [-1.0, 1.0]
                .map(|sign| turns().map(|turn| (1.0 + sign * turn) * 0.5 / points as f64).collect()),
            to_pair_modes: [-1.0, 1.0].map(|sign| turns().map(|turn| 1.0 + sign * turn.conj()).collect()),
            values: vec![Complex::ZERO; len + 1],
            mirrored: vec![Complex::ZERO; len + 1],
            scratch: vec![Complex::ZERO; scratch_len],
        }
    }

    /// The number of modes in a whole spectrum.
    pub fn modes(&self) -> usize {
        self.points / 2 + 1
    }

    /// Fills `spectrum`, using `field` as scratch space.
    ///
    /// # Panics
    /// If `field` does not have the planned length, or `spectrum` is empty or too long.
    #[inline(always)]
    pub fn forward(&mut self, field: &mut [f64], spectrum: &mut [Complex]) {
        assert!(
            field.len() == self.points && (1..=self.modes()).contains(&spectrum.len()),
            "planned lengths"
        );
        let (len, count) = (self.values.len() - 1, spectrum.len());
        if len == self.points {
            self.values.iter_mut().zip(field).for_each(|(value, u)| *value = (*u / len as f64).into());
            self.forward.process_with_scratch(&mut self.values[..len], &mut self.scratch);
            return spectrum.copy_from_slice(&self.values[..count]);
        }
        let pairs: &mut [Complex] = bytemuck::cast_slice_mut(field);
        self.forward.process_with_scratch(pairs, &mut self.scratch);
        // The pairs' spectrum is periodic.
        (self.mirrored[0], self.values[len]) = (pairs[0], pairs[0]);
        mirror(&pairs[len + 1 - count..], &mut self.mirrored[1..count]);
        self.values[..count.min(len)].copy_from_slice(&pairs[..count.min(len)]);
        combine(spectrum, &self.to_field_modes, &self.values, &self.mirrored);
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
        self.values[..count].copy_from_slice(spectrum);
        self.values[count..].fill(Complex::ZERO);
        if len == self.points {
            self.values[0] = (0.5 * mean).into();
            self.inverse.process_with_scratch(&mut self.values[..len], &mut self.scratch);
            return field.iter_mut().zip(&self.values).for_each(|(u, value)| *u = 2.0 * value.re);
        }
        let (pairs, nyquist): (&mut [Complex], _) = (bytemuck::cast_slice_mut(field), self.values[len].re);
        mirror(&self.values, &mut self.mirrored);
        combine(pairs, &self.to_pair_modes, &self.values, &self.mirrored);
        pairs[0] = Complex::new(mean + nyquist, mean - nyquist);
        self.inverse.process_with_scratch(pairs, &mut self.scratch);
    }
}

#[inline(always)]
fn mirror(source: &[Complex], target: &mut [Complex]) {
    // Whole values are moved, since the compiler would otherwise shuffle their parts.
    let (source, target): (&[[u8; 16]], &mut [[u8; 16]]) =
        (bytemuck::cast_slice(source), bytemuck::cast_slice_mut(target));
    target.iter_mut().zip(source.iter().rev()).for_each(|(target, source)| *target = *source);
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
                real.forward(&mut field.clone(), &mut spectrum);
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
