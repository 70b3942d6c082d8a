//! How the error falls with the time of the training.

use pfnn_results::{Trend, significant};

use super::System;
use crate::{
    chart::{Axis, Figure, Mark, Panel, Pen, Size},
    palette::TRUTH,
    sheet::heading,
};

pub(super) fn figures(system: &System) -> Vec<Figure> {
    let mut trends = Trend::of(system.rows);
    trends.retain(|trend| !trend.rows.is_empty());
    if system.results.run.study() != Some("budget") || trends.is_empty() {
        return Vec::new();
    }
    let points = || trends.iter().flat_map(Trend::points);
    let errors = points().map(|[_, error]| error).chain(trends.iter().filter_map(Trend::published));
    let x = Axis::logarithmic("CPU time of the training (s)", points().map(|[seconds, _]| seconds), 12.0)
        .padded();
    let y = Axis::logarithmic(heading("nrmse_10"), errors, 12.0).padded();
    let panel = |trend: &Trend| {
        let pen = system.palette.pen(trend.model);
        let published = trend.published().map(|error| Mark::Level(error, TRUTH));
        let ours = [Mark::Line(trend.points(), Pen::GUIDE), Mark::Dots(trend.points(), pen, 7.0)];
        let title = format!("{}, power {}", trend.model, significant(trend.exponent(), 2));
        Panel::new(title, Size::Medium, &x, &y, published.into_iter().chain(ours))
    };
    let caption = "The power is that of the time, in a power law through the dots. The paper does not define its NRMSE, so \
        its figure is only a guide.";
    vec![
        Figure::new("budget", "the error against the time of the training", caption)
            .panels(trends.iter().map(panel))
            .legend([("the paper's figure", TRUTH)]),
    ]
}
