use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// The root of a tree of independent random streams.
///
/// Each use derives its own stream by label or index, so results depend neither on the order of
/// the work nor on the number of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seed(pub u64);

impl Seed {
    /// The seed of the stream called `label`.
    pub fn derive(self, label: &str) -> Self {
        label.bytes().fold(self, |seed, byte| seed.index(byte.into()))
    }

    /// The seed of the stream numbered `index`.
    pub fn index(self, index: u64) -> Self {
        Self(scramble(scramble(self.0) ^ index))
    }

    /// A seed that depends on every bit of `values`: a hash.
    pub fn absorb(self, values: impl IntoIterator<Item = f64>) -> Self {
        values.into_iter().fold(self, |seed, value| seed.index(value.to_bits()))
    }

    /// A generator that gives the same numbers on every platform.
    pub fn random(self) -> Random {
        Random(Xoshiro256PlusPlus::seed_from_u64(self.0))
    }
}

/// One round of SplitMix64.
fn scramble(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A seeded stream of random numbers.
#[derive(Clone, Debug)]
pub struct Random(Xoshiro256PlusPlus);

impl Random {
    /// Its place in the stream.
    pub fn state(&self) -> [u8; 32] {
        self.0.state()
    }

    /// The stream that goes on from a [`Self::state`].
    pub fn from_state(state: [u8; 32]) -> Self {
        Self(Xoshiro256PlusPlus::from_seed(state))
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }

    /// A draw from N(0, 1).
    #[inline]
    pub fn normal(&mut self) -> f64 {
        self.0.sample(rand_distr::StandardNormal)
    }

    /// `count` draws from N(0, 1).
    pub fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }

    /// A uniform draw between `low` and `high`.
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    /// A uniform draw from `0..count`; 0 if that is empty.
    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count.max(1) as u64) as usize
    }
}
