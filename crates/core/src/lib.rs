//! What solvers, models and statistics share: [`Trajectories`] on a [`Layout`], the [`Dynamics`]
//! trait, one [`roll_out`], and [`Seed`]s.
//!
//! Values cross crate boundaries as flat `f64` slices in row-major order. A *frame* is what is
//! observed at one time: grid axes first, variables last.

mod dynamics;
mod error;
mod layout;
mod rollout;
mod seed;
pub mod settings;
pub mod simd;
mod split;
mod trajectories;

pub use dynamics::{Dynamics, Group, Precision, Start, States, System};
pub use error::{Error, Result};
pub use layout::{Axis, Layout};
pub use rollout::{Outcome, Rollout, roll_out, roll_out_streamed, simulate};
pub use seed::{Random, Seed};
pub use split::Split;
pub use trajectories::{MAX_VALUES, Provenance, Trajectories, checked_values};
