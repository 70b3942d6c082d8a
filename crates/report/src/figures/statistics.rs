//! Each model's long-term statistics, beside the truth's.

use pfnn_results::Row;

use super::{System, against, around, blow_up, forecasts, table};
use crate::{
    chart::{Axis, Figure, Mark, Panel, Pen, Point, Size, extent},
    palette::TRUTH,
};

/// The principal components that are drawn.
const COMPONENTS: usize = 3;

/// How the vertical axis follows from the true values and the models'.
type Vertical<'a> = &'a dyn Fn(Vec<f64>, Vec<f64>) -> Axis;

pub(super) fn figures(system: &System) -> Vec<Figure> {
    let (axes, long) = (system.axes, "From the long roll-outs.");
    let around_truth =
        |label: &'static str| move |truth, others| Axis::linear(label, around(truth, others, 0.3)).padded();
    let spectral = |label: &'static str| {
        move |truth: Vec<f64>, others: Vec<f64>| {
            // Modes that the solver leaves empty hold only rounding.
            let top = extent(truth.iter().copied()).1;
            let (low, high) = extent(truth.into_iter().filter(|&value| value > 1e-14 * top));
            let near = others.into_iter().map(|value| value.max(1e-2 * low).min(1e2 * high));
            Axis::logarithmic(label, near.chain([low, high]), 18.0).padded()
        }
    };
    let spacing =
        axes.0.layout.grid.first().and_then(|axis| axis.spacing().filter(|&spacing| spacing != 1.0));
    let distance = format!("distance ({})", if spacing.is_some() { "length units" } else { "grid points" });
    let frequencies = |row: &Row| {
        let segment = 2.0 * (table(row, "power_spectrum").count() as f64 - 1.0);
        against(row, "power_spectrum", |cycles| cycles / (segment * axes.dt()))
    };
    let shells = |row: &Row| against(row, "energy_spectrum", |mode| mode).into_iter().skip(1).collect();
    let lags = |row: &Row| against(row, "autocorrelation", |lag| lag * axes.dt());
    let distances = |row: &Row| against(row, "spatial_correlation", |points| points * spacing.unwrap_or(1.0));
    let compared = |name, title, x_label: &str, y: Vertical, curve: &dyn Fn(&Row) -> Vec<Point>| {
        Figure::new(name, title, long)
            .panels(beside_truth(system, Size::Medium, x_label, y, curve))
            .legend([("truth", TRUTH)])
    };
    vec![
        compared(
            "energy-spectrum",
            "energy spectra",
            "wavenumber (waves in the domain)",
            &spectral("energy in the shell"),
            &shells,
        ),
        compared(
            "power-spectrum",
            "power spectra",
            &axes.rate_label("frequency"),
            &spectral("share of true variance"),
            &frequencies,
        ),
        compared(
            "autocorrelation",
            "autocorrelation",
            &axes.time_label("lag"),
            &around_truth("correlation"),
            &lags,
        ),
        compared(
            "spatial-correlation",
            "spatial correlation",
            &distance,
            &around_truth("correlation"),
            &distances,
        ),
        densities(system),
        pairs(system),
        lyapunov(system),
        forecasts::losses(system),
    ]
}

/// A panel for each model, with its `curve` over the true one, on the same axes. None without the truth.
fn beside_truth(
    system: &System,
    size: Size,
    x_label: &str,
    y: Vertical,
    curve: &dyn Fn(&Row) -> Vec<Point>,
) -> Vec<Panel> {
    let Some(truth) = system.truth.map(curve).filter(|truth| !truth.is_empty()) else { return Vec::new() };
    let known = || truth.iter().filter(|point| !point[1].is_nan());
    let others = system.models.iter().filter(|row| blow_up(row).is_none()).flat_map(|row| curve(row));
    let x = Axis::linear(x_label, extent(known().map(|point| point[0])));
    let y = y(known().map(|point| point[1]).collect(), others.map(|point| point[1]).collect());
    let panel = |row: &&Row| {
        let marks = [Mark::Line(truth.clone(), TRUTH), Mark::Line(curve(row), system.pen(row).solid())];
        let is_still = curve(row).iter().all(|point| point[1].is_nan() || point[1] == 0.0);
        Panel::new(row.label(), size, &x, &y, marks).flagged(blow_up(row).or(is_still.then_some("constant")))
    };
    system.models.iter().map(panel).collect()
}

fn component(index: usize) -> String {
    format!("PC {} (data units)", index + 1)
}

