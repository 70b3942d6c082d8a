//! Forecasts by least squares, cross-validated.

use nalgebra::DMatrix;

use super::Task;

const SAMPLES: usize = 4000;
/// Each of so many consecutive parts is forecast by a fit to the others.
const FOLDS: usize = 4;
const MOST_FEATURES: usize = 128;
/// As a share of the samples. It only keeps exact data from making the equations singular.
const RIDGE: f64 = 1e-10;

/// For each window of up to [`MOST_FEATURES`] values, the mean RMS error of a forecast.
pub(super) fn errors(task: &Task) -> Vec<f64> {
    let Task { values, width, .. } = task;
    let moments = task.spread(SAMPLES);
    let count = moments.len();
    let windows: Vec<usize> =
        (0..=task.powers).map(|power| width << power).filter(|&len| len <= MOST_FEATURES).collect();
    let offsets = task.targets();
    // The newest values come first, so that a shorter window is the first columns of a longer one.
    let longest = windows.last().copied().unwrap_or(0);
    let features = DMatrix::from_fn(count, longest, |row, col| values[moments[row] * width - 1 - col]);
    let targets =
        DMatrix::from_fn(count, offsets.len(), |row, col| values[moments[row] * width + offsets[col]]);
    let all_gram = features.transpose() * &features;
    let all_cross = features.transpose() * &targets;

    let mut errors = vec![0.0; windows.len()];
    for fold in 0..FOLDS {
        let rows = fold * count / FOLDS..(fold + 1) * count / FOLDS;
        let features = features.rows_range(rows.clone());
        let targets = targets.rows_range(rows);
        let ridge = DMatrix::identity(longest, longest) * (RIDGE * count as f64);
        let gram = &all_gram - features.transpose() * features + ridge;
        let cross = &all_cross - features.transpose() * targets;
        for (error, &len) in errors.iter_mut().zip(&windows) {
            let Some(factor) = gram.view((0, 0), (len, len)).into_owned().cholesky() else {
                *error = f64::NAN;
                continue;
            };
            let misses = features.columns(0, len) * factor.solve(&cross.rows(0, len)) - targets;
            let norms: f64 = misses.row_iter().map(|row| row.norm()).sum();
            *error += norms / (offsets.len() as f64).sqrt() / count as f64;
        }
    }
    errors
}
