//! One coordinate of a target: its distribution, and the units that the iterations work in.

use pfnn_core::{Error, Result};

use crate::numerics::{Grid, accumulate, largest};

/// Fails unless the side is finite and wide enough, for its position, to carry a fine grid in `f64`.
pub fn check_side([low, high]: [f64; 2]) -> Result<()> {
    let width = high - low;
    if (1e-100..=1e100).contains(&width) && width > 1e-10 * largest([low, high]) {
        return Ok(());
    }
    Err(Error::Data(format!(
        "the box from {low:?} to {high:?} must be 1e-100 to 1e100 wide, and at least 1e-10 of its position"
    )))
}

/// The change of units x = centre + scale·y. The iterations work in y, and start from N(0, 1) there.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    pub centre: f64,
    pub scale: f64,
}

impl Units {
    pub const PLAIN: Self = Self { centre: 0.0, scale: 1.0 };

    pub fn restore(self, y: f64) -> f64 {
        self.centre + self.scale * y
    }

    pub fn standardise(self, x: f64) -> f64 {
        (x - self.centre) / self.scale
    }
}

/// A distribution on a line, known by its mass in each cell of a grid.
#[derive(Clone, Debug)]
pub struct Marginal {
    pub grid: Grid,
    cumulative: Vec<f64>,
}

impl Marginal {
    /// From `masses` that sum to one.
    pub fn new(grid: Grid, masses: &[f64]) -> Self {
        Self { grid, cumulative: accumulate(grid.count, 0, |cell| masses[cell]) }
    }

    pub fn bounds(&self) -> [f64; 2] {
        [self.grid.low, self.grid.high]
    }

    pub fn cdf(&self, x: f64) -> f64 {
        let (cell, across) = self.grid.locate(x);
        self.cumulative[cell] + across * self.mass(cell)
    }

    fn mass(&self, cell: usize) -> f64 {
        self.cumulative[cell + 1] - self.cumulative[cell]
    }

    /// The mean and the standard deviation.
    pub fn moments(&self) -> (f64, f64) {
        let expect = |function: &dyn Fn(f64) -> f64| -> f64 {
            self.grid.midpoints().enumerate().map(|(cell, x)| self.mass(cell) * function(x)).sum()
        };
        let mean = self.grid.low + expect(&|x| x - self.grid.low);
        (mean, expect(&|x| (x - mean).powi(2)).sqrt())
    }

    /// Fails if the cells are too coarse for the distribution, since no check of a map could be trusted.
    pub fn check_resolved(&self) -> Result<()> {
        if largest((0..self.grid.count - 1).map(|cell| self.mass(cell))) <= 0.25 {
            return Ok(());
        }
        Err(Error::Data(format!(
            "the density is too narrow for its box from {:?} to {:?}: over a quarter of it lies in one of {} cells",
            self.grid.low,
            self.grid.high,
            self.grid.count - 1
        )))
    }

    /// An estimate of the mass beyond the box, relative to that within. Each tail is taken to go on
    /// decaying as it does at the wall, for at most another width of the box.
    pub fn mass_beyond(&self) -> f64 {
        let cells = self.grid.count - 1;
        let tail = |edge: usize, inner: usize| {
            let decay = (self.mass(inner) / self.mass(edge) - 1.0).max(1.0 / cells as f64);
            self.mass(edge) / decay
        };
        tail(0, 1) + tail(cells - 1, cells - 2)
    }
}
