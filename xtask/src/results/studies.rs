//! The tables of the ergodic studies, and of those of measured data, equations, budgets and seeds.

use pfnn_results::{Results, Row, Table, Trend, significant};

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

/// A line for each case of measured data: the limit's valid time, and these `metrics` of the model under their headings.
fn by_case(results: &Results, metrics: &[(&str, &str)], entry: fn(&Row, &str) -> String) -> String {
    let headings = metrics.iter().map(|&(heading, _)| heading);
    let mut table = Table::new(["Case", "Limit"].into_iter().chain(headings).map(String::from));
    for row in results.rows.iter().filter(|row| row.model != Row::LIMIT) {
        let limit = results.row(&row.system, Row::LIMIT).map(|limit| entry(limit, "valid_time"));
        table.push(&row.system, limit.into_iter().chain(metrics.iter().map(|(_, name)| entry(row, name))));
    }
    table.to_string()
}

pub fn measured(results: &Results) -> String {
    let metrics = [
        ("Valid time", "valid_time"),
        ("Share", "share_of_limit"),
        ("Bounded", "bounded_fraction"),
        ("Noise left", "noise_left"),
        ("Noise found", "noise_ratio"),
        ("Covered early", "coverage_short"),
        ("Covered late", "coverage_long"),
        ("CPU-s", "train_cpu_seconds"),
    ];
    by_case(results, &metrics, Row::entry)
}

pub fn measured_headline(results: &Results) -> String {
    let metrics = [
        ("`pfnn-plus`", "valid_time"),
        ("Share of the limit", "share_of_limit"),
        ("Noise that `denoise` leaves", "noise_left"),
    ];
    by_case(results, &metrics, |row, name| format!("{:.2}", row.metric(name).mean))
}

pub fn equations(results: &Results) -> String {
    let metrics =
        ["parameters", "nrmse_10", "valid_time", "valid_capped", "bounded_fraction", "train_cpu_seconds"];
    by_line(results, &metrics, |row| !row.is_reference(), Row::entry)
}

/// A line for each model on each system: its errors and times, and where their trend leads.
pub fn budget(results: &Results) -> String {
    let mut table = Table::new(["", "", "`nrmse_10` (CPU-s)", "Power", "The paper's", "Reached"]);
    for trend in results.by_system().flat_map(Trend::of).filter(|trend| !trend.rows.is_empty()) {
        let points = trend.points();
        let listed =
            points.iter().map(|[seconds, error]| format!("{} ({seconds:.0})", significant(*error, 3)));
        let reached = match trend.seconds_to_published() {
            Some(seconds) if points.iter().any(|point| point[0] >= seconds) => {
                format!("yes, in {seconds:.0} s")
            }
            Some(seconds) if seconds.is_finite() => {
                format!("by the trend, in {} hours", significant(seconds / 3600.0, 2))
            }
            _ => "not by this trend".into(),
        };
        let published = trend.published().map_or("-".into(), |figure| figure.to_string());
        let cells = [
            trend.model.into(),
            Vec::from_iter(listed).join(", "),
            significant(trend.exponent(), 2),
            published,
            reached,
        ];
        table.push(&trend.rows[0].system, cells);
    }
    table.to_string()
}

pub fn kolmogorov(results: &Results) -> String {
    let metrics =
        ["nrmse_10", "bounded_fraction", "deviation_ratio", "tke_error", "lyapunov_max", "train_cpu_seconds"];
    by_line(results, &metrics, |row| !row.is_reference() || row.model == "truth", Row::entry)
}

pub fn paper(results: &Results) -> String {
    let metrics = [
        "nrmse_10",
        "valid_time",
        "kld",
        "bounded_fraction",
        "deviation_ratio",
        "lyapunov_max",
        "train_cpu_seconds",
    ];
    by_line(results, &metrics, |row| row.model != "climatology", Row::entry_and_published)
}
