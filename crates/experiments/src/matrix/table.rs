//! Results as text.

use std::fmt;

use super::{Published, Results, Row};

/// The metrics of a system's two tables. Each leaves out those that no row has a number for.
const TABLES: [&[&str]; 2] = [
    &[
        "nrmse_10",
        "nrmse_100",
        "cold_nrmse_10",
        "rmse_std",
        "valid_time",
        "valid_steps",
        "parameters",
        "train_cpu_seconds",
        "step_microseconds",
    ],
    &["kld", "mmd", "tke_error", "bounded_fraction", "guard_rate", "lyapunov_max", "kaplan_yorke"],
];
/// The model that the others are measured against.
const OURS: &str = "pfnn-plus";

/// `value` to `digits` significant digits.
pub fn significant(value: f64, digits: i32) -> String {
    match value.abs() {
        size if !size.is_finite() || size == 0.0 || (value.fract() == 0.0 && size < 1e9) => value.to_string(),
        size if (1e-4..1e5).contains(&size) => {
            format!("{value:.*}", (digits - 1 - size.log10().floor() as i32).max(0) as usize)
        }
        _ => format!("{value:.*e}", (digits - 2).max(0) as usize),
    }
}

impl Row {
    /// A metric as a table shows it: with its deviation over the seeds, or `-` if it was not measured.
    pub fn entry(&self, name: &str) -> String {
        let spread = self.metric(name);
        if !self.seeds.iter().any(|scores| scores.metrics.contains_key(name)) {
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

/// Lines of cells, of which the first is the heading. `Display` aligns them as Markdown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table(Vec<Vec<String>>);

impl Table {
    /// A table with this `heading` and no other line yet.
    pub fn new(heading: impl IntoIterator<Item = impl ToString>) -> Self {
        Self(vec![heading.into_iter().map(|cell| cell.to_string()).collect()])
    }

    /// Adds a line with this `label` and these `cells`.
    pub fn push(&mut self, label: impl ToString, cells: impl IntoIterator<Item = String>) {
        self.0.push(std::iter::once(label.to_string()).chain(cells).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Some((heading, body)) = self.0.split_first() else { return Ok(()) };
        let width = |column| {
            self.0
                .iter()
                .filter_map(|line| line.get(column))
                .map(|cell: &String| cell.chars().count())
                .fold(1, usize::max)
        };
        let widths: Vec<_> = (0..heading.len()).map(width).collect();
        let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
        for line in [heading, &rule].into_iter().chain(body) {
            let cells: Vec<_> =
                line.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
            writeln!(formatter, "| {} |", cells.join(" | "))?;
        }
        Ok(())
    }
}

/// A sentence for each main metric in which some of one system's `rows` beat our model. Any number beats none.
fn defeats(rows: &[Row]) -> impl Iterator<Item = String> {
    let ours = rows.iter().find(|row| row.model == OURS);
    [("nrmse_10", 1.0), ("valid_time", -1.0), ("kld", 1.0), ("tke_error", 1.0)].into_iter().filter_map(
        move |(name, sign)| {
            let mark = (sign * ours?.metric(name).mean).min(f64::INFINITY);
            let rivals =
                rows.iter().filter(|row| row.model != "truth" && sign * row.metric(name).mean < mark);
            let winners: Vec<_> = rivals.map(|row| format!("`{}`", row.model)).collect();
            (!winners.is_empty())
                .then(|| format!("Better than `{OURS}` in `{name}`: {}.", winners.join(", ")))
        },
    )
}

impl Results {
    /// Sentences on those of one system's `rows` that are not done, and on those that beat `pfnn-plus`.
    pub fn notes(rows: &[Row]) -> Vec<String> {
        rows.iter().filter_map(Row::excuse).chain(defeats(rows)).collect()
    }
}

impl fmt::Display for Results {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for rows in self.by_system() {
            let has = |name: &str| rows.iter().any(|row| !row.metric(name).mean.is_nan());
            for names in TABLES {
                let shown = names
                    .iter()
                    .copied()
                    .filter(|&name| has(name) && !(name == "valid_steps" && has("valid_time")));
                let mut table = Table::new(std::iter::once(&*rows[0].system).chain(shown.clone()));
                for row in rows.iter().filter(|row| shown.clone().any(|name| row.entry(name) != "-")) {
                    table.push(&row.model, shown.clone().map(|name| row.entry_and_published(name)));
                }
                if table.0.len() > 1 {
                    writeln!(formatter, "{table}")?;
                }
            }
            Self::notes(rows).iter().try_for_each(|note| writeln!(formatter, "{note}\n"))?;
        }
        if self.rows.iter().any(|row| {
            ["kld", "tke_error"]
                .iter()
                .find_map(|name| Published::figure(&row.system, &row.model, name))
                .is_some()
        }) {
            writeln!(formatter, "{}", Published::CAVEAT)?;
        }
        Ok(())
    }
}
