//! The published iteration on a line, with two safeguards: free ends, and damping.
//!
//! With q the target's score and p that of the map so far, solve v″ + (qv)′ = p - q and move each x to x + v.

use super::{Iteration, Step};
use crate::{
    accuracy::probes,
    map::LineMap,
    numerics::{BandLu, Grid, Spline, largest},
    target::Line,
};

/// The largest |v′| of a step, which keeps Id + v increasing.
const STEEPEST: f64 = 0.5;
const GOAL: f64 = 1e-6;

pub struct Forward {
    grid: Grid,
    operator: BandLu,
    target_score: Vec<f64>,
    score: Vec<f64>,
    moves: Vec<Spline>,
    /// The images of the probes.
    images: Vec<f64>,
}

impl Forward {
    pub fn new(line: &Line, nodes: usize) -> Self {
        let grid = line.standard_grid(nodes);
        let target_score: Vec<f64> = grid.nodes().map(|x| line.standard_score(x)).collect();
        // Rows are multiplied by h². Those at the ends ask for v″ = 0, as v = 0 there would fold the map.
        let row = |node: usize| {
            let middle = node.clamp(1, nodes - 2);
            let drift = if middle == node { 0.5 * grid.spacing } else { 0.0 };
            [
                (node, middle - 1, 1.0 - drift * target_score[middle - 1]),
                (node, middle, -2.0),
                (node, middle + 1, 1.0 + drift * target_score[middle + 1]),
            ]
        };
        let operator = BandLu::new(nodes, (0..nodes).flat_map(row));
        let (score, images) =
            (grid.nodes().map(|x| -x).collect(), probes().iter().map(|probe| probe.z).collect());
        Self { grid, operator, target_score, score, moves: Vec::new(), images }
    }

    /// The score on the grid after moving by `shifts`; none if they fold the grid.
    fn carry_score(&self, shifts: &[f64]) -> Option<Vec<f64>> {
        let spacing = self.grid.spacing;
        let moved = |(near, node): (&[f64], usize)| {
            let stretch = 1.0 + (near[2] - near[0]) / (2.0 * spacing);
            let bend = (near[2] - 2.0 * near[1] + near[0]) / (spacing * spacing);
            (self.grid.node(node) + near[1], (self.score[node] - bend / stretch) / stretch)
        };
        let (knots, values): (Vec<f64>, _) = shifts.windows(3).zip(1..).map(moved).unzip();
        let spline = knots.is_sorted_by(|a, b| a < b).then(|| Spline::new(knots, values))?;
        Some(self.grid.nodes().map(|x| spline.at(x)).collect())
    }
}

impl Iteration for Forward {
    type Map = LineMap;

    fn step(&mut self) -> Step {
        let Grid { count, spacing, .. } = self.grid;
        let mismatch = self.score.iter().zip(&self.target_score).map(|(p, q)| (p - q) * spacing * spacing);
        let mut mismatch: Vec<f64> = mismatch.collect();
        (mismatch[0], mismatch[count - 1]) = (0.0, 0.0);
        let mut shifts = self.operator.solve(mismatch);
        let steepest = largest(shifts.windows(3).map(|near| near[2] - near[0])) / (2.0 * spacing);
        let damping = (STEEPEST / steepest).min(1.0);
        shifts.iter_mut().for_each(|shift| *shift *= damping);
        let Some(score) = self.carry_score(&shifts) else { return Step::Broken };
        let shift = Spline::new(self.grid.nodes().collect(), shifts);
        let images: Vec<f64> = self.images.iter().map(|&x| x + shift.at(x)).collect();
        let residual = largest(images.iter().zip(&self.images).map(|(new, old)| new - old)) / damping;
        if !residual.is_finite() {
            return Step::Broken;
        }
        (self.score, self.images) = (score, images);
        self.moves.push(shift);
        Step::taken(residual, GOAL)
    }

    fn map(&self) -> LineMap {
        LineMap::Moves(self.moves.clone())
    }
}
