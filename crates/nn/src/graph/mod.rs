//! Defining a network and running it.
//!
//! A [`Graph`] of layers reads [`Parameters`]. A [`plan::Plan`] is such a pair with its shapes checked and
//! its tables made. [`fused`] runs a plan on the CPU, [`plain`] runs it anywhere, and [`Program`] chooses.

mod cayley;
mod definition;
mod fused;
mod layers;
mod parameters;
mod plain;
mod plan;
mod program;
mod shapes;
mod weight;

pub use definition::{Graph, Node};
pub(crate) use fused::Packed;
pub use layers::{Linear, Positions, Transform};
pub use parameters::Parameters;
pub use program::{Frozen, Program};
pub use weight::{ParameterId, Weight};
