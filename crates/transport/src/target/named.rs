//! Test problems with exact answers.

use std::{f64::consts::PI, sync::Arc};

use pfnn_core::{Result, settings::unknown};

use super::{Line, Plane, Shape, Target, Units, mixture::Mixture};
use crate::numerics::{Grid, normal};

type Build = fn() -> Result<Shape>;

const NAMED: [(&str, Build); 11] = [
    ("gaussian", || Mixture::new(&[1.0], &[1.0], &[0.5]).into_line([-10.0, 10.0]).map(Shape::Line)),
    ("benchmark", || two_modes(1.0 / 3.0, 2.0)),
    ("mixture-2", || two_modes(0.3, 2.0)),
    ("mixture-4", || two_modes(0.3, 4.0)),
    ("mixture-6", || two_modes(0.3, 6.0)),
    ("skew-normal", skew_normal),
    ("student-t", student_t),
    ("correlated", || sheared([[-7.0, 7.0]; 2], |[x, y]| [x - 0.5, (y + 0.5 - 0.8 * (x - 0.5)) / 0.6])),
    ("banana", || sheared([[-6.0, 6.0], [-6.0, 12.0]], |[x, y]| [x, y - 0.5 * (x * x - 1.0)])),
    ("banana-strong", || sheared([[-6.0, 6.0], [-6.0, 18.0]], |[x, y]| [x, y - (x * x - 1.0)])),
    ("mixture-2d", || {
        let mixture = Mixture::new(&[0.3, 0.7], &[-2.0, 0.0, 2.0, 0.0], &[1.0; 4]);
        mixture.into_plane([[-8.0, 8.0], [-6.0, 6.0]]).map(Shape::Plane)
    }),
];

impl Target {
    /// The names that [`Target::named`] knows, those in one dimension first.
    pub fn names() -> Vec<&'static str> {
        NAMED.iter().map(|(name, _)| *name).collect()
    }

    /// A test problem whose CDF, or whose map back to N(0, I), is known exactly. These are not
    /// standardised, so that every method starts from the identity.
    pub fn named(name: &str) -> Result<Self> {
        let entry = NAMED.iter().find(|(known, _)| *known == name);
        let (_, build) = entry.ok_or_else(|| unknown("target", name, Self::names()))?;
        Ok(unstandardised(build()?))
    }
}

fn unstandardised(shape: Shape) -> Target {
    let mut target = shape.into_target();
    match &mut target.shape {
        Shape::Line(line) => line.units = Units::PLAIN,
        // These are smooth enough for half the usual grid.
        Shape::Plane(plane) => (plane.units, target.nodes) = ([Units::PLAIN; 2], 64),
    }
    target
}

/// Unit Gaussians at ±`distance`.
fn two_modes(left_weight: f64, distance: f64) -> Result<Shape> {
    let mixture = Mixture::new(&[left_weight, 1.0 - left_weight], &[-distance, distance], &[1.0; 2]);
    mixture.into_line([-8.0 - distance, 8.0 + distance]).map(Shape::Line)
}

fn exact(
    reach: f64,
    score: fn(f64) -> f64,
    log_density: fn(f64) -> f64,
    cdf: fn(f64) -> f64,
) -> Result<Shape> {
    let mut line = Line::new([-reach, reach], Arc::new(score), Arc::new(log_density))?;
    line.exact_cdf = Some(Arc::new(cdf));
    Ok(Shape::Line(line))
}

/// ρ = 2φ(x)Φ(4x).
fn skew_normal() -> Result<Shape> {
    const SKEW: f64 = 4.0;
    let cdf = |x: f64| {
        // Twice Owen's T function, to about 1e-9.
        let grid = Grid::new([0.0, SKEW], 25);
        let integrand = |t: f64| (-0.5 * x * x * (1.0 + t * t)).exp() / (1.0 + t * t);
        normal::cdf(x) - (0..grid.count - 1).map(|cell| grid.integrate(cell, integrand)).sum::<f64>() / PI
    };
    let score = |x: f64| SKEW * normal::density(SKEW * x) / normal::cdf(SKEW * x) - x;
    exact(7.0, score, |x| normal::cdf(SKEW * x).ln() - 0.5 * x * x, cdf)
}

/// Five degrees of freedom.
fn student_t() -> Result<Shape> {
    let cdf = |x: f64| {
        let angle = (x / 5.0_f64.sqrt()).atan();
        let (sine, cosine) = angle.sin_cos();
        0.5 + (angle + sine * cosine * (1.0 + 2.0 / 3.0 * cosine * cosine)) / PI
    };
    exact(30.0, |x| -6.0 * x / (5.0 + x * x), |x| -3.0 * (5.0 + x * x).ln(), cdf)
}

/// The density that `undo`, whose Jacobian determinant is constant, carries to N(0, I).
fn sheared(bounds: [[f64; 2]; 2], undo: fn([f64; 2]) -> [f64; 2]) -> Result<Shape> {
    let log_density = move |point| undo(point).iter().map(|z| -0.5 * z * z).sum();
    let mut plane = Plane::new(bounds, Arc::new(log_density))?;
    plane.undo = Some(Arc::new(undo));
    Ok(Shape::Plane(plane))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Method, Outcome, Transport, numerics::largest};

    #[test]
    fn exact_cdfs_agree_with_the_integrated_densities() {
        for name in Target::names() {
            if let Shape::Line(line) = Target::named(name).unwrap().shape {
                let gaps = line.standard_grid(200).nodes().map(|x| line.cdf(x) - line.marginal.cdf(x));
                assert!(largest(gaps) < 2e-6, "{name}");
            }
        }
    }

    /// The carried score drifts from that of the map, so the stopping rule is met with the wrong weights.
    #[test]
    fn a_forward_iteration_that_settles_on_the_wrong_weight_is_not_converged() {
        let mixture = Mixture::new(&[0.3, 0.7], &[-3.0, 3.0], &[1.0; 2]);
        let target = unstandardised(Shape::Line(mixture.into_line([-10.0, 10.0]).unwrap()));
        let transport = Transport { method: Method::Forward, most_steps: Some(400), ..Transport::default() };
        let solution = transport.run(&target).unwrap();
        assert!(matches!(solution.outcome, Outcome::Inaccurate { .. }), "{}", solution.outcome);
        assert!(solution.accuracy.mass_below_zero.unwrap() > 0.35);
    }
}
