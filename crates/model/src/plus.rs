use pfnn_core::{
    Axis, Error, JacobianForm, Layout, Random, Result, Split, Trajectories,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Ability};
use pfnn_nn::{
    Backend, Context, Embedding, Fit, Fitted, Graph, Method, ModelFile, ModelInfo, Probes, Sampling,
    Stabilisers, Trainee, Training, Untrained, restored_settings,
};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    anchored,
    network::Network,
    objective::{Loss, TwoPhase},
    surrogate::{Header, RolloutOptions, Surrogate},
    transient::{self, RELAXATION, Transient},
};

const NAME: &str = "pfnn-plus";
/// For a vector of more values than this, the operators keep this size, so that the cost is linear in the values.
const WIDE: usize = 128;
/// The most values of a frame without a grid.
const WIDEST: usize = 20_000;
/// The least noise, in deviations, for a network with residual blocks. Such a deep one learns to amplify
/// what it has never seen, and fine-tuning does not undo that.
const LEAST_NOISE_WITH_BLOCKS: f64 = 0.003;

/// Our PFNN: the published phases and linear operators, with the constraints exact and the weights
/// shared across the grid. A setting left at `None` is chosen from the data and stored in the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PfnnPlus {
    /// Frames in the state.
    pub delays: usize,
    /// Whether the weights are shared across the grid. If not, a frame is one dense vector.
    pub shared: bool,
    /// Grid points along each axis that make one site.
    pub patch: Option<usize>,
    /// Sites on each side that the encoder's first layer reads.
    pub radius: Option<usize>,
    /// Channels in each hidden layer.
    pub width: Option<usize>,
    /// The latent channels at each site that the operators act on. If they outnumber the site's values, they include
    /// those; if not, they are all learned, and the values pass by the operators.
    pub latent: Option<usize>,
    /// The encoder's hidden layers.
    pub depth: Option<usize>,
    /// Its residual blocks, which read their neighbours at distances 1, 2, 4, 1, …
    pub blocks: Option<usize>,
    /// The decoder's hidden layers.
    pub decoder_depth: usize,
    /// Its residual blocks.
    pub decoder_blocks: usize,
    /// Whether to learn a vector for each position that the grid's known symmetries tell apart. By default
    /// yes, except on a periodic line without a known symmetry, which is taken to be homogeneous.
    pub positions: Option<bool>,
    /// The length of the transient.
    pub transient: Transient,
    /// Its share of the batches.
    pub transient_share: f64,
    /// Whether the transient has an operator of its own.
    pub contraction: bool,
    /// The weight of D(z) against x, beside 1 for D(Gz) against x'.
    pub reconstruction_weight: f64,
    /// The weight of Gz against z'.
    pub latent_weight: f64,
    /// The weight of the error of a step's Jacobian. Above 0 it needs [`Context::jacobian`].
    pub jacobian_weight: f64,
    /// Steps predicted in training, as in a roll-out; raised to `reencode_every` if that is larger.
    pub unroll: usize,
    /// Gaussian noise on the inputs, in deviations. By default it is chosen by validation roll-outs, which
    /// settings by name call `"auto"`.
    #[serde(default, deserialize_with = "number_or_auto")]
    pub noise: Option<f64>,
    /// The share of the batches that start from an enlarged state. By default 0.02 with residual blocks,
    /// whose products run away beyond the data, and otherwise 0.
    pub overshoot: Option<f64>,
    /// Whether roll-outs keep a spatial mean that the data conserves.
    pub conserve_mean: bool,
    /// Whether roll-outs remove Fourier modes that the data never holds.
    pub remove_empty_modes: bool,
    /// Whether roll-outs are held in the data's box, widened by half its range on each side.
    pub guard: bool,
    /// A roll-out encodes its state afresh every this many steps; 0 is never.
    pub reencode_every: usize,
    /// The training loop's settings. Here a `batch` of 0 stands for about 512 sites.
    #[serde(flatten)]
    pub training: Training,
}

fn number_or_auto<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        word if word == "auto" => Ok(None),
        number => Option::deserialize(number).map_err(serde::de::Error::custom),
    }
}

