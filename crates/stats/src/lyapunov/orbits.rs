//! Following orbits with their offsets. A *bundle* is one orbit's state, and then those of its neighbours.

use pfnn_core::{
    Dynamics, Error, Result, Seed, States, check_memory, checked_values,
    simd::{add_scaled, dot, vectorized},
};
use rayon::prelude::*;

/// Orbits have diverged once they are this many times as large as at the start, or as 1 if that is more.
const DIVERGED_GROWTH: f64 = 1e9;

/// What is followed, and for how long. A round ends with a renormalisation.
pub(super) struct Offsets {
    pub count: usize,
    pub relative_size: f64,
    /// The steps of a round.
    pub interval: usize,
    pub skipped_rounds: usize,
    pub rounds: usize,
}

pub(super) struct Growth {
    /// Summed over the rounds, of shape (orbit, direction).
    pub logarithms: Vec<f64>,
    /// For each direction, the mean square of how far an offset and its mirror image fail to cancel after a round,
    /// as a share of their size. It is 0 in the linear range, and about 1 where curvature or rounding is all.
    pub asymmetries: Vec<f64>,
    /// The share of all steps that a guard altered.
    pub guard_rate: f64,
}

impl Offsets {
    /// Taken over all orbits, so that one passing the origin keeps offsets of a sound size.
    fn size(&self, states: &States) -> f64 {
        let size = (dot(&states.values, &states.values) / states.members() as f64).sqrt();
        self.relative_size * if size > 0.0 { size } else { 1.0 }
    }

    /// Every eighth round adds little to the cost, and a few hundred are enough.
    fn is_audited(&self, round: usize) -> bool {
        let stride = (self.rounds / 8).clamp(1, 8).max(self.rounds / 256);
        round >= self.skipped_rounds && (round - self.skipped_rounds).is_multiple_of(stride)
    }
}

pub(super) fn follow(
    offsets: &Offsets,
    dynamics: &dyn Dynamics,
    starts: &States,
    seed: Seed,
) -> Result<Growth> {
    let count = offsets.count;
    let len = starts.state_len();
    let bundle_len = (count + 1) * len;
    let values = checked_values("the perturbed states", &[starts.members(), bundle_len])?;
    // With their mirror images, and the copies that an audit works on.
    check_memory("the perturbed states", &[3, values])?;

    let mut random = seed.random();
    let mut size = offsets.size(starts);
    let largest = DIVERGED_GROWTH * size.max(offsets.relative_size);
    let mut states = starts.clone();
    states.values = starts.values.chunks_exact(len).flat_map(|orbit| orbit.repeat(count + 1)).collect();
    for bundle in states.values.chunks_exact_mut(bundle_len) {
        add_scaled(&mut bundle[len..], size, &random.normals(bundle_len - len));
        renormalize(bundle, len, size, &mut vec![0.0; count]);
    }

    let mut logarithms = vec![0.0; starts.members() * count];
    let mut asymmetries = vec![0.0; count];
    let mut audits = 0;
    for round in 0..offsets.skipped_rounds + offsets.rounds {
        if round == offsets.skipped_rounds {
            logarithms.fill(0.0);
        }
        let mirrored = offsets.is_audited(round).then(|| mirrored(&states, bundle_len));
        dynamics.advance(&mut states, offsets.interval, None)?;
        let previous = std::mem::replace(&mut size, offsets.size(&states));
        if size.is_nan() || size > largest {
            return Err(Error::Diverged(format!(
                "an orbit diverged by step {}, so it has no exponents",
                states.steps
            )));
        }
        if let Some(mut mirrored) = mirrored {
            dynamics.advance(&mut mirrored, offsets.interval, None)?;
            for pair in states.values.chunks_exact(bundle_len).zip(mirrored.values.chunks_exact(bundle_len)) {
                add_scaled(&mut asymmetries, 1.0, &squared_asymmetries(pair.0, pair.1, len));
                audits += 1;
            }
        }
        let bundles =
            states.values.par_chunks_exact_mut(bundle_len).zip(logarithms.par_chunks_exact_mut(count));
        bundles.with_min_len(100_000 / (bundle_len * count)).for_each(|(bundle, logarithms)| {
            renormalize(bundle, len, size, logarithms);
            logarithms.iter_mut().for_each(|sum| *sum -= previous.ln());
        });
    }
    asymmetries.iter_mut().for_each(|sum| *sum /= f64::from(audits));
    let steps = (offsets.skipped_rounds + offsets.rounds) * offsets.interval * states.members();
    let guard_rate = (states.guarded - starts.guarded) as f64 / steps as f64;
    Ok(Growth { logarithms, asymmetries, guard_rate })
}

