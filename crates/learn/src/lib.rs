//! What a model is, without Candle: the traits [`Model`] and [`Estimator`], the [`Abilities`] that a model
//! declares, its [`ModelFile`], the [`Embedding`] of frames in delay windows, the [`NoiseSearch`], and the
//! [`Progress`] of a fit.
//!
//! ```
//! use pfnn_core::{Layout, Trajectories};
//! use pfnn_learn::{Embedding, ModelInfo};
//!
//! // The mean is 2 and the deviation 1. A window holds the newest frame first, in standard units.
//! let data = Trajectories::new(Layout::new(vec![], &["x"]), vec![vec![3.0, 1.0, 1.0, 3.0]], None)?;
//! let embedding = Embedding::dense(&ModelInfo::of(&data), 2)?;
//! assert_eq!(embedding.windows(&data.endings(2)?)?, [1.0, -1.0]);
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod abilities;
mod adapter;
mod checkpoints;
mod embedding;
mod estimator;
mod info;
mod model;
mod model_file;
mod noise;
mod progress;
mod range;
mod reference;
mod sites;

pub use abilities::{Abilities, Ability};
pub use checkpoints::Checkpoints;
pub use embedding::Embedding;
pub use estimator::{Estimator, EstimatorContext, Fitted, History};
pub use info::ModelInfo;
pub use model::{Eigenvalues, Model, eigenvalues};
pub use model_file::{Adapter, Calibration, ModelFile, StoredArray, Values};
pub use noise::{Candidate, NoiseSearch, Retraining};
pub use progress::{Event, Listener, News, Progress};
pub use range::TrainingRange;
pub use reference::Reference;
pub use sites::{Sites, Stencil};
