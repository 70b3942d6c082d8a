//! An ODE or a map, of a vector or of the sites of a ring.

use pfnn_core::{Dynamics, Group, Layout, Random, Result, States, System, simd::vectorized};
use pfnn_systems::Lanes;
use rayon::prelude::*;

use super::scheme::Scheme;
use crate::formula::{Form, Formula, Program, Symbol};

pub(super) struct Sites {
    scheme: Scheme,
    /// From a frame to its rate of change, or to the next frame.
    program: Program,
}

/// What the stages of a step work in. They take turns to read one set of slots and write the other.
struct Buffers {
    slots: [Vec<Lanes>; 2],
    start: Vec<Lanes>,
    end: Vec<Lanes>,
}

impl Sites {
    pub fn new(scheme: &Scheme, formulas: &[Formula]) -> Self {
        let (sites, channels) = (scheme.layout.sites(), scheme.layout.channels());
        let mut program = Program::new(sites * channels);
        for site in 0..sites {
            let place_of = |Symbol { channel, shift }| {
                (site as isize + shift).rem_euclid(sites as isize) as usize * channels + channel
            };
            for channel in 0..channels {
                // A known input stays as it is until the caller gives the next.
                let held = match scheme.form {
                    Form::Map => Formula::Value(Symbol { channel, shift: 0 }),
                    _ => Formula::Number(0.0),
                };
                program.add_output(formulas.get(channel).unwrap_or(&held), &place_of);
            }
        }
        Self { scheme: scheme.clone(), program }
    }

    /// One step of the classical Runge-Kutta method, from the first slots to the first slots.
    #[inline(always)]
    fn runge_kutta(&self, Buffers { slots: [even, odd], start, end }: &mut Buffers, h: f64) {
        let len = start.len();
        let (start, end) = (&mut start[..], &mut end[..len]);
        start.copy_from_slice(&even[..len]);
        self.program.run(
            even,
            #[inline(always)]
            |i, k1| (end[i], odd[i]) = (k1.mul_add(h / 6.0, start[i]), k1.mul_add(h / 2.0, start[i])),
        );
        self.program.run(
            odd,
            #[inline(always)]
            |i, k2| (end[i], even[i]) = (k2.mul_add(h / 3.0, end[i]), k2.mul_add(h / 2.0, start[i])),
        );
        self.program.run(
            even,
            #[inline(always)]
            |i, k3| (end[i], odd[i]) = (k3.mul_add(h / 3.0, end[i]), k3.mul_add(h, start[i])),
        );
        self.program.run(
            odd,
            #[inline(always)]
            |i, k4| even[i] = k4.mul_add(h / 6.0, end[i]),
        );
    }

    #[inline(always)]
    fn next_frame(&self, buffers: &mut Buffers) {
        if self.scheme.form == Form::Map {
            let [now, next] = &mut buffers.slots;
            self.program.run(
                now,
                #[inline(always)]
                |i, value| next[i] = value,
            );
            std::mem::swap(now, next);
        } else {
            let h = self.scheme.step();
            for _ in 0..self.scheme.substeps {
                self.runge_kutta(buffers, h);
            }
        }
    }

    #[inline(always)]
    fn advance_group(&self, (states, mut frames): Group, steps: usize, buffers: &mut Buffers) {
        let len = self.state_len();
        Lanes::gather(&mut buffers.slots[0][..len], states);
        for step in 0..steps {
            self.next_frame(buffers);
            if let Some(frames) = &mut frames {
                Lanes::scatter(&buffers.slots[0][..len], frames, steps * len, step * len);
            }
        }
        Lanes::scatter(&buffers.slots[0][..len], states, len, 0);
    }
}

impl Dynamics for Sites {
    fn layout(&self) -> &Layout {
        &self.scheme.layout
    }

    fn dt(&self) -> Option<f64> {
        self.scheme.dt
    }

    fn state_len(&self) -> usize {
        self.scheme.layout.frame_len()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        States::new(history.to_vec(), self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let groups = states.begin_advance(self, steps, frames, Lanes::COUNT)?;
        let zeros = || vec![Lanes::default(); self.state_len()];
        let buffers =
            || Buffers { slots: [self.program.slots(), self.program.slots()], start: zeros(), end: zeros() };
        // Waking a thread costs more than a few steps of a small system.
        let groups_per_task = 1000 / (steps * self.scheme.substeps * self.state_len()).max(1);
        groups.into_par_iter().with_min_len(groups_per_task).for_each_init(buffers, |buffers, group| {
            vectorized(
                #[inline(always)]
                || self.advance_group(group, steps, buffers),
            )
        });
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        Ok(states.values.clone())
    }
}

impl System for Sites {
    fn initial_shape(&self) -> Vec<usize> {
        self.scheme.layout.shape()
    }

    fn draw_initial(&self, random: &mut Random) -> Vec<f64> {
        self.scheme.draw_initial(random)
    }

    fn start_from(&self, initial: &[f64]) -> Result<States> {
        self.lift(initial)
    }
}
