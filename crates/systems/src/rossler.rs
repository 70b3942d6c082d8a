use pfnn_core::{Layout, Random, Result};
use serde::{Deserialize, Serialize};

use crate::{Lanes, Ode, Timing, VectorField};

/// x' = -y - z, y' = x + ay, z' = b + z(x - c), started uniformly in [-6, 6]² × [0, 4].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rossler {
    /// a.
    pub a: f64,
    /// b.
    pub b: f64,
    /// c.
    pub c: f64,
    /// The largest solver step.
    pub h: f64,
    /// The time between frames.
    pub dt: f64,
}

impl Default for Rossler {
    fn default() -> Self {
        Self { a: 0.2, b: 0.2, c: 5.7, h: 0.01, dt: 0.1 }
    }
}

impl Rossler {
    /// Checks the settings and makes the solver.
    pub fn build(self) -> Result<Ode<Self>> {
        Ode::new(Layout::new(vec![], &["x", "y", "z"]), Timing::new(self.h, self.dt)?, self)
    }
}

impl VectorField for Rossler {
    const HAS_TANGENT: bool = true;

    #[inline(always)]
    fn rate(&self, state: &[Lanes], rate: &mut [Lanes]) {
        if let (&[x, y, z], [dx, dy, dz]) = (state, rate) {
            (*dx, *dy, *dz) = (-y - z, x + self.a * y, self.b + z * (x - self.c));
        }
    }

    fn tangent(&self, state: &[Lanes], direction: &[Lanes], change: &mut [Lanes]) {
        if let (&[x, _, z], &[u, v, w], [du, dv, dw]) = (state, direction, change) {
            (*du, *dv, *dw) = (-v - w, u + self.a * v, z * u + w * (x - self.c));
        }
    }

    fn draw_initial(&self, _: usize, random: &mut Random) -> Vec<f64> {
        [(-6.0, 6.0), (-6.0, 6.0), (0.0, 4.0)].map(|(low, high)| random.uniform(low, high)).to_vec()
    }
}
