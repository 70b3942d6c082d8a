use std::f64::consts::{SQRT_2, TAU};

use pfnn_core::{Axis, Error, Layout, Random, Result, settings};
use pfnn_spectral::{RealFft, dealiasing_limit, multiply, wavenumber};

use crate::{Complex, Semilinear};

/// The equation uₜ = Lu + M f(u) on a periodic interval, with L and M given by their Fourier symbols
/// and f pointwise. Burgers, KdV, Allen-Cahn, Swift-Hohenberg and Kuramoto-Sivashinsky have this form.
///
/// f sees and feeds only the modes kept by the two-thirds rule, which is exact for a quadratic f.
///
/// ```
/// use pfnn_core::{Seed, System, simulate};
/// use pfnn_systems::{Complex, Etdrk4, Pde, Timing};
///
/// // Burgers: uₜ = 0.1 uₓₓ - (u²/2)ₓ
/// let linear = |k: f64| Complex::from(-0.1 * k * k);
/// let burgers = Pde::new(128, 10.0, linear, |k| -Complex::I * k, |u| 0.5 * u * u)?;
/// let system = Etdrk4::new(burgers, Timing::new(0.01, 0.1)?)?;
/// let data = simulate(&system, system.initial_states(1, Seed(0))?, 50)?;
/// assert!(data.magnitude() < 5.0);
/// # Ok::<(), pfnn_core::Error>(())
/// ```
pub struct Pde<F> {
    points: usize,
    length: f64,
    stride: usize,
    linear: Vec<Complex>,
    multiplier: Vec<Complex>,
    function: F,
    fft: RealFft,
}

/// One thread's buffers for a [`Pde`].
pub struct PdeScratch {
    fft: RealFft,
    field: Vec<f64>,
}

impl<F: Fn(f64) -> f64 + Send + Sync> Pde<F> {
    /// The equation on `points` points of [0, `length`). `linear` and `multiplier` map a wavenumber
    /// k ≥ 0 to the symbols of L and M, so ∂ₓ is `ik`.
    pub fn new(
        points: usize,
        length: f64,
        linear: impl Fn(f64) -> Complex,
        multiplier: impl Fn(f64) -> Complex,
        function: F,
    ) -> Result<Self> {
        settings::within("points", points, 8..=1 << 20)?;
        settings::positive("length", length)?;
        let wavenumbers = |last: usize| (0..=last as isize).map(|mode| wavenumber(mode, length));
        Ok(Self {
            points,
            length,
            stride: 1,
            linear: wavenumbers(points / 2).map(linear).collect(),
            multiplier: wavenumbers(dealiasing_limit(points)).map(multiplier).collect(),
            function,
            fft: RealFft::new(points),
        })
    }

    /// Observes only every `stride`-th point.
    pub fn observed_every(self, stride: usize) -> Result<Self> {
        if stride == 0 || !self.points.is_multiple_of(stride) {
            return Err(Error::Setting(format!("`stride` {stride} must divide `points` {}", self.points)));
        }
        Ok(Self { stride, ..self })
    }
}

impl<F: Fn(f64) -> f64 + Send + Sync> Semilinear for Pde<F> {
    type Scratch = PdeScratch;

    fn layout(&self) -> Layout {
        Layout::new(vec![Axis::homogeneous(self.points / self.stride, self.length)], &["u"])
    }

    fn shape(&self) -> Vec<usize> {
        vec![self.points]
    }

    fn linear(&self) -> &[Complex] {
        &self.linear
    }

    fn coupled_modes(&self) -> usize {
        self.multiplier.len()
    }

    fn scratch(&self) -> PdeScratch {
        PdeScratch { fft: self.fft.clone(), field: vec![0.0; self.points] }
    }

    #[inline(always)]
    fn nonlinear(&self, modes: &[Complex], rate: &mut [Complex], scratch: &mut PdeScratch) {
        let PdeScratch { fft, field } = scratch;
        fft.inverse(modes, field);
        for value in field.iter_mut() {
            *value = (self.function)(*value);
        }
        fft.forward(field, rate);
        multiply(rate, &self.multiplier);
    }

    fn to_modes(&self, field: &[f64], _: &mut PdeScratch) -> Vec<Complex> {
        let mut fft = RealFft::new(field.len());
        let mut modes = vec![Complex::ZERO; fft.modes()];
        fft.forward(&mut field.to_vec(), &mut modes);
        // A coarse grid's Nyquist mode is a cosine, which the fine grid shares between ±k.
        if field.len() < self.points && field.len().is_multiple_of(2) {
            modes[field.len() / 2] *= 0.5;
        }
        modes.resize(self.linear.len(), Complex::ZERO);
        modes
    }

    #[inline(always)]
    fn to_frame(&self, modes: &[Complex], frame: &mut [f64], scratch: &mut PdeScratch) {
        scratch.fft.inverse(modes, &mut scratch.field);
        frame.iter_mut().zip(scratch.field.iter().step_by(self.stride)).for_each(|(value, &u)| *value = u);
    }

    /// Zero mean; the cosine and sine of mode j get N(0, 1)·25√2 / ((2πj)² + 25).
    fn draw_initial(&self, random: &mut Random) -> Vec<f64> {
        let PdeScratch { mut fft, mut field } = self.scratch();
        let mut spectrum = vec![Complex::ZERO; fft.modes()];
        for (mode, value) in spectrum.iter_mut().enumerate().skip(1) {
            let amplitude = 25.0 * SQRT_2 / ((TAU * mode as f64).powi(2) + 25.0);
            *value = 0.5 * amplitude * Complex::new(random.normal(), random.normal());
        }
        fft.inverse(&spectrum, &mut field);
        field
    }
}
