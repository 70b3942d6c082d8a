//! Holding a driven system's inputs fixed.

use crate::{Dynamics, Error, Layout, Precision, Result, States, Trajectories, settings};

/// For each input of `layout`, its value among the `named` ones, if it is there. Fails for a name that is no input
/// or comes twice, and for a value that is not finite.
pub fn held_values(layout: &Layout, named: &[(String, f64)]) -> Result<Vec<Option<f64>>> {
    let (_, inputs) = layout.outputs_and_inputs();
    let mut values = vec![None; inputs.len()];
    for (name, value) in named {
        if inputs.is_empty() {
            return Err(Error::Setting(format!(
                "`{name}` is no input, since the model was trained without option `inputs`"
            )));
        }
        let index = inputs.iter().position(|input| input == name);
        let index = index.ok_or_else(|| settings::unknown("input", name, inputs))?;
        if !value.is_finite() {
            return Err(Error::Setting(format!("`{name}` must be held at a finite value, not {value}")));
        }
        if values[index].replace(*value).is_some() {
            return Err(Error::Setting(format!("`{name}` is given two values")));
        }
    }
    Ok(values)
}

/// Driven [`Dynamics`] with each input held at one value. It runs by itself, and so has Lyapunov exponents. Its
/// frames lack the inputs, and its states are those of the driven one.
pub struct Held<'a> {
    driven: &'a dyn Dynamics,
    values: Vec<f64>,
    layout: Layout,
}

impl<'a> Held<'a> {
    /// Fails unless the `named` values are those of all inputs. Dynamics without inputs needs none.
    pub fn new(driven: &'a dyn Dynamics, named: &[(String, f64)]) -> Result<Self> {
        let (_, inputs) = driven.layout().outputs_and_inputs();
        let held = |(name, value): (&String, Option<f64>)| {
            value.ok_or_else(|| {
                Error::Unsuitable(format!(
                    "the model is driven by `{name}`, so it has no long-term behaviour of its own; hold that fixed with option `hold = {name}=VALUE`"
                ))
            })
        };
        let values =
            inputs.iter().zip(held_values(driven.layout(), named)?).map(held).collect::<Result<_>>()?;
        let layout =
            Trajectories::new(driven.layout().clone(), Vec::new(), None)?.without_inputs().layout().clone();
        Ok(Self { driven, values, layout })
    }

    /// Our `frames` as those of the driven dynamics.
    fn with_inputs(&self, frames: &[f64]) -> Vec<f64> {
        let sites = frames.chunks(self.layout.channels());
        sites.flat_map(|site| site.iter().chain(&self.values)).copied().collect()
    }
}

impl Dynamics for Held<'_> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn dt(&self) -> Option<f64> {
        self.driven.dt()
    }

    fn state_len(&self) -> usize {
        self.driven.state_len()
    }

    fn history(&self) -> usize {
        self.driven.history()
    }

    fn precision(&self) -> Precision {
        self.driven.precision()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        self.driven.lift(&self.with_inputs(history))
    }

    fn advance(&self, states: &mut States, steps: usize, mut frames: Option<&mut [f64]>) -> Result<()> {
        if self.values.is_empty() {
            return self.driven.advance(states, steps, frames);
        }
        // This only checks the arguments, since the driven dynamics counts the steps.
        let taken = states.steps;
        states.begin_advance(self, steps, frames.as_deref_mut(), usize::MAX)?;
        states.steps = taken;

        let frame_len = self.layout.frame_len();
        for step in 0..steps {
            self.driven.advance(states, 1, None)?;
            let current = self.observe(states)?;
            self.amend(states, &current)?;
            let outputs = frames.iter_mut().flat_map(|frames| frames.chunks_exact_mut(steps * frame_len));
            for (output, frame) in outputs.zip(current.chunks_exact(frame_len)) {
                output[step * frame_len..][..frame_len].copy_from_slice(frame);
            }
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        let frames = self.driven.observe(states)?;
        let sites = frames.chunks_exact(self.driven.layout().channels());
        Ok(sites.flat_map(|site| &site[..self.layout.channels()]).copied().collect())
    }

    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        self.driven.amend(states, &self.with_inputs(frames))
    }
}
