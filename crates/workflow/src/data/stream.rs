//! A file that is too large for memory, as blocks that each sample all of it.

use std::ops::Range;

use pfnn_core::{Blocks, Error, Result, Seed, Split, Start, Trajectories};
use pfnn_io::{Loaded, Store};

/// A block holds at least this many pieces, unless those would be shorter than [`SHORTEST_PIECE`].
const FEWEST_PIECES: usize = 4;
const SHORTEST_PIECE: usize = 32;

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
    /// The frames at the start of each trajectory that no piece has.
    skipped: usize,
}

impl Dealt<'_> {
    fn piece(&self, number: usize) -> (usize, Range<usize>) {
        let Stream { store, parts, .. } = self.stream;
        let frames = |part: usize| self.skipped + part * (store.frames() - self.skipped) / parts;
        (number / parts, frames(number % parts)..frames(number % parts + 1))
    }

    pub fn load(&self, block: usize) -> Result<Loaded> {
        let pieces = self.pieces.clone().skip(block).step_by(self.blocks).map(|number| self.piece(number));
        self.stream.store.read(&pieces.collect::<Vec<_>>())
    }

    /// Without the first `frames` of each trajectory, of which it keeps at least half.
    pub fn skipping(self, frames: usize) -> Self {
        Self { skipped: frames.min(self.stream.store.frames() / 2), ..self }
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
        let parts = store.frames().div_ceil((frames / FEWEST_PIECES).max(SHORTEST_PIECE));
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
        let is_mixing = |&blocks: &usize| num_integer::gcd(blocks, self.parts) == 1;
        let least = pieces.len().div_ceil(per_block);
        let blocks = (least..=pieces.len()).take(3).find(is_mixing).unwrap_or(least);
        Dealt { stream: self, pieces, blocks, skipped: 0 }
    }

    pub(crate) fn whole(&self) -> Dealt<'_> {
        self.deal(0..self.store.trajectories() * self.parts, self.per_block)
    }

    /// The training blocks, and the first of them with an even sample of the last `share` of the file.
    /// Each trajectory's first `skipped` frames are left out.
    pub(crate) fn split(&self, share: f64, skipped: usize) -> Result<(Dealt<'_>, Split)> {
        pfnn_core::settings::within("validation share", share, 0.001..=0.9)?;
        let count = self.store.trajectories() * self.parts;
        if count < 2 {
            return Err(Error::Data(
                "the file has too few frames to be streamed; raise option `memory`".into(),
            ));
        }
        let seam = count - ((count as f64 * share).round() as usize).clamp(1, count - 1);
        let train = self.deal(0..seam, self.per_block).skipping(skipped);
        let held_out = self.deal(seam..count, self.per_block.div_ceil(2)).skipping(skipped);
        let validation_start = if self.is_cut() { Start::Warm } else { Start::Cold };
        let split = Split { train: train.read(0)?, validation: held_out.read(0)?, validation_start };
        Ok((train, split))
    }

    /// Reads the whole file in order, and returns its [fingerprint](Trajectories::fingerprint) and the number of
    /// frames that are usable. Fails where it holds what cannot be learned from.
    pub(crate) fn survey(&self) -> Result<(u64, usize)> {
        let whole = self.whole();
        let mut hash = Seed(0);
        let mut frames = 0;
        let read = |pieces: &[_]| {
            let loaded = self.store.read(pieces)?;
            // Pieces may lie wholly within a gap.
            let is_gap = loaded.data.frames().all(|frame| frame.iter().any(|value| value.is_nan()));
            if is_gap { Ok(loaded.data.select(|_, _| 0..0)) } else { loaded.usable().map(|()| loaded.data) }
        };
        for first in whole.pieces.clone().step_by(self.per_block) {
            let pieces = Vec::from_iter(
                (first..whole.pieces.end).take(self.per_block).map(|number| whole.piece(number)),
            );
            let located = |error| {
                let fault =
                    pieces.iter().find_map(|piece| Some((piece, read(std::slice::from_ref(piece)).err()?)));
                fault.map_or(error, |((trajectory, frames), error)| {
                    Error::Data(format!(
                        "in the piece that begins at frame {} of trajectory {trajectory}: {error}",
                        frames.start
                    ))
                })
            };
            let data = read(&pieces).map_err(located)?;
            hash = hash.absorb(data.series().iter().flatten().copied());
            frames += data.total_frames();
        }
        Ok((hash.0, frames))
    }

    /// The last unbroken piece of every trajectory, with at least `frames` if it has them. Missing values at the end
    /// are passed over, as far as a block reaches.
    pub(crate) fn endings(&self, frames: usize) -> Result<Loaded> {
        let count = self.store.trajectories();
        let len = self.store.frames();
        let widest = (self.per_block * len / self.parts / count).min(len);
        let mut window = frames;
        loop {
            let ends = self.store.read(&Vec::from_iter(
                (0..count).map(|trajectory| (trajectory, len.saturating_sub(window)..len)),
            ));
            let ends = ends.and_then(|ends| ends.usable().map(|()| ends.last_pieces()));
            let suffices =
                |ends: &Loaded| ends.data.count() == count && ends.data.lengths().all(|len| len >= frames);
            if window >= widest || ends.as_ref().is_ok_and(suffices) {
                return ends;
            }
            window = widest.min(16 * window);
        }
    }
}
