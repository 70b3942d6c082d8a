//! The stages of a training, in their order.

use std::borrow::Cow;

use pfnn_assimilate::has_gaps;
use pfnn_core::{Error, Result, Split, Trajectories, settings};
use pfnn_io::Loaded;
use pfnn_learn::{Ability, Adapter, Fitted, History, ModelFile, TrainingRange};
use pfnn_nn::Context;

use super::{
    Learning, TrainingRun,
    attempts::{keeping_warnings, unless_failed},
    breaks,
    calibration::calibrate,
    choices::Choices,
    holdout::HoldOut,
    linear,
    measured::Alternation,
    replicas, spacing,
    tuning::{self, Outcome, filled_in},
    weaknesses,
};
use crate::{Matched, Registry, Trained};

/// The steps of a network whose data a linear model has already explained.
const FEW_STEPS: usize = 1000;

/// Data that is ready to be learned from.
pub(super) struct Prepared<'a> {
    pub choices: Choices<'a>,
    /// With any gaps interpolated.
    pub filled: &'a Split,
    /// The same as it was measured, if it has gaps.
    pub with_gaps: Option<&'a Split>,
    /// The frames at the start of each trajectory that are not on the attractor.
    pub transient: usize,
}

/// `data` without the pieces that are too short to validate a state of so many `frames` on.
fn long_pieces<'a>(data: &'a Trajectories, frames: usize, context: &Context) -> Cow<'a, Trajectories> {
    let least = frames.saturating_add(1).saturating_mul(2).min(data.lengths().max().unwrap_or(0));
    match data.lengths().filter(|&len| len < least).sum::<usize>() {
        0 => Cow::Borrowed(data),
        frames => {
            context.note(format!("{frames} frames in pieces of fewer than {least} are left out"));
            Cow::Owned(data.select(|_, len| if len < least { 0..0 } else { 0..len }))
        }
    }
}

impl TrainingRun {
    /// See [`Learning::run`].
    pub fn run(
        &self,
        registry: &Registry,
        data: &Trajectories,
        context: &Context,
    ) -> Result<(Trained, History)> {
        keeping_warnings(context, |context| self.run_loaded(registry, data, None, context))
    }

    /// Messages name the rows of the `source` that `data` was read from.
    pub(super) fn run_loaded(
        &self,
        registry: &Registry,
        data: &Trajectories,
        source: Option<&Loaded>,
        context: &Context,
    ) -> Result<(Trained, History)> {
        if self.is_race(registry) {
            let (mut trained, history) = self.run_race(registry, data, source, context)?;
            // A time limit has given it a `Cancel` of its own.
            trained.cancel = context.cancel().clone();
            return Ok((trained, history));
        }
        let mut choices = Choices::new(registry.model(&self.learning.model)?, &self.learning.settings)?;
        let fingerprint = data.fingerprint();
        let earlier = self.restore_earlier(registry, context)?;
        let matched = earlier.as_ref().map(|earlier| Matched::new(earlier, data.clone(), context.progress));
        let matched = matched.transpose()?;
        let data = matched.as_ref().map_or(data, |matched| &matched.data);
        Learning::check_data(&*filled_in(data)?)?;

        // A solver's frames are exact, and given Jacobians are those of these very frames.
        let is_exact = data.provenance.is_some() || context.jacobian.is_some();
        let record = if is_exact || self.keeps_outliers {
            Cow::Borrowed(data)
        } else {
            breaks::cut(data, source, context)?
        };
        let filled = filled_in(&record)?;
        weaknesses::of_data(&filled, context);
        choices.spacing = match self.given_spacing(data, context)? {
            Some(spacing) => spacing,
            // Delays or a transient that the user sets count in frames.
            None if is_exact || choices.is_given(Ability::Delays) || choices.is_given(Ability::Transient) => {
                1
            }
            None if choices.model.fit.fits_through_noise() => 1,
            None => {
                let split = Split::new(&filled, self.learning.validation)?;
                let found = spacing::choose(&choices, &split, choices.transient_of(&split.train), context);
                unless_failed(found.map(Some))?.unwrap_or(1)
            }
        };

        let delays = choices.wanted_delays(&filled)?;
        let window = delays.saturating_mul(choices.spacing);
        let filled = long_pieces(&filled, window, context);
        let hold_out = HoldOut::choose(&filled, self.learning.validation, context)?;
        let split = hold_out.apply(&filled)?;
        let with_gaps = has_gaps(&record)
            .then(|| hold_out.apply(&long_pieces(&record, window, &Context::quiet(context.seed))));
        let with_gaps = with_gaps.transpose()?;
        let prepared = Prepared::new(choices, delays, &split, with_gaps.as_ref(), context);
        let (mut trained, history) =
            self.run_prepared(registry, prepared, TrainingRange::of(&record), context)?;
        trained.file.data_fingerprint = Some(fingerprint);
        Ok((trained, history))
    }

