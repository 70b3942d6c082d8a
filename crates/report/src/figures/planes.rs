//! Fields on a plane: snapshots, an animation, and time averages.

use pfnn_results::Row;

use super::{
    System, blow_up,
    forecasts::{sample_colours, sample_fault},
    table,
};
use crate::{
    chart::{Axis, Colours, Figure, Panel, Raster, Size},
    frames::Shape,
};

const STEPS: [usize; 5] = [2, 4, 8, 16, 32];
/// Animations take the most room in a page.
const ANIMATED_MODELS: usize = 4;
const ANIMATED_STEPS: usize = 32;
const SAMPLE: &str = "sample_forecast";

pub(super) fn figures(system: &System) -> Vec<Figure> {
    let (Shape::Plane(columns, rows), Some(truth)) = (system.axes.shape(), system.truth) else {
        return Vec::new();
    };
    let (colours, name) = (sample_colours(system, columns * rows), system.axes.variable(0));
    vec![
        snapshots(system, truth, &colours),
        animation(system, &colours[0]),
        average(system, truth, "tke", "turbulent kinetic energy", "TKE (velocity²)"),
        average(system, truth, "mean_field", "the mean field", &format!("mean {name}")),
    ]
}

fn snapshots(system: &System, truth: &Row, [values, errors]: &[Colours; 2]) -> Figure {
    let (axes, expected) = (system.axes, table(truth, SAMPLE));
    let strip = |row: &Row, name: &str, colours: &Colours, subtracted: f64| {
        let found = table(row, SAMPLE);
        let panel = |step: usize| {
            let value = |place| found.at(step - 1, place) - subtracted * expected.at(step - 1, place);
            axes.plane(&format!("{name}, step {step}"), colours, |point| value(axes.place(point)))
                .flagged((found.count() < step).then_some("diverged"))
        };
        Vec::from_iter(STEPS.into_iter().filter(|&step| step <= expected.count()).map(panel))
    };
    let both = |row: &&Row| [strip(row, &row.label(), values, 0.0), strip(row, "its error", errors, 1.0)];
    Figure::new(
        "forecast",
        "one forecast and its error",
        "All maps share these scales; what lies beyond has the colour of their ends.",
    )
    .group(strip(truth, "truth", values, 0.0))
    .groups(system.models.iter().flat_map(both))
    .scale(values)
    .scale(errors)
}

/// Truth and model share one picture, so that they cannot run out of step.
fn animation(system: &System, colours: &Colours) -> Figure {
    let (columns, rows) = system.axes.map_size();
    let (axes, truth, gap) = (system.axes, system.true_table(SAMPLE), columns.div_ceil(32));
    let steps = truth.count().min(ANIMATED_STEPS);
    let panel = |row: &Row| {
        let frame = |step: usize| {
            move |x: usize, y: usize| match x.checked_sub(columns + gap) {
                Some(x) => table(row, SAMPLE).at(step, axes.place(axes.point_at(x, y))),
                None if x < columns => truth.at(step, axes.place(axes.point_at(x, y))),
                None => f64::NAN,
            }
        };
        let frames: Vec<_> = (0..steps).map(frame).collect();
        let rasters: Vec<_> =
            frames.iter().map(|value| Raster { columns: 2 * columns + gap, rows, value }).collect();
        let sides = Axis::names("x, across each half", vec!["truth".into(), "model".into()]);
        Panel::new(
            row.label(),
            Size::Large,
            &sides,
            &axes.space(axes.across_and_up()[1], "y"),
            [colours.image(&rasters)],
        )
        .shaped(rows as f64 / (2 * columns + gap) as f64)
        .flagged(sample_fault(system, row))
    };
    Figure::new(
        "animation",
        "truth beside the forecast",
        format!("Steps 1 to {steps} in a loop, for the most accurate models."),
    )
    .panels(system.ranked().into_iter().take(if steps > 0 { ANIMATED_MODELS } else { 0 }).map(panel))
    .scale(colours)
}

fn average(system: &System, truth: &Row, curve: &str, title: &str, label: &str) -> Figure {
    // These fields have no inputs among their variables.
    let field = |row: &Row| {
        let values = row.curve(curve).map_or(&[][..], |curve| &curve.values);
        Vec::from_iter(values.iter().copied().step_by((values.len() / system.axes.0.layout.sites()).max(1)))
    };
    let expected = field(truth);
    let colours = Colours::spanning(label, expected.iter().copied().chain((curve == "tke").then_some(0.0)));
    let panel = |row: &Row| {
        let values = field(row);
        let value = |point: usize| values.get(point).map_or(f64::NAN, |&value| value);
        system.axes.plane(&row.label(), &colours, value).flagged(blow_up(row))
    };
    Figure::new(curve, title, "Averaged over the long roll-outs, on the truth's scale.")
        .panels(
            std::iter::once(truth)
                .chain(system.models.iter().copied())
                .filter(|_| !expected.is_empty())
                .map(panel),
        )
        .scale(&colours)
}
