//! The page of a diagnosis: its answer, its reasons, and the figures behind them.

use std::path::{Path, PathBuf};

use maud::html;
use pfnn_chaos::{Diagnosis, Nonlinearity, Refit};
use pfnn_core::{Result, Trajectories};
use pfnn_results::Subject;

use crate::{
    FIGURES, PAGE,
    chart::{Axis, Figure, Mark, Panel, Pen, Point, Size, extent},
    frames::Axes,
    page::document,
    palette::{FIRST, SECOND},
    write_figures, write_text,
};

/// The frames of a series, and the points of a portrait, that are drawn.
const SERIES_FRAMES: usize = 300;
const PORTRAIT_POINTS: usize = 2500;
/// The frames of each window of the power spectra.
const SEGMENT: usize = 128;
const PALE: Pen = Pen::new("#999");

/// A [`Diagnosis`] as an HTML page with its figures.
pub struct DiagnosisReport<'a> {
    diagnosis: &'a Diagnosis,
    title: String,
    time_unit: Option<String>,
    figure: Figure,
}

/// The first place of a frame that is measured.
fn shown_place(data: &Trajectories) -> usize {
    (0..data.frame_len()).find(|place| !data.layout().masked.contains(place)).unwrap_or(0)
}

fn columns(data: &Trajectories) -> impl Iterator<Item = Vec<f64>> {
    let place = shown_place(data);
    data.series()
        .iter()
        .map(move |values| values.iter().skip(place).step_by(data.frame_len()).copied().collect())
}

fn surrogates(test: &Nonlinearity) -> Panel {
    let all = test.surrogate_gains.iter().copied().chain([test.gain, 0.0]);
    let x = Axis::linear("error that a nonlinear forecast removes (%)", extent(all.map(|gain| 100.0 * gain)))
        .padded();
    let y = Axis::names("", vec!["surrogates".into(), "record".into()]);
    let dots = test.surrogate_gains.iter().map(|gain| [100.0 * gain, 0.0]).collect();
    let marks = [Mark::Dots(dots, PALE, 6.0), Mark::Dots(vec![[100.0 * test.gain, 1.0]], SECOND, 9.0)];
    Panel::new("Is it nonlinear?", Size::Large, &x, &y, marks)
}

fn exponents(diagnosis: &Diagnosis, axes: Axes) -> Panel {
    let count = diagnosis.refits.len() as f64;
    let [low, high] = diagnosis.interval;
    let all = diagnosis.refits.iter().map(|refit| refit.exponent).chain([0.0, low, high]);
    let x = Axis::counting("refit", (0.5, count + 0.5));
    let y = Axis::linear(axes.rate_label("largest exponent"), extent(all)).padded();
    let dots = |is_sound: bool| {
        let is_wanted = |(_, refit): &(i32, &Refit)| refit.is_sound_with_noise == is_sound;
        (1..)
            .zip(&diagnosis.refits)
            .filter(is_wanted)
            .map(|(number, refit)| [number.into(), refit.exponent])
            .collect()
    };
    let marks = [
        Mark::Band(vec![[0.5, low, high], [count + 0.5, low, high]], FIRST),
        Mark::Level(0.0, Pen::GUIDE),
        Mark::Dots(dots(true), FIRST, 7.0),
        Mark::Dots(dots(false), PALE, 7.0),
    ];
    Panel::new("Is the exponent positive?", Size::Large, &x, &y, marks)
}

