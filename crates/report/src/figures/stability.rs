//! The stability of training, by the share of corrupted examples.

use pfnn_results::Row;

use super::{System, against, table};
use crate::{
    chart::{Axis, Figure, Mark, Panel, Pen, Size, extent},
    palette::TRUTH,
    sheet::heading,
};

pub(super) fn figures(system: &System) -> Vec<Figure> {
    let rows: Vec<_> = system.models.iter().copied().filter(|row| row.has("beta")).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let share = |row: &Row| row.metric("corruption").mean;
    let x = Axis::linear("corrupted examples (share)", extent(rows.iter().map(|row| share(row)))).padded();
    let trend = |metric: &str, floor: &str| {
        let means =
            |metric: &str| Vec::from_iter(rows.iter().map(|row| [share(row), row.metric(metric).mean]));
        let seeds = |row: &Row| Vec::from_iter(row.seeds.iter().map(|seed| [share(row), seed.get(metric)]));
        let values = rows.iter().flat_map(|row| seeds(row)).chain(means(floor)).map(|point| point[1]);
        let y = Axis::linear(heading(metric), extent(values.chain([0.0]))).padded();
        let guides = [
            Mark::Line(means(floor), TRUTH),
            Mark::Dots(means(floor), TRUTH, 8.0),
            Mark::Line(means(metric), Pen::GUIDE),
        ];
        let dots = rows.iter().map(|row| Mark::Dots(seeds(row), system.pen(row), 6.0));
        Panel::new(metric, Size::Medium, &x, &y, guides.into_iter().chain(dots))
    };
    let trends = [("beta", "beta_floor"), ("gap", ""), ("loss_variance", ""), ("mixing_time", "")];

    let series = |column| rows.iter().flat_map(move |row| table(row, "loss_series").column(column));
    let lines = rows
        .iter()
        .map(|row| Mark::Line(table(row, "loss_series").pairs(0, 1), system.pen(row).solid().thin()));
    let (records, losses) = (
        Axis::linear("time after burn-in (records)", extent(series(0))),
        Axis::logarithmic("held-out loss", series(1), 6.0),
    );
    let correlation = |row: &Row| against(row, "loss_autocorrelation", |lag| lag);
    let all = |column: usize| {
        extent(rows.iter().flat_map(|row| correlation(row)).map(|point| point[column]).chain([0.0]))
    };
    let decays = rows.iter().map(|row| Mark::Line(correlation(row), system.pen(row)));
    let (lags, correlations) =
        (Axis::linear("lag (records)", all(0)), Axis::linear("correlation", all(1)).padded());
    vec![
        Figure::new(
            "stability",
            "sensitivity to one example",
            "A dot for each seed. A β near its floor is only the noise of training.",
        )
        .panels(trends.map(|(metric, floor)| trend(metric, floor)))
        .legend([("noise floor of β", TRUTH)]),
        Figure::new(
            "mixing",
            "the loss in time",
            "Constant-step training never settles; the averages behind β are over these series.",
        )
        .panels([
            Panel::new("One run", Size::Large, &records, &losses.padded(), lines),
            Panel::new(
                "Mean over the runs",
                Size::Large,
                &lags,
                &correlations,
                decays.chain([Mark::Level(0.0, Pen::GUIDE)]),
            ),
        ])
        .legend(rows.iter().map(|row| (row.label(), system.pen(row)))),
    ]
}
