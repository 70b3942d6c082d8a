//! Spectra and energies of fields on periodic grids.

use std::f64::consts::TAU;

use pfnn_core::{Layout, Trajectories};
use pfnn_spectral::{Complex, GridFft, wavenumber};

/// Frames that are enough for a spectrum.
const ENOUGH_FRAMES: usize = 4000;

/// The mean of |û|² over frames for each Fourier mode of the grid, with the variables summed by `weights`.
pub fn mean_square_by_mode(data: &Trajectories, weights: &[f64]) -> Vec<f64> {
    let layout = data.layout();
    let (mut fft, frames) = (GridFft::new(&layout.grid_shape()), data.spread_frames(ENOUGH_FRAMES));
    let mut power = vec![0.0; layout.sites()];
    for frame in &frames {
        for (channel, weight) in weights.iter().enumerate().take(layout.channels()) {
            let spectrum = fft.spectrum(frame[channel..].iter().step_by(layout.channels()).copied());
            power
                .iter_mut()
                .zip(spectrum)
                .for_each(|(sum, mode)| *sum += weight * mode.norm_sqr() / frames.len() as f64);
        }
    }
    power
}

/// Each mode's (kx, ky), if the layout is one variable on a periodic plane. An unknown length counts as 2π.
fn plane_wavenumbers(layout: &Layout) -> Option<Vec<(f64, f64)>> {
    let fft = GridFft::new(&layout.grid_shape());
    let along = |axis: usize| {
        fft.mode_numbers(axis)
            .into_iter()
            .map(move |mode| wavenumber(mode, layout.grid[axis].length.unwrap_or(TAU)))
    };
    (layout.grid.len() == 2 && layout.is_periodic() && layout.channels() == 1)
        .then(|| along(0).zip(along(1)).collect())
}

/// The mean energy in each shell of mode numbers 0, 1, …; the shells sum to the mean of ½u². With
/// `vorticity`, u is the velocity of that plane vorticity field. `None` unless the grid is periodic.
pub fn energy_spectrum(data: &Trajectories, vorticity: bool) -> Option<Vec<f64>> {
    let layout = Some(data.layout()).filter(|layout| layout.is_periodic())?;
    let mut energy = mean_square_by_mode(data, &vec![0.5; layout.channels()]);
    if vorticity {
        for (energy, (kx, ky)) in energy.iter_mut().zip(plane_wavenumbers(layout)?) {
            *energy = if (kx, ky) == (0.0, 0.0) { 0.0 } else { *energy / (kx * kx + ky * ky) };
        }
    }
    let fft = GridFft::new(&layout.grid_shape());
    let modes: Vec<_> = (0..layout.grid.len()).map(|axis| fft.mode_numbers(axis)).collect();
    let mut shells = Vec::new();
    for (index, energy) in energy.into_iter().enumerate() {
        let shell =
            modes.iter().map(|along| (along[index] as f64).powi(2)).sum::<f64>().sqrt().round() as usize;
        shells.resize(shells.len().max(shell + 1), 0.0);
        shells[shell] += energy;
    }
    Some(shells)
}

/// The field ½(var u + var v) over all frames of the vorticity ω = vₓ - u_y. `None` unless the data is one
/// variable on a periodic plane.
pub fn turbulent_kinetic_energy(vorticity: &Trajectories) -> Option<Vec<f64>> {
    let wavenumbers = plane_wavenumbers(vorticity.layout())?;
    let mut fft = GridFft::new(&vorticity.layout().grid_shape());
    let (mean, weight) = (vorticity.mean_frame(), 0.5 / vorticity.total_frames() as f64);
    let mut energy = vec![0.0; mean.len()];
    for frame in vorticity.frames() {
        let mut values = fft.spectrum(frame.iter().zip(&mean).map(|(omega, mean)| omega - mean));
        // This turns ω̂ into the spectrum of u + iv.
        for (mode, &(kx, ky)) in values.iter_mut().zip(&wavenumbers) {
            *mode *= Complex::new(kx, ky) / (kx * kx + ky * ky).max(f64::MIN_POSITIVE);
        }
        fft.inverse(&mut values);
        energy.iter_mut().zip(values).for_each(|(sum, velocity)| *sum += weight * velocity.norm_sqr());
    }
    Some(energy)
}
