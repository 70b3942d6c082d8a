use std::path::PathBuf;

use pfnn_learn::Event;
use pfnn_results::Verdict;
use pfnn_workflow::{Evaluation, Trained, read_model_file};
use serde_json::json;

use crate::{
    environment::Environment,
    options::Device,
    outputs::Outputs,
    reading::{Purpose, Reading},
    settings::Settings,
    subject::check_order,
    writing::write_results,
};

/// Score a model on a whole file, beside persistence and the noise floor
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn evaluate laser.safetensors held-out.npy --scored-steps 20")]
pub struct Evaluate {
    /// A file written by `train`
    model: PathBuf,
    /// True trajectories that it was not trained on
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The steps that rmse_std spans [default: 10]
    #[arg(long = "scored-steps", visible_alias = "horizon", value_name = "N")]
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
    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let Environment { console, registry, .. } = environment;
        let inputs = self.data.iter().chain([&self.model]).chain(&self.settings.config);
        let outputs = Outputs::new(self.force, inputs).results(self.out.as_deref());
        outputs.check()?;
        let settings = self.settings.with_flags([("horizon", self.horizon.map(Into::into))])?;
        let backend = self.device.open(environment)?;
        check_order(&self.model, &self.data)?;
        let file = read_model_file(&self.model)?;
        let evaluation = Evaluation::new(settings, &file)?;
        let trained = Trained::restore(file, registry, &evaluation.rollout, &backend)?;
        let dataset = self.reading.open_for(&trained, &self.data, Purpose::Scoring, console)?;

        let _claim = environment.claim(&outputs)?;
        console.show(&trained.file.model, Event::Stage("scoring"));
        let results = evaluation.run(registry, &trained, &dataset, &|progress| console.hear(progress))?;
        if let Some(folder) = &self.out {
            write_results(results.clone(), folder, &self.device.name, console)?;
        }
        let mut object = json!(results.rows[0].seeds[0].metrics);
        for row in &results.rows[1..] {
            object[&row.model] = json!(row.seeds[0].metrics);
        }
        let verdict = Verdict::of(&results.rows[0], &results.rows);
        object["verdict"] = json!({ "has_skill": verdict.forecast.passed, "is_sound": verdict.is_sound() });
        console.result(results.to_text_with_verdict(), object)
    }
}
