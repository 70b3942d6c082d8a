//! What solvers, models and statistics share: [`Trajectories`] on a [`Layout`], the [`Dynamics`]
//! trait, one [`roll_out`], and [`Seed`]s.
//!
//! Values cross crate boundaries as flat `f64` slices in row-major order. A *frame* is what is
//! observed at one time: grid axes first, variables last.
//!
//! ```
//! use pfnn_core::{Layout, Split, Trajectories};
//!
//! let circle = (0..100).flat_map(|step| <[f64; 2]>::from((0.1 * step as f64).sin_cos())).collect();
//! let data = Trajectories::new(Layout::new(vec![], &["x", "y"]), vec![circle], Some(0.1))?;
//! assert_eq!(Split::new(&data, 0.2)?.validation.total_frames(), 20);
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod angle;
mod bounds;
mod cancel;
mod dynamics;
mod error;
mod held;
mod jacobian;
mod layout;
mod memory;
pub mod options;
mod rollout;
mod seed;
pub mod settings;
pub mod simd;
mod split;
mod steering;
mod trajectories;

pub use angle::Angle;
pub use bounds::Bounds;
pub use cancel::Cancel;
pub use dynamics::{Dynamics, Group, Precision, Start, States, System, VALUES_PER_CALL};
pub use error::{Error, Result};
pub use held::{Held, held_values};
pub use jacobian::{Jacobian, JacobianForm, JacobianTable};
pub use layout::{Axis, Layout};
pub use memory::check_memory;
pub use rollout::{
    Outcome, Rollout, roll_out, roll_out_streamed, roll_out_streamed_within, roll_out_within, simulate,
    solver_diverged,
};
pub use seed::{Random, Seed};
pub use split::{Blocks, Split};
pub use steering::{Inputs, Steering};
pub use trajectories::{MAX_VALUES, Provenance, Trajectories, checked_values, extremes};
