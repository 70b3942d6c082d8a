//! Writing results, reports and figures.

use std::path::{Path, PathBuf};

use pfnn_core::Result;
use pfnn_experiments::{shell_line, with_flags};
use pfnn_report::Figure;
use pfnn_results::Results;

use crate::console::Console;

pub fn write_report(results: &Results, folder: &Path, console: &Console) -> Result<PathBuf> {
    let page = pfnn_report::Report::new(results).write(folder)?;
    console.note(format!(
        "wrote {}, with its figures and tables in {}/ and {}/",
        page.display(),
        pfnn_report::FIGURES,
        pfnn_report::TABLES
    ));
    Ok(page)
}

/// Writes `results.h5` and the report, with this call as the command that repeats them.
pub fn write_results(mut results: Results, folder: &Path, device: &str, console: &Console) -> Result<()> {
    let arguments: Vec<_> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    results.run.command = format!("pfnn {}", shell_line(arguments.iter().map(String::as_str)));
    results.run.device = device.into();
    results.run.threads = Some(rayon::current_num_threads() as u64);
    results.run.advice = with_flags(&results.run.advice);
    for row in &mut results.rows {
        row.reason = with_flags(&row.reason);
    }
    results.write(&folder.join(Results::FILE))?;
    write_report(&results, folder, console).map(drop)
}

#[derive(clap::Args)]
pub struct Plot {
    /// Also draw a figure: .png or .svg
    #[arg(long = "plot", value_name = "FILE")]
    path: Option<PathBuf>,
}

impl Plot {
    /// The file, if a figure is wanted. Fails for a format that cannot be drawn.
    pub fn file(&self) -> Result<Option<&Path>> {
        self.path.as_deref().map(|path| Figure::check_path(path).map(|()| path)).transpose()
    }

    pub fn draw(&self, figure: impl FnOnce() -> Figure, console: &Console) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        figure().save(path).map(|()| console.note(format!("wrote {}", path.display())))
    }
}
