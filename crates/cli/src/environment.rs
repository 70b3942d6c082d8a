use pfnn_core::Cancel;
use pfnn_workflow::Registry;

use crate::{
    console::Console,
    interrupt::Interrupts,
    outputs::{Claim, Outputs},
};

/// What every command runs in.
pub struct Environment<'a> {
    pub console: &'a Console,
    pub registry: &'a Registry,
    pub interrupts: &'a Interrupts,
}

impl Environment<'_> {
    /// What Ctrl-C requests.
    pub fn cancel(&self) -> Cancel {
        self.interrupts.cancel()
    }

    /// Keeps other runs from `outputs` while the claim lives, and has Ctrl-C wait for the work to stop.
    ///
    /// Reading cannot be cancelled, so a command only [checks](Outputs::check) its outputs until it has its data.
    pub fn claim(&self, outputs: &Outputs) -> anyhow::Result<Claim> {
        self.interrupts.defer()?;
        Ok(outputs.claim()?)
    }
}
