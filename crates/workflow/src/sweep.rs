//! Sweeping a parameter of a named system, or an input of a trained model.

use pfnn_chaos::{Sweep, Sweeping};
use pfnn_core::{
    Cancel, Dynamics, Error, Held, Layout, Result,
    settings::{self, Overrides},
};
use pfnn_eval::Exponents;
use pfnn_learn::{Listener, ModelFile, Progress};
use pfnn_results::Subject;

use crate::{Registry, Trained};

/// A sweep, as a user asks for it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParameterSweep {
    /// The name of the system's setting, or of the model's input.
    pub over: String,
    /// Its values, and the orbits at each.
    pub sweeping: Sweeping,
    /// The values of a model's other inputs.
    pub held: Vec<(String, f64)>,
    /// The variable whose period and section are taken; by default the first.
    pub shown: Option<String>,
}

/// What a [`ParameterSweep`] has found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Swept {
    /// The behaviour at each value, in both directions.
    pub sweep: Sweep,
    /// The variables and their units.
    pub subject: Subject,
    /// The least and the greatest value that a model was trained at, if its file has them.
    pub training_range: Option<[f64; 2]>,
}

impl ParameterSweep {
    /// Of the setting or input that is named `over`.
    pub fn new(over: &str, sweeping: Sweeping) -> Self {
        Self { over: over.into(), sweeping, held: Vec::new(), shown: None }
    }

    /// The roll-out settings that the model in `file` is best swept with: those `given`, and no guard unless they ask
    /// for it. A guard would hold back the very orbits that leave.
    pub fn rollout_settings(file: &ModelFile, mut given: Overrides) -> Overrides {
        if file.settings.get("guard").is_some_and(|guard| *guard == true) {
            given.entry("guard").or_insert(false.into());
        }
        given
    }

    fn sweeping_of(&self, layout: &Layout) -> Result<Sweeping> {
        self.sweeping.check()?;
        let mut sweeping = self.sweeping.clone();
        if let Some(name) = &self.shown {
            let found = layout.variables.iter().position(|variable| variable == name);
            sweeping.shown = found.ok_or_else(|| settings::unknown("variable", name, &layout.variables))?;
        }
        Ok(sweeping)
    }

    /// Of the system `name` with some `settings` changed, from random initial states. `on_share` receives the share
    /// that is done.
    pub fn of_system(
        &self,
        registry: &Registry,
        name: &str,
        settings: &Overrides,
        cancel: &Cancel,
        on_share: &dyn Fn(f64),
    ) -> Result<Swept> {
        self.sweeping.check()?;
        crate::lyapunov::refuse_held(&self.held)?;
        if settings.contains_key(&self.over) {
            return Err(Error::Setting(format!("`{}` is swept, so it cannot be set too", self.over)));
        }
        let build = |value: f64| {
            let mut settings = settings.clone();
            settings.insert(self.over.clone(), value.into());
            Ok(registry.system(name, &settings)?.system)
        };
        let first = build(self.sweeping.from)?;
        // A value out of range should not wait for the others.
        build(self.sweeping.to)?;
        let sweeping = self.sweeping_of(first.layout())?;
        let starts = first.initial_states(sweeping.orbits_for(first.layout().frame_len()), sweeping.seed)?;
        let sweep =
            sweeping.run(&|value| Ok(build(value)? as Box<dyn Dynamics>), &starts, cancel, on_share)?;
        Ok(Swept { sweep, subject: Subject::new(first.layout(), first.dt()), training_range: None })
    }

    /// Of a model, from its last training frames.
    pub fn of_model(&self, trained: &Trained, progress: &Listener, on_share: &dyn Fn(f64)) -> Result<Swept> {
        let model = &*trained.model;
        let at =
            |value: f64| Held::new(model, &[self.held.clone(), vec![(self.over.clone(), value)]].concat());
        self.sweeping.check()?;
        let first = at(self.sweeping.from)?;
        let mut sweeping = self.sweeping_of(first.layout())?;
        let doubts = trained.repeated_warnings().into_iter().chain(trained.doubt_held(&self.held));
        doubts.for_each(|doubt| progress(Progress::Warning(doubt)));

        let info = model.info();
        let channel = info.layout.variables.iter().position(|name| *name == self.over).unwrap_or(0);
        let last_site = info.last_frames.len().saturating_sub(info.layout.channels());
        sweeping.origin = info.last_frames.get(last_site + channel).copied();
        let orbits = sweeping.orbits_for(first.layout().frame_len());
        let starts =
            Exponents { orbits, ..Exponents::default() }.near_last_frames(model, info, sweeping.seed)?;
        let family = |value: f64| Ok(Box::new(at(value)?) as Box<dyn Dynamics>);
        let sweep = sweeping.run(&family, &starts, &trained.cancel, on_share)?;

        let mut subject = Subject::new(first.layout(), first.dt());
        subject.time_unit.clone_from(&trained.file.time_unit);
        subject.units = trained.metadata()?.units;
        let training_range = trained.file.ranges.get(channel).map(|range| [range.low, range.high]);
        Ok(Swept { sweep, subject, training_range })
    }
}
