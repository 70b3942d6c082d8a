use pfnn_assimilate::Filter;
use pfnn_core::{
    Bounds, Cancel, Dynamics, Error, Inputs, Result, Seed, Start, States, Trajectories, check_memory,
    checked_values, roll_out_within, settings,
};
use pfnn_learn::Model;
use pfnn_stats::Scales;

use super::Forecast;
use crate::{Trained, conform::check_conformed};

/// The copies of a frame that each member has during a step: in the roll-out's buffer, before and after its noise,
/// standardised, and on its way to the caller.
const FRAME_COPIES: usize = 6;

/// The filter runs over so many of the last frames. Earlier ones tell little more of a chaotic state.
pub(super) const FILTER_STEPS: usize = 200;

/// What to forecast.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forecasting {
    /// New frames for each trajectory.
    pub steps: usize,
    /// Whether the data ends at initial states.
    pub start: Start,
    /// The size of an ensemble; `None` for a single forecast without noise.
    pub members: Option<usize>,
    /// The seed of its noise.
    pub seed: Seed,
    /// For each trajectory, the coming values of the model's known inputs.
    pub inputs: Vec<Inputs>,
}

/// The error for a forecast that lacks the coming values of the inputs with these `names`.
pub(super) fn lacking_inputs(names: &[String]) -> Error {
    Error::Setting(format!(
        "the model is driven by {}; give the coming values with option `future_inputs`, or fixed ones with option `hold`",
        names.join(",")
    ))
}

/// A forecast under way.
pub(super) struct Parts<'a> {
    model: &'a dyn Model,
    data: &'a Trajectories,
    states: States,
    steps: usize,
    bounds: Bounds,
    cancel: Cancel,
}

impl Parts<'_> {
    /// The next frames, as many as make about so many `values`, with the guard's rate so far.
    pub fn next(&mut self, values: usize) -> Result<Option<Forecast>> {
        let data = self.data;
        let done = self.states.steps;
        let states = self.states.members();
        let steps = (values / (states * data.frame_len())).max(1).min(self.steps - done);
        if steps == 0 {
            return Ok(None);
        }
        let rollout =
            roll_out_within(&self.cancel.watching(self.model), &mut self.states, steps, &self.bounds)?;
        if let Some((state, step)) = rollout.first_divergence() {
            return Err(Error::Diverged(format!(
                "the forecast of trajectory {} diverged at step {}; ask for fewer steps, or train with more `noise`",
                state % data.count(),
                done + step
            )));
        }
        let mut series = rollout.frames.into_series();
        series.iter_mut().for_each(|frames| self.states.steering.limit(frames));
        let mut series = series.into_iter();
        let mut members = Vec::new();
        for _ in 0..states / data.count() {
            let own = series.by_ref().take(data.count()).collect();
            let frames = Trajectories::new(data.layout().clone(), own, data.dt)?;
            members.push(if data.layout().inputs == 0 {
                frames
            } else {
                frames.without_inputs().into_owned()
            });
        }
        let guard_rate = self.states.guarded as f64 / ((done + steps) * states) as f64;
        Ok(Some(Forecast { members, guard_rate }))
    }

    pub fn whole(mut self) -> Result<Forecast> {
        self.next(usize::MAX)?.ok_or_else(|| Error::Setting("a forecast needs at least one step".into()))
    }
}

impl Forecasting {
    /// A single forecast of so many `steps`.
    pub fn of(steps: usize) -> Self {
        Self { steps, ..Self::default() }
    }

    /// Continues each trajectory of `data`, which [`conform`](crate::conform) fits to the model. Fails if a
    /// forecast diverges.
    pub fn run(&self, trained: &Trained, data: &Trajectories) -> Result<Forecast> {
        self.begin(trained, &*trained.model, data)?.whole()
    }

