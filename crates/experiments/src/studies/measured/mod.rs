//! How close does a model come to the limit on a record with noise and gaps?
//!
//! The limit is what the same filter achieves when it is given the true equations and the true noise.

mod case;

use std::ops::Range;

use pfnn_assimilate::Filter;
use pfnn_core::{
    Error, Result, Seed, System, Trajectories,
    settings::{self, Overrides},
};
use pfnn_io::Loaded;
use pfnn_nn::Context;
use pfnn_results::{Row, Scores};
use pfnn_stats::{EnsembleScores, Lyapunov, Spread};
use pfnn_workflow::Denoised;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use self::case::{Case, Draw, HISTORY, SPIN_UP};
use super::Study;
use crate::{Forecasting, Learning, Registry, Trained, costs::Stopwatch};

/// A forecast is valid until its RMS error, in deviations, exceeds this.
const VALID_ERROR: f64 = 0.5;
/// The leads that count as short.
const SHORT_LEADS: usize = 3;
/// The frames of a past in which the smoother has found the track, and still sees far enough ahead.
const SETTLED: Range<usize> = 30..HISTORY - 20;
/// So many values tell what the limit's smoother leaves. On a plane each costs much.
const SMOOTHED_VALUES: usize = 50_000;

/// One case of the study.
pub(super) struct MeasuredCase {
    name: String,
    case: Case,
    system: Box<dyn System>,
}

/// The cases that `table` lists. Each is a table of its own, laid over the plain keys.
pub(super) fn cases(table: &Overrides, registry: &Registry) -> Result<Vec<MeasuredCase>> {
    let mut shared = table.clone();
    let names = Vec::<String>::deserialize(shared.remove("cases").unwrap_or_default())
        .map_err(|_| Error::Setting("`cases` must be a list of names".into()))?;
    let keys = settings::to_overrides(&Case::default());
    let (tables, shared): (Overrides, Overrides) =
        shared.into_iter().partition(|(key, value)| value.is_object() && !keys.contains_key(key));
    let base = settings::apply(Case::default(), &shared)?;
    let mut cases: Vec<MeasuredCase> = Vec::new();
    for name in names {
        let own = tables.get(&name).and_then(Value::as_object);
        let own = own.ok_or_else(|| settings::unknown("case", &name, tables.keys()))?;
        let case = settings::apply(base.clone(), own)?;
        if cases.iter().all(|known| known.name != name) {
            cases.push(MeasuredCase { name, system: case.build(registry)?, case });
        }
    }
    Ok(cases)
}

/// The RMS of the differences of two series, each in the `units` of its variable.
fn distance(first: &[f64], second: &[f64], units: &[f64]) -> f64 {
    let squares = first.iter().zip(second).zip(units.iter().cycle());
    (squares.map(|((a, b), unit)| ((a - b) / unit).powi(2)).sum::<f64>() / first.len() as f64).sqrt()
}

/// The mean number of steps for which `forecasts` of the seen variables are valid. One that diverged is empty.
fn valid_steps(draw: &Draw, forecasts: &[Vec<f64>]) -> Result<f64> {
    let truth = draw.seen(&draw.futures.truth)?;
    let deviations = draw.of_seen(&draw.deviations);
    let steps = forecasts.iter().zip(truth.series()).map(|(forecast, truth_series)| {
        let frames = forecast.chunks(truth.frame_len()).zip(truth_series.chunks(truth.frame_len()));
        frames.take_while(|(frame, truth)| distance(frame, truth, &deviations) < VALID_ERROR).count() as f64
    });
    Ok(Spread::of(steps).mean)
}

/// The error of a `smoothed` record over the noise that it had.
fn noise_left(draw: &Draw, smoothed: &Trajectories, truth: &Trajectories) -> f64 {
    distance(&smoothed.series().concat(), &truth.series().concat(), &draw.of_seen(&draw.noise))
}

/// Trajectory number `index` of `data` alone.
fn only(data: &Trajectories, index: usize) -> Trajectories {
    data.select(|other, len| if other == index { 0..len } else { 0..0 })
}

/// The members that `request` makes from each past by itself, so that one which diverges, and has none, spares the rest.
fn forecasts(
    trained: &Trained,
    pasts: &Trajectories,
    request: &Forecasting,
) -> Result<Vec<Vec<Trajectories>>> {
    let forecast = |index: usize| {
        let request = Forecasting { seed: request.seed.index(index as u64), ..request.clone() };
        match request.run(trained, &only(pasts, index)) {
            Err(Error::Diverged(_)) => Ok(Vec::new()),
            other => other.map(|forecast| forecast.members),
        }
    };
    (0..pasts.count()).into_par_iter().map(forecast).collect()
}

/// The share of the measurements at these `leads` that the 90% bands of the `ensembles` hold.
fn coverage(draw: &Draw, ensembles: &[Vec<Trajectories>], leads: Range<usize>) -> Result<f64> {
    let futures = draw.seen(&draw.futures.values)?;
    let at_leads = |data: &Trajectories| data.select(|_, _| leads.clone());
    let mut shares = Vec::new();
    for (index, members) in ensembles.iter().enumerate() {
        let members = Vec::from_iter(members.iter().map(at_leads));
        let future = at_leads(&only(&futures, index));
        shares.push(match members.len() {
            0 => 0.0,
            _ => EnsembleScores::of(&members, &future, &draw.of_seen(&draw.deviations))?.coverage,
        });
    }
    // A stretch without any measurement has no share.
    Ok(Spread::of(shares.into_iter().filter(|share| !share.is_nan())).mean)
}

