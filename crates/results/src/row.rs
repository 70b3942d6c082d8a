use std::fmt;

use pfnn_core::Error;
use pfnn_io::Array;
use pfnn_stats::Spread;

use crate::{Published, Scores, significant};

/// The rows that need no training, and that every table ends with.
pub const REFERENCES: [&str; 3] = ["persistence", "climatology", "truth"];

/// How a cell ended. A model that blows up is still `Done`: its metrics show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It was trained and scored.
    Done,
    /// The model does not suit the system.
    NotApplicable,
    /// An error stopped it.
    Failed,
    /// It has not been run yet.
    Pending,
    /// The experiment leaves it out, though the model may suit the system.
    NotRun,
}

impl Status {
    pub(crate) const ALL: [Self; 5] =
        [Self::Done, Self::NotApplicable, Self::Failed, Self::Pending, Self::NotRun];
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Done => "done",
            Self::NotApplicable => "not applicable",
            Self::Failed => "failed",
            Self::Pending => "pending",
            Self::NotRun => "not run",
        })
    }
}

/// One model on one system.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// The system's name.
    pub system: String,
    /// The model's name.
    pub model: String,
    /// `Done` only if every seed is.
    pub status: Status,
    /// Why not, or empty.
    pub reason: String,
    /// The scores of each seed.
    pub seeds: Vec<Scores>,
}

impl Row {
    /// The name of the [linear](Self::linear) row.
    pub const LINEAR: &str = "linear";
    /// The name of the row that shows what is possible with the true equations.
    pub const LIMIT: &str = "limit";

    /// A finished row with one seed.
    pub fn done(system: &str, model: &str, scores: Scores) -> Self {
        let (system, model) = (system.into(), model.into());
        Self { system, model, status: Status::Done, reason: String::new(), seeds: vec![scores] }
    }

    /// A row that is still to be run.
    pub fn pending(system: &str, model: &str) -> Self {
        let reason = "it has not been run yet".into();
        Self { status: Status::Pending, reason, ..Self::done(system, model, Scores::default()) }
    }

    /// A row that is left out for this `reason`.
    pub fn not_run(system: &str, model: &str, reason: &str) -> Self {
        Self { status: Status::NotRun, reason: reason.into(), ..Self::pending(system, model) }
    }

    /// A row with one seed, which has scores or was stopped by an error.
    pub fn ended(system: &str, model: &str, outcome: Result<Scores, Error>) -> Self {
        match outcome {
            Ok(scores) => Self::done(system, model, scores),
            Err(error) => Self {
                status: if matches!(error, Error::Unsuitable(_)) {
                    Status::NotApplicable
                } else {
                    Status::Failed
                },
                reason: error.to_string(),
                ..Self::pending(system, model)
            },
        }
    }

    /// Adds the seeds of `other`. The first that is not done gives the status, but a failure always shows.
    pub fn join(mut self, other: Self) -> Self {
        if self.status == Status::Done || (self.status, other.status) == (Status::Pending, Status::Failed) {
            (self.status, self.reason) = (other.status, other.reason);
        }
        self.seeds.extend(other.seeds);
        self
    }

    /// The reference row of a linear model. A mark among its `scores` tells it from a user's model of the same name.
    pub fn linear(system: &str, mut scores: Scores) -> Self {
        scores.set("is_reference", 1.0);
        Self::done(system, Self::LINEAR, scores)
    }

    /// Whether it is one of the [`REFERENCES`], or the [linear](Self::linear) one.
    pub fn is_reference(&self) -> bool {
        REFERENCES.contains(&&*self.model) || self.has("is_reference")
    }

    /// Whether its long roll-outs had the noise of its ensembles.
    pub fn has_noise(&self) -> bool {
        self.has("with_noise")
    }

    /// Whether it was trained with the true Jacobian, which the other models do not get.
    pub fn knows_equations(&self) -> bool {
        self.metric("knows_equations").mean > 0.0
    }

    /// The model's name, with `*` if it [knows the equations](Self::knows_equations).
    pub fn label(&self) -> String {
        format!("{}{}", self.model, if self.knows_equations() { " *" } else { "" })
    }

    /// A sentence on why it is not done, unless it is.
    pub fn excuse(&self) -> Option<String> {
        (self.status != Status::Done).then(|| format!("`{}`, {}: {}.", self.model, self.status, self.reason))
    }

    /// A metric over the seeds.
    pub fn metric(&self, name: &str) -> Spread {
        Spread::of(self.seeds.iter().map(|scores| scores.get(name)))
    }

    /// Whether any seed has the metric, be it NaN.
    pub fn has(&self, name: &str) -> bool {
        self.seeds.iter().any(|scores| scores.metrics.contains_key(name))
    }

    /// A curve of the first seed.
    pub fn curve(&self, name: &str) -> Option<&Array> {
        self.seeds.first()?.curves.get(name).filter(|curve| !curve.values.is_empty())
    }

    /// A metric as a table shows it: with its deviation over the seeds, or `-` if it was not measured.
    pub fn entry(&self, name: &str) -> String {
        let spread = self.metric(name);
        if !self.has(name) {
            "-".into()
        } else if spread.deviation > 1e-9 * spread.mean.abs() {
            format!("{} ±{}", significant(spread.mean, 3), significant(spread.deviation, 1))
        } else {
            significant((spread.mean as f32).into(), 3)
        }
    }

    /// [`Self::entry`], and in brackets the paper's figure if it has one.
    pub fn entry_and_published(&self, name: &str) -> String {
        let published = Published::figure(&self.system, &self.model, name);
        self.entry(name) + &published.map_or(String::new(), |figure| format!(" [{figure}]"))
    }
}
