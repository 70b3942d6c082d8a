//! Maps of values as embedded PNGs.

use base64::Engine;
use maud::html;

use super::{Axis, FONT, Mark, Tile, extent, fitted, pixel, text_width};

/// Odd, so that zero has a colour of its own. Fewer levels make smaller files.
const LEVELS: u8 = 63;
/// For what is missing. No scale has this grey.
const MISSING: [u8; 3] = [140, 140, 140];
/// A larger map is thinned to this many pixels along each side.
const MOST_PIXELS: usize = 256;

/// A scale of colours that reads the same with any colour vision.
#[derive(Clone, Debug)]
pub(crate) struct Colours {
    axis: Axis,
    is_diverging: bool,
}

/// Values on a grid: that of column i and row j, counted from the bottom, is `value(i, j)`.
pub(crate) struct Raster<'a> {
    pub columns: usize,
    pub rows: usize,
    pub value: &'a dyn Fn(usize, usize) -> f64,
}

impl Colours {
    /// Blue through white to red, for `-reach..=reach`.
    pub fn diverging(label: impl Into<String>, reach: f64) -> Self {
        Self { axis: Axis::linear(label, (-reach, reach)), is_diverging: true }
    }

    /// Viridis.
    pub fn sequential(label: impl Into<String>, ends: (f64, f64)) -> Self {
        Self { axis: Axis::linear(label, ends), is_diverging: false }
    }

    /// Diverging if `values` lie about evenly around zero.
    pub fn spanning(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        match extent(values) {
            (low, high) if (-low).min(high) > 0.6 * (-low).max(high) => {
                Self::diverging(label, high.max(-low))
            }
            ends => Self::sequential(label, ends),
        }
    }

    fn level(&self, value: f64) -> u8 {
        let level = (self.axis.share(value) * f64::from(LEVELS)).clamp(0.0, f64::from(LEVELS - 1));
        if value.is_finite() { level as u8 } else { LEVELS }
    }

    /// One picture, or an animation of several.
    pub fn image(&self, frames: &[Raster]) -> Mark {
        let colour = |level: u8| {
            let share = (f64::from(level) + 0.5) / f64::from(LEVELS);
            let (gradient, at) = if self.is_diverging {
                (colorous::RED_BLUE, 1.0 - share)
            } else {
                (colorous::VIRIDIS, share)
            };
            gradient.eval_continuous(at).into_array()
        };
        let size = frames
            .first()
            .map_or([1, 1], |first| [first.columns, first.rows].map(|side| side.clamp(1, MOST_PIXELS)));
        let mut bytes = Vec::new();
        let mut encode = || {
            let mut encoder = png::Encoder::new(&mut bytes, size[0] as u32, size[1] as u32);
            encoder.set_color(png::ColorType::Indexed);
            encoder.set_palette(Vec::from_iter((0..LEVELS).flat_map(colour).chain(MISSING)));
            if frames.len() > 1 {
                encoder.set_animated(frames.len() as u32, 0)?;
                encoder.set_frame_delay(1, 5)?;
            }
            let mut writer = encoder.write_header()?;
            for Raster { columns, rows, value } in frames {
                let row = |row: usize| {
                    (0..size[0]).map(move |column| value(column * columns / size[0], row * rows / size[1]))
                };
                writer.write_image_data(&Vec::from_iter(
                    (0..size[1]).rev().flat_map(row).map(|value| self.level(value)),
                ))?;
            }
            writer.finish()
        };
        // Only a list without frames can fail to be encoded into memory, and then there is nothing to show.
        drop(encode());
        Mark::Image(format!(
            "data:image/png;base64,{}",
            base64::engine::general_purpose::STANDARD.encode(bytes)
        ))
    }

    /// The key to the colours.
    pub(super) fn tile(&self) -> Tile {
        let (width, margin) = (276.0, 26.0);
        let (across, ramp) = (width - 2.0 * margin, Self { axis: Axis::linear("", (0.0, 1.0)), ..*self });
        let value = |level: usize, _| (level as f64 + 0.5) / f64::from(LEVELS);
        let bar = ramp.image(&[Raster { columns: LEVELS.into(), rows: 1, value: &value }]);
        let is_short = self.axis.ticks(4).iter().all(|(_, label)| text_width(label) < 36.0);
        let (ticks, label) = (self.axis.ticks(if is_short { 5 } else { 2 }), fitted(&self.axis.label, width));
        let content = html! {
            g text-anchor="middle" {
                text x=(0.5 * width) y=(FONT + 1.0) { (label) }
                g transform={ "translate(" (margin) " 17)" } {
                    (bar.draw([across, 10.0], &|point| point))
                    @for (share, label) in ticks {
                        path d={ "M" (pixel(share * across)) " 10v3" } stroke="#777" {}
                        text x=(pixel(share * across)) y="25" { (label) }
                    }
                }
            }
        };
        Tile { width, height: 46.0, label, content }
    }
}
