use pfnn_core::{
    Result, Split, Trajectories,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Ability};
use pfnn_model::{Pfnn, Surrogate, Transient};
use pfnn_nn::{Backend, Context, Fit, Fitted, ModelFile, Training, Untrained, restored_settings};
use serde::{Deserialize, Serialize};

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

    /// A fit of [`Self::as_pfnn`], under this model's own name and settings.
    fn renamed(&self, Fitted { model, history }: Fitted, backend: &Backend) -> Result<Fitted> {
        let own = settings::to_overrides(self);
        let mut file = model.to_file()?;
        file.settings.retain(|name, _| own.contains_key(name));
        Ok(Fitted { model: Box::new(Self::load(&file, &Overrides::new(), backend)?), history })
    }

    /// Restores a saved model. `overrides` may change `reencode_every`.
    pub fn load(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Surrogate> {
        let (own, mut file): (Self, _) =
            (restored_settings(file, overrides, &["reencode_every"])?, file.clone());
        file.settings = settings::to_overrides(&own.as_pfnn()?);
        let model = Surrogate::load_published(&file, &Overrides::new(), backend)?;
        Ok(model.known_as("koopman", settings::to_overrides(&own)))
    }
}

impl Fit for Koopman {
    fn check(&self) -> Result<()> {
        self.as_pfnn()?.check()
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(Abilities::of(&[Ability::Delays, Ability::Noise, Ability::Steps, Ability::Batch]))
    }

    fn fit(&self, data: &Split, context: &Context) -> Result<Fitted> {
        self.renamed(self.as_pfnn()?.fit(data, context)?, &context.backend)
    }

    fn can_continue(&self) -> bool {
        true
    }

    fn fit_from(&self, earlier: &ModelFile, data: &Split, context: &Context) -> Result<Fitted> {
        self.renamed(self.as_pfnn()?.fit_from(earlier, data, context)?, &context.backend)
    }

    fn untrained(&self, data: &Trajectories, context: &Context) -> Result<Untrained> {
        self.as_pfnn()?.untrained(data, context)
    }
}
