//! Following some orbits at one value of the parameter.

use pfnn_core::{Bounds, Dynamics, Outcome, Result, Seed, States, Trajectories, roll_out_within};
use pfnn_stats::Spread;

use super::{
    Behaviour, Point,
    period::{Section, is_map_like},
};
use crate::orbits;

/// An orbit has left an attractor if it gets this share of the attractor's width beyond it.
const MARGIN: f64 = 0.5;
/// It has also left if its motion has shrunk to this share of the attractor's.
const STILL: f64 = 0.1;
/// Orbits are coming to rest if their motion shrinks to this share from one quarter of their steps to the next, or is
/// this share of their size.
const SHRINKING: f64 = 0.8;
const ROUNDING: f64 = 1e-5;
/// Single orbits are on one attractor if their means and deviations differ by less than this share of the deviation.
const SAME: f64 = 0.75;
/// No orbit that is still on an attractor gets so large.
const DIVERGED: f64 = 1e30;
/// The orbits that the exponent is the mean of, and the values of a section that are kept.
const EXPONENT_ORBITS: usize = 4;
const SECTION_VALUES: usize = 150;

/// The RMS distance of each variable's values from their means in time.
fn motion(frames: &[f64], frame_len: usize, channels: usize) -> Vec<f64> {
    let mut squares = vec![0.0; channels];
    for place in 0..frame_len {
        let deviation = Spread::of(frames.iter().skip(place).step_by(frame_len).copied()).deviation;
        squares[place % channels] += deviation.powi(2) * channels as f64 / frame_len as f64;
    }
    squares.into_iter().map(f64::sqrt).collect()
}

/// The motion in quarter number `quarter` of a `member` of `orbits`.
fn motion_in(orbits: &Trajectories, member: usize, quarter: usize) -> Vec<f64> {
    let len = orbits.series()[member].len() / orbits.frame_len() / 4;
    let frames = orbits.window(member, quarter * len..(quarter + 1) * len);
    motion(frames, orbits.frame_len(), orbits.layout().channels())
}

/// Whether each variable's `motion` is at most this `share` of its entry in `other`.
fn is_below(motion: &[f64], share: f64, other: &[f64]) -> bool {
    motion.iter().zip(other).all(|(motion, other)| *motion <= share * other || *other == 0.0)
}

/// Whether two orbits with these means and deviations are on different attractors: some figure differs by more than
/// this `share` of the deviation. Mirror images, as of a symmetric system, are different.
pub(super) fn are_apart(
    [means, deviations]: [&[f64]; 2],
    [other_means, other_deviations]: [&[f64]; 2],
    share: f64,
) -> bool {
    let largest = means
        .iter()
        .chain(deviations)
        .chain(other_means)
        .fold(0.0, |largest, value| value.abs().max(largest));
    (0..means.len()).any(|at| {
        let size = means[at].abs().max(other_means[at].abs());
        let allowed =
            share * deviations[at].max(other_deviations[at]) + 0.02 * size + 1e-3 * largest.max(1e-3);
        (means[at] - other_means[at]).abs().max((deviations[at] - other_deviations[at]).abs()) > allowed
    })
}

/// Where a chaotic attractor lies, and how much it moves.
#[derive(Clone)]
pub(super) struct Attractor {
    bounds: Bounds,
    motion: Vec<f64>,
}

impl Attractor {
    fn of(orbits: &Trajectories) -> Self {
        let widened = |(low, high): (f64, f64)| match MARGIN * (high - low) {
            // A variable that stands still, such as a parameter, says nothing of where the attractor ends.
            margin if margin <= ROUNDING * high.abs() => (f64::MIN, f64::MAX),
            margin => (low - margin, high + margin),
        };
        let moving = |(motion, (low, high)): (f64, (f64, f64))| {
            if high - low > ROUNDING * high.abs() { motion } else { 0.0 }
        };
        let motion = motion(&orbits.series()[0], orbits.frame_len(), orbits.layout().channels());
        Self {
            bounds: Bounds::by_variable(orbits.extremes().into_iter().map(widened)),
            motion: motion.into_iter().zip(orbits.extremes()).map(moving).collect(),
        }
    }

    fn is_left_by(&self, orbits: &Trajectories, member: usize) -> bool {
        !self.bounds.contain(&orbits.series()[member])
            || is_below(&motion_in(orbits, member, 3), STILL, &self.motion)
    }
}

/// Some orbits, and what became of each.
pub(super) struct Run {
    frames: Trajectories,
    pub ends: States,
    is_bounded: Vec<bool>,
    has_left: Vec<bool>,
}

impl Run {
    /// An orbit has left if it diverges, or leaves the `attractor`.
    pub fn new(
        dynamics: &dyn Dynamics,
        starts: &States,
        steps: usize,
        attractor: Option<&Attractor>,
    ) -> Result<Self> {
        let mut ends = starts.clone();
        let rollout = roll_out_within(dynamics, &mut ends, steps, &Bounds::up_to(DIVERGED))?;
        let is_bounded =
            Vec::from_iter(rollout.outcomes.iter().map(|&outcome| outcome == Outcome::Completed));
        let has_left = |member: usize| {
            !is_bounded[member]
                || attractor.is_some_and(|attractor| attractor.is_left_by(&rollout.frames, member))
        };
        let has_left = (0..is_bounded.len()).map(has_left).collect();
        Ok(Self { frames: rollout.frames, ends, is_bounded, has_left })
    }

