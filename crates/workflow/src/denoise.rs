//! The true values behind a noisy record.

use std::path::Path;

use pfnn_assimilate::{Filter, Tuning, interpolated};
use pfnn_core::{Error, Result, Trajectories};
use pfnn_io::Arrangement;
use pfnn_learn::{Listener, Progress};
use pfnn_stats::StepErrors;

use crate::{
    Dataset, Matched, Trained,
    forecast::{doubt_of_start, own_layout},
    train::first_guess,
};

const SMOOTHING_MEMBERS: usize = 128;
const SMOOTHING_LAG: usize = 40;
/// The least system noise, as a share of the measurement's.
const LEAST_DOUBT: f64 = 0.03;

/// `filter` for one careful pass over a whole record. Only a large ensemble can tell a frame by much later ones, and
/// the noise was estimated on a part of the record, which may lack the rare states that the model knows least.
fn for_smoothing(mut filter: Filter) -> Filter {
    if filter.radius.is_none() {
        filter.members = filter.members.max(SMOOTHING_MEMBERS);
        filter.lag = SMOOTHING_LAG;
        for (system, measurement) in filter.system_noise.iter_mut().zip(&filter.measurement_noise) {
            *system = system.max(LEAST_DOUBT * measurement);
        }
    }
    filter
}

/// A record as a model's smoother estimates it, with its gaps filled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Denoised {
    /// What was measured, with NaN where a value is missing.
    pub measured: Trajectories,
    /// The estimate of the true values.
    pub means: Trajectories,
    /// The standard deviation of each of those.
    pub deviations: Trajectories,
    /// The filter that gave them, with the noise that it assumed.
    pub filter: Filter,
    arrangement: Arrangement,
}

impl Denoised {
    /// Smooths `dataset`, with all its gaps. The noise is estimated afresh, since the
    /// record need not be measured as well as that of training.
    pub fn new(trained: &Trained, dataset: &Dataset, progress: &Listener) -> Result<Self> {
        if dataset.stream.is_some() {
            return Err(Error::Setting(
                "a record must fit in memory to be smoothed; raise option `memory`".into(),
            ));
        }
        let loaded = dataset.to_smooth();
        trained.check(&loaded.arrangement.metadata)?;
        let mut matched = Matched::new(trained, loaded.data.clone(), progress)?;
        let filled = interpolated(&matched.data)?;
        let measured = std::mem::replace(&mut matched.data, filled);
        let doubts = [trained.doubt_time_unit(&loaded.arrangement), doubt_of_start(&matched)?];
        doubts.into_iter().flatten().for_each(|doubt| progress(Progress::Warning(doubt)));

        let model = &trained.cancel.watching(matched.model());
        let guess = match &trained.file.filter {
            Some(filter) => filter.clone(),
            None => {
                first_guess(matched.model(), &measured, &StepErrors::measure(model, &matched.data)?.sizes)
            }
        };
        let filter = for_smoothing(guess.tuned(model, &measured, Tuning::All)?);
        let smoothed = filter.smooth(model, &measured)?;
        let signs = trained.signs(&measured);
        let mut means = smoothed.means.into_series();
        means.iter_mut().for_each(|values| signs.limit(values));
        let layout = own_layout(loaded, &measured).clone();
        Ok(Self {
            means: Trajectories::new(layout.clone(), means, measured.dt)?,
            deviations: smoothed.deviations.with_layout(layout.clone())?,
            measured: measured.with_layout(layout)?,
            filter,
            arrangement: loaded.arrangement.clone(),
        })
    }

    /// The lower and the upper edge of the band that holds the true value with a probability of 90%.
    pub fn band(&self) -> Result<[Trajectories; 2]> {
        let edge = |deviations: f64| {
            let moved = |(means, spreads): (&Vec<f64>, &Vec<f64>)| {
                means.iter().zip(spreads).map(|(mean, spread)| mean + deviations * spread).collect()
            };
            let series = self.means.series().iter().zip(self.deviations.series()).map(moved).collect();
            Trajectories::new(self.means.layout().clone(), series, self.means.dt)
        };
        Ok([edge(-1.645)?, edge(1.645)?])
    }

    /// Writes the estimate to a `.csv`, `.npy` or `.h5` file that is laid out as the record was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        pfnn_io::write(path.as_ref(), &self.means, &self.arrangement)
    }
}
