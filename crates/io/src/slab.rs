//! Rectangular parts of row-major arrays.

use std::ops::Range;

/// A range along each axis.
pub(crate) type Slab = [Range<usize>];

pub(crate) fn shape(slab: &Slab) -> Vec<usize> {
    slab.iter().map(Range::len).collect()
}

/// The unbroken runs of positions that `slab` covers in an array of this `shape`, in rising order.
pub(crate) fn runs<'a>(slab: &'a Slab, shape: &'a [usize]) -> impl Iterator<Item = Range<usize>> + 'a {
    // A run spans the last axis that is cut, and all those after it.
    let cut = slab.iter().zip(shape).rposition(|(range, &size)| range.len() < size).unwrap_or(0);
    let values = |ranges: &Slab| ranges.iter().map(Range::len).product::<usize>();
    let len = values(&slab[cut..]);
    (0..if len == 0 { 0 } else { values(&slab[..cut]) }).map(move |run| {
        let (mut rest, mut start, mut stride) = (run * len, 0, 1);
        for (range, size) in slab.iter().zip(shape).rev() {
            start += (range.start + rest % range.len()) * stride;
            (rest, stride) = (rest / range.len(), stride * size);
        }
        start..start + len
    })
}
