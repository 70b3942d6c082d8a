//! The horizon of a model's forecasts and the noise of its ensembles, from validation errors.

use pfnn_core::{Dynamics, Outcome, Result, Seed, Start, Trajectories, roll_out, roll_out_streamed};
use pfnn_learn::{Calibration, Reference};
use pfnn_results::SKILL_MARGIN;
use pfnn_stats::{ForecastErrors, Scales, Starts};

/// A further draw falls between the extremes of 19 with a probability of 90%.
const MEMBERS: usize = 19;
const COVERAGE: f64 = 0.9;
/// The noise lies between these powers of 2 times the one-step error, and is found by so many bisections.
const SEARCH: (f64, f64, usize) = (-4.0, 6.0, 7);

/// Each variable's RMS error after one step.
fn one_step_errors(model: &dyn Dynamics, validation: &Trajectories, count: usize) -> Result<Vec<f64>> {
    let (layout, starts) = (validation.layout(), Starts::spread(validation, model.history(), 1, count)?);
    let forecasts = roll_out(model, &mut starts.lift(model)?, 1, f64::MAX)?.frames;
    let mut squares = vec![0.0; layout.channels()];
    for (member, frame) in forecasts.series().iter().enumerate() {
        for (place, (found, truth)) in frame.iter().zip(starts.future(member)).enumerate() {
            squares[place % layout.channels()] += (found - truth).powi(2);
        }
    }
    let count = (forecasts.count() * layout.sites()) as f64;
    Ok(squares.into_iter().map(|sum| (sum / count).sqrt().min(f64::MAX)).collect())
}

/// The share of the true values that lie within their ensemble, and whether a member diverged.
fn coverage(
    model: &dyn Dynamics,
    starts: &Starts,
    scales: &Scales,
    noise: Vec<f64>,
    seed: Seed,
) -> Result<(f64, bool)> {
    let mut states = starts.repeated(MEMBERS).lift(model)?;
    (states.steering.noise, states.steering.seed) = (noise, seed);
    let (layout, members) = (model.layout(), states.members());
    let mut bands = vec![vec![(f64::MAX, f64::MIN); starts.steps() * layout.frame_len()]; members / MEMBERS];
    let mut seen = vec![0; members];
    let outcomes = roll_out_streamed(
        model,
        &mut states,
        starts.steps(),
        scales.divergence_limit(),
        |member, values| {
            for ((low, high), &value) in bands[member / MEMBERS][seen[member]..].iter_mut().zip(values) {
                (*low, *high) = (low.min(value), high.max(value));
            }
            seen[member] += values.len();
        },
    )?;
    let mut scored: Vec<_> =
        scales.deviations.iter().map(|&deviation| deviation > 0.0).collect::<Vec<_>>().repeat(layout.sites());
    layout.masked.iter().for_each(|&place| scored[place] = false);
    let (mut inside, mut total) = (0, 0);
    for (start, band) in bands.iter().enumerate() {
        let values = band.iter().zip(starts.future(start)).zip(scored.iter().cycle());
        for (((low, high), truth), _) in values.filter(|(_, scored)| **scored) {
            (inside, total) = (inside + usize::from(low <= truth && truth <= high), total + 1);
        }
    }
    Ok((inside as f64 / total.max(1) as f64, outcomes.iter().any(|&outcome| outcome != Outcome::Completed)))
}

/// The noise is the one-step error times the one factor at which the 90% band covers 90% of the validation
/// values over the first half of the horizon. It exceeds 1 where errors persist from step to step.
pub fn calibrate(
    model: &dyn Dynamics,
    train: &Trajectories,
    validation: &Trajectories,
    seed: Seed,
) -> Result<Calibration> {
    // A large state holds many values, so that fewer and shorter forecasts tell as much.
    let (forecasts, longest, ensembles, band_lead) = match validation.frame_len() {
        ..=16 => (128, 2000, 64, 200),
        17..=1024 => (16, 1000, 4, 50),
        _ => (8, 100, 2, 8),
    };
    let room = validation.lengths().max().unwrap_or(0).saturating_sub(model.history()) * 3 / 4;
    let starts = Starts::spread(validation, model.history(), room.clamp(1, longest), forecasts)?;
    let mut scales = Scales::of(train);
    scales.magnitude = scales.magnitude.max(validation.magnitude());
    let errors = |dynamics| Ok(ForecastErrors::measure(dynamics, &starts, Start::Warm, &scales)?.by_lead());
    let (own, climate): (Result<_>, Result<_>) = (errors(model), errors(&Reference::climatology(train)));
    let mut calibration = Calibration::default();
    calibration.lead = starts.steps();
    // Without a margin, a forecast that decays to the mean would beat climatology for as long as chance allows.
    calibration.horizon = own?
        .iter()
        .zip(climate?)
        .take_while(|(own, climate)| own.mean <= SKILL_MARGIN * climate.mean)
        .count();

    let one_step = one_step_errors(model, validation, 4 * forecasts)?;
    let noise = |power: f64| Vec::from_iter(one_step.iter().map(|error| error * power.exp2()));
    let starts = Starts::spread(
        validation,
        model.history(),
        (calibration.horizon / 2).clamp(1, band_lead),
        ensembles,
    )?;
    let (mut low, mut high, rounds) = SEARCH;
    for _ in 0..rounds {
        let middle = (low + high) / 2.0;
        let (covered, diverged) = coverage(model, &starts, &scales, noise(middle), seed)?;
        (calibration.noise, calibration.coverage) = (noise(middle), covered);
        *if diverged || covered > COVERAGE { &mut high } else { &mut low } = middle;
    }
    Ok(calibration)
}
