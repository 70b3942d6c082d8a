//! The figures of one system, each drawn if the results hold its curves.

mod budget;
mod forecasts;
mod measured;
mod operators;
mod planes;
mod stability;
mod statistics;
mod studies;
mod tipping;
mod transport;

use pfnn_results::{Results, Row, Status, Subject};

use crate::{
    chart::{Figure, Pen, Point, extent},
    frames::{Axes, Frames},
    palette::Palette,
};

/// A system with more rows than this gets panels only for so many of the most accurate.
pub(crate) const MOST_MODELS: usize = 16;

/// One system's rows, as the figures need them.
struct System<'a> {
    rows: &'a [Row],
    /// The finished rows that get panels of their own.
    models: Vec<&'a Row>,
    truth: Option<&'a Row>,
    axes: Axes<'a>,
    palette: &'a Palette,
    results: &'a Results,
}

/// A curve as rows; none if it is missing.
fn table<'a>(row: &'a Row, name: &str) -> Frames<'a> {
    let (values, shape) = row.curve(name).map_or((&[][..], &[][..]), |curve| (&curve.values, &curve.shape));
    Frames { values, len: shape.iter().skip(1).product() }
}

/// A curve of single values, against `x` of their index.
fn against(row: &Row, name: &str, x: impl Fn(f64) -> f64) -> Vec<Point> {
    (0..).map(f64::from).map(x).zip(table(row, name).column(0)).map(Point::from).collect()
}

/// What is wrong with the size of a row's long roll-outs, if anything.
fn blow_up(row: &Row) -> Option<&'static str> {
    let first = row.seeds.first()?;
    let faults =
        [(first.get("diverged") > 0.0, "diverged"), (first.get("bounded_fraction") < 1.0, "unbounded")];
    faults.into_iter().find_map(|(found, fault)| found.then_some(fault))
}

/// The range of the `truth`, widened towards the `others` by at most `reach` times its size on each side.
fn around(
    truth: impl IntoIterator<Item = f64>,
    others: impl IntoIterator<Item = f64>,
    reach: f64,
) -> (f64, f64) {
    match (extent(truth), extent(others)) {
        ((low, high), (least, most)) if low < high => {
            let margin = reach * (high - low);
            (least.clamp(low - margin, low), most.clamp(high, high + margin))
        }
        ((low, high), (least, most)) => (low.min(least), high.max(most)),
    }
}

impl<'a> System<'a> {
    fn pen(&self, row: &Row) -> Pen {
        self.palette.pen(&row.model)
    }

    /// The models from the most accurate to the least.
    fn ranked(&self) -> Vec<&'a Row> {
        let error = |row: &Row| row.metric("rmse_std").mean.min(f64::INFINITY);
        let mut ranked = self.models.clone();
        ranked.sort_by(|a, b| error(a).total_cmp(&error(b)));
        ranked
    }

    /// A curve of the truth, as [`table`] gives it.
    fn true_table(&self, name: &str) -> Frames<'a> {
        self.truth.map_or(Frames { values: &[], len: 1 }, |truth| table(truth, name))
    }
}

/// The figures of the system that has these `rows`.
pub(crate) fn of_system(results: &Results, rows: &[Row], palette: &Palette) -> Vec<Figure> {
    let (name, unknown) = (rows.first().map_or("", |row| &row.system), Subject::default());
    // A row of several seeds may have its first, and so its curves, before it is done.
    let has_curves =
        |row: &&Row| row.status == Status::Done || row.seeds.iter().any(|seed| !seed.curves.is_empty());
    let mut system = System {
        rows,
        models: rows.iter().filter(has_curves).filter(|row| !row.is_reference()).collect(),
        truth: rows.iter().filter(has_curves).find(|row| row.model == "truth"),
        axes: Axes(
            results.subjects.get(name).filter(|subject| subject.layout.check().is_ok()).unwrap_or(&unknown),
        ),
        palette,
        results,
    };
    let mut figures = budget::figures(&system);
    figures.extend(studies::figures(&system));
    figures.extend(measured::figures(&system));
    if system.models.len() > MOST_MODELS {
        system.models = system.ranked().into_iter().take(MOST_MODELS).collect();
    }
    let kinds: &[fn(&System) -> Vec<Figure>] = match rows.iter().any(Row::is_reference) {
        true => &[forecasts::figures, planes::figures, statistics::figures, operators::figures],
        false => &[transport::figures, stability::figures, tipping::figures],
    };
    figures.extend(kinds.iter().flat_map(|kind| kind(&system)));
    figures.into_iter().filter_map(|figure| figure.of_system(name)).collect()
}
