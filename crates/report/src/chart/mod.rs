//! Drawing: panels of marks on two axes, as SVG. Text is laid out by an estimate of its width, so no font is needed.

mod axis;
mod dates;
mod figure;
mod mark;
mod panel;
mod raster;

use maud::{Markup, html};

pub use self::figure::Figure;
pub(crate) use self::{
    axis::{Axis, extent},
    mark::{Mark, Pen, Point},
    panel::{Panel, Size},
    raster::{Colours, Raster},
};

/// The font size, in pixels.
const FONT: f64 = 11.0;
const INK: &str = "#222";

/// At least the width of `text` in any common sans-serif font.
fn text_width(text: &str) -> f64 {
    let width = |letter: char| match letter {
        'i' | 'j' | 'l' | 't' | 'f' | 'r' | ' ' | '.' | ',' | '(' | ')' | '-' | ':' | '/' => 0.4,
        'm' | 'w' | 'A'..='Z' | '%' | '−' | '<' | '>' | '=' | '&' | '\u{2e80}'.. => 0.9,
        _ => 0.64,
    };
    FONT * text.chars().map(width).sum::<f64>()
}

/// `text` cut to `width`, and without the characters that XML forbids.
fn fitted(text: &str, width: f64) -> String {
    let is_allowed = |letter: &char| !letter.is_control() && !matches!(letter, '\u{fffe}' | '\u{ffff}');
    let mut letters: String = text.chars().filter(is_allowed).take(400).collect();
    if text_width(&letters) <= width {
        return letters;
    }
    while text_width(&letters) + FONT > width && letters.pop().is_some() {}
    letters + "…"
}

/// A coordinate to a tenth of a pixel.
fn pixel(value: f64) -> f64 {
    (10.0 * value).round() / 10.0
}

/// A finished piece of a figure. The page lets tiles flow; a file sets them in rows.
struct Tile {
    width: f64,
    height: f64,
    /// What it shows, for those who cannot see it.
    label: String,
    content: Markup,
}

impl Tile {
    fn on_page(&self, zoom: f64) -> Markup {
        html! {
            svg viewBox={ "0 0 " (self.width) " " (self.height) } width=(pixel(zoom * self.width))
                height=(pixel(zoom * self.height)) role="img" aria-label=(self.label) font-size=(FONT) fill=(INK) {
                (self.content)
            }
        }
    }
}
