//! Rolling out any network: from packed weights on the CPU, by Candle operations elsewhere.

mod constraints;
mod device;
mod engine;
mod graphs;
mod host;

pub use constraints::{Ball, Constraints};
pub use engine::Engine;
pub use graphs::Graphs;
