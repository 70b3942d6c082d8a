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

    /// The name and the coordinates of grid axis number `index`, if a file gave them.
    fn coordinates(&self, index: usize) -> Option<&(String, Vec<f64>)> {
        let points = self.0.layout.grid.get(index)?.points;
        self.0.coordinates.get(index).filter(|(_, values)| values.len() == points)
    }

    /// The point of grid axis number `index` that is drawn in cell number `cell`, so that coordinates rise.
    fn point_in(self, index: usize, cell: usize) -> usize {
        match self.coordinates(index) {
            Some((_, values)) if values.first() > values.last() => values.len().saturating_sub(cell + 1),
            _ => cell,
        }
    }

    /// The axes of a plane that go across and up. Files have longitude, or x, last.
    pub fn across_and_up(self) -> [usize; 2] {
        let is_called = |index: usize, names: &[&str]| {
            self.0.coordinates.get(index).is_some_and(|(name, _)| names.contains(&&*name.to_lowercase()))
        };
        let goes_across = |index| is_called(index, &["lon", "longitude", "x"]);
        let goes_up = is_called(0, &["lat", "latitude", "y", "z", "depth", "height", "level", "lev"]);
        if !goes_across(0) && (goes_across(1) || goes_up) { [1, 0] } else { [0, 1] }
    }

    /// The point of a plane that is drawn in a `column` and a `row`.
    pub fn point_at(self, column: usize, row: usize) -> usize {
        let [x, y] = if self.across_and_up() == [0, 1] { [column, row] } else { [row, column] };
        let rows = self.0.layout.grid.get(1).map_or(1, |axis| axis.points);
        self.point_in(0, x).saturating_mul(rows).saturating_add(self.point_in(1, y))
    }

    /// The columns and the rows of a map of a plane.
    pub fn map_size(self) -> (usize, usize) {
        self.across_and_up().map(|index| self.0.layout.grid.get(index).map_or(1, |axis| axis.points)).into()
    }

    /// Where a `point` of the grid lies, in words.
    pub fn position(self, point: usize) -> String {
        let places = match self.shape() {
            Shape::Plane(_, rows) => vec![point / rows, point % rows],
            _ => vec![point],
        };
        let named = |(index, place): (usize, usize)| {
            let (name, values) = self.coordinates(index)?;
            Some(format!("{name} {}", pfnn_results::significant(*values.get(place)?, 4)))
        };
        let named = places.into_iter().enumerate().map(named).collect::<Option<Vec<_>>>();
        named.map_or(format!("grid point {point}"), |parts| parts.join(", "))
    }

    /// Grid axis number `index`, with its coordinates, or else in units of length if its size is known.
    pub fn space(self, index: usize, name: &str) -> Axis {
        if let Some((name, values)) = self.coordinates(index) {
            return Axis::of_cells(
                name,
                (0..values.len()).map(|cell| values[self.point_in(index, cell)]).collect(),
            );
        }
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
            value: &|frame, point| value(frame, self.place(self.point_in(0, point))),
        }]);
        Panel::new(title, Size::Medium, time, &self.space(0, "position"), [image])
    }

    /// A map of `value(point)` over a plane.
    pub fn plane(self, title: &str, colours: &Colours, value: impl Fn(usize) -> f64) -> Panel {
        let (columns, rows) = self.map_size();
        let image: Mark =
            colours.image(&[Raster { columns, rows, value: &|x, y| value(self.point_at(x, y)) }]);
        let [across, up] = self.across_and_up();
        Panel::new(title, Size::Small, &self.space(across, "x"), &self.space(up, "y"), [image])
            .shaped(rows as f64 / columns.max(1) as f64)
    }
}
