//! Everything between the libraries and the command line: the [`Registry`] of systems and models, the
//! [`Benchmark`] that scores any dynamics, and the [`Matrix`] of systems × models that `reproduce` runs.
//!
//! From a file to an ensemble forecast:
//!
//! ```
//! use pfnn_experiments::{Forecasting, Learning, Registry};
//!
//! # let (path, folder) = (concat!(env!("CARGO_MANIFEST_DIR"), "/data/convection.csv"), tempfile::tempdir().unwrap());
//! # let (path, out) = (std::path::Path::new(path), folder.path().join("next.csv"));
//! let options = pfnn_io::ReadOptions { columns: vec!["flow".into()], ..Default::default() };
//! let loaded = pfnn_io::read(path, &options)?;
//! loaded.usable()?;
//! let learning = Learning { model: "esn".into(), ..Learning::default() };
//! let context = pfnn_nn::Context::quiet(pfnn_core::Seed(0));
//! let (trained, _) = learning.run(&Registry::default(), &loaded.data, &context)?;
//! let past = loaded.last_pieces();
//! let forecast = Forecasting { members: Some(50), ..Forecasting::of(40) }.run(&trained, &past.data)?;
//! pfnn_io::write(&out, &forecast.quantile(0.5)?, &past.continuation())?;
//! # assert_eq!(pfnn_io::read(&out, &options)?.data.total_frames(), 40);
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod calibration;
mod checkpoints;
mod compare;
mod comparison;
mod conform;
mod dataset;
mod evaluate;
mod evaluation;
mod exponents;
mod forecast;
mod forecast_file;
mod learning;
mod matrix;
mod observables;
mod registry;
mod simulation;
mod slurm;
mod stability;
mod stream;
mod studies;
mod trained;
mod tuning;

pub use checkpoints::CheckpointFolder;
pub use compare::Comparing;
pub use comparison::Comparison;
pub use conform::conform;
pub use dataset::{Dataset, read_inputs};
pub use evaluate::{OWN_DATA, evaluate};
pub use evaluation::{Benchmark, Protocol};
pub use exponents::Exponents;
pub use forecast::{Forecast, Forecasting, forecast};
pub use forecast_file::Written;
pub use learning::Learning;
pub use matrix::{Estimate, Estimates, Event, Folder, Matrix, News, Request, Shard, shell_line};
pub use observables::Observables;
pub use registry::{ModelKind, Registry, SystemKind};
pub use simulation::{BuiltSystem, Initial};
pub use slurm::{Slurm, Submission};
pub use stability::{Stability, loss_scores};
pub use stream::Stream;
pub use trained::Trained;
