use pfnn_core::{Trajectories, simd::dot};
use pfnn_nn::Phase;
use serde::{Deserialize, Serialize};

/// How many frames of each trajectory train the contraction rather than the invariant operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    rename_all = "lowercase",
    expecting = "expected a number of frames, \"auto\", \"relaxation\" or \"drift\""
)]
#[non_exhaustive]
pub enum Transient {
    /// `Relaxation` for data from our solvers, else `Drift`, because the formula depends on the units.
    Auto,
    /// The paper's relaxation time c·ln(‖x₀‖/ε), read as a time. An unknown dt counts as 1.
    Relaxation,
    /// Until the statistics stop drifting; see [`pfnn_stats::settling_time`].
    Drift,
    /// This many. With 0 there is one operator.
    #[serde(untagged)]
    Frames(usize),
}

/// The paper's c and ε.
pub(crate) const RELAXATION: (f64, f64) = (5.0, 0.01);

impl Transient {
    /// The number of frames for `data`, at most half its longest trajectory.
    pub(crate) fn frames(self, data: &Trajectories, (c, epsilon): (f64, f64)) -> usize {
        let frames = match self {
            Self::Frames(frames) => frames,
            Self::Auto if data.provenance.is_none() => pfnn_stats::settling_time(data),
            Self::Drift => pfnn_stats::settling_time(data),
            Self::Auto | Self::Relaxation => {
                let norms = (0..data.count())
                    .map(|index| data.window(index, 0..1))
                    .map(|first| dot(first, first).sqrt());
                let time = c * (pfnn_stats::Spread::of(norms).mean / epsilon).ln();
                (time / data.dt.unwrap_or(1.0)).ceil() as usize
            }
        };
        frames.min(data.lengths().max().unwrap_or(0) / 2)
    }
}

/// The index of the invariant phase in [`phases`], and of G_m among the operators.
pub(crate) const INVARIANT: usize = 0;
/// The index of the contraction phase, and of G_c.
pub(crate) const CONTRACTION: usize = 1;

/// The contraction's usual share of the batches.
pub(crate) const SHARE: f64 = 0.25;

/// The training phases for a `transient` of this many frames, which gets `share` of the batches.
pub(crate) fn phases(transient: usize, share: f64, favour_early: bool) -> Vec<Phase> {
    let mut phases = vec![Phase { frames: transient..usize::MAX, share: 1.0 - share, favour_early: false }];
    phases.extend((transient > 0).then_some(Phase { frames: 0..transient, share, favour_early }));
    phases
}

#[cfg(test)]
mod tests {
    use pfnn_core::Layout;

    use super::*;

    #[test]
    fn the_relaxation_time_is_a_time_and_stays_within_half_a_trajectory() {
        let constant = |frames| {
            Trajectories::new(Layout::unnamed(vec![], 2), vec![[3.0, 4.0].repeat(frames)], Some(0.1)).unwrap()
        };
        // 5 ln(5 / 0.01) = 31.07
        assert_eq!(Transient::Relaxation.frames(&constant(1000), RELAXATION), 311);
        assert_eq!(Transient::Relaxation.frames(&constant(100), RELAXATION), 50);
        assert_eq!(Transient::Auto.frames(&constant(1000), RELAXATION), 0);
    }
}
