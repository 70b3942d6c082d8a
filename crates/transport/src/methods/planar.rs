//! The Newton iteration on a plane.
//!
//! With v = ∇φ, the step solves div(w∇φ) = ρₙ - ρ, where ρₙ is the density of the map so far and w the mean
//! of the two. Near the solution this is the published step, whose right-hand side ρ ln(ρₙ/ρ) has no bound
//! in the tails.

use pfnn_core::Result;

use super::{Iteration, Step};
use crate::{
    map::PlaneMap,
    numerics::{Lattice, Surface, SymmetricBand, largest, normalise, peak},
    target::Plane,
};

/// The least weight w, as a share of the target's peak. It keeps v moderate where there is no mass.
const FLOOR: f64 = 1e-4;
/// The largest norm of ∇v in a step, which keeps Id + v invertible.
const STEEPEST: f64 = 0.5;
const GOAL: f64 = 1e-3;

pub struct Planar {
    lattice: Lattice,
    /// ρ and ρₙ at the nodes, each summing to one.
    target: Vec<f64>,
    current: Vec<f64>,
    /// ln ρₙ, up to a constant.
    log_density: Vec<f64>,
    map: PlaneMap,
}

impl Planar {
    pub fn new(plane: &Plane, nodes: usize) -> Result<Self> {
        let (lattice, log_target) = plane.tabulate(nodes)?;
        let log_density: Vec<f64> = lattice.nodes().map(|[x, y]| -0.5 * (x * x + y * y)).collect();
        let (target, current) = (normalise(&log_target).0, normalise(&log_density).0);
        Ok(Self { lattice, target, current, log_density, map: PlaneMap::default() })
    }

    /// The total variation distance from the target.
    fn distance(&self, density: &[f64]) -> f64 {
        0.5 * density.iter().zip(&self.target).map(|(a, b)| (a - b).abs()).sum::<f64>()
    }

    /// φ, by five-point finite volumes with no flux through the walls.
    fn potential(&self) -> Vec<f64> {
        let top = peak(self.target.iter().copied());
        let pairs = || self.target.iter().zip(&self.current);
        let weights: Vec<f64> = pairs().map(|(a, b)| 0.5 * (a + b) + FLOOR * self.target[top]).collect();
        let mut matrix = SymmetricBand::new(weights.len(), self.lattice.stride(0));
        for (node, weight) in weights.iter().enumerate() {
            for axis in (0..2).filter(|&axis| self.lattice.index(node, axis) > 0) {
                let neighbour = node - self.lattice.stride(axis);
                let face = (weight * weights[neighbour]).sqrt() / self.lattice.0[axis].spacing.powi(2);
                *matrix.entry(node, node) += face;
                *matrix.entry(neighbour, neighbour) += face;
                *matrix.entry(node, neighbour) -= face;
            }
        }
        // This fixes the free constant: φ is zero at the peak.
        *matrix.entry(top, top) *= 2.0;
        matrix.solve(pairs().map(|(target, current)| target - current).collect())
    }

    /// The damped field v, and ln det(I + ∇v) at the nodes.
    fn field(&self) -> (Surface<2>, Vec<f64>) {
        let (lattice, potential) = (self.lattice, self.potential());
        let [along_x, along_y] = [0, 1].map(|axis| lattice.derivative(&potential, axis));
        let [xx, xy] = [0, 1].map(|axis| lattice.derivative(&along_x, axis));
        let yy = lattice.derivative(&along_y, 1);
        let hessians = || xx.iter().zip(&xy).zip(&yy).map(|((xx, xy), yy)| [*xx, *xy, *yy]);
        let norm = |[xx, xy, yy]: [f64; 3]| 0.5 * (xx + yy).abs() + (0.5 * (xx - yy)).hypot(xy);
        let damping = (STEEPEST / largest(hessians().map(norm))).min(1.0);
        let log_determinant = |hessian: [f64; 3]| {
            let [xx, xy, yy] = hessian.map(|entry| damping * entry);
            ((1.0 + xx) * (1.0 + yy) - xy * xy).ln()
        };
        let values = along_x.iter().zip(&along_y).map(|(x, y)| [damping * x, damping * y]).collect();
        (Surface { lattice, values }, hessians().map(log_determinant).collect())
    }
}

/// The point that Id + `field` carries to `image`, by fixed-point iteration.
fn origin(field: &Surface<2>, image: [f64; 2]) -> [f64; 2] {
    let mut point = image;
    for _ in 0..20 {
        let (shift, previous) = (field.at(point), point);
        point = [image[0] - shift[0], image[1] - shift[1]];
        if largest([point[0] - previous[0], point[1] - previous[1]]) < 1e-6 {
            break;
        }
    }
    point
}

impl Iteration for Planar {
    type Map = PlaneMap;

    fn step(&mut self) -> Step {
        let (field, log_determinants) = self.field();
        let thinned = self.log_density.iter().zip(log_determinants).map(|(log, stretch)| log - stretch);
        let thinned = Surface::scalar(self.lattice, thinned);
        let log_density: Vec<f64> =
            self.lattice.nodes().map(|node| thinned.at(origin(&field, node))[0]).collect();
        let (current, _) = normalise(&log_density);
        let distance = self.distance(&current);
        if !distance.is_finite() {
            return Step::Broken;
        }
        // From the first rise on, the grid's errors outweigh the gain.
        if distance >= self.distance(&self.current) {
            return Step::Stalled;
        }
        (self.current, self.log_density) = (current, log_density);
        self.map.0.push(field);
        Step::taken(distance, GOAL)
    }

    fn map(&self) -> PlaneMap {
        self.map.clone()
    }
}
