//! The standard normal distribution.

use std::f64::consts::{SQRT_2, TAU};

/// φ(z).
pub fn density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / TAU.sqrt()
}

/// Φ(z), with full relative accuracy in the lower tail.
pub fn cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z / SQRT_2)
}

/// Φ⁻¹(u), kept finite at 0 and 1.
pub fn quantile(u: f64) -> f64 {
    let tail = u.min(1.0 - u).max(f64::EPSILON);
    // Hastings' approximation is good to 3e-3, and each of Halley's steps triples the digits.
    let t = (-2.0 * tail.ln()).sqrt();
    let mut z = (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t;
    for _ in 0..3 {
        let newton = (cdf(z) - tail) / density(z);
        z -= newton / (1.0 + 0.5 * z * newton);
    }
    if u > 0.5 { -z } else { z }
}

/// The median of each of `count` slices of equal mass.
pub fn strata(count: usize) -> Vec<f64> {
    (0..count).map(|index| quantile((index as f64 + 0.5) / count as f64)).collect()
}

/// The first 2^`bits` points of Sobol's sequence in the plane, centred in their strata and made normal.
pub fn sobol_points(bits: u32) -> Vec<[f64; 2]> {
    let strata = strata(1 << bits);
    let point = |index: usize| {
        let (mut cell, mut direction) = ([0, 0], [1 << (bits - 1); 2]);
        for bit in 0..bits {
            if index >> bit & 1 == 1 {
                cell = [cell[0] ^ direction[0], cell[1] ^ direction[1]];
            }
            direction = [direction[0] >> 1, direction[1] ^ (direction[1] >> 1)];
        }
        cell.map(|stratum: usize| strata[stratum])
    };
    (0..strata.len()).map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantile_inverts_the_cdf() {
        assert!((quantile(0.975) - 1.959_963_984_540_054).abs() < 1e-14);
        for z in [-8.0, -3.0, -0.1, 0.0, 2.0] {
            assert!((quantile(cdf(z)) - z).abs() < 1e-13, "{z}");
        }
    }

    #[test]
    fn sobol_points_put_one_in_every_square() {
        let square = |point: &[f64; 2]| point.map(|z| (16.0 * cdf(z)) as usize);
        let squares: std::collections::HashSet<_> = sobol_points(8).iter().map(square).collect();
        assert_eq!(squares.len(), 256);
    }
}
