//! Figures of trajectories and of forecasts, which need no results.

use pfnn_core::Trajectories;
use pfnn_results::Subject;

use crate::{
    chart::{Axis, Colours, Figure, Mark, Panel, Pen, Point, Size, extent},
    frames::{Axes, Frames, Shape},
    palette::{FIRST, SECOND},
};

const MOST_SERIES: usize = 9;
/// A longer series is drawn by the extremes of so many parts.
const PARTS: usize = 600;

fn first(data: &Trajectories) -> Frames<'_> {
    Frames { values: data.window(0, 0..usize::MAX), len: data.frame_len() }
}

/// Where the frames of a figure stand on its axis of time.
#[derive(Clone, Copy)]
struct Timeline<'a> {
    axes: Axes<'a>,
    /// The frame that other times count from, and what it is called, if the file gives no times.
    origin: (f64, &'static str),
}

impl<'a> Timeline<'a> {
    fn from_first(axes: Axes<'a>) -> Self {
        Self { axes, origin: (0.0, "time since the first frame") }
    }

    fn at(self, frame: f64) -> f64 {
        match self.axes.0.timing {
            Some(timing) => timing.start + frame * timing.step,
            None => (frame - self.origin.0) * self.axes.dt(),
        }
    }

    /// From one frame to another.
    fn axis(self, first: usize, last: usize) -> Axis {
        let ends = (self.at(first as f64), self.at(last as f64));
        match self.axes.0.timing {
            Some(timing) if timing.has_dates => Axis::dates("date", ends),
            Some(_) => Axis::linear(self.axes.time_label("time"), ends),
            None => Axis::linear(self.axes.time_label(self.origin.1), ends),
        }
    }

    /// The date of a `frame`, if it has one.
    fn date(self, frame: usize) -> Option<String> {
        let timing = self.axes.0.timing.filter(|timing| timing.has_dates)?;
        // Months differ in length, so their even steps fall a day or two to either side of the first.
        let (later, format) = match timing.step {
            28.0.. => (3.0, "%Y-%m"),
            1.0.. => (0.0, "%Y-%m-%d"),
            _ => (0.0, "%Y-%m-%d %H:%M"),
        };
        let seconds = ((self.at(frame as f64) + later) * 86_400.0).round() as i64;
        Some(chrono::DateTime::from_timestamp(seconds, 0)?.format(format).to_string())
    }
}

/// `values` from frame number `start` on, against time.
fn timed(values: impl Iterator<Item = f64>, start: usize, timeline: Timeline) -> Vec<Point> {
    let points: Vec<_> =
        values.zip(start..).map(|(value, frame)| [timeline.at(frame as f64), value]).collect();
    if points.len() <= 2 * PARTS {
        return points;
    }
    let extremes = |part: &[Point]| {
        <[f64; 2]>::from(extent(part.iter().map(|point| point[1]))).map(|value| [part[0][0], value])
    };
    points
        .chunks(points.len() / PARTS)
        .flat_map(extremes)
        .map(|[x, y]| [x, if y.is_finite() { y } else { f64::NAN }])
        .collect()
}

/// What is drawn as a series: a title, the variable, and the point of the grid.
fn series_of(axes: Axes, variables: usize) -> Vec<(String, usize, usize)> {
    let (layout, shown) = (&axes.0.layout, 0..variables.min(MOST_SERIES));
    let sites = layout.sites();
    let middle = if let Shape::Plane(columns, rows) = axes.shape() {
        columns / 2 * rows + rows / 2
    } else {
        sites / 2
    };
    let is_measured = |point: &usize| layout.masked.binary_search(&(point * layout.channels())).is_err();
    let point = (middle..sites).chain(0..middle).find(is_measured).unwrap_or(0);
    let title = |index| {
        axes.variable(index)
            + &if sites > 1 { format!(" at {}", axes.position(point)) } else { String::new() }
    };
    shown.map(|index| (title(index), index, point)).collect()
}

