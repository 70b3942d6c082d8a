//! The [`Report`] of some results: one HTML page with the tables, a verdict on each model and the figures, and
//! beside it each [`Figure`] and table as a file. It needs no font, no system library and no network.
//!
//! ```
//! use pfnn_results::{Results, Row, Scores};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let mut scores = Scores::default();
//! scores.set("nrmse_10", 0.25);
//! let results = Results::new(vec![Row::done("ks", "fno", scores)]);
//! let page = pfnn_report::Report::new(&results).write(folder.path())?;
//! assert!(std::fs::read_to_string(page).unwrap().contains("0.250"));
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod chart;
mod diagnosis;
mod export;
mod figures;
mod frames;
mod page;
mod palette;
mod plots;
mod sheet;
mod summary;
mod sweep;

use std::path::{Path, PathBuf};

use pfnn_core::{Error, Result};
use pfnn_io::write_atomically;
use pfnn_results::{Results, Row};

pub use crate::{chart::Figure, diagnosis::DiagnosisReport};
use crate::{palette::Palette, sheet::Sheet};

/// The name of the page.
pub const PAGE: &str = "report.html";
/// The folder of figures beside it.
pub const FIGURES: &str = "figures";
/// The folder of tables beside it.
pub const TABLES: &str = "tables";
/// The copyright notice and licence of the DejaVu font, which this crate compiles in to draw PNG figures.
///
/// The licence asks that the notice go with every copy of the font, and so with any program built on this crate.
pub const FONT_NOTICE: &str = include_str!("../FONT-LICENSE");
const ALL_METRICS: &str = "all-metrics.csv";
/// Lists the files of the last report in each folder, so that the next removes those and no others.
const INDEX: &str = ".index";

/// `name` with only those characters that are safe in a file's name and in a link.
fn file_stem(name: &str) -> String {
    name.chars()
        .take(100)
        .map(|letter| if letter.is_ascii_alphanumeric() || letter == '_' { letter } else { '-' })
        .collect()
}

/// All that is shown of one system.
struct Section<'a> {
    /// Never empty.
    rows: &'a [Row],
    sheet: Sheet,
    figures: Vec<Figure>,
}

/// The tables, verdicts and figures of some results, which may be unfinished.
pub struct Report<'a> {
    results: &'a Results,
    palette: Palette,
    overviews: Vec<Sheet>,
    sections: Vec<Section<'a>>,
}

/// Makes `files` the report's contents of `folder`.
fn replace_files(folder: &Path, files: Vec<(String, Vec<u8>)>) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
    let earlier = std::fs::read_to_string(folder.join(INDEX)).unwrap_or_default();
    let names: Vec<_> = files.iter().map(|(name, _)| name.clone()).collect();
    for (name, bytes) in files.into_iter().chain([(INDEX.into(), names.join("\n").into())]) {
        write_atomically(&folder.join(name), |temporary| std::fs::write(temporary, bytes))?;
    }
    let is_stale = |name: &&str| !names.iter().any(|kept| kept == name) && !name.contains(['/', '\\']);
    // One that is already gone needs no removing.
    earlier.lines().filter(is_stale).for_each(|name| drop(std::fs::remove_file(folder.join(name))));
    Ok(())
}

fn write_figures<'a>(folder: &Path, figures: impl Iterator<Item = &'a Figure>) -> Result<()> {
    replace_files(
        folder,
        figures.map(|figure| (format!("{}.svg", figure.name()), figure.to_svg().into())).collect(),
    )
}

fn write_text(path: PathBuf, text: &str) -> Result<PathBuf> {
    write_atomically(&path, |temporary| std::fs::write(temporary, text)).map(|()| path)
}

impl<'a> Report<'a> {
    /// Draws whatever `results` hold.
    pub fn new(results: &'a Results) -> Self {
        let palette = Palette::new(results);
        let section = |rows| Section {
            rows,
            sheet: Sheet::of_system(rows),
            figures: figures::of_system(results, rows, &palette),
        };
        Self {
            sections: results.by_system().map(section).collect(),
            overviews: Sheet::overviews(results),
            results,
            palette,
        }
    }

    /// Every figure, in the order of the page.
    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.sections.iter().flat_map(|section| &section.figures)
    }

    /// The page.
    pub fn to_html(&self) -> String {
        page::page(self)
    }

    /// Writes the [`PAGE`], the [`FIGURES`] and the [`TABLES`] into `folder`, in place of an earlier report's,
    /// and returns the page's path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf> {
        write_figures(&folder.join(FIGURES), self.figures())?;
        replace_files(&folder.join(TABLES), self.tables().map_err(|error| Error::file(folder, error))?)?;
        write_text(folder.join(PAGE), &self.to_html())
    }

    fn tables(&self) -> std::io::Result<Vec<(String, Vec<u8>)>> {
        let mut files = vec![(ALL_METRICS.into(), export::all_metrics(self.results)?)];
        for sheet in self.overviews.iter().chain(self.sections.iter().map(|section| &section.sheet)) {
            let formats = [
                ("csv", sheet.to_csv()?),
                ("md", sheet.to_markdown().into()),
                ("tex", sheet.to_latex().into()),
            ];
            files.extend(formats.map(|(extension, bytes)| (format!("{}.{extension}", sheet.name), bytes)));
        }
        Ok(files)
    }
}
