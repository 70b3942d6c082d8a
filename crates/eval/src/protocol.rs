use pfnn_core::{Layout, Result, settings};
use serde::{Deserialize, Serialize};

/// How much is measured. Lengths shrink to what the data allows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Protocol {
    /// Frames at the start of each trajectory that are not on the attractor; estimated by default.
    pub transient: Option<usize>,
    /// Forecasts that the short-term errors average over.
    pub starts: usize,
    /// Their length, which caps `valid_time`.
    pub lead: usize,
    /// The steps that `rmse_std` spans.
    pub horizon: usize,
    /// Roll-outs that give the long-term statistics.
    pub rollouts: usize,
    /// Their length.
    pub rollout_steps: usize,
    /// Further roll-outs that count only towards `bounded_fraction` and `guard_rate`.
    pub endurance_rollouts: usize,
    /// Their length; 0 for none.
    pub endurance_steps: usize,
    /// Orbits for `lyapunov_max`.
    pub lyapunov_orbits: usize,
    /// Their length; 0 to skip it.
    pub lyapunov_steps: usize,
    /// Steps between re-orthonormalisations.
    pub lyapunov_interval: usize,
    /// Exponents in the spectrum behind `kaplan_yorke`; 0 to skip it.
    pub spectrum_count: usize,
    /// The length of its orbit.
    pub spectrum_steps: usize,
    /// Steps for which orbits from the initial states are followed onto the attractor; 0 to skip that.
    pub approach_steps: usize,
    /// Whether `kld` uses kernel PCA.
    pub kernel_pca: bool,
    /// Whether the field is a plane vorticity; by default, if its variable is called `vorticity`.
    pub vorticity: Option<bool>,
}

impl Protocol {
    /// The default of [`Self::horizon`].
    pub const USUAL_HORIZON: usize = 10;

    /// The default for frames of `layout`. States of more than 1,024 values get fewer and shorter roll-outs.
    pub fn for_layout(layout: &Layout) -> Self {
        let usual = Self {
            transient: None,
            starts: 200,
            lead: 1000,
            horizon: Self::USUAL_HORIZON,
            rollouts: 50,
            rollout_steps: 1000,
            endurance_rollouts: 4,
            endurance_steps: 0,
            lyapunov_orbits: 8,
            lyapunov_steps: 5000,
            lyapunov_interval: 1,
            spectrum_count: 64,
            spectrum_steps: 2000,
            approach_steps: 0,
            kernel_pca: false,
            vorticity: None,
        };
        match layout.frame_len() {
            ..=1024 => usual,
            _ => Self {
                starts: 50,
                lead: 100,
                rollouts: 10,
                rollout_steps: 500,
                lyapunov_orbits: 4,
                lyapunov_steps: 300,
                spectrum_count: 0,
                ..usual
            },
        }
    }

    /// The same forecasts and statistics, without the endurance roll-outs and the spectrum, and with orbits
    /// for `lyapunov_max` that are a quarter as long. Frames of up to three values keep three exponents.
    pub fn brief(&self, layout: &Layout) -> Self {
        Self {
            endurance_steps: 0,
            spectrum_count: if layout.frame_len() <= 3 { self.spectrum_count.min(3) } else { 0 },
            lyapunov_steps: self.lyapunov_steps.div_ceil(4),
            ..*self
        }
    }

    /// The least that still exercises every metric of a model.
    pub fn minimal(&self) -> Self {
        Self {
            transient: Some(20),
            starts: 2,
            lead: 10,
            rollouts: 2,
            rollout_steps: 10,
            endurance_steps: 0,
            lyapunov_steps: 0,
            spectrum_count: 0,
            ..*self
        }
    }

    /// About how many steps of one member the forecasts and roll-outs take, and how many the exponents.
    pub fn steps(&self) -> [f64; 2] {
        let total = |runs: &[(usize, usize)]| {
            runs.iter().map(|&(members, steps)| members as f64 * steps as f64).sum()
        };
        [
            total(&[
                (self.starts, self.lead),
                (self.rollouts, self.rollout_steps),
                (self.endurance_rollouts, self.endurance_steps),
            ]),
            total(&[
                (2 * self.lyapunov_orbits, self.lyapunov_steps),
                (self.spectrum_count, self.spectrum_steps),
            ]),
        ]
    }

    /// Fails for a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        settings::within("approach_steps", self.approach_steps, 0..=100_000)?;
        [
            ("starts", self.starts),
            ("lead", self.lead),
            ("horizon", self.horizon),
            ("rollouts", self.rollouts),
            ("rollout_steps", self.rollout_steps),
            ("endurance_rollouts", self.endurance_rollouts),
            ("lyapunov_orbits", self.lyapunov_orbits),
            ("lyapunov_interval", self.lyapunov_interval),
        ]
        .into_iter()
        .try_for_each(|(name, value)| settings::within(name, value, 1..=10_000_000))
    }
}
