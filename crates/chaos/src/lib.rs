//! Two questions about a dynamical system. [`Diagnosing`] says whether a measured record is chaotic, and [`Sweeping`]
//! finds the values of a parameter at which a solver or a model changes its behaviour.
//!
//! ```
//! use pfnn_chaos::{Answer, Diagnosing};
//! use pfnn_core::{Layout, Seed, Trajectories};
//!
//! // The logistic map at 3.8, measured with noise. Its exponent is 0.43.
//! let mut random = Seed(0).random();
//! let orbit = std::iter::successors(Some(0.3), |x| Some(3.8 * x * (1.0 - x)));
//! let measured = orbit.take(1000).map(|x| x + 0.01 * random.normal()).collect();
//! let record = Trajectories::new(Layout::new(vec![], &["x"]), vec![measured], None)?;
//!
//! let diagnosis = Diagnosing::new(Seed(0)).run(&record)?;
//! assert_eq!(diagnosis.answer, Answer::Chaotic);
//! assert!(diagnosis.interval[0] < 0.43 && 0.43 < diagnosis.interval[1]);
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod algebra;
mod diagnose;
mod law;
mod orbits;
mod surrogates;
mod sweep;

pub use diagnose::{Answer, Diagnosing, Diagnosis, Fit, Fitter, Nonlinearity, Pattern, Refit};
pub use surrogates::surrogate;
pub use sweep::{Behaviour, Branch, Change, Family, Point, Sweep, Sweeping};
