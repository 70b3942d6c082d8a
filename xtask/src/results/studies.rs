//! The tables of the ergodic studies.

use pfnn_results::{Results, Row, Table, significant};

/// A line for each of the `shown` rows, with these `metrics`.
fn by_line(
    results: &Results,
    metrics: &[&str],
    shown: fn(&Row) -> bool,
    entry: fn(&Row, &str) -> String,
) -> String {
    let mut table =
        Table::new(["".into(), "".into()].into_iter().chain(metrics.iter().map(|name| format!("`{name}`"))));
    for row in results.rows.iter().filter(|row| shown(row)) {
        table.push(
            &row.system,
            std::iter::once(row.label()).chain(metrics.iter().map(|name| entry(row, name))),
        );
    }
    table.to_string()
}

pub fn jacobian(results: &Results) -> String {
    let entry = |row: &Row, name: &str| match name.starts_with("lyapunov") {
        true => format!("{:.3}", row.metric(name).mean),
        false => row.entry(name),
    };
    let metrics = ["lyapunov_1", "lyapunov_2", "lyapunov_3", "nrmse_10", "cold_nrmse_10", "valid_time"];
    by_line(results, &metrics, |row| !row.is_reference() || row.model == "truth", entry)
}

pub fn transport(results: &Results) -> String {
    let entry = |row: &Row, name: &str| match name {
        "converged" => if row.metric(name).mean == 1.0 { "yes" } else { "no" }.into(),
        _ if row.has(name) => significant(row.metric(name).mean, 3),
        _ => "-".into(),
    };
    by_line(results, &["converged", "iterations", "solve_seconds", "ks", "ks_at_equal_time"], |_| true, entry)
}

pub fn stability(results: &Results) -> String {
    by_line(
        results,
        &["beta", "beta_floor", "beta_mean", "gap", "loss_variance", "mixing_time"],
        |_| true,
        Row::entry,
    )
}
