use std::collections::BTreeMap;

use pfnn_core::{Layout, Trajectories};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Row;

/// What the frames of one system are, which gives figures their axes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Subject {
    /// What a frame holds.
    pub layout: Layout,
    /// The time between frames, if it is known.
    pub dt: Option<f64>,
    /// The unit of that time, if it is known.
    pub time_unit: Option<String>,
    /// By variable.
    pub units: BTreeMap<String, String>,
    /// The name of each axis of the grid and its points' coordinates, as far as they are known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub coordinates: Vec<(String, Vec<f64>)>,
    /// When the frames of the first trajectory were taken, if a file says so.
    #[serde(skip)]
    pub timing: Option<Timing>,
}

/// The times of some frames, as near as even steps give them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// That of the first.
    pub start: f64,
    /// The mean time from one to the next. On working days that is more than dt.
    pub step: f64,
    /// Whether they are dates, in days since 1970.
    pub has_dates: bool,
}

impl Subject {
    /// Frames of `layout` that lie `dt` apart, without units.
    pub fn new(layout: &Layout, dt: Option<f64>) -> Self {
        Self { layout: layout.clone(), dt, ..Self::default() }
    }

    /// The frames of `data`, with the units, coordinates and times of its file.
    pub fn of(data: &Trajectories, arrangement: &pfnn_io::Arrangement) -> Self {
        let time_unit = arrangement.time_unit();
        let timing = arrangement.clock.as_ref().zip(data.dt).map(|(clock, dt)| {
            let steps = data.lengths().next().unwrap_or(0).max(2) - 1;
            let start = clock.at(0, 0, dt);
            Timing { start, step: (clock.at(0, steps, dt) - start) / steps as f64, has_dates: clock.calendar }
        });
        let pfnn_io::Metadata { units, coordinates, .. } = arrangement.metadata.clone();
        Self { time_unit, units, coordinates, timing, ..Self::new(data.layout(), data.dt) }
    }
}

/// How some results came about.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// The version of pfnn.
    pub version: String,
    /// All settings, with the `seeds` and the name of the `study` if there are any.
    pub settings: Value,
    /// The command line that repeats it; may be empty.
    pub command: String,
    /// Where the networks ran; may be empty.
    pub device: String,
    /// The threads that it had.
    pub threads: Option<u64>,
    /// When it began, in Unix time.
    pub started: Option<f64>,
    /// How long it took.
    pub seconds: Option<f64>,
    /// Which model to use, after a comparison; otherwise empty.
    pub advice: String,
}

impl Default for Run {
    fn default() -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            settings: json!({}),
            command: String::new(),
            device: String::new(),
            threads: None,
            started: None,
            seconds: None,
            advice: String::new(),
        }
    }
}

impl Run {
    /// The name of the study, if it was one.
    pub fn study(&self) -> Option<&str> {
        self.settings["study"].as_str()
    }
}

/// Scored rows. `Display` prints them as tables for each system.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Results {
    /// Grouped by system.
    pub rows: Vec<Row>,
    /// By the name of the system.
    pub subjects: BTreeMap<String, Subject>,
    /// How they came about.
    pub run: Run,
}

impl Results {
    /// These `rows`, of which nothing else is known yet.
    pub fn new(rows: Vec<Row>) -> Self {
        Self { rows, ..Self::default() }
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
