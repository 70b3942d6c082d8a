//! The unit is the whole comparison of two samples, from the raw frames.

use std::hint::black_box;

use pfnn_core::{Result, Seed};
use pfnn_stats::{Densities, Mmd};

use crate::{Workload, timed};

const DIMENSION: usize = 128;

type Compare = fn(&[&[f64]], &[&[f64]]) -> Result<f64>;

fn statistic(name: &str, count: usize, compare: Compare) -> Workload {
    Workload::new(format!("statistic/{name}/{count}x{DIMENSION}"), None, move || {
        let samples = [0, 1].map(|seed| Seed(seed).random().normals(count * DIMENSION));
        timed(1, move || {
            let [truth, model] =
                samples.each_ref().map(|values| values.chunks(DIMENSION).collect::<Vec<_>>());
            black_box(compare(&truth, &model)?);
            Ok(())
        })
    })
}

pub fn workloads() -> Vec<Workload> {
    vec![
        statistic("kld", 110_000, |truth, model| {
            Ok(Densities::new(truth, 3, false)?.divergences(model)?.iter().sum())
        }),
        statistic("mmd", 2000, |truth, model| Mmd::new(truth, None)?.squared(model)),
    ]
}
