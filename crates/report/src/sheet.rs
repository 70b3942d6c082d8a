//! The tables of a report: which numbers they hold, and which is the best.

use pfnn_results::{Published, Results, Row, Status, Verdict};

/// Which value of a metric is the best.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Lowest,
    Highest,
    /// The nearest to the truth's.
    True,
    None,
}

/// The metrics that tables show, with their headings.
const METRICS: [(&str, &str, Goal); 49] = [
    ("nrmse_10", "error, 10 steps (% of range)", Goal::Lowest),
    ("nrmse_100", "error, 100 steps (% of range)", Goal::Lowest),
    ("rmse_std", "error over the scored steps (deviations)", Goal::Lowest),
    ("valid_time", "valid time (Lyapunov times)", Goal::Highest),
    ("valid_steps", "valid time (steps)", Goal::Highest),
    ("share_of_limit", "valid time over its limit", Goal::None),
    ("noise_left", "share of the noise left", Goal::None),
    ("noise_ratio", "estimated over true noise", Goal::None),
    ("coverage_short", "90% band's coverage, short leads", Goal::None),
    ("coverage_long", "90% band's coverage, long leads", Goal::None),
    ("crps", "CRPS (deviations)", Goal::Lowest),
    ("coverage", "90% band's coverage", Goal::None),
    ("spread_ratio", "spread over error", Goal::None),
    ("kld", "KL divergence (nats)", Goal::Lowest),
    ("tke_error", "TKE error", Goal::Lowest),
    ("power_spectrum_error", "power spectrum error", Goal::Lowest),
    ("energy_spectrum_error", "energy spectrum error", Goal::Lowest),
    ("bounded_fraction", "bounded share", Goal::None),
    ("lyapunov_max", "largest exponent", Goal::True),
    ("lyapunov_2", "second exponent", Goal::True),
    ("lyapunov_3", "third exponent", Goal::True),
    ("lyapunov_low", "its interval, from", Goal::None),
    ("lyapunov_high", "its interval, to", Goal::None),
    ("lyapunov_true", "true exponent", Goal::None),
    ("interval_holds", "the interval holds it", Goal::None),
    ("called_chaotic", "called chaotic", Goal::None),
    ("called_not_chaotic", "called not chaotic", Goal::None),
    ("crisis_at", "end of the attractor", Goal::None),
    ("crisis_error", "its error", Goal::None),
    ("periods_right", "share of periods right", Goal::None),
    ("parameters", "parameters", Goal::None),
    ("train_cpu_seconds", "training (CPU s)", Goal::None),
    ("step_microseconds", "time of a step (µs)", Goal::None),
    ("converged", "converged", Goal::None),
    ("iterations", "steps", Goal::None),
    ("solve_seconds", "time (s)", Goal::None),
    ("ks", "KS distance", Goal::Lowest),
    ("map_error", "map error", Goal::Lowest),
    ("covariance_error", "covariance error", Goal::Lowest),
    ("ks_at_equal_time", "KS in the time of inverse", Goal::Lowest),
    ("corruption", "corrupted share", Goal::None),
    ("beta", "β (loss)", Goal::None),
    ("beta_floor", "noise floor of β", Goal::None),
    ("beta_max", "β, worst pair", Goal::None),
    ("beta_mean", "β, mean example", Goal::None),
    ("gap", "generalisation gap (loss)", Goal::None),
    ("loss_variance", "variance in time (loss²)", Goal::None),
    ("mixing_time", "mixing time (records)", Goal::None),
    ("mixing_rate", "mixing rate (per record)", Goal::None),
];
/// The metrics whose `truth` row is a noise floor.
const FLOORED: [&str; 4] = ["kld", "tke_error", "power_spectrum_error", "energy_spectrum_error"];
/// The metrics that get a table across the systems.
const OVERVIEWS: [&str; 5] = ["nrmse_10", "valid_time", "kld", "ks", "ks_at_equal_time"];

/// A metric in words, with its unit.
pub(crate) fn heading(metric: &str) -> &str {
    METRICS.iter().find(|entry| entry.0 == metric).map_or(metric, |entry| entry.1)
}

/// One number of the results.
#[derive(Default)]
pub(crate) struct Cell {
    /// `system/model/metric`.
    pub source: String,
    /// The mean over the seeds, if it was measured.
    pub value: Option<f64>,
    /// The same to three digits and with its deviation, or why there is none.
    pub text: String,
    pub published: Option<f64>,
    pub is_best: bool,
}

/// A table with a line for each model.
pub(crate) struct Sheet {
    /// Its files' name, without the extension.
    pub name: String,
    pub title: String,
    pub headings: Vec<String>,
    pub lines: Vec<(String, Vec<Cell>)>,
}

