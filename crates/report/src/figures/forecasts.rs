//! Errors by lead time, sample forecasts, and the course of training.

use pfnn_results::{Row, Verdict};

use super::{System, around, table};
use crate::{
    chart::{Axis, Colours, Figure, Mark, Panel, Pen, Point, Size, extent},
    frames::{Frames, Shape},
    palette::TRUTH,
};

/// Errors beyond this many deviations leave the axes, so that a diverging model does not flatten the others.
const LARGEST_ERROR: f64 = 10.0;
/// A sample forecast is marked if it reaches this many times the size of the true one.
const LARGEST_SIZE: f64 = 3.0;
const SAMPLE: &str = "sample_forecast";

pub(super) fn figures(system: &System) -> Vec<Figure> {
    let samples = match system.axes.shape() {
        _ if system.true_table(SAMPLE).count() == 0 => Vec::new(),
        Shape::Series => vec![series(system), portraits(system)],
        Shape::Line(_) => vec![maps(system)],
        Shape::Plane(..) => Vec::new(),
    };
    errors(system).into_iter().chain(samples).collect()
}

fn by_lead(row: &Row) -> Frames<'_> {
    table(row, "error_by_lead")
}

fn errors(system: &System) -> [Figure; 2] {
    let plain = system.rows.iter().filter(|row| row.is_reference());
    let has_errors = |row: &&Row| row.curve("error_by_lead").is_some();
    let rows: Vec<_> = system.models.iter().copied().chain(plain).filter(has_errors).collect();
    let dt = system.axes.dt();
    let lead = |step: usize| (step + 1) as f64 * dt;
    let means =
        |row: &Row| Vec::from_iter(by_lead(row).column(0).enumerate().map(|(step, mean)| [lead(step), mean]));
    let all = || rows.iter().flat_map(|row| means(row));
    let x = Axis::linear(system.axes.time_label("lead time"), (0.0, extent(all().map(|point| point[0])).1));
    let sizes = all().map(|point| point[1].min(LARGEST_ERROR)).chain([1.0]);
    let y = Axis::logarithmic("RMS error (deviations)", sizes, 10.0).padded();
    let diverges = |row: &Row| {
        by_lead(row).column(0).any(|mean| mean > LARGEST_ERROR || mean.is_nan()).then_some("diverges")
    };
    let threshold = || Mark::Level(Verdict::VALID_ERROR, Pen::GUIDE);

    let lines = rows.iter().rev().map(|row| Mark::Line(means(row), system.pen(row)));
    let overview =
        Panel::new("Mean over the starts", Size::Large, &x, &y, std::iter::once(threshold()).chain(lines));
    let entry = |row: &&Row| (row.label() + diverges(row).map_or("", |_| " (diverges)"), system.pen(row));
    let with_spread = |&row| {
        let (pen, spreads) = (system.pen(row).solid(), by_lead(row).pairs(0, 1).into_iter().enumerate());
        // On a logarithmic axis, a spread as large as the mean would reach minus infinity.
        let band =
            spreads.map(|(step, [mean, spread])| [lead(step), mean * mean / (mean + spread), mean + spread]);
        let marks = [threshold(), Mark::Band(band.collect(), pen), Mark::Line(means(row), pen)];
        Panel::new(row.label(), Size::Medium, &x, &y, marks).flagged(diverges(row))
    };
    [
        Figure::new("error", "error against lead time", "A forecast is valid below the dashed line.")
            .panels((!rows.is_empty()).then_some(overview))
            .legend(rows.iter().map(entry)),
        Figure::new(
            "error-spread",
            "the spread of the error",
            "The band reaches one standard deviation over starts above the mean, and as far below it on this scale.",
        )
        .panels(rows.iter().filter(|row| !row.is_reference()).map(with_spread)),
    ]
}

/// A warning if the sample forecast of `row` ends before the truth's, or grows far beyond it.
pub(super) fn sample_fault(system: &System, row: &Row) -> Option<String> {
    let (found, truth) = (table(row, SAMPLE), system.true_table(SAMPLE));
    if found.count() < truth.count() {
        return Some(format!("diverged at step {}", found.count() + 1));
    }
    let size = |frames: Frames| extent(frames.values.iter().map(|value| value.abs())).1;
    (truth.count() > 0 && size(found) > LARGEST_SIZE * size(truth)).then(|| "far beyond the truth".into())
}

/// The axis of a variable, around its true range.
fn variable_axis(system: &System, index: usize) -> Axis {
    let others = system.models.iter().flat_map(|row| table(row, SAMPLE).column(index));
    Axis::linear(system.axes.variable(index), around(system.true_table(SAMPLE).column(index), others, 0.2))
        .padded()
}

