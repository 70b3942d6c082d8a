//! What one fitted model does when it runs by itself, and whether that looks like the record.

use pfnn_assimilate::{Filter, Filtered};
use pfnn_core::{
    Cancel, Dynamics, Outcome, Result, Seed, Start, States, Steering, Trajectories, roll_out_within,
};
use pfnn_learn::Reference;
use pfnn_results::{SKILL_MARGIN, Verdict};
use pfnn_stats::{Densities, ForecastErrors, Scales, Spread, Starts, power_spectrum, spectrum_error};
use serde::Serialize;

use crate::{law::Law, orbits};

/// Roll-outs last so many Lyapunov times, within these numbers of steps.
const LYAPUNOV_TIMES: f64 = 20.0;
const FEWEST_STEPS: usize = 200;
const MOST_STEPS: usize = 2000;
/// An orbit has fallen off the attractor if its end keeps less than this share of the record's deviation.
const LEAST_DEVIATION: f64 = 0.3;
/// The frames of each window of the power spectra.
const SEGMENT: usize = 64;
/// The most exponents that are measured for a dimension.
const MOST_EXPONENTS: usize = 64;

/// A model of a record in standard units.
#[non_exhaustive]
pub struct Fit {
    /// What steps.
    pub model: Box<dyn Dynamics>,
    /// What its starts are taken through, if it does not allow for noise itself.
    pub filter: Option<Filter>,
    /// For each variable, the deviation of the error of a measurement; empty for none.
    pub measurement_noise: Vec<f64>,
    /// For each variable, the deviation of what a step cannot foresee.
    pub system_noise: Vec<f64>,
    /// The largest exponent along the record, if the model can tell that.
    exponent: Option<f64>,
}

impl Fit {
    /// A model without a filter takes measurements as exact, and its `one_step_errors` as the system's noise.
    pub fn new(model: Box<dyn Dynamics>, filter: Option<Filter>, one_step_errors: Vec<f64>) -> Self {
        let (measurement_noise, system_noise) = match &filter {
            Some(filter) => (filter.measurement_noise.clone(), filter.system_noise.clone()),
            None => (Vec::new(), one_step_errors),
        };
        Self { model, filter, measurement_noise, system_noise, exponent: None }
    }

    /// What `work` makes of the model, with its starts taken through its filter.
    fn with_dynamics<T>(&self, cancel: &Cancel, work: impl FnOnce(&dyn Dynamics) -> T) -> T {
        let model = &cancel.watching(&*self.model);
        match &self.filter {
            Some(filter) => work(&Filtered::new(model, filter, 20)),
            None => work(model),
        }
    }

    pub(super) fn of_law(law: Law, record: &Trajectories) -> Self {
        Self {
            filter: None,
            measurement_noise: law.measurement_noise.clone(),
            system_noise: law.system_noise.clone(),
            exponent: Some(law.exponent_along(record)),
            model: Box::new(law),
        }
    }
}

/// What was found of a model that was fitted to a part of the record.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Refit {
    /// Its largest exponent, per unit of time: the greater of those along the record and along its own orbits. Noise
    /// lowers the first, and a periodic window the second.
    pub exponent: f64,
    /// Whether that along the record can be told from 0, and is above it. A network has only that of its own orbits.
    pub is_positive: bool,
    /// The largest exponent of its own orbits; NaN if they all run away.
    pub own_exponent: f64,
    /// Whether that is positive too.
    pub is_chaotic: bool,
    /// Whether its long roll-outs look like the record when they have no noise but that of the measurement.
    pub is_sound: bool,
    /// The same when the system's noise drives them too.
    pub is_sound_with_noise: bool,
    /// The share of its roll-outs without noise that ran away or came to rest.
    pub lost: f64,
}

impl Refit {
    /// Whether it is chaotic, and explains the record by that alone.
    pub fn shows_chaos(&self) -> bool {
        self.is_positive && self.is_chaotic && self.is_sound
    }
}

/// A [`Refit`], with what its orbits need to be followed again.
pub(super) struct Examined {
    pub fit: Fit,
    pub refit: Refit,
    /// The starts of the orbits that the exponent is from, and their steps.
    orbits: Option<States>,
    steps: usize,
    /// Its roll-outs without any noise.
    pub skeleton: Trajectories,
    /// Its roll-outs as they would be measured; with the system's noise only if they need that.
    pub imitation: Trajectories,
}

impl Examined {
    /// The least exponent that its roll-outs can tell from 0.
    pub fn resolution(&self) -> f64 {
        1.0 / (self.steps as f64 * self.fit.model.dt().unwrap_or(1.0))
    }

