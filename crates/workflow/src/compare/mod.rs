//! Training several models on one data set.

mod ranking;

use pfnn_core::{
    Error, Result, Split, Start, Trajectories,
    settings::{self, Overrides},
};
use pfnn_eval::{Benchmark, Protocol, training_scores};
use pfnn_learn::{Event, History, News, Reference};
use pfnn_nn::Context;
use pfnn_results::{Row, Subject};
use serde_json::json;

pub use self::ranking::Comparison;
use crate::{
    Learning, OWN_DATA, Registry, Trained,
    scoring::{Entrant, hindcasts},
};

/// A model's name, and how its fit ended.
struct Attempt<'a> {
    name: &'a str,
    fit: Result<(Trained, History)>,
}

/// Whether the data has noise that no model explains. A poor model sees noise in anything, so the one with the least
/// error after one step decides.
fn has_noise(entrants: &[Entrant]) -> Result<bool> {
    let error = |entrant: &&Entrant| {
        let calibration = entrant.trained.and_then(|trained| trained.file.calibration.as_ref());
        let errors = calibration.iter().flat_map(|calibration| &calibration.one_step_errors);
        errors.zip(&entrant.model.info().scale).map(|(error, scale)| (error / scale).powi(2)).sum::<f64>()
    };
    let has_filter = |entrant: &Entrant| entrant.trained.is_some_and(|trained| trained.file.filter.is_some());
    let sharpest = entrants.iter().min_by(|a, b| error(a).total_cmp(&error(b)));
    entrants.iter().find(|entrant| has_filter(entrant)).or(sharpest).map_or(Ok(false), Entrant::finds_noise)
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
        Learning::plan(registry, &names, &self.settings)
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
                "too little data: {room} consecutive frames are held out, and {} scored steps need twice that",
                self.horizon
            )));
        }
        let held_out =
            format!("{} of {} frames are held out", split.validation.total_frames(), data.total_frames());
        news("compare", Event::Finished(held_out));
        let mut attempts = Vec::new();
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
            attempts.push(Attempt { name, fit });
        }
        news("compare", Event::Stage("scoring"));
        self.rank(registry, &split, &attempts, context)
    }

    fn rank(
        &self,
        registry: &Registry,
        split: &Split,
        attempts: &[Attempt],
        context: &Context,
    ) -> Result<Comparison> {
        let data = &split.validation;
        let transient = (split.validation_start == Start::Warm).then_some(0);
        let protocol = Protocol {
            transient,
            horizon: self.horizon,
            ..Protocol::for_layout(data.layout()).brief(data.layout())
        };
        let fits =
            || attempts.iter().filter_map(|attempt| attempt.fit.as_ref().ok()).map(|(trained, _)| trained);
        let is_name_free = attempts.iter().all(|attempt| attempt.name != Row::LINEAR);
        let linear = fits().find(|trained| is_name_free && trained.file.linear.is_some());
        let linear = linear.map(Trained::linear).transpose()?.flatten();
        let entrants: Vec<_> = fits().chain(&linear).map(|trained| Entrant::new(trained, data)).collect();
        let history = entrants.iter().map(Entrant::history).max().unwrap_or(1);
        let solver = registry.solver_of(data)?;
        let benchmark =
            Benchmark::cancellable(data, solver.as_deref(), history, &protocol, context.cancel())?;
        let hindcasts = hindcasts(data, &benchmark, history, self.horizon)?;
        let has_noise = has_noise(&entrants)?;
        let score = |trained| Entrant::new(trained, data).score(&benchmark, hindcasts.as_ref(), has_noise);
        let mut rows = Vec::new();
        for Attempt { name, fit } in attempts {
            let scores = fit.as_ref().map_err(Error::clone).and_then(|(trained, history)| {
                let mut scores = score(trained)?;
                scores.extend(training_scores(history));
                Ok(scores)
            });
            if scores == Err(Error::Cancelled) {
                return Err(Error::Cancelled);
            }
            rows.push(Row::ended(OWN_DATA, name, scores));
        }
        let linear = linear.as_ref().map(score).transpose()?.map(|scores| Row::linear(OWN_DATA, scores));
        let references = [
            ("persistence", benchmark.score(&Reference::persistence(data))?),
            ("climatology", benchmark.score(&Reference::climatology(&split.train))?),
            ("truth", benchmark.floor()?),
        ];
        let references = references.map(|(name, scores)| Row::done(OWN_DATA, name, scores));
        let mut comparison = Comparison::new(rows, linear, references, self.horizon);
        comparison.results.subjects.insert(OWN_DATA.into(), Subject::new(data.layout(), data.dt));
        comparison.results.run.settings = json!({ "models": self.settings, "held_out": self.held_out, "evaluation": protocol, "seeds": [context.seed.0] });
        Ok(comparison)
    }
}
