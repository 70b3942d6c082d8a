//! Found equations as a model.

use pfnn_core::{
    Dynamics, Error, Layout, Result, Split, States, System,
    settings::{self, Overrides},
};
use pfnn_learn::{
    Abilities, Ability, Estimator, EstimatorContext, Fitted, History, Model, ModelFile, ModelInfo,
};
use toml::{Table, Value};

use crate::{
    file::RESERVED,
    fit,
    formula::{Form, Formula, parse},
    law::{Law, Term},
    settings::Equations,
    solver::{Scheme, solver},
};

/// A fitted [`Equations`].
pub struct EquationsModel {
    settings: Equations,
    info: ModelInfo,
    law: Law,
    solver: Box<dyn System>,
}

impl Equations {
    /// The model of `data`. If no sparse law fits, it is the best approximation, and its law has a [`Law::doubt`].
    pub fn find(&self, data: &Split, context: &EstimatorContext) -> Result<EquationsModel> {
        self.check_ranges()?;
        self.check_layout(data.train.layout())?;
        let info = ModelInfo::checked(&pfnn_assimilate::interpolated(&data.train)?, 1)?;
        let law = fit::search(self, data, &info, context)?;
        EquationsModel::new(self.clone(), info, law)
    }
}

impl Estimator for Equations {
    fn check_settings(&self) -> Result<()> {
        self.check_ranges()
    }

    fn declared_abilities(&self) -> Abilities {
        Abilities::of(&[Ability::Terms])
    }

    fn estimates_through_noise(&self) -> bool {
        true
    }

    fn estimate(&self, data: &Split, context: &EstimatorContext) -> Result<Fitted> {
        Ok(Fitted { model: Box::new(self.find(data, context)?), history: History::default() })
    }
}

impl EquationsModel {
    /// The name of this kind of model.
    pub const NAME: &str = "equations";

    fn new(settings: Equations, info: ModelInfo, law: Law) -> Result<Self> {
        let Law { form, substeps, length, modes, .. } = law;
        let scheme = Scheme { substeps, length, modes, ..Scheme::new(form, &info.layout, info.dt) };
        let names = scheme.names();
        let scaled = |term: &Term| match parse(&term.formula, &names) {
            Ok(formula) => Ok(formula.scaled(term.coefficient)),
            Err(mistake) => {
                Err(Error::Data(format!("the model's term `{}`: {}", term.formula, mistake.cause)))
            }
        };
        let mut formulas = Vec::new();
        for equation in &law.equations {
            formulas.push(Formula::sum(equation.terms.iter().map(scaled).collect::<Result<Vec<_>>>()?));
        }
        Ok(Self { solver: solver(&scheme, &formulas)?, settings, info, law })
    }

    /// Restores a saved model. It has no roll-out settings, so `overrides` must be empty.
    pub fn load(file: &ModelFile, overrides: &Overrides) -> Result<Self> {
        Self::new(file.settings_as(overrides, &[])?, file.info.clone(), file.findings_as()?)
    }

    /// The equations.
    pub fn law(&self) -> &Law {
        &self.law
    }

    /// The text of a [`SystemFile`](crate::SystemFile) with the same equations, if they are a law that was found.
    /// Each known input becomes a parameter, with its mean as its value.
    pub fn to_system_file(&self) -> Result<String> {
        let ModelInfo { layout, mean, scale, last_frames, .. } = &self.info;
        let Law { form, substeps, length, modes, .. } = self.law;
        let (outputs, inputs) = layout.outputs_and_inputs();
        if let Some(doubt) = &self.law.doubt {
            return Err(Error::Unsuitable(format!("the model has no law to save: {doubt}")));
        }
        if let Some(name) = inputs.iter().find(|name| RESERVED.contains(&name.as_str())) {
            return Err(Error::Unsuitable(format!("the input `{name}` has the name of a system's setting")));
        }
        if !inputs.is_empty() && !layout.grid.is_empty() {
            return Err(Error::Unsuitable("a system's file has no inputs on a grid".into()));
        }
        // A table would sort its keys, and the order of the variables matters.
        let line = |name: &str, value: Value| Table::from_iter([(name.into(), value)]).to_string();
        let dt = self.info.dt.unwrap_or(1.0);
        let mut text = line("kind", Value::try_from(form).map_err(|error| Error::Data(error.to_string()))?);
        text += &line("dt", dt.into());
        if form != Form::Map {
            text += &line("h", (dt / substeps as f64).into());
        }
        if !layout.grid.is_empty() {
            text += &line("sites", (layout.sites() as i64).into());
        }
        if form == Form::Pde {
            text += &(line("length", length.into()) + &line("modes", (modes as i64).into()));
        }
        if !inputs.is_empty() {
            text += "\n# The known inputs, held at their means.\n[parameters]\n";
            text.extend(
                inputs.iter().zip(&mean[outputs.len()..]).map(|(name, &mean)| line(name, mean.into())),
            );
        }
        text += "\n[equations]\n";
        for equation in &self.law.equations {
            let term = |term: &Term| match &*term.as_factor() {
                "1" => format!("{:?}", term.coefficient.abs()),
                factor => format!("{:?}*{factor}", term.coefficient.abs()),
            };
            text += &line(&equation.variable, equation.written(term).into());
        }
        text += "\n[initial]\n";
        for (channel, name) in outputs.iter().enumerate() {
            // A vector may have only a small basin, so it starts near the last frame of the data.
            let (centre, width) = match last_frames.get(channel) {
                Some(&last) if layout.grid.is_empty() => (last, 0.001 * scale[channel]),
                _ => (mean[channel], scale[channel]),
            };
            text += &line(name, vec![centre - width, centre + width].into());
        }
        Ok(text)
    }
}

impl Dynamics for EquationsModel {
    fn layout(&self) -> &Layout {
        &self.info.layout
    }

    fn dt(&self) -> Option<f64> {
        self.info.dt
    }

    fn state_len(&self) -> usize {
        self.solver.state_len()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        self.solver.lift(history)
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        self.solver.advance(states, steps, frames)
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        self.solver.observe(states)
    }
}

impl Model for EquationsModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn parameter_count(&self) -> usize {
        self.law.term_count()
    }

    fn to_file(&self) -> Result<ModelFile> {
        let mut file = ModelFile::new(Self::NAME, &self.info, &self.settings);
        file.findings = settings::to_overrides(&self.law);
        Ok(file)
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(self.settings.declared_abilities())
    }
}
