//! The horizon of a model's forecasts and the noise of its ensembles, from validation errors.

use pfnn_core::{
    Dynamics, Error, Outcome, Result, Seed, Start, Steering, Trajectories, roll_out_streamed_within,
};
use pfnn_learn::{Calibration, Reference};
use pfnn_results::SKILL_MARGIN;
use pfnn_stats::{EnsembleScores, ForecastErrors, Scales, Starts, StepErrors};

const MEMBERS: usize = EnsembleScores::MEMBERS;
const COVERAGE: f64 = 0.9;
/// The coverage of a few ensembles is no more certain than this.
const COVERAGE_ERROR: f64 = 0.04;
/// The noise lies between these powers of 2 times the one-step error.
const LEAST_POWER: f64 = -4.0;
const GREATEST_POWER: f64 = 6.0;
const BISECTIONS: usize = 7;

/// How much is forecast. A large state holds many values, so that fewer and shorter forecasts tell as much.
struct Effort {
    forecasts: usize,
    forecast_steps: usize,
    ensembles: usize,
    ensemble_steps: usize,
}

impl Effort {
    fn for_frames_of(values: usize) -> Self {
        match values {
            ..=16 => Self { forecasts: 128, forecast_steps: 2000, ensembles: 64, ensemble_steps: 200 },
            17..=1024 => Self { forecasts: 16, forecast_steps: 1000, ensembles: 4, ensemble_steps: 50 },
            _ => Self { forecasts: 8, forecast_steps: 100, ensembles: 2, ensemble_steps: 8 },
        }
    }
}

struct Coverage {
    /// The share of the true values that lie within their ensemble.
    share: f64,
    has_diverged: bool,
}

fn coverage(model: &dyn Dynamics, starts: &Starts, scales: &Scales, steering: &Steering) -> Result<Coverage> {
    let layout = model.layout();
    let mut states = starts.repeated(MEMBERS).lift(model)?;
    states.steering = steering.with_inputs(states.steering.inputs);
    let empty_band = vec![(f64::MAX, f64::MIN); starts.steps() * layout.frame_len()];
    let mut bands = vec![empty_band; states.members() / MEMBERS];
    let mut seen = vec![0; states.members()];
    let widen = |member: usize, values: &[f64]| {
        for ((low, high), &value) in bands[member / MEMBERS][seen[member]..].iter_mut().zip(values) {
            *low = low.min(value);
            *high = high.max(value);
        }
        seen[member] += values.len();
    };
    let outcomes =
        roll_out_streamed_within(model, &mut states, starts.steps(), &scales.divergence_bounds(), widen)?;

    let varies: Vec<_> = scales.deviations.iter().map(|&deviation| deviation > 0.0).collect();
    let mut is_scored = varies.repeat(layout.sites());
    layout.masked.iter().for_each(|&place| is_scored[place] = false);
    let mut inside = 0;
    let mut total = 0;
    for (start, band) in bands.iter().enumerate() {
        for (place, ((low, high), truth)) in band.iter().zip(starts.future(start)).enumerate() {
            if is_scored[place % layout.frame_len()] {
                inside += usize::from(low <= truth && truth <= high);
                total += 1;
            }
        }
    }
    Ok(Coverage {
        share: inside as f64 / usize::max(total, 1) as f64,
        has_diverged: outcomes.iter().any(|&outcome| outcome != Outcome::Completed),
    })
}

/// A [`Calibration`] with only its `horizon` and `lead`: the steps for which `model` beats the mean frame of `train`.
pub fn measure_horizon(
    model: &dyn Dynamics,
    train: &Trajectories,
    validation: &Trajectories,
) -> Result<Calibration> {
    let effort = Effort::for_frames_of(validation.frame_len());
    let scales = Scales::of(train).reaching(&validation.extremes());
    let room = validation.lengths().max().unwrap_or(0).saturating_sub(model.history()) * 3 / 4;
    let starts =
        Starts::spread(validation, model.history(), room.clamp(1, effort.forecast_steps), effort.forecasts)?;
    let own = ForecastErrors::measure(model, &starts, Start::Warm, &scales)?.by_lead();
    let climate =
        ForecastErrors::measure(&Reference::climatology(train), &starts, Start::Warm, &scales)?.by_lead();
    let mut calibration = Calibration::default();
    calibration.lead = starts.steps();
    // Without a margin, a forecast that decays to the mean would beat climatology for as long as chance allows.
    calibration.horizon =
        own.iter().zip(climate).take_while(|(own, climate)| own.mean <= SKILL_MARGIN * climate.mean).count();
    Ok(calibration)
}

/// Measures on `validation` how far the forecasts of a `model` that was fitted to `train` can be trusted.
///
/// The noise is the one-step error times the one factor at which the 90% band covers 90% of the validation
/// values over the first half of the horizon. It exceeds 1 where errors persist from step to step. Errors that are
/// [random](StepErrors::are_random) are the system's own noise, and keep their size if the band then is about right.
pub fn calibrate(
    model: &dyn Dynamics,
    train: &Trajectories,
    validation: &Trajectories,
    seed: Seed,
) -> Result<Calibration> {
    let effort = Effort::for_frames_of(validation.frame_len());
    let scales = Scales::of(train).reaching(&validation.extremes());
    let mut calibration = measure_horizon(model, train, validation)?;
    let errors = StepErrors::measure(model, validation)?;
    calibration.one_step_errors.clone_from(&errors.sizes);

    let steps = (calibration.horizon / 2).clamp(1, effort.ensemble_steps);
    let starts = Starts::spread(validation, model.history(), steps, effort.ensembles)?;
    let mut steering = Steering::default();
    steering.seed = seed;
    steering.keep_signs(&train.extremes());
    let mut attempt = |power: f64| {
        steering.noise = errors.sizes.iter().map(|error| error * power.exp2()).collect();
        let found = coverage(model, &starts, &scales, &steering)?;
        calibration.noise.clone_from(&steering.noise);
        calibration.coverage = found.share;
        Ok::<_, Error>(found)
    };
    if errors.are_random() {
        let found = attempt(0.0)?;
        if !found.has_diverged && (found.share - COVERAGE).abs() < COVERAGE_ERROR {
            return Ok(calibration);
        }
    }
    let mut low = LEAST_POWER;
    let mut high = GREATEST_POWER;
    for _ in 0..BISECTIONS {
        let middle = (low + high) / 2.0;
        let found = attempt(middle)?;
        if found.has_diverged || found.share > COVERAGE {
            high = middle;
        } else {
            low = middle;
        }
    }
    Ok(calibration)
}
