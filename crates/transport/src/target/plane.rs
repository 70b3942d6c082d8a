//! A target in two dimensions.

use std::sync::Arc;

use pfnn_core::{Error, Result};

use super::axis::{Marginal, Units, check_side};
use crate::numerics::{Lattice, Surface, accumulate, normalise, peak};

/// The cells along each side of the reference integration: twice the finest grid of an iteration.
const CELLS: usize = 512;
/// The most by which two paths of integration may differ in ln ρ, on average over the mass.
const PATH_TOLERANCE: f64 = 0.25;
/// The source's deviation over the target's. A much narrower source leaves outlying modes to be fed from
/// its tails, where the carried density drifts; a wider one spreads the grid thin.
const SOURCE_WIDTH: f64 = 0.85;
/// The iteration's grid reaches at least this many of the source's deviations.
const SOURCE_REACH: f64 = 4.5;

pub type Function<T> = Arc<dyn Fn([f64; 2]) -> T + Send + Sync>;

/// The given functions take the caller's units.
#[derive(Clone)]
pub struct Plane {
    log_density: Function<f64>,
    log_total: f64,
    /// The mass in each cell of the marginals' grids, with y varying fastest.
    pub masses: Arc<[f64]>,
    pub marginals: [Marginal; 2],
    pub units: [Units; 2],
    /// An exact map from the target to N(0, I).
    pub undo: Option<Function<[f64; 2]>>,
}

impl Plane {
    pub fn new(bounds: [[f64; 2]; 2], log_density: Function<f64>) -> Result<Self> {
        bounds.into_iter().try_for_each(check_side)?;
        let Lattice([x, y]) = Lattice::new(bounds, CELLS + 1);
        let centres = x.midpoints().flat_map(|x| y.midpoints().map(move |y| [x, y]));
        let values = centres.map(|point| finite("log density", point, [log_density(point)]));
        let (masses, log_sum) = normalise(values.collect::<Result<Vec<_>>>()?.as_flattened());
        let mut sums = [[0.0; CELLS]; 2];
        for (cell, mass) in masses.iter().enumerate() {
            sums[0][cell / CELLS] += mass;
            sums[1][cell % CELLS] += mass;
        }
        let marginals = [Marginal::new(x, &sums[0]), Marginal::new(y, &sums[1])];
        marginals.iter().try_for_each(Marginal::check_resolved)?;
        let log_total = log_sum + (x.spacing * y.spacing).ln();
        let moments = marginals.each_ref().map(Marginal::moments);
        let units = moments.map(|(centre, deviation)| Units { centre, scale: SOURCE_WIDTH * deviation });
        Ok(Self { log_density, log_total, masses: masses.into(), marginals, units, undo: None })
    }

    /// From ln ρ at the nodes of a lattice.
    pub fn from_surface(surface: Surface<1>) -> Result<Self> {
        let bounds = surface.lattice.0.map(|grid| [grid.low, grid.high]);
        Self::new(bounds, Arc::new(move |point| surface.at(point)[0]))
    }

    /// Finds ln ρ by integration along grid lines, as the mean of the two paths with one corner.
    pub fn from_score(bounds: [[f64; 2]; 2], score: &dyn Fn([f64; 2]) -> [f64; 2]) -> Result<Self> {
        let lattice = fine_lattice(bounds)?;
        lattice.nodes().try_for_each(|point| finite("score", point, score(point)).map(drop))?;
        // Paths that start at the peak avoid the far tails, where the score and its errors are large.
        let origin = peak(integrate(lattice, score, lattice.size() / 2, 0));
        let [one, other] = [0, 1].map(|axis| integrate(lattice, score, origin, axis));
        let mean: Vec<f64> = one.iter().zip(&other).map(|(a, b)| 0.5 * (a + b)).collect();
        let gaps = one.iter().zip(&other).map(|(a, b)| (a - b).abs());
        let gap: f64 = normalise(&mean).0.iter().zip(gaps).map(|(mass, gap)| mass * gap).sum();
        if gap > PATH_TOLERANCE {
            return Err(Error::Data(format!(
                "the score is not a gradient: its integrals along two paths differ by {gap:.2} on average"
            )));
        }
        Self::from_surface(Surface::scalar(lattice, mean))
    }

    /// The normalised density at a point of the box.
    pub fn density(&self, point: [f64; 2]) -> f64 {
        ((self.log_density)(point) - self.log_total).exp()
    }

    /// `count`² nodes in standard units that cover both the box and the source, and ln ρ at each.
    /// Beyond the box ρ is zero.
    pub fn tabulate(&self, count: usize) -> Result<(Lattice, Vec<f64>)> {
        let bounds = self.marginals.each_ref().map(Marginal::bounds);
        let side = |axis: usize| {
            let [low, high] = bounds[axis].map(|x| self.units[axis].standardise(x));
            [low.min(-SOURCE_REACH), high.max(SOURCE_REACH)]
        };
        let lattice = Lattice::new([side(0), side(1)], count);
        let value = |node: [f64; 2]| {
            let point = [0, 1].map(|axis| self.units[axis].restore(node[axis]));
            if point.iter().zip(bounds).any(|(&x, [low, high])| x < low || x > high) {
                return Ok(f64::NEG_INFINITY);
            }
            Ok(finite("log density", point, [(self.log_density)(point)])?[0])
        };
        Ok((lattice, lattice.nodes().map(value).collect::<Result<_>>()?))
    }
}

/// The lattice on which a target without a formula for ln ρ is kept.
pub fn fine_lattice(bounds: [[f64; 2]; 2]) -> Result<Lattice> {
    bounds.into_iter().try_for_each(check_side)?;
    Ok(Lattice::new(bounds, CELLS + 1))
}

fn finite<const N: usize>(what: &str, [x, y]: [f64; 2], values: [f64; N]) -> Result<[f64; N]> {
    if values.iter().all(|value| value.is_finite()) {
        return Ok(values);
    }
    Err(Error::Data(format!("the {what} is not finite at ({x:?}, {y:?})")))
}

/// The integral of `score` from the node `origin` to every node, along axis `first` and then the other.
fn integrate(
    lattice: Lattice,
    score: &dyn Fn([f64; 2]) -> [f64; 2],
    origin: usize,
    first: usize,
) -> Vec<f64> {
    let second = 1 - first;
    let along = |axis: usize, other_index: usize| {
        let (grid, other) = (lattice.0[axis], lattice.0[1 - axis].node(other_index));
        let slope = |x: f64| score(if axis == 0 { [x, other] } else { [other, x] })[axis];
        accumulate(grid.count, lattice.index(origin, axis), |cell| grid.integrate(cell, slope))
    };
    let mut values = vec![0.0; lattice.size()];
    for (corner, trunk) in along(first, lattice.index(origin, second)).into_iter().enumerate() {
        for (index, branch) in along(second, corner).into_iter().enumerate() {
            values[corner * lattice.stride(first) + index * lattice.stride(second)] = trunk + branch;
        }
    }
    values
}
