//! What a run returns.

use std::fmt;

use pfnn_core::{MAX_VALUES, Result, Seed, settings::within};
use serde::Serialize;

use crate::{
    Accuracy,
    map::Map,
    numerics::{Grid, Lattice},
    target::{Units, check_rows},
};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// The iteration stopped, and its map passed the check against the target.
    Converged,
    /// The iteration stopped by its own rule, but its map failed the check against the target.
    Inaccurate {
        /// The map's KS; on a plane, the larger of that and the joint KS.
        ks: f64,
        /// The most that was allowed.
        tolerance: f64,
    },
    /// The box leaves out more of the target's mass than the tolerance, so no map can be vouched for.
    CutOff {
        /// The share that is left out, extrapolated from the density at the walls.
        mass: f64,
    },
    /// The steps ran out.
    StepLimit,
    /// The time ran out.
    TimeLimit,
    /// A step was not finite or would have folded the map, and was discarded.
    BrokeDown,
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let reason = match self {
            Self::Converged => return formatter.write_str("converged"),
            Self::Inaccurate { ks, tolerance } => {
                format!("the iteration stopped at KS {ks:.2e}, above the tolerance {tolerance:e}")
            }
            Self::CutOff { mass } => format!("the box cuts off about {:.2}% of the mass", 100.0 * mass),
            Self::StepLimit => "the step limit was reached".into(),
            Self::TimeLimit => "the time limit was reached".into(),
            Self::BrokeDown => "a step was not finite or would have folded the map".into(),
        };
        write!(formatter, "not converged: {reason}")
    }
}

/// The accuracy of the map at one moment of a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TracePoint {
    /// The steps taken so far.
    pub step: usize,
    /// The seconds spent so far, counted as in [`Solution::seconds`].
    pub seconds: f64,
    /// The map's [`Accuracy::ks`].
    pub ks: f64,
}

/// The last map T of a run, and how it was reached. Ask [`Solution::converged`] before trusting it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Solution {
    /// Whether the run converged, or why not.
    pub outcome: Outcome,
    /// The errors of the map.
    pub accuracy: Accuracy,
    /// The steps that the map is made of.
    pub steps: usize,
    /// The wall time of setting up and stepping, without that of measuring accuracy.
    pub seconds: f64,
    /// The method's own residual at each step. They differ in kind between methods, and a small one does
    /// not prove the map right.
    pub residuals: Vec<f64>,
    /// If asked for: steps 0 to 10, then steps about 10% apart, and the last.
    pub trace: Vec<TracePoint>,
    pub(crate) map: Map,
    pub(crate) units: Vec<Units>,
}

impl Solution {
    /// Whether the outcome is [`Outcome::Converged`].
    pub fn converged(&self) -> bool {
        self.outcome == Outcome::Converged
    }

    /// 1 or 2.
    pub fn dimension(&self) -> usize {
        self.units.len()
    }

    /// T at each row of `points`, which are points of the source N(0, I).
    pub fn apply(&self, points: &[f64]) -> Result<Vec<f64>> {
        check_rows("points", points, self.dimension())?;
        Ok(self.push(points.to_vec()))
    }

    /// `count` independent draws from the map's distribution, a row each.
    pub fn sample(&self, count: usize, seed: Seed) -> Result<Vec<f64>> {
        within("count", count, 0..=MAX_VALUES / self.dimension())?;
        Ok(self.push(seed.random().normals(count * self.dimension())))
    }

    /// Rows (z, T(z)), or (z₁, z₂, T₁, T₂) with z₂ varying fastest, for `nodes` equally spaced values of
    /// each coordinate from -4 to 4. `nodes` is from 2 to a million on a line, and to 1,000 on a plane.
    pub fn table(&self, nodes: usize) -> Result<Vec<f64>> {
        let dimension = self.dimension();
        within("nodes", nodes, 2..=if dimension == 1 { 1_000_000 } else { 1000 })?;
        let grid = Grid::new([-4.0, 4.0], nodes);
        let sources: Vec<f64> = if dimension == 1 {
            grid.nodes().collect()
        } else {
            Lattice([grid; 2]).nodes().flatten().collect()
        };
        let images = self.push(sources.clone());
        let rows = sources.chunks(dimension).zip(images.chunks(dimension));
        Ok(rows.flat_map(|(source, image)| source.iter().chain(image)).copied().collect())
    }

    fn push(&self, mut points: Vec<f64>) -> Vec<f64> {
        self.map.push(&mut points);
        points.iter_mut().zip(self.units.iter().cycle()).for_each(|(y, units)| *y = units.restore(*y));
        points
    }
}

impl fmt::Debug for Solution {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Solution");
        fields.field("outcome", &self.outcome).field("accuracy", &self.accuracy).field("steps", &self.steps);
        fields.finish_non_exhaustive()
    }
}
