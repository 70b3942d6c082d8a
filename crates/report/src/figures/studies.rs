//! How the main metrics change from row to row of a study.

use pfnn_results::{Row, Status};

use super::{System, blow_up};
use crate::{
    chart::{Axis, Figure, Mark, Panel, Pen, Size, extent},
    palette::TRUTH,
    sheet::heading,
};

const METRICS: [&str; 4] = ["nrmse_10", "valid_steps", "kld", "step_microseconds"];

pub(super) fn figures(system: &System) -> Vec<Figure> {
    let rows: Vec<_> =
        system.rows.iter().filter(|row| !row.is_reference() && row.status == Status::Done).collect();
    if system.results.run.study().is_none() || !rows.iter().any(|row| row.has(METRICS[0])) {
        return Vec::new();
    }
    vec![by_row(system, &rows), by_value(system, &rows)]
}

/// The axis of a metric, with the noise floor if it has one.
fn metric_axis(system: &System, rows: &[&Row], metric: &str) -> (Axis, f64) {
    let floor = system.truth.map_or(f64::NAN, |truth| truth.metric(metric).mean);
    let values = rows.iter().map(|row| row.metric(metric).mean).chain([floor]);
    match metric {
        "valid_steps" => (Axis::linear(heading(metric), (0.0, extent(values).1)).padded(), floor),
        _ => (Axis::logarithmic(heading(metric), values, 12.0).padded(), floor),
    }
}

fn by_row(system: &System, rows: &[&Row]) -> Figure {
    let name = |row: &&Row| row.label() + blow_up(row).map_or("", |_| " †");
    let names = Axis::names("", rows.iter().rev().map(name).collect());
    let panel = |metric: &str| {
        let (x, floor) = metric_axis(system, rows, metric);
        let of_row = |(place, row): (usize, &&Row)| {
            let seeds = row.seeds.iter().map(|seed| [seed.get(metric), place as f64]);
            [Mark::Level(place as f64, Pen::new("#eee")), Mark::Dots(seeds.collect(), system.pen(row), 7.0)]
        };
        let floor = Mark::Line(vec![[floor, -1.0], [floor, rows.len() as f64]], TRUTH);
        let marks = std::iter::once(floor).chain(rows.iter().rev().enumerate().flat_map(of_row));
        Panel::new(metric, Size::Large, &x, &names, marks)
    };
    Figure::new(
        "study",
        "the rows of the study",
        "A dot for each seed, and none where a roll-out diverged. † marks a row that is not bounded.",
    )
    .panels(METRICS.map(panel))
    .legend([("noise floor", TRUTH)])
}

/// The setting and the value in a name such as `gamma-0_5`.
fn setting(row: &Row) -> Option<(&str, f64)> {
    let (name, value) = row.model.rsplit_once('-')?;
    Some((name, value.replace('_', ".").parse().ok()?))
}

fn by_value(system: &System, rows: &[&Row]) -> Figure {
    let numbered: Vec<_> = rows.iter().filter_map(|&row| Some((row, setting(row)?))).collect();
    let group = |family: &[(&Row, (&str, f64))]| {
        let name = family[0].1.0;
        let x =
            Axis::linear(format!("{name} (setting)"), extent(family.iter().map(|(_, (_, value))| *value)))
                .padded();
        let panel = |metric: &str| {
            let (y, floor) = metric_axis(system, rows, metric);
            let point = |&(row, (_, value)): &(&Row, (&str, f64))| [value, row.metric(metric).mean];
            let guides =
                [Mark::Level(floor, TRUTH), Mark::Line(family.iter().map(point).collect(), Pen::GUIDE)];
            let dots = family.iter().map(|member| Mark::Dots(vec![point(member)], system.pen(member.0), 7.0));
            let lost = family.iter().filter(|member| !point(member)[1].is_finite()).count();
            Panel::new(format!("{metric} by {name}"), Size::Medium, &x, &y, guides.into_iter().chain(dots))
                .flagged((lost > 0).then(|| format!("{lost} diverged")))
        };
        METRICS.map(panel).into()
    };
    Figure::new("study-curves", "metrics against the changed setting", "Means over the seeds.")
        .groups(numbered.chunk_by(|a, b| a.1.0 == b.1.0).filter(|family| family.len() > 1).map(group))
        .legend([("noise floor", TRUTH)])
}
