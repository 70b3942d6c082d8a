//! The experiments of `pfnn reproduce`: the [`Matrix`] of systems × models × seeds, its studies, the
//! [`Stability`] of training, and [`Slurm`] jobs.
//!
//! ```
//! use pfnn_experiments::{Folder, Matrix, Registry, Request};
//!
//! # let temporary = tempfile::tempdir().unwrap();
//! # let path = temporary.path();
//! let request = Request {
//!     profile: "smoke".into(),
//!     systems: vec!["lorenz63".into()],
//!     models: vec!["dmd".into()],
//!     ..Request::default()
//! };
//! let registry = Registry::default();
//! let results = Matrix::new(&registry, request)?.run(&Folder::own(path, &|| {})?, &|_, _| {})?;
//! assert_eq!(results.rows[0].model, "dmd");
//! # Ok::<(), pfnn_core::Error>(())
//! ```
//!
//! It also re-exports parts of `pfnn-eval`, `pfnn-learn` and `pfnn-workflow`.

mod costs;
mod matrix;
mod slurm;
mod stability;
mod studies;

pub use matrix::{Estimate, Estimates, Folder, Hardware, Matrix, Request, Shard, shell_line, with_flags};
pub use pfnn_eval::{Benchmark, Exponents, Observables, Protocol};
pub use pfnn_learn::{Event, News};
pub use pfnn_workflow::{
    BuiltSystem, CheckpointFolder, Comparing, Comparison, Dataset, Forecast, Forecasting, Initial, Learning,
    ModelKind, OWN_DATA, Registry, Stream, SystemKind, Trained, Written, conform, evaluate, forecast,
    read_inputs,
};
pub use slurm::{Placement, Slurm, Submission};
pub use stability::{Stability, loss_results, loss_scores, warn_of_noisy_beta};
