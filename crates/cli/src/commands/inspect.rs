use std::path::{Path, PathBuf};

use anyhow::bail;
use pfnn_core::Error;
use pfnn_io::Decision;
use pfnn_nn::Backend;
use pfnn_report::Figure;
use pfnn_results::{Subject, Table};
use pfnn_workflow::{Trained, is_model_file};
use serde_json::json;

use super::model_facts;
use crate::{
    environment::Environment,
    outputs::Outputs,
    reading::{Reading, describe},
    writing::Plot,
};

/// Show how a data file will be read, or describe a model
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn inspect fields.npy --axes time,x,y --periodic")]
pub struct Inspect {
    /// Text, npy, npz, HDF5, NetCDF or MAT files, or one file written by `train`
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Save a model's equations as a system, in a .toml file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace an existing file
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    plot: Plot,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let outputs = Outputs::new(self.force, &self.files).files(self.plot.file()?).files(&self.out);
        outputs.check()?;
        match &self.files[..] {
            [path] if is_model_file(path) => self.describe_model(path, &outputs, environment),
            _ if self.out.is_some() => {
                bail!(Error::Setting("--out saves the equations of a model, and this is data".into()))
            }
            _ => self.describe_data(&outputs, environment),
        }
    }

    fn describe_model(
        &self,
        path: &Path,
        outputs: &Outputs,
        environment: &Environment,
    ) -> anyhow::Result<()> {
        if self.plot.file()?.is_some() {
            bail!(Error::Setting("--plot draws data, and this is a model".into()));
        }
        let trained = Trained::load(path, environment.registry, &Default::default(), &Backend::cpu())?;
        let _claim = environment.claim(outputs)?;
        if let Some(out) = &self.out {
            trained.save_system(out)?;
            environment.console.note(format!("wrote {}", out.display()));
        }
        let (text, object) = model_facts::describe(&trained);
        environment.console.result(text, object)
    }

    fn describe_data(&self, outputs: &Outputs, environment: &Environment) -> anyhow::Result<()> {
        let console = environment.console;
        let mut dataset = self.reading.open(&self.files)?;
        let usable = dataset.survey();
        let loaded = &dataset.loaded;
        let data = &loaded.data;
        let (trajectories, frames) = dataset.size();
        let _claim = environment.claim(outputs)?;
        self.plot.draw(|| Figure::of_data(data, &Subject::of(data, &loaded.arrangement)), console)?;
        let problem = match dataset.has_scattered_gaps() {
            true => None,
            false => usable.and_then(|()| pfnn_workflow::Learning::check_data(data)).err(),
        };
        let problem = problem.map(|error| error.to_string());
        let mut facts = describe(&dataset, loaded);
        facts.extend(loaded.warnings.iter().map(|warning| ("warning", warning.clone())));
        if dataset.has_scattered_gaps() {
            facts.push(("gaps", "scattered, so `train` fills them instead of cutting the data".into()));
        }
        facts.extend(problem.clone().map(|problem| ("cannot train", problem)));
        let mut text: String = facts.iter().map(|(name, fact)| format!("{name:16} {fact}\n")).collect();
        let mut decisions = Table::new(["Decided", "Finding", "Overruled by"]);
        let flag = |decision: &Decision| format!("--{}", decision.option.replace('_', "-"));
        loaded
            .decisions
            .iter()
            .for_each(|decision| decisions.push(decision.topic, [decision.finding.clone(), flag(decision)]));
        if !loaded.decisions.is_empty() {
            text += &format!("\n{decisions}");
        }
        let decision = |decision: &Decision| json!({ "topic": decision.topic, "finding": decision.finding, "flag": flag(decision) });
        let (mean, deviation) = data.moments();
        let object = json!({
            "trajectories": trajectories,
            "steps": frames,
            "state_shape": data.layout().shape(),
            "dt": data.dt,
            "variables": data.layout().variables,
            "inputs": data.layout().outputs_and_inputs().1,
            "units": loaded.arrangement.metadata.units,
            "gaps": loaded.gaps,
            "warnings": loaded.warnings,
            "decisions": Vec::from_iter(loaded.decisions.iter().map(decision)),
            "periodic": data.layout().is_periodic(),
            "mean": mean,
            "deviation": deviation,
            "problem": problem,
        });
        console.result(text, object)
    }
}
