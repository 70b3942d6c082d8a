use std::path::{Path, PathBuf};

use pfnn_experiments::Folder;
use pfnn_results::Results;
use serde_json::json;

use crate::{environment::Environment, outputs::Outputs, writing::write_report};

/// Draw the report again from a results file, also that of a run which is still going
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn report results/standard/results.h5")]
pub struct Report {
    /// A results.h5, or its folder
    results: PathBuf,
    /// The folder to write [default: that of the results, where the report is replaced]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace a report in --out
    #[arg(long)]
    force: bool,
}

impl Report {
    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let console = environment.console;
        let path = if self.results.is_dir() { self.results.join(Results::FILE) } else { self.results };
        let is_unmerged = !path.exists() && path.parent().is_some_and(Folder::exists);
        anyhow::ensure!(
            !is_unmerged,
            "{}: not written yet; after shards, `reproduce --merge` does that",
            path.display()
        );
        let results = Results::read(&path)?;
        let folder = self.out.as_deref().or(path.parent()).unwrap_or(Path::new(""));
        let may_replace = self.force || self.out.is_none();
        let _claim = environment.claim(&Outputs::new(may_replace, [&path]).report(folder))?;
        let page = write_report(&results, folder, console)?.display().to_string();
        console.result(&page, json!({ "report": page }))
    }
}
