use std::path::PathBuf;

use pfnn_core::settings;
use pfnn_experiments::{Dataset, Event, OWN_DATA, Protocol, Registry, Trained, evaluate};
use pfnn_io::Loaded;
use pfnn_results::Subject;
use serde_json::json;

use crate::{
    console::Console,
    options::{Device, Settings, conform_aloud},
    output::{RESULTS, check_folder, write_results},
    reading::Reading,
};

/// Score a model on a whole file, beside persistence and the noise floor
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn evaluate laser.safetensors held-out.npy --horizon 20")]
pub struct Evaluate {
    /// A file written by `train`
    model: PathBuf,
    /// True trajectories that it was not trained on
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The steps that rmse_std spans [default: 10]
    #[arg(long, value_name = "N")]
    horizon: Option<usize>,
    /// A folder for results.h5 and report.html
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace existing results
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    settings: Settings,
}

impl Evaluate {
    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        // A name that the model has is a roll-out setting; any other belongs to the protocol.
        let overrides = self.settings.with_flags([("horizon", self.horizon.map(Into::into))])?;
        let trained = self.device.load(&self.model, &Default::default())?;
        let known = settings::to_overrides(&Protocol::for_layout(trained.model.layout()));
        let (rollout, protocol): (settings::Overrides, settings::Overrides) = overrides
            .into_iter()
            .partition(|(name, _)| trained.file.settings.contains_key(name) && !known.contains_key(name));
        let trained = if rollout.is_empty() { trained } else { self.device.load(&self.model, &rollout)? };
        self.out.iter().try_for_each(|folder| check_folder(folder, RESULTS, self.force))?;
        let dataset = self.reading.open_for(&trained, &self.data, true, console)?;
        let is_training_data = trained.file.data_fingerprint == Some(dataset.fingerprint()?);
        let Dataset { loaded: Loaded { data, arrangement, .. }, stream, .. } = dataset;
        let Trained { file, model, .. } = trained;
        let (model, data) = conform_aloud(model, data, console)?;
        let protocol = settings::apply(Protocol::for_layout(data.layout()), &protocol)?;

        console.show(&file.model, Event::Stage("scoring"));
        let (mut results, transient) =
            evaluate(&Registry::default(), (&file.model, &*model), (&data, stream.as_ref()), &protocol)?;
        if is_training_data || file.data_fingerprint == Some(data.fingerprint()) {
            console.warn("this is the data that the model was trained on, so the errors flatter it");
        }
        if transient > 0 {
            console.note(format!("the first {transient} frames of each trajectory count as transient; `--set transient=N` changes that"));
        }
        if let Some(folder) = &self.out {
            results.subjects.insert(OWN_DATA.into(), Subject::of(&data, &arrangement));
            write_results(results.clone(), folder, &self.device.name, console)?;
        }
        let mut object = json!(results.rows[0].seeds[0].metrics);
        for row in &results.rows[1..] {
            object[&row.model] = json!(row.seeds[0].metrics);
        }
        console.result(&results, object)
    }
}
