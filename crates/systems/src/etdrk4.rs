use std::{
    f64::consts::TAU,
    ops::{Add, Mul, Sub},
};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use pfnn_core::{
    Dynamics, Error, Group, Layout, Random, Result, States, System,
    simd::{add_scaled, vectorized},
};
use rayon::prelude::*;

use crate::{Complex, Timing};

/// An equation û' = Lû + N(û) for the Fourier modes of a field, with L diagonal.
pub trait Semilinear: Send + Sync {
    /// Plans and buffers, one for each thread.
    type Scratch;

    /// What is observed of the field.
    fn layout(&self) -> Layout;

    /// The solver's grid.
    fn shape(&self) -> Vec<usize>;

    /// The diagonal of L, one entry a mode.
    fn linear(&self) -> &[Complex];

    /// How many of the leading modes take part in N. The others evolve under L alone.
    fn coupled_modes(&self) -> usize;

    /// Makes the buffers that the other methods use.
    fn scratch(&self) -> Self::Scratch;

    /// Writes N(û). Both slices hold the coupled modes only.
    fn nonlinear(&self, modes: &[Complex], rate: &mut [Complex], scratch: &mut Self::Scratch);

    /// The modes of a field given on the solver's grid or as an observed frame.
    fn to_modes(&self, field: &[f64], scratch: &mut Self::Scratch) -> Vec<Complex>;

    /// Writes the frame that is observed of `modes`.
    fn to_frame(&self, modes: &[Complex], frame: &mut [f64], scratch: &mut Self::Scratch);

    /// Draws a field on the solver's grid.
    fn draw_initial(&self, random: &mut Random) -> Vec<f64>;
}

/// The fourth-order exponential Runge-Kutta method of Cox and Matthews, which treats L exactly.
/// The state is the spectrum, as real and imaginary parts.
pub struct Etdrk4<E> {
    equation: E,
    layout: Layout,
    timing: Timing,
    weights: Weights,
    /// exp(L·dt) of the modes outside N.
    uncoupled_decay: Vec<Complex>,
}

/// Real weights, which a dissipative L has, take a third of the arithmetic. Each is held twice, for the real
/// and the imaginary part.
enum Weights {
    Real([Vec<f64>; 6]),
    Complex([Vec<Complex>; 6]),
}

/// For z = Lh: exp(z), exp(z/2), and the method's four weights of N.
///
/// The weights' closed forms cancel catastrophically near z = 0, so each is taken as its mean on a
/// circle around z, which Cauchy's formula makes exact (Kassam and Trefethen).
fn weights(z: Complex, h: f64) -> [Complex; 6] {
    const NODES: usize = 64;
    let mut weights = [z.exp(), (z / 2.0).exp(), Complex::ZERO, Complex::ZERO, Complex::ZERO, Complex::ZERO];
    // The circle must itself stay away from 0.
    let radius = if z.norm() < 1.0 { 2.0 } else { 0.5 };
    for node in 0..NODES {
        let w = z + Complex::from_polar(radius, TAU * (node as f64 + 0.5) / NODES as f64);
        let (exp, cube) = (w.exp(), w * w * w);
        let values = [
            ((w / 2.0).exp() - 1.0) / w,
            (-4.0 - w + exp * (4.0 - 3.0 * w + w * w)) / cube,
            2.0 * (2.0 + w + exp * (w - 2.0)) / cube,
            (-4.0 - 3.0 * w - w * w + exp * (4.0 - w)) / cube,
        ];
        weights[2..].iter_mut().zip(values).for_each(|(sum, value)| *sum += value * h / NODES as f64);
    }
    weights
}

impl<E: Semilinear> Etdrk4<E> {
    /// The solver of `equation`.
    pub fn new(equation: E, timing: Timing) -> Result<Self> {
        let layout = equation.layout();
        layout.check()?;
        pfnn_core::settings::within("coupled modes", equation.coupled_modes(), 1..=equation.linear().len())?;
        let h = timing.step();
        let (coupled, uncoupled) = equation.linear().split_at(equation.coupled_modes());
        let table: Vec<_> = coupled.iter().map(|rate| weights(rate * h, h)).collect();
        let weights = if coupled.iter().all(|rate| rate.im == 0.0) {
            Weights::Real(std::array::from_fn(|column| {
                table.iter().flat_map(|row| [row[column].re; 2]).collect()
            }))
        } else {
            Weights::Complex(std::array::from_fn(|column| table.iter().map(|row| row[column]).collect()))
        };
        let uncoupled_decay = uncoupled.iter().map(|rate| (rate * timing.dt()).exp()).collect();
        Ok(Self { equation, layout, timing, weights, uncoupled_decay })
    }