impl Figure {
    /// The first trajectory of `data`: its series, and a phase portrait or maps of its first variable.
    pub fn of_data(data: &Trajectories, subject: &Subject) -> Self {
        let (axes, frames, channels) = (Axes(subject), first(data), data.layout().channels());
        let timeline = Timeline::from_first(axes);
        let time = timeline.axis(0, frames.count());
        let range =
            |variable, place| Axis::linear(axes.variable(variable), extent(frames.column(place))).padded();
        let series = series_of(axes, channels).into_iter().map(|(title, variable, point)| {
            let place = point * channels + variable;
            let line = Mark::Line(timed(frames.column(place), 0, timeline), SECOND.thin());
            Panel::new(title, Size::Large, &time, &range(variable, place), [line])
        });
        let figure = Self::new("data", "The first trajectory", "");
        let stride = if data.layout().grid.is_empty() { 1 } else { channels };
        let mapped = || frames.values.iter().step_by(stride).copied();
        let masked = |frame, place| {
            if subject.layout.masked.binary_search(&place).is_ok() {
                f64::NAN
            } else {
                frames.at(frame, place)
            }
        };
        match axes.shape() {
            Shape::Series => {
                let last = (channels - 1).min(2);
                let (mut y, delay) = (range(last, last), if last == 0 { 2 } else { 0 });
                y.label += if last == 0 { ", 2 steps later" } else { "" };
                let orbit = frames.column(0).zip(frames.column(last).skip(delay)).map(Point::from).take(5000);
                let line = Mark::Line(orbit.collect(), Pen { width: 0.4, ..SECOND });
                figure.panels(series).panels([Panel::new(
                    "Phase portrait",
                    Size::Large,
                    &range(0, 0),
                    &y,
                    [line],
                )])
            }
            Shape::Line(_) => {
                let colours = Colours::spanning(axes.mapped(), mapped());
                let map = axes.space_time(&axes.mapped(), (&time, frames.count()), &colours, masked);
                figure.panels([Panel { size: Size::Large, ..map }]).panels(series).scale(&colours)
            }
            Shape::Plane(..) => {
                let mut shown: Vec<_> =
                    (0..6).map(|sixth| sixth * frames.count().saturating_sub(1) / 5).collect();
                shown.dedup();
                let colours = Colours::spanning(axes.mapped(), mapped());
                let map = |frame| {
                    axes.plane(&timeline.date(frame).unwrap_or(format!("frame {frame}")), &colours, |point| {
                        masked(frame, axes.place(point))
                    })
                };
                figure.group(shown.into_iter().map(map)).panels(series).scale(&colours)
            }
        }
    }

    /// The first frames of the first trajectory of a `measured` record, with its `smoothed` values and their 90% `band`.
    pub fn of_smoothing(
        measured: &Trajectories,
        smoothed: &Trajectories,
        band: &[Trajectories; 2],
        subject: &Subject,
    ) -> Self {
        /// More would hide the band.
        const SHOWN: usize = 300;
        let axes = Axes(subject);
        let layout = smoothed.layout();
        let frames = first(smoothed).count().min(SHOWN);
        let timeline = Timeline::from_first(axes);
        let time = timeline.axis(0, frames);
        let panel = |(title, variable, point): (String, usize, usize)| {
            let points = |data| {
                timed(first(data).column(point * layout.channels() + variable).take(frames), 0, timeline)
            };
            let edges: Vec<_> = points(&band[0])
                .iter()
                .zip(points(&band[1]))
                .map(|(low, high)| [low[0], low[1], high[1]])
                .collect();
            let dots = points(measured);
            let values =
                dots.iter().map(|dot| dot[1]).chain(edges.iter().flat_map(|edge| [edge[1], edge[2]]));
            let y = Axis::linear(axes.variable(variable), extent(values)).padded();
            let marks = [
                Mark::Band(edges, FIRST),
                Mark::Dots(dots, SECOND, 3.0),
                Mark::Line(points(smoothed), FIRST),
            ];
            Panel::new(title, Size::Large, &time, &y, marks)
        };
        let shaded = ("90% band", Pen { width: 9.0, ..Pen::new("#F4D7BF") });
        Self::new("smoothing", "The beginning of the first trajectory", "")
            .legend([("measured", SECOND), ("smoothed", FIRST), shaded])
            .panels(series_of(axes, layout.outputs_and_inputs().0.len()).into_iter().map(panel))
    }

