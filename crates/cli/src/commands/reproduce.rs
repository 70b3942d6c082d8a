use std::path::{Path, PathBuf};

use pfnn_experiments::{Matrix, Registry, Request, Status};

use crate::{
    console::Console,
    options::{Device, Settings},
};

/// Run systems × models from a profile, print the table and write results.h5
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn reproduce --systems lorenz63,ks --models pfnn-plus --seeds 3")]
pub struct Reproduce {
    /// smoke, standard or paper
    #[arg(long, default_value = "standard")]
    profile: String,
    /// Only these systems
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    systems: Vec<String>,
    /// Only these models; the reference rows are always added
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    models: Vec<String>,
    /// How many times each model is trained
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// The first of those seeds
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// ablation, ingredients, records, reencode or search
    #[arg(long, value_name = "NAME")]
    study: Option<String>,
    /// Take at most N training steps, with the full-size models on tiny data, to see that the cells run
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: Option<u64>,
    /// List the cells with their estimated time and disk space, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The folder to write, or to go on from [default: results/PROFILE, then -STUDY, and -limited with --max-steps]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace a results.h5 that `reproduce` did not write
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    settings: Settings,
}

impl Reproduce {
    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        let name =
            self.study.as_ref().map_or(self.profile.clone(), |study| format!("{}-{study}", self.profile));
        // A trial must not replace the cells of a real run.
        let name = if self.max_steps.is_some() { name + "-limited" } else { name };
        let folder = self.out.unwrap_or_else(|| Path::new("results").join(name));
        let request = Request {
            profile: self.profile,
            study: self.study,
            changes: self.settings.layers()?,
            systems: self.systems,
            models: self.models,
            seeds: (0..self.seeds).map(|index| self.seed.wrapping_add(index)).collect(),
            device: self.device.name,
            max_steps: self.max_steps,
        };
        let registry = Registry::default();
        let matrix = Matrix::new(&registry, request)?;
        if self.dry_run {
            let estimates = matrix.estimate(&|label, event| console.show(label, event))?;
            return console.result(&estimates, serde_json::to_value(&estimates)?);
        }
        // Results from elsewhere are not ours to replace.
        if !folder.join("cells").is_dir() && folder.exists() {
            crate::options::check_output(&folder.join("results.h5"), self.force)?;
        }
        let results = matrix.run(&folder, &|label, event| console.show(label, event))?;
        console.note(format!("wrote {}", folder.join("results.h5").display()));
        console.result(&results, results.to_json())?;
        let failed = results.rows.iter().filter(|row| row.status == Status::Failed).count();
        anyhow::ensure!(failed == 0, "{failed} of {} rows failed; the table says why", results.rows.len());
        Ok(())
    }
}
