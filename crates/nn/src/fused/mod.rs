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

pub(crate) use operation::{Workspace, mean_squares};
pub use runner::Packed;

/// Rows that a chunk aims for.
const CHUNK_ROWS: usize = 144;

/// Samples in a chunk, when each has `sites` rows.
fn chunk_samples(sites: usize) -> usize {
    (CHUNK_ROWS / sites.max(1)).max(1)
}
