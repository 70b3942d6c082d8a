use pfnn_core::{Dynamics, Error, Result, Seed, States, System, Trajectories, settings};
use pfnn_learn::{Model, ModelInfo};
use pfnn_stats::{Lyapunov, Spectrum, Starts};
use serde::{Deserialize, Serialize};

/// How the Lyapunov exponents of a system or a model are measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exponents {
    /// How many of the largest to find.
    pub count: usize,
    /// Independent orbits that are averaged over.
    pub orbits: usize,
    /// Steps measured along each. By default 100,000 for the smallest states, falling to 250 for the largest.
    pub steps: Option<usize>,
    /// Steps taken before measuring; a tenth of `steps`, and at least 100, by default.
    pub transient: Option<usize>,
    /// Steps between re-orthonormalisations.
    pub interval: usize,
    /// The offsets' size relative to the state's; see [`Lyapunov::perturbation`].
    pub perturbation: Option<f64>,
}

impl Default for Exponents {
    fn default() -> Self {
        Self { count: 1, orbits: 8, steps: None, transient: None, interval: 1, perturbation: None }
    }
}

impl Exponents {
    /// The estimator's settings for `dynamics`, with the lengths that were left open chosen by its size.
    pub fn estimator(&self, dynamics: &dyn Dynamics) -> Result<Lyapunov> {
        if dynamics.layout().inputs > 0 {
            return Err(Error::Unsuitable(
                "the model is driven by inputs, so it has no exponents of its own unless those are held fixed".into(),
            ));
        }
        let Self { count, interval, perturbation, .. } = *self;
        let steps = self.steps.unwrap_or((1_000_000 / dynamics.layout().frame_len()).clamp(250, 100_000));
        let transient = self.transient.unwrap_or((steps / 10).max(100));
        Ok(Lyapunov { count, transient, steps, interval, perturbation })
    }

    /// Along one orbit from each of `starts`.
    pub fn measure(&self, dynamics: &dyn Dynamics, starts: &States, seed: Seed) -> Result<Spectrum> {
        self.estimator(dynamics)?.measure(dynamics, starts, seed)
    }

    /// From random initial states of a solver.
    pub fn of_system(&self, system: &dyn System, seed: Seed) -> Result<Spectrum> {
        self.measure(system, &self.initial_states(system, seed)?, seed)
    }

    /// The states that [`Self::of_system`] starts from.
    pub fn initial_states(&self, system: &dyn System, seed: Seed) -> Result<States> {
        settings::within("orbits", self.orbits, 1..=4096)?;
        system.initial_states(self.orbits, seed.derive("orbits"))
    }

    /// From states spread over `data`.
    pub fn from_data(&self, dynamics: &dyn Dynamics, data: &Trajectories, seed: Seed) -> Result<Spectrum> {
        settings::within("orbits", self.orbits, 1..=4096)?;
        self.measure(
            dynamics,
            &Starts::spread(data, dynamics.history(), 1, self.orbits)?.lift(dynamics)?,
            seed,
        )
    }

    /// From the last training frames that a model keeps, slightly moved so that the orbits part.
    pub fn of_model(&self, model: &dyn Model, seed: Seed) -> Result<Spectrum> {
        self.from_last_frames(model, model.info(), seed)
    }

    /// [`Self::of_model`] for `dynamics` that stands for the model of `info`.
    pub fn from_last_frames(
        &self,
        dynamics: &dyn Dynamics,
        info: &ModelInfo,
        seed: Seed,
    ) -> Result<Spectrum> {
        self.measure(dynamics, &self.near_last_frames(dynamics, info, seed)?, seed)
    }

    /// The states that [`Self::from_last_frames`] starts from.
    pub fn near_last_frames(&self, dynamics: &dyn Dynamics, info: &ModelInfo, seed: Seed) -> Result<States> {
        settings::within("orbits", self.orbits, 1..=4096)?;
        let mut random = seed.derive("orbits").random();
        if info.last_frames.is_empty() {
            return Err(Error::Data("the model holds no state to start from; give it data".into()));
        }
        let mut history = info.last_frames.repeat(self.orbits);
        history
            .iter_mut()
            .zip(info.scale.iter().cycle())
            .for_each(|(value, scale)| *value += 1e-3 * scale * random.normal());
        dynamics.lift(&history)
    }
}
