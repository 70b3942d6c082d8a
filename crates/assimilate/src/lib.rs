//! An ensemble Kalman filter and smoother for any [`Dynamics`](pfnn_core::Dynamics), solver or model.
//!
//! A *record* is [`Trajectories`](pfnn_core::Trajectories) of noisy measurements, with NaN where a value is missing.
//! A [`Filter`] follows it with an ensemble of states. It gives the states to forecast from, the smoothed record,
//! and a likelihood by which it can [estimate](Filter::tuned) the noise.
//!
//! ```
//! use pfnn_assimilate::Filter;
//! use pfnn_core::{Dynamics, Seed, System, Trajectories, simulate};
//!
//! let system = pfnn_systems::Lorenz63::default().build()?;
//! let truth = simulate(&system, system.initial_states(1, Seed(0))?, 500)?.into_series().remove(0);
//! let mut random = Seed(1).random();
//! let noisy = truth.iter().map(|value| value + random.normal()).collect();
//! let record = Trajectories::new(system.layout().clone(), vec![noisy], system.dt())?;
//!
//! let filter = Filter::new(system.layout(), vec![1.0; 3], vec![0.01; 3]);
//! let smoothed = filter.smooth(&system, &record)?.means.into_series().remove(0);
//! let squares: f64 = smoothed.iter().zip(&truth).map(|(a, b)| (a - b).powi(2)).sum();
//! assert!((squares / truth.len() as f64).sqrt() < 0.3);
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod ensemble;
mod filter;
mod filtered;
mod neighbours;
mod pass;
mod record;
mod settings;
mod tuning;

pub use filter::Smoothed;
pub use filtered::Filtered;
pub use record::{has_gaps, interpolated, roughness};
pub use settings::Filter;
pub use tuning::Tuning;
