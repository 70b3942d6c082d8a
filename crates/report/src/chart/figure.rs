use std::path::Path;

use maud::{Markup, html};
use pfnn_core::{Error, Result};
use resvg::{tiny_skia, usvg};

use super::{Colours, FONT, INK, Panel, Pen, Size, Tile, fitted, text_width};

/// The width at which a file's rows of panels wrap.
const SHEET_WIDTH: f64 = 1120.0;
/// Pixels of a PNG for each of the drawing.
const PNG_ZOOM: f32 = 2.0;

/// Panels with their legend, which can be saved as SVG or PNG.
#[derive(Clone, Debug, Default)]
pub struct Figure {
    name: String,
    title: String,
    caption: String,
    /// Panels that stay together where rows wrap.
    groups: Vec<Vec<Panel>>,
    legend: Vec<(String, Pen)>,
    scales: Vec<Colours>,
}

fn is_png(path: &Path) -> Result<bool> {
    match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
        "png" => Ok(true),
        "svg" => Ok(false),
        _ => Err(Error::Setting(format!("{}: a figure must end in .svg or .png", path.display()))),
    }
}

impl Figure {
    pub(crate) fn new(name: &str, title: &str, caption: impl Into<String>) -> Self {
        Self { name: name.into(), title: title.into(), caption: caption.into(), ..Self::default() }
    }

    pub(crate) fn group(mut self, panels: impl IntoIterator<Item = Panel>) -> Self {
        self.groups.extend(Some(Vec::from_iter(panels)).filter(|group| !group.is_empty()));
        self
    }

    pub(crate) fn groups(self, groups: impl IntoIterator<Item = Vec<Panel>>) -> Self {
        groups.into_iter().fold(self, Self::group)
    }

    pub(crate) fn panels(self, panels: impl IntoIterator<Item = Panel>) -> Self {
        self.groups(panels.into_iter().map(|panel| vec![panel]))
    }

    pub(crate) fn legend(mut self, entries: impl IntoIterator<Item = (impl Into<String>, Pen)>) -> Self {
        self.legend.extend(entries.into_iter().map(|(label, pen)| (label.into(), pen)));
        self
    }

    pub(crate) fn scale(mut self, colours: &Colours) -> Self {
        self.scales.push(colours.clone());
        self
    }

    /// The figure as one of `system`; `None` if it has no panel.
    pub(crate) fn of_system(self, system: &str) -> Option<Self> {
        let name = crate::file_stem(&format!("{system}-{}", self.name));
        (!self.groups.is_empty()).then(|| Self { name, title: format!("{system}: {}", self.title), ..self })
    }

    /// Its file's name, without the extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn keys(&self) -> Vec<Tile> {
        let entry = |(label, pen): &(String, Pen)| {
            let label = fitted(label, 300.0);
            let content = html! { (pen.stroke("M2 9h28")) text x="35" y="13" { (label) } };
            Tile { width: (text_width(&label) + 46.0).ceil(), height: 18.0, label, content }
        };
        self.legend.iter().map(entry).chain(self.scales.iter().map(Colours::tile)).collect()
    }

    pub(crate) fn on_page(&self) -> Markup {
        html! {
            figure id=(self.name) {
                figcaption {
                    strong { (self.title) "." } " " (self.caption) " "
                    a href={ (crate::FIGURES) "/" (self.name) ".svg" } { "SVG" }
                }
                .keys { @for key in self.keys() { (key.on_page(1.0)) } }
                .panels {
                    @for group in &self.groups {
                        .group {
                            @for panel in group { (panel.tile().on_page(if panel.size == Size::Large { 1.5 } else { 1.0 })) }
                        }
                    }
                }
            }
        }
    }

    /// The figure as an SVG document.
    pub fn to_svg(&self) -> String {
        let groups: Vec<Vec<_>> =
            self.groups.iter().map(|group| group.iter().map(Panel::tile).collect()).collect();
        let span = |tiles: &[Tile]| tiles.iter().map(|tile| tile.width).sum::<f64>();
        let mut placed = Vec::new();
        // Sets groups in rows from `top` down, and returns the size that they take.
        let mut flow = |groups: Vec<Vec<Tile>>, top: f64, limit: f64| {
            let (mut x, mut y, mut size) = (0.0, top, [0.0f64, top]);
            for group in groups {
                (x, y) = if x > 0.0 && x + span(&group) > limit { (0.0, size[1]) } else { (x, y) };
                for tile in group {
                    size = [size[0].max(x + tile.width), size[1].max(y + tile.height)];
                    x += tile.width;
                    placed.push(([x - tile.width, y], tile));
                }
            }
            size
        };
        let [panels_width, bottom] = flow(groups, 24.0, SHEET_WIDTH);
        let [keys_width, height] =
            flow(self.keys().into_iter().map(|key| vec![key]).collect(), bottom, panels_width);
        let title = fitted(&self.title, SHEET_WIDTH / 1.35);
        let (width, height) =
            (panels_width.max(keys_width).max(1.35 * text_width(&title) + 8.0).ceil(), height + 4.0);
        let document = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
                font-family="Helvetica, Arial, sans-serif" font-size=(FONT) fill=(INK) {
                desc { (fitted(&self.caption, f64::INFINITY)) }
                rect width=(width) height=(height) fill="#fff" {}
                text x="4" y="16" font-size="13" font-weight="bold" { (title) }
                @for ([x, y], tile) in placed { g transform={ "translate(" (x) " " (y) ")" } { (tile.content) } }
            }
        };
        document.into_string()
    }

    /// With a font that is compiled in.
    fn to_png(&self) -> std::io::Result<Vec<u8>> {
        let font = usvg::FontdbResolver::new(|| {
            let mut fonts = usvg::fontdb::Database::new();
            [dejavu::sans::regular(), dejavu::sans::bold()]
                .into_iter()
                .for_each(|font| fonts.load_font_data(font.into()));
            fonts.set_sans_serif_family("DejaVu Sans");
            fonts
        });
        let resolvers = usvg::Resolvers { font: &font, ..usvg::Resolvers::default() };
        let tree = usvg::Tree::from_str(&self.to_svg(), &usvg::Options::default(), &resolvers)
            .map_err(std::io::Error::other)?;
        let [width, height] =
            [tree.size().width(), tree.size().height()].map(|side| (PNG_ZOOM * side) as u32);
        let mut pixels =
            tiny_skia::Pixmap::new(width, height).ok_or(std::io::Error::other("the figure is too large"))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(PNG_ZOOM, PNG_ZOOM), &mut pixels.as_mut());
        pixels.encode_png().map_err(std::io::Error::other)
    }

    /// Fails unless `path` ends in `.svg` or `.png`.
    pub fn check_path(path: &Path) -> Result<()> {
        is_png(path).map(drop)
    }

    /// Writes it, atomically, in the format that the extension names.
    pub fn save(&self, path: &Path) -> Result<()> {
        let is_png = is_png(path)?;
        pfnn_io::write_atomically(path, |temporary| {
            std::fs::write(temporary, if is_png { self.to_png()? } else { self.to_svg().into_bytes() })
        })
    }
}
