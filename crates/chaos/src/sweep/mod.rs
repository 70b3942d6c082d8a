//! Following an attractor while a parameter changes.

mod finding;
mod period;
mod visit;

use pfnn_core::{Cancel, Dynamics, Error, Result, Seed, States, checked_values, settings};

pub use self::finding::{Behaviour, Branch, Change, Point, Sweep};
use self::visit::{Attractor, Run, Visit};
use crate::orbits;

/// The values through which the orbits are brought from their origin to the first.
const APPROACH: usize = 6;
/// At each value the states get a kick of this share of their size, so that they part and leave what has become unstable.
const KICK: f64 = 1e-4;
/// Orbits that have neither a period nor chaos may still be settling, or have a long period or a small exponent. So
/// fewer of them are followed for so many times as long, and then again.
const WAITS: [usize; 2] = [4, 16];
/// Close to a crisis orbits leave only rarely, so they are watched there for so many times as long.
const WATCHES: usize = 32;
const BISECTIONS: usize = 4;
/// The two directions are on different attractors if a mean or a deviation differs by this share of the deviation.
const DIFFERENT: f64 = 0.3;

/// Makes the dynamics at a value of the parameter. All of them must take the same states.
pub type Family<'a> = dyn Fn(f64) -> Result<Box<dyn Dynamics + 'a>> + Sync + 'a;

/// How a parameter is swept.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sweeping {
    /// The first value.
    pub from: f64,
    /// The last value.
    pub to: f64,
    /// The number of evenly spaced values, with those two.
    pub points: usize,
    /// The steps of each orbit at each value. By default 4,000 for small frames, falling to 500.
    pub steps: Option<usize>,
    /// The orbits at each value. By default 32 for small frames, falling to 4.
    pub orbits: Option<usize>,
    /// The variable whose period and section are taken.
    pub shown: usize,
    /// The value that the starting states belong to, if they are to be brought from there to the first by steps.
    pub origin: Option<f64>,
    /// The seed of the kicks.
    pub seed: Seed,
}

/// Where a sweep stands after a value.
#[derive(Clone)]
struct Position {
    states: States,
    /// The last chaotic attractor, until orbits move regularly within its bounds.
    attractor: Option<Attractor>,
}

struct Sweeper<'a, 'b> {
    request: &'a Sweeping,
    family: &'a Family<'b>,
    cancel: &'a Cancel,
    steps: usize,
    orbits: usize,
    /// Whether each value that had motion moved as a map does.
    map_votes: Vec<bool>,
}

impl Sweeping {
    /// With the usual orbits, and the first variable shown.
    pub fn new(from: f64, to: f64, points: usize) -> Self {
        Self { from, to, points, steps: None, orbits: None, shown: 0, origin: None, seed: Seed(0) }
    }

