//! Everything between the libraries and the command line: the [`Registry`] of systems and models, the
//! [`Benchmark`] that scores any dynamics, and the [`Matrix`] of systems × models that `reproduce` runs.

mod conform;
mod evaluate;
mod evaluation;
mod exponents;
mod forecast;
mod matrix;
mod registry;
mod saved;

pub use conform::conform;
pub use evaluate::evaluate;
pub use evaluation::{Benchmark, Protocol, Scores};
pub use exponents::Exponents;
pub use forecast::forecast;
pub use matrix::{
    Estimate, Estimates, Event, Matrix, Published, REFERENCES, Request, Results, Row, Status, Table,
    significant,
};
pub use registry::{BuiltSystem, ModelKind, Registry, SystemKind};
pub use saved::{read_model_file, write_model_file};
