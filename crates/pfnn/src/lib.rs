//! Learns surrogates of chaotic systems from data, and shows whether their long-term behaviour is right.
//!
//! This crate is the front door. It makes the same automatic choices as the `pfnn` command, and the two share
//! their files.
//!
//! ```
//! # fn main() -> pfnn::Result<()> {
//! # let folder = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//! # std::fs::create_dir("data").unwrap();
//! # std::fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/../../data/convection.csv"), "data/convection.csv").unwrap();
#![doc = include_str!("../quickstart.rs")]
//! # main()?;
//! # assert_eq!(pfnn::read("next.csv")?.trajectories().total_frames(), 40);
//! # Ok(())
//! # }
//! ```
//!
//! A model's typed settings serve in the place of its name. Whatever they leave at its default is still chosen
//! from the data. A [`Session`] sets the seed and the device, hears the progress, and cancels.
//!
//! ```
//! use pfnn::{Session, models::Nvar};
//!
//! let session = Session::default().seed(1).on_progress(|news| eprintln!("{news:?}"));
//! let data = session.simulate("lorenz63", 4, 1000)?;
//! let model = session.train_with(&data, Nvar { degree: Some(3), ..Nvar::default() })?;
//! let ensemble = model.ensemble(&data, 20, 50)?;
//! assert_eq!(ensemble.quantile(0.5)?.total_frames(), 4 * 20);
//! # Ok::<(), pfnn::Error>(())
//! ```
//!
//! Nothing here prints. Data, models, forecasts and evaluations each keep their warnings, so look at those.

mod data;
mod evaluation;
mod forecast;
mod model;
pub mod models;
mod reporter;
mod session;

use std::path::Path;

pub use data::Data;
pub use evaluation::Evaluation;
pub use forecast::Forecast;
pub use model::Model;
pub use pfnn_assimilate as assimilate;
pub use pfnn_chaos::{self as chaos, Answer, Diagnosis, Sweeping};
pub use pfnn_core::{
    self as core, Cancel, Dynamics, Error, Layout, Result, Seed, System, Trajectories, settings::Overrides,
};
pub use pfnn_equations as equations;
pub use pfnn_eval as eval;
pub use pfnn_io::{self as io, ReadOptions, ReadSettings};
pub use pfnn_learn::{self as learn, Progress};
pub use pfnn_nn as nn;
pub use pfnn_results::{self as results, Verdict};
pub use pfnn_stats as stats;
pub use pfnn_systems as systems;
pub use pfnn_workflow::{
    self as workflow, Comparing, Comparison, Denoised, Forecasting, Learning, ModelKind, ParameterSweep,
    Registry, Swept, SystemKind, TrainingRun,
};
pub use session::Session;

/// Reads a text, NumPy, HDF5, NetCDF or MAT file. [`Data::open`] takes further options and several files.
pub fn read(path: impl AsRef<Path>) -> Result<Data> {
    Data::open(&[path], &ReadOptions::default())
}

/// [`read`], with only these `columns` of a table.
pub fn read_columns(path: impl AsRef<Path>, columns: &[&str]) -> Result<Data> {
    let columns = columns.iter().map(|&name| name.into()).collect();
    Data::open(&[path], &ReadOptions { columns, ..ReadOptions::default() })
}

/// Fits the named `model`, such as `pfnn-plus`, `equations` or `auto`, on the CPU; see [`Session::train`].
pub fn train(data: &Data, model: &str) -> Result<Model> {
    Session::default().train(data, model)
}

/// Fits a model with typed `settings` from [`models`]; see [`Session::train_with`].
pub fn train_with(data: &Data, settings: impl nn::Fit + serde::Serialize + 'static) -> Result<Model> {
    Session::default().train_with(data, settings)
}

/// Says whether `data` is chaotic; see [`Session::diagnose`].
pub fn diagnose(data: &Data) -> Result<Diagnosis> {
    Session::default().diagnose(data)
}

/// Reads a model that [`Model::save`] or the `pfnn` command wrote.
pub fn load(path: impl AsRef<Path>) -> Result<Model> {
    Session::default().load(path)
}
