//! `auto`: a race of the models that suit the data, on a part of it that none of them sees.

use std::time::{Duration, Instant};

use pfnn_assimilate::interpolated;
use pfnn_core::{
    Error, Result, Split, Start, Trajectories,
    settings::{self, Overrides},
};
use pfnn_io::Loaded;
use pfnn_learn::{Ability, Adapter, History};
use pfnn_nn::Context;
use pfnn_results::significant;
use pfnn_stats::{autocorrelation, settling_time};

use super::{
    Learning, TrainingRun,
    attempts::{holding_warnings, unless_failed},
    contest::errors_over_leads,
    deadline::until,
};
use crate::{Registry, Trained, faults::long_term_fault_of, scoring::Entrant};

/// The cheap ones come first, and on noisy data `esn` is the dearest. One that does not suit the data refuses it at once.
const MODELS: [&str; 5] = ["dmd", "equations", "nvar", "pfnn-plus", "esn"];
const HELD_OUT: f64 = 0.2;
/// The steps of a network's first try.
const TRIAL_STEPS: usize = 1000;
/// A network trains in full if the error of its first try is within this factor of the least.
const PROMISING: f64 = 3.0;
/// That takes so many steps for each frame and site, up to its usual number, so a short record takes few.
const STEPS_PER_FRAME: usize = 3;
/// A network with a long memory sees so many values, and takes so many steps in the correlation time.
const WINDOW_VALUES: usize = 12;
const STEPS_PER_CORRELATION: usize = 4;
/// With room for only so many whole forecasts, another model must halve the error of the default one.
const FEW_FORECASTS: f64 = 3.0;
/// The error of a model whose long roll-outs fail the verdict counts as larger by this factor.
const UNSOUND: f64 = 1.1;
/// The share of the time limit that the race may take. The rest is for the fit to all the data.
const RACING_SHARE: f64 = 0.6;

/// A model that was fitted to the first part of the data.
struct Runner {
    training: TrainingRun,
    trained: Trained,
    history: History,
    /// Due if it is the model that the user gets.
    warnings: Vec<String>,
    /// On the held-out part, in deviations.
    error: f64,
    /// That error as it counts in the ranking.
    rating: f64,
}

