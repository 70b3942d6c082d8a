//! Defining a network and running it.
//!
//! A [`Graph`] of layers reads [`Parameters`]. A [`plan::Plan`] is such a pair with its shapes checked and
//! its tables made. [`fused`] runs a plan on the CPU, [`plain`] runs it anywhere, and [`Program`] chooses.

mod cayley;
mod definition;
mod derivative;
mod fused;
mod gather;
mod layers;
mod parameters;
mod plain;
mod plan;
mod program;
mod shapes;
mod weight;

pub use definition::{Graph, Node};
pub(crate) use derivative::with_backward;
pub(crate) use fused::{Packed, gather as gather_rows, scatter as scatter_rows};
pub(crate) use gather::Gather;
pub use layers::{Linear, Positions, Transform};
pub use parameters::Parameters;
pub(crate) use parameters::lock;
pub(crate) use plain::activate as activate_tensor;
pub use program::{Frozen, Program};
pub use weight::{ParameterId, Weight};
