use std::sync::Arc;

use rustfft::{Fft, FftPlanner};

use crate::{Complex, mode_number};

/// The complex transform of a row-major grid with any number of axes. Clones share the plans.
#[derive(Clone)]
pub struct GridFft {
    shape: Vec<usize>,
    forward: Vec<Arc<dyn Fft<f64>>>,
    inverse: Vec<Arc<dyn Fft<f64>>>,
    scratch: Vec<Complex>,
    turned: Vec<Complex>,
}

impl GridFft {
    /// Plans for a grid of this `shape`.
    pub fn new(shape: &[usize]) -> Self {
        let mut planner = FftPlanner::new();
        let forward: Vec<_> = shape.iter().map(|&points| planner.plan_fft_forward(points)).collect();
        let inverse: Vec<_> = shape.iter().map(|&points| planner.plan_fft_inverse(points)).collect();
        let scratch_len = forward.iter().chain(&inverse).map(|plan| plan.get_inplace_scratch_len()).max();
        Self {
            shape: shape.to_vec(),
            forward,
            inverse,
            scratch: vec![Complex::ZERO; scratch_len.unwrap_or(0)],
            turned: vec![Complex::ZERO; shape.iter().product()],
        }
    }

    /// The signed mode number along `axis` of every entry of a spectrum.
    pub fn mode_numbers(&self, axis: usize) -> Vec<isize> {
        let points = self.shape.get(axis).copied().unwrap_or(1);
        let stride: usize = self.shape.iter().skip(axis + 1).product();
        (0..self.turned.len()).map(|index| mode_number(index / stride % points, points)).collect()
    }

    /// The spectrum of a real field.
    ///
    /// # Panics
    /// If the field does not have the planned size.
    pub fn spectrum(&mut self, field: impl IntoIterator<Item = f64>) -> Vec<Complex> {
        let mut values: Vec<_> = field.into_iter().map(Complex::from).collect();
        self.forward(&mut values);
        values
    }

    /// Replaces a field by its spectrum.
    ///
    /// # Panics
    /// If `values` does not have the planned size.
    pub fn forward(&mut self, values: &mut [Complex]) {
        transform(&self.forward, values, &mut self.turned, &mut self.scratch);
        let scale = 1.0 / values.len() as f64;
        values.iter_mut().for_each(|mode| *mode *= scale);
    }

    /// Replaces a spectrum by its field.
    ///
    /// # Panics
    /// If `values` does not have the planned size.
    pub fn inverse(&mut self, values: &mut [Complex]) {
        transform(&self.inverse, values, &mut self.turned, &mut self.scratch);
    }
}

/// Transforms the last axis and moves it to the front, once for each axis.
fn transform(
    plans: &[Arc<dyn Fft<f64>>],
    values: &mut [Complex],
    turned: &mut [Complex],
    scratch: &mut [Complex],
) {
    assert_eq!(values.len(), turned.len(), "planned size");
    for plan in plans.iter().rev().filter(|plan| plan.len() > 0) {
        plan.process_with_scratch(values, scratch);
        let lines = values.len() / plan.len();
        if lines > 1 {
            for (line, entries) in values.chunks_exact(plan.len()).enumerate() {
                for (column, &entry) in entries.iter().enumerate() {
                    turned[column * lines + line] = entry;
                }
            }
            values.copy_from_slice(turned);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    #[test]
    fn a_plane_wave_lands_on_its_mode_and_comes_back() {
        let wave = |index: usize| (TAU * (2.0 * (index / 5) as f64 / 6.0 - (index % 5) as f64 / 5.0)).cos();
        let mut fft = GridFft::new(&[6, 5]);
        let mut values = fft.spectrum((0..30).map(wave));
        for ((value, mx), my) in values.iter().zip(fft.mode_numbers(0)).zip(fft.mode_numbers(1)) {
            let expected = if [(2, -1), (-2, 1)].contains(&(mx, my)) { 0.5 } else { 0.0 };
            assert!((value - expected).norm() < 1e-12, "mode ({mx}, {my})");
        }
        fft.inverse(&mut values);
        assert!(values.iter().enumerate().all(|(index, value)| (value - wave(index)).norm() < 1e-12));
    }
}