struct Race<'a> {
    run: &'a TrainingRun,
    registry: &'a Registry,
    context: &'a Context<'a>,
    /// The first part of the data, as it was measured.
    past: Trajectories,
    /// All the data with any gaps interpolated, and its two parts.
    filled: Trajectories,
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
        let mut plan = Learning::plan(registry, &MODELS, &self.learning.settings)?;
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
            filled,
            split,
            deadline: after(RACING_SHARE),
            runners: Vec::new(),
        };
        race.run_all(plan)?;
        let winner = race.winner()?;

        match until(after(1.0), context, |context| {
            winner.training.run_loaded(registry, data, source, context)
        })? {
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
        for learning in plan {
            let usual = TrainingRun { learning, seconds: None, ..self.run.clone() };
            let training = match self.with_steps(&usual, TRIAL_STEPS)? {
                Some(trial) => self.with_long_memory(&trial).unwrap_or(trial),
                None => usual,
            };
            self.enter(training)?;
            if self.lawful().is_some() {
                return Ok(());
            }
        }
        let least = self.runners.first().map_or(0.0, |runner| runner.rating);
        let steps = STEPS_PER_FRAME * self.past.total_frames() * self.past.layout().sites();
        for runner in self.runners.iter().filter(|runner| runner.rating <= PROMISING * least) {
            if let Some(in_full) =
                self.with_steps(&runner.training, steps)?.filter(|_| steps >= 2 * TRIAL_STEPS)
            {
                return self.enter(in_full);
            }
        }
        Ok(())
    }

    /// `training` for so many `steps`, or its model's usual number if that is less. `None` unless it is that of a network
    /// whose steps the user has left open.
    fn with_steps(&self, training: &TrainingRun, steps: usize) -> Result<Option<TrainingRun>> {
        let name = &training.learning.model;
        let model = self.registry.model(name)?.configured(&Overrides::new())?;
        let open = model.abilities.setting(Ability::Steps).filter(|setting| !self.is_given(name, setting));
        Ok(open.zip(model.abilities.count(Ability::Steps, &model.settings)).map(|(setting, usual)| {
            let mut training = training.clone();
            training.learning.settings.insert(setting.into(), steps.min(usual).into());
            training
        }))
    }

    fn is_given(&self, model: &str, setting: &str) -> bool {
        let settings = &self.run.learning.settings;
        settings.contains_key(setting) || settings.get(model).is_some_and(|own| own.get(setting).is_some())
    }

    /// `training` with longer steps and a window of several correlation times, if the data is a finely sampled table.
    /// A short record has too few analogues to show that it needs such a window.
    fn with_long_memory(&self, training: &TrainingRun) -> Option<TrainingRun> {
        let data = &self.split.train;
        let delays_setting = Ability::Delays.usual_setting();
        let is_open = training.spacing.is_none() && !self.is_given(&training.learning.model, delays_setting);
        let delays = WINDOW_VALUES / data.frame_len();
        if !is_open || delays < 2 {
            return None;
        }
        // The window must leave room for forecasts in the validation data.
        let longest =
            data.lengths().max()?.min((data.total_frames() as f64 * training.learning.validation) as usize);
        let widest = (2 * longest / 3 / delays).min(Adapter::WIDEST);
        let correlations = autocorrelation(&data.without_inputs(), STEPS_PER_CORRELATION * widest);
        let correlation_time = correlations.iter().take_while(|&&value| value > (-1f64).exp()).count();
        let spacing = correlation_time / STEPS_PER_CORRELATION;
        (spacing > 1).then(|| {
            let mut training = TrainingRun { spacing: Some(spacing), ..training.clone() };
            training.learning.settings.insert(delays_setting.into(), delays.into());
            training
        })
    }

    /// Fits one model, and ranks it among the others. One that fails, or runs out of time, drops out.
    fn enter(&mut self, training: TrainingRun) -> Result<()> {
        let label = label(&training);
        let (fit, warnings) = holding_warnings(self.context, false, |context| {
            until(self.deadline, context, |context| training.run(self.registry, &self.past, context))
        });
        let outcome = match fit {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(error) => format!("drops out: {error}"),
            Ok(None) => "drops out, since the time has run out".into(),
            Ok(Some((trained, history))) => {
                self.runners.push(Runner {
                    training,
                    trained,
                    history,
                    warnings,
                    error: f64::NAN,
                    rating: f64::NAN,
                });
                match self.rank() {
                    Ok((error, steps)) => format!(
                        "has an error of {} deviations, over up to {steps} steps",
                        significant(error, 3)
                    ),
                    Err(Error::Cancelled) => return Err(Error::Cancelled),
                    Err(error) => {
                        self.runners.pop();
                        format!("drops out: {error}")
                    }
                }
            }
        };
        self.context.note(format!("{label} {outcome}"));
        Ok(())
    }

    /// The held-out part. If it goes on from the first, it begins with the frames that the forecasts start from.
    fn held_out(&self) -> Trajectories {
        let Split { train, validation_start, .. } = &self.split;
        if *validation_start == Start::Cold {
            return self.split.settled_validation(settling_time(train));
        }
        let history = self.runners.iter().map(|runner| runner.trained.model.history()).max().unwrap_or(1);
        self.filled.split_at(train.total_frames().saturating_sub(history)).1
    }

    /// Scores all runners from the same starts, and sorts them. Returns the error of the newest, and the steps
    /// that it spans.
    fn rank(&mut self) -> Result<(f64, usize)> {
        let held_out = self.held_out();
        let entrants =
            Vec::from_iter(self.runners.iter().map(|runner| Entrant::new(&runner.trained, &held_out)));
        let (errors, steps) = errors_over_leads(&entrants, &self.split.train, &held_out)?;
        self.runners.iter_mut().zip(&errors).for_each(|(runner, &error)| runner.error = error);
        // The best of a few forecasts is mostly luck, so there the default model keeps its place unless it is far behind.
        let margin = 1.0 + (FEW_FORECASTS * steps as f64 / held_out.total_frames() as f64).powi(2);
        for runner in &mut self.runners {
            let is_default = runner.training.learning.model == Learning::default().model;
            runner.rating = if is_default { runner.error / margin } else { runner.error };
        }
        self.runners.sort_by(|a, b| a.rating.total_cmp(&b.rating));
        Ok((errors[errors.len() - 1], steps))
    }

    /// The place of the runner that has found a law.
    fn lawful(&self) -> Option<usize> {
        self.runners.iter().position(|runner| runner.trained.found_law().is_some())
    }

    /// The best runner, with a note of why it is.
    fn winner(mut self) -> Result<Runner> {
        if self.runners.is_empty() {
            let hint =
                if self.deadline.is_some() { "; if the time ran out, raise option `seconds`" } else { "" };
            return Err(Error::Data(format!(
                "no model could be fitted to the first four fifths of the data{hint}"
            )));
        }
        let (index, reason) = match self.lawful() {
            Some(index) => (index, "its sparse law explains the data but for the noise".into()),
            None => self.soundest()?,
        };
        let winner = self.runners.swap_remove(index);
        self.context.note(format!("chose {}: {reason}", label(&winner.training)));
        Ok(winner)
    }

    /// The first runner, or a close one whose long roll-outs are sound if those of the first are not; and why.
    fn soundest(&self) -> Result<(usize, String)> {
        let held_out = self.held_out();
        let first = &self.runners[0];
        let most_accurate = match self.runners.iter().all(|runner| runner.error >= first.error) {
            true => "it has the least error on the held-out data",
            false => "too little is held out to show that another model beats it",
        };
        let fault_of = |runner: &Runner| {
            let judge = |context: &Context| long_term_fault_of(&runner.trained, &held_out, context);
            unless_failed(until(self.deadline, self.context, judge))
        };
        let fault = match fault_of(first)? {
            None => return Ok((0, most_accurate.into())),
            Some(None) => return Ok((0, format!("{most_accurate}, and its long roll-outs show no fault"))),
            Some(Some(fault)) => fault,
        };
        for (index, runner) in self.runners.iter().enumerate().skip(1) {
            if runner.rating <= UNSOUND * first.rating && fault_of(runner)? == Some(None) {
                let rival = &first.training.learning.model;
                return Ok((
                    index,
                    format!("it is nearly as accurate as `{rival}`, whose long roll-outs {fault}"),
                ));
            }
        }
        Ok((0, format!("{most_accurate}, though its long roll-outs {fault}")))
    }
}

/// The model's name, with what sets this run of it apart.
fn label(training: &TrainingRun) -> String {
    let steps = training.learning.settings.get(Ability::Steps.usual_setting());
    let steps = steps.map_or(String::new(), |steps| format!(" after {steps} steps"));
    let spacing = training.spacing.map_or(String::new(), |spacing| format!(" with a spacing of {spacing}"));
    format!("`{}`{spacing}{steps}", training.learning.model)
}
