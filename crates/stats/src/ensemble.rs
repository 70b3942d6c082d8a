//! Whether ensemble forecasts are sharp, and honest about their errors.

use pfnn_core::{Error, Result, Trajectories};

use crate::Spread;

/// The scores of ensemble forecasts, over all their values. Each variable counts in its own deviations.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EnsembleScores {
    /// The continuous ranked probability score, in the fair form that does not depend on the ensemble's size. For
    /// members that all agree, it is their mean absolute error.
    pub crps: f64,
    /// The share of the true values that lie between the least and the greatest member.
    pub coverage: f64,
    /// The members' RMS spread over the RMS error of their mean. It is 1 if the truth is like another member.
    pub spread_ratio: f64,
}

impl EnsembleScores {
    /// The size at which the [coverage](Self::coverage) should be 90%.
    pub const MEMBERS: usize = 19;

    /// Compares each of `members` with `truth`, which may have NaN where it is not known. A variable whose entry of
    /// `deviations` is 0 is not scored.
    pub fn of(members: &[Trajectories], truth: &Trajectories, deviations: &[f64]) -> Result<Self> {
        let layout = truth.layout();
        let is_like_truth = |member: &Trajectories| {
            member.frame_len() == truth.frame_len() && member.lengths().eq(truth.lengths())
        };
        if members.len() < 2 || !members.iter().all(is_like_truth) || deviations.len() < layout.channels() {
            return Err(Error::shape("members", "two or more, of the shape of the truth", "others"));
        }
        let size = members.len() as f64;
        let [mut count, mut crps, mut inside, mut variance, mut squared_error] = [0.0; 5];
        for (trajectory, values) in truth.series().iter().enumerate() {
            for (index, &value) in values.iter().enumerate() {
                let deviation = deviations[index % layout.channels()];
                let is_masked = layout.masked.binary_search(&(index % layout.frame_len())).is_ok();
                if value.is_nan() || deviation == 0.0 || is_masked {
                    continue;
                }
                let error = |member: &Trajectories| {
                    (layout.near(index, member.series()[trajectory][index], value) - value) / deviation
                };
                let mut errors: Vec<_> = members.iter().map(error).collect();
                errors.sort_by(f64::total_cmp);
                let spread = Spread::of(errors.iter().copied());
                count += 1.0;
                crps += fair_crps(&errors);
                inside += f64::from(errors[0] <= 0.0 && 0.0 <= errors[errors.len() - 1]);
                variance +=
                    errors.iter().map(|error| (error - spread.mean).powi(2)).sum::<f64>() / (size - 1.0);
                squared_error += spread.mean.powi(2);
            }
        }
        // The mean of a few members has an error of its own.
        let spread_ratio = ((size + 1.0) / size * variance / squared_error).sqrt();
        Ok(Self { crps: crps / count, coverage: inside / count, spread_ratio })
    }
}

/// The mean size of the `sorted` errors, less half the mean distance between two of them.
fn fair_crps(sorted: &[f64]) -> f64 {
    let size = sorted.len() as f64;
    let mean_size = sorted.iter().map(|error| error.abs()).sum::<f64>() / size;
    // Each is the greater in as many pairs as there are before it, and the lesser in the rest.
    let weighted = sorted.iter().enumerate().map(|(rank, error)| (2.0 * rank as f64 + 1.0 - size) * error);
    mean_size - weighted.sum::<f64>() / (size * (size - 1.0))
}
