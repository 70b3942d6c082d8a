//! Forecasts by what followed the moments whose windows are nearest.

use rayon::prelude::*;

use super::Task;

const QUERIES: usize = 400;
const LIBRARY: usize = 6000;
const ANALOGUES: usize = 4;

/// For each window, the mean RMS error of a forecast; NaN if there are too few analogues.
pub(super) fn errors(task: &Task) -> Vec<f64> {
    let Task { values, width, powers, leads, .. } = task;
    let library = task.spread(LIBRARY);
    let targets = task.targets();
    let errors_at = |&query: &usize| {
        // A moment's own neighbours in time would be analogues for free.
        let others = library.iter().filter(|other| other.abs_diff(query) > (1 << powers) + leads);
        let mut distances: Vec<_> = others.map(|&other| (0.0, other)).collect();
        let error = |power: u32| {
            // Each window adds its older half to the distances of the one before.
            let far = 1 << power;
            let part = |moment: usize| &values[(moment - far) * width..(moment - far / 2) * width];
            for (distance, other) in &mut distances {
                *distance += part(query).iter().zip(part(*other)).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
            }
            if distances.len() <= ANALOGUES {
                return f64::NAN;
            }
            let nearest = &*distances.select_nth_unstable_by(ANALOGUES, |a, b| a.0.total_cmp(&b.0)).0;
            let miss = |&offset: &usize| {
                let forecast: f64 = nearest.iter().map(|(_, other)| values[other * width + offset]).sum();
                (forecast / ANALOGUES as f64 - values[query * width + offset]).powi(2)
            };
            (targets.iter().map(miss).sum::<f64>() / targets.len() as f64).sqrt()
        };
        Vec::from_iter((0..=*powers).map(error))
    };
    let by_query: Vec<_> = task.spread(QUERIES).par_iter().map(errors_at).collect();
    let mean =
        |power: usize| by_query.iter().map(|errors| errors[power]).sum::<f64>() / by_query.len() as f64;
    (0..=*powers as usize).map(mean).collect()
}
