//! Score operator Newton transport (SCONE; Chandramoorthy, Schäfer and Marzouk, arXiv 2305.09792): a map
//! T that carries N(0, I) to a density ρ in one or two dimensions, found from the score ∇ln ρ.
//!
//! A [`Target`] is a formula, a Gaussian mixture, a table or a set of samples. [`Transport::run`] iterates
//! by the chosen [`Method`], then checks the map against the target. The [`Solution`] always holds the last
//! map, and its [`Outcome`] says whether that can be trusted. Points are flat, in row-major order.
//!
//! ```
//! use pfnn_core::Seed;
//! use pfnn_transport::{Target, Transport};
//!
//! // A double well, ρ ∝ exp(x² - x⁴/4), known by its score alone.
//! let target = Target::from_score([-4.0, 4.0], |x| 2.0 * x - x.powi(3))?;
//! let solution = Transport::default().run(&target)?;
//! assert!(solution.converged(), "{}", solution.outcome);
//! assert!(solution.accuracy.ks < 1e-4);
//! let samples = solution.sample(1000, Seed(0))?;
//! assert!(samples.iter().all(|x| x.abs() < 4.0));
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod accuracy;
mod map;
mod methods;
mod numerics;
mod run;
mod settings;
mod solution;
mod target;

pub use accuracy::Accuracy;
pub use settings::{Method, Transport};
pub use solution::{Outcome, Solution, TracePoint};
pub use target::Target;
