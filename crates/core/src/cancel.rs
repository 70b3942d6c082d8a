//! Stopping long work from another thread, or from a signal handler.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use crate::{Dynamics, Error, Layout, Precision, Result, States};

/// A request to stop, which all its clones share. Work that sees it ends with [`Error::Cancelled`].
///
/// ```
/// use pfnn_core::{Cancel, Error};
///
/// let cancel = Cancel::default();
/// let held_by_the_work = cancel.clone();
/// assert_eq!(held_by_the_work.check(), Ok(()));
/// cancel.request();
/// assert_eq!(held_by_the_work.check(), Err(Error::Cancelled));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Asks the work to stop.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Withdraws the request, so that new work can run.
    pub fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    /// Whether the work has been asked to stop.
    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Fails with [`Error::Cancelled`] if it has.
    pub fn check(&self) -> Result<()> {
        if self.is_requested() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// `dynamics` that refuses further steps once this is requested. Whatever steps it, such as a
    /// [`roll_out`](crate::roll_out), can then be cancelled.
    pub fn watching<'a>(&'a self, dynamics: &'a dyn Dynamics) -> impl Dynamics + 'a {
        Watched { dynamics, cancel: self }
    }
}

/// A flag that something else sets, such as a signal handler.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

struct Watched<'a> {
    dynamics: &'a dyn Dynamics,
    cancel: &'a Cancel,
}

impl Dynamics for Watched<'_> {
    fn layout(&self) -> &Layout {
        self.dynamics.layout()
    }

    fn dt(&self) -> Option<f64> {
        self.dynamics.dt()
    }

    fn state_len(&self) -> usize {
        self.dynamics.state_len()
    }

    fn history(&self) -> usize {
        self.dynamics.history()
    }

    fn precision(&self) -> Precision {
        self.dynamics.precision()
    }

    fn values_per_call(&self) -> usize {
        self.dynamics.values_per_call()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        self.dynamics.lift(history)
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        self.cancel.check()?;
        self.dynamics.advance(states, steps, frames)
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        self.dynamics.observe(states)
    }

    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        self.dynamics.amend(states, frames)
    }
}
