//! The sweeps of models beside that of the solver.

use pfnn_results::Row;

use super::{System, table};
use crate::{
    chart::{Axis, Figure, Mark, Panel, Pen, Point, Size, extent},
    palette::TRUTH,
};

pub(super) fn figures(system: &System) -> Vec<Figure> {
    let rows =
        Vec::from_iter(system.models.iter().copied().filter(|row| row.curve("swept_values").is_some()));
    if rows.is_empty() {
        return Vec::new();
    }
    let pen = |row: &Row| if row.model == "solver" { TRUTH } else { system.pen(row) };
    let line = |row: &&Row| {
        let points = table(row, "swept_values").column(0).zip(table(row, "swept_exponents").column(0));
        Mark::Line(points.map(Point::from).collect(), pen(row))
    };
    let all = |curve: &'static str| rows.iter().flat_map(move |row| table(row, curve).column(0));
    let x = Axis::linear("the swept parameter", extent(all("swept_values")));
    let y = Axis::linear("largest exponent (1 / unit of time)", extent(all("swept_exponents"))).padded();
    let marks = std::iter::once(Mark::Level(0.0, Pen::GUIDE)).chain(rows.iter().map(line));
    let figure = Figure::new("sweeps", "the exponent along the sweep", "The attractor is chaotic above 0.")
        .panels([Panel::new("The first seed", Size::Large, &x, &y, marks)])
        .legend(rows.iter().map(|row| (row.label(), pen(row))));
    vec![figure]
}
