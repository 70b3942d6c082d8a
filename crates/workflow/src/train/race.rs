//! `auto`: a race of the models that suit the data, on a part of it that none of them sees.

use std::time::{Duration, Instant};

use pfnn_assimilate::interpolated;
use pfnn_core::{Error, Result, Split, Trajectories, settings};
use pfnn_io::Loaded;
use pfnn_learn::{Ability, History, Progress};
use pfnn_nn::Context;
use pfnn_results::significant;

use super::{Learning, TrainingRun, contest::errors_over_leads, deadline::until};
use crate::{Comparing, Registry, Trained, compare::long_term_fault_of, scoring::Entrant};

/// The cheap ones come first. One that does not suit the data refuses it at once.
const MODELS: [&str; 6] = ["equations", "dmd", "nvar", "esn", "pfnn-plus", "lstm"];
const HELD_OUT: f64 = 0.2;
/// The steps of a network's first try.
const TRIAL_STEPS: usize = 1000;
/// The best network trains in full if the error of its first try is within this factor of the least.
const PROMISING: f64 = 3.0;
/// The error of a model whose long roll-outs fail the verdict counts as larger by this factor.
const UNSOUND: f64 = 1.1;
/// The share of the time limit that the race may take. The rest is for the fit to all the data.
const RACING_SHARE: f64 = 0.6;

/// A model that was fitted to the first part of the data.
struct Runner {
    learning: Learning,
    trained: Trained,
    history: History,
    /// Due if it is the model that the user gets.
    warnings: Vec<String>,
    /// On the held-out part, in deviations.
    error: f64,
}

struct Race<'a> {
    run: &'a TrainingRun,
    registry: &'a Registry,
    context: &'a Context<'a>,
    /// The first part of the data, as it was measured.
    past: Trajectories,
    /// That and the held-out part, with any gaps interpolated.
    split: Split,
    deadline: Option<Instant>,
    /// From the best.
    runners: Vec<Runner>,
}

impl TrainingRun {
    /// Whether the model is to be chosen by a race. A user's own model of that name comes first.
    pub(super) fn is_race(&self, registry: &Registry) -> bool {
        self.learning.model == Learning::AUTO && registry.model(Learning::AUTO).is_err()
    }

    /// How each model of a race is fitted. Fails for a setting that none of them has.
    pub(super) fn race_plan(&self, registry: &Registry) -> Result<Vec<Learning>> {
        settings::within("seconds", self.seconds.unwrap_or(1.0), 0.1..=1e9)?;
        let models = MODELS.map(String::from).into();
        let mut plan = Comparing { models, settings: self.learning.settings.clone(), ..Comparing::default() }
            .plan(registry)?;
        plan.iter_mut().for_each(|learning| learning.validation = self.learning.validation);
        Ok(plan)
    }

    /// Races the models, and fits the winner to all of `data`.
    pub(super) fn run_race(
        &self,
        registry: &Registry,
        data: &Trajectories,
        source: Option<&Loaded>,
        context: &Context,
    ) -> Result<(Trained, History)> {
        let plan = self.race_plan(registry)?;
        let begun = Instant::now();
        let after = |share: f64| self.seconds.map(|seconds| begun + Duration::from_secs_f64(share * seconds));
        let filled = interpolated(data)?;
        Learning::check_data(&filled)?;
        let split = Split::new(&filled, HELD_OUT)?;
        let (past, _) = data.split_at(split.train.total_frames());
        let mut race = Race {
            run: self,
            registry,
            context,
            past,
            split,
            deadline: after(RACING_SHARE),
            runners: Vec::new(),
        };
        race.run_all(plan)?;
        let winner = race.winner()?;

        let training = Self { learning: winner.learning, seconds: None, ..self.clone() };
        match until(after(1.0), context, |context| training.run_loaded(registry, data, source, context))? {
            Some(fit) => Ok(fit),
            None => {
                context.warn("the time ran out, so the model has not seen the last fifth of the data; raise option `seconds`".into());
                winner.warnings.into_iter().for_each(|warning| context.warn(warning));
                Ok((winner.trained, winner.history))
            }
        }
    }
}

