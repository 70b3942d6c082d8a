//! What a sweep finds.

use serde::Serialize;

/// What orbits do in the long term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Behaviour {
    /// They come to a fixed point.
    AtRest,
    /// They repeat themselves, with the [`Point::period`].
    Periodic,
    /// They have neither a period nor a positive exponent: they are quasi-periodic, or still settling.
    QuasiPeriodic,
    /// They have a positive exponent.
    Chaotic,
    /// They grow without bound.
    Diverged,
}

/// What was found at one value of the parameter. It describes the orbits that stayed on the attractor, or if most
/// have left, those.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// That of the parameter.
    pub value: f64,
    /// What the orbits do.
    pub behaviour: Behaviour,
    /// The largest Lyapunov exponent, per unit of time; NaN if the orbits diverge.
    pub lyapunov_max: f64,
    /// The steps after which a map repeats itself, or for a flow the peaks of the shown variable.
    pub period: Option<usize>,
    /// Each variable's mean.
    pub means: Vec<f64>,
    /// Each variable's standard deviation.
    pub deviations: Vec<f64>,
    /// The share of the orbits that diverged, or that have left the last chaotic attractor of the sweep.
    pub escaped: f64,
    /// What a bifurcation diagram shows: values of the shown variable for a map, and its peaks for a flow.
    #[serde(skip)]
    pub section: Vec<f64>,
}

impl Point {
    /// Its behaviour in a few words, such as "period 4".
    pub fn describe(&self) -> String {
        match (self.behaviour, self.period) {
            (Behaviour::AtRest, _) => "at rest".into(),
            (Behaviour::Periodic, Some(period)) => format!("period {period}"),
            (Behaviour::Chaotic, _) => "chaotic".into(),
            (Behaviour::Diverged, _) => "diverged".into(),
            _ => "quasi-periodic".into(),
        }
    }
}

/// A place where the behaviour changes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The last value before it and the first after it, in the direction of the sweep.
    pub between: [f64; 2],
    /// The behaviour before, in a few words.
    pub from: String,
    /// The behaviour after.
    pub to: String,
    /// Whether a chaotic attractor ends here, so that orbits leave it sooner or later. Such a place is narrowed down
    /// with far longer orbits.
    pub is_crisis: bool,
}

/// One pass over the values.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Branch {
    /// In the order in which they were visited.
    pub points: Vec<Point>,
    /// In the same order.
    pub changes: Vec<Change>,
}

/// How a system's long-term behaviour depends on a parameter.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sweep {
    /// From the first value to the last.
    pub forward: Branch,
    /// From where that ended, back to the first.
    pub back: Branch,
    /// The first and the last value of each stretch in which the two are on different attractors.
    pub hysteresis: Vec<[f64; 2]>,
    /// Whether the steps are those of a map, and too long to show peaks.
    pub is_map: bool,
    /// The variable whose period and section were taken.
    pub shown: usize,
}
