//! The Lyapunov exponents of a named system or of a trained model.

use pfnn_core::{
    Dynamics, Error, Held, Result, Seed, Trajectories,
    settings::{self, Overrides},
};
use pfnn_eval::Exponents;
use pfnn_learn::{Listener, Progress};
use pfnn_stats::Spectrum;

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
    /// The values at which a model's inputs are held.
    pub held: Vec<(String, f64)>,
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

/// Fails if any inputs are `held`, since a system has none.
pub(crate) fn refuse_held(held: &[(String, f64)]) -> Result<()> {
    match held.first() {
        Some((name, value)) => Err(Error::Setting(format!(
            "option `hold` is for the inputs of a model; a system's parameter is changed with option `set = {name}={value}`"
        ))),
        None => Ok(()),
    }
}

impl ExponentSearch {
    /// Sorts a user's `settings`: a name that [`Exponents`] does not have belongs to the system or the model.
    pub fn new(settings: Overrides, seed: Seed) -> Result<Self> {
        let known = settings::to_overrides(&Exponents::default());
        let (own, subject_settings) = settings.into_iter().partition(|(name, _)| known.contains_key(name));
        Ok(Self {
            exponents: settings::apply(Exponents::default(), &own)?,
            subject_settings,
            seed,
            held: Vec::new(),
        })
    }

    /// From states spread over `data`, or else from random initial states.
    pub fn of_system(
        &self,
        built: &BuiltSystem,
        data: Option<&Trajectories>,
        progress: &Listener,
    ) -> Result<FoundExponents> {
        refuse_held(&self.held)?;
        let system = &built.cancel.watching(&*built.system);
        let spectrum = match data {
            Some(data) => self.exponents.from_data(system, data, self.seed)?,
            None => {
                let starts = self.exponents.initial_states(&*built.system, self.seed)?;
                self.exponents.measure(system, &starts, self.seed)?
            }
        };
        Ok(self.conclude(spectrum, system, progress))
    }

    /// From states spread over `data`, or else from the last training frames. A model with inputs needs all of them
    /// [held](Self::held). `progress` hears again what its training warned of.
    pub fn of_model(
        &self,
        trained: &Trained,
        data: Option<Trajectories>,
        progress: &Listener,
    ) -> Result<FoundExponents> {
        let held = Held::new(&*trained.model, &self.held)?;
        let doubts = trained.repeated_warnings().into_iter().chain(trained.doubt_held(&self.held));
        doubts.for_each(|doubt| progress(Progress::Warning(doubt)));
        let spectrum = match data {
            Some(data) => {
                let matched = Matched::new(trained, data, progress)?;
                let held = Held::new(matched.model(), &self.held)?;
                self.exponents.from_data(
                    &trained.cancel.watching(&held),
                    &matched.data.without_inputs(),
                    self.seed,
                )?
            }
            None => {
                let note =
                    "all orbits start at the last training frames; option `data` spreads them over a file";
                progress(Progress::Note(note.into()));
                let starts =
                    self.exponents.near_last_frames(&*trained.model, trained.model.info(), self.seed)?;
                self.exponents.measure(&trained.cancel.watching(&held), &starts, self.seed)?
            }
        };
        Ok(self.conclude(spectrum, &*trained.model, progress))
    }

    fn conclude(&self, spectrum: Spectrum, dynamics: &dyn Dynamics, progress: &Listener) -> FoundExponents {
        let used = &spectrum.settings;
        if (used.interval, used.perturbation) != (self.exponents.interval, self.exponents.perturbation) {
            let size = used
                .perturbation
                .map_or("the default `perturbation`".into(), |size| format!("`perturbation` {size:e}"));
            progress(Progress::Warning(format!(
                "the offsets left the linear range or drowned in rounding, so they were followed again with `interval` {} and {size}",
                used.interval
            )));
        }
        if spectrum.resolved() < used.count {
            progress(Progress::Warning(format!(
                "only the first {} of {} exponents are resolved: the other directions shrink into rounding within one step",
                spectrum.resolved(),
                used.count
            )));
        }
        if spectrum.guard_rate > 0.0 {
            progress(Progress::Warning(format!(
                "the guard held the orbits in the data's range at {}% of the steps, so these exponents are partly the guard's; option `set = guard=false` shows the model without it",
                pfnn_results::significant(100.0 * spectrum.guard_rate, 2)
            )));
        }
        FoundExponents { dimension: spectrum.dimension(), spectrum, dt: dynamics.dt() }
    }
}
