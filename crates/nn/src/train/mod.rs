//! Fitting a network's parameters to data.
//!
//! [`Descent`] takes an optimiser's steps on an [`Objective`]. [`Trainer`] feeds it random [`Batches`], and
//! adds validation and checkpoints. [`Fit`] is what the settings of a model implement.
//! A [`Trainee`] takes any network through all that, with the [`Stabilisers`] that are asked for.

mod batches;
mod checkpoint;
mod context;
mod descent;
mod findings;
mod fit;
mod footprint;
mod gradient_check;
mod optimizer;
mod pace;
mod probes;
mod stabilised;
mod stabilisers;
mod trainee;
mod trainer;
mod training;

pub use batches::{Batch, Batches, Phase, Sampling};
pub use checkpoint::Ledger;
pub use context::{Context, Watch};
pub use descent::Descent;
pub use fit::{Fit, Untrained, restored_settings};
pub use footprint::Footprint;
pub use gradient_check::gradient_errors;
pub use probes::Probes;
pub use stabilised::{Stabilised, Trainable};
pub use stabilisers::Stabilisers;
pub use trainee::Trainee;
pub use trainer::Trainer;
pub use training::{Method, Objective, Schedule, Term, Training};
