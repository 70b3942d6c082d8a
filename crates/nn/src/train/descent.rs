//! The steps of the one training loop.

use std::ops::Range;

use candle_core::Tensor;
use pfnn_core::{Error, Random, Result};

use super::{
    batches::Batch,
    checkpoint::Ledger,
    context::Watch,
    optimizer::Optimizer,
    training::{Objective, Term, Training},
};
use crate::{
    backend::{Backend, OrDevice},
    graph::Parameters,
};

/// An optimiser under way. [`Trainer`](crate::Trainer) adds random batches, validation and checkpoints to it.
pub struct Descent {
    parameters: Parameters,
    training: Training,
    optimizer: Optimizer,
    random: Random,
    step: usize,
    /// Steps over which the learning rate falls to 0, whatever its schedule.
    pub(super) cool_down: Option<Range<usize>>,
}

impl Descent {
    /// Before the first step. Batches and objectives draw from `random`.
    pub fn new(parameters: &Parameters, training: &Training, random: Random) -> Result<Self> {
        training.check()?;
        let optimizer = Optimizer::new(parameters, training).or_device()?;
        Ok(Self {
            parameters: parameters.clone(),
            training: training.clone(),
            optimizer,
            random,
            step: 0,
            cool_down: None,
        })
    }

    /// The steps taken.
    pub fn step(&self) -> usize {
        self.step
    }

    /// Takes `steps` steps, each on the batch that `draw` gives for its number from 1, and returns their
    /// losses. Only then does it wait for the device. Fails if a loss is not finite.
    pub fn advance(
        &mut self,
        objective: &mut dyn Objective,
        steps: usize,
        watch: Option<&Watch>,
        mut draw: impl FnMut(usize, &mut Random) -> candle_core::Result<Batch>,
    ) -> Result<Vec<f64>> {
        let update = |_| {
            let batch = draw(self.step + 1, &mut self.random)?;
            let loss = Term::total(&objective.terms(&batch, &mut self.random)?)?;
            let gradients = self.parameters.gradients(&loss)?;
            if let Some(watch) = watch {
                watch(&loss, &gradients);
            }
            let left = |steps: &Range<usize>| (steps.end - self.step) as f64 / steps.len() as f64;
            let rate = self.training.rate_at(self.step) * self.cool_down.as_ref().map_or(1.0, left);
            self.optimizer.step(gradients, rate)?;
            self.step += 1;
            Ok(loss.detach())
        };
        let losses = (0..steps).map(update).collect::<candle_core::Result<Vec<_>>>().or_device()?;
        let losses = Tensor::stack(&losses, 0).and_then(|all| Backend::values(&all)).or_device()?;
        self.check_finite(losses.iter().sum()).map(|_| losses)
    }

    pub(crate) fn check_finite(&self, loss: f64) -> Result<f64> {
        if loss.is_finite() {
            return Ok(loss);
        }
        Err(Error::Diverged(format!(
            "the loss became {loss} by step {}; lower `learning_rate` (now {:e}), or look for outliers in the data",
            self.step, self.training.learning_rate
        )))
    }

    /// Saves or restores the weights, the optimiser and the generator.
    pub(crate) fn exchange(&mut self, ledger: &mut Ledger) -> candle_core::Result<()> {
        let mut generator = self.random.state();
        ledger.value(&mut self.step)?;
        ledger.value(&mut generator)?;
        self.random = Random::from_state(generator);
        self.parameters.named().iter().try_for_each(|(_, var)| ledger.var(var))?;
        self.optimizer.exchange(ledger)
    }
}
