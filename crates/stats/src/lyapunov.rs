use pfnn_core::{
    Dynamics, Error, Precision, Result, Seed, States, settings,
    simd::{add_scaled, dot, vectorized},
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Spread;

/// Orbits have diverged once they are this many times as large as at the start, or as 1 if that is more.
const DIVERGED_GROWTH: f64 = 1e9;

/// Lyapunov exponents by Benettin's method: nearby states follow each orbit, and their offsets are
/// re-orthonormalised by QR, over the whole state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lyapunov {
    /// How many of the largest exponents to find.
    pub count: usize,
    /// Steps taken before measuring, for the orbits to settle and the offsets to align.
    pub transient: usize,
    /// Steps measured along each orbit.
    pub steps: usize,
    /// Steps between re-orthonormalisations. Offsets must not grow or shrink by many orders in that time.
    pub interval: usize,
    /// The offsets' size relative to the state's. By default 1e-7 in `f64` and 3e-4 in `f32`, which balance
    /// rounding against curvature.
    pub perturbation: Option<f64>,
}

impl Default for Lyapunov {
    fn default() -> Self {
        Self { count: 1, transient: 1000, steps: 10_000, interval: 1, perturbation: None }
    }
}

/// Measured Lyapunov exponents, per unit of time, or per step if dt is unknown.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spectrum {
    /// Means over the orbits, largest first up to noise. -∞ for a direction that a step annihilates.
    pub exponents: Vec<f64>,
    /// Their standard errors over the orbits; NaN for a single orbit.
    pub standard_errors: Vec<f64>,
}

impl Lyapunov {
    /// Fails for a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        settings::within("count", self.count, 1..=1 << 16)?;
        settings::within("interval", self.interval, 1..=1 << 20)?;
        settings::within("steps", self.steps, 1..=1 << 30)?;
        settings::within("transient", self.transient, 0..=1 << 30)?;
        self.perturbation.map_or(Ok(()), |size| settings::positive("perturbation", size))
    }

    /// Follows one orbit from each of `starts`. Fails with [`Error::Diverged`] if one blows up.
    pub fn measure(&self, dynamics: &dyn Dynamics, starts: &States, seed: Seed) -> Result<Spectrum> {
        self.check()?;
        let len = starts.state_len();
        settings::within("count", self.count, 1..=len)?;
        let bundle_len = (self.count + 1) * len;
        pfnn_core::checked_values("the perturbed states", &[starts.members(), bundle_len])?;
        let relative =
            self.perturbation.unwrap_or(if dynamics.precision() == Precision::Single { 3e-4 } else { 1e-7 });
        // Taken over all orbits, so that one passing the origin keeps offsets of a sound size.
        let offset_size = |states: &States| {
            let size = (dot(&states.values, &states.values) / states.members() as f64).sqrt();
            relative * if size > 0.0 { size } else { 1.0 }
        };

        let (mut states, mut random) = (starts.clone(), seed.random());
        let mut size = offset_size(starts);
        let largest = DIVERGED_GROWTH * size.max(relative);
        states.values =
            starts.values.chunks_exact(len).flat_map(|orbit| orbit.repeat(self.count + 1)).collect();
        for bundle in states.values.chunks_exact_mut(bundle_len) {
            add_scaled(&mut bundle[len..], size, &random.normals(bundle_len - len));
            renormalize(bundle, len, size, &mut vec![0.0; self.count]);
        }
        let (skipped, rounds) = (self.transient.div_ceil(self.interval), self.steps.div_ceil(self.interval));
        let mut growth = vec![0.0; starts.members() * self.count];
        for round in 0..skipped + rounds {
            if round == skipped {
                growth.fill(0.0);
            }
            dynamics.advance(&mut states, self.interval, None)?;
            let previous = std::mem::replace(&mut size, offset_size(&states));
            if size.is_nan() || size > largest {
                return Err(Error::Diverged(format!(
                    "an orbit diverged by step {}, so it has no exponents",
                    states.steps
                )));
            }
            let bundles =
                states.values.par_chunks_exact_mut(bundle_len).zip(growth.par_chunks_exact_mut(self.count));
            bundles.with_min_len(100_000 / (bundle_len * self.count)).for_each(|(bundle, growth)| {
                renormalize(bundle, len, size, growth);
                growth.iter_mut().for_each(|sum| *sum -= previous.ln());
            });
        }
        let time = (rounds * self.interval) as f64 * dynamics.dt().unwrap_or(1.0);
        let over_orbits =
            |index| Spread::of(growth.iter().skip(index).step_by(self.count).map(|sum| sum / time));
        let summary = |spread: Spread| (spread.mean, spread.deviation / (starts.members() as f64).sqrt());
        let (exponents, standard_errors) = (0..self.count).map(over_orbits).map(summary).unzip();
        Ok(Spectrum { exponents, standard_errors })
    }
}

/// Sets the neighbours in `bundle` at orthogonal offsets of `size` from its first state, by modified
/// Gram-Schmidt, and adds the logarithms of R's diagonal to `growth`.
fn renormalize(bundle: &mut [f64], len: usize, size: f64, growth: &mut [f64]) {
    let (orbit, offsets) = bundle.split_at_mut(len);
    vectorized(
        #[inline(always)]
        || {
            for (index, growth) in growth.iter_mut().enumerate() {
                let (done, rest) = offsets.split_at_mut(index * len);
                let offset = &mut rest[..len];
                add_scaled(offset, -1.0, orbit);
                for earlier in done.chunks_exact(len) {
                    add_scaled(offset, -dot(earlier, offset), earlier);
                }
                let norm = dot(offset, offset).sqrt();
                *growth += norm.ln();
                if norm > 0.0 {
                    offset.iter_mut().for_each(|entry| *entry /= norm);
                }
            }
            for offset in offsets.chunks_exact_mut(len) {
                offset.iter_mut().zip(&*orbit).for_each(|(entry, centre)| *entry = centre + size * *entry);
            }
        },
    );
}

/// The Kaplan-Yorke dimension j + (λ₁ + … + λⱼ)/|λⱼ₊₁|, with j the most exponents whose sum is not negative.
/// NaN if the sum of all given `exponents` is not yet negative.
pub fn kaplan_yorke(exponents: &[f64]) -> f64 {
    let mut sum = 0.0;
    for (index, exponent) in exponents.iter().enumerate() {
        if sum + exponent < 0.0 {
            return index as f64 + sum / exponent.abs();
        }
        sum += exponent;
    }
    f64::NAN
}
