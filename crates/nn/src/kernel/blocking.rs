//! Cutting a matrix product into blocks that fit the caches.

use pulp::Simd;

use super::view::LINE;

/// The most rows that meet one panel before the next: a block of the left factor fits the second cache.
pub(super) const ROW_BLOCK: usize = 144;

/// The most terms that are summed before a tile is stored. A strip of the right factor then fills two thirds of this
/// machine's first cache, and the rows of the left one pass through the rest. The sums do not depend on it.
#[inline(always)]
pub(super) fn depth_block<S: Simd>() -> usize {
    // A virtual machine may report no cache, or an absurd one.
    let first_cache = gemm_common::cache::CACHE_INFO[0].cache_bytes.clamp(32 << 10, 128 << 10);
    let strip_lines = if S::REGISTER_COUNT >= 32 { 4 * S::F32_LANES / LINE } else { 1 };
    2 * first_cache / (3 * strip_lines.max(1) * size_of::<[f32; LINE]>())
}

/// `0..len` cut into the fewest nearly equal blocks of at most `most`, as (start, length).
#[inline(always)]
pub(super) fn blocks(len: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let size = if len <= most { len } else { len.div_ceil(len.div_ceil(most)) };
    std::iter::successors(Some(0), move |start| Some(start + size).filter(|&next| next < len))
        .map(move |start| (start, size.min(len - start)))
}
