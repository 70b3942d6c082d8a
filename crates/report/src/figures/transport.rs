//! The methods of transport on one target.

use pfnn_results::Row;

use super::{System, table};
use crate::{
    chart::{Axis, Figure, Mark, Panel, Size, extent},
    palette::TRUTH,
};

fn failure(row: &Row) -> Option<&'static str> {
    (row.seeds.first()?.get("converged") == 0.0).then_some("not converged")
}

pub(super) fn figures(system: &System) -> Vec<Figure> {
    let rows: Vec<_> =
        system.models.iter().copied().filter(|row| row.curve("ks_by_time").is_some()).collect();
    let Some(first) = rows.first() else { return Vec::new() };
    let overlay = |title: &str, curve: &str, x: Axis, y: Axis| {
        let marks = |row: &&Row| {
            let points = table(row, curve).pairs(0, 1);
            let end = Vec::from_iter(points.last().copied().filter(|_| curve == "ks_by_time"));
            [Mark::Line(points, system.pen(row)), Mark::Dots(end, system.pen(row), 6.0)]
        };
        Panel::new(title, Size::Large, &x, &y, rows.iter().flat_map(marks))
    };
    let all = |curve: &'static str, column| rows.iter().flat_map(move |row| table(row, curve).column(column));
    let race = overlay(
        "Accuracy at equal time",
        "ks_by_time",
        Axis::logarithmic("computing time (s)", all("ks_by_time", 0), 7.0).padded(),
        Axis::logarithmic("KS distance", all("ks_by_time", 1), 16.0).padded(),
    );
    let entry = |row: &&Row| (row.label() + failure(row).map_or("", |_| " (not converged)"), system.pen(row));
    let overview = Figure::new("transport", "convergence", "The dot is where a method stopped.")
        .legend(rows.iter().map(entry));

    let (density, samples) = (
        table(first, "target_density"),
        Figure::new("samples", "what the map gives", "Normal draws, carried by each method's last map."),
    );
    if density.count() == 0 {
        let [x, y] = [0, 1].map(|axis| Axis::linear(["x", "y"][axis], extent(all("samples", axis))).padded());
        let panel = |row: &&Row| {
            let dots = Mark::Dots(table(row, "samples").pairs(0, 1), system.pen(row), 2.0);
            Panel::new(row.label(), Size::Large, &x, &y, [dots]).flagged(failure(row))
        };
        return vec![overview.panels([race]), samples.panels(rows.iter().map(panel))];
    }
    let x = Axis::linear("x", extent(density.column(0)));
    let y = Axis::linear("density (1 / unit of x)", (0.0, 1.5 * extent(density.column(1)).1));
    let panel = |row: &&Row| {
        let marks = [
            Mark::Line(density.pairs(0, 1), TRUTH),
            Mark::Line(table(row, "density").pairs(0, 1), system.pen(row).solid()),
        ];
        Panel::new(row.label(), Size::Medium, &x, &y, marks).flagged(failure(row))
    };
    let source = Axis::linear("z (deviations of the source)", extent(all("map", 0)));
    let maps = overlay(
        "The maps",
        "map",
        source,
        Axis::linear("x = T(z)", extent(table(first, "map").column(1))).padded(),
    );
    vec![overview.panels([race, maps]), samples.panels(rows.iter().map(panel)).legend([("target", TRUTH)])]
}
