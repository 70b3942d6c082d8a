use maud::html;

use super::{Axis, FONT, Mark, Tile, fitted, pixel, text_width};

/// Room for the title, and below it for the flag.
const TOP: f64 = 32.0;
const BOTTOM: f64 = 38.0;
const TICK: f64 = 4.0;

/// No panel of a page is wider than a phone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Size {
    /// Two fit on a phone.
    Small,
    Medium,
    /// Shown enlarged where there is room.
    Large,
    /// For a file. Each takes a row, and they share their left margin, so that their axes line up.
    Wide,
    /// The same, but low.
    Strip,
}

/// Marks on two axes.
#[derive(Clone, Debug)]
pub(crate) struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub size: Size,
    /// The frame's height over its width, where a map or a circle must keep its shape.
    pub aspect: Option<f64>,
    pub marks: Vec<Mark>,
    /// A warning under the title, such as that the model diverged.
    pub flag: Option<String>,
}

impl Panel {
    pub fn new(
        title: impl Into<String>,
        size: Size,
        x: &Axis,
        y: &Axis,
        marks: impl IntoIterator<Item = Mark>,
    ) -> Self {
        let (title, marks) = (title.into(), marks.into_iter().collect());
        Self { title, x: x.clone(), y: y.clone(), size, aspect: None, marks, flag: None }
    }

    pub fn shaped(self, aspect: f64) -> Self {
        Self { aspect: Some(aspect.clamp(0.4, 1.6)), ..self }
    }

    pub fn flagged(self, flag: Option<impl Into<String>>) -> Self {
        Self { flag: flag.map(Into::into), ..self }
    }

    pub(super) fn tile(&self) -> Tile {
        let (width, usual_height): (f64, f64) = match self.size {
            Size::Small => (182.0, 120.0),
            Size::Medium => (276.0, 140.0),
            Size::Large => (364.0, 200.0),
            Size::Wide => (720.0, 280.0),
            Size::Strip => (720.0, 110.0),
        };
        let widest =
            |ticks: &[(f64, String)]| ticks.iter().map(|(_, label)| text_width(label)).fold(0.0, f64::max);
        let y_ticks = self.y.ticks((usual_height / 30.0) as usize);
        let least_room = if matches!(self.size, Size::Wide | Size::Strip) { 48.0 } else { 22.0 };
        let (y_room, y_margin) = (
            widest(&y_ticks).clamp(least_room, 0.42 * width),
            if self.y.label.is_empty() { 2.0 } else { FONT + 6.0 },
        );
        let (left, right) = ((y_margin + y_room + TICK + 3.0).ceil(), 12.0);
        let across = width - left - right;
        let down = self.aspect.map_or(usual_height, |aspect| (aspect * across).round());
        let down = if self.y.name_count() > 0 { 15.0 * self.y.name_count().max(4) as f64 } else { down };
        let fits = |ticks: &Vec<(f64, String)>| {
            ticks.windows(2).all(|pair| (pair[1].0 - pair[0].0) * across > widest(pair) + 8.0)
        };
        let x_ticks = (2..=(across / 45.0) as usize).rev().map(|most| self.x.ticks(most)).find(fits);
        let x_ticks = x_ticks.unwrap_or_else(|| self.x.ticks(2).into_iter().step_by(2).collect());
        let place = |[x, y]: [f64; 2]| [self.x.share(x) * across, (1.0 - self.y.share(y)) * down];
        // A label over the frame's middle or a tick, moved aside if it would leave the tile.
        let centred = |at: f64, text: &str, room: f64| {
            let half = 0.5 * text_width(text).min(room) + 1.0;
            pixel(at.min(room - half).max(half))
        };
        let (base, height) = (TOP + down, TOP + down + BOTTOM);
        let (title, x_label) = (fitted(&self.title, width / 1.12 - 4.0), fitted(&self.x.label, width - 4.0));
        let y_label = fitted(&self.y.label, height - 4.0);
        let title_at = (left + 0.5 * across).min(width - 0.56 * text_width(&title) - 1.0);
        let content = html! {
            text x=(pixel(title_at)) y=(TOP - if self.flag.is_some() { 18.0 } else { 7.0 }) text-anchor="middle" font-weight="bold" { (title) }
            @if let Some(flag) = self.flag.as_ref().map(|flag| fitted(flag, width - 4.0)) {
                text x=(centred(left + 0.5 * across, &flag, width)) y=(TOP - 5.0) text-anchor="middle" fill="#A04000" { (flag) }
            }
            svg x=(left) y=(TOP) width=(across) height=(down) {
                @for mark in &self.marks { (mark.draw([across, down], &place)) }
            }
            path fill="none" stroke="#777" stroke-width="0.8" d={
                "M" (left) " " (TOP) "h" (across) "v" (down) "H" (left) "z"
                @for (share, _) in &x_ticks { "M" (pixel(left + share * across)) " " (base) "v" (TICK) }
                @for (share, _) in &y_ticks { "M" (left) " " (pixel(base - share * down)) "h-" (TICK) }
            } {}
            g text-anchor="middle" {
                @for (share, label) in &x_ticks {
                    text x=(centred(left + share * across, label, width)) y=(base + TICK + FONT + 1.0) { (fitted(label, across)) }
                }
                text x=(centred(left + 0.5 * across, &x_label, width)) y=(height - 7.0) { (x_label) }
                text transform={ "translate(" (FONT + 1.0) " " (centred(TOP + 0.5 * down, &y_label, height)) ")rotate(-90)" } { (y_label) }
            }
            g text-anchor="end" {
                @for (share, label) in &y_ticks {
                    text x=(left - TICK - 2.0) y=(pixel(base - share * down + 3.5)) { (fitted(label, y_room)) }
                }
            }
        };
        let label =
            fitted(&format!("{}: {} against {}", self.title, self.y.label, self.x.label), f64::INFINITY);
        Tile { width, height, label, content }
    }
}
