use std::{fmt, path::Path};

use pfnn_core::{Error, Result};
use pfnn_io::hdf5::{Attribute, Group};
use pfnn_stats::Spread;
use serde_json::{Value, json};

use crate::Scores;

const FORMAT_VERSION: u64 = 1;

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
}

impl Status {
    /// How a cell ends that `error` stopped.
    pub(crate) fn after(error: &Error) -> Self {
        if matches!(error, Error::Unsuitable(_)) { Self::NotApplicable } else { Self::Failed }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Done => "done",
            Self::NotApplicable => "not applicable",
            Self::Failed => "failed",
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
    /// A finished row with one seed.
    pub fn done(system: &str, model: &str, scores: Scores) -> Self {
        Self {
            system: system.into(),
            model: model.into(),
            status: Status::Done,
            reason: String::new(),
            seeds: vec![scores],
        }
    }

    /// A sentence on why it is not done, unless it is.
    pub(crate) fn excuse(&self) -> Option<String> {
        (self.status != Status::Done).then(|| format!("`{}`, {}: {}.", self.model, self.status, self.reason))
    }

    /// A metric over the seeds.
    pub fn metric(&self, name: &str) -> Spread {
        Spread::of(self.seeds.iter().map(|scores| scores.get(name)))
    }
}

/// Scored rows. `Display` prints them as a table for each system.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    /// Grouped by system.
    pub rows: Vec<Row>,
}

impl Results {
    /// The contents of `results.h5`.
    pub fn to_group(&self) -> Group {
        let mut root = Group::default();
        root.set("format_version", Attribute::Integer(FORMAT_VERSION));
        root.set("version", env!("CARGO_PKG_VERSION"));
        for (position, row) in (0..).zip(&self.rows) {
            let mut group = Scores::to_group(&row.seeds.iter().collect::<Vec<_>>());
            group.set("status", &*row.status.to_string());
            group.set("position", Attribute::Integer(position));
            group.set("reason", &*row.reason);
            root.group(&row.system).groups.insert(row.model.clone(), group);
        }
        root
    }

    /// Reads a `results.h5`.
    pub fn read(path: &Path) -> Result<Self> {
        let (root, mut rows) = (Group::read(path)?, Vec::new());
        pfnn_io::hdf5::check_version(&root.attributes, FORMAT_VERSION)
            .map_err(|error| Error::file(path, error))?;
        for (system, (model, group)) in
            root.groups.iter().flat_map(|(name, system)| std::iter::repeat(name).zip(&system.groups))
        {
            let is_named = |status: &Status| group.text("status") == Some(&status.to_string());
            let status = [Status::Done, Status::NotApplicable, Status::Failed].into_iter().find(is_named);
            let (Some(status), Some(&Attribute::Integer(position))) =
                (status, group.attributes.get("position"))
            else {
                return Err(Error::file(path, format!("{system}/{model} is no row of results")));
            };
            let (reason, seeds) =
                (group.text("reason").unwrap_or_default().into(), Scores::from_group(group));
            rows.push((
                position,
                Row { system: system.clone(), model: model.clone(), status, reason, seeds },
            ));
        }
        rows.sort_by_key(|&(position, _)| position);
        Ok(Self { rows: rows.into_iter().map(|(_, row)| row).collect() })
    }

    /// The rows of each system in turn.
    pub fn by_system(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.system == b.system)
    }

    /// The row of `model` on `system`.
    pub fn row(&self, system: &str, model: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.system == system && row.model == model)
    }

    /// `{system: {model: {status, reason, metrics: {name: [one value a seed]}}}}`, with null for what is not finite.
    pub fn to_json(&self) -> Value {
        let mut all = json!({});
        for row in &self.rows {
            let names = row.seeds.iter().flat_map(|scores| scores.metrics.keys());
            let values =
                |name: &String| (name.clone(), row.seeds.iter().map(|scores| scores.get(name)).collect());
            let metrics: serde_json::Map<_, _> = names.map(values).collect();
            all[&row.system][&row.model] =
                json!({ "status": row.status.to_string(), "reason": row.reason, "metrics": metrics });
        }
        all
    }
}
