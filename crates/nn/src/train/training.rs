//! What is minimised, by which rule and on which schedule.

use candle_core::Tensor;
use pfnn_core::{Random, Result, settings};
use serde::{Deserialize, Serialize};

use super::{batches::Batch, checkpoint::Ledger};
use crate::graph::Parameters;

/// The rule that turns gradients into updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// Adam, with β = (0.9, 0.999).
    Adam,
    /// SOAP (Vyas et al., arXiv 2409.11321): Adam, with β = (0.95, 0.99), in the eigenbases of the running
    /// averages of ggᵀ and gᵀg of each matrix.
    Soap,
    /// SGD with momentum μ and weight decay γ: m ← μm + g + γw, then w ← w - ηm.
    Sgd,
    /// Adam with the weight decay added to the gradient, as in PyTorch's `Adam`, which the paper's authors use.
    #[serde(rename = "adam-l2")]
    AdamL2,
}

/// How the learning rate changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Schedule {
    /// A linear rise over the first 5% of the steps, then half a cosine down to zero.
    Cosine,
    /// Halved after each tenth of the steps, as in the paper.
    Halving,
    /// The same at every step.
    Constant,
}

/// The settings of the training loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The number of updates.
    pub steps: usize,
    /// Samples in each.
    pub batch: usize,
    /// The update rule.
    pub optimizer: Method,
    /// The peak learning rate.
    pub learning_rate: f64,
    /// Its course.
    pub schedule: Schedule,
    /// Weight decay: decoupled, or for SGD and `adam-l2` added to the gradient.
    pub weight_decay: f64,
    /// SGD's momentum.
    pub momentum: f64,
    /// SOAP rotates only those sides of a matrix that are at most this long.
    pub soap_max_side: usize,
    /// Steps between updates of SOAP's eigenbases.
    pub soap_refresh: usize,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            steps: 8000,
            batch: 256,
            optimizer: Method::Adam,
            learning_rate: 1e-3,
            schedule: Schedule::Cosine,
            weight_decay: 0.0,
            momentum: 0.9,
            soap_max_side: 640,
            soap_refresh: 40,
        }
    }
}

impl Training {
    /// Fails for a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        settings::within("steps", self.steps, 1..=1_000_000_000)?;
        settings::within("batch", self.batch, 1..=1 << 20)?;
        settings::positive("learning_rate", self.learning_rate)?;
        settings::within("weight_decay", self.weight_decay, 0.0..=10.0)?;
        settings::within("momentum", self.momentum, 0.0..=0.9999)?;
        settings::within("soap_max_side", self.soap_max_side, 0..=8192)?;
        settings::within("soap_refresh", self.soap_refresh, 1..=1_000_000)
    }

    pub(crate) fn rate_at(&self, step: usize) -> f64 {
        const WARM_UP: f64 = 0.05;
        let progress = (step as f64 + 0.5) / self.steps as f64;
        let decayed = (progress - WARM_UP) / (1.0 - WARM_UP);
        let factor = match self.schedule {
            Schedule::Halving => 0.5f64.powf((10.0 * progress).floor()),
            Schedule::Constant => 1.0,
            _ if progress < WARM_UP => progress / WARM_UP,
            Schedule::Cosine => 0.5 + 0.5 * (std::f64::consts::PI * decayed).cos(),
        };
        self.learning_rate * factor
    }
}

/// One named part of a loss.
#[derive(Clone, Debug)]
pub struct Term {
    /// What it measures.
    pub name: &'static str,
    /// Its factor in the total.
    pub weight: f64,
    /// A scalar.
    pub value: Tensor,
}

impl Term {
    /// A term for each entry of the vector `values`, with its name and weight from `labels`.
    pub fn each(values: &Tensor, labels: &[(&'static str, f64)]) -> candle_core::Result<Vec<Term>> {
        let term =
            |(index, &(name, weight)): (usize, _)| Ok(Term { name, weight, value: values.get(index)? });
        labels.iter().enumerate().map(term).collect()
    }

    /// The weighted sum of `terms`.
    pub fn total(terms: &[Term]) -> candle_core::Result<Tensor> {
        let mut weighted = terms.iter().map(|term| &term.value * term.weight);
        let first = weighted.next().ok_or_else(|| candle_core::Error::msg("a loss without terms"))?;
        weighted.fold(first, |sum, term| sum? + term?)
    }
}

/// A network's loss. The loop owns everything else.
pub trait Objective: Send {
    /// What is trained.
    fn parameters(&self) -> &Parameters;

    /// The terms of the loss on `batch`.
    fn terms(&mut self, batch: &Batch, random: &mut Random) -> candle_core::Result<Vec<Term>>;

    /// Saves or restores whatever it remembers from one batch to the next, for checkpoints.
    fn exchange(&mut self, _: &mut Ledger) -> candle_core::Result<()> {
        Ok(())
    }
}