impl Default for PfnnPlus {
    fn default() -> Self {
        Self {
            delays: 1,
            shared: true,
            patch: None,
            radius: None,
            width: None,
            latent: None,
            depth: None,
            blocks: None,
            decoder_depth: 1,
            decoder_blocks: 0,
            positions: None,
            transient: Transient::Drift,
            transient_share: transient::SHARE,
            contraction: true,
            reconstruction_weight: 0.1,
            latent_weight: 0.0,
            jacobian_weight: 0.0,
            unroll: 1,
            noise: None,
            overshoot: None,
            conserve_mean: true,
            remove_empty_modes: true,
            guard: true,
            reencode_every: 1,
            training: Training {
                steps: 12_000,
                batch: 0,
                optimizer: Method::Soap,
                learning_rate: 3e-3,
                weight_decay: 0.01,
                ..Training::default()
            },
        }
    }
}

impl PfnnPlus {
    /// A frame of `layout` as the network sees it.
    fn seen(&self, layout: &Layout) -> Layout {
        if self.shared { layout.clone() } else { Layout::unnamed(vec![], layout.frame_len()) }
    }

    /// These settings with every size chosen for `layout`.
    fn resolved(&self, layout: &Layout) -> Self {
        let layout = &self.seen(layout);
        let axes = layout.grid.len();
        let patch = self.patch.unwrap_or_else(|| Embedding::usual_patch(layout));
        let anchor = layout.channels() * patch.pow(axes as u32);
        let (radius, width, latent, depth, blocks) = match axes {
            0 if anchor > WIDE => (0, 256, WIDE, 3, 0),
            0 => (0, (4 * anchor * self.delays).clamp(96, 256), 2 * anchor, 3, 0),
            1 => ((layout.sites() / 2).min(10), 96, 2 * anchor, 3, 0),
            _ => (0, (2 * anchor).max(32), 3 * anchor, 1, 11),
        };
        let blocks = self.blocks.unwrap_or(blocks);
        let sites = (layout.sites() * layout.channels() / anchor).max(1);
        let batch = match (self.training.batch, axes) {
            (0, 0) => 256,
            (0, _) => (512 / sites).max(2),
            (batch, _) => batch,
        };
        Self {
            patch: Some(patch),
            radius: self.radius.or(Some(radius)),
            width: self.width.or(Some(width)),
            latent: self.latent.or(Some(latent.max(32))),
            depth: self.depth.or(Some(depth)),
            blocks: Some(blocks),
            overshoot: self.overshoot.or(Some(if blocks > 0 { 0.02 } else { 0.0 })),
            positions: self.positions.or(Some(Embedding::has_positions(layout))),
            training: Training { batch, ..self.training.clone() },
            ..self.clone()
        }
    }

    /// The untrained network.
    pub(crate) fn network(
        &self,
        info: &ModelInfo,
        transient: usize,
        backend: &Backend,
        random: &mut Random,
    ) -> Result<Network> {
        let channels = self.seen(&info.layout).channels();
        if channels > WIDEST {
            return Err(Error::Unsuitable(format!(
                "`pfnn-plus` takes up to {WIDEST} variables, not {channels}; if they are points of a grid, say so with option `axes` or option `periodic`"
            )));
        }
        let settings = self.resolved(&info.layout);
        let [patch, radius, width, latent, depth, blocks] = [
            settings.patch,
            settings.radius,
            settings.width,
            settings.latent,
            settings.depth,
            settings.blocks,
        ]
        .map(Option::unwrap_or_default);
        let embedding = match self.shared {
            true => Embedding::patched(info, self.delays, patch)?,
            false => Embedding::dense(info, self.delays)?,
        };
        let period = match settings.positions {
            Some(false) => vec![1; embedding.sites().axes().len()],
            _ => embedding.period(),
        };
        let shape = anchored::Shape {
            radius,
            width,
            latent,
            encoder: (depth, blocks),
            decoder: (self.decoder_depth, self.decoder_blocks),
            period,
            contraction: self.contraction && transient > 0,
        };
        anchored::network(&shape, embedding, backend, random)
    }

