//! Rolling out any network: from packed weights on the CPU, by Candle operations elsewhere.

mod constraints;
mod device;
mod engine;
mod graphs;
mod host;
mod step_module;

pub use constraints::{Ball, Constraints};
pub use engine::Engine;
pub use graphs::Graphs;
pub use step_module::StepModule;
