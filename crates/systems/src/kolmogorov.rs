use std::f64::consts::TAU;

use pfnn_core::{Axis, Layout, Random, Result, settings};
use pfnn_spectral::{BandFft, GridFft, dealiasing_limit, mode_index};
use serde::{Deserialize, Serialize};

use crate::{Complex, Etdrk4, Semilinear, Timing};

/// ωₜ + u·∇ω = Δω/Re - n cos ny on [0, 2π)², with ω = vₓ - u_y and axes (x, y): the incompressible
/// flow driven by the force (sin ny, 0). Products are dealiased by the two-thirds rule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kolmogorov {
    /// Re.
    pub reynolds: f64,
    /// n, the wavenumber of the forcing.
    pub forcing_mode: usize,
    /// Grid points along each axis.
    pub points: usize,
    /// The largest solver step.
    pub h: f64,
    /// The time between frames.
    pub dt: f64,
}

impl Default for Kolmogorov {
    fn default() -> Self {
        Self { reynolds: 40.0, forcing_mode: 4, points: 64, h: 0.02, dt: 1.0 }
    }
}

impl Kolmogorov {
    /// Checks the settings and makes the solver.
    pub fn build(self) -> Result<Etdrk4<Vorticity>> {
        settings::positive("reynolds", self.reynolds)?;
        settings::within("points", self.points, 8..=2048)?;
        settings::within("forcing_mode", self.forcing_mode, 1..=dealiasing_limit(self.points))?;
        Etdrk4::new(Vorticity::new(self), Timing::new(self.h, self.dt)?)
    }
}

/// The equation of [`Kolmogorov`]. Its modes are one of each conjugate pair, so that every direction
/// of the state is a real field and Lyapunov spectra have no spurious entries.
pub struct Vorticity {
    settings: Kolmogorov,
    /// Where each mode and its conjugate lie in the full spectrum.
    places: Vec<(usize, usize)>,
    linear: Vec<Complex>,
    couplings: Vec<Coupling>,
    forced: usize,
    band: BandFft,
    grid: GridFft,
}

/// How one mode enters the advection term.
///
/// For w = u + iv, u·∇ω = (∂ₓ² - ∂_y²)(uv) - ∂ₓ∂_y(u² - v²), and w² = u² - v² + 2iuv. So one complex
/// transform each way replaces five real ones.
struct Coupling {
    places: (usize, usize),
    /// ŵ(k) = `velocity`·ω̂(k).
    velocity: Complex,
    /// With s the spectrum of w², N(k) = `advection`·s(k) + conj(`advection`·s(-k)).
    advection: Complex,
}

impl Vorticity {
    fn new(settings: Kolmogorov) -> Self {
        let (points, limit) = (settings.points, dealiasing_limit(settings.points));
        let (band, grid) = (BandFft::new(points, limit), GridFft::new(&[points, points]));
        let place = |(kx, ky): (isize, isize)| mode_index(kx, points) * points + mode_index(ky, points);
        let all = grid.mode_numbers(0).into_iter().zip(grid.mode_numbers(1));
        let mut modes: Vec<_> = all.filter(|&(kx, ky)| place((kx, ky)) <= place((-kx, -ky))).collect();
        let is_coupled =
            |&(kx, ky): &(isize, isize)| (1..=limit).contains(&kx.unsigned_abs().max(ky.unsigned_abs()));
        modes.sort_by_key(|mode| !is_coupled(mode));
        let coupling = |&(mx, my): &(isize, isize)| {
            let (kx, ky) = (mx as f64, my as f64);
            Coupling {
                places: (band.index(mx, my), band.index(-mx, -my)),
                velocity: Complex::new(kx, ky) / (kx * kx + ky * ky),
                advection: Complex::new(-0.5 * kx * ky, 0.25 * (ky * ky - kx * kx)),
            }
        };
        Self {
            places: modes.iter().map(|&(kx, ky)| (place((kx, ky)), place((-kx, -ky)))).collect(),
            linear: modes
                .iter()
                .map(|(kx, ky)| (-((kx * kx + ky * ky) as f64) / settings.reynolds).into())
                .collect(),
            couplings: modes.iter().take_while(|mode| is_coupled(mode)).map(coupling).collect(),
            forced: modes.iter().take_while(|&&mode| mode != (0, settings.forcing_mode as isize)).count(),
            settings,
            band,
            grid,
        }
    }
}

impl Semilinear for Vorticity {
    type Scratch = (BandFft, GridFft, Vec<Complex>);

    fn layout(&self) -> Layout {
        let Kolmogorov { points, forcing_mode, .. } = self.settings;
        let (x, mut y) = (Axis::homogeneous(points, TAU), Axis::homogeneous(points, TAU));
        y.symmetry = (1..=points).find(|shift| (shift * forcing_mode).is_multiple_of(points));
        Layout::new(vec![x, y], &["vorticity"])
    }

    fn shape(&self) -> Vec<usize> {
        vec![self.settings.points; 2]
    }

    fn linear(&self) -> &[Complex] {
        &self.linear
    }

    fn coupled_modes(&self) -> usize {
        self.couplings.len()
    }

    fn scratch(&self) -> Self::Scratch {
        (self.band.clone(), self.grid.clone(), vec![Complex::ZERO; self.settings.points.pow(2)])
    }

    #[inline(always)]
    fn nonlinear(&self, modes: &[Complex], rate: &mut [Complex], (band, ..): &mut Self::Scratch) {
        let velocity = band.modes();
        velocity.fill(Complex::ZERO);
        for (mode, coupling) in modes.iter().zip(&self.couplings) {
            velocity[coupling.places.0] = coupling.velocity * mode;
            velocity[coupling.places.1] = -coupling.velocity * mode.conj();
        }
        band.apply(
            #[inline(always)]
            |w| w * w,
        );
        let square = band.modes();
        for (rate, Coupling { places, advection, .. }) in rate.iter_mut().zip(&self.couplings) {
            *rate = advection * square[places.0] + (advection * square[places.1]).conj();
        }
        rate[self.forced] -= 0.5 * self.settings.forcing_mode as f64;
    }

    fn to_modes(&self, field: &[f64], (_, grid, _): &mut Self::Scratch) -> Vec<Complex> {
        let spectrum = grid.spectrum(field.iter().copied());
        self.places.iter().map(|&(place, _)| spectrum[place]).collect()
    }

    fn to_frame(&self, modes: &[Complex], frame: &mut [f64], (_, grid, values): &mut Self::Scratch) {
        for (mode, &(place, mirror)) in modes.iter().zip(&self.places) {
            (values[place], values[mirror]) = (*mode, mode.conj());
        }
        grid.inverse(values);
        frame.iter_mut().zip(values).for_each(|(omega, value)| *omega = value.re);
    }

    /// A Gaussian field of zero mean and expected deviation 2, with amplitudes ∝ (k² + 49)^-1.25.
    fn draw_initial(&self, random: &mut Random) -> Vec<f64> {
        let amplitude = |rate: &Complex| match -rate.re * self.settings.reynolds {
            0.0 => 0.0,
            k_squared => (k_squared + 49.0).powf(-1.25),
        };
        let scale = self.linear.iter().map(|rate| amplitude(rate).powi(2)).sum::<f64>().sqrt().recip();
        let draw = |rate| scale * amplitude(rate) * Complex::new(random.normal(), random.normal());
        let modes: Vec<_> = self.linear.iter().map(draw).collect();
        let mut field = vec![0.0; self.settings.points.pow(2)];
        self.to_frame(&modes, &mut field, &mut self.scratch());
        field
    }
}
