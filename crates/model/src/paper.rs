//! Building and training the published PFNN.

use nalgebra::DMatrix;
use pfnn_core::{Random, Result, Trajectories, settings::Overrides};
use pfnn_learn::Abilities;
use pfnn_nn::{
    Backend, Context, Embedding, Fit, ModelFile, ModelInfo, Parameters, Sampling, Stabilised, Trainable,
    Trainee, Training, Untrained, Weight,
};
use serde::{Deserialize, Serialize};

use crate::{
    dense,
    network::Network,
    objective::{Backward, Loss, TwoPhase},
    penalties::{Penalties, PenaltySettings},
    published::Pfnn,
    surrogate::{Header, RolloutOptions, Surrogate},
    transformer, transient,
};

/// [`Pfnn`] with two more of the paper's choices. With both off, as by default, it is that model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PaperPfnn {
    /// All other settings.
    #[serde(flatten)]
    pub pfnn: Pfnn,
    /// Whether the operators start as random orthogonal matrices, as the authors' do, and not as the identity. They
    /// still leave alone those latent values that an `identity_start` carries the state in.
    pub orthogonal_start: bool,
    /// Whether the terms of the loss have the sizes of the paper's Eq. 8, so that γ₁ and γ₂ are the paper's: each error
    /// is the Euclidean norm of a sample, not its root mean square, and the penalties are not divided by L.
    pub paper_norms: bool,
}

impl From<Pfnn> for PaperPfnn {
    fn from(pfnn: Pfnn) -> Self {
        Self { pfnn, orthogonal_start: false, paper_norms: false }
    }
}

/// The identity on the first `kept` of `size` coordinates, and on the others uniform among the orthogonal matrices.
fn random_orthogonal(size: usize, kept: usize, random: &mut Random) -> DMatrix<f64> {
    let (mut matrix, rest) = (DMatrix::identity(size, size), size - kept);
    if rest > 0 {
        // nalgebra makes the diagonal of R positive, which leaves Q uniform.
        let gaussian = DMatrix::from_vec(rest, rest, random.normals(rest * rest));
        matrix.view_mut((kept, kept), (rest, rest)).copy_from(&gaussian.qr().q());
    }
    matrix
}

impl PaperPfnn {
    /// The untrained network and its backward operator.
    pub(crate) fn network(
        &self,
        info: &ModelInfo,
        transient: usize,
        backend: &Backend,
        random: &mut Random,
    ) -> Result<(Network, Weight)> {
        let Pfnn { delays, blocks, identity_start, tied_backward, operator_rate, .. } = self.pfnn;
        let (width, latent) = self.pfnn.sizes(&info.layout)?;
        let mut parameters = Parameters::new(backend);
        let (embedding, [encoder, decoder], carried) = if self.pfnn.is_transformer(&info.layout) {
            let embedding = Embedding::patched(info, delays, 1)?;
            let shape = transformer::Shape { width, blocks, latent, identity_start };
            let halves = transformer::auto_encoder(&mut parameters, &embedding, &shape, random)?;
            (embedding, halves, if identity_start { latent } else { 0 })
        } else {
            let embedding = Embedding::dense(info, delays)?;
            let (inputs, outputs) = (embedding.window_width(), embedding.frame_width());
            let carried = if identity_start { inputs } else { 0 };
            let mut half = |name, sizes| dense::perceptron(&mut parameters, name, sizes, carried, random);
            let halves =
                [half("encoder", [inputs, width, latent])?, half("decoder", [latent, width, outputs])?];
            (embedding, halves, carried.min(latent))
        };

        let kept = if self.orthogonal_start { carried } else { latent };
        let mut operator = |name, start: &DMatrix<f64>| {
            let operator = parameters.add(name, (latent, latent), |row, col| start[(row, col)]);
            operator.inspect(|&id| parameters.scale_rate(id, operator_rate))
        };
        let start = random_orthogonal(latent, kept, random);
        let invariant = operator("invariant", &start)?;
        let backward = match tied_backward {
            true => Weight::Transposed(invariant),
            false => Weight::Matrix(operator("backward", &start.transpose())?),
        };
        let mut operators = vec![Weight::Matrix(invariant)];
        if transient > 0 {
            operators
                .push(Weight::Matrix(operator("contraction", &random_orthogonal(latent, kept, random))?));
        }
        let network = Network {
            parameters,
            embedding,
            encoder,
            decoder,
            anchored: false,
            latent,
            bypassing: 0,
            operators,
        };
        Ok((network, backward))
    }

