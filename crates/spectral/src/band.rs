use std::sync::Arc;

use rustfft::{Fft, FftPlanner};

use crate::{Complex, mode_index};

/// A pointwise function of a band-limited complex field on a square grid, computed by transforms that
/// skip the lines outside the band. Clones share the plans.
#[derive(Clone)]
pub struct BandFft {
    points: usize,
    limit: usize,
    forward: Arc<dyn Fft<f64>>,
    inverse: Arc<dyn Fft<f64>>,
    /// Where each line of the band lies in the full grid.
    lines: Vec<usize>,
    band: Vec<Complex>,
    strip: Vec<Complex>,
    scratch: Vec<Complex>,
}

/// Lines of the field handled at once: four complex values fill a cache line.
const STRIP: usize = 4;

impl BandFft {
    /// Plans for `points`² points and modes of size up to `limit` (at most below half of `points`).
    pub fn new(points: usize, limit: usize) -> Self {
        let points = points.max(1);
        let limit = limit.min((points - 1) / 2);
        let mut planner = FftPlanner::new();
        let (forward, inverse) = (planner.plan_fft_forward(points), planner.plan_fft_inverse(points));
        let scratch_len = forward.get_inplace_scratch_len().max(inverse.get_inplace_scratch_len());
        let lines: Vec<_> =
            (-(limit as isize)..=limit as isize).map(|mode| mode_index(mode, points)).collect();
        Self {
            points,
            limit,
            forward,
            inverse,
            band: vec![Complex::ZERO; lines.len() * points],
            strip: vec![Complex::ZERO; STRIP * points],
            scratch: vec![Complex::ZERO; scratch_len],
            lines,
        }
    }

    /// Where [`Self::modes`] holds the mode (`mx`, `my`), which must lie in the band.
    pub fn index(&self, mx: isize, my: isize) -> usize {
        (mx + self.limit as isize) as usize * self.points + mode_index(my, self.points)
    }

    /// The spectrum, to be filled before [`Self::apply`] and read after it.
    #[inline(always)]
    pub fn modes(&mut self) -> &mut [Complex] {
        &mut self.band
    }

    /// Replaces the spectrum of `f` by the band's lines of the spectrum of `function(f)`.
    #[inline(always)]
    pub fn apply(&mut self, function: impl Fn(Complex) -> Complex) {
        let points = self.points;
        let scale = 1.0 / (points * points) as f64;
        self.inverse.process_with_scratch(&mut self.band, &mut self.scratch);
        for first in (0..points).step_by(STRIP) {
            let width = STRIP.min(points - first);
            let strip = &mut self.strip[..width * points];
            for (column, line) in strip.chunks_exact_mut(points).enumerate() {
                line[self.limit + 1..points - self.limit].fill(Complex::ZERO);
                for (source, &at) in self.band.chunks_exact(points).zip(&self.lines) {
                    line[at] = source[first + column];
                }
            }
            self.inverse.process_with_scratch(strip, &mut self.scratch);
            strip.iter_mut().for_each(|value| *value = function(*value) * scale);
            self.forward.process_with_scratch(strip, &mut self.scratch);
            for (column, line) in strip.chunks_exact(points).enumerate() {
                for (target, &at) in self.band.chunks_exact_mut(points).zip(&self.lines) {
                    target[first + column] = line[at];
                }
            }
        }
        self.forward.process_with_scratch(&mut self.band, &mut self.scratch);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squaring_convolves_the_spectrum() {
        let mut fft = BandFft::new(14, 3);
        let (a, b) = (Complex::new(1.0, 2.0), Complex::new(-0.5, 0.25));
        for (mode, value) in [(fft.index(1, -1), a), (fft.index(-3, 2), b)] {
            fft.modes()[mode] = value;
        }
        fft.apply(|value| value * value);
        for (mx, my, expected) in [(2, -2, a * a), (-2, 1, 2.0 * a * b), (1, -1, Complex::ZERO)] {
            let mode = fft.index(mx, my);
            assert!((fft.modes()[mode] - expected).norm() < 1e-12);
        }
    }
}
