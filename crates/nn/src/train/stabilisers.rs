//! What keeps long roll-outs sound, whatever the network.

use pfnn_core::{Error, Result, settings};
use serde::{Deserialize, Serialize};

use super::batches::Sampling;
use crate::rollout::Constraints;

/// The measures that keep long roll-outs on the attractor. By default all are off; [`Stabilised`](crate::Stabilised)
/// adds them to a network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Stabilisers {
    /// Whether the input noise is chosen by validation roll-outs, each after a short further training. Among settings
    /// by name, this is `noise = "auto"`.
    #[serde(skip)]
    pub noise_search: bool,
    /// The share of the batches that start from an enlarged state, and so teach the network to bring it back.
    pub overshoot: f64,
    /// Whether samples are shifted at random by the grid's symmetries; by default, as the network's kind usually is.
    /// With `true`, a periodic line without a known symmetry is taken to be homogeneous.
    pub shifts: Option<bool>,
    /// Whether roll-outs keep a spatial mean that the data conserves.
    pub conserve_mean: bool,
    /// Whether roll-outs remove Fourier modes that the data never holds.
    pub remove_empty_modes: bool,
    /// Whether roll-outs are held in the data's box, widened by half its range on each side.
    pub guard: bool,
}

impl Stabilisers {
    /// The settings that can be changed after training.
    pub const OF_ROLLOUTS: [&str; 3] = ["conserve_mean", "guard", "remove_empty_modes"];

    /// All of them but the guard, which would hide a roll-out that leaves the attractor.
    pub fn usual() -> Self {
        Self {
            noise_search: true,
            overshoot: 0.02,
            shifts: Some(true),
            conserve_mean: true,
            remove_empty_modes: true,
            guard: false,
        }
    }

    /// Whether any is switched on.
    pub(super) fn any(&self) -> bool {
        Self { shifts: self.shifts.filter(|&is_on| is_on), ..*self } != Self::default()
    }

    /// Fails for a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        settings::within("overshoot", self.overshoot, 0.0..=0.5)
    }

    /// Those of the constraints `found` in the training data that are switched on.
    pub fn active(&self, found: &Constraints) -> Result<Constraints> {
        if found.bounds.is_empty() && (self.conserve_mean || self.remove_empty_modes || self.guard) {
            return Err(Error::Setting(
                "this model's file does not say what its data conserves or how far it reaches; train it again to use `conserve_mean`, `remove_empty_modes` or `guard`".into(),
            ));
        }
        let mut active = found.clone();
        if !self.conserve_mean {
            active.conserved.clear();
        }
        if !self.remove_empty_modes {
            active.band.clear();
        }
        if !self.guard {
            active.bounds.clear();
        }
        Ok(active)
    }

    /// A network's `usual` samples, with these shifts and overshoots.
    pub(super) fn sampling(&self, usual: Sampling) -> Sampling {
        let embedding = match self.shifts {
            Some(true) => usual.embedding.assuming_homogeneity(),
            _ => usual.embedding,
        };
        Sampling {
            embedding,
            shifts: self.shifts.unwrap_or(usual.shifts),
            overshoot: self.overshoot,
            ..usual
        }
    }
}
