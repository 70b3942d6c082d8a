use pfnn_core::{Error, Layout, Result, settings};
use pfnn_learn::{Abilities, Ability};
use pfnn_nn::{Fit, Training};
use serde::{Deserialize, Serialize};

use crate::{
    transformer,
    transient::{RELAXATION, Transient},
};

/// The largest window for which the sizes are chosen automatically.
const LARGEST_WINDOW: usize = 1024;

/// PFNN as published: a dense auto-encoder, or a transformer on a plane, with free operators and soft constraints.
///
/// Every term of the loss is a root-mean-square error with a weight. The defaults compare decoded
/// predictions, as the authors' code does. The loss printed in the paper is `prediction_weight = 0`,
/// `backward_weight = 0`, `latent_weight = 1` and `latent_backward_weight = 1`; it needs a
/// `reconstruction_weight` well above 1, or the encoder may collapse to a constant.
/// [`PaperPfnn`](crate::PaperPfnn) has two more of the paper's choices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pfnn {
    /// Frames in the state.
    pub delays: usize,
    /// Whether the auto-encoder is the transformer. By default it is on a plane whose sides 8 divides.
    pub transformer: Option<bool>,
    /// Units in each hidden layer. For m inputs the default is the paper's 10m, kept between 64 and the
    /// larger of 512 and 3m. For the transformer, the channels of the first stage: 32 by default.
    pub width: Option<usize>,
    /// The transformer's blocks in each of its three stages.
    pub blocks: [usize; 3],
    /// L. The default is the paper's 4m, kept between 30 and the larger of 512 and m; for the transformer,
    /// an eighth of the grid's points.
    pub latent: Option<usize>,
    /// Whether the auto-encoder starts as the identity.
    pub identity_start: bool,
    /// The length of the contraction phase.
    pub transient: Transient,
    /// c of the relaxation time.
    pub relaxation_c: f64,
    /// ε of the relaxation time.
    pub relaxation_epsilon: f64,
    /// D(Gz) against x'.
    pub prediction_weight: f64,
    /// γ: D(z) against x.
    pub reconstruction_weight: f64,
    /// Gz against z'.
    pub latent_weight: f64,
    /// D(Bz') against x.
    pub backward_weight: f64,
    /// Bz' against z.
    pub latent_backward_weight: f64,
    /// γ₁: the eigenvalues of G_cᵀG_c above 1.
    pub contraction_weight: f64,
    /// γ₂: BG_m and G_mB against the identity.
    pub consistency_weight: f64,
    /// Whether B is G_mᵀ, as the paper defines it, so that consistency makes G_m orthogonal. A free B, as in the
    /// authors' code, only makes it invertible.
    pub tied_backward: bool,
    /// Random vectors for Hutchinson's estimate of the consistency term; 0 computes it exactly.
    pub probes: usize,
    /// Contraction batches between eigendecompositions of G_cᵀG_c; 1 is exact.
    pub projector_every: usize,
    /// The factor on the operators' learning rate.
    pub operator_rate: f64,
    /// Gaussian noise on the inputs, in deviations.
    pub noise: f64,
    /// A roll-out encodes its state afresh every this many steps; 0 is never, as in the paper's Algorithm 1.
    pub reencode_every: usize,
    /// Whether roll-outs replace G_m by the nearest orthogonal matrix.
    pub orthogonalize: bool,
    /// The training loop's settings. Here a `batch` of 0 stands for 128, or for 4 in the transformer.
    #[serde(flatten)]
    pub training: Training,
}

impl Default for Pfnn {
    fn default() -> Self {
        Self {
            delays: 1,
            transformer: None,
            width: None,
            blocks: [2, 3, 3],
            latent: None,
            identity_start: true,
            transient: Transient::Auto,
            relaxation_c: RELAXATION.0,
            relaxation_epsilon: RELAXATION.1,
            prediction_weight: 1.0,
            reconstruction_weight: 1.0,
            latent_weight: 0.0,
            backward_weight: 0.1,
            latent_backward_weight: 0.0,
            contraction_weight: 0.3,
            consistency_weight: 0.5,
            tied_backward: true,
            probes: 0,
            projector_every: 10,
            operator_rate: 1.0,
            noise: 0.0,
            reencode_every: 1,
            orthogonalize: false,
            training: Training { steps: 20_000, batch: 0, ..Training::default() },
        }
    }
}

impl Pfnn {
    pub(crate) fn is_transformer(&self, layout: &Layout) -> bool {
        self.transformer.unwrap_or(transformer::suits(layout))
    }

    /// The hidden and latent sizes.
    pub(crate) fn sizes(&self, layout: &Layout) -> Result<(usize, usize)> {
        if self.is_transformer(layout) {
            return Ok((self.width.unwrap_or(32), self.latent.unwrap_or(layout.sites() / 8)));
        }
        let inputs = self.delays * layout.frame_len();
        if inputs > LARGEST_WINDOW && (self.width.is_none() || self.latent.is_none()) {
            return Err(Error::Unsuitable(format!(
                "the dense `pfnn` suits states of up to {LARGEST_WINDOW} values, not {inputs}; use `pfnn-plus`, or set `width` and `latent`"
            )));
        }
        Ok((
            self.width.unwrap_or((10 * inputs).clamp(64, (3 * inputs).max(512))),
            self.latent.unwrap_or((4 * inputs).clamp(30, inputs.max(512))),
        ))
    }
}

impl Fit for Pfnn {
    fn check(&self) -> Result<()> {
        settings::within("delays", self.delays, 1..=4096)?;
        settings::within("width", self.width.unwrap_or(1), 1..=16_384)?;
        settings::within("latent", self.latent.unwrap_or(1), 1..=4096)?;
        self.blocks.iter().try_for_each(|&blocks| settings::within("blocks", blocks, 0..=32))?;
        settings::positive("operator_rate", self.operator_rate)?;
        settings::positive("relaxation_c", self.relaxation_c)?;
        settings::positive("relaxation_epsilon", self.relaxation_epsilon)?;
        for (name, value) in [
            ("prediction_weight", self.prediction_weight),
            ("reconstruction_weight", self.reconstruction_weight),
            ("latent_weight", self.latent_weight),
            ("backward_weight", self.backward_weight),
            ("latent_backward_weight", self.latent_backward_weight),
            ("contraction_weight", self.contraction_weight),
            ("consistency_weight", self.consistency_weight),
            ("noise", self.noise),
        ] {
            settings::within(name, value, 0.0..=1e6)?;
        }
        settings::positive("prediction_weight + latent_weight", self.prediction_weight + self.latent_weight)?;
        settings::within("probes", self.probes, 0..=4096)?;
        settings::within("projector_every", self.projector_every, 1..=1_000_000)?;
        Training { batch: self.training.batch.max(1), ..self.training.clone() }.check()
    }

    fn abilities(&self) -> Option<Abilities> {
        use Ability::*;
        Some(Abilities::of(&[Delays, Transient, Noise, Steps, Batch]))
    }

    pfnn_nn::fit_by_trainee!();
}
