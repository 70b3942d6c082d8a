//! A model whose step spans several frames, as dynamics that gives every frame.
//!
//! The model runs up to one of its steps ahead. The frames on the way lie on the cubic through its current frame and
//! the three before. A state is the model's, then those three in standard units, and last the *phase*: the frames
//! since the model's last step, or 0 if it is due again. With a spacing of 1, it is the model's alone.

use pfnn_core::{Dynamics, Error, Layout, Result, States, simd::add_scaled};

use crate::{Embedding, Model};

const EARLIER_FRAMES: usize = 3;
/// The phase is stored in this unit, so that it neither dominates a state's size nor drowns in a perturbation.
const PHASE_UNIT: f64 = 1.0 / 16.0;

/// The frames that make a state, for a model that needs `own` of its steps.
pub(super) fn history(own: usize, spacing: usize) -> usize {
    if spacing == 1 { own } else { (own.max(EARLIER_FRAMES) - 1) * spacing + 1 }
}

/// Lagrange's weights at `time` for frames at the times -2, -1, 0 and 1.
fn cubic_weights(time: f64) -> [f64; 4] {
    let [a, b, c, d] = [time + 2.0, time + 1.0, time, time - 1.0];
    [-b * c * d / 6.0, a * c * d / 2.0, -a * b * d / 2.0, a * b * c / 6.0]
}

pub(super) struct Spaced {
    pub model: Box<dyn Model>,
    spacing: usize,
    units: Embedding,
}

impl Spaced {
    pub fn new(model: Box<dyn Model>, spacing: usize) -> Result<Self> {
        Ok(Self { units: Embedding::dense(model.info(), 1)?, model, spacing })
    }

    fn phase(&self, state: &[f64]) -> usize {
        (state[state.len() - 1] / PHASE_UNIT).round() as usize % self.spacing
    }

    /// The model's own part of some `states`.
    fn own<'a>(&self, states: impl Iterator<Item = &'a [f64]>) -> Result<States> {
        let len = self.model.state_len();
        States::new(states.flat_map(|state| &state[..len]).copied().collect(), len)
    }

    /// Steps the model for those of `states` that are due, which have been going for so many `frames`.
    fn step_due(&self, states: &mut States, frames: usize) -> Result<()> {
        let (len, frame_len) = (self.model.state_len(), self.layout().frame_len());
        let all = states.values.chunks_exact_mut(self.state_len());
        let due: Vec<_> = all.filter(|state| self.phase(state) == 0).collect();
        if due.is_empty() {
            return Ok(());
        }
        let mut own = self.own(due.iter().map(|state| &**state))?.starting(states.start);
        own.steps = frames / self.spacing;
        let left: Vec<_> = self.units.standardize(&self.model.observe(&own)?).collect();
        self.model.advance(&mut own, 1, None)?;
        for ((state, own), left) in due.into_iter().zip(own.values.chunks(len)).zip(left.chunks(frame_len)) {
            state[..len].copy_from_slice(own);
            let earlier = &mut state[len..][..EARLIER_FRAMES * frame_len];
            earlier.copy_within(frame_len.., 0);
            earlier[(EARLIER_FRAMES - 1) * frame_len..].copy_from_slice(left);
        }
        states.guarded += own.guarded * self.spacing;
        Ok(())
    }
}

impl Dynamics for Spaced {
    fn layout(&self) -> &Layout {
        self.model.layout()
    }

    fn dt(&self) -> Option<f64> {
        self.model.dt().map(|dt| dt / self.spacing as f64)
    }

    fn state_len(&self) -> usize {
        let extra = if self.spacing == 1 { 0 } else { EARLIER_FRAMES * self.layout().frame_len() + 1 };
        self.model.state_len() + extra
    }