/// The `metric` of `row`, which is one of `rows`.
fn cell(row: &Row, rows: &[Row], metric: &str) -> Cell {
    let goal = METRICS.iter().find(|entry| entry.0 == metric).map_or(Goal::None, |entry| entry.2);
    let of_truth =
        |name| rows.iter().find(|row| row.model == "truth").map_or(f64::NAN, |row| row.metric(name).mean);
    let truth = of_truth(metric);
    let has_floor = FLOORED.contains(&metric);
    let badness = |row: &Row| match (row.metric(metric).mean, goal) {
        _ if row.model == "truth" || row.status != Status::Done || row.knows_equations() => f64::NAN,
        // Persistence repeats true frames.
        _ if has_floor && row.is_reference() => f64::NAN,
        (value, Goal::Lowest) => value,
        (value, Goal::Highest) => -value,
        (_, Goal::True) if row.is_reference() => f64::NAN,
        (value, Goal::True) => (value - truth).abs(),
        (_, Goal::None) => f64::NAN,
    };
    let floor = match goal {
        Goal::True => of_truth("lyapunov_max_error"),
        _ if has_floor => truth,
        _ => f64::NAN,
    };
    // The order of such rows is chance.
    let is_tied = rows.iter().filter(|row| Verdict::is_at_floor(badness(row), floor)).count() > 1;
    let is_done = row.status == Status::Done;
    Cell {
        source: format!("{}/{}/{metric}", row.system, row.model),
        value: (is_done && row.has(metric)).then(|| row.metric(metric).mean),
        text: match row.status {
            Status::Done => row.entry(metric),
            Status::NotApplicable => "n/a".into(),
            status => status.to_string(),
        },
        published: Published::figure(&row.system, &row.model, metric),
        is_best: rows.len() > 1
            && !is_tied
            && badness(row).is_finite()
            && !rows.iter().any(|other| badness(other) < badness(row)),
    }
}

fn label(row: &Row) -> String {
    if row.model == "truth" { "truth (noise floor)".into() } else { row.label() }
}

fn is_known(rows: &[Row], metric: &str) -> bool {
    rows.iter().any(|row| !row.metric(metric).mean.is_nan())
}

impl Sheet {
    /// The main metrics of one system's `rows`.
    pub fn of_system(rows: &[Row]) -> Self {
        // Each of these says nearly the same as the other.
        let stands_for = [("valid_steps", "valid_time"), ("rmse_std", "valid_time")];
        let is_shown = |&metric: &&str| {
            is_known(rows, metric)
                && !stands_for.iter().any(|&(own, other)| own == metric && is_known(rows, other))
        };
        let metrics: Vec<_> = METRICS.iter().map(|entry| entry.0).filter(is_shown).collect();
        let metrics = if metrics.is_empty() { vec![METRICS[0].0] } else { metrics };
        let system = rows.first().map_or("", |row| &row.system);
        Self {
            name: crate::file_stem(system),
            title: system.into(),
            headings: metrics.iter().map(|metric| heading(metric).into()).collect(),
            lines: rows
                .iter()
                .map(|row| (label(row), metrics.iter().map(|metric| cell(row, rows, metric)).collect()))
                .collect(),
        }
    }

    /// Models by systems, for each main metric; none unless there are several systems.
    pub fn overviews(results: &Results) -> Vec<Self> {
        let systems: Vec<_> = results.by_system().collect();
        let overview = |metric: &str| {
            let mut models: Vec<&Row> = Vec::new();
            for row in results.rows.iter().filter(|row| row.has(metric) || !row.is_reference()) {
                match models.iter_mut().find(|known| known.model == row.model) {
                    Some(known) => *known = if row.knows_equations() { row } else { known },
                    None => models.push(row),
                }
            }
            let line = |model: &Row| {
                let of_system = |rows: &&[Row]| {
                    rows.iter().find(|row| row.model == model.model).map(|row| cell(row, rows, metric))
                };
                (label(model), systems.iter().map(|rows| of_system(rows).unwrap_or_default()).collect())
            };
            Self {
                name: format!("all-{metric}"),
                title: heading(metric).into(),
                headings: systems.iter().map(|rows| rows[0].system.clone()).collect(),
                lines: models.into_iter().map(line).collect(),
            }
        };
        OVERVIEWS
            .into_iter()
            .filter(|metric| systems.len() > 1 && is_known(&results.rows, metric))
            .map(overview)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use pfnn_results::Scores;

    use super::*;

    /// The models whose `kld` is marked as the best, beside a noise floor of 0.01.
    fn marked(models: &[(&str, f64)]) -> Vec<String> {
        let row = |&(model, kld): &(&str, f64)| {
            let mut scores = Scores::default();
            scores.set("kld", kld);
            scores.set("knows_equations", f64::from(model == "given"));
            Row::done("ks", model, scores)
        };
        let rows = Vec::from_iter(models.iter().chain(&[("truth", 0.01), ("persistence", 0.001)]).map(row));
        rows.iter().filter(|row| cell(row, &rows, "kld").is_best).map(|row| row.model.clone()).collect()
    }

    #[test]
    fn no_best_is_marked_at_the_noise_floor_or_for_a_model_that_was_given_the_equations() {
        assert_eq!(marked(&[("a", 0.02), ("b", 0.5)]), ["a"]);
        assert!(marked(&[("a", 0.02), ("b", 0.012)]).is_empty());
        assert_eq!(marked(&[("given", 0.1), ("b", 0.5)]), ["b"]);
    }
}
