//! Statistics for judging a surrogate: short-term [`ForecastErrors`], distances between long-term
//! distributions ([`Densities`], [`Mmd`]), spectra and correlations, Lyapunov exponents, and the [`Sensitivity`] of training.
//!
//! Everything is a function of [`Trajectories`](pfnn_core::Trajectories) or of
//! [`Dynamics`](pfnn_core::Dynamics), so solvers and models are measured by the same code.
//!
//! ```
//! use pfnn_core::{Seed, System};
//! use pfnn_stats::Lyapunov;
//!
//! let system = pfnn_systems::Lorenz63::default().build()?;
//! let starts = system.initial_states(4, Seed(0))?;
//! let spectrum = Lyapunov { count: 3, steps: 5000, ..Lyapunov::default() }.measure(&system, &starts, Seed(1))?;
//! assert!((spectrum.exponents.iter().sum::<f64>() + 41.0 / 3.0).abs() < 0.01);
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod breaks;
mod correlation;
mod delays;
mod density;
mod ensemble;
mod field;
mod forecast;
mod kernel;
mod lyapunov;
mod pca;
mod power;
mod scales;
mod settling;
mod spacing;
mod spread;
mod stability;
mod step_errors;

pub use breaks::{Break, breaks};
pub use correlation::{autocorrelation, spatial_correlation};
pub use delays::{delay_count, filtered_delay_count, linear_delay_count};
pub use density::{Densities, Kde};
pub use ensemble::EnsembleScores;
pub use field::{energy_spectrum, mean_square_by_mode, turbulent_kinetic_energy};
pub use forecast::{ForecastErrors, Starts, VALID_ERROR};
pub use kernel::Mmd;
pub use lyapunov::{Lyapunov, Spectrum, kaplan_yorke};
pub use pca::PrincipalComponents;
pub use power::{power_spectrum, spectrum_error};
pub use scales::Scales;
pub use settling::settling_time;
pub use spacing::widest_spacing;
pub use spread::Spread;
pub use stability::{LossSeries, Mixing, Sensitivity};
pub use step_errors::StepErrors;