/// The record beside the roll-outs of a model, if it has one.
fn roll_outs(diagnosis: &Diagnosis, axes: Axes) -> Vec<Panel> {
    let record = &diagnosis.record;
    let sources =
        [("The record", Some(record), SECOND), ("A model by itself", diagnosis.imitation.as_ref(), FIRST)];
    let sources =
        Vec::from_iter(sources.into_iter().filter_map(|(title, data, pen)| Some((title, data?, pen))));
    let dt = record.dt.unwrap_or(1.0);
    let name = &record.layout().variables[shown_place(record) % record.layout().channels()];
    let range = extent(columns(record).flatten());
    let value = Axis::linear(format!("{name} (deviations)"), range).padded();
    let time = Axis::linear(axes.time_label("time"), (0.0, SERIES_FRAMES as f64 * dt));

    let series = sources.iter().map(|&(title, data, pen)| {
        let values = columns(data).max_by_key(Vec::len).unwrap_or_default().into_iter().take(SERIES_FRAMES);
        let line = values.enumerate().map(|(frame, value)| [frame as f64 * dt, value]).collect();
        Panel::new(format!("{title}: a stretch"), Size::Large, &time, &value, [Mark::Line(line, pen.thin())])
    });
    // A flow shows its shape after a quarter of a turn, and a map after a step.
    let correlation = pfnn_stats::autocorrelation(record, 20);
    let lag = correlation.iter().take_while(|&&value| value > 0.6).count().max(1);
    let later = Axis::linear(format!("the same, {lag} step{} later", if lag == 1 { "" } else { "s" }), range)
        .padded();
    let portraits = sources.iter().map(|&(title, data, pen)| {
        let pairs =
            |values: Vec<f64>| Vec::from_iter(values.windows(lag + 1).map(|span| [span[0], span[lag]]));
        let dots: Vec<Point> = columns(data).flat_map(pairs).take(PORTRAIT_POINTS).collect();
        Panel::new(title, Size::Large, &value, &later, [Mark::Dots(dots, pen, 1.6)])
    });
    let mut panels = Vec::from_iter(series);
    panels.push(spectra(&sources, axes));
    panels.extend(portraits);
    panels
}

fn spectra(sources: &[(&str, &Trajectories, Pen)], axes: Axes) -> Panel {
    let line = |&(_, data, pen): &(&str, &Trajectories, Pen)| {
        let power = pfnn_stats::power_spectrum(data, SEGMENT, &vec![1.0; data.layout().channels()]);
        let frequency = |cycles: usize| cycles as f64 / SEGMENT as f64 / data.dt.unwrap_or(1.0);
        let points =
            power.into_iter().flatten().enumerate().map(|(cycles, power)| [frequency(cycles), power]);
        (Vec::from_iter(points), pen)
    };
    let lines = Vec::from_iter(sources.iter().map(line));
    let points = || lines.iter().flat_map(|(points, _)| points);
    let x = Axis::linear(axes.rate_label("frequency"), extent(points().map(|point| point[0])));
    let y = Axis::logarithmic("power", points().map(|point| point[1]), 8.0).padded();
    Panel::new(
        "Their spectra",
        Size::Large,
        &x,
        &y,
        lines.iter().map(|(points, pen)| Mark::Line(points.clone(), *pen)),
    )
}

impl Figure {
    /// All the evidence of a `diagnosis` in one figure.
    pub fn of_diagnosis(diagnosis: &Diagnosis, subject: &Subject) -> Self {
        let axes = Axes(subject);
        let refits = (!diagnosis.refits.is_empty()).then(|| exponents(diagnosis, axes));
        let caption = "The record and a model's long roll-outs should look alike, but need not agree step by step. The band \
            around the exponents is their interval.";
        Self::new("diagnosis", &format!("The evidence for the answer “{}”", diagnosis.answer), caption)
            .panels(roll_outs(diagnosis, axes))
            .panels(diagnosis.nonlinearity.as_ref().map(surrogates))
            .panels(refits)
            .legend([("record", SECOND), ("model", FIRST), ("surrogate, or a model unlike the record", PALE)])
    }
}

impl<'a> DiagnosisReport<'a> {
    /// Of the record that is called `name`, and whose frames are those of `subject`.
    pub fn new(diagnosis: &'a Diagnosis, name: &str, subject: &Subject) -> Self {
        let title = format!("{name}: {}", diagnosis.headline());
        Self {
            diagnosis,
            title,
            figure: Figure::of_diagnosis(diagnosis, subject),
            time_unit: subject.time_unit.clone(),
        }
    }

    /// The page.
    pub fn to_html(&self) -> String {
        let body = html! {
            h2 { "Why" }
            ul { @for reason in &self.diagnosis.reasons { li { (reason) } } }
            dl { @for (name, fact) in self.diagnosis.facts(self.time_unit.as_deref()) { dt { (name) } dd { (fact) } } }
            (self.figure.on_page())
        };
        document(&self.title, &body)
    }

    /// Writes the [`PAGE`] and its [`FIGURES`] into `folder`, and returns the page's path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf> {
        write_figures(&folder.join(FIGURES), [&self.figure].into_iter())?;
        write_text(folder.join(PAGE), &self.to_html())
    }
}
