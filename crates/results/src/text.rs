//! Results as text.

use std::fmt;

use crate::{Published, Results, Row, Table, Verdict};

/// The metrics of a system's tables. Each leaves out those that no row has a number for.
const TABLES: [&[&str]; 8] = [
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
    &["crps", "coverage", "spread_ratio"],
    &[
        "kld",
        "mmd",
        "tke_error",
        "bounded_fraction",
        "guard_rate",
        "lyapunov_max",
        "kaplan_yorke",
        "lyapunov_1",
        "lyapunov_2",
        "lyapunov_3",
    ],
    &["share_of_limit", "noise_left", "noise_ratio", "coverage_short", "coverage_long"],
    &[
        "called_chaotic",
        "called_not_chaotic",
        "lyapunov_low",
        "lyapunov_high",
        "lyapunov_true",
        "interval_holds",
    ],
    &["crisis_at", "crisis_error", "periods_right"],
    &["converged", "iterations", "solve_seconds", "ks", "map_error", "covariance_error", "ks_at_equal_time"],
    &["beta", "beta_floor", "beta_max", "beta_mean", "gap", "loss_variance", "mixing_time", "mixing_rate"],
];
/// The model that the others are measured against.
const OURS: &str = "pfnn-plus";

/// A sentence for each main metric in which some of one system's `rows` beat our model. Any number beats none.
fn defeats(rows: &[Row]) -> impl Iterator<Item = String> {
    let ours = rows.iter().find(|row| row.model == OURS);
    let is_rival = |row: &Row| !["truth", Row::LIMIT].contains(&&*row.model);
    [("nrmse_10", 1.0), ("valid_time", -1.0), ("kld", 1.0), ("tke_error", 1.0)].into_iter().filter_map(
        move |(name, sign)| {
            let mark = (sign * ours?.metric(name).mean).min(f64::INFINITY);
            let rivals = rows.iter().filter(|row| is_rival(row) && sign * row.metric(name).mean < mark);
            let winners: Vec<_> = rivals.map(|row| format!("`{}`", row.label())).collect();
            (!winners.is_empty())
                .then(|| format!("Better than `{OURS}` in `{name}`: {}.", winners.join(", ")))
        },
    )
}

impl Results {
    /// What the mark in a [label](Row::label) means.
    pub const KNOWS_EQUATIONS: &str = "* It has knowledge of the equations, which the others lack: their true Jacobian, or their terms in its library.";

    /// For the scores of one model, which is the first row: the tables, and then its verdict.
    pub fn to_text_with_verdict(&self) -> String {
        let with_verdict = |rows: &[Row]| format!("{}{}", tables(rows), Verdict::of(&rows[0], rows));
        self.by_system().next().map(with_verdict).unwrap_or_default()
    }

    /// Sentences on those of one system's `rows` that are not done, and on those that beat `pfnn-plus`.
    pub fn notes(rows: &[Row]) -> Vec<String> {
        rows.iter().filter_map(Row::excuse).chain(defeats(rows)).collect()
    }
}

/// The tables of one system's `rows`, each followed by a blank line.
fn tables(rows: &[Row]) -> String {
    let has = |name: &str| rows.iter().any(|row| !row.metric(name).mean.is_nan());
    let mut text = String::new();
    for names in TABLES {
        let shown =
            names.iter().copied().filter(|&name| has(name) && !(name == "valid_steps" && has("valid_time")));
        let mut table = Table::new(std::iter::once(&*rows[0].system).chain(shown.clone()));
        for row in rows.iter().filter(|row| shown.clone().any(|name| row.has(name))) {
            table.push(row.label(), shown.clone().map(|name| row.entry_and_published(name)));
        }
        if shown.count() > 0 {
            text += &format!("{table}\n");
        }
    }
    text
}

impl fmt::Display for Results {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for rows in self.by_system() {
            formatter.write_str(&tables(rows))?;
            Self::notes(rows).iter().try_for_each(|note| writeln!(formatter, "{note}\n"))?;
        }
        if self.rows.iter().any(Row::knows_equations) {
            writeln!(formatter, "{}\n", Self::KNOWS_EQUATIONS)?;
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
