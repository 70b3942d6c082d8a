use pfnn_core::{Dynamics, Group, Jacobian, Layout, Random, Result, States, System, simd::vectorized};
use rayon::prelude::*;

use crate::{Lanes, Timing, lanes::LANES};

/// The right-hand side of an autonomous ODE. Closures `|x: &[Lanes], rate: &mut [Lanes]|` are one.
pub trait VectorField: Send + Sync {
    /// Whether [`Self::tangent`] is written, which gives the system an exact Jacobian.
    const HAS_TANGENT: bool = false;

    /// Writes dx/dt into `rate`.
    fn rate(&self, x: &[Lanes], rate: &mut [Lanes]);

    /// Writes the derivative of [`Self::rate`] at `x` along `direction` into `change`.
    fn tangent(&self, _x: &[Lanes], _direction: &[Lanes], change: &mut [Lanes]) {
        change.fill(f64::NAN.into());
    }

    /// Draws an initial state; N(0, 1) unless overridden.
    fn draw_initial(&self, dimension: usize, random: &mut Random) -> Vec<f64> {
        random.normals(dimension)
    }

    /// One Runge-Kutta step of size `h`, with three buffers of the size of `x`. Override it only to do the
    /// same arithmetic in a faster order.
    #[inline(always)]
    fn step(&self, x: &mut [Lanes], h: f64, [probe, rate, sum]: [&mut [Lanes]; 3]) {
        let dimension = x.len();
        let (probe, rate, sum) = (&mut probe[..dimension], &mut rate[..dimension], &mut sum[..dimension]);
        self.rate(x, rate);
        for i in 0..dimension {
            (sum[i], probe[i]) = (rate[i], rate[i].mul_add(0.5 * h, x[i]));
        }
        for reach in [0.5 * h, h] {
            self.rate(probe, rate);
            for i in 0..dimension {
                (sum[i], probe[i]) = (rate[i].mul_add(2.0, sum[i]), rate[i].mul_add(reach, x[i]));
            }
        }
        self.rate(probe, rate);
        for i in 0..dimension {
            x[i] = (sum[i] + rate[i]).mul_add(h / 6.0, x[i]);
        }
    }
}

impl<F: Fn(&[Lanes], &mut [Lanes]) + Send + Sync> VectorField for F {
    #[inline(always)]
    fn rate(&self, x: &[Lanes], rate: &mut [Lanes]) {
        self(x, rate);
    }
}

/// An ODE stepped by the classical fourth-order Runge-Kutta method.
///
/// ```
/// use pfnn_core::{Layout, Seed, System, simulate};
/// use pfnn_systems::{Lanes, Ode, Timing};
///
/// let rossler = |x: &[Lanes], rate: &mut [Lanes]| {
///     rate[0] = -x[1] - x[2];
///     rate[1] = x[0] + 0.2 * x[1];
///     rate[2] = 0.2 + x[2] * (x[0] - 5.7);
/// };
/// let system = Ode::new(Layout::new(vec![], &["x", "y", "z"]), Timing::new(0.01, 0.1)?, rossler)?;
/// let data = simulate(&system, system.initial_states(2, Seed(0))?, 1000)?;
/// assert!(data.magnitude() < 30.0);
/// # Ok::<(), pfnn_core::Error>(())
/// ```
pub struct Ode<F> {
    layout: Layout,
    pub(crate) timing: Timing,
    pub(crate) field: F,
}

impl<F: VectorField> Ode<F> {
    /// The system dx/dt = `field`(x), whose state is one frame of `layout`.
    pub fn new(layout: Layout, timing: Timing, field: F) -> Result<Self> {
        layout.check()?;
        Ok(Self { layout, timing, field })
    }

    fn advance_group(&self, group: Group, steps: usize) {
        let dimension = self.state_len();
        vectorized(
            #[inline(always)]
            || match dimension {
                // A size known to the compiler keeps the stages in registers.
                3 => self.integrate(group, steps, [Lanes::default(); 3]),
                _ => self.integrate(group, steps, vec![Lanes::default(); dimension]),
            },
        );
    }

    #[inline(always)]
    fn integrate(&self, (states, mut frames): Group, steps: usize, zeros: impl AsMut<[Lanes]> + Clone) {
        let (mut x, mut probe, mut rate, mut sum) = (zeros.clone(), zeros.clone(), zeros.clone(), zeros);
        let (x, probe, rate, sum) = (x.as_mut(), probe.as_mut(), rate.as_mut(), sum.as_mut());
        let dimension = x.len();
        Lanes::gather(x, states);
        let h = self.timing.step();
        for step in 0..steps {
            for _ in 0..self.timing.substeps() {
                self.field.step(x, h, [&mut *probe, &mut *rate, &mut *sum]);
            }
            if let Some(frames) = &mut frames {
                Lanes::scatter(x, frames, steps * dimension, step * dimension);
            }
        }
        Lanes::scatter(x, states, dimension, 0);
    }
}

impl<F: VectorField> Dynamics for Ode<F> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn dt(&self) -> Option<f64> {
        Some(self.timing.dt())
    }

    fn state_len(&self) -> usize {
        self.layout.frame_len()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        States::new(history.to_vec(), self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let groups = states.begin_advance(self, steps, frames, LANES)?;
        // Waking a thread costs more than a few steps of a small system.
        let groups_per_task = 2000 / (steps * self.timing.substeps() * self.state_len()).max(1);
        groups
            .into_par_iter()
            .with_min_len(groups_per_task)
            .for_each(|group| self.advance_group(group, steps));
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        Ok(states.values.clone())
    }
}

impl<F: VectorField> System for Ode<F> {
    fn initial_shape(&self) -> Vec<usize> {
        self.layout.shape()
    }

    fn draw_initial(&self, random: &mut Random) -> Vec<f64> {
        self.field.draw_initial(self.state_len(), random)
    }

    fn start_from(&self, initial: &[f64]) -> Result<States> {
        self.lift(initial)
    }

    fn jacobian(&self) -> Option<&dyn Jacobian> {
        F::HAS_TANGENT.then_some(self)
    }
}
