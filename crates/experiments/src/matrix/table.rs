//! Results as text.

use std::fmt;

use super::{Results, Row, Status};

/// The metrics that a table may show. It leaves out those that no row has a number for.
const COLUMNS: [&str; 16] = [
    "nrmse_10",
    "nrmse_100",
    "cold_nrmse_10",
    "rmse_std",
    "valid_time",
    "valid_steps",
    "kld",
    "mmd",
    "tke_error",
    "bounded_fraction",
    "guard_rate",
    "lyapunov_max",
    "kaplan_yorke",
    "parameters",
    "train_cpu_seconds",
    "step_microseconds",
];

/// `value` to `digits` significant digits.
fn significant(value: f64, digits: i32) -> String {
    match value.abs() {
        size if !size.is_finite() || size == 0.0 || (value.fract() == 0.0 && size < 1e9) => value.to_string(),
        size if (1e-4..1e5).contains(&size) => {
            format!("{value:.*}", (digits - 1 - size.log10().floor() as i32).max(0) as usize)
        }
        _ => format!("{value:.*e}", (digits - 2).max(0) as usize),
    }
}

fn entry(row: &Row, name: &str) -> String {
    let spread = row.metric(name);
    if !row.seeds.iter().any(|scores| scores.metrics.contains_key(name)) {
        "-".into()
    } else if spread.deviation > 1e-9 * spread.mean.abs() {
        format!("{} ±{}", significant(spread.mean, 3), significant(spread.deviation, 1))
    } else {
        significant((spread.mean as f32).into(), 3)
    }
}

/// Writes `lines` of cells in aligned columns, as Markdown.
fn aligned(formatter: &mut fmt::Formatter, mut lines: Vec<Vec<String>>) -> fmt::Result {
    let widths: Vec<_> = (0..lines[0].len())
        .map(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0))
        .collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    for line in lines {
        let cells: Vec<_> = line.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        writeln!(formatter, "| {} |", cells.join(" | "))?;
    }
    Ok(())
}

impl fmt::Display for Results {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for rows in self.rows.chunk_by(|a, b| a.system == b.system) {
            let has = |name: &str| rows.iter().any(|row| !row.metric(name).mean.is_nan());
            let columns: Vec<_> = COLUMNS
                .into_iter()
                .filter(|&name| has(name) && !(name == "valid_steps" && has("valid_time")))
                .collect();
            let line = |first: &str, cell: &dyn Fn(&Row) -> String| {
                std::iter::once(first.into()).chain(rows.iter().map(cell)).collect()
            };
            let mut lines = vec![line(&rows[0].system, &|row| row.model.clone())];
            lines.extend(columns.iter().map(|name| line(name, &|row| entry(row, name))));
            aligned(formatter, lines)?;
            for row in rows.iter().filter(|row| row.status != Status::Done) {
                writeln!(formatter, "{}: {}: {}", row.model, row.status, row.reason)?;
            }
            writeln!(formatter)?;
        }
        Ok(())
    }
}
