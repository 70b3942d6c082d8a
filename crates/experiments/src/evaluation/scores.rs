use std::collections::BTreeMap;

use pfnn_io::{Array, hdf5::Group};

/// What was measured of one model.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// Numbers by the names of `docs/metrics.md`. NaN where one is undefined.
    pub metrics: BTreeMap<String, f64>,
    /// Curves, fields and samples.
    pub curves: BTreeMap<String, Array>,
}

impl Scores {
    /// A metric; NaN if it was not measured.
    pub fn get(&self, name: &str) -> f64 {
        self.metrics.get(name).copied().unwrap_or(f64::NAN)
    }

    pub(crate) fn set(&mut self, name: &str, value: f64) {
        self.metrics.insert(name.into(), value);
    }

    pub(crate) fn draw(&mut self, name: &str, curve: impl Into<Array>) {
        self.curves.insert(name.into(), curve.into());
    }

    /// The group `metrics`, with one value for each of `seeds`, and the group `curves` of the first.
    pub fn to_group(seeds: &[&Scores]) -> Group {
        let mut group = Group::default();
        for name in seeds.iter().flat_map(|scores| scores.metrics.keys()) {
            let values: Vec<_> = seeds.iter().map(|scores| scores.get(name)).collect();
            group.group("metrics").datasets.insert(name.clone(), values.into());
        }
        for (name, curve) in seeds
            .iter()
            .take(1)
            .flat_map(|scores| &scores.curves)
            .filter(|(_, curve)| !curve.values.is_empty())
        {
            group.group("curves").datasets.insert(name.clone(), curve.clone().into());
        }
        group
    }

    /// The scores of each seed in a group written by [`Self::to_group`]; at least one.
    pub(crate) fn from_group(group: &Group) -> Vec<Self> {
        let datasets = |name: &str| group.groups.get(name).into_iter().flat_map(|group| &group.datasets);
        let seeds = datasets("metrics").map(|(_, data)| data.array.values.len()).fold(1, usize::max);
        let of_seed = |seed: usize| Self {
            metrics: datasets("metrics")
                .filter_map(|(name, data)| Some((name.clone(), *data.array.values.get(seed)?)))
                .collect(),
            curves: datasets("curves")
                .filter(|_| seed == 0)
                .map(|(name, data)| (name.clone(), data.array.clone()))
                .collect(),
        };
        (0..seeds).map(of_seed).collect()
    }
}
