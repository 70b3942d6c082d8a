use pfnn_core::{
    Error, Inputs, Result, Seed, Start, States, Trajectories, checked_values, roll_out, settings,
};
use pfnn_nn::Model;
use pfnn_stats::Scales;

use crate::Trained;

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

/// The frames that follow some trajectories.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forecast {
    /// The predicted variables of each member; one for a single forecast.
    pub members: Vec<Trajectories>,
    /// The share of the steps that a guard altered.
    pub guard_rate: f64,
}

impl Forecast {
    /// The members' quantile at `level`, value by value.
    ///
    /// The k-th smallest of n counts as level k/(n + 1), so that a band covers its nominal share of further draws.
    pub fn quantile(&self, level: f64) -> Result<Trajectories> {
        Ok(self.quantiles(&[level])?.swap_remove(0))
    }

    /// [`Self::quantile`] at several levels, for which the members are sorted once.
    pub fn quantiles(&self, levels: &[f64]) -> Result<Vec<Trajectories>> {
        levels.iter().try_for_each(|&level| settings::within("a quantile's level", level, 0.0..=1.0))?;
        let is_alike = |first: &&Trajectories| {
            self.members
                .iter()
                .all(|member| member.lengths().eq(first.lengths()) && member.layout() == first.layout())
        };
        let first = self
            .members
            .first()
            .filter(is_alike)
            .ok_or_else(|| Error::shape("members", "some of one shape", "others"))?;
        let count = self.members.len();
        let (mut all, mut sorted) = (vec![vec![Vec::new(); first.count()]; levels.len()], Vec::new());
        for (index, place) in first
            .series()
            .iter()
            .enumerate()
            .flat_map(|(index, values)| std::iter::repeat(index).zip(0..values.len()))
        {
            sorted.clear();
            sorted.extend(self.members.iter().map(|member| member.series()[index][place]));
            sorted.sort_by(f64::total_cmp);
            for (series, level) in all.iter_mut().zip(levels) {
                let rank = (level * (count + 1) as f64 - 1.0).clamp(0.0, (count - 1) as f64);
                let (low, high) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
                series[index].push(low + rank.fract() * (high - low));
            }
        }
        all.into_iter().map(|series| Trajectories::new(first.layout().clone(), series, first.dt)).collect()
    }
}

/// A forecast under way.
pub(crate) struct Parts<'a> {
    model: &'a dyn Model,
    data: &'a Trajectories,
    states: States,
    steps: usize,
    limit: f64,
}

impl Parts<'_> {
    /// The next frames, as many as make about so many `values`, with the guard's rate so far.
    pub fn next(&mut self, values: usize) -> Result<Option<Forecast>> {
        let (data, done, all) = (self.data, self.states.steps, self.states.members());
        let steps = (values / (all * data.frame_len())).max(1).min(self.steps - done);
        if steps == 0 {
            return Ok(None);
        }
        let rollout = roll_out(self.model, &mut self.states, steps, self.limit)?;
        if let Some((member, step)) = rollout.first_divergence() {
            return Err(Error::Diverged(format!(
                "the forecast of trajectory {} diverged at step {}; ask for fewer steps, or train with more `noise`",
                member % data.count(),
                done + step
            )));
        }
        let mut series = rollout.frames.into_series().into_iter();
        let member = |_| {
            let frames = Trajectories::new(
                data.layout().clone(),
                series.by_ref().take(data.count()).collect(),
                data.dt,
            )?;
            Ok(if data.layout().inputs == 0 { frames } else { frames.without_inputs().into_owned() })
        };
        let guard_rate = self.states.guarded as f64 / ((done + steps) * all) as f64;
        Ok(Some(Forecast {
            members: (0..all / data.count()).map(member).collect::<Result<_>>()?,
            guard_rate,
        }))
    }

    fn whole(mut self) -> Result<Forecast> {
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
        self.parts(&*trained.model, data, self.noise(trained)?)?.whole()
    }

    pub(crate) fn noise(&self, trained: &Trained) -> Result<Vec<f64>> {
        Ok(match (self.members, &trained.file.calibration) {
            (None, _) => Vec::new(),
            (Some(_), Some(calibration)) => calibration.noise.clone(),
            (Some(_), None) => {
                return Err(Error::Data("the model file holds no validation errors to set a spread from; make it with `pfnn train`".into()));
            }
        })
    }

    pub(crate) fn parts<'a>(
        &self,
        model: &'a dyn Model,
        data: &'a Trajectories,
        noise: Vec<f64>,
    ) -> Result<Parts<'a>> {
        crate::conform::check_conformed(model, data)?;
        let (members, count) = (self.members.unwrap_or(1), data.count());
        settings::within("steps", self.steps, 1..=pfnn_core::MAX_VALUES)?;
        settings::within("members", members, 1..=100_000)?;
        let longest = model.history().max(model.state_len() / data.frame_len());
        checked_values("the states of the forecast", &[members, count, longest, data.frame_len()])?;
        let (_, inputs) = model.layout().outputs_and_inputs();
        if !inputs.is_empty() && self.inputs.len() != count {
            return Err(Error::Setting(format!(
                "the model is driven by {}; give the coming values with --future-inputs",
                inputs.join(",")
            )));
        }
        if let Some(known) = self.inputs.iter().map(Inputs::steps).min().filter(|&known| known < self.steps) {
            return Err(Error::Data(format!("the inputs cover {known} of the {} steps", self.steps)));
        }
        let mut states = model.lift(&data.endings(model.history())?.repeat(members))?.starting(self.start);
        states.steering.inputs =
            self.inputs.iter().cycle().take(members * self.inputs.len()).cloned().collect();
        (states.steering.noise, states.steering.seed) = (noise, self.seed);

        let mut scales = Scales::of(data);
        scales.magnitude = scales.magnitude.max(model.info().usual_magnitude());
        Ok(Parts { model, data, states, steps: self.steps, limit: scales.divergence_limit() })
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
    let mut forecast =
        Forecasting { start, ..Forecasting::of(steps) }.parts(model, data, Vec::new())?.whole()?;
    Ok((forecast.members.swap_remove(0), forecast.guard_rate))
}