    /// The Kaplan-Yorke dimension; NaN if that needs too many exponents.
    pub fn dimension(&self, seed: Seed, cancel: &Cancel) -> Result<f64> {
        let few = self.orbits.as_ref().and_then(|states| {
            let wanted = (20_000 / states.state_len().pow(2)).max(2);
            orbits::members(states, &vec![true; wanted])
        });
        let Some(starts) = few else { return Ok(f64::NAN) };
        let count = starts.state_len().min(MOST_EXPONENTS);
        let spectrum =
            orbits::spectrum(&cancel.watching(&*self.fit.model), &starts, count, self.steps, seed)?;
        // If no direction of the state is left to contract, the attractor fills them all.
        let fills_all =
            |exponents: &[f64]| count == starts.state_len() && exponents.iter().sum::<f64>() >= 0.0;
        Ok(spectrum.map_or(f64::NAN, |found| {
            if fills_all(&found.exponents) { count as f64 } else { found.dimension() }
        }))
    }
}

/// The record's statistics, and by how much a model's may differ.
pub(super) struct Examiner<'a> {
    record: &'a Trajectories,
    scales: Scales,
    densities: Densities,
    spectrum: Vec<f64>,
    /// The distances between the two halves of the record.
    floors: [f64; 2],
    cancel: &'a Cancel,
}

fn spectrum_of(data: &Trajectories) -> Vec<f64> {
    power_spectrum(data, SEGMENT, &vec![1.0; data.layout().channels()]).unwrap_or_default()
}

fn sample(data: &Trajectories) -> Vec<&[f64]> {
    data.spread_frames((1 << 22) / data.frame_len().max(200))
}

impl<'a> Examiner<'a> {
    /// Of a `record` without gaps.
    pub fn new(record: &'a Trajectories, cancel: &'a Cancel) -> Result<Self> {
        let (first, second) = record.split_at(record.total_frames() / 2);
        let of_halves = Examiner::with_floors(&first, [0.0; 2], cancel)?.distances(&second)?;
        Self::with_floors(record, of_halves, cancel)
    }

    fn with_floors(record: &'a Trajectories, floors: [f64; 2], cancel: &'a Cancel) -> Result<Self> {
        let densities = Densities::new(&sample(record), record.frame_len().min(3), false)?;
        Ok(Self {
            record,
            scales: Scales::of(record),
            densities,
            spectrum: spectrum_of(record),
            floors,
            cancel,
        })
    }

    /// Of the distribution and of the spectrum of `frames` from those of the record.
    fn distances(&self, frames: &Trajectories) -> Result<[f64; 2]> {
        let divergence = Spread::of(self.densities.divergences(&sample(frames))?).mean;
        Ok([divergence, spectrum_error(&self.spectrum, &spectrum_of(frames))])
    }

    /// The roll-outs from `starts`, and for each whether it stayed on the attractor.
    fn roll_out(&self, fit: &Fit, starts: &States, steps: usize, noise: Steering) -> Result<Roll> {
        let mut states = starts.clone();
        states.steering = noise;
        let model = &self.cancel.watching(&*fit.model);
        let rollout = roll_out_within(model, &mut states, steps, &self.scales.usual_bounds())?;
        let bounded = Vec::from_iter(rollout.outcomes.iter().map(|&outcome| outcome == Outcome::Completed));
        let moves = |member: usize| {
            let end = rollout.frames.select(|index, len| if index == member { len / 2..len } else { 0..0 });
            let centre = end.mean_frame();
            let squares =
                end.frames().flat_map(|frame| frame.iter().zip(&centre).map(|(a, b)| (a - b).powi(2)));
            Spread::of(squares).mean.sqrt() > LEAST_DEVIATION
        };
        let stayed = Vec::from_iter((0..bounded.len()).map(|member| bounded[member] && moves(member)));
        Ok(Roll { frames: rollout.frames, bounded, stayed, is_guarded: states.guarded > 0 })
    }

    fn is_sound(&self, roll: &Roll) -> Result<bool> {
        if roll.is_guarded || roll.lost() > 0.5 {
            return Ok(false);
        }
        let [divergence, spectrum] = self.distances(&roll.counted_frames())?;
        Ok(Verdict::allows([divergence, self.floors[0]], [spectrum, self.floors[1]]))
    }