    pub(super) fn restore_earlier(&self, registry: &Registry, context: &Context) -> Result<Option<Trained>> {
        let restore = |file: &ModelFile| {
            Trained::restore(file.clone(), registry, &Default::default(), &context.backend)
        };
        self.earlier.as_ref().map(restore).transpose()
    }

    /// The spacing that the user or the earlier model has fixed. Fails if that does not suit `data`.
    pub(super) fn given_spacing(&self, data: &Trajectories, context: &Context) -> Result<Option<usize>> {
        let of_earlier = self.earlier.as_ref().map(ModelFile::spacing);
        if let Some((given, earlier)) =
            self.spacing.zip(of_earlier).filter(|(given, earlier)| given != earlier)
        {
            return Err(Error::Setting(format!(
                "option `spacing` is {given}, but the earlier model's is {earlier}"
            )));
        }
        let Some(spacing) = self.spacing.or(of_earlier) else { return Ok(None) };
        settings::within("spacing", spacing, 1..=Adapter::WIDEST)?;
        if context.jacobian.is_some() && (spacing > 1 || !data.layout().angles.is_empty()) {
            return Err(Error::Setting(
                "option `jacobians` goes with neither option `spacing` nor option `angles`".into(),
            ));
        }
        Ok(Some(spacing))
    }

    pub(super) fn run_prepared(
        &self,
        registry: &Registry,
        prepared: Prepared,
        ranges: Vec<TrainingRange>,
        context: &Context,
    ) -> Result<(Trained, History)> {
        let Prepared { mut choices, filled, with_gaps, transient } = prepared;
        let solver = registry.solver_of(&filled.train)?;
        let is_adapted = choices.spacing > 1 || !filled.train.layout().angles.is_empty();
        let of_solver = solver.as_ref().and_then(|solver| solver.jacobian()).filter(|_| !is_adapted);
        let context = &Context { jacobian: context.jacobian.or(of_solver), ..context.clone() };

        let linear = unless_failed(linear::fit(filled, choices.spacing, transient, context))?;
        if let Some(linear) = &linear
            && !choices.is_given(Ability::Steps)
            && choices.count(Ability::Steps) > Some(FEW_STEPS)
            && linear::is_exact(linear, filled, transient)?
        {
            context.note(format!(
                "steps: {FEW_STEPS}, since a linear model already forecasts the data within 1%"
            ));
            choices.set(Ability::Steps, FEW_STEPS);
        }

        let record = with_gaps.unwrap_or(filled);
        let alternation =
            Alternation { choices, record, filled, has_gaps: with_gaps.is_some(), transient, context };
        let (outcome, filter) = match self.restore_earlier(registry, context)? {
            // A fit to the noisy frames would undo what the earlier rounds had gained.
            Some(Trained { model, file: ModelFile { filter: Some(filter), .. }, .. })
                if alternation.is_as_noisy_as(&*model, &filter) =>
            {
                let fitted = Fitted { model, history: History::default() };
                alternation.resume(Outcome { fitted, warnings: Vec::new() }, &filter)?
            }
            _ => {
                let choices = &alternation.choices;
                let data = if choices.model.fit.fits_through_noise() { record } else { filled };
                let mut first = tuning::fit(choices, self.earlier.as_ref(), data, transient, context, true)?;
                if self.earlier.is_none() {
                    weaknesses::of_history(&first.fitted.history, context);
                }
                let is_open =
                    self.earlier.is_none() && context.jacobian.is_none() && context.blocks.is_none();
                if let Some(linear) = linear.as_ref().filter(|_| is_open) {
                    let second = replicas::refit(choices, &first, linear, filled, transient, context);
                    first = unless_failed(second)?.unwrap_or(first);
                }
                alternation.run(first)?
            }
        };
        outcome.warnings.into_iter().for_each(|warning| context.warn(warning));
        let Fitted { model, history } = outcome.fitted;

        let mut file = model.to_file()?;
        file.ranges = ranges;
        file.filter = filter;
        let mut trained = Trained { model, file, cancel: context.cancel().clone() };
        let validation = record.settled_validation(transient);
        weaknesses::of_validation(&validation, context);
        let seed = context.seed.derive("calibration");
        trained.file.calibration = Some(calibrate(&trained, &filled.train, &validation, seed)?);
        if let Some(linear) = linear {
            unless_failed(linear::doubt(&trained, &linear, filled, transient))?
                .into_iter()
                .for_each(|doubt| context.warn(doubt));
            trained.file.linear = Some(linear.file.into());
        }
        Ok((trained, history))
    }
}

impl<'a> Prepared<'a> {
    /// Completes the `choices` with as many of the `wanted_delays` as there is room for, and with the transient.
    pub fn new(
        mut choices: Choices<'a>,
        wanted_delays: usize,
        filled: &'a Split,
        with_gaps: Option<&'a Split>,
        context: &Context,
    ) -> Self {
        choices.choose_delays(wanted_delays, filled, context);
        let transient = choices.transient_of(&filled.train);
        choices.choose_transient(transient, context);
        Self { choices, filled, with_gaps, transient }
    }
}
