use maud::{Markup, html};

use super::{FONT, INK, pixel, text_width};

pub(crate) type Point = [f64; 2];

/// How something is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pen {
    pub colour: &'static str,
    pub width: f64,
    /// SVG's `stroke-dasharray`.
    pub dashes: Option<&'static str>,
}

impl Pen {
    /// For guides, such as a circle or a threshold.
    pub const GUIDE: Self = Self { colour: "#666", width: 0.8, dashes: Some("3 3") };

    pub const fn new(colour: &'static str) -> Self {
        Self { colour, width: 1.4, dashes: None }
    }

    pub fn solid(self) -> Self {
        Self { dashes: None, ..self }
    }

    pub fn thin(self) -> Self {
        Self { width: 0.55 * self.width, ..self }
    }

    pub(super) fn stroke(self, path: &str) -> Markup {
        html! {
            path d=(path) fill="none" stroke=(self.colour) stroke-width=(self.width) stroke-dasharray=[self.dashes]
                stroke-linejoin="round" {}
        }
    }
}

/// Something drawn in a panel, in the units of its axes. A point with a NaN is left out.
#[derive(Clone, Debug)]
pub(crate) enum Mark {
    Line(Vec<Point>, Pen),
    /// Rows of (x, low, high).
    Band(Vec<[f64; 3]>, Pen),
    /// With this diameter. Small ones are translucent, so that their density shows.
    Dots(Vec<Point>, Pen, f64),
    /// A PNG's data URI, which fills the panel.
    Image(String),
    /// A vertical line with a label.
    Rule(f64, String),
    /// A horizontal line.
    Level(f64, Pen),
}

/// A path through `points`, broken where one is NaN. Those within half a pixel of the last are skipped.
fn path(points: impl Iterator<Item = Point>) -> String {
    let (mut path, mut last) = (String::new(), None::<Point>);
    for [x, y] in points {
        if x.is_nan() || y.is_nan() {
            last = None;
        } else if last.is_none_or(|last| (last[0] - x).hypot(last[1] - y) >= 0.5) {
            path += &format!("{}{} {}", if last.is_some() { ' ' } else { 'M' }, pixel(x), pixel(y));
            last = Some([x, y]);
        }
    }
    path
}

impl Mark {
    /// In a frame of this size, in which `place` gives a point's pixels.
    pub(super) fn draw(&self, [width, height]: Point, place: &dyn Fn(Point) -> Point) -> Markup {
        match self {
            Self::Line(points, pen) => pen.stroke(&path(points.iter().map(|&point| place(point)))),
            Self::Band(rows, pen) => {
                let rows = rows.iter().filter(|row| !row.iter().any(|value| value.is_nan()));
                let outline =
                    rows.clone().map(|row| [row[0], row[1]]).chain(rows.rev().map(|row| [row[0], row[2]]));
                html! { path d=(path(outline.map(place))) fill=(pen.colour) fill-opacity="0.25" {} }
            }
            Self::Dots(points, pen, diameter) => {
                let places = points.iter().map(|&point| place(point)).filter(|[x, y]| !(x + y).is_nan());
                let dots: String = places.map(|[x, y]| format!("M{:.0} {:.0}h0", x, y)).collect();
                html! {
                    path d=(dots) stroke=(pen.colour) stroke-width=(diameter) stroke-linecap="round"
                        stroke-opacity=[(*diameter < 4.0).then_some("0.7")] {}
                }
            }
            Self::Image(uri) => html! {
                image href=(uri) width=(width) height=(height) preserveAspectRatio="none" {}
            },
            Self::Rule(x, label) => {
                let (x, room) = (pixel(place([*x, f64::NAN])[0]), text_width(label) + 6.0);
                let left = pixel(if x + room < width { x + 1.0 } else { (x - room - 1.0).max(0.0) });
                html! {
                    (Pen { width: 3.0, ..Pen::new("#fff") }.stroke(&format!("M{x} 0V{height}")))
                    (Pen { dashes: Some("4 3"), ..Pen::new(INK) }.stroke(&format!("M{x} 0V{height}")))
                    rect x=(left) y="1" width=(pixel(room)) height=(FONT + 4.0) fill="#fff" fill-opacity="0.85" {}
                    text x=(left + 3.0) y=(FONT + 1.0) { (label) }
                }
            }
            Self::Level(y, pen) => {
                pen.stroke(&path([0.0, width].into_iter().map(|x| [x, place([f64::NAN, *y])[1]])))
            }
        }
    }
}
