//! The Poincaré Flow Neural Network (Cheng et al., *Learning Chaos in a Linear Way*, ICLR 2025).
//!
//! An encoder E maps the state to a latent vector, a linear operator advances that, and a decoder D maps
//! it back. The operator is a contraction G_c during the transient, and norm-preserving, G_m, on the
//! attractor. [`Pfnn`] is the published form; [`PfnnPlus`] has exact operators and shares its weights
//! across a grid. Both give a [`Surrogate`].
//!
//! ```
//! use pfnn_core::{Seed, Split, System, roll_out, simulate};
//! use pfnn_model::PfnnPlus;
//! use pfnn_nn::{Context, Fit};
//!
//! let system = pfnn_systems::Lorenz63::default().build()?;
//! let data = simulate(&system, system.initial_states(10, Seed(0))?, 500)?;
//! let mut settings = PfnnPlus { noise: Some(0.0), ..PfnnPlus::default() };
//! settings.training.steps = 200;
//! let model = settings.fit(&Split::new(&data, 0.1)?, &Context::quiet(Seed(0)))?.model;
//! let forecast = roll_out(&*model, &mut model.lift(&data.endings(1)?)?, 20, f64::INFINITY)?;
//! assert_eq!(forecast.frames.total_frames(), 10 * 20);
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod anchored;
mod block;
mod dense;
mod network;
mod objective;
mod paper;
mod penalties;
mod plus;
mod published;
mod surrogate;
mod transformer;
mod transient;

#[cfg(test)]
mod gradient_tests;

pub use paper::PaperPfnn;
pub use plus::PfnnPlus;
pub use published::Pfnn;
pub use surrogate::Surrogate;
pub use transient::Transient;
