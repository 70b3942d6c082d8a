use std::path::PathBuf;

use serde_json::json;

use crate::{
    console::Console,
    reading::{Reading, describe},
};

/// Show how a data file will be read
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn inspect fields.npy --axes time,x,y --periodic")]
pub struct Inspect {
    /// Text, npy, npz, HDF5, NetCDF or MAT files
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        let loaded = self.reading.read(&self.files)?;
        let data = &loaded.data;
        let problem = loaded
            .usable()
            .and_then(|()| pfnn_experiments::Learning::check_data(data))
            .err()
            .map(|error| error.to_string());
        let mut facts = describe(&loaded);
        facts.extend(loaded.warnings.iter().map(|warning| ("warning", warning.clone())));
        facts.extend(problem.clone().map(|problem| ("cannot train", problem)));
        let text: String = facts.iter().map(|(name, fact)| format!("{name:16} {fact}\n")).collect();
        let (mean, deviation) = data.moments();
        let object = json!({
            "trajectories": data.count(),
            "steps": data.total_frames(),
            "state_shape": data.layout().shape(),
            "dt": data.dt,
            "variables": data.layout().variables,
            "inputs": data.layout().outputs_and_inputs().1,
            "units": loaded.arrangement.metadata.units,
            "gaps": loaded.gaps,
            "warnings": loaded.warnings,
            "periodic": data.layout().is_periodic(),
            "mean": mean,
            "deviation": deviation,
            "problem": problem,
        });
        console.result(text, object)
    }
}