    /// The end of the first trajectory of `past`, and its `forecast`, which has the predicted variables. A `band`
    /// has its name and its lower and upper edge.
    pub fn of_forecast(
        past: &Trajectories,
        forecast: &Trajectories,
        band: Option<(&str, [&Trajectories; 2])>,
        subject: &Subject,
    ) -> Self {
        let (axes, coming) = (Axes(subject), first(forecast));
        let (channels, outputs) = (past.layout().channels(), coming.len / past.layout().sites());
        let known = first(past).count();
        let kept = known.min((2 * coming.count()).max(20));
        let history = Frames { values: past.window(0, known - kept..known), len: past.frame_len() };
        let last = known.saturating_sub(1);
        let timeline = Timeline { axes, origin: (last as f64, "time since the last known frame") };
        let time = timeline.axis(known - kept, last + coming.count());
        let series = series_of(axes, outputs).into_iter().map(|(title, variable, point)| {
            let (before, place) = (history.column(point * channels + variable), point * outputs + variable);
            // Each begins at the last known value, so that the lines meet.
            let after = |frames| before.clone().last().into_iter().chain(Frames::column(frames, place));
            let edges = band.iter().flat_map(|(_, [low, high])| after(first(low)).zip(after(first(high))));
            let edges: Vec<_> = edges
                .enumerate()
                .map(|(step, (low, high))| [timeline.at((last + step) as f64), low, high])
                .collect();
            let values =
                before.clone().chain(after(coming)).chain(edges.iter().flat_map(|edge| [edge[1], edge[2]]));
            let y = Axis::linear(axes.variable(variable), extent(values)).padded();
            let marks = [
                Mark::Band(edges, FIRST),
                Mark::Line(timed(before.clone(), known - kept, timeline), SECOND),
                Mark::Line(timed(after(coming), last, timeline), FIRST),
            ];
            Panel::new(title, Size::Large, &time, &y, marks)
        });
        let shaded = band.map(|(name, _)| (name, Pen { width: 9.0, ..Pen::new("#F4D7BF") }));
        let figure = Self::new("forecast", "The forecast of the first trajectory", "").legend(
            [("history", SECOND), (if band.is_some() { "median" } else { "forecast" }, FIRST)]
                .into_iter()
                .chain(shaded),
        );
        // The forecast lacks the inputs, so its places differ from those of the history.
        let value = |frame: usize, place: usize| match frame.checked_sub(kept) {
            _ if subject.layout.masked.binary_search(&place).is_ok() => f64::NAN,
            None => history.at(frame, place),
            Some(step) => coming.at(step, place / channels * outputs + place % channels),
        };
        let (frames, points) = (
            kept + coming.count(),
            if subject.layout.grid.is_empty() { outputs } else { past.layout().sites() },
        );
        let colours = Colours::spanning(
            axes.mapped(),
            (0..frames * points).map(|at| value(at / points, axes.place(at % points))),
        );
        match axes.shape() {
            Shape::Series => figure.panels(series),
            Shape::Line(_) => {
                let mut map = Panel {
                    size: Size::Large,
                    ..axes.space_time(&axes.mapped(), (&time, frames), &colours, value)
                };
                map.marks.push(Mark::Rule(timeline.at(last as f64), "forecast".into()));
                figure.panels([map]).panels(series).scale(&colours)
            }
            Shape::Plane(..) => {
                let mut steps: Vec<_> = (0..6).map(|sixth| sixth * coming.count() / 5).collect();
                steps.dedup();
                let title = |step: usize| match step {
                    0 => "last known".into(),
                    _ => timeline.date(last + step).unwrap_or(format!("step {step}")),
                };
                let map = |step: usize| {
                    axes.plane(&title(step), &colours, |point| {
                        value((kept + step).saturating_sub(1), axes.place(point))
                    })
                };
                figure.group(steps.into_iter().map(map)).panels(series).scale(&colours)
            }
        }
    }
}