/// The same orbits, with each neighbour on the opposite side.
fn mirrored(states: &States, bundle_len: usize) -> States {
    let mut mirrored = states.clone();
    for bundle in mirrored.values.chunks_exact_mut(bundle_len) {
        let (orbit, neighbours) = bundle.split_at_mut(states.state_len());
        for (value, centre) in neighbours.iter_mut().zip(orbit.iter().cycle()) {
            *value = centre - (*value - centre);
        }
    }
    mirrored
}

/// For each direction, |a + b|² / (|a| + |b|)², where a and b are what Gram-Schmidt leaves of its offset in
/// `bundle` and in the `mirrored` one.
fn squared_asymmetries(bundle: &[f64], mirrored: &[f64], len: usize) -> Vec<f64> {
    let count = bundle.len() / len - 1;
    let remainders = |bundle: &[f64]| {
        let mut directions = bundle[len..].to_vec();
        let mut logarithms = vec![0.0; count];
        orthonormalize(&bundle[..len], &mut directions, &mut logarithms);
        (directions, logarithms)
    };
    let (directions, logarithms) = remainders(bundle);
    let (mirrored_directions, mirrored_logarithms) = remainders(mirrored);
    let asymmetry = |index: usize| {
        let a = logarithms[index].exp();
        let b = mirrored_logarithms[index].exp();
        let cosine = dot(&directions[index * len..][..len], &mirrored_directions[index * len..][..len]);
        if a + b == 0.0 { 0.0 } else { (a * a + b * b + 2.0 * a * b * cosine) / (a + b).powi(2) }
    };
    (0..count).map(asymmetry).collect()
}

/// Turns `neighbours` into orthonormal offsets from `orbit` by modified Gram-Schmidt, and adds the logarithms of
/// R's diagonal to `logarithms`.
#[inline(always)]
fn orthonormalize(orbit: &[f64], neighbours: &mut [f64], logarithms: &mut [f64]) {
    let len = orbit.len();
    for (index, logarithm) in logarithms.iter_mut().enumerate() {
        let (done, rest) = neighbours.split_at_mut(index * len);
        let offset = &mut rest[..len];
        add_scaled(offset, -1.0, orbit);
        for earlier in done.chunks_exact(len) {
            add_scaled(offset, -dot(earlier, offset), earlier);
        }
        let norm = dot(offset, offset).sqrt();
        *logarithm += norm.ln();
        if norm > 0.0 {
            offset.iter_mut().for_each(|entry| *entry /= norm);
        }
    }
}

/// Sets the neighbours in `bundle` at orthogonal offsets of `size` from its first state; see [`orthonormalize`].
fn renormalize(bundle: &mut [f64], len: usize, size: f64, logarithms: &mut [f64]) {
    let (orbit, neighbours) = bundle.split_at_mut(len);
    vectorized(
        #[inline(always)]
        || {
            orthonormalize(orbit, neighbours, logarithms);
            for offset in neighbours.chunks_exact_mut(len) {
                offset.iter_mut().zip(&*orbit).for_each(|(entry, centre)| *entry = centre + size * *entry);
            }
        },
    );
}
