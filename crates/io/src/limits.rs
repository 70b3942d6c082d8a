//! Refusing an array that is too large, before any memory is set aside for it.

use pfnn_core::{Error, Result};

/// The way out for a file that is too large, and whose format cannot be read in parts.
pub(crate) const CONVERT: &str = "convert it to HDF5 or npy, which can be streamed at any size";

/// An array is held as it was stored, and again in the order of trajectories.
const COPIES: usize = 2;

/// What a refusal of too many values advises.
#[derive(Clone, Copy)]
pub(crate) enum Advice {
    /// Another format would not help.
    None,
    /// [`CONVERT`].
    Convert,
}

/// The number of values in an array of this `shape`, if memory can hold it while it is read.
pub(crate) fn checked_values(what: &str, shape: &[usize], advice: Advice) -> Result<usize> {
    let with_copy =
        |count| pfnn_core::check_memory(&format!("reading {what}"), &[COPIES, count]).map(|()| count);
    pfnn_core::checked_values(what, shape).and_then(with_copy).map_err(|error| match advice {
        Advice::None => error,
        Advice::Convert => Error::Data(format!("{error}; {CONVERT}")),
    })
}

/// Deflate packs at most this many bytes into one.
const MOST_COMPRESSION: u64 = 1032;

/// Fails if a file of `bytes` bytes cannot hold an array of this `shape`.
pub(crate) fn check_claim(name: &str, shape: &[usize], bytes: u64) -> Result<()> {
    if shape.iter().fold(1, |count, &size| u64::saturating_mul(count, size as u64))
        > bytes.saturating_mul(MOST_COMPRESSION)
    {
        return Err(Error::Data(format!(
            "`{name}` claims shape {shape:?}, which is more than the file holds"
        )));
    }
    Ok(())
}

/// The number of values in an array of this `shape`, if memory and a file of `bytes` bytes can hold them.
pub(crate) fn checked_claim(name: &str, shape: &[usize], bytes: u64, advice: Advice) -> Result<usize> {
    let count = checked_values(&format!("`{name}`"), shape, advice)?;
    check_claim(name, shape, bytes).map(|()| count)
}
