//! Series of frames, and the axes that they are drawn on.

use pfnn_results::Subject;

use crate::chart::{Axis, Colours, Mark, Panel, Point, Raster, Size};

/// More variables than this are drawn as a map, as a line of points is.
const MOST_SERIES: usize = 8;

/// How a frame is best shown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Series,
    /// Of so many points.
    Line(usize),
    Plane(usize, usize),
}

/// The axes of one system's figures.
#[derive(Clone, Copy)]
pub(crate) struct Axes<'a>(pub &'a Subject);

/// Frames of `len` values each. What lies beyond them reads as NaN.
#[derive(Clone, Copy)]
pub(crate) struct Frames<'a> {
    pub values: &'a [f64],
    pub len: usize,
}

impl Frames<'_> {
    pub fn count(self) -> usize {
        self.values.len() / self.len.max(1)
    }

    pub fn at(self, frame: usize, place: usize) -> f64 {
        self.values.get(frame.saturating_mul(self.len).saturating_add(place)).map_or(f64::NAN, |&value| value)
    }

    /// The value at `place` in every frame.
    pub fn column(self, place: usize) -> impl Iterator<Item = f64> + Clone {
        (0..self.count()).map(move |frame| self.at(frame, place))
    }

    /// The values at two places in every frame.
    pub fn pairs(self, x: usize, y: usize) -> Vec<Point> {
        self.column(x).zip(self.column(y)).map(Point::from).collect()
    }
}

impl Axes<'_> {
    pub fn shape(self) -> Shape {
        let layout = &self.0.layout;
        match layout.grid_shape()[..] {
            [columns, rows] => Shape::Plane(columns, rows),
            [points] => Shape::Line(points),
            _ if self.outputs() > MOST_SERIES => Shape::Line(self.outputs()),
            _ => Shape::Series,
        }
    }

    /// The number of predicted variables.
    pub fn outputs(self) -> usize {
        self.0.layout.outputs_and_inputs().0.len()
    }

    /// The place in a frame of the first variable at a `point` of a line or a plane.
    pub fn place(self, point: usize) -> usize {
        if self.0.layout.grid.is_empty() { point } else { point.saturating_mul(self.0.layout.channels()) }
    }

    pub fn dt(self) -> f64 {
        self.0.dt.unwrap_or(1.0)
    }

    pub fn time_unit(self) -> &'static str {
        if self.0.dt.is_some() { "time unit" } else { "step" }
    }

    /// `what`, with the unit of time.
    pub fn time_label(self, what: &str) -> String {
        format!("{what} ({})", self.0.time_unit.clone().unwrap_or(format!("{}s", self.time_unit())))
    }

    /// `what`, with the unit of a rate.
    pub fn rate_label(self, what: &str) -> String {
        format!("{what} (1 / {})", self.0.time_unit.as_deref().unwrap_or(self.time_unit()))
    }

    /// A variable's name, with its unit if it has one.
    pub fn variable(self, index: usize) -> String {
        let name = self.0.layout.variables.get(index).cloned().unwrap_or(format!("v{index}"));
        self.0.units.get(&name).map_or(name.clone(), |unit| format!("{name} ({unit})"))
    }

    /// What the colours of a map show.
    pub fn mapped(self) -> String {
        if self.0.layout.grid.is_empty() { "value".into() } else { self.variable(0) }
    }

    /// Grid axis number `index`, in units of length if its size is known.
    pub fn space(self, index: usize, name: &str) -> Axis {
        match self.0.layout.grid.get(index) {
            None => Axis::counting("variable (number)", (-0.5, self.outputs() as f64 - 0.5)),
            Some(axis) => match axis.length.filter(|&length| length != axis.points as f64) {
                Some(length) => Axis::linear(format!("{name} (length units)"), (0.0, length)),
                None => Axis::counting(format!("{name} (grid points)"), (0.0, axis.points as f64)),
            },
        }
    }

    /// A map of `value(frame, place)` over `frames` frames of a line, along `time`.
    pub fn space_time(
        self,
        title: &str,
        (time, frames): (&Axis, usize),
        colours: &Colours,
        value: impl Fn(usize, usize) -> f64,
    ) -> Panel {
        let rows = if let Shape::Line(points) = self.shape() { points } else { 1 };
        let image = colours.image(&[Raster {
            columns: frames,
            rows,
            value: &|frame, point| value(frame, self.place(point)),
        }]);
        Panel::new(title, Size::Medium, time, &self.space(0, "position"), [image])
    }

    /// A map of `value(point)` over a plane.
    pub fn plane(self, title: &str, colours: &Colours, value: impl Fn(usize) -> f64) -> Panel {
        let (columns, rows) =
            if let Shape::Plane(columns, rows) = self.shape() { (columns, rows) } else { (1, 1) };
        let image: Mark = colours.image(&[Raster {
            columns,
            rows,
            value: &|x, y| value(x.saturating_mul(rows).saturating_add(y)),
        }]);
        Panel::new(title, Size::Small, &self.space(0, "x"), &self.space(1, "y"), [image])
            .shaped(rows as f64 / columns.max(1) as f64)
    }
}
