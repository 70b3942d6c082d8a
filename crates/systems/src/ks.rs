use pfnn_core::Result;
use serde::{Deserialize, Serialize};

use crate::{Complex, Etdrk4, Pde, Semilinear, Timing};

/// uₜ + uuₓ + uₓₓ + uₓₓₓₓ = 0 on a periodic interval. It conserves the mean of u, and is chaotic from
/// a length of about 22.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct KuramotoSivashinsky {
    /// The size of the domain.
    pub length: f64,
    /// The solver's grid points.
    pub points: usize,
    /// Every `stride`-th point is observed.
    pub stride: usize,
    /// The largest solver step.
    pub h: f64,
    /// The time between frames.
    pub dt: f64,
}

impl Default for KuramotoSivashinsky {
    fn default() -> Self {
        Self { length: 64.0 * std::f64::consts::PI, points: 512, stride: 4, h: 0.1, dt: 0.1 }
    }
}

impl KuramotoSivashinsky {
    /// Checks the settings and makes the solver.
    pub fn build(self) -> Result<Etdrk4<impl Semilinear>> {
        let linear = |k: f64| Complex::from(k.powi(2) - k.powi(4));
        let equation = Pde::new(self.points, self.length, linear, |k| -0.5 * k * Complex::I, |u| u * u)?;
        Etdrk4::new(equation.observed_every(self.stride)?, Timing::new(self.h, self.dt)?)
    }
}
