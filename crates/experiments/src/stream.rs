//! A file that is too large for memory, as blocks that each sample all of it.

use std::ops::Range;

use pfnn_core::{Blocks, Error, Result, Split, Start, Trajectories};
use pfnn_io::{Loaded, Store};

/// A block holds at least this many pieces, unless those would be shorter than the frames of the second number.
const PIECES: (usize, usize) = (4, 32);

/// A [`Store`] cut into pieces: whole trajectories, or equal parts of long ones.
pub struct Stream {
    store: Store,
    /// The pieces of one trajectory.
    parts: usize,
    /// The pieces of a block.
    per_block: usize,
}

/// Some of a [`Stream`]'s pieces, dealt out in turn to the blocks.
pub(crate) struct Dealt<'a> {
    stream: &'a Stream,
    pieces: Range<usize>,
    blocks: usize,
}

impl Dealt<'_> {
    pub fn load(&self, block: usize) -> Result<Loaded> {
        let Stream { store, parts, .. } = self.stream;
        let frames = |part: usize| part * store.frames() / parts;
        let piece = |piece: usize| (piece / parts, frames(piece % parts)..frames(piece % parts + 1));
        store.read(&Vec::from_iter(self.pieces.clone().skip(block).step_by(self.blocks).map(piece)))
    }
}

impl Blocks for Dealt<'_> {
    fn count(&self) -> usize {
        self.blocks
    }

    fn read(&self, index: usize) -> Result<Trajectories> {
        self.load(index).and_then(|loaded| loaded.usable().map(|()| loaded.data))
    }
}

impl Stream {
    /// With blocks of about so many `values`.
    pub(crate) fn new(store: Store, values: usize) -> Self {
        let frames = (values / store.frame_len()).max(1);
        let parts = store.frames().div_ceil((frames / PIECES.0).max(PIECES.1));
        Self { per_block: (frames / store.frames().div_ceil(parts)).max(1), parts, store }
    }

    /// The file.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Whether its trajectories are cut, so that a piece need not begin at an initial state.
    pub(crate) fn is_cut(&self) -> bool {
        self.parts > 1
    }

    fn deal(&self, pieces: Range<usize>, per_block: usize) -> Dealt<'_> {
        // Otherwise a block would hold the same part of every trajectory.
        let is_mixing = |&blocks: &usize| {
            (2..=blocks).all(|n| !blocks.is_multiple_of(n) || !self.parts.is_multiple_of(n))
        };
        let least = pieces.len().div_ceil(per_block);
        let blocks = (least..=pieces.len()).take(3).find(is_mixing).unwrap_or(least);
        Dealt { stream: self, pieces, blocks }
    }

    pub(crate) fn whole(&self) -> Dealt<'_> {
        self.deal(0..self.store.trajectories() * self.parts, self.per_block)
    }

    /// The training blocks, and the first of them with an even sample of the last `share` of the file.
    pub(crate) fn split(&self, share: f64) -> Result<(Dealt<'_>, Split)> {
        pfnn_core::settings::within("validation share", share, 0.001..=0.9)?;
        let count = self.store.trajectories() * self.parts;
        if count < 2 {
            return Err(Error::Data("the file has too few frames to be streamed; raise --memory".into()));
        }
        let seam = count - ((count as f64 * share).round() as usize).clamp(1, count - 1);
        let (train, held_out) =
            (self.deal(0..seam, self.per_block), self.deal(seam..count, self.per_block.div_ceil(2)));
        let validation_start = if self.is_cut() { Start::Warm } else { Start::Cold };
        let split = Split { train: train.read(0)?, validation: held_out.read(0)?, validation_start };
        Ok((train, split))
    }

    /// The last `frames` of every trajectory.
    pub(crate) fn endings(&self, frames: usize) -> Result<Loaded> {
        let last = self.store.frames().saturating_sub(frames)..self.store.frames();
        self.store.read(&Vec::from_iter(
            (0..self.store.trajectories()).map(|trajectory| (trajectory, last.clone())),
        ))
    }
}
