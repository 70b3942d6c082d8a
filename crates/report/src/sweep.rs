//! The bifurcation diagram of a sweep.

use pfnn_chaos::{Branch, Point, Sweep};
use pfnn_results::Subject;

use crate::{
    chart::{Axis, Figure, Mark, Panel, Pen, Size, extent},
    frames::Axes,
    palette::{FIRST, SECOND},
};

const SHADE: Pen = Pen::new("#999");
/// The dots of both directions that a diagram shows at most.
const MOST_DOTS: usize = 60_000;

impl Figure {
    /// The bifurcation diagram of a `sweep` over the parameter `name`, above its largest exponent and, if any orbit
    /// left its attractor, the share that did. What lies outside a model's `training_range` is shaded.
    pub fn of_sweep(sweep: &Sweep, name: &str, subject: &Subject, training_range: Option<[f64; 2]>) -> Self {
        let axes = Axes(subject);
        let points = || sweep.forward.points.iter().chain(&sweep.back.points);
        let (low, high) = extent(points().map(|point| point.value));
        let label = subject.units.get(name).map_or(name.into(), |unit| format!("{name} ({unit})"));
        let x = Axis::linear(label, (low, high)).padded();
        let outside = training_range.iter().flat_map(|&[first, last]| {
            [[2.0 * low - high, first], [last, 2.0 * high - low]].into_iter().filter(|[from, to]| from < to)
        });
        let shades =
            Vec::from_iter(outside.map(|[from, to]| {
                Mark::Band(vec![[from, f64::MIN, f64::MAX], [to, f64::MIN, f64::MAX]], SHADE)
            }));
        // The way back is drawn first, so that it shows only where it differs.
        let branches = [(&sweep.back, FIRST), (&sweep.forward, SECOND)];
        let panel = |title: &str, size, y: Axis, marks: Vec<Mark>| {
            Panel::new(title, size, &x, &y.padded(), shades.iter().cloned().chain(marks))
        };
        let lines = |figure: fn(&Point) -> f64| {
            let line =
                |branch: &Branch| branch.points.iter().map(|point| [point.value, figure(point)]).collect();
            Vec::from_iter(branches.map(|(branch, pen)| Mark::Line(line(branch), pen)))
        };

        let each = (MOST_DOTS / points().count().max(1)).max(4);
        let dots = |branch: &Branch| {
            let column =
                |point: &Point| Vec::from_iter(point.section.iter().take(each).map(|&y| [point.value, y]));
            branch.points.iter().flat_map(column).collect()
        };
        let diameter = (400.0 / sweep.forward.points.len().max(1) as f64).clamp(1.5, 3.5);
        let variable = axes.variable(sweep.shown);
        let diagram = panel(
            "Bifurcation diagram",
            Size::Wide,
            Axis::linear(
                if sweep.is_map { variable } else { format!("peaks of {variable}") },
                extent(points().flat_map(|point| point.section.iter().copied())),
            ),
            branches.map(|(branch, pen)| Mark::Dots(dots(branch), pen, diameter)).into(),
        );

        // A superstable orbit has no least exponent, and would squeeze all others into a line.
        let (least, greatest) = extent(points().map(|point| point.lyapunov_max).chain([0.0]));
        let least = if greatest > -0.01 * least { least.max(-3.0 * greatest) } else { least };
        let exponents = panel(
            "Largest Lyapunov exponent",
            Size::Strip,
            Axis::linear(axes.rate_label("λ"), (least, greatest)),
            [vec![Mark::Level(0.0, Pen::GUIDE)], lines(|point| point.lyapunov_max)].concat(),
        );
        let escaped = points().any(|point| point.escaped > 0.0).then(|| {
            panel(
                "Orbits that leave the attractor",
                Size::Strip,
                Axis::linear("share", (0.0, 1.0)),
                lines(|point| point.escaped),
            )
        });

        let is_shaded = training_range.is_some_and(|[first, last]| low < first || last < high);
        let shaded =
            is_shaded.then_some(("outside the training range", Pen { width: 9.0, ..Pen::new("#E5E5E5") }));
        Self::new("sweep", &format!("A sweep of {name}"), "")
            .panels([diagram, exponents].into_iter().chain(escaped))
            .legend([("first pass", SECOND), ("way back", FIRST)].into_iter().chain(shaded))
    }
}