    /// Fails unless a model trained along `axis` applies to one of `points` points.
    fn check_resized(&self, axis: &Axis, points: usize) -> Result<()> {
        let period = if self.positions == Some(false) { Some(1) } else { axis.symmetry };
        if points == axis.points
            || (self.shared && axis.periodic && period.is_some_and(|period| points.is_multiple_of(period)))
        {
            return Ok(());
        }
        let expected = format!(
            "{} points; only a periodic axis with shared weights and no learned positions can change its size",
            axis.points
        );
        Err(Error::shape("grid axis", expected, points))
    }

    fn horizon(&self) -> usize {
        self.unroll.max(self.reencode_every)
    }

    pub(crate) fn objective(&self, network: &Network) -> Result<TwoPhase> {
        settings::within("the steps unrolled in training", self.horizon(), 1..=256)?;
        let loss = Loss {
            prediction: 1.0,
            reconstruction: self.reconstruction_weight,
            latent: self.latent_weight,
            backward: None,
            horizon: self.horizon(),
            reencode_every: self.reencode_every,
        };
        TwoPhase::new(network, &loss, None)
    }

    fn trainee(
        &self,
        earlier: Option<&ModelFile>,
        data: &Trajectories,
        context: &Context,
    ) -> Result<Trainee> {
        self.check()?;
        let info = ModelInfo::checked(data, self.delays)?.scaled_like(earlier.map(|file| &file.info))?;
        let (settings, transient) = (self.resolved(&info.layout), self.transient.frames(data, RELAXATION));
        let random = &mut context.seed.derive("weights").random();
        let network = settings.network(&info, transient, &context.backend, random)?;
        let mut objective = settings.objective(&network)?;
        if self.jacobian_weight > 0.0 {
            let step = |graph: &mut Graph, window| {
                let latent = network.encode(graph, window);
                let next = network.multiply(graph, latent, network.operator(transient::INVARIANT));
                network.decode(graph, next)
            };
            let (parts, settled) =
                ((&network.parameters, &network.embedding), data.select(|_, len| transient..len));
            let probes = Probes::new(parts, step, (JacobianForm::Flow, &[1.0]), &settled, context)?;
            objective.jacobian = Some((probes, self.jacobian_weight));
        }
        let sampling = Sampling {
            embedding: network.embedding.clone(),
            horizon: self.horizon(),
            phases: transient::phases(transient, self.transient_share, true),
            // Shifted samples tell a network nothing new if it treats every point alike.
            shifts: !self.shared || settings.patch != Some(1),
            overshoot: settings.overshoot.unwrap_or_default(),
        };
        let mut file = ModelFile::new(NAME, &info, &settings);
        file.findings.insert("transient".into(), transient.into());
        let least_noise = if settings.blocks == Some(0) { 0.0 } else { LEAST_NOISE_WITH_BLOCKS };
        let untrained = Untrained { objective: Box::new(objective), sampling };
        let mut trainee = Trainee::new(file, untrained, settings.training, self.noise.unwrap_or(least_noise));
        trainee.transient = Some(transient);
        Ok(trainee)
    }

    fn stabilisers(&self) -> Stabilisers {
        let mut stabilisers = Stabilisers::default();
        stabilisers.noise_search = self.noise.is_none();
        stabilisers.overshoot = self.overshoot.unwrap_or_default();
        stabilisers.conserve_mean = self.conserve_mean;
        stabilisers.remove_empty_modes = self.remove_empty_modes;
        stabilisers.guard = self.guard;
        stabilisers
    }

    fn train(&self, earlier: Option<&ModelFile>, data: &Split, context: &Context) -> Result<Fitted> {
        let trainee = self.trainee(earlier, &data.train, context)?;
        let stabilisers = self.resolved(data.train.layout()).stabilisers();
        let load = |file: &ModelFile| Surrogate::load_plus(file, &Overrides::new(), &context.backend);
        trainee.train(&stabilisers, earlier, data, context, load)
    }

    fn header(&self) -> Header {
        let kept = self.clone();
        Header {
            name: NAME.into(),
            settings: settings::to_overrides(self),
            abilities: self.abilities(),
            rollout: RolloutOptions {
                reencode_every: self.reencode_every,
                orthogonalize: false,
                stabilisers: self.stabilisers(),
            },
            on_grid: Some(Box::new(move |file, points, backend| kept.load_on_grid(file, points, backend))),
        }
    }

