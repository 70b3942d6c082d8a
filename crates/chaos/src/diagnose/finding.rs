//! The answer, and all that stands behind it.

use pfnn_core::Trajectories;
use serde::Serialize;

use super::{Nonlinearity, Pattern, Refit};

/// Whether a record is chaotic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Answer {
    /// It is nonlinear, and nearly all refits have a positive exponent and sound roll-outs.
    #[serde(rename = "chaotic")]
    Chaotic,
    /// Something other than chaos explains it.
    #[serde(rename = "not chaotic")]
    NotChaotic,
    /// The evidence is too little, or contradicts itself.
    #[serde(rename = "cannot tell")]
    CannotTell,
}

impl std::fmt::Display for Answer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Chaotic => "chaotic",
            Self::NotChaotic => "not chaotic",
            Self::CannotTell => "cannot tell",
        })
    }
}

/// What was found of a record. Times are in its own unit, or in frames if it has no dt. A figure that is not known is NaN.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The answer.
    pub answer: Answer,
    /// What the record looks like, if it is not chaotic.
    pub pattern: Option<Pattern>,
    /// Why, in whole sentences.
    pub reasons: Vec<String>,
    /// The largest Lyapunov exponent: the median of the refits.
    pub lyapunov_max: f64,
    /// What the exponent probably lies between.
    pub interval: [f64; 2],
    /// That of Kaplan and Yorke if the record is chaotic, 1 if it is periodic, and 2 for two or more rhythms.
    pub dimension: f64,
    /// The error of a measurement, as a share of the deviation.
    pub noise: f64,
    /// What one step of the models cannot foresee, as a share of the deviation: the system's noise and their own error.
    pub system_noise: f64,
    /// The time for which forecasts of held-out frames beat the mean.
    pub horizon: f64,
    /// Whether they did so to their end, so that the true horizon is longer.
    pub horizon_is_longer: bool,
    /// The time between the record's frames, if it is known.
    pub dt: Option<f64>,
    /// The frames that were averaged into one step of the models.
    pub spacing: usize,
    /// The test against surrogates; none if the record is too short for it.
    pub nonlinearity: Option<Nonlinearity>,
    /// The models of different parts of the record.
    pub refits: Vec<Refit>,
    /// The record as the models saw it, in standard units and with any gaps interpolated.
    #[serde(skip)]
    pub record: Trajectories,
    /// Long roll-outs of the refit with the median exponent, as they would be measured.
    #[serde(skip)]
    pub imitation: Option<Trajectories>,
}

impl Diagnosis {
    pub(super) fn undecided(record: Trajectories, spacing: usize) -> Self {
        Self {
            answer: Answer::CannotTell,
            pattern: None,
            reasons: Vec::new(),
            lyapunov_max: f64::NAN,
            interval: [f64::NAN; 2],
            dimension: f64::NAN,
            noise: f64::NAN,
            system_noise: f64::NAN,
            horizon: f64::NAN,
            horizon_is_longer: false,
            dt: record.dt,
            spacing,
            nonlinearity: None,
            refits: Vec::new(),
            record,
            imitation: None,
        }
    }
}

/// The kinds of model that are refitted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Linear,
    SmallLaw,
    Network,
}
