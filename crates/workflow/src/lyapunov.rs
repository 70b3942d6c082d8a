//! The Lyapunov exponents of a named system or of a trained model.

use pfnn_core::{
    Dynamics, Result, Seed, Trajectories,
    settings::{self, Overrides},
};
use pfnn_eval::Exponents;
use pfnn_learn::{Listener, Progress};
use pfnn_stats::{Spectrum, kaplan_yorke};

use crate::{BuiltSystem, Matched, Trained};

/// A measurement of exponents, as a user asks for it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ExponentSearch {
    /// How they are measured.
    pub exponents: Exponents,
    /// The settings that the system should be built with, or the model loaded with.
    pub subject_settings: Overrides,
    /// The seed of the starts and their perturbations.
    pub seed: Seed,
}

/// What an [`ExponentSearch`] has found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FoundExponents {
    /// The exponents and their errors.
    pub spectrum: Spectrum,
    /// The Kaplan-Yorke dimension; NaN if it needs more exponents.
    pub dimension: f64,
    /// The time that a step spans. Without it, the exponents are per step.
    pub dt: Option<f64>,
}

impl FoundExponents {
    fn new(spectrum: Spectrum, dynamics: &dyn Dynamics) -> Self {
        Self { dimension: kaplan_yorke(&spectrum.exponents), spectrum, dt: dynamics.dt() }
    }
}

impl ExponentSearch {
    /// Sorts a user's `settings`: a name that [`Exponents`] does not have belongs to the system or the model.
    pub fn new(settings: Overrides, seed: Seed) -> Result<Self> {
        let known = settings::to_overrides(&Exponents::default());
        let (own, subject_settings) = settings.into_iter().partition(|(name, _)| known.contains_key(name));
        Ok(Self { exponents: settings::apply(Exponents::default(), &own)?, subject_settings, seed })
    }

    /// From states spread over `data`, or else from random initial states.
    pub fn of_system(&self, built: &BuiltSystem, data: Option<&Trajectories>) -> Result<FoundExponents> {
        let system = &built.cancel.watching(&*built.system);
        let spectrum = match data {
            Some(data) => self.exponents.from_data(system, data, self.seed)?,
            None => {
                let starts = self.exponents.initial_states(&*built.system, self.seed)?;
                self.exponents.measure(system, &starts, self.seed)?
            }
        };
        Ok(FoundExponents::new(spectrum, system))
    }

    /// From states spread over `data`, or else from the last training frames.
    pub fn of_model(
        &self,
        trained: &Trained,
        data: Option<Trajectories>,
        progress: &Listener,
    ) -> Result<FoundExponents> {
        let spectrum = match data {
            Some(data) => {
                let matched = Matched::new(trained, data, progress)?;
                self.exponents.from_data(
                    &trained.cancel.watching(matched.model()),
                    &matched.data,
                    self.seed,
                )?
            }
            None => {
                let note =
                    "all orbits start at the last training frames; option `data` spreads them over a file";
                progress(Progress::Note(note.into()));
                let model = &trained.cancel.watching(&*trained.model);
                self.exponents.from_last_frames(model, trained.model.info(), self.seed)?
            }
        };
        Ok(FoundExponents::new(spectrum, &*trained.model))
    }
}
