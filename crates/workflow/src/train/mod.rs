//! From data to a model, with the settings that were not given chosen from the data.

mod calibration;
mod checkpoints;
mod choices;
mod files;
mod measured;
mod tuning;

use std::borrow::Cow;

use pfnn_assimilate::{has_gaps, interpolated};
use pfnn_core::{Error, Result, Split, Trajectories, settings::Overrides};
use pfnn_learn::{Fitted, History, TrainingRange};
use pfnn_nn::Context;

pub(crate) use self::measured::first_guess;
use self::{calibration::calibrate, choices::Choices, measured::Alternation};
pub use self::{checkpoints::CheckpointFolder, files::ModelOutput};
use crate::{Registry, Trained};

/// Data with fewer steps is refused.
const FEWEST_STEPS: usize = 30;
/// Data with fewer frames gets a warning.
const FEW_FRAMES: usize = 300;

/// How to fit a model to one's own data.
#[derive(Clone, Debug, PartialEq)]
pub struct Learning {
    /// The registered name of its kind.
    pub model: String,
    /// Its settings. `delays`, `noise` and `ridge` are chosen from the data unless they are here.
    pub settings: Overrides,
    /// The share of the data that is kept for validation.
    pub validation: f64,
}

impl Default for Learning {
    fn default() -> Self {
        Self { model: "pfnn-plus".into(), settings: Overrides::new(), validation: 0.1 }
    }
}

fn warn_of_weaknesses(data: &Trajectories, context: &Context) {
    if data.total_frames() < FEW_FRAMES {
        context.warn(format!(
            "{} frames are few; a model of chaos usually needs thousands",
            data.total_frames()
        ));
    }
    let (_, deviations) = data.moments();
    for (name, deviation) in data.layout().variables.iter().zip(deviations) {
        if deviation == 0.0 {
            context.warn(format!(
                "`{name}` is constant, which can add a Lyapunov exponent of 0; option `columns` leaves it out"
            ));
        }
    }
}

fn warn_of_unmeasured(validation: &Trajectories, context: &Context) {
    for (name, (low, high)) in validation.layout().variables.iter().zip(validation.extremes()) {
        if low > high {
            context.warn(format!(
                "`{name}` has no value in the validation data, so the horizon is far too short"
            ));
        }
    }
}

fn warn_if_nothing_was_learned(history: &History, context: &Context) {
    if let [first, later @ ..] = &history.validation_loss[..]
        && later.len() > 1
        && later.iter().all(|loss| loss > first)
    {
        context
            .warn("the validation loss never fell below its first value; try a lower `learning_rate`".into());
    }
}

/// `data` without the pieces that are too short to validate a state of `delays` frames on.
fn long_pieces<'a>(data: &'a Trajectories, delays: usize, context: &Context) -> Cow<'a, Trajectories> {
    let least = delays.saturating_add(1).saturating_mul(2).min(data.lengths().max().unwrap_or(0));
    match data.lengths().filter(|&len| len < least).sum::<usize>() {
        0 => Cow::Borrowed(data),
        frames => {
            context.note(format!("{frames} frames in pieces of fewer than {least} are left out"));
            Cow::Owned(data.select(|_, len| if len < least { 0..0 } else { 0..len }))
        }
    }
}

impl Learning {
    /// Fails unless a model can be learned from `data`.
    pub fn check_data(data: &Trajectories) -> Result<()> {
        data.check_finite()?;
        let steps = data.total_frames().saturating_sub(data.count());
        let frame_len = data.frame_len();
        if steps < FEWEST_STEPS {
            let hint = if frame_len > FEWEST_STEPS {
                "; if time runs along another axis, name it with option `axes`"
            } else {
                ""
            };
            return Err(Error::Data(format!(
                "too little data: {} frames of {frame_len} values hold {steps} steps, and at least {FEWEST_STEPS} are needed{hint}",
                data.total_frames()
            )));
        }
        let outputs = data.without_inputs();
        let first = outputs.frames().next();
        if outputs.frames().all(|frame| Some(frame) == first) {
            return Err(Error::Data("the data never changes, so there is nothing to learn".into()));
        }
        Ok(())
    }

    /// Fits, and measures on the validation data how far the forecasts can be trusted.
    ///
    /// If `data` is noisy, or has NaN for missing values, it is smoothed and fitted in turn.
    pub fn run(
        &self,
        registry: &Registry,
        data: &Trajectories,
        context: &Context,
    ) -> Result<(Trained, History)> {
        if !has_gaps(data) {
            let split =
                |delays| Split::new(&long_pieces(data, delays, context), self.validation).map(Cow::Owned);
            return self.run_on(registry, data, None, split, context);
        }
        let filled = interpolated(data)?;
        let split =
            |delays| Split::new(&long_pieces(&filled, delays, context), self.validation).map(Cow::Owned);
        self.run_on(registry, &filled, Some(data), split, context)
    }

    /// Settings are chosen from `data`; `split` divides it for states of so many delays. If it was interpolated,
    /// `with_gaps` is what was measured.
    fn run_on<'a>(
        &self,
        registry: &Registry,
        data: &Trajectories,
        with_gaps: Option<&Trajectories>,
        split: impl FnOnce(usize) -> Result<Cow<'a, Split>>,
        context: &Context,
    ) -> Result<(Trained, History)> {
        let kind = registry.model(&self.model)?;
        let mut choices = Choices::new(kind, &self.settings)?;
        Self::check_data(data)?;
        warn_of_weaknesses(data, context);
        let solver = registry.solver_of(data)?;
        let jacobian = context.jacobian.or(solver.as_ref().and_then(|solver| solver.jacobian()));
        let context = &Context { jacobian, ..context.clone() };

        let delays = choices.wanted_delays(data);
        let split = split(delays)?;
        choices.choose_delays(delays, &split, context);
        let transient = choices.choose_transient(&split.train, context);
        let first = tuning::fit(&choices, None, &split, transient, context, true)?;

        let record = match with_gaps {
            Some(record) => Cow::Owned(measured::split_like(
                &long_pieces(record, delays, &Context::quiet(context.seed)),
                &split,
            )),
            None => Cow::Borrowed(&*split),
        };
        let alternation = Alternation { choices, record: &record, filled: &split, transient, context };
        let (outcome, filter) = alternation.run(first)?;
        outcome.warnings.into_iter().for_each(|warning| context.warn(warning));
        let Fitted { model, history } = outcome.fitted;
        warn_if_nothing_was_learned(&history, context);

        let mut file = model.to_file()?;
        file.data_fingerprint = Some(with_gaps.unwrap_or(data).fingerprint());
        file.ranges = TrainingRange::of(data);
        file.filter = filter;
        let mut trained = Trained { model, file, cancel: context.cancel().clone() };
        let validation = record.settled_validation(transient);
        warn_of_unmeasured(&validation, context);
        let seed = context.seed.derive("calibration");
        trained.file.calibration = Some(calibrate(&trained, &split.train, &validation, seed)?);
        Ok((trained, history))
    }
}