    fn history(&self) -> usize {
        history(self.model.history(), self.spacing)
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        if self.spacing == 1 {
            return self.model.lift(history);
        }
        let frame_len = self.layout().frame_len();
        let span = self.history() * frame_len;
        if !history.len().is_multiple_of(span) {
            return Err(Error::shape("history", format!("{span} values for each member"), history.len()));
        }
        let frame = |member: usize, steps_back: usize| {
            &history[(member + 1) * span - (steps_back * self.spacing + 1) * frame_len..][..frame_len]
        };
        let mut own_history = Vec::new();
        for member in 0..history.len() / span {
            own_history.extend((0..self.model.history()).rev().flat_map(|back| frame(member, back)));
        }
        let mut values = Vec::new();
        for (member, own) in self.model.lift(&own_history)?.values.chunks(self.model.state_len()).enumerate()
        {
            values.extend(own);
            // The first step drops the oldest, so any frame serves for that.
            values.extend([2, 2, 1].into_iter().flat_map(|back| self.units.standardize(frame(member, back))));
            values.push(0.0);
        }
        States::new(values, self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, mut frames: Option<&mut [f64]>) -> Result<()> {
        if self.spacing == 1 {
            return self.model.advance(states, steps, frames);
        }
        let taken = states.steps;
        let frame_len = self.layout().frame_len();
        states.begin_advance(self, steps, frames.as_deref_mut(), 1)?;
        for step in 0..steps {
            self.step_due(states, taken + step)?;
            for state in states.values.chunks_exact_mut(self.state_len()) {
                state[state.len() - 1] = ((self.phase(state) + 1) % self.spacing) as f64 * PHASE_UNIT;
            }
            if let Some(frames) = &mut frames {
                for (member, frame) in self.observe(states)?.chunks_exact(frame_len).enumerate() {
                    frames[(member * steps + step) * frame_len..][..frame_len].copy_from_slice(frame);
                }
            }
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        if self.spacing == 1 {
            return self.model.observe(states);
        }
        states.check(self.state_len())?;
        let frame_len = self.layout().frame_len();
        let all = states.values.chunks_exact(self.state_len());
        let mut frames = self.model.observe(&self.own(all.clone())?)?;
        let mut standard: Vec<_> = self.units.standardize(&frames).collect();
        for (state, frame) in all.zip(standard.chunks_exact_mut(frame_len)) {
            let time = match self.phase(state) {
                0 => continue,
                phase => phase as f64 / self.spacing as f64,
            };
            let [earlier_weights @ .., weight] = cubic_weights(time);
            frame.iter_mut().for_each(|value| *value *= weight);
            let earlier = state[self.model.state_len()..].chunks_exact(frame_len);
            earlier.zip(earlier_weights).for_each(|(earlier, weight)| add_scaled(frame, weight, earlier));
        }
        self.units.restore(&standard, &mut frames);
        Ok(frames)
    }

    /// Shifts the whole cubic, so that the change carries over to the model's own frame.
    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        if self.spacing == 1 {
            return self.model.amend(states, frames);
        }
        let current = self.observe(states)?;
        if frames.len() != current.len() {
            return Err(Error::shape("values in the amended frames", current.len(), frames.len()));
        }
        let shifts: Vec<_> = frames.iter().zip(current).map(|(new, old)| new - old).collect();
        let mut own = self.own(states.values.chunks_exact(self.state_len()))?;
        let mut own_frames = self.model.observe(&own)?;
        add_scaled(&mut own_frames, 1.0, &shifts);
        self.model.amend(&mut own, &own_frames)?;

        let (len, frame_len) = (self.model.state_len(), self.layout().frame_len());
        for (member, state) in states.values.chunks_exact_mut(self.state_len()).enumerate() {
            state[..len].copy_from_slice(&own.values[member * len..][..len]);
            let shift = shifts[member * frame_len..][..frame_len].iter().zip(self.units.scales());
            for (value, (shift, scale)) in
                state[len..][..EARLIER_FRAMES * frame_len].iter_mut().zip(shift.cycle())
            {
                *value += shift / scale;
            }
        }
        Ok(())
    }
}
