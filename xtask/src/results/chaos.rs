//! The tables of the studies of diagnosis and of tipping.

use pfnn_results::{Results, Row, Scores, Table, significant};

/// Every seed of every record in a `group`.
fn records_of<'a>(results: &'a Results, group: &str) -> Vec<&'a Scores> {
    results.rows.iter().filter(|row| row.system == group).flat_map(|row| &row.seeds).collect()
}

fn those_with<'a>(records: &[&'a Scores], metric: &str) -> Vec<&'a Scores> {
    records.iter().copied().filter(|scores| scores.get(metric) == 1.0).collect()
}

/// Our line of the table that `benches/peers/with_nolds.py` gives the other lines of.
pub fn diagnosis(results: &Results) -> String {
    let regular = records_of(results, "not-chaotic");
    let chaotic = records_of(results, "chaotic");
    let found = those_with(&chaotic, "called_chaotic");
    let error = |scores: &&Scores| (scores.get("lyapunov_max") / scores.get("lyapunov_true") - 1.0).abs();
    let mut errors = Vec::from_iter(found.iter().map(error));
    errors.sort_by(f64::total_cmp);
    let share = |part: &[&Scores], all: &[&Scores]| format!("{} of {}", part.len(), all.len());

    let mut table =
        Table::new(["", "Wrongly called chaotic", "Chaos found", "Interval holds the truth", "Median error"]);
    let cells = [
        share(&those_with(&regular, "called_chaotic"), &regular),
        share(&found, &chaotic),
        share(&those_with(&found, "interval_holds"), &found),
        errors.get(errors.len() / 2).map_or("-".into(), |error| format!("{:.0}%", 100.0 * error)),
    ];
    table.push("`pfnn diagnose`", cells);
    let undecided = |records: &[&Scores]| {
        records.len()
            - those_with(records, "called_chaotic").len()
            - those_with(records, "called_not_chaotic").len()
    };
    format!(
        "{table}\nThe answer was \"cannot tell\" for {} of the records that are not chaotic, and for {} of those that are.",
        undecided(&regular),
        undecided(&chaotic)
    )
}

/// The first seed of each chaotic record.
pub fn records(results: &Results) -> String {
    let mut table = Table::new(["Record", "Answer", "True exponent", "Found", "Interval", "CPU-s"]);
    for row in results.rows.iter().filter(|row| row.system == "chaotic") {
        let Some(scores) = row.seeds.first() else { continue };
        let figure = |name: &str| significant(scores.get(name), 3);
        let answer = match ["called_chaotic", "called_not_chaotic"].map(|name| scores.get(name) == 1.0) {
            [true, _] => "chaotic",
            [_, true] => "not chaotic",
            _ => "cannot tell",
        };
        let interval = format!("{} to {}", figure("lyapunov_low"), figure("lyapunov_high"));
        let seconds = format!("{:.0}", scores.get("train_cpu_seconds"));
        table.push(
            &row.model,
            [answer.into(), figure("lyapunov_true"), figure("lyapunov_max"), interval, seconds],
        );
    }
    table.to_string()
}

/// For each case and row, the finding of each seed.
pub fn tipping(results: &Results) -> String {
    let finding = |scores: &Scores| match (scores.get("crisis_at"), scores.get("periods_right")) {
        (value, _) if value.is_finite() => significant(value, if value < 10.0 { 5 } else { 4 }),
        (_, share) if share.is_finite() => format!("{:.0}%", 100.0 * share),
        _ if scores.metrics.contains_key("crisis_at") => "none".into(),
        _ => "-".into(),
    };
    let findings = |row: &Row| {
        let mut findings = Vec::from_iter(row.seeds.iter().map(finding));
        findings.dedup_by(|a, b| a == b && a == "-");
        findings.join(", ")
    };
    let mut table =
        Table::new(["Case", "The solver", "A model of clean data", "A model of data with 5% noise"]);
    for rows in results.by_system() {
        let of = |name: &str| rows.iter().find(|row| row.model == name).map_or("-".into(), findings);
        table.push(&rows[0].system, ["solver", "clean", "noisy"].map(of));
    }
    table.to_string()
}
