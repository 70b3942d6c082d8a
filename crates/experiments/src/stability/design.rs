//! Which examples each run sees.
//!
//! Examples are numbered: the base set, then the replacements for its first, then the held-out ones.

use pfnn_core::{Result, Seed};
use pfnn_results::Scores;
use pfnn_stats::{LossSeries, Spread};

use super::{Stability, loss_scores};

pub(super) struct Run {
    set: Vec<usize>,
    order: Seed,
}

impl Run {
    /// The examples of each step, without end.
    pub fn batches(&self, size: usize) -> impl Iterator<Item = Vec<usize>> {
        let mut random = self.order.random();
        std::iter::repeat(()).flat_map(move |()| {
            let mut epoch = self.set.clone();
            random.shuffle(&mut epoch);
            Vec::from_iter(epoch.chunks(size).map(<[usize]>::to_vec))
        })
    }
}

impl Stability {
    /// The number of examples in all.
    pub(super) fn pool(&self) -> usize {
        self.examples + self.replacements + self.held_out
    }

    /// The neighbours, then the repeats.
    pub(super) fn runs(&self, seed: Seed) -> Vec<Run> {
        let run = |first: usize, order: usize| Run {
            set: std::iter::once(first).chain(1..self.examples).collect(),
            order: seed.derive("order").index(order as u64),
        };
        let neighbours = (0..self.replacements).map(|index| run(self.examples + index, 0));
        neighbours.chain((0..self.repeats).map(|order| run(0, order))).collect()
    }

    /// Whether each example is corrupted: that `share` of each group, and with a greater share the same and more.
    pub(super) fn corrupted(&self, share: f64, seed: Seed) -> Vec<bool> {
        let mut random = seed.derive("corruption").random();
        let group = |size: usize| {
            let mut flags = Vec::from_iter((0..size).map(|rank| (rank as f64 + 0.5) < share * size as f64));
            random.shuffle(&mut flags);
            flags
        };
        [self.examples, self.replacements, self.held_out].into_iter().flat_map(group).collect()
    }

    /// From `losses` by run, record and example.
    pub(super) fn scores(&self, share: f64, runs: &[Run], losses: &[Vec<Vec<f64>>]) -> Result<Scores> {
        let series = |records: &[Vec<f64>], examples: &[usize]| {
            let values = records.iter().flat_map(|record| examples.iter().map(|&example| record[example]));
            LossSeries::new(values.collect(), examples.len())
        };
        let unseen = Vec::from_iter(self.pool() - self.held_out..self.pool());
        let held_out = losses.iter().map(|records| series(records, &unseen)).collect::<Result<Vec<_>>>()?;
        let (neighbours, repeats) = held_out.split_at(self.replacements);
        let gap = |(index, held_out): (usize, &LossSeries)| {
            Ok(held_out.gap(&series(&losses[index], &runs[index].set)?))
        };
        let mut scores = loss_scores(neighbours, repeats)?;
        scores
            .set("gap", Spread::of(neighbours.iter().enumerate().map(gap).collect::<Result<Vec<_>>>()?).mean);
        scores.set("corruption", share);
        Ok(scores)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_differ_in_one_example_repeats_in_their_order_and_corruption_is_nested() {
        let (design, seed) = (Stability::default(), Seed(0));
        let epoch = |run: &Run| Vec::from_iter(run.batches(16).take(4).flatten());
        let runs: Vec<_> = design.runs(seed).iter().map(epoch).collect();
        assert_eq!(runs[0].iter().zip(&runs[9]).filter(|(a, b)| a != b).count(), 1);
        let sorted = |run: &Vec<usize>| Vec::from_iter(std::collections::BTreeSet::from_iter(run.clone()));
        assert!(runs[10] != runs[11] && runs[10..].iter().all(|run| sorted(run) == Vec::from_iter(0..64)));
        let [few, many] = [0.25, 0.5].map(|share| design.corrupted(share, seed));
        assert!(few.iter().zip(&many).all(|(&few, &many)| many || !few));
        assert_eq!(
            [&many[..64], &many[64..74], &many[74..]].map(|group| group.iter().filter(|&&flag| flag).count()),
            [32, 5, 100]
        );
    }
}
