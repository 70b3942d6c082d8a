//! Fitting a network's parameters to data.
//!
//! [`Descent`] takes an optimiser's steps on an [`Objective`]. [`Trainer`] feeds it random [`Batches`], and
//! adds validation and checkpoints. [`Fit`] is what the settings of a model implement.

mod batches;
mod checkpoint;
mod context;
mod descent;
mod fit;
mod gradient_check;
mod optimizer;
mod pace;
mod probes;
mod trainer;
mod training;

pub use batches::{Batch, Batches, Phase, Sampling};
pub use checkpoint::Ledger;
pub use context::{Context, Watch};
pub use descent::Descent;
pub use fit::{Fit, Untrained, restored_settings};
pub use gradient_check::gradient_errors;
pub use probes::Probes;
pub use trainer::Trainer;
pub use training::{Method, Objective, Schedule, Term, Training};
