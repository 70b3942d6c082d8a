//! Solvers for chaotic systems, in `f64`: [`Lorenz63`], [`Lorenz96`], [`Rossler`], [`KuramotoSivashinsky`] and
//! [`Kolmogorov`], and the same integrators for your own [`Ode`] or 1-D [`Pde`].
//!
//! Each preset is a struct of settings whose `build` checks them and gives a [`System`]. Trajectories run
//! in parallel, and a seed gives the same data at any thread count.
//!
//! ```
//! use pfnn_core::{Seed, System, simulate};
//! use pfnn_systems::Lorenz96;
//!
//! let system = Lorenz96 { forcing: 10.0, ..Lorenz96::default() }.build()?;
//! let data = simulate(&system, system.initial_states(4, Seed(0))?, 100)?;
//! assert_eq!((data.count(), data.frame_len()), (4, 40));
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod etdrk4;
mod kolmogorov;
mod ks;
mod lanes;
mod lorenz;
mod ode;
mod pde;
mod rossler;
mod tangent;
mod timing;

pub use etdrk4::{Etdrk4, Semilinear};
pub use kolmogorov::{Kolmogorov, Vorticity};
pub use ks::KuramotoSivashinsky;
pub use lanes::Lanes;
pub use lorenz::{Lorenz63, Lorenz96};
pub use ode::{Ode, VectorField};
pub use pde::Pde;
/// What a user of a solver needs from `pfnn-core`.
pub use pfnn_core::{Dynamics, Layout, Seed, System, Trajectories, simulate};
pub use pfnn_spectral::Complex;
pub use rossler::Rossler;
pub use timing::Timing;
