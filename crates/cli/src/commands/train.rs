use std::path::PathBuf;

use pfnn_core::{Seed, settings};
use pfnn_learn::Event;
use pfnn_nn::Context;
use pfnn_workflow::{Learning, ModelOutput, Trained, TrainingRun, read_model_file};
use serde_json::json;

use super::model_facts;
use crate::{
    environment::Environment,
    options::{Checkpointing, Device},
    outputs::Outputs,
    reading::{Angles, Purpose, Reading},
    settings::Settings,
};

/// Fit a model to trajectories, or find their equations with `--model equations`
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn train laser.npy --out laser.safetensors")]
pub struct Train {
    /// Text, npy, npz, HDF5, NetCDF or MAT files
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// auto, to race them; or pfnn-plus, equations, pfnn, pfnn-latent, pfnn-stable, lstm, koopman, dmd, edmd, fno,
    /// mno, resnet, esn, nvar, node or node-jacobian
    #[arg(long, value_name = "NAME", default_value = "pfnn-plus")]
    model: String,
    /// Go on from the weights and the settings of this network
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["model", "delays", "angles"])]
    from: Option<PathBuf>,
    /// The time that --model auto may take [default: no limit]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// The length of a periodic line, for the PDE that --model equations finds on it
    #[arg(long, value_name = "L", allow_negative_numbers = true)]
    length: Option<f64>,
    /// Training steps
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Frames that make a state, for a partly observed system [default: chosen from the data]
    #[arg(long, value_name = "Q")]
    delays: Option<usize>,
    /// Frames that one step of the model spans, for finely sampled data [default: chosen from the data]
    #[arg(long, value_name = "N")]
    spacing: Option<usize>,
    /// Learn outliers and seams like any other frames
    #[arg(long)]
    keep_outliers: bool,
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
    angles: Angles,
    #[command(flatten)]
    settings: Settings,
}

impl Train {
    pub fn run(mut self, environment: &Environment) -> anyhow::Result<()> {
        let Environment { console, registry, .. } = environment;
        let inputs = self.data.iter().chain(&self.jacobians).chain(&self.from).chain(&self.settings.config);
        let outputs = Outputs::new(self.force, inputs).files([&self.out]);
        outputs.check()?;
        self.length.map_or(Ok(()), |length| settings::positive("length", length))?;
        self.reading.periodic |= self.length.is_some();
        self.reading.keep(&self.angles);
        let flags = [
            ("steps", self.steps.map(Into::into)),
            ("delays", self.delays.map(Into::into)),
            ("length", self.length.map(Into::into)),
        ];
        let settings = self.settings.with_flags(flags)?;
        let earlier = self.from.as_deref().map(read_model_file).transpose()?;
        let mut training = match &earlier {
            Some(file) => TrainingRun::from_model(file.clone(), settings, registry)?,
            None => Learning { model: self.model.clone(), settings, ..Learning::default() }.into(),
        };
        training.learning.validation = self.validation;
        training.spacing = self.spacing;
        training.keeps_outliers = self.keep_outliers;
        training.seconds = self.seconds;
        let name = &training.learning.model;
        training.check(registry, self.jacobians.is_some())?;
        let mut output = ModelOutput::new(&self.out);
        output.checkpoint_interval = self.checkpointing.interval()?;
        let context = Context {
            backend: self.device.open(environment)?,
            progress: &|news| console.show(name, Event::Fit(news)),
            ..Context::quiet(Seed(self.seed))
        };
        let mut dataset = match earlier {
            Some(file) => {
                let earlier = Trained::restore(file, registry, &Default::default(), &context.backend)?;
                self.reading.open_for(&earlier, &self.data, Purpose::Training, console)?
            }
            None => self.reading.open_usable(&self.data, Purpose::Training, console)?,
        };
        self.angles.mark(&mut dataset)?;
        let jacobians = self.jacobians.as_ref().map(|path| dataset.read_jacobians(path)).transpose()?;

        let _claim = environment.claim(&outputs)?;
        let (trained, history) =
            training.run_to_file(registry, &dataset, jacobians.as_ref(), &output, &context)?;

        let out = self.out.display().to_string();
        let parameters = trained.model.parameter_count();
        let file = &trained.file;
        let loss = history.validation_loss.iter().copied().reduce(f64::min);
        let validation = loss.map_or(String::new(), |loss| format!(", best validation loss {loss:.3e}"));
        let filter = file.filter.as_ref();
        // A race is named by its winner.
        let name = if name == Learning::AUTO { &file.model } else { name };
        let findings = model_facts::findings(&trained);
        console.result(
            format!("wrote {out}: {name} with {parameters} parameters{validation}\n{findings}"),
            json!({
                "out": out,
                "model": name,
                "parameters": parameters,
                "validation_loss": loss,
                "settings": file.settings,
                "transient": file.findings.get("transient").or(file.settings.get("transient")),
                "spacing": file.spacing(),
                "equations": model_facts::equations(&trained),
                "calibration": file.calibration,
                "measurement_noise": filter.map(|filter| &filter.measurement_noise),
                "system_noise": filter.map(|filter| &filter.system_noise),
            }),
        )
    }
}
