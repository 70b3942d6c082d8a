//! `results.h5`, as `docs/formats.md` specifies it.

use std::path::Path;

use pfnn_core::{Error, Result};
use pfnn_io::hdf5::{Attribute, Dataset, Group, check_version};
use serde_json::json;

use crate::{Results, Row, Run, Scores, Status};

const FORMAT_VERSION: u64 = 1;

fn row_to_group(row: &Row, position: u64) -> Group {
    let mut group = Group::default();
    group.set("status", &*row.status.to_string());
    group.set("position", Attribute::Integer(position));
    group.set("reason", &*row.reason);
    for name in row.seeds.iter().flat_map(|scores| scores.metrics.keys()) {
        let values: Vec<_> = row.seeds.iter().map(|scores| scores.get(name)).collect();
        group
            .group("metrics")
            .datasets
            .insert(name.clone(), Dataset::from(values).with_dimensions(&["seed"]));
    }
    let curves = row.seeds.iter().take(1).flat_map(|scores| &scores.curves);
    for (name, curve) in curves.filter(|(_, curve)| !curve.values.is_empty()) {
        let axes = Vec::from_iter((0..curve.shape.len()).map(|axis| format!("{name}_axis_{axis}")));
        group
            .group("curves")
            .datasets
            .insert(name.clone(), Dataset::from(curve.clone()).with_dimensions(&axes));
    }
    group
}

/// The row with its position; `None` if `group` is no row.
fn row_from_group(system: &str, model: &str, mut group: Group) -> Option<(u64, Row)> {
    let status = Status::ALL.into_iter().find(|status| group.text("status") == Some(&status.to_string()))?;
    let &Attribute::Integer(position) = group.attributes.get("position")? else { return None };
    let [metrics, curves] =
        ["metrics", "curves"].map(|name| group.groups.remove(name).unwrap_or_default().datasets);
    let of_seed = |seed: usize| Scores {
        metrics: metrics
            .iter()
            .filter_map(|(name, data)| Some((name.clone(), *data.array.values.get(seed)?)))
            .collect(),
        ..Scores::default()
    };
    let count = metrics.values().map(|data| data.array.values.len()).fold(1, usize::max);
    let mut seeds: Vec<_> = (0..count).map(of_seed).collect();
    seeds[0].curves = curves.into_iter().map(|(name, data)| (name, data.array)).collect();
    let reason = group.text("reason").unwrap_or_default().into();
    Some((position, Row { system: system.into(), model: model.into(), status, reason, seeds }))
}

impl Results {
    /// The usual name of their file.
    pub const FILE: &str = "results.h5";

    /// Writes them, atomically.
    pub fn write(&self, path: &Path) -> Result<()> {
        let (mut root, run) = (Group::default(), &self.run);
        let text = |text: &str| (!text.is_empty()).then(|| text.into());
        let attributes = [
            ("format_version", Some(Attribute::Integer(FORMAT_VERSION))),
            ("version", text(&run.version)),
            ("settings", text(&run.settings.to_string())),
            ("command", text(&run.command)),
            ("device", text(&run.device)),
            ("advice", text(&run.advice)),
            ("threads", run.threads.map(Attribute::Integer)),
            ("started", run.started.map(Attribute::Number)),
            ("seconds", run.seconds.map(Attribute::Number)),
        ];
        root.attributes
            .extend(attributes.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
        for (position, row) in (0..).zip(&self.rows) {
            root.group(&row.system).groups.insert(row.model.clone(), row_to_group(row, position));
        }
        for (system, subject) in &self.subjects {
            root.group(system).set("subject", &*json!(subject).to_string());
        }
        root.write(path)
    }

    /// Reads a `results.h5`.
    pub fn read(path: &Path) -> Result<Self> {
        let root = Group::read(path)?;
        check_version(&root.attributes, FORMAT_VERSION).map_err(|error| Error::file(path, error))?;
        let text = |name: &str| root.text(name).unwrap_or_default().to_string();
        let number = |name: &str| root.attributes.get(name)?.numbers().pop();
        let run = Run {
            version: text("version"),
            settings: serde_json::from_str(&text("settings")).unwrap_or(json!({})),
            command: text("command"),
            device: text("device"),
            threads: number("threads").map(|threads| threads as u64),
            started: number("started"),
            seconds: number("seconds"),
            advice: text("advice"),
        };
        let (mut results, mut rows) = (Self { run, ..Self::default() }, Vec::new());
        for (system, group) in root.groups {
            let subject = group.text("subject").and_then(|text| serde_json::from_str(text).ok());
            results.subjects.extend(subject.map(|subject| (system.clone(), subject)));
            for (model, group) in group.groups {
                let stray = || Error::file(path, format!("not a results file: {system}/{model} is no row"));
                rows.push(row_from_group(&system, &model, group).ok_or_else(stray)?);
            }
        }
        if rows.is_empty() {
            return Err(Error::file(path, "not a results file: it has no rows"));
        }
        rows.sort_by_key(|&(position, _)| position);
        Ok(Self { rows: rows.into_iter().map(|(_, row)| row).collect(), ..results })
    }
}
