//! Where commands write.

use std::path::{Path, PathBuf};

use pfnn_core::{Error, Result};
use pfnn_experiments::shell_line;
use pfnn_report::Figure;
use pfnn_results::Results;

use crate::console::Console;

/// Fails unless `path` can become an output. Called first, so that no work is lost.
pub fn check_output(path: &Path, force: bool) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let fault = match folder {
        Some(folder) if !folder.is_dir() => "its folder does not exist",
        _ if path.is_dir() => "is a folder; name a file",
        _ if path.exists() && !force => "exists; pass --force to replace it",
        _ => return Ok(()),
    };
    Err(Error::Setting(format!("{}: {fault}", path.display())))
}

/// The files of [`write_results`].
pub const RESULTS: [&str; 2] = [Results::FILE, pfnn_report::PAGE];

/// [`check_output`] for the files with these `names` in a `folder` that need not exist yet.
pub fn check_folder(
    folder: &Path,
    names: impl IntoIterator<Item = impl AsRef<Path>>,
    force: bool,
) -> Result<()> {
    if folder.is_file() {
        return Err(Error::Setting(format!("{}: is a file; name a folder", folder.display())));
    }
    names.into_iter().filter(|_| folder.exists()).try_for_each(|name| check_output(&folder.join(name), force))
}

pub fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))
}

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
    (results.run.device, results.run.threads) = (device.into(), Some(rayon::current_num_threads() as u64));
    create_folder(folder)?;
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
    pub fn check(&self, force: bool) -> Result<()> {
        self.path
            .iter()
            .try_for_each(|path| Figure::check_path(path).and_then(|()| check_output(path, force)))
    }

    pub fn draw(&self, figure: impl FnOnce() -> Figure, console: &Console) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        figure().save(path).map(|()| console.note(format!("wrote {}", path.display())))
    }
}