impl Race<'_> {
    fn run_all(&mut self, plan: Vec<Learning>) -> Result<()> {
        // A short record is learned in few steps.
        let enough_steps = (self.past.total_frames() * self.past.layout().sites() * 3 / 2).max(TRIAL_STEPS);
        let mut in_full = Vec::new();
        for mut learning in plan {
            let model = self.registry.model(&learning.model)?.configured(&learning.settings)?;
            let open =
                model.abilities.setting(Ability::Steps).filter(|&name| !learning.settings.contains_key(name));
            if let Some((setting, usual)) = open.zip(model.abilities.count(Ability::Steps, &model.settings)) {
                if enough_steps >= 2 * TRIAL_STEPS {
                    learning.settings.insert(setting.into(), usual.min(enough_steps).into());
                    in_full.push(learning.clone());
                }
                learning.settings.insert(setting.into(), TRIAL_STEPS.into());
            }
            self.enter(learning)?;
            if self.runners.first().is_some_and(|runner| runner.has_law()) {
                return Ok(());
            }
        }
        let Some(least) = self.runners.first().map(|runner| runner.error) else { return Ok(()) };
        let promising = self.runners.iter().filter(|runner| runner.error <= PROMISING * least);
        let mut networks =
            promising.filter_map(|runner| in_full.iter().find(|full| full.model == runner.learning.model));
        networks.next().cloned().map_or(Ok(()), |learning| self.enter(learning))
    }

    /// Fits one model, and ranks it among the others. One that fails, or runs out of time, drops out.
    fn enter(&mut self, learning: Learning) -> Result<()> {
        let name = learning.model.clone();
        let training = TrainingRun { learning, seconds: None, ..self.run.clone() };
        let warnings = std::sync::Mutex::new(Vec::new());
        let progress = &|progress| match progress {
            Progress::Warning(warning) => {
                warnings.lock().into_iter().for_each(|mut all| all.push(warning.clone()))
            }
            Progress::Note(_) => {}
            step => (self.context.progress)(step),
        };
        let context = Context { progress, ..self.context.clone() };
        let outcome = match until(self.deadline, &context, |context| {
            training.run(self.registry, &self.past, context)
        }) {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(error) => format!("drops out: {error}"),
            Ok(None) => "drops out, since the time has run out".into(),
            Ok(Some((trained, history))) => {
                let warnings = warnings.into_inner().unwrap_or_default();
                self.runners.push(Runner {
                    learning: training.learning,
                    trained,
                    history,
                    warnings,
                    error: f64::NAN,
                });
                match self.rank() {
                    Ok(error) => format!("has an error of {} deviations", significant(error, 3)),
                    Err(Error::Cancelled) => return Err(Error::Cancelled),
                    Err(error) => {
                        self.runners.pop();
                        format!("drops out: {error}")
                    }
                }
            }
        };
        self.context.note(format!("`{name}` {outcome}"));
        Ok(())
    }

    fn held_out(&self) -> Trajectories {
        self.split.settled_validation(pfnn_stats::settling_time(&self.split.train))
    }

    /// Scores all runners from the same starts, and sorts them. Returns the error of the newest.
    fn rank(&mut self) -> Result<f64> {
        let held_out = self.held_out();
        let entrants =
            Vec::from_iter(self.runners.iter().map(|runner| Entrant::new(&runner.trained, &held_out)));
        let errors = errors_over_leads(&entrants, &self.split.train, &held_out)?;
        self.runners.iter_mut().zip(&errors).for_each(|(runner, &error)| runner.error = error);
        self.runners.sort_by(|a, b| a.error.total_cmp(&b.error));
        Ok(errors[errors.len() - 1])
    }

    /// The best runner, with a note of why it is.
    fn winner(mut self) -> Result<Runner> {
        let Some(first) = self.runners.first() else {
            let hint =
                if self.deadline.is_some() { "; if the time ran out, raise option `seconds`" } else { "" };
            return Err(Error::Data(format!(
                "no model could be fitted to the first four fifths of the data{hint}"
            )));
        };
        let (index, reason) = if first.has_law() {
            (0, "its sparse law explains the data but for the noise, so no other model was tried".into())
        } else {
            self.soundest()?
        };
        let winner = self.runners.swap_remove(index);
        self.context.note(format!("chose `{}`: {reason}", winner.learning.model));
        Ok(winner)
    }

    /// The first runner, or a close one whose long roll-outs are sound if those of the first are not; and why.
    fn soundest(&self) -> Result<(usize, String)> {
        let held_out = self.held_out();
        let first = &self.runners[0];
        let most_accurate = "it has the least error on the held-out data";
        let fault_of = |runner: &Runner| {
            let judge = |context: &Context| long_term_fault_of(&runner.trained, &held_out, context);
            match until(self.deadline, self.context, judge) {
                Err(error) if error != Error::Cancelled => Ok(None),
                other => other,
            }
        };
        let fault = match fault_of(first)? {
            None => return Ok((0, most_accurate.into())),
            Some(None) => return Ok((0, format!("{most_accurate}, and its long roll-outs show no fault"))),
            Some(Some(fault)) => fault,
        };
        for (index, runner) in self.runners.iter().enumerate().skip(1) {
            if runner.error <= UNSOUND * first.error && fault_of(runner)? == Some(None) {
                let rival = &first.learning.model;
                return Ok((
                    index,
                    format!("it is nearly as accurate as `{rival}`, whose long roll-outs {fault}"),
                ));
            }
        }
        Ok((0, format!("{most_accurate}, though its long roll-outs {fault}")))
    }
}

impl Runner {
    fn has_law(&self) -> bool {
        self.trained.law().is_some_and(|law| law.doubt.is_none())
    }
}