fn densities(system: &System) -> Figure {
    let y = |truth: Vec<f64>, others| {
        Axis::linear("density (1 / unit)", (0.0, 1.05 * around(truth, others, 0.5).1))
    };
    let of_component = |index: usize| {
        let curve = |row: &Row| table(row, &format!("component_density_{}", index + 1)).pairs(0, 1);
        beside_truth(system, Size::Small, &component(index), &y, &curve)
    };
    let columns: Vec<_> = (0..COMPONENTS).map(of_component).collect();
    let group = |model: usize| columns.iter().filter_map(|column| column.get(model).cloned()).collect();
    Figure::new(
        "densities",
        "densities of the principal components",
        "The components are those of the truth.",
    )
    .groups((0..system.models.len()).map(group))
    .legend([("truth", TRUTH)])
}

fn pairs(system: &System) -> Figure {
    let truth = system.true_table("component_samples");
    let axis = |index: usize| {
        let others = system.models.iter().flat_map(|row| table(row, "component_samples").column(index));
        Axis::linear(component(index), around(truth.column(index), others, 0.1)).padded()
    };
    let group = |row: &Row| {
        let pen = if row.is_reference() { Pen::new("#555") } else { system.pen(row) };
        let panel = |(x, y): (usize, usize)| {
            let dots = Mark::Dots(table(row, "component_samples").pairs(x, y), pen, 2.0);
            Panel::new(row.label(), Size::Small, &axis(x), &axis(y), [dots]).flagged(blow_up(row))
        };
        [(0, 1), (0, 2), (1, 2)].into_iter().filter(|&(_, y)| y < truth.len).map(panel).collect()
    };
    Figure::new(
        "pairs",
        "pairs of principal components",
        "Frames of the long roll-outs, on the truth's axes.",
    )
    .groups(system.truth.into_iter().chain(system.models.iter().copied()).map(group))
}

fn lyapunov(system: &System) -> Figure {
    let exponents = |row: &Row| against(row, "lyapunov_spectrum", |index| index + 1.0);
    let (truth, second) = (system.truth.map(exponents).unwrap_or_default(), |point: Point| point[1]);
    let others = || system.models.iter().flat_map(|row| exponents(row));
    let count = if truth.len() > 1 { truth.len() as f64 } else { extent(others().map(|point| point[0])).1 };
    let x = Axis::counting("number of the exponent", (0.5, count + 0.5));
    let known = truth.iter().copied().map(second).chain([0.0]);
    let y = Axis::linear(system.axes.rate_label("λ"), around(known, others().map(second), 0.6)).padded();
    let diameter = if count > 12.0 { 4.0 } else { 6.0 };
    let panel = |row: &&Row| {
        let (found, pen) = (exponents(row), system.pen(row).solid());
        let flag = match found.first().map(|&first| y.share(first[1])) {
            Some(share) if (0.0..=1.0).contains(&share) => None,
            Some(share) if !share.is_nan() => Some("off the scale"),
            _ => Some(blow_up(row).unwrap_or("none")),
        };
        let marks = [
            Mark::Level(0.0, Pen::GUIDE),
            Mark::Dots(truth.clone(), TRUTH, 1.8 * diameter),
            Mark::Line(found.clone(), pen.thin()),
            Mark::Dots(found, pen, diameter),
        ];
        Panel::new(row.label(), Size::Medium, &x, &y, marks).flagged(flag)
    };
    let has_spectrum = |row: &&&Row| row.curve("lyapunov_spectrum").is_some();
    Figure::new(
        "lyapunov",
        "Lyapunov exponents",
        "The largest of every model, and the spectra that were measured. The solver's are pale.",
    )
    .panels(largest_exponents(system))
    .panels(system.models.iter().filter(has_spectrum).map(panel))
}

fn largest_exponents(system: &System) -> Option<Panel> {
    let largest = |row: &Row| row.metric("lyapunov_max").mean;
    let (truth, found) =
        (system.truth.map_or(f64::NAN, largest), || system.models.iter().map(|row| largest(row)));
    let x = Axis::linear(system.axes.rate_label("λ"), around([0.0, truth], found(), 1.0)).padded();
    let name = |row: &&Row| match x.share(largest(row)) {
        share if share.is_nan() => row.label() + " (none)",
        share if share < 0.0 => row.label() + " (less)",
        share if share > 1.0 => row.label() + " (more)",
        _ => row.label(),
    };
    let names = Axis::names("", system.models.iter().rev().map(name).collect());
    let dot = |(place, row): (usize, &&Row)| {
        [
            Mark::Level(place as f64, Pen::new("#eee")),
            Mark::Dots(vec![[largest(row), place as f64]], system.pen(row), 7.0),
        ]
    };
    let guides = [(truth, TRUTH), (0.0, Pen::GUIDE)]
        .map(|(at, pen)| Mark::Line(vec![[at, -1.0], [at, system.models.len() as f64]], pen));
    let marks = guides.into_iter().chain(system.models.iter().rev().enumerate().flat_map(dot));
    found().any(f64::is_finite).then(|| Panel::new("The largest exponent", Size::Large, &x, &names, marks))
}
