use pfnn_core::{Axis, Layout, Random, Result, settings};
use serde::{Deserialize, Serialize};

use crate::{Lanes, Ode, Timing, VectorField};

/// x' = σ(y - x), y' = x(ρ - z) - y, z' = xy - βz, started uniformly within 30 of (0, 0, 25) on each axis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lorenz63 {
    /// σ.
    pub sigma: f64,
    /// ρ.
    pub rho: f64,
    /// β.
    pub beta: f64,
    /// The largest solver step.
    pub h: f64,
    /// The time between frames.
    pub dt: f64,
}

impl Default for Lorenz63 {
    fn default() -> Self {
        Self { sigma: 10.0, rho: 28.0, beta: 8.0 / 3.0, h: 0.01, dt: 0.05 }
    }
}

impl Lorenz63 {
    /// Checks the settings and makes the solver.
    pub fn build(self) -> Result<Ode<Self>> {
        Ode::new(Layout::new(vec![], &["x", "y", "z"]), Timing::new(self.h, self.dt)?, self)
    }
}

impl VectorField for Lorenz63 {
    #[inline(always)]
    fn rate(&self, state: &[Lanes], rate: &mut [Lanes]) {
        if let (&[x, y, z], [dx, dy, dz]) = (state, rate) {
            (*dx, *dy, *dz) = (self.sigma * (y - x), x * (self.rho - z) - y, x * y - self.beta * z);
        }
    }

    fn draw_initial(&self, _: usize, random: &mut Random) -> Vec<f64> {
        [0.0, 0.0, 25.0].map(|centre| centre + random.uniform(-30.0, 30.0)).to_vec()
    }
}

/// x'ₖ = (xₖ₊₁ - xₖ₋₂)xₖ₋₁ - xₖ + F on a ring, started from N(0, 1).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lorenz96 {
    /// The number of sites, at least 4.
    pub size: usize,
    /// F.
    pub forcing: f64,
    /// The largest solver step.
    pub h: f64,
    /// The time between frames.
    pub dt: f64,
}

impl Default for Lorenz96 {
    fn default() -> Self {
        Self { size: 40, forcing: 8.0, h: 0.01, dt: 0.1 }
    }
}

impl Lorenz96 {
    /// Checks the settings and makes the solver.
    pub fn build(self) -> Result<Ode<Self>> {
        settings::within("size", self.size, 4..=1_000_000)?;
        let layout = Layout::new(vec![Axis::homogeneous(self.size, self.size as f64)], &["x"]);
        Ode::new(layout, Timing::new(self.h, self.dt)?, self)
    }
}

impl VectorField for Lorenz96 {
    #[inline(always)]
    fn rate(&self, x: &[Lanes], rate: &mut [Lanes]) {
        let &[first, .., mut second_left, mut left] = x else { return };
        let mut here = first;
        for (index, rate) in rate.iter_mut().enumerate() {
            let right = *x.get(index + 1).unwrap_or(&first);
            *rate = (right - second_left) * left - here + self.forcing;
            (second_left, left, here) = (left, here, right);
        }
    }
}
