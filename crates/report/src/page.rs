//! The HTML page. It has no script and loads nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use pfnn_results::{Check, Published, Results, Row, Run, Status, Verdict, significant};

use crate::{
    Report, Section,
    figures::MOST_MODELS,
    file_stem,
    palette::Palette,
    summary::{self, judged, look},
};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// `text` with its `quoted` parts as code.
fn with_code(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn finding(check: &Check) -> Markup {
    let (class, sign) = look(check.passed);
    html! { li class=(class) { span { (sign) } (check.finding) } }
}

fn verdicts(rows: &[Row], palette: &Palette) -> Markup {
    html! {
        .verdicts {
            @for row in judged(rows) {
                @let verdict = Verdict::of(row, rows);
                @let (class, _) = look(verdict.is_sound());
                .verdict style={ "border-color:" (palette.pen(&row.model).colour) } data-row={ (row.system) "/" (row.model) } {
                    p { strong { (row.label()) } " " span class={ "badge " (class) } { (verdict.headline()) } }
                    ul { (finding(&verdict.forecast)) @for check in verdict.long_term() { (finding(check)) } }
                }
            }
        }
    }
}

fn legend(results: &Results) -> Markup {
    let has_published = |row: &Row| {
        ["kld", "nrmse_10"].iter().any(|name| Published::figure(&row.system, &row.model, name).is_some())
    };
    html! {
        p.note {
            "The best value of a column is marked, unless several are at the noise floor. A model that was given the equations is never marked. ± is the standard deviation over seeds."
            @if results.rows.iter().any(Row::is_reference) {
                " The noise floor compares two halves of the truth. NaN and inf mean that a roll-out diverged."
            }
            @if results.rows.iter().any(has_published) { " " (Published::CAVEAT) }
            @if results.rows.iter().any(Row::knows_equations) { " " (Results::KNOWS_EQUATIONS) }
            " " a href={ (crate::TABLES) "/" (crate::ALL_METRICS) } { "All metrics as CSV" }
        }
    }
}

fn provenance(run: &Run) -> Markup {
    let started = run.started.and_then(|seconds| chrono::DateTime::from_timestamp(seconds as i64, 0));
    let facts = [
        ("Version", Some(format!("pfnn {}", run.version))),
        ("Seeds", run.settings.get("seeds").map(ToString::to_string)),
        ("Device", Some(run.device.clone()).filter(|device| !device.is_empty())),
        ("Threads", run.threads.map(|threads| threads.to_string())),
        ("Started", started.map(|time| time.to_string())),
        (
            "Duration",
            run.seconds
                .map(|seconds| format!("{} s, without cells from earlier runs", significant(seconds, 3))),
        ),
    ];
    html! {
        h2 #run { "This run" }
        @if !run.command.is_empty() { p { "To repeat it:" } pre { (run.command) } }
        dl { @for (name, fact) in facts { @if let Some(fact) = fact { dt { (name) } dd { (fact) } } } }
        details { summary { "All settings" } pre { (format!("{:#}", run.settings)) } }
    }
}

fn anchor(rows: &[Row]) -> String {
    format!("system-{}", file_stem(&rows[0].system))
}

pub(crate) fn page(Report { results, palette, overviews, sections }: &Report) -> String {
    let run = &results.run;
    let what = [
        run.settings["profile"].as_str().map(|name| format!("profile {name}")),
        run.study().map(|name| format!("study {name}")),
    ];
    let title =
        Vec::from_iter(std::iter::once("pfnn report".into()).chain(what.into_iter().flatten())).join(", ");
    let count = |status| results.rows.iter().filter(|row| row.status == status).count();
    let (pending, failed) = (count(Status::Pending), count(Status::Failed));
    let has_verdicts = results.rows.iter().any(Row::is_reference);
    let body = html! {
        @if pending > 0 { p.alert { "This run is not finished: " (pending) " of " (results.rows.len()) " rows are pending." } }
        @if failed > 0 { p.alert { (failed) " of " (results.rows.len()) " rows failed; each system's section says why." } }
        @if has_verdicts && judged(&results.rows).next().is_some() {
            h2 #verdicts { "Findings" }
            ul { @for finding in summary::findings(results) { li { (with_code(&finding)) } } }
            @if !run.advice.is_empty() { p.advice { (with_code(&run.advice)) } }
            (summary::grid(results, anchor))
            details { summary { "The rules of the verdict" } ul.note { @for rule in Verdict::rules() { li { (rule) } } } }
        }
        h2 #scores { "Scores and figures" }
        (legend(results))
        @if !overviews.is_empty() {
            details.part { summary { "All systems side by side" } @for sheet in overviews { (sheet.on_page()) } }
        }
        @for Section { rows, sheet, figures } in sections {
            // A link into a fold opens it.
            details.part open[sections.len() == 1] {
                summary { (rows[0].system) }
                section id=(anchor(rows)) {
                    @if has_verdicts { (verdicts(rows, palette)) }
                    (sheet.on_page())
                    @for note in Results::notes(rows) { p.note { (with_code(&note)) } }
                    @if rows.iter().filter(|row| !row.is_reference()).count() > MOST_MODELS {
                        p.note { "Only the " (MOST_MODELS) " most accurate rows have panels of their own." }
                    }
                    @for figure in figures { (figure.on_page()) }
                }
            }
        }
        (provenance(run))
    };
    document(&title, &body)
}

/// A whole page with this `title`, above its `body`.
pub(crate) fn document(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (title) }
                (body)
            }
        }
    };
    page.into_string()
}