    /// The time for which forecasts beat the mean, after the frames that the `fit` has `seen`, and whether they did so
    /// to their end. It is NaN if there is no room for one.
    pub fn horizon(&self, fit: &Fit, seen: usize) -> Result<(f64, bool)> {
        let (seen, unseen) = self.record.split_at(seen);
        fit.with_dynamics(self.cancel, |dynamics| {
            let room = unseen.lengths().max().unwrap_or(0).saturating_sub(dynamics.history());
            if room < 2 {
                return Ok((f64::NAN, false));
            }
            let count = (4096 / unseen.frame_len()).clamp(8, 64);
            let starts = Starts::spread(&unseen, dynamics.history(), (room / 2).min(MOST_STEPS), count)?;
            let own = ForecastErrors::measure(dynamics, &starts, Start::Warm, &self.scales)?;
            let of_mean =
                ForecastErrors::measure(&Reference::climatology(&seen), &starts, Start::Warm, &self.scales)?;
            // The mean has the least square error, but on skewed data not the least absolute one.
            let size = |error: &Spread| error.mean.hypot(error.deviation);
            let pairs = own.by_lead().into_iter().zip(of_mean.by_lead());
            let steps = pairs.take_while(|(own, of_mean)| size(own) <= SKILL_MARGIN * size(of_mean)).count();
            Ok((steps as f64 * unseen.dt.unwrap_or(1.0), steps == starts.steps()))
        })
    }

    pub fn examine(&self, fit: Fit, seed: Seed) -> Result<Examined> {
        let count = (512 / self.record.frame_len()).clamp(8, 48);
        let starts = fit.with_dynamics(self.cancel, |dynamics| {
            Starts::spread(self.record, dynamics.history(), 1, count)?.lift(dynamics)
        })?;
        let dt = fit.model.dt().unwrap_or(1.0);
        let follow = |steps: usize| -> Result<_> {
            let model = &self.cancel.watching(&*fit.model);
            let roll = self.roll_out(&fit, &starts, steps, Steering::default())?;
            let orbits = orbits::members(&starts, roll.counted());
            let spectrum = orbits.as_ref().map(|orbits| orbits::spectrum(model, orbits, 1, steps, seed));
            let exponent = spectrum.transpose()?.flatten().map_or(f64::NAN, |spectrum| spectrum.exponents[0]);
            Ok((roll, orbits, exponent))
        };
        let first_guess = match fit.exponent {
            Some(exponent) => exponent,
            None => follow(FEWEST_STEPS)?.2,
        };
        let needed = LYAPUNOV_TIMES / (first_guess * dt).max(0.0);
        let steps = (needed as usize).clamp(FEWEST_STEPS, MOST_STEPS);
        let (skeleton, orbits, own_exponent) = follow(steps)?;
        let along_record = fit.exponent.unwrap_or(own_exponent);
        let is_positive = |exponent: f64| exponent * dt * steps as f64 > orbits::LEAST_GROWTH;

        let mut noise = Steering::default();
        noise.seed = seed;
        noise.measurement_noise.clone_from(&fit.measurement_noise);
        let mut imitation = self.roll_out(&fit, &starts, steps, noise.clone())?;
        let is_sound = skeleton.lost() <= 0.5 && self.is_sound(&imitation)?;
        if !is_sound {
            noise.noise.clone_from(&fit.system_noise);
            imitation = self.roll_out(&fit, &starts, steps, noise)?;
        }
        let refit = Refit {
            exponent: along_record.max(own_exponent),
            is_positive: is_positive(along_record),
            own_exponent,
            is_chaotic: is_positive(own_exponent),
            is_sound,
            is_sound_with_noise: is_sound || self.is_sound(&imitation)?,
            lost: skeleton.lost(),
        };
        Ok(Examined {
            fit,
            refit,
            orbits,
            steps,
            skeleton: skeleton.counted_frames(),
            imitation: imitation.counted_frames(),
        })
    }
}

struct Roll {
    frames: Trajectories,
    bounded: Vec<bool>,
    /// Those that are bounded and still move.
    stayed: Vec<bool>,
    is_guarded: bool,
}

impl Roll {
    fn lost(&self) -> f64 {
        self.stayed.iter().filter(|&&stayed| !stayed).count() as f64 / self.stayed.len() as f64
    }

    /// The orbits that stayed, or if hardly any did, those that are at least bounded.
    fn counted(&self) -> &[bool] {
        if self.lost() < 0.9 { &self.stayed } else { &self.bounded }
    }

    fn counted_frames(&self) -> Trajectories {
        self.frames.select(|member, len| if self.counted()[member] { 0..len } else { 0..0 })
    }
}