    /// Fails for a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        if !(self.to - self.from).is_finite() || self.from == self.to {
            return Err(Error::Setting(format!(
                "option `from` and option `to` must be two different finite values, not {} and {}",
                self.from, self.to
            )));
        }
        settings::within("points", self.points, 2..=10_000)?;
        settings::within("steps", self.steps.unwrap_or(100), 100..=10_000_000)?;
        settings::within("orbits", self.orbits.unwrap_or(1), 1..=4096)
    }

    /// The values, from the first to the last.
    pub fn values(&self) -> Vec<f64> {
        // Rounding to 12 digits gives 2.3 where the sum gives 2.3000000000000003.
        let value =
            |index: usize| self.from + (self.to - self.from) * index as f64 / (self.points - 1) as f64;
        (0..self.points).map(value).map(|value| format!("{value:.12e}").parse().unwrap_or(value)).collect()
    }

    /// The orbits that are followed of frames of so many values.
    pub fn orbits_for(&self, frame_len: usize) -> usize {
        self.orbits.unwrap_or((256 / frame_len.max(1)).clamp(4, 32))
    }

    /// Follows the orbits from `starts` through the values and back. `progress` receives the share that is done.
    pub fn run(
        &self,
        family: &Family,
        starts: &States,
        cancel: &Cancel,
        progress: &dyn Fn(f64),
    ) -> Result<Sweep> {
        self.check()?;
        let first = family(self.from)?;
        let layout = first.layout();
        settings::within("the shown variable", self.shown, 0..=layout.channels().saturating_sub(1))?;
        let steps = self.steps.unwrap_or((400_000 / layout.frame_len()).clamp(500, 4000));
        let orbits = self.orbits_for(layout.frame_len());
        // The orbits are held whole, and twice more in parts.
        checked_values("the orbits", &[3, orbits.next_multiple_of(WAITS[1]), steps, layout.frame_len()])?;
        let mut sweeper = Sweeper { request: self, family, cancel, steps, orbits, map_votes: Vec::new() };

        let mut position = Position { states: starts.clone(), attractor: None };
        for origin in self.origin.iter().filter(|&&origin| origin != self.from) {
            for index in 0..APPROACH {
                sweeper
                    .visit(origin + (self.from - origin) * index as f64 / APPROACH as f64, &mut position)?;
            }
        }
        let mut values = self.values();
        let mut forward = sweeper.pass(&values, &mut position, &|share| progress(share / 2.0))?;
        values.reverse();
        let mut back = sweeper.pass(&values, &mut position, &|share| progress(0.5 + share / 2.0))?;

        let votes = &sweeper.map_votes;
        let is_map = match votes.len() {
            0 => first.dt().is_none_or(|dt| dt == 1.0),
            count => 2 * votes.iter().filter(|&&is_map| is_map).count() > count,
        };
        for point in forward.points.iter_mut().chain(&mut back.points) {
            if is_map && point.behaviour == Behaviour::AtRest {
                point.period = Some(1);
            }
        }
        Ok(Sweep { hysteresis: hysteresis(&forward, &back), forward, back, is_map, shown: self.shown })
    }
}

impl Sweeper<'_, '_> {
    /// As many orbits as are wanted, each near one of `states`.
    fn kicked(&self, states: &States, seed: Seed) -> States {
        let mut random = seed.random();
        let mut kicked = states.clone();
        kicked.values.clear();
        for state in states.values.chunks_exact(states.state_len()).cycle().take(self.orbits) {
            // A kick in proportion to each value could never leave a fixed point at 0.
            let least = state.iter().fold(KICK, |largest, value| value.abs().max(largest)) * KICK;
            kicked
                .values
                .extend(state.iter().map(|value| value + KICK * value.abs().max(least) * random.normal()));
        }
        kicked
    }

    /// Moves the `position` on to a `value`.
    fn visit(&mut self, value: f64, position: &mut Position) -> Result<Point> {
        let dynamics = (self.family)(value)?;
        let dynamics = &self.cancel.watching(&*dynamics);
        let seed = self.request.seed.absorb([value]);
        let follow = |starts: &States, steps: usize| {
            let run = Run::new(dynamics, starts, steps, position.attractor.as_ref())?;
            Visit::of(dynamics, value, &run, self.request.shown, steps, seed)
        };
        let mut visit = follow(&self.kicked(&position.states, seed), self.steps)?;
        let escaped = visit.point.escaped;
        for factor in WAITS {
            let is_open = visit.point.behaviour == Behaviour::QuasiPeriodic;
            let few = vec![true; self.orbits.div_ceil(factor)];
            if let Some(ends) =
                visit.ends.as_ref().filter(|_| is_open).and_then(|ends| orbits::members(ends, &few))
            {
                visit = follow(&ends, factor * self.steps)?;
            }
        }
        visit.point.escaped = escaped;

        self.map_votes.extend(visit.is_map);
        if let Some(ends) = visit.ends {
            position.states = ends;
        }
        // A periodic window lies within the attractor, but its own extent is no guide to where that ends.
        let has_come_back = position.attractor.is_some() && escaped == 0.0;
        if visit.attractor.is_some() || has_come_back {
            position.attractor = visit.attractor;
        }
        Ok(visit.point)
    }

