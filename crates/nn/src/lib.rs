//! What pfnn's networks are made of, on [Candle](candle_core).
//!
//! A network is defined once, as a [`Graph`] over [`Parameters`]. On the CPU a graph runs as one fused
//! operation with a hand-written backward pass; on a GPU, and in `f64` for checks, it runs as plain
//! Candle operations. [`Trainer`] is the one training loop, and a [`Model`] is what it leads to.
//!
//! ```
//! use pfnn_nn::{Activation, Backend, Graph, Linear, Parameters, Program, Sites, Stencil, Weight};
//!
//! // y = 2x + 1: the matrix's last row is the bias.
//! let (backend, mut graph) = (Backend::cpu(), Graph::new(Sites::default()));
//! let mut parameters = Parameters::new(&backend);
//! let weight = Weight::Affine(parameters.add("line", (2, 1), |row, _| [2.0, 1.0][row])?);
//! let (x, y) = (graph.input(1), graph.input(1));
//! let layer = Linear { weight, outputs: 1, stencil: Stencil::POINT, activation: Activation::Identity };
//! let predicted = graph.linear(x, &layer);
//! graph.mean_square(predicted, y);
//! let batch = [backend.tensor([3.0], (1, 1))?, backend.tensor([4.0], (1, 1))?];
//! assert_eq!(Backend::values(&Program::new(graph, &parameters)?.mean_squares(&batch)?)?, [9.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod batches;
mod cayley;
mod checkpoint;
mod context;
mod descent;
mod fit;
mod fused;
mod gradient_check;
mod graph;
mod host;
mod kernel;
mod layers;
mod optimizer;
mod parameters;
mod plain;
mod probes;
mod program;
mod rollout;
mod shapes;
mod trainer;
mod training;

pub use backend::{Backend, OrDevice};
pub use batches::{Batch, Batches, Phase, Sampling};
pub use candle_core;
pub use checkpoint::Ledger;
pub use context::{Context, Watch};
pub use descent::Descent;
pub use fit::{Fit, Untrained, restored_settings};
use fused::Packed;
pub use gradient_check::gradient_errors;
pub use graph::{Graph, Node};
pub use layers::{Activation, Linear, Positions, Transform, Weight};
pub use optimizer::Method;
pub use parameters::{ParameterId, Parameters};
pub use pfnn_learn::{
    Calibration, Checkpoints, Eigenvalues, Embedding, Fitted, History, Model, ModelFile, ModelInfo, Progress,
    Sites, Stencil, StoredArray as Array, Values, eigenvalues,
};
pub use probes::Probes;
pub use program::{Frozen, Program};
pub use rollout::{Ball, Constraints, Engine, Graphs};
pub use trainer::Trainer;
pub use training::{Objective, Schedule, Term, Training};
