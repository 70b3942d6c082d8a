use std::path::PathBuf;

use pfnn_core::{Seed, Split};
use pfnn_experiments::{Event, Registry, write_model_file};
use pfnn_nn::{Context, Fitted};
use serde_json::json;

use crate::{
    console::Console,
    options::{Device, Reading, Settings, check_output},
};

/// Fit a model to trajectories
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn train laser.npy --delays 16 --out laser.safetensors")]
pub struct Train {
    /// An HDF5, npy or text file
    data: PathBuf,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// pfnn-plus, pfnn, pfnn-latent, lstm, koopman, dmd, edmd, fno, mno, esn or nvar
    #[arg(long, value_name = "NAME", default_value = "pfnn-plus")]
    model: String,
    /// Training steps
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Frames that make a state, for a partly observed system [default: 1; lstm 8, esn 16]
    #[arg(long, value_name = "Q")]
    delays: Option<usize>,
    /// The share of the trajectories, or of the end of a single one, kept for validation
    #[arg(long, value_name = "SHARE", default_value_t = 0.1)]
    validation: f64,
    /// The seed of the weights and the batches
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Replace an existing file
    #[arg(long)]
    force: bool,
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
        let (fit, _) = Registry::default().model(&self.model)?.configure(&overrides)?;
        let backend = self.device.open()?;
        check_output(&self.out, self.force)?;
        let data = self.reading.read_usable(&self.data, console)?.data;
        let (fingerprint, split) = (data.fingerprint(), Split::new(&data, self.validation)?);
        for (name, _) in
            data.layout().variables.iter().zip(data.moments().1).filter(|&(_, deviation)| deviation == 0.0)
        {
            console.warn(format!(
                "`{name}` is constant, which can add a Lyapunov exponent of 0; --columns leaves it out"
            ));
        }
        drop(data);

        let context = Context {
            seed: Seed(self.seed),
            backend,
            progress: &|news| console.show(&self.model, Event::Fit(news)),
            watch: None,
        };
        let Fitted { model, history } = fit.fit(&split, &context)?;
        let mut file = model.to_file()?;
        file.data_fingerprint = Some(fingerprint);
        write_model_file(&self.out, &file)?;

        let (out, parameters) = (self.out.display().to_string(), model.parameter_count());
        let loss = history.validation_loss.iter().copied().reduce(f64::min);
        let validation = loss.map_or(String::new(), |loss| format!(", best validation loss {loss:.3e}"));
        console.result(
            format!("wrote {out}: {} with {parameters} parameters{validation}", self.model),
            json!({ "out": out, "model": self.model, "parameters": parameters, "validation_loss": loss, "settings": file.settings }),
        )
    }
}
