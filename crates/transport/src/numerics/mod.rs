//! Grids, interpolation, banded solves and the normal distribution.

mod band;
mod curve;
pub mod normal;
mod surface;

pub use band::{BandLu, SymmetricBand};
pub use curve::{Polyline, Spline};
pub use surface::{Lattice, Surface};

/// Equally spaced nodes, at least two, from `low` to `high`.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub low: f64,
    pub high: f64,
    pub count: usize,
    pub spacing: f64,
}

impl Grid {
    pub fn new([low, high]: [f64; 2], count: usize) -> Self {
        Self { low, high, count, spacing: (high - low) / (count - 1) as f64 }
    }

    pub fn node(&self, index: usize) -> f64 {
        (self.low + index as f64 * self.spacing).min(self.high)
    }

    pub fn nodes(self) -> impl Iterator<Item = f64> {
        (0..self.count).map(move |index| self.node(index))
    }

    /// The middle of each cell between two nodes.
    pub fn midpoints(self) -> impl Iterator<Item = f64> {
        (0..self.count - 1).map(move |cell| self.node(cell) + 0.5 * self.spacing)
    }

    /// The cell that holds `x`, and how far across it `x` lies. Beyond the grid, its nearer end.
    pub fn locate(&self, x: f64) -> (usize, f64) {
        let place = ((x - self.low) / self.spacing).clamp(0.0, (self.count - 1) as f64);
        let cell = (place as usize).min(self.count - 2);
        (cell, place - cell as f64)
    }

    /// The integral of `function` over `cell`, by Simpson's rule.
    pub fn integrate(&self, cell: usize, function: impl Fn(f64) -> f64) -> f64 {
        let (left, right) = (self.node(cell), self.node(cell + 1));
        (function(left) + 4.0 * function(left + 0.5 * self.spacing) + function(right)) * self.spacing / 6.0
    }
}

/// The largest magnitude. Unlike `f64::max` it keeps a NaN, so that no test of size passes by one.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    let larger = |most: f64, value: f64| if value > most || value.is_nan() { value } else { most };
    values.into_iter().map(f64::abs).fold(0.0, larger)
}

/// The index of the greatest value.
pub fn peak(values: impl IntoIterator<Item = f64>) -> usize {
    values.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

/// Where the non-decreasing `function` reaches `level` within the bracket, by bisection.
pub fn invert(function: impl Fn(f64) -> f64, level: f64, [mut low, mut high]: [f64; 2]) -> f64 {
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = low + 0.5 * (high - low);
        if function(middle) < level { low = middle } else { high = middle }
    }
    high
}

/// The values at `count` nodes that rise by `rise(cell)` across each cell and are zero at node `origin`.
pub fn accumulate(count: usize, origin: usize, rise: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut values = vec![0.0; count];
    for cell in origin..count - 1 {
        values[cell + 1] = values[cell] + rise(cell);
    }
    for cell in (0..origin).rev() {
        values[cell] = values[cell + 1] - rise(cell);
    }
    values
}

/// The shares, summing to one, that have the given logarithms up to a constant; and that constant.
pub fn normalise(logarithms: &[f64]) -> (Vec<f64>, f64) {
    let (_, top) = pfnn_core::extremes(logarithms.iter().copied());
    let mut shares: Vec<f64> = logarithms.iter().map(|value| (value - top).exp()).collect();
    let total: f64 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
    (shares, top + total.ln())
}
