//! Functions on a regular grid in the plane.

use super::Grid;

/// The nodes of two grids. Values on it are stored with y varying fastest.
#[derive(Clone, Copy, Debug)]
pub struct Lattice(pub [Grid; 2]);

impl Lattice {
    pub fn new(bounds: [[f64; 2]; 2], count: usize) -> Self {
        Self(bounds.map(|side| Grid::new(side, count)))
    }

    pub fn size(&self) -> usize {
        self.0[0].count * self.0[1].count
    }

    pub fn nodes(self) -> impl Iterator<Item = [f64; 2]> {
        self.0[0].nodes().flat_map(move |x| self.0[1].nodes().map(move |y| [x, y]))
    }

    /// How far apart two neighbours along `axis` are stored.
    pub fn stride(&self, axis: usize) -> usize {
        [self.0[1].count, 1][axis]
    }

    /// The index along `axis` of the node stored at `node`.
    pub fn index(&self, node: usize, axis: usize) -> usize {
        node / self.stride(axis) % self.0[axis].count
    }

    /// The derivative along `axis` to second order: central inside, one-sided at the edges.
    pub fn derivative(&self, values: &[f64], axis: usize) -> Vec<f64> {
        let (Grid { count, spacing, .. }, next) = (self.0[axis], self.stride(axis));
        let difference = |node: usize| match self.index(node, axis) {
            0 => 4.0 * values[node + next] - 3.0 * values[node] - values[node + 2 * next],
            last if last == count - 1 => {
                3.0 * values[node] - 4.0 * values[node - next] + values[node - 2 * next]
            }
            _ => values[node + next] - values[node - next],
        };
        (0..values.len()).map(|node| difference(node) / (2.0 * spacing)).collect()
    }
}

/// `N` values at each node of a lattice, joined by 4×4 Lagrange cubics.
#[derive(Clone, Debug)]
pub struct Surface<const N: usize> {
    pub lattice: Lattice,
    pub values: Vec<[f64; N]>,
}

impl Surface<1> {
    pub fn scalar(lattice: Lattice, values: impl IntoIterator<Item = f64>) -> Self {
        Self { lattice, values: values.into_iter().map(|value| [value]).collect() }
    }
}

impl<const N: usize> Surface<N> {
    /// The values at `point`, or at the nearest point of the lattice's box.
    pub fn at(&self, point: [f64; 2]) -> [f64; N] {
        let Lattice([x, y]) = &self.lattice;
        let ((first_row, down), (first_column, along)) = (stencil(x, point[0]), stencil(y, point[1]));
        let mut sums = [0.0; N];
        for (row, row_weight) in (first_row..).zip(down) {
            for (values, weight) in self.values[row * y.count + first_column..][..4].iter().zip(along) {
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += row_weight * weight * value);
            }
        }
        sums
    }
}

/// The first of the four nodes around `x`, and their weights. A cell at an edge takes the parabola through
/// three nodes, as a ghost node by quadratic extrapolation would give.
fn stencil(grid: &Grid, x: f64) -> (usize, [f64; 4]) {
    let parabola = |t: f64| [0.5 * (t - 1.0) * (t - 2.0), t * (2.0 - t), 0.5 * t * (t - 1.0)];
    match grid.locate(x) {
        (0, t) => {
            let [edge, middle, inner] = parabola(t);
            (0, [edge, middle, inner, 0.0])
        }
        (cell, t) if cell == grid.count - 2 => {
            let [edge, middle, inner] = parabola(1.0 - t);
            (cell - 2, [0.0, inner, middle, edge])
        }
        (cell, t) => {
            let (outer, inner) = (t * (t - 1.0) / 6.0, 0.5 * (t + 1.0) * (t - 2.0));
            (cell - 1, [outer * (2.0 - t), inner * (t - 1.0), -inner * t, outer * (t + 1.0)])
        }
    }
}