    pub(crate) fn objective(&self, network: &Network, backward: Weight) -> Result<TwoPhase> {
        let pfnn = &self.pfnn;
        // The terms are computed as root mean squares, and the penalties divided by L.
        let [frame_len, latent] = match self.paper_norms {
            true => [network.embedding.layout().frame_len(), network.latent].map(|size| size as f64),
            false => [1.0, 1.0],
        };
        let loss = Loss {
            prediction: pfnn.prediction_weight * frame_len.sqrt(),
            reconstruction: pfnn.reconstruction_weight * frame_len.sqrt(),
            latent: pfnn.latent_weight * latent.sqrt(),
            backward: Some(Backward {
                operator: backward,
                decoded: pfnn.backward_weight * frame_len.sqrt(),
                latent: pfnn.latent_backward_weight * latent.sqrt(),
            }),
            horizon: 1,
            reencode_every: 1,
        };
        let penalties = PenaltySettings {
            contraction_weight: pfnn.contraction_weight * latent,
            consistency_weight: pfnn.consistency_weight * latent,
            probes: pfnn.probes,
            projector_every: pfnn.projector_every,
        };
        TwoPhase::new(network, &loss, Some(Penalties::new(penalties, network, backward)?))
    }

    /// Leaves the two choices out of `stored` settings if they are off, so that [`Pfnn`] can read those.
    fn keep_readable(&self, stored: &mut Overrides) {
        if !(self.orthogonal_start || self.paper_norms) {
            stored.remove("orthogonal_start");
            stored.remove("paper_norms");
        }
    }
}

impl Trainable for PaperPfnn {
    type Model = Surrogate;
    const STABILISED_NAME: Option<&'static str> = Some("pfnn-stable");

    fn trainee(
        &self,
        earlier: Option<&ModelFile>,
        data: &Trajectories,
        context: &Context,
    ) -> Result<Trainee> {
        self.check()?;
        let pfnn = &self.pfnn;
        let info = ModelInfo::checked(data, pfnn.delays)?.scaled_like(earlier.map(|file| &file.info))?;
        let transient = pfnn.transient.frames(data, (pfnn.relaxation_c, pfnn.relaxation_epsilon));
        let (network, backward) =
            self.network(&info, transient, &context.backend, &mut context.seed.derive("weights").random())?;
        let is_transformer = pfnn.is_transformer(&info.layout);
        let sampling = Sampling {
            embedding: network.embedding.clone(),
            horizon: 1,
            phases: transient::phases(transient, transient::SHARE, false),
            shifts: is_transformer,
            overshoot: 0.0,
        };
        let untrained = Untrained { objective: Box::new(self.objective(&network, backward)?), sampling };

        let batch = match pfnn.training.batch {
            0 if is_transformer => 4,
            0 => 128,
            batch => batch,
        };
        let training = Training { batch, ..pfnn.training.clone() };
        let (width, latent) = pfnn.sizes(&info.layout)?;
        let resolved =
            Pfnn { width: Some(width), latent: Some(latent), training: training.clone(), ..pfnn.clone() };
        let mut file = ModelFile::new("pfnn", &info, &Self { pfnn: resolved, ..*self });
        self.keep_readable(&mut file.settings);
        file.findings.insert("transient".into(), transient.into());
        let mut trainee = Trainee::new(file, untrained, training, pfnn.noise);
        trainee.transient = Some(transient);
        Ok(trainee)
    }

    /// See [`Surrogate::load_published`].
    fn restore(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Surrogate> {
        let settings = Stabilised::<Self>::restored(file, overrides, &["orthogonalize", "reencode_every"])?;
        let mut stored = settings.header(file).settings;
        settings.network.keep_readable(&mut stored);
        let Stabilised { network: Self { pfnn, .. }, stabilisers, .. } = settings;
        let header = Header {
            name: file.model.clone(),
            settings: stored,
            abilities: pfnn.abilities(),
            rollout: RolloutOptions {
                reencode_every: pfnn.reencode_every,
                orthogonalize: pfnn.orthogonalize,
                stabilisers,
            },
            on_grid: None,
        };
        Surrogate::load(header, file, |transient, random| {
            let (network, _backward) = Self::from(pfnn).network(&file.info, transient, backend, random)?;
            Ok(network)
        })
    }
}

impl Fit for PaperPfnn {
    fn check(&self) -> Result<()> {
        self.pfnn.check()
    }

    fn abilities(&self) -> Option<Abilities> {
        self.pfnn.abilities()
    }

    pfnn_nn::fit_by_trainee!();
}

impl Trainable for Pfnn {
    type Model = Surrogate;
    const STABILISED_NAME: Option<&'static str> = PaperPfnn::STABILISED_NAME;

    fn trainee(
        &self,
        earlier: Option<&ModelFile>,
        data: &Trajectories,
        context: &Context,
    ) -> Result<Trainee> {
        PaperPfnn::from(self.clone()).trainee(earlier, data, context)
    }

    fn restore(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Surrogate> {
        PaperPfnn::restore(file, overrides, backend)
    }
}

impl Surrogate {
    /// Restores a saved [`Pfnn`] or [`PaperPfnn`]. `overrides` may change `reencode_every`, `orthogonalize` and the
    /// [stabilisers of roll-outs](pfnn_nn::Stabilisers::OF_ROLLOUTS).
    pub fn load_published(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Self> {
        PaperPfnn::restore(file, overrides, backend)
    }
}