    fn pass(&mut self, values: &[f64], position: &mut Position, progress: &dyn Fn(f64)) -> Result<Branch> {
        let mut branch = Branch::default();
        // The positions after the latest values, for as long as those were chaotic and lost no orbit.
        let mut intact: Vec<(f64, Position)> = Vec::new();
        for (index, &value) in values.iter().enumerate() {
            let point = self.visit(value, position)?;
            if let Some(before) = branch.points.last() {
                if point.escaped > 0.0 && !intact.is_empty() {
                    let between = self.crisis(&intact, value)?;
                    branch.changes.push(Change {
                        between,
                        from: before.describe(),
                        to: String::new(),
                        is_crisis: true,
                    });
                }
                // What follows a crisis is what the orbits do once most of them have left.
                match branch.changes.last_mut().filter(|change| change.is_crisis && change.to.is_empty()) {
                    Some(crisis) if point.escaped > 0.5 || point.behaviour != Behaviour::Chaotic => {
                        crisis.to = point.describe()
                    }
                    None if point.describe() != before.describe() => branch.changes.push(Change {
                        between: [before.value, value],
                        from: before.describe(),
                        to: point.describe(),
                        is_crisis: false,
                    }),
                    _ => {}
                }
            }
            let is_in_crisis = branch.changes.last().is_some_and(|change| change.to.is_empty());
            if point.behaviour == Behaviour::Chaotic && point.escaped == 0.0 && !is_in_crisis {
                intact.push((value, position.clone()));
            } else {
                intact.clear();
            }
            branch.points.push(point);
            progress((index + 1) as f64 / values.len() as f64);
        }
        for change in branch.changes.iter_mut().filter(|change| change.to.is_empty()) {
            change.to = "transient chaos".into();
        }
        Ok(branch)
    }

    /// Whether any orbit from `position` leaves its attractor in a long watch at `value`.
    fn leaks(&self, value: f64, position: &Position) -> Result<bool> {
        let dynamics = (self.family)(value)?;
        let dynamics = &self.cancel.watching(&*dynamics);
        let mut states = self.kicked(&position.states, self.request.seed.absorb([value]));
        for _ in 0..WATCHES {
            let run = Run::new(dynamics, &states, self.steps, position.attractor.as_ref())?;
            if run.escaped() > 0.0 {
                return Ok(true);
            }
            states = run.ends;
        }
        Ok(false)
    }

    /// The values between which the attractor that seemed `intact` ends, given that orbits left it at `leaking`.
    fn crisis(&self, intact: &[(f64, Position)], mut leaking: f64) -> Result<[f64; 2]> {
        for (value, position) in intact.iter().rev() {
            if self.leaks(*value, position)? {
                leaking = *value;
                continue;
            }
            let mut holding = *value;
            for _ in 0..BISECTIONS {
                let middle = holding.midpoint(leaking);
                if self.leaks(middle, position)? {
                    leaking = middle;
                } else {
                    holding = middle;
                }
            }
            return Ok([holding, leaking]);
        }
        // It has leaked ever since it appeared.
        Ok([leaking, leaking])
    }
}

fn hysteresis(forward: &Branch, back: &Branch) -> Vec<[f64; 2]> {
    let differ = |a: &Point, b: &Point| {
        visit::are_apart([&a.means, &a.deviations], [&b.means, &b.deviations], DIFFERENT)
    };
    let pairs = forward.points.iter().zip(back.points.iter().rev());
    let marks = Vec::from_iter(pairs.map(|(forward, back)| (forward.value, differ(forward, back))));
    let stretches = marks.chunk_by(|a, b| a.1 == b.1).filter(|stretch| stretch[0].1);
    stretches.map(|stretch| [stretch[0].0, stretch[stretch.len() - 1].0]).collect()
}
