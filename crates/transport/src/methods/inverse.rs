//! Newton's method for S = T⁻¹ on a line.
//!
//! The model's log density is ln S′ - S²/2, and its rise from cell to cell must be the integral of the
//! target's score. That is recomputed from S at each step, so nothing drifts; and S is flat across a
//! valley, so moving mass over one needs no large correction.

use super::{Iteration, Step};
use crate::{
    map::LineMap,
    numerics::{BandLu, Grid, Polyline, accumulate, largest, peak},
    target::Line,
};

const GOAL: f64 = 1e-5;

pub struct Inverse {
    grid: Grid,
    /// The rise of ln ρ from the middle of each cell to that of the next.
    rises: Vec<f64>,
    /// S at the nodes.
    values: Vec<f64>,
    /// ln D, with D the increment of S across each cell. In a valley D is below the rounding of S.
    log_increments: Vec<f64>,
}

impl Inverse {
    pub fn new(line: &Line, nodes: usize) -> Self {
        let grid = line.standard_grid(nodes);
        let middles = Grid::new([grid.low + 0.5 * grid.spacing, grid.high - 0.5 * grid.spacing], nodes - 1);
        let rises = (0..nodes - 2).map(|cell| middles.integrate(cell, |x| line.standard_score(x))).collect();
        Self {
            grid,
            rises,
            values: grid.nodes().collect(),
            log_increments: vec![grid.spacing.ln(); nodes - 1],
        }
    }

    /// Newton's correction: u for S at node i in place 2i, and e for ln D of cell j in place 2j + 1. Solving
    /// for both, tied by u[j + 1] - u[j] = D e, spares a division by D.
    fn correction(&self) -> Vec<f64> {
        let (logs, cells) = (&self.log_increments, self.log_increments.len());
        let middle = |cell: usize| 0.5 * (self.values[cell] + self.values[cell + 1]);
        let log_density = |cell: usize| logs[cell] - 0.5 * middle(cell).powi(2);
        let (mut entries, mut wanted) = (Vec::with_capacity(9 * cells), vec![0.0; 2 * cells + 1]);
        for (cell, log) in logs.iter().enumerate() {
            let row = 2 * cell + 1;
            entries.extend([(row, row - 1, -1.0), (row, row, -log.exp()), (row, row + 1, 1.0)]);
        }
        for (node, rise) in (1..).zip(&self.rises) {
            let (row, before, after) = (2 * node, 0.5 * middle(node - 1), 0.5 * middle(node));
            entries.extend(
                (row - 2..)
                    .zip([before, -1.0, before - after, 1.0, -after])
                    .map(|(column, value)| (row, column, value)),
            );
            wanted[row] = rise - (log_density(node) - log_density(node - 1));
        }
        // S is straight at both ends.
        for (row, outer, inner) in [(0, 0, 1), (2 * cells, cells - 1, cells - 2)] {
            entries.extend([(row, 2 * outer + 1, 1.0), (row, 2 * inner + 1, -1.0)]);
            wanted[row] = logs[inner] - logs[outer];
        }
        BandLu::new(wanted.len(), entries).solve(wanted)
    }
}

impl Iteration for Inverse {
    type Map = LineMap;

    fn step(&mut self) -> Step {
        let correction = self.correction();
        let growths = || correction.iter().copied().skip(1).step_by(2);
        let residual = largest(growths());
        let damping = residual.recip().min(1.0);
        let logs: Vec<f64> =
            self.log_increments.iter().zip(growths()).map(|(log, e)| log + damping * e).collect();
        let centre = peak(self.values.iter().map(|value| -value.abs()));
        let anchor = self.values[centre] + damping * correction[2 * centre];
        let mut values = accumulate(self.grid.count, centre, |cell| logs[cell].exp());
        values.iter_mut().for_each(|value| *value += anchor);
        if !values.iter().all(|value| value.is_finite()) {
            return Step::Broken;
        }
        (self.values, self.log_increments) = (values, logs);
        Step::taken(residual, GOAL)
    }

    fn map(&self) -> LineMap {
        LineMap::Table(Polyline { knots: self.values.clone(), values: self.grid.nodes().collect() })
    }
}
