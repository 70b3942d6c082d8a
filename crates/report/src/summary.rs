//! What a report opens with: its findings in a few sentences, and a grid of the verdicts.

use maud::{Markup, html};
use pfnn_results::{Results, Row, Status, Verdict, significant};

/// The rows that are models, and have been scored.
pub(crate) fn judged(rows: &[Row]) -> impl Iterator<Item = &Row> {
    rows.iter().filter(|row| !row.is_reference() && row.status == Status::Done)
}

/// The class and the sign of an answer.
pub(crate) fn look(passed: Option<bool>) -> (&'static str, char) {
    match passed {
        Some(true) => ("passed", '✓'),
        Some(false) => ("failed", '✗'),
        None => ("open", '?'),
    }
}

/// The first row of each model, in their order.
fn models(results: &Results) -> Vec<&Row> {
    let mut models: Vec<&Row> = Vec::new();
    for row in judged(&results.rows) {
        if models.iter().all(|known| known.model != row.model) {
            models.push(row);
        }
    }
    models
}

fn verdict_on(model: &str, rows: &[Row]) -> Option<Verdict> {
    judged(rows).find(|row| row.model == model).map(|row| Verdict::of(row, rows))
}

/// The model with the least short-term error among those that had only the data.
fn most_accurate(rows: &[Row]) -> Option<String> {
    let error = |row: &Row| row.metric("nrmse_10").mean;
    let rivals = judged(rows).filter(|row| !row.knows_equations() && error(row).is_finite());
    let best = rivals.min_by(|a, b| error(a).total_cmp(&error(b)))?;
    Some(format!("`{}` on {} ({}%)", best.model, best.system, significant(error(best), 2)))
}

/// Sentences, with the names of models in backticks.
pub(crate) fn findings(results: &Results) -> Vec<String> {
    let models = models(results);
    let systems = results.by_system().count();
    if let ([only], 1) = (&models[..], systems) {
        let verdict = Verdict::of(only, &results.rows);
        return vec![format!("`{}` is {}.", only.model, verdict.headline()), verdict.forecast.finding];
    }
    let those = |answer: bool| {
        let always = |row: &&&Row| {
            results.by_system().all(|rows| {
                verdict_on(&row.model, rows).and_then(|verdict| verdict.is_sound()) == Some(answer)
            })
        };
        Vec::from_iter(models.iter().filter(always).map(|row| format!("`{}`", row.model))).join(", ")
    };
    let everywhere = if systems > 1 { format!(" on all {systems} systems") } else { String::new() };
    let mut findings = vec![match those(true) {
        names if names.is_empty() => format!("No model was shown to be right in the long term{everywhere}."),
        names => format!("Right in the long term{everywhere}: {names}."),
    }];
    let wrong = Some(those(false)).filter(|names| !names.is_empty());
    findings.extend(wrong.map(|names| format!("Wrong in the long term{everywhere}: {names}.")));
    let best =
        Some(Vec::from_iter(results.by_system().filter_map(most_accurate))).filter(|best| !best.is_empty());
    findings.extend(
        best.map(|best| {
            format!("The least error over 10 steps, as a share of the range: {}.", best.join(", "))
        }),
    );
    findings
}

/// A line for each model and a column for each system. A cell leads to the `anchor` of its system.
pub(crate) fn grid(results: &Results, anchor: fn(&[Row]) -> String) -> Markup {
    let cell = |model: &str, rows: &[Row]| {
        let Some(verdict) = verdict_on(model, rows) else { return html! { td { "-" } } };
        let (class, sign) = look(verdict.is_sound());
        let checks = ["bounded", "distribution", "spectrum", "exponent"].into_iter().zip(verdict.long_term());
        let failed = checks.filter(|(_, check)| check.passed == Some(false)).map(|(name, _)| name).next();
        let words = failed.map(|name| if name == "bounded" { "not bounded" } else { name });
        html! { td class=(class) { a href={ "#" (anchor(rows)) } title=(verdict.headline()) { (sign) @if let Some(words) = words { " " (words) } } } }
    };
    html! {
        .scrolls {
            table.grid {
                thead { tr { th { "Right in the long term?" } @for rows in results.by_system() { th { (rows[0].system) } } } }
                tbody {
                    @for model in models(results) {
                        tr { th { (model.label()) } @for rows in results.by_system() { (cell(&model.model, rows)) } }
                    }
                }
            }
        }
        p.note { "✓ is right, ✗ is wrong and names the first check that failed, and ? could not be judged." }
    }
}
