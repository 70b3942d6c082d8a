//! Scores of any [`Dynamics`](pfnn_core::Dynamics) against true trajectories, without Candle.
//!
//! A [`Benchmark`] gives the errors of forecasts and the statistics of long roll-outs, as far as a [`Protocol`]
//! asks. [`Exponents`] measures Lyapunov exponents, and [`calibrate`] finds how far a model can be trusted.
//!
//! ```
//! use pfnn_core::{Seed, System, simulate};
//! use pfnn_eval::{Benchmark, Protocol};
//! use pfnn_learn::Reference;
//!
//! let system = pfnn_systems::Lorenz63::default().build()?;
//! let truth = simulate(&system, system.initial_states(4, Seed(0))?, 1000)?;
//! let protocol = Protocol { rollouts: 4, lyapunov_steps: 0, ..Protocol::for_layout(truth.layout()) };
//! let benchmark = Benchmark::new(&truth, None, 1, &protocol)?;
//! assert!(benchmark.score(&system)?.get("rmse_std") < 1e-9);
//! assert!(benchmark.score(&Reference::persistence(&truth))?.get("rmse_std") > 0.1);
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod benchmark;
mod calibration;
mod exponents;
mod observables;
mod protocol;

pub use benchmark::{Benchmark, training_scores};
pub use calibration::{calibrate, measure_horizon};
pub use exponents::Exponents;
pub use observables::Observables;
pub use protocol::Protocol;
