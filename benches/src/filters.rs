//! The twin experiment of Sakov and Oke (2008): all 40 sites of Lorenz 96 are measured every 0.05 with unit noise,
//! and the filter has the true equations. The unit is one cycle of forecast and correction.

use std::hint::black_box;

use pfnn_assimilate::Filter;
use pfnn_core::{Dynamics, Result, Seed, System, Trajectories, simulate};
use pfnn_systems::Lorenz96;

use crate::{Workload, timed};

/// The name of the work, and of its [`filter_error`].
pub const FILTER: &str = "filter/lorenz96-40";
const TIMED_CYCLES: usize = 200;
const SCORED_CYCLES: usize = 10_000;
/// The cycles in which the orbit finds the attractor, and again those in which the filter finds the orbit.
const BURN_IN: usize = 400;

struct Twin<S> {
    system: S,
    filter: Filter,
    truth: Trajectories,
    record: Trajectories,
}

fn twin(cycles: usize) -> Result<Twin<impl System>> {
    let system = Lorenz96 { size: 40, dt: 0.05, h: 0.05, ..Lorenz96::default() }.build()?;
    let orbit = simulate(&system, system.initial_states(1, Seed(0))?, BURN_IN + cycles + 1)?;
    let truth = orbit.select(|_, len| BURN_IN..len);
    let mut random = Seed(1).random();
    let measured = truth.series()[0].iter().map(|value| value + random.normal()).collect();
    let record = Trajectories::new(truth.layout().clone(), vec![measured], truth.dt)?;
    let mut filter = Filter::new(system.layout(), vec![1.0], vec![0.0]);
    filter.radius = None;
    filter.lag = 0;
    Ok(Twin { system, filter, truth, record })
}

pub fn workloads() -> Vec<Workload> {
    vec![Workload::new(FILTER.into(), None, || {
        let Twin { system, filter, record, .. } = twin(TIMED_CYCLES)?;
        timed(TIMED_CYCLES, move || black_box(filter.smooth(&system, &record)).map(drop))
    })]
}

/// The RMS error of the corrected mean, averaged over the cycles.
pub fn filter_error() -> Result<f64> {
    let Twin { system, filter, truth, record } = twin(BURN_IN + SCORED_CYCLES)?;
    let means = filter.smooth(&system, &record)?.means;
    let error = |(mean, truth): (&[f64], &[f64])| {
        (mean.iter().zip(truth).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / mean.len() as f64).sqrt()
    };
    Ok(means.frames().zip(truth.frames()).skip(BURN_IN + 1).map(error).sum::<f64>() / SCORED_CYCLES as f64)
}
