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

/// Holds if `ours`, a form of `pfnn`, leads the paper's four baselines on most systems.
fn leads(results: &Results, claim: &str, ours: &str, metric: fn(&[Row]) -> &'static str) -> String {
    let competes =
        |row: &&Row| row.model == ours || (row.model != "pfnn" && Published::MODELS.contains(&&*row.model));
    let winner = |rows: &[Row]| {
        let best = lowest(rows.iter().filter(competes), metric(rows));
        (best.map_or("none".into(), |row| row.model.clone()), rows[0].system.clone())
    };
    let winners: Vec<_> = results.by_system().map(winner).collect();
    let wins = winners.iter().filter(|(model, _)| model == ours).count();
    let listed: Vec<_> = winners.iter().map(|(model, system)| format!("`{model}` on {system}")).collect();
    let evidence = format!(
        "Beside the paper's four baselines it is best on {wins} of {} systems. The best are {}",
        winners.len(),
        listed.join(", ")
    );
    line(&format!("{claim}, as `{ours}`"), verdict(2 * wins > winners.len()), evidence)
}

/// Holds if it does on every system. An operator that starts as the identity and stays there meets the claim for no
/// good reason, so the evidence also counts the eigenvalues away from 1.
fn unit_circle(results: &Results) -> String {
    let (margin, share) = ON_CIRCLE;
    let count = |row: &Row| {
        let sizes = distances(row, 0.0);
        let on = sizes.iter().filter(|&&size| (size - 1.0).abs() <= margin).count();
        let away = distances(row, 1.0).iter().filter(|&&distance| distance > margin).count();
        let holds = on > 0 && on as f64 >= share * sizes.len() as f64;
        (holds, format!("{on} of {} on {} ({away})", sizes.len(), row.system))
    };
    let (held, listed): (Vec<_>, Vec<_>) =
        results.rows.iter().filter(|row| row.model == "pfnn").map(count).unzip();
    let evidence = format!(
        "On each system {:.0}% should lie within {margin} of it. So do {}. In brackets are those further than {margin} from 1",
        100.0 * share,
        listed.join(", ")
    );
    line(
        "The eigenvalues of G_m lie on the unit circle",
        verdict(!held.is_empty() && !held.contains(&false)),
        evidence,
    )
}

pub fn comparisons(results: &Results) -> String {
    let long_term = |rows: &[Row]| {
        if rows.iter().any(|row| row.metric("tke_error").mean.is_finite()) { "tke_error" } else { "kld" }
    };
    let forms = ["pfnn", "pfnn-stable"];
    let short =
        forms.map(|ours| leads(results, "PFNN forecasts best in the short term", ours, |_| "nrmse_10"));
    let long = forms.map(|ours| leads(results, "PFNN keeps the long-term statistics best", ours, long_term));
    short.concat() + &long.concat() + &unit_circle(results)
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
            assert!(leads(&rows, "kld", "pfnn", |_| "kld").contains(expected));
        }
        let rows = results("kld", &[("pfnn", 0.1), ("pfnn-stable", 0.2), ("fno", 0.3)]);
        assert!(leads(&rows, "kld", "pfnn-stable", |_| "kld").contains(": held"));
    }
}
