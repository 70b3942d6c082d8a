//! How far a map is from its target. Nothing here looks at the state of an iteration.

use std::sync::LazyLock;

use serde::Serialize;

use crate::{
    map::{LineMap, PlaneMap},
    numerics::{Grid, invert, largest, normal},
    target::{Line, Marginal, Plane},
};

/// The errors of a map. KS is the Kolmogorov-Smirnov distance: the largest gap between two CDFs.
///
/// On a line they are taken at 1,999 quantiles u of the source, from 0.0005 to 0.9995. On a plane they are
/// taken from 16,384 Sobol points, which leaves a floor of about 1e-3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// On a line, max |F(T(z)) - u| with F the target's CDF, exact or integrated; for SVGD the KS of its
    /// particles. On a plane, the worse coordinate's KS: against N(0, 1) after undoing the target, where a
    /// formula for that is known, and otherwise against the integrated marginal.
    pub ks: f64,
    /// On a line, max |T(z) - F⁻¹(u)|. Between distant modes it is large even for a good map.
    pub map_error: Option<f64>,
    /// On a line, the mass that the map puts below zero.
    pub mass_below_zero: Option<f64>,
    /// On a line, the target's mass below zero.
    pub target_mass_below_zero: Option<f64>,
    /// On a plane, the largest gap from the integrated joint CDF. Unlike marginals, it sees dependence.
    pub joint_ks: Option<f64>,
    /// On a plane, max |Cov - I| after undoing the target, where a formula for that is known.
    pub covariance_error: Option<f64>,
    /// For a target estimated from samples, the worse coordinate's KS against those. It includes the
    /// smoothing of the estimate, and so has no part in the verdict on convergence.
    pub sample_ks: Option<f64>,
}

impl Accuracy {
    /// The distance that decides whether a map has converged.
    pub(crate) fn distance(&self) -> f64 {
        largest([self.ks, self.joint_ks.unwrap_or(0.0)])
    }
}

/// A point `z` of the source, and the mass `u` below it.
pub(crate) struct Probe {
    pub u: f64,
    pub z: f64,
}

pub(crate) fn probes() -> &'static [Probe] {
    static PROBES: LazyLock<Vec<Probe>> = LazyLock::new(|| {
        Grid::new([0.0005, 0.9995], 1999).nodes().map(|u| Probe { u, z: normal::quantile(u) }).collect()
    });
    &PROBES
}

/// A target that can judge maps of type `M`.
pub(crate) trait Judge<M> {
    /// [`Accuracy::ks`] alone.
    fn ks(&self, map: &M) -> f64;

    /// Every measure, given the marginals of the `samples` that the target was estimated from, if any.
    fn accuracy(&self, map: &M, samples: &[Marginal]) -> Accuracy;
}

impl Judge<LineMap> for Line {
    fn ks(&self, map: &LineMap) -> f64 {
        line_ks(map, |y| self.cdf(self.units.restore(y)))
    }

    fn accuracy(&self, map: &LineMap, samples: &[Marginal]) -> Accuracy {
        let image = |z: f64| self.units.restore(map.at(z));
        let quantile = |u: f64| invert(|x| self.cdf(x), u, self.marginal.bounds());
        Accuracy {
            ks: self.ks(map),
            map_error: Some(largest(probes().iter().map(|probe| image(probe.z) - quantile(probe.u)))),
            mass_below_zero: Some(normal::cdf(invert(image, 0.0, [-40.0, 40.0]))),
            target_mass_below_zero: Some(self.cdf(0.0)),
            sample_ks: samples.first().map(|samples| line_ks(map, |y| samples.cdf(self.units.restore(y)))),
            ..Accuracy::default()
        }
    }
}

fn line_ks(map: &LineMap, cdf: impl Fn(f64) -> f64) -> f64 {
    match map {
        LineMap::Particles(particles) => empirical_ks(particles.values.iter().map(|&y| cdf(y))),
        _ => largest(probes().iter().map(|probe| cdf(map.at(probe.z)) - probe.u)),
    }
}

impl Judge<PlaneMap> for Plane {
    fn ks(&self, map: &PlaneMap) -> f64 {
        plane_ks(self, &images(self, map))
    }

    fn accuracy(&self, map: &PlaneMap, samples: &[Marginal]) -> Accuracy {
        let points = images(self, map);
        Accuracy {
            ks: plane_ks(self, &points),
            joint_ks: Some(joint_ks(self, &points)),
            covariance_error: undone(self, &points).map(|points| covariance_error(&points)),
            sample_ks: (!samples.is_empty()).then(|| marginal_ks(&points, |axis, x| samples[axis].cdf(x))),
            ..Accuracy::default()
        }
    }
}

/// The images of the Sobol points, in the caller's units.
fn images(plane: &Plane, map: &PlaneMap) -> Vec<[f64; 2]> {
    let mut points = normal::sobol_points(14);
    map.push(&mut points);
    points.iter().map(|point| [0, 1].map(|axis| plane.units[axis].restore(point[axis]))).collect()
}

fn undone(plane: &Plane, points: &[[f64; 2]]) -> Option<Vec<[f64; 2]>> {
    plane.undo.as_ref().map(|undo| points.iter().map(|&point| undo(point)).collect())
}

fn plane_ks(plane: &Plane, points: &[[f64; 2]]) -> f64 {
    match undone(plane, points) {
        Some(points) => marginal_ks(&points, |_, z| normal::cdf(z)),
        None => marginal_ks(points, |axis, x| plane.marginals[axis].cdf(x)),
    }
}

fn marginal_ks(points: &[[f64; 2]], cdf: impl Fn(usize, f64) -> f64) -> f64 {
    largest([0, 1].map(|axis| empirical_ks(points.iter().map(|point| cdf(axis, point[axis])))))
}

/// The KS of samples, given the value of the true CDF at each.
fn empirical_ks(levels: impl Iterator<Item = f64>) -> f64 {
    let mut levels: Vec<f64> = levels.collect();
    levels.sort_unstable_by(f64::total_cmp);
    let share = 1.0 / levels.len() as f64;
    0.5 * share + largest(levels.iter().enumerate().map(|(rank, level)| level - (rank as f64 + 0.5) * share))
}

fn joint_ks(plane: &Plane, points: &[[f64; 2]]) -> f64 {
    let [x, y] = plane.marginals.each_ref().map(|marginal| marginal.grid);
    let (mut gaps, columns) = (plane.masses.to_vec(), y.count - 1);
    for point in points {
        gaps[x.locate(point[0]).0 * columns + y.locate(point[1]).0] -= 1.0 / points.len() as f64;
    }
    let mut corners = vec![0.0; columns];
    largest(gaps.chunks(columns).map(|row| {
        let mut along = 0.0;
        for (corner, gap) in corners.iter_mut().zip(row) {
            along += gap;
            *corner += along;
        }
        largest(corners.iter().copied())
    }))
}

fn covariance_error(points: &[[f64; 2]]) -> f64 {
    let count = points.len() as f64;
    let means = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / count);
    largest([(0, 0), (0, 1), (1, 1)].map(|(one, other)| {
        let moment = points.iter().map(|point| point[one] * point[other]).sum::<f64>() / count;
        moment - means[one] * means[other] - f64::from(one == other)
    }))
}
