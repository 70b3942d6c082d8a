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
    const HAS_TANGENT: bool = true;

    #[inline(always)]
    fn rate(&self, state: &[Lanes], rate: &mut [Lanes]) {
        if let (&[x, y, z], [dx, dy, dz]) = (state, rate) {
            (*dx, *dy, *dz) =
                (self.sigma * (y - x), x.mul_add(self.rho - z, -y), x.mul_add(y, -self.beta * z));
        }
    }

    fn tangent(&self, state: &[Lanes], direction: &[Lanes], change: &mut [Lanes]) {
        if let (&[x, y, z], &[u, v, w], [du, dv, dw]) = (state, direction, change) {
            (*du, *dv, *dw) =
                (self.sigma * (v - u), u * (self.rho - z) - x * w - v, u * y + x * v - self.beta * w);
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

    #[inline(always)]
    fn rate_amid(&self, [second_left, left, here, right]: [Lanes; 4]) -> Lanes {
        (right - second_left) * left - here + self.forcing
    }
}

impl VectorField for Lorenz96 {
    const HAS_TANGENT: bool = true;

    fn tangent(&self, x: &[Lanes], v: &[Lanes], change: &mut [Lanes]) {
        let size = x.len();
        for (here, change) in change.iter_mut().enumerate() {
            let [second_left, left, right] = [2 * size - 2, size - 1, 1].map(|ahead| (here + ahead) % size);
            *change = (v[right] - v[second_left]) * x[left] + (x[right] - x[second_left]) * v[left] - v[here];
        }
    }

    #[inline(always)]
    fn rate(&self, x: &[Lanes], rate: &mut [Lanes]) {
        let &[first, .., mut second_left, mut left] = x else { return };
        let mut here = first;
        for (index, rate) in rate.iter_mut().enumerate() {
            let right = *x.get(index + 1).unwrap_or(&first);
            *rate = self.rate_amid([second_left, left, here, right]);
            (second_left, left, here) = (left, here, right);
        }
    }

    /// One sweep along the ring, in which each stage trails the one before by a site. Only a few sites of
    /// each stage are alive at a time, so a long ring costs no more for each site than one that fits the cache.
    #[inline(always)]
    fn step(&self, x: &mut [Lanes], h: f64, _: [&mut [Lanes]; 3]) {
        // Four stages reach this far behind a site and ahead of it.
        const BEHIND: usize = 8;
        const AHEAD: usize = 4;
        let Some(&head) = x.first_chunk::<AHEAD>() else { return };
        let size = x.len();
        // The latest sites of x, of the three probes and of the sum of rates, by their place modulo 8.
        let [mut start, mut first, mut second, mut third, mut sum] = [[Lanes::default(); 8]; 5];
        #[inline(always)]
        fn near(ring: &[Lanes; 8], at: usize) -> [Lanes; 4] {
            [ring[(at + 6) % 8], ring[(at + 7) % 8], ring[at], ring[(at + 1) % 8]]
        }
        for place in 0..BEHIND + size + AHEAD {
            start[place % 8] = match place.checked_sub(BEHIND) {
                None => x[(2 * size + place - BEHIND) % size],
                Some(site) if site < size => x[site],
                Some(site) => head[site - size],
            };
            // A stage begins once the one before has given it four sites.
            if place >= 3 {
                let at = (place - 1) % 8;
                let rate = self.rate_amid(near(&start, at));
                (sum[at], first[at]) = (rate, rate.mul_add(0.5 * h, start[at]));
            }
            if place >= 6 {
                let at = (place - 2) % 8;
                let rate = self.rate_amid(near(&first, at));
                (sum[at], second[at]) = (rate.mul_add(2.0, sum[at]), rate.mul_add(0.5 * h, start[at]));
            }
            if place >= 9 {
                let at = (place - 3) % 8;
                let rate = self.rate_amid(near(&second, at));
                (sum[at], third[at]) = (rate.mul_add(2.0, sum[at]), rate.mul_add(h, start[at]));
            }
            if let Some(site) = place.checked_sub(BEHIND + AHEAD) {
                let at = (place - AHEAD) % 8;
                x[site] = (sum[at] + self.rate_amid(near(&third, at))).mul_add(h / 6.0, start[at]);
            }
        }
    }
}
