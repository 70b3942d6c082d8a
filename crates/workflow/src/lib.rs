//! What people do with their data: read a [`Dataset`], train a model by [`Learning`], continue a [`Past`], score
//! a [`Matched`] model, and rank several by [`Comparing`]. The [`Registry`] names the systems and the models.
//!
//! The crate `pfnn` puts a few short calls in front of these.
//!
//! From a file to an ensemble forecast:
//!
//! ```
//! use pfnn_workflow::{Forecasting, Learning, Registry};
//!
//! # let (path, folder) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../../data/convection.csv"), tempfile::tempdir().unwrap());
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

mod compare;
mod conform;
mod data;
mod denoise;
mod diagnose;
mod evaluate;
mod faults;
mod forecast;
mod lyapunov;
mod registry;
mod scoring;
mod simulation;
mod sweep;
mod system_file;
mod train;
mod trained;
mod transport;

pub use compare::{Comparing, Comparison};
pub use conform::{Matched, conform};
pub use data::{Dataset, Stream, read_inputs};
pub use denoise::Denoised;
pub use diagnose::DiagnosisRun;
pub use evaluate::{Evaluation, OWN_DATA, evaluate};
pub use forecast::{Forecast, Forecasting, Past, Written, forecast};
pub use lyapunov::{ExponentSearch, FoundExponents};
pub use registry::{Configured, ModelKind, Registry, SystemKind};
pub use simulation::{BuiltSystem, Initial};
pub use sweep::{ParameterSweep, Swept};
pub use system_file::is_system_file;
pub use train::{CheckpointFolder, Learning, ModelOutput, TrainingRun};
pub use trained::{Trained, is_model_file, read_model_file, write_model_file};
pub use transport::{TargetTable, transport_failure};