impl MeasuredCase {
    /// The valid steps and the noise left of the filter that has the equations. It also gets a first frame without
    /// gaps, since it must start from a whole state.
    fn limit(&self, draw: &Draw, seed: Seed) -> Result<Scores> {
        let system = &*self.system;
        let layout = system.layout();
        let mut random = seed.random();
        let mut series = draw.pasts.values.series().to_vec();
        for (values, truth) in series.iter_mut().zip(draw.pasts.truth.series()) {
            let first = values.iter_mut().zip(&truth[..layout.frame_len()]).zip(draw.noise.iter().cycle());
            first.for_each(|((value, truth), noise)| *value = truth + noise * random.normal());
        }
        let pasts = Trajectories::new(layout.clone(), series, system.dt())?;
        let mut filter = Filter::new(layout, draw.noise.clone(), vec![0.0; layout.channels()]);
        filter.members = self.case.limit_members;
        filter.radius = None;

        let mut states = filter.final_states(system, &pasts)?;
        let frames = pfnn_core::roll_out(system, &mut states, self.case.lead, f64::MAX)?.frames;
        let count = SMOOTHED_VALUES.div_ceil(SETTLED.len() * layout.frame_len());
        let first = |data: &Trajectories| data.select(|index, len| if index < count { 0..len } else { 0..0 });
        let settled = |data: &Trajectories| draw.seen(&first(data).select(|_, _| SETTLED));
        let smoothed = settled(&filter.smooth(system, &first(&pasts))?.means)?;
        let mut scores = Scores::default();
        scores.set("valid_steps", valid_steps(draw, draw.seen(&frames)?.series())?);
        scores.set("noise_left", noise_left(draw, &smoothed, &settled(&draw.pasts.truth)?));
        Ok(scores)
    }

    /// The same of a model that has only the record, with its noise, its bands and its cost.
    fn learned(&self, draw: &Draw, registry: &Registry, context: &Context) -> Result<Scores> {
        let record = draw.seen(&draw.record.values)?;
        let Case { model, settings, lead, .. } = self.case.clone();
        let stopwatch = Stopwatch::start();
        let (trained, _) =
            Learning { model, settings, ..Learning::default() }.run(registry, &record, context)?;
        let mut scores = stopwatch.training_costs(0.0);

        let pasts = draw.seen(&draw.pasts.values)?;
        let singles = forecasts(&trained, &pasts, &Forecasting::of(lead))?;
        let bounded = singles.iter().filter(|members| !members.is_empty()).count();
        scores.set("bounded_fraction", bounded as f64 / singles.len() as f64);
        let values =
            |members: &Vec<Trajectories>| members.iter().flat_map(|one| one.series().concat()).collect();
        let valid = valid_steps(draw, &Vec::from_iter(singles.iter().map(values)))?;
        scores.set("valid_steps", valid);

        // Beyond the valid time any band is as wide as the data, and so is right.
        let steps = (valid.ceil() as usize).max(SHORT_LEADS).min(lead);
        let members = Some(EnsembleScores::MEMBERS);
        let request = Forecasting { members, seed: context.seed, ..Forecasting::of(steps) };
        let ensembles = forecasts(&trained, &pasts, &request)?;
        scores.set("coverage_short", coverage(draw, &ensembles, 0..SHORT_LEADS.min(steps))?);
        scores.set("coverage_long", coverage(draw, &ensembles, steps / 2..steps)?);

        let denoised = Denoised::new(&trained, &Loaded::from(record).into(), context.progress)?;
        scores.set("noise_left", noise_left(draw, &denoised.means, &draw.seen(&draw.record.truth)?));
        let found = trained.file.filter.iter().flat_map(|filter| &filter.measurement_noise);
        let ratios = found.zip(draw.of_seen(&draw.noise)).map(|(found, noise)| found / noise);
        let worst = ratios.max_by(|a, b| (a - 1.0).abs().total_cmp(&(b - 1.0).abs()));
        scores.set("noise_ratio", worst.unwrap_or(0.0));
        Ok(scores)
    }

    /// The Lyapunov times in a step.
    fn pace(&self) -> Result<f64> {
        let search = Lyapunov { transient: SPIN_UP, steps: 2000, ..Lyapunov::default() };
        let spectrum = search.measure(&*self.system, &self.system.initial_states(16, Seed(0))?, Seed(0))?;
        Ok(spectrum.exponents[0] * self.system.dt().unwrap_or(1.0))
    }
}

impl Study for MeasuredCase {
    fn rows(&self) -> Vec<(String, String)> {
        [&self.case.model, Row::LIMIT].map(|row| (self.name.clone(), row.into())).into()
    }

    fn settings(&self) -> Overrides {
        Overrides::from_iter([(self.name.clone(), settings::to_overrides(&self.case).into())])
    }

    fn uses_device(&self) -> bool {
        true
    }

    fn most_seeds(&self) -> usize {
        self.case.most_seeds.unwrap_or(usize::MAX)
    }

    fn run(&self, registry: &Registry, context: &Context) -> Result<Vec<Scores>> {
        let draw = self.case.draw(&*self.system, context.seed.derive("case"))?;
        let limit = self.limit(&draw, context.seed.derive("limit"))?;
        let mut learned = self.learned(&draw, registry, context)?;
        learned.set("share_of_limit", learned.get("valid_steps") / limit.get("valid_steps"));
        let pace = self.pace()?;
        let mut rows = vec![learned, limit];
        rows.iter_mut().for_each(|scores| scores.set("valid_time", pace * scores.get("valid_steps")));
        Ok(rows)
    }
}