    pub fn escaped(&self) -> f64 {
        self.has_left.iter().filter(|&&has_left| has_left).count() as f64 / self.has_left.len() as f64
    }

    /// The orbits that the sweep goes on with: those that stayed, or if most have left, those of them that are bounded.
    /// If these are on several attractors, it takes the one that has the most.
    fn followed(&self) -> Vec<bool> {
        let most_left = self.escaped() > 0.5;
        let bounded = Vec::from_iter((0..self.has_left.len()).filter(|&member| self.is_bounded[member]));
        let of_most =
            Vec::from_iter(bounded.iter().copied().filter(|&member| self.has_left[member] == most_left));
        let moments = |member: usize| {
            (
                member,
                self.frames.select(|index, len| if index == member { len / 2..len } else { 0..0 }).moments(),
            )
        };
        let candidates =
            Vec::from_iter(if of_most.is_empty() { bounded } else { of_most }.into_iter().map(moments));
        let group = |(_, own): &(usize, (Vec<f64>, Vec<f64>))| {
            let near = candidates
                .iter()
                .filter(|(_, other)| !are_apart([&own.0, &own.1], [&other.0, &other.1], SAME));
            Vec::from_iter(near.map(|(member, _)| *member))
        };
        let largest = candidates.iter().take(32).map(group).max_by_key(Vec::len).unwrap_or_default();
        (0..self.has_left.len()).map(|member| largest.contains(&member)).collect()
    }
}

/// What was found at one value.
pub(super) struct Visit {
    pub point: Point,
    /// Those of the orbits that are followed; none if all diverged.
    pub ends: Option<States>,
    /// If they are chaotic.
    pub attractor: Option<Attractor>,
    /// Whether they move as a map's do; unknown if they do not move.
    pub is_map: Option<bool>,
}

impl Visit {
    /// Describes the second half of a `run` of so many `steps`. The period is that of the variable `shown`.
    pub fn of(
        dynamics: &dyn Dynamics,
        value: f64,
        run: &Run,
        shown: usize,
        steps: usize,
        seed: Seed,
    ) -> Result<Self> {
        let followed = run.followed();
        let unknown = vec![f64::NAN; dynamics.layout().channels()];
        let mut point = Point {
            value,
            behaviour: Behaviour::Diverged,
            lyapunov_max: f64::NAN,
            period: None,
            means: unknown.clone(),
            deviations: unknown,
            escaped: run.escaped(),
            section: Vec::new(),
        };
        let Some(ends) = orbits::members(&run.ends, &followed) else {
            return Ok(Self { point, ends: None, attractor: None, is_map: None });
        };
        let whole = run.frames.select(|member, len| if followed[member] { 0..len } else { 0..0 });
        let settled = whole.select(|_, len| len / 2..len);
        (point.means, point.deviations) = settled.moments();
        // An orbit that has not left yet may do so now, so another one is tried.
        for first in (0..ends.members()).step_by(EXPONENT_ORBITS).take(2) {
            let chosen = Vec::from_iter((0..first + EXPONENT_ORBITS).map(|member| member >= first));
            if let Some(starts) = orbits::members(&ends, &chosen).filter(|_| point.lyapunov_max.is_nan())
                && let Some(spectrum) = orbits::spectrum(dynamics, &starts, 1, steps, seed)?
            {
                point.lyapunov_max = spectrum.exponents[0];
            }
        }

        let place = (shown..settled.frame_len()).step_by(settled.layout().channels());
        let place = place.into_iter().find(|place| !settled.layout().masked.contains(place)).unwrap_or(shown);
        let series = |member: usize| {
            Vec::from_iter(settled.series()[member][place..].iter().step_by(settled.frame_len()).copied())
        };
        let first = series(0);
        let growth = point.lyapunov_max * dynamics.dt().unwrap_or(1.0) * steps as f64;
        let is_chaotic = growth > orbits::LEAST_GROWTH;
        if !is_chaotic && is_coming_to_rest(&whole) {
            point.behaviour = Behaviour::AtRest;
            point.section = vec![Spread::of(first).mean];
            return Ok(Self { point, ends: Some(ends), attractor: None, is_map: None });
        }
        let is_map = is_map_like(&first);
        point.period = Section::of(&first[first.len() / 2..], is_map).period().filter(|_| !is_chaotic);
        point.behaviour = match point.period {
            Some(_) => Behaviour::Periodic,
            None if is_chaotic => Behaviour::Chaotic,
            None => Behaviour::QuasiPeriodic,
        };
        let sections = (0..settled.count()).flat_map(|member| {
            Section::of(&series(member), is_map).values.into_iter().rev().take(SECTION_VALUES / 2)
        });
        point.section = sections.take(SECTION_VALUES).collect();
        Ok(Self {
            point,
            ends: Some(ends),
            attractor: is_chaotic.then(|| Attractor::of(&settled)),
            is_map: Some(is_map),
        })
    }
}

fn is_coming_to_rest(orbits: &Trajectories) -> bool {
    let size = orbits.select(|member, len| if member == 0 { 0..len } else { 0..0 }).magnitude();
    let before = motion_in(orbits, 0, 2);
    let is_resting = |(last, before): (f64, f64)| last <= SHRINKING * before || last <= ROUNDING * size;
    motion_in(orbits, 0, 3).into_iter().zip(before).all(is_resting)
}