    #[inline(always)]
    fn step<W: Pod + Add<Output = W> + Sub<Output = W> + Mul<Output = W>>(
        &self,
        weights: &[Vec<W>; 6],
        u: &mut [Complex],
        stages: &mut [Vec<Complex>; 5],
        scratch: &mut E::Scratch,
    ) {
        let u: &mut [W] = cast_slice_mut(u);
        let n = u.len();
        let [whole, half, midway, first, middle, last] = weights;
        let (whole, half, midway) = (&whole[..n], &half[..n], &midway[..n]);
        let (first, middle, last) = (&first[..n], &middle[..n], &last[..n]);
        let [a, probe, rate_u, rate_middle, rate] =
            stages.each_mut().map(|stage| &mut cast_slice_mut::<_, W>(stage)[..n]);

        self.equation.nonlinear(cast_slice(u), cast_slice_mut(rate_u), scratch);
        for i in 0..n {
            a[i] = u[i] * half[i] + rate_u[i] * midway[i];
        }
        self.equation.nonlinear(cast_slice(a), cast_slice_mut(rate_middle), scratch);
        for i in 0..n {
            probe[i] = u[i] * half[i] + rate_middle[i] * midway[i];
        }
        self.equation.nonlinear(cast_slice(probe), cast_slice_mut(rate), scratch);
        for i in 0..n {
            probe[i] = a[i] * half[i] + (rate[i] + rate[i] - rate_u[i]) * midway[i];
            rate_middle[i] = rate_middle[i] + rate[i];
        }
        self.equation.nonlinear(cast_slice(probe), cast_slice_mut(rate), scratch);
        for i in 0..n {
            u[i] = u[i] * whole[i] + rate_u[i] * first[i] + rate_middle[i] * middle[i] + rate[i] * last[i];
        }
    }

    #[inline(always)]
    fn advance_member(&self, (state, frames): Group, steps: usize, scratch: &mut E::Scratch) {
        let coupled = self.equation.coupled_modes();
        let modes: &mut [Complex] = cast_slice_mut(state);
        let mut stages = std::array::from_fn(|_| vec![Complex::ZERO; coupled]);
        let mut frames =
            frames.into_iter().flat_map(|frames| frames.chunks_exact_mut(self.layout.frame_len()));
        for _ in 0..steps {
            let (u, uncoupled) = modes.split_at_mut(coupled);
            for _ in 0..self.timing.substeps() {
                match &self.weights {
                    Weights::Real(weights) => self.step::<f64>(weights, u, &mut stages, scratch),
                    Weights::Complex(weights) => self.step::<Complex>(weights, u, &mut stages, scratch),
                }
            }
            for (mode, decay) in uncoupled.iter_mut().zip(&self.uncoupled_decay) {
                // A decayed mode would otherwise linger among the subnormal numbers, which are slow.
                *mode = if mode.l1_norm() < 1e-150 { Complex::ZERO } else { *mode * decay };
            }
            if let Some(frame) = frames.next() {
                self.equation.to_frame(modes, frame, scratch);
            }
        }
    }

    fn states_of_fields(&self, fields: &[f64], field_len: usize) -> Result<States> {
        let fields = States::new(fields.to_vec(), field_len)?;
        let mut scratch = self.equation.scratch();
        let modes = fields
            .values
            .chunks_exact(field_len)
            .flat_map(|field| self.equation.to_modes(field, &mut scratch));
        States::new(modes.flat_map(|mode| [mode.re, mode.im]).collect(), self.state_len())
    }
}

impl<E: Semilinear> Dynamics for Etdrk4<E> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn dt(&self) -> Option<f64> {
        Some(self.timing.dt())
    }

    fn state_len(&self) -> usize {
        2 * self.equation.linear().len()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        self.states_of_fields(history, self.layout.frame_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        states.begin_advance(self, steps, frames, 1)?.into_par_iter().for_each_init(
            || self.equation.scratch(),
            |scratch, member| {
                vectorized(
                    #[inline(always)]
                    || self.advance_member(member, steps, scratch),
                )
            },
        );
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        let mut scratch = self.equation.scratch();
        let mut frames = vec![0.0; states.members() * self.layout.frame_len()];
        for (state, frame) in
            states.values.chunks(self.state_len()).zip(frames.chunks_mut(self.layout.frame_len()))
        {
            self.equation.to_frame(cast_slice(state), frame, &mut scratch);
        }
        Ok(frames)
    }

    /// Adds the change of each frame, so that the modes which a coarser frame does not show are kept.
    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        let observed = self.observe(states)?;
        if observed.len() != frames.len() {
            return Err(Error::shape("frames", observed.len(), frames.len()));
        }
        let changes = Vec::from_iter(frames.iter().zip(observed).map(|(new, old)| new - old));
        add_scaled(&mut states.values, 1.0, &self.lift(&changes)?.values);
        Ok(())
    }
}

impl<E: Semilinear> System for Etdrk4<E> {
    fn initial_shape(&self) -> Vec<usize> {
        self.equation.shape()
    }

    fn draw_initial(&self, random: &mut Random) -> Vec<f64> {
        self.equation.draw_initial(random)
    }

    fn start_from(&self, initial: &[f64]) -> Result<States> {
        self.states_of_fields(initial, self.equation.shape().iter().product())
    }
}
