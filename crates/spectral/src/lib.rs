//! Fourier transforms on periodic grids.
//!
//! One convention holds throughout: on `n` points `uⱼ = Σₘ ûₘ exp(2πi·mj/n)`. The forward transform
//! carries the factor `1/n`, so `û₀` is the mean and `Σ|ûₘ|²` is the mean square.
//!
//! ```
//! use pfnn_spectral::{Complex, RealFft};
//!
//! let mut field: Vec<f64> = (0..8).map(|j| 3.0 + (std::f64::consts::TAU * j as f64 / 8.0).cos()).collect();
//! let mut spectrum = [Complex::ZERO; 5];
//! RealFft::new(8).forward(&mut field, &mut spectrum);
//! assert!((spectrum[0].re - 3.0).abs() < 1e-12 && (spectrum[1].re - 0.5).abs() < 1e-12);
//! ```

mod band;
mod grid;
mod products;
mod real;

pub use band::BandFft;
pub use grid::GridFft;
pub use products::multiply;
pub use real::RealFft;

/// A complex `f64`.
pub type Complex = rustfft::num_complex::Complex64;

/// The signed mode number stored at `index` of a transform of `points` points.
pub fn mode_number(index: usize, points: usize) -> isize {
    if 2 * index <= points { index as isize } else { index as isize - points as isize }
}

/// Where a transform of `points` points stores the signed `mode`.
pub fn mode_index(mode: isize, points: usize) -> usize {
    mode.rem_euclid(points.max(1) as isize) as usize
}

/// The wavenumber of `mode` on a domain of size `length`.
pub fn wavenumber(mode: isize, length: f64) -> f64 {
    std::f64::consts::TAU * mode as f64 / length
}

/// The highest mode kept by the two-thirds rule: products of kept modes do not alias onto kept modes.
pub fn dealiasing_limit(points: usize) -> usize {
    (points / 3).saturating_sub(1)
}
