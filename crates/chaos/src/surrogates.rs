//! Linear noise that looks like a record.

use std::f64::consts::TAU;

use pfnn_core::{Random, Result, Seed, Trajectories};
use pfnn_spectral::{Complex, RealFft};

/// The spectrum of values that are near Gaussian is met to a fraction of a percent in so many rounds.
const ROUNDS: usize = 8;

/// The places of `values`, from that of the least to that of the greatest.
pub(crate) fn ranking(values: &[f64]) -> Vec<usize> {
    let mut places = Vec::from_iter(0..values.len());
    places.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    places
}

/// A surrogate of `record`: each place of each trajectory has the same values in another order, with nearly the same
/// spectra and cross-spectra, and no other structure.
///
/// This is the iterated amplitude-adjusted Fourier transform, for several variables as in Schreiber and Schmitz (2000).
/// Fails unless the record is finite.
pub fn surrogate(record: &Trajectories, seed: Seed) -> Result<Trajectories> {
    record.check_finite()?;
    let mut random = seed.random();
    let series = record.series().iter().map(|values| of_trajectory(values, record.frame_len(), &mut random));
    Trajectories::new(record.layout().clone(), series.collect(), record.dt)
}

fn of_trajectory(values: &[f64], width: usize, random: &mut Random) -> Vec<f64> {
    let frames = values.len() / width;
    if frames == 0 {
        return Vec::new();
    }
    let mut fft = RealFft::new(frames);
    let transform = |fft: &mut RealFft, column: &[f64]| {
        let mut spectrum = vec![Complex::ZERO; fft.modes()];
        fft.forward(&mut column.to_vec(), &mut spectrum);
        spectrum
    };
    let column = |place: usize| Vec::from_iter(values[place..].iter().step_by(width).copied());
    let mut columns = Vec::from_iter((0..width).map(column));
    let wanted = Vec::from_iter(columns.iter().map(|column| transform(&mut fft, column)));
    let mut sorted = columns.clone();
    sorted.iter_mut().for_each(|column| column.sort_unstable_by(f64::total_cmp));

    // All variables turn by the same angle at a frequency, which keeps the phases between them.
    let mut turns = Vec::from_iter((0..fft.modes()).map(|_| Complex::cis(random.uniform(0.0, TAU))));
    for _ in 0..ROUNDS {
        let mut agreement = vec![Complex::ZERO; turns.len()];
        for ((column, wanted), sorted) in columns.iter_mut().zip(&wanted).zip(&sorted) {
            let turned = Vec::from_iter(wanted.iter().zip(&turns).map(|(mode, turn)| mode * turn));
            fft.inverse(&turned, column);
            for (place, &value) in ranking(column).into_iter().zip(sorted) {
                column[place] = value;
            }
            for ((sum, found), wanted) in agreement.iter_mut().zip(transform(&mut fft, column)).zip(wanted) {
                *sum += found * wanted.conj();
            }
        }
        turns = agreement.iter().map(|sum| Complex::cis(sum.arg())).collect();
    }
    (0..frames).flat_map(|time| columns.iter().map(move |column| column[time])).collect()
}
