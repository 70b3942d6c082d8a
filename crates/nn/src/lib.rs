//! What pfnn's networks are made of, on [Candle](candle_core).
//!
//! A network is defined once, as a [`Graph`] over [`Parameters`]. On the CPU a graph runs as one fused
//! operation with a hand-written backward pass; on a GPU, and in `f64` for checks, it runs as plain
//! Candle operations. [`Trainer`] is the one training loop, and an [`Engine`] rolls the trained network out.
//! [`ModuleFit`] makes a model of any network that is written with [`candle_nn`] instead.
//! [`Model`] and [`ModelFile`] are defined in [`pfnn_learn`], which needs no Candle, and re-exported here.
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
mod graph;
mod host;
mod kernel;
mod module;
mod rollout;
mod train;

pub use backend::{Backend, OrDevice};
pub use candle_core;
pub use candle_nn;
pub use graph::{
    Frozen, Graph, Linear, Node, ParameterId, Parameters, Positions, Program, Transform, Weight,
};
pub use kernel::Activation;
pub use module::{Architecture, Convolution, ModuleFit, ModuleModel, Window};
pub use pfnn_learn::{
    Calibration, Checkpoints, Eigenvalues, Embedding, Fitted, History, Model, ModelFile, ModelInfo, Progress,
    Sites, Stencil, StoredArray as Array, Values, eigenvalues,
};
pub use rollout::{Ball, Constraints, Engine, Graphs, StepModule};
pub use train::{
    Batch, Batches, Context, Descent, Fit, Footprint, Ledger, Method, Objective, Phase, Probes, Sampling,
    Schedule, Stabilised, Stabilisers, Term, Trainable, Trainee, Trainer, Training, Untrained, Watch,
    gradient_errors, restored_settings,
};
