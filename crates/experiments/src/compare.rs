//! Training several models on one data set.

use pfnn_baselines::Reference;
use pfnn_core::{
    Error, Result, Split, Start, Trajectories,
    settings::{self, Overrides},
};
use pfnn_nn::{Context, History, Model};
use pfnn_results::{Row, Subject};
use serde_json::json;

use crate::{
    Benchmark, Comparison, Event, Learning, News, OWN_DATA, Protocol, Registry, Trained,
    evaluation::training_scores,
};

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
        let mut names: Vec<_> = self.models.iter().map(String::as_str).collect();
        names.extend(registry.model_names().filter(|name| self.models.is_empty() && is_own(name)));
        let (mut plan, mut known) = (Vec::<Learning>::new(), std::collections::BTreeSet::new());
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
    pub fn run(
        &self,
        registry: &Registry,
        data: &Trajectories,
        context: &Context,
        news: &News,
        keep: &mut dyn FnMut(&str, &mut Trained) -> Result<()>,
    ) -> Result<Comparison> {
        let (plan, split) = (self.plan(registry)?, Split::new(data, self.held_out)?);
        Learning::check_data(&split.train)?;
        let room = split.validation.lengths().max().unwrap_or(0);
        if room < 2 * self.horizon {
            return Err(Error::Data(format!(
                "too little data: {room} consecutive frames are held out, and a horizon of {} needs twice that",
                self.horizon
            )));
        }
        news(
            "compare",
            Event::Finished(format!(
                "{} of {} frames are held out",
                split.validation.total_frames(),
                data.total_frames()
            )),
        );
        let mut fits = Vec::new();
        for learning in &plan {
            let name = &learning.model;
            let progress = |progress| news(name, Event::Fit(progress));
            let mut fit =
                learning.run(registry, &split.train, &Context { progress: &progress, ..context.clone() });
            fit.iter_mut().try_for_each(|(trained, _)| keep(name, trained))?;
            news(name, Event::Finished(fit.as_ref().map_or_else(Error::to_string, |_| "trained".into())));
            fits.push((name, fit.map(|(trained, history)| (trained.model, history))));
        }

        news("compare", Event::Stage("scoring"));
        let transient = (split.validation_start == Start::Warm).then_some(0);
        let protocol = Protocol {
            transient,
            horizon: self.horizon,
            ..Protocol::for_layout(data.layout()).brief(data.layout())
        };
        let history =
            fits.iter().filter_map(|(_, fit)| Some(fit.as_ref().ok()?.0.history())).max().unwrap_or(1);
        let benchmark =
            Benchmark::new(&split.validation, registry.solver_of(data)?.as_deref(), history, &protocol)?;
        let score = |(model, history): (Box<dyn Model>, History)| {
            let mut scores = benchmark.score(&*model)?;
            scores.extend(training_scores(&history));
            benchmark.examine(&*model).map(|parts| scores.extend(parts)).map(|()| scores)
        };
        let rows =
            fits.into_iter().map(|(name, fit)| Row::ended(OWN_DATA, name, fit.and_then(score))).collect();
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
