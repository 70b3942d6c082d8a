//! Training several models on one data set.

mod ranking;

use std::collections::BTreeSet;

use pfnn_core::{
    Dynamics, Error, Result, Split, Start, Trajectories,
    settings::{self, Overrides},
};
use pfnn_eval::{Benchmark, Protocol, training_scores};
use pfnn_learn::{Event, History, News, Reference};
use pfnn_nn::Context;
use pfnn_results::{Row, Scores, Subject};
use serde_json::json;

pub use self::ranking::Comparison;
use crate::{Learning, OWN_DATA, Registry, Trained};

/// A model's name, and how its fit ended.
struct Entrant<'a> {
    name: &'a str,
    fit: Result<(Trained, History)>,
}

/// The frames that a forecast of `trained` on `data` starts from.
fn history_of(trained: &Trained, data: &Trajectories) -> usize {
    trained.with_filter(&*trained.model, data).map_or(trained.model.history(), |filtered| filtered.history())
}

fn score(benchmark: &Benchmark, trained: &Trained, history: &History, data: &Trajectories) -> Result<Scores> {
    let model = &trained.cancel.watching(&*trained.model);
    let mut scores = match trained.with_filter(model, data) {
        Some(filtered) => benchmark.score(&filtered)?,
        None => benchmark.score(model)?,
    };
    scores.extend(training_scores(history));
    scores.extend(benchmark.examine(&*trained.model)?);
    Ok(scores)
}

/// Which models to compare, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparing {
    /// Their names; by default all but those that share another's weights.
    pub models: Vec<String>,
    /// A table of settings for a model under its name, and settings for all that have them.
    pub settings: Overrides,
    /// The share of the data, from its end, that the models are ranked on and never see.
    pub held_out: f64,
    /// The steps that the ranked error spans.
    pub horizon: usize,
}

impl Default for Comparing {
    fn default() -> Self {
        Self { models: Vec::new(), settings: Overrides::new(), held_out: 0.2, horizon: 10 }
    }
}

impl Comparing {
    /// How each model is fitted. Fails for an unknown name or setting.
    pub fn plan(&self, registry: &Registry) -> Result<Vec<Learning>> {
        settings::within("the held-out share", self.held_out, 0.01..=0.9)?;
        settings::within("horizon", self.horizon, 1..=100_000)?;
        let is_own = |name: &&str| registry.model(name).is_ok_and(|kind| kind.variant_of().is_none());
        let names: Vec<&str> = if self.models.is_empty() {
            registry.model_names().filter(is_own).collect()
        } else {
            self.models.iter().map(String::as_str).collect()
        };
        let mut plan = Vec::new();
        // The names of the models so far, and of all their settings.
        let mut known = BTreeSet::new();
        for name in names {
            let kind = registry.model(name)?;
            let (_, defaults) = kind.configure(&Overrides::new())?;
            let mut settings = self.settings.clone();
            settings.retain(|key, _| defaults.contains_key(key));
            settings
                .extend(self.settings.get(name).and_then(|own| own.as_object()).cloned().unwrap_or_default());
            kind.configure(&settings)?;
            if known.insert(name.to_string()) {
                plan.push(Learning { model: name.into(), settings, ..Learning::default() });
            }
            known.extend(defaults.into_iter().map(|(key, _)| key));
        }
        match self.settings.keys().find(|key| !known.contains(*key)) {
            Some(key) => Err(settings::unknown("setting or model", key, known)),
            None => Ok(plan),
        }
    }

    /// Trains and ranks. `keep` receives each model as soon as it is trained, and `news` each one's progress.
    /// A model that cannot be fitted gets a row that says why, but a cancelled one ends the comparison.
    pub fn run(
        &self,
        registry: &Registry,
        data: &Trajectories,
        context: &Context,
        news: &News,
        keep: &mut dyn FnMut(&str, &mut Trained) -> Result<()>,
    ) -> Result<Comparison> {
        let plan = self.plan(registry)?;
        let split = Split::new(data, self.held_out)?;
        Learning::check_data(&split.train)?;
        let room = split.validation.lengths().max().unwrap_or(0);
        if room < 2 * self.horizon {
            return Err(Error::Data(format!(
                "too little data: {room} consecutive frames are held out, and a horizon of {} needs twice that",
                self.horizon
            )));
        }
        let held_out =
            format!("{} of {} frames are held out", split.validation.total_frames(), data.total_frames());
        news("compare", Event::Finished(held_out));
        let mut entrants = Vec::new();
        for learning in &plan {
            let name = &learning.model;
            let progress = |progress| news(name, Event::Fit(progress));
            let mut fit =
                learning.run(registry, &split.train, &Context { progress: &progress, ..context.clone() });
            let outcome = match &mut fit {
                Ok((trained, _)) => keep(name, trained).map(|()| "trained".into())?,
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                Err(error) => error.to_string(),
            };
            news(name, Event::Finished(outcome));
            entrants.push(Entrant { name, fit });
        }

        news("compare", Event::Stage("scoring"));
        let transient = (split.validation_start == Start::Warm).then_some(0);
        let protocol = Protocol {
            transient,
            horizon: self.horizon,
            ..Protocol::for_layout(data.layout()).brief(data.layout())
        };
        let fits = entrants.iter().filter_map(|entrant| entrant.fit.as_ref().ok());
        let history = fits.map(|(trained, _)| history_of(trained, &split.validation)).max().unwrap_or(1);
        let solver = registry.solver_of(data)?;
        let benchmark = Benchmark::cancellable(
            &split.validation,
            solver.as_deref(),
            history,
            &protocol,
            context.cancel(),
        )?;
        let mut rows = Vec::new();
        for Entrant { name, fit } in entrants {
            let scores =
                fit.and_then(|(trained, history)| score(&benchmark, &trained, &history, &split.validation));
            if scores == Err(Error::Cancelled) {
                return Err(Error::Cancelled);
            }
            rows.push(Row::ended(OWN_DATA, name, scores));
        }
        let references = [
            ("persistence", benchmark.score(&Reference::persistence(data))?),
            ("climatology", benchmark.score(&Reference::climatology(&split.train))?),
            ("truth", benchmark.floor()?),
        ];
        let references = references.map(|(name, scores)| Row::done(OWN_DATA, name, scores));
        let mut comparison = Comparison::new(rows, references, self.horizon);
        comparison.results.subjects.insert(OWN_DATA.into(), Subject::new(data.layout(), data.dt));
        comparison.results.run.settings = json!({ "models": self.settings, "held_out": self.held_out, "evaluation": protocol, "seeds": [context.seed.0] });
        Ok(comparison)
    }
}
