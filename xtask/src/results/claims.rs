//! The paper's claims, each with a fixed rule for its verdict.

use pfnn_results::{Published, Results, Row, significant};

use super::tables::{distances, lowest};

/// An eigenvalue is on the unit circle within this distance, and an operator's are if this share is.
const ON_CIRCLE: (f64, f64) = (0.05, 0.9);
/// The factor by which an error must differ for one seed to show a trend.
const CLEAR: f64 = 1.1;

fn line(claim: &str, verdict: &str, evidence: String) -> String {
    format!("- **{claim}: {verdict}.** {evidence}.\n")
}

fn verdict(held: bool) -> &'static str {
    if held { "held" } else { "did not hold" }
}

/// Holds if `pfnn` leads the paper's five models on most systems.
fn leads(results: &Results, claim: &str, metric: fn(&[Row]) -> &'static str) -> String {
    let winner = |rows: &[Row]| {
        let best = lowest(rows.iter().filter(|row| Published::MODELS.contains(&&*row.model)), metric(rows));
        (best.map_or("none".into(), |row| row.model.clone()), rows[0].system.clone())
    };
    let winners: Vec<_> = results.by_system().map(winner).collect();
    let wins = winners.iter().filter(|(model, _)| model == "pfnn").count();
    let listed: Vec<_> = winners.iter().map(|(model, system)| format!("`{model}` on {system}")).collect();
    let evidence = format!(
        "Of the paper's five models, `pfnn` is best on {wins} of {} systems. The best are {}",
        winners.len(),
        listed.join(", ")
    );
    line(claim, verdict(2 * wins > winners.len()), evidence)
}

/// G_m starts as the identity, so only the eigenvalues that have left 1 can bear the claim out.
fn unit_circle(results: &Results) -> String {
    let count = |row: &Row| {
        let moved = distances(row, 1.0).iter().filter(|&&distance| distance > ON_CIRCLE.0).count();
        let off = distances(row, 0.0).iter().filter(|&&size| (size - 1.0).abs() > ON_CIRCLE.0).count();
        (moved - off.min(moved), moved, format!("{} on {}", distances(row, 0.0).len(), row.system))
    };
    let counts: Vec<_> = results.rows.iter().filter(|row| row.model == "pfnn").map(count).collect();
    let listed: Vec<_> =
        counts.iter().map(|(kept, moved, all)| format!("{kept} of {moved} of {all}")).collect();
    let (kept, moved) = counts.iter().fold((0, 0), |sums, count| (sums.0 + count.0, sums.1 + count.1));
    let evidence = format!(
        "All start at 1. Of those that moved by more than {0}, {1:.0}% should stay within {0} of the circle. Stayed, of moved, of all: {2}",
        ON_CIRCLE.0,
        100.0 * ON_CIRCLE.1,
        listed.join(", ")
    );
    let found = if moved == 0 { "not tested" } else { verdict(kept as f64 >= ON_CIRCLE.1 * moved as f64) };
    line("The eigenvalues of G_m lie on the unit circle", found, evidence)
}

pub fn comparisons(results: &Results) -> String {
    let long_term = |rows: &[Row]| {
        if rows.iter().any(|row| row.metric("tke_error").mean.is_finite()) { "tke_error" } else { "kld" }
    };
    leads(results, "PFNN forecasts best in the short term", |_| "nrmse_10")
        + &leads(results, "PFNN keeps the long-term statistics best", long_term)
        + &unit_circle(results)
}

/// Holds if the best of the `favoured` rows is clearly better than the best of the others with this `prefix`.
fn trend(results: &Results, claim: &str, prefix: &str, favoured: &[&str]) -> String {
    let best = |inside: bool| {
        let chosen = |row: &&Row| {
            row.model.strip_prefix(prefix).is_some_and(|value| favoured.contains(&value) == inside)
        };
        lowest(results.rows.iter().filter(chosen), "nrmse_100")
            .map_or(f64::INFINITY, |row| row.metric("nrmse_100").mean)
    };
    let (inside, outside) = (best(true), best(false));
    let found = if CLEAR * inside < outside || CLEAR * outside < inside {
        verdict(inside < outside)
    } else {
        "no clear effect"
    };
    line(
        claim,
        found,
        format!(
            "The lowest `nrmse_100` is {} there and {} elsewhere",
            significant(inside, 3),
            significant(outside, 3)
        ),
    )
}

pub fn trends(results: &Results) -> String {
    trend(results, "γ₂ is best between 0.1 and 0.5", "gamma-", &["0_1", "0_3", "0_5"])
        + &trend(results, "L is best at 256 or 512", "latent-", &["256", "512"])
        + &trend(results, "c must be at least 5", "c-", &["5", "7", "9"])
}

#[cfg(test)]
mod tests {
    use pfnn_results::Scores;

    use super::*;

    fn results(metric: &str, values: &[(&str, f64)]) -> Results {
        let row = |&(model, value): &(&str, f64)| {
            let mut scores = Scores::default();
            scores.metrics.insert(metric.into(), value);
            Row::done("ks", model, scores)
        };
        Results::new(values.iter().map(row).collect())
    }

    #[test]
    fn verdicts_follow_the_figures() {
        for (error, expected) in [(1.0, ": held"), (2.1, ": no clear"), (f64::INFINITY, ": did not")] {
            let rows = results("nrmse_100", &[("c-1", 2.0), ("c-3", f64::NAN), ("c-7", error)]);
            assert!(trend(&rows, "c", "c-", &["7"]).contains(expected));
        }
        for (divergence, expected) in [(0.1, ": held"), (0.3, ": did not"), (f64::NAN, ": did not")] {
            let rows = results("kld", &[("pfnn-plus", 0.0), ("pfnn", divergence), ("fno", 0.2)]);
            assert!(leads(&rows, "kld", |_| "kld").contains(expected));
        }
    }
}
