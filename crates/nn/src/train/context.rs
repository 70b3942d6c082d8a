use candle_core::Tensor;
use pfnn_core::{Blocks, Cancel, Jacobian, Seed};
use pfnn_learn::{Checkpoints, Progress};

use crate::backend::Backend;

/// A function of a step's loss and of its [`Parameters::gradients`](crate::Parameters::gradients).
pub type Watch<'a> = dyn Fn(&Tensor, &[Option<Tensor>]) + Sync + 'a;

/// What a fit needs besides settings and data.
#[derive(Clone)]
pub struct Context<'a> {
    /// The root of all its randomness.
    pub seed: Seed,
    /// Where networks run, and what cancels the work.
    pub backend: Backend,
    /// Receives news; libraries never print.
    pub progress: &'a (dyn Fn(Progress) + Sync),
    /// Sees the loss and the gradients of every training step, for checks.
    pub watch: Option<&'a Watch<'a>>,
    /// The true dynamics' Jacobian, for a loss that matches it.
    pub jacobian: Option<&'a dyn Jacobian>,
    /// All the training data, if the fit is given only its first block. Networks train on each in turn.
    pub blocks: Option<&'a dyn Blocks>,
    /// Where networks keep the state of their training, and go on from.
    pub checkpoints: Option<&'a dyn Checkpoints>,
}

impl Context<'_> {
    /// On the CPU, without news.
    pub fn quiet(seed: Seed) -> Self {
        Self {
            seed,
            backend: Backend::cpu(),
            progress: &|_| {},
            watch: None,
            jacobian: None,
            blocks: None,
            checkpoints: None,
        }
    }

    /// Passes on a [`Progress::Note`].
    pub fn note(&self, note: String) {
        (self.progress)(Progress::Note(note));
    }

    /// Passes on a [`Progress::Warning`].
    pub fn warn(&self, warning: String) {
        (self.progress)(Progress::Warning(warning));
    }

    /// The same context, for work that stops when `cancel` is requested.
    pub fn cancelled_by(self, cancel: Cancel) -> Self {
        Self { backend: self.backend.cancelled_by(cancel), ..self }
    }

    /// What asks the work to stop. A long fit checks it now and then.
    pub fn cancel(&self) -> &Cancel {
        self.backend.cancel()
    }
}
