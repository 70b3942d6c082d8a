//! How close a model of measured data comes to the filter that has the true equations.

use pfnn_results::Row;

use super::System;
use crate::{
    chart::{Axis, Figure, Mark, Panel, Pen, Size, extent},
    sheet::heading,
};

const METRICS: [&str; 2] = ["valid_time", "noise_left"];

pub(super) fn figures(system: &System) -> Vec<Figure> {
    let rows = Vec::from_iter(system.rows.iter().rev().filter(|row| row.has("noise_left")));
    if rows.is_empty() {
        return Vec::new();
    }
    let names = Axis::names("", rows.iter().map(|row| row.label()).collect());
    let panel = |metric: &str| {
        let values = |row: &Row| Vec::from_iter(row.seeds.iter().map(|seed| seed.get(metric)));
        let all = rows.iter().flat_map(|row| values(row)).chain([0.0]);
        let x = Axis::linear(heading(metric), extent(all)).padded();
        let of_row = |(place, row): (usize, &&Row)| {
            let dots = values(row).into_iter().map(|value| [value, place as f64]).collect();
            [Mark::Level(place as f64, Pen::new("#eee")), Mark::Dots(dots, system.pen(row), 7.0)]
        };
        Panel::new(metric, Size::Large, &x, &names, rows.iter().enumerate().flat_map(of_row))
    };
    let caption = "A dot for each seed. The limit is the same filter with the true equations.";
    vec![Figure::new("limit", "beside the limit", caption).panels(METRICS.map(panel))]
}