    /// A forecast by `model`, which is that of `trained` on the grid of `data`.
    pub(super) fn begin<'a>(
        &self,
        trained: &Trained,
        model: &'a dyn Model,
        data: &'a Trajectories,
    ) -> Result<Parts<'a>> {
        self.check(model, data)?;
        let filter = trained.file.filter.as_ref();
        let states = match filter {
            Some(filter) => self.filtered_states(&trained.cancel.watching(model), filter, data)?,
            None => self.plain_states(model, data)?,
        };
        let mut parts = self.parts(model, data, states);
        parts.cancel = trained.cancel.clone();
        let steering = match self.members {
            Some(_) => trained.ensemble_noise(data, self.seed)?,
            None => trained.signs(data),
        };
        parts.states.steering = steering.with_inputs(parts.states.steering.inputs);
        Ok(parts)
    }

    fn check(&self, model: &dyn Model, data: &Trajectories) -> Result<()> {
        check_conformed(model, data)?;
        let members = self.members.unwrap_or(1);
        settings::within("steps", self.steps, 1..=pfnn_core::MAX_VALUES)?;
        settings::within("members", members, 1..=100_000)?;
        // Lifting holds the history twice beside the states, and a step holds several copies of the new frames.
        let frames_held = (2 * model.history()).max(FRAME_COPIES);
        let each = model.state_len() + frames_held * data.frame_len();
        let what = format!("a forecast of {} states of {} values", members * data.count(), model.state_len());
        check_memory(&what, &[members, data.count(), each])?;
        let longest = model.history().max(model.state_len() / data.frame_len());
        checked_values("the states of the forecast", &[members, data.count(), longest, data.frame_len()])?;
        self.check_inputs(data)
    }

    /// The states of shape (member, trajectory) that take the last frames as exact.
    fn plain_states(&self, model: &dyn Model, data: &Trajectories) -> Result<States> {
        model.lift(&data.endings(model.history())?.repeat(self.members.unwrap_or(1)))
    }

    /// The same from a `filter` that has run over the last frames: draws, or the mean for a single forecast.
    fn filtered_states(&self, model: &dyn Dynamics, filter: &Filter, data: &Trajectories) -> Result<States> {
        let recent = data.select(|_, len| len.saturating_sub(model.history() + FILTER_STEPS)..len);
        let Some(members) = self.members else { return filter.final_states(model, &recent) };
        let mut filter = filter.clone();
        filter.seed = self.seed.0;
        let ensembles = filter.final_draws(model, &recent, members)?;
        let len = model.state_len();
        let mut values = Vec::new();
        for member in 0..members {
            for ensemble in &ensembles {
                values.extend_from_slice(&ensemble.values[member * len..][..len]);
            }
        }
        States::new(values, len)
    }

    fn parts<'a>(&self, model: &'a dyn Model, data: &'a Trajectories, states: States) -> Parts<'a> {
        let mut states = states.starting(self.start);
        let count = self.members.unwrap_or(1) * self.inputs.len();
        states.steering.inputs = self.inputs.iter().cycle().take(count).cloned().collect();
        let bounds = Scales::of(data).reaching(&model.info().usual_extremes()).divergence_bounds();
        Parts { model, data, states, steps: self.steps, bounds, cancel: Cancel::default() }
    }

    fn check_inputs(&self, data: &Trajectories) -> Result<()> {
        let (_, inputs) = data.layout().outputs_and_inputs();
        if !inputs.is_empty() && self.inputs.len() != data.count() {
            return Err(lacking_inputs(inputs));
        }
        match self.inputs.iter().map(Inputs::steps).min() {
            Some(known) if known < self.steps => {
                Err(Error::Data(format!("the inputs cover {known} of the {} steps", self.steps)))
            }
            _ => Ok(()),
        }
    }
}

/// The `steps` frames that follow each trajectory of `data`, and the share of them that a guard altered.
/// Fails if a forecast diverges. [`Forecasting`] also makes ensembles and takes inputs.
pub fn forecast(
    model: &dyn Model,
    data: &Trajectories,
    steps: usize,
    start: Start,
) -> Result<(Trajectories, f64)> {
    let request = Forecasting { start, ..Forecasting::of(steps) };
    request.check(model, data)?;
    let mut forecast = request.parts(model, data, request.plain_states(model, data)?).whole()?;
    Ok((forecast.members.swap_remove(0), forecast.guard_rate))
}
