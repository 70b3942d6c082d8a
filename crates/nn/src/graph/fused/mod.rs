//! A whole graph as one CPU operation.
//!
//! Samples are independent, so a batch is cut into one shard for each thread, and a shard into chunks
//! that pass through all layers while they are in the cache.

mod attention;
mod backward;
mod forward;
mod operation;
mod rows;
mod runner;
mod spatial;
mod weights;

pub(crate) use operation::{SpareWorkspaces, mean_squares};
pub use runner::Packed;
pub(crate) use spatial::{gather, scatter};
