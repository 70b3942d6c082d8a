use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use crate::Complex;

/// The transform of a real 1-D field, with modes `0..=points / 2`. Clones share the plan.
#[derive(Clone)]
pub struct RealFft {
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
    scratch: Vec<Complex>,
}

impl RealFft {
    /// Plans for `points` points, at least 1.
    pub fn new(points: usize) -> Self {
        let mut planner = RealFftPlanner::new();
        let forward = planner.plan_fft_forward(points.max(1));
        let inverse = planner.plan_fft_inverse(points.max(1));
        let scratch = vec![Complex::ZERO; forward.get_scratch_len().max(inverse.get_scratch_len())];
        Self { forward, inverse, scratch }
    }

    /// The number of stored modes.
    pub fn modes(&self) -> usize {
        self.forward.complex_len()
    }

    /// Fills `spectrum`, using `field` as scratch space.
    ///
    /// # Panics
    /// If a slice does not have the planned length.
    #[inline(always)]
    pub fn forward(&mut self, field: &mut [f64], spectrum: &mut [Complex]) {
        self.forward.process_with_scratch(field, spectrum, &mut self.scratch).expect("planned lengths");
        let scale = 1.0 / field.len() as f64;
        spectrum.iter_mut().for_each(|mode| *mode *= scale);
    }

    /// Fills `field`, using `spectrum` as scratch space. The imaginary parts of the mean and of the
    /// Nyquist mode, which no real field has, are ignored.
    ///
    /// # Panics
    /// If a slice does not have the planned length.
    #[inline(always)]
    pub fn inverse(&mut self, spectrum: &mut [Complex], field: &mut [f64]) {
        spectrum[0].im = 0.0;
        if field.len().is_multiple_of(2) {
            spectrum[field.len() / 2].im = 0.0;
        }
        self.inverse.process_with_scratch(spectrum, field, &mut self.scratch).expect("planned lengths");
    }
}