fn series(system: &System) -> Figure {
    let (truth, dt) = (system.true_table(SAMPLE), system.axes.dt());
    let x = Axis::linear(system.axes.time_label("lead time"), (0.0, truth.count() as f64 * dt));
    let axes: Vec<_> =
        (0..system.axes.outputs().clamp(1, 4)).map(|index| variable_axis(system, index)).collect();
    let timed = |values: &mut dyn Iterator<Item = f64>| {
        Vec::from_iter((1..).map(|step| f64::from(step) * dt).zip(values).map(Point::from))
    };
    let group = |row: &&Row| {
        let panel = |(index, y): (usize, &Axis)| {
            let marks = [
                Mark::Line(timed(&mut truth.column(index)), TRUTH),
                Mark::Line(timed(&mut table(row, SAMPLE).column(index)), system.pen(row).solid().thin()),
            ];
            Panel::new(row.label(), Size::Medium, &x, y, marks).flagged(sample_fault(system, row))
        };
        axes.iter().enumerate().map(panel).collect()
    };
    Figure::new("series", "one forecast", "From the first start, for up to four variables.")
        .groups(system.models.iter().map(group))
        .legend([("truth", TRUTH)])
}

fn portraits(system: &System) -> Figure {
    let (truth, last) = (system.true_table(SAMPLE), system.axes.outputs().saturating_sub(1).min(2));
    let (x, mut y) = (variable_axis(system, 0), variable_axis(system, last));
    // A single variable is drawn against its own past.
    let delay = if last == 0 { 2 } else { 0 };
    y.label += if last == 0 { ", 2 steps later" } else { "" };
    let orbit = |frames: Frames| {
        Vec::from_iter(frames.column(0).zip(frames.column(last).skip(delay)).map(Point::from))
    };
    let panel = |row: &&Row| {
        let marks = [
            Mark::Line(orbit(truth), TRUTH.thin()),
            Mark::Line(orbit(table(row, SAMPLE)), system.pen(row).solid().thin()),
        ];
        Panel::new(row.label(), Size::Medium, &x, &y, marks).shaped(0.85).flagged(sample_fault(system, row))
    };
    Figure::new("portraits", "phase portraits", "The same forecast in state space.")
        .panels(system.models.iter().map(panel))
        .legend([("truth", TRUTH.thin())])
}

/// The scales of the true sample's first variable, and of errors in it.
pub(super) fn sample_colours(system: &System, points: usize) -> [Colours; 2] {
    let (truth, label) = (system.true_table(SAMPLE), system.axes.mapped());
    let values = || (0..points.min(truth.len)).flat_map(|point| truth.column(system.axes.place(point)));
    let (low, high) = extent(values());
    [Colours::spanning(&label, values()), Colours::diverging(format!("error in {label}"), 0.5 * (high - low))]
}

fn maps(system: &System) -> Figure {
    let (truth, axes) = (system.true_table(SAMPLE), system.axes);
    let time = Axis::linear(axes.time_label("lead time"), (0.0, truth.count() as f64 * axes.dt()));
    let (time, [values, errors]) = ((&time, truth.count()), sample_colours(system, truth.len));
    let group = |row: &&Row| {
        let (found, name) = (table(row, SAMPLE), row.label());
        let error = |frame, place| found.at(frame, place) - truth.at(frame, place);
        let panels = [
            axes.space_time(&name, time, &values, |frame, place| found.at(frame, place)),
            axes.space_time(&format!("{name}: error"), time, &errors, error),
        ];
        panels.map(|panel| panel.flagged(sample_fault(system, row))).into()
    };
    Figure::new(
        "forecast",
        "one forecast and its error",
        "All maps share these scales; what lies beyond has the colour of their ends.",
    )
    .group([axes.space_time("truth", time, &values, |frame, place| truth.at(frame, place))])
    .groups(system.models.iter().map(group))
    .scale(&values)
    .scale(&errors)
}

pub(super) fn losses(system: &System) -> Figure {
    let validation = Pen { dashes: Some("4 3"), ..Pen::new("#222") };
    let panel = |row: &&Row| {
        let losses = Some(table(row, "loss")).filter(|losses| losses.count() > 0)?;
        let x = Axis::linear("training (steps)", (0.0, extent(losses.column(0)).1)).padded();
        let y = Axis::logarithmic("loss", losses.column(1).chain(losses.column(2)), 10.0).padded();
        let pen = system.pen(row).solid();
        let marks = [
            Mark::Line(losses.pairs(0, 1), pen),
            Mark::Dots(losses.pairs(0, 1), pen, 3.0),
            Mark::Line(losses.pairs(0, 2), validation),
        ];
        Some(Panel::new(row.label(), Size::Medium, &x, &y, marks))
    };
    Figure::new(
        "loss",
        "loss curves",
        "Training in the model's colour. Each model has its own loss, so the axes differ. A late rise is a trial with more input noise.",
    )
    .panels(system.models.iter().filter_map(panel))
    .legend([("validation", validation)])
}
