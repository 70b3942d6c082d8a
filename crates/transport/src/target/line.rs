//! A target in one dimension.

use std::sync::Arc;

use pfnn_core::{Error, Result};

use super::axis::{Marginal, Units, check_side};
use crate::numerics::{Grid, Spline, accumulate, normalise, peak};

/// The cells of the reference integration: as fine as the finest grid of an iteration.
const CELLS: usize = super::MOST_LINE_NODES;
/// The source is kept this many of its deviations from the walls of the box.
const SOURCE_REACH: f64 = 5.0;

pub type Function = Arc<dyn Fn(f64) -> f64 + Send + Sync>;

/// The given functions take the caller's units, and are only called within the box.
#[derive(Clone)]
pub struct Line {
    score: Function,
    log_density: Function,
    log_total: f64,
    pub marginal: Marginal,
    pub units: Units,
    pub exact_cdf: Option<Function>,
}

impl Line {
    pub fn new(bounds: [f64; 2], score: Function, log_density: Function) -> Result<Self> {
        check_side(bounds)?;
        let grid = Grid::new(bounds, CELLS + 1);
        check_finite("log density", &log_density, grid)?;
        check_finite("score", &score, grid)?;
        let (masses, log_sum) = normalise(&grid.midpoints().map(&*log_density).collect::<Vec<_>>());
        let marginal = Marginal::new(grid, &masses);
        marginal.check_resolved()?;
        let (log_total, units) = (log_sum + grid.spacing.ln(), fitting_units(&marginal));
        Ok(Self { score, log_density, log_total, marginal, units, exact_cdf: None })
    }

    /// Finds ln ρ by integration.
    pub fn from_score(bounds: [f64; 2], score: Function) -> Result<Self> {
        check_side(bounds)?;
        let grid = Grid::new(bounds, CELLS + 1);
        check_finite("score", &score, grid)?;
        let integral = |origin: usize| accumulate(grid.count, origin, |cell| grid.integrate(cell, &*score));
        // Counted from the peak, the values keep their digits where the mass is.
        let values = integral(peak(integral(CELLS / 2)));
        let spline = Spline::new(grid.nodes().collect(), values);
        Self::new(bounds, score, Arc::new(move |x| spline.at(x)))
    }

    /// Finds the score by differences, central but at the walls.
    pub fn from_log_density([low, high]: [f64; 2], log_density: Function) -> Result<Self> {
        let (function, reach) = (log_density.clone(), 4e-6 * (high - low));
        let score = move |x: f64| {
            let (left, right) = ((x - reach).max(low), (x + reach).min(high));
            (function(right) - function(left)) / (right - left)
        };
        Self::new([low, high], Arc::new(score), log_density)
    }

    /// The normalised density at a point of the box.
    pub fn density(&self, x: f64) -> f64 {
        ((self.log_density)(x) - self.log_total).exp()
    }

    pub fn cdf(&self, x: f64) -> f64 {
        self.exact_cdf.as_ref().map_or_else(|| self.marginal.cdf(x), |cdf| cdf(x))
    }

    /// `count` nodes across the box, in standard units.
    pub fn standard_grid(&self, count: usize) -> Grid {
        Grid::new(self.marginal.bounds().map(|x| self.units.standardise(x)), count)
    }

    /// The score in standard units. Beyond the box, where baselines may stray, the tail is Gaussian.
    pub fn standard_score(&self, y: f64) -> f64 {
        let (x, beyond) = self.confine(y);
        self.units.scale * (self.score)(x) - beyond
    }

    /// The log density, up to a constant, whose derivative is [`Self::standard_score`].
    pub fn standard_log_density(&self, y: f64) -> f64 {
        let (x, beyond) = self.confine(y);
        let tail = if beyond == 0.0 { 0.0 } else { beyond * (self.standard_score(y) + 0.5 * beyond) };
        (self.log_density)(x) - self.log_total + tail
    }

    /// The point of the box nearest to `y`, in the caller's units, and how far beyond it `y` lies.
    fn confine(&self, y: f64) -> (f64, f64) {
        let ([low, high], x) = (self.marginal.bounds(), self.units.restore(y));
        let within = x.max(low).min(high);
        (within, (x - within) / self.units.scale)
    }
}

/// Units that standardise the distribution, as far as the source then still fits in the box.
fn fitting_units(marginal: &Marginal) -> Units {
    let ([low, high], (mean, deviation)) = (marginal.bounds(), marginal.moments());
    let scale = deviation.min(0.5 * (high - low) / SOURCE_REACH);
    Units { centre: mean.max(low + SOURCE_REACH * scale).min(high - SOURCE_REACH * scale), scale }
}

fn check_finite(what: &str, function: &Function, grid: Grid) -> Result<()> {
    match grid.nodes().chain(grid.midpoints()).find(|&x| !function(x).is_finite()) {
        Some(x) => Err(Error::Data(format!("the {what} is not finite at {x:?}"))),
        None => Ok(()),
    }
}
