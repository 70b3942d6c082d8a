use std::path::PathBuf;

use pfnn_core::{Error, JacobianTable, Seed};
use pfnn_experiments::{CheckpointFolder, Event, Learning, Registry};
use pfnn_nn::Context;
use serde_json::json;

use super::horizon;
use crate::{
    console::Console,
    options::{Checkpointing, Device, Settings},
    output::check_output,
    reading::Reading,
};

/// Fit a model to trajectories
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn train laser.npy --out laser.safetensors")]
pub struct Train {
    /// Text, npy, npz, HDF5, NetCDF or MAT files
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// pfnn-plus, pfnn, pfnn-latent, lstm, koopman, dmd, edmd, fno, mno, esn, nvar, node or node-jacobian
    #[arg(long, value_name = "NAME", default_value = "pfnn-plus")]
    model: String,
    /// Training steps
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Frames that make a state, for a partly observed system [default: chosen from the data]
    #[arg(long, value_name = "Q")]
    delays: Option<usize>,
    /// The share of the data, from its end, that is kept for validation
    #[arg(long, value_name = "SHARE", default_value_t = 0.1)]
    validation: f64,
    /// The true Jacobian at each frame, of shape (…, value, value), for a model with a Jacobian term
    #[arg(long, value_name = "FILE")]
    jacobians: Option<PathBuf>,
    /// The seed of the weights and the batches
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Replace an existing file
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    checkpointing: Checkpointing,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    settings: Settings,
}

impl Train {
    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        let overrides = self
            .settings
            .with_flags([("steps", self.steps.map(Into::into)), ("delays", self.delays.map(Into::into))])?;
        let registry = Registry::default();
        let (_, resolved) = registry.model(&self.model)?.configure(&overrides)?;
        if self.jacobians.is_some()
            && resolved.get("jacobian_weight").and_then(|weight| weight.as_f64()).unwrap_or(0.0) == 0.0
        {
            return Err(Error::Setting(
                "--jacobians needs --model node-jacobian, or a `jacobian_weight` above 0".into(),
            )
            .into());
        }
        let (backend, interval) = (self.device.open()?, self.checkpointing.interval()?);
        check_output(&self.out, self.force)?;
        let dataset = self.reading.open_usable(&self.data, console)?;
        let table = self.jacobians.as_ref().map(|path| dataset.read_jacobians(path)).transpose()?;

        let learning =
            Learning { model: self.model.clone(), settings: overrides, validation: self.validation };
        let identity = format!(
            "{} {:?}",
            learning.identity(&dataset)?,
            (&self.device.name, table.as_ref().map(JacobianTable::fingerprint))
        );
        let checkpoints =
            CheckpointFolder::new(&self.out.with_added_extension("checkpoints"), &identity, interval);
        let context = Context {
            backend,
            progress: &|news| console.show(&self.model, Event::Fit(news)),
            jacobian: table.as_ref().map(|table| table as _),
            checkpoints: Some(&checkpoints),
            ..Context::quiet(Seed(self.seed))
        };
        let (trained, history) = learning.run_files(&registry, &dataset, &context)?;
        trained.save(&self.out)?;
        checkpoints.clear();

        let (out, parameters, file) =
            (self.out.display().to_string(), trained.model.parameter_count(), &trained.file);
        let loss = history.validation_loss.iter().copied().reduce(f64::min);
        let validation = loss.map_or(String::new(), |loss| format!(", best validation loss {loss:.3e}"));
        console.result(
            format!(
                "wrote {out}: {} with {parameters} parameters{validation}\n{}",
                self.model,
                horizon(file)
            ),
            json!({
                "out": out,
                "model": self.model,
                "parameters": parameters,
                "validation_loss": loss,
                "settings": file.settings,
                "transient": file.findings.get("transient").or(file.settings.get("transient")),
                "calibration": file.calibration,
            }),
        )
    }
}