    fn load(&self, file: &ModelFile, backend: &Backend) -> Result<Surrogate> {
        Surrogate::load(self.header(), file, |transient, random| {
            self.network(&file.info, transient, backend, random)
        })
    }

    /// The model in `file`, on a grid of the same spacing with so many `points` along each axis.
    fn load_on_grid(&self, mut file: ModelFile, points: &[usize], backend: &Backend) -> Result<Surrogate> {
        for (axis, &points) in file.info.layout.grid.iter_mut().zip(points) {
            self.check_resized(axis, points)?;
            axis.length = axis.spacing().map(|spacing| spacing * points as f64);
            axis.points = points;
        }
        file.info.provenance = None;
        file.info.last_frames = Vec::new();
        file.info.check()?;
        self.load(&file, backend)
    }
}

impl Surrogate {
    /// Restores a saved [`PfnnPlus`]. `overrides` may change `reencode_every`, `conserve_mean`,
    /// `remove_empty_modes` and `guard`.
    pub fn load_plus(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Self> {
        let changeable = ["conserve_mean", "guard", "reencode_every", "remove_empty_modes"];
        restored_settings::<PfnnPlus>(file, overrides, &changeable)?.load(file, backend)
    }
}

impl Fit for PfnnPlus {
    fn check(&self) -> Result<()> {
        for (name, value, range) in [
            ("delays", Some(self.delays), 1..=4096),
            ("patch", self.patch, 1..=64),
            ("radius", self.radius, 0..=128),
            ("width", self.width, 1..=4096),
            ("latent", self.latent, 2..=4096),
            ("depth", self.depth, 1..=32),
            ("blocks", self.blocks, 0..=32),
            ("decoder_depth", Some(self.decoder_depth), 1..=32),
            ("decoder_blocks", Some(self.decoder_blocks), 0..=32),
            ("unroll", Some(self.unroll), 1..=256),
        ] {
            value.map_or(Ok(()), |value| settings::within(name, value, range))?;
        }
        settings::within("reconstruction_weight", self.reconstruction_weight, 0.0..=1e6)?;
        settings::within("transient_share", self.transient_share, 0.01..=0.99)?;
        settings::within("latent_weight", self.latent_weight, 0.0..=1e6)?;
        settings::within("jacobian_weight", self.jacobian_weight, 0.0..=1e6)?;
        settings::within("overshoot", self.overshoot.unwrap_or(0.0), 0.0..=0.5)?;
        settings::within("noise", self.noise.unwrap_or(0.0), 0.0..=10.0)?;
        Training { batch: self.training.batch.max(1), ..self.training.clone() }.check()
    }

    fn abilities(&self) -> Option<Abilities> {
        use Ability::*;
        Some(Abilities::of(&[Delays, Transient, OwnNoiseSearch, Steps, Batch, JacobianWeight]))
    }

    fn fit(&self, data: &Split, context: &Context) -> Result<Fitted> {
        self.train(None, data, context)
    }

    fn can_continue(&self) -> bool {
        true
    }

    fn fit_from(&self, earlier: &ModelFile, data: &Split, context: &Context) -> Result<Fitted> {
        self.train(Some(earlier), data, context)
    }

    /// Noise hides the fine detail that a large network would spend its weights on, so that one only learns the noise.
    /// A roll-out of several steps shows an error of the law that a single step loses among the noise.
    fn settings_for_noise(&self, layout: &Layout) -> Overrides {
        let usual = self.resolved(layout);
        let halved = |size: Option<usize>| size.map(|size| size.div_ceil(2));
        let suited = match self.seen(layout).grid.len() {
            0 => Self { unroll: 4, width: halved(usual.width), ..usual },
            1 => Self {
                unroll: 3,
                width: usual.width.map(|width| 2 * width / 3),
                radius: halved(usual.radius),
                ..usual
            },
            _ => Self { unroll: 2, ..usual },
        };
        let mut settings = settings::to_overrides(&suited);
        settings.retain(|name, _| ["unroll", "width", "radius"].contains(&name.as_str()));
        settings
    }

    fn untrained(&self, data: &Trajectories, context: &Context) -> Result<Untrained> {
        self.trainee(None, data, context).map(|trainee| trainee.untrained)
    }
}
