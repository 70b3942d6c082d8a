use pfnn_core::{
    Result, Trajectories,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Ability};
use pfnn_model::{Pfnn, Surrogate, Transient};
use pfnn_nn::{Backend, Context, Fit, ModelFile, Stabilised, Trainable, Trainee, Training};
use serde::{Deserialize, Serialize};

const NAME: &str = "koopman";

/// A Koopman auto-encoder: [`Pfnn`]'s networks around one unconstrained operator. Settings that share a
/// name with one of [`Pfnn`] share its meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Koopman {
    /// Frames in the state.
    pub delays: usize,
    /// Units in each hidden layer, or the channels of the transformer's first stage.
    pub width: Option<usize>,
    /// The transformer's blocks in each of its three stages.
    pub blocks: [usize; 3],
    /// The size of the latent vector.
    pub latent: Option<usize>,
    /// Whether the auto-encoder starts as the identity.
    pub identity_start: bool,
    /// The weight of D(z) against x, beside 1 for D(Gz) against x'.
    pub reconstruction_weight: f64,
    /// The weight of Gz against z'.
    pub latent_weight: f64,
    /// The factor on the operator's learning rate.
    pub operator_rate: f64,
    /// Gaussian noise on the inputs, in deviations.
    pub noise: f64,
    /// A roll-out encodes its state afresh every this many steps; 0 is never.
    pub reencode_every: usize,
    /// The training loop's settings.
    #[serde(flatten)]
    pub training: Training,
}

impl Default for Koopman {
    fn default() -> Self {
        let Pfnn { delays, width, blocks, latent, reconstruction_weight, operator_rate, training, .. } =
            Pfnn::default();
        Self {
            delays,
            width,
            blocks,
            latent,
            reconstruction_weight,
            identity_start: true,
            latent_weight: 0.1,
            operator_rate,
            noise: 0.0,
            reencode_every: 1,
            training,
        }
    }
}

impl Koopman {
    fn as_pfnn(&self) -> Result<Pfnn> {
        let unconstrained = Pfnn {
            transient: Transient::Frames(0),
            backward_weight: 0.0,
            consistency_weight: 0.0,
            // A tied backward operator adds no parameters.
            tied_backward: true,
            ..Pfnn::default()
        };
        settings::apply(unconstrained, &settings::to_overrides(self))
    }

    /// Restores a saved model. `overrides` may change `reencode_every` and the
    /// [stabilisers of roll-outs](pfnn_nn::Stabilisers::OF_ROLLOUTS).
    pub fn load(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Surrogate> {
        let own = Stabilised::<Self>::restored(file, overrides, &["reencode_every"])?;
        let mut as_pfnn = file.clone();
        as_pfnn.settings =
            settings::to_overrides(&Stabilised::new(own.network.as_pfnn()?, own.stabilisers.clone()));
        let model = Surrogate::load_published(&as_pfnn, &Overrides::new(), backend)?;
        Ok(model.known_as(NAME, own.header(file).settings))
    }
}

impl Trainable for Koopman {
    type Model = Surrogate;

    fn trainee(
        &self,
        earlier: Option<&ModelFile>,
        data: &Trajectories,
        context: &Context,
    ) -> Result<Trainee> {
        let mut trainee = self.as_pfnn()?.trainee(earlier, data, context)?;
        let own = settings::to_overrides(self);
        trainee.file.model = NAME.into();
        trainee.file.settings.retain(|name, _| own.contains_key(name));
        // It has no operator for a transient, but the data may still have one.
        trainee.transient = None;
        Ok(trainee)
    }

    fn restore(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Surrogate> {
        Self::load(file, overrides, backend)
    }
}

impl Fit for Koopman {
    fn check(&self) -> Result<()> {
        self.as_pfnn()?.check()
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(Abilities::of(&[Ability::Delays, Ability::Noise, Ability::Steps, Ability::Batch]))
    }

    pfnn_nn::fit_by_trainee!();
}
