use std::path::PathBuf;

use pfnn_core::Seed;
use pfnn_io::Loaded;
use pfnn_nn::Context;
use pfnn_results::{Row, Subject};
use pfnn_workflow::{Comparing, OWN_DATA, Trained};
use serde_json::json;

use crate::{
    environment::Environment,
    options::Device,
    outputs::Outputs,
    reading::{Angles, Reading},
    settings::Settings,
    writing::write_results,
};

/// Train several models on the same data, rank them on its held-out end, and say which to use
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn compare laser.npy --out models --set lstm.width=64")]
pub struct Compare {
    /// Text, npy, npz, HDF5, NetCDF or MAT files
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// A folder for the models, results.h5 and report.html
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The models to compare [default: all but pfnn-latent]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    models: Vec<String>,
    /// The steps that the ranked error spans
    #[arg(long = "scored-steps", visible_alias = "horizon", value_name = "N", default_value_t = Comparing::default().horizon)]
    horizon: usize,
    /// The share of the data, from its end, that the models are ranked on
    #[arg(long, value_name = "SHARE", default_value_t = Comparing::default().held_out)]
    held_out: f64,
    /// Training steps of each network
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Frames that make a state [default: chosen from the data]
    #[arg(long, value_name = "Q")]
    delays: Option<usize>,
    /// The seed of the weights and the batches
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Replace existing files
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    angles: Angles,
    #[command(flatten)]
    settings: Settings,
}

impl Compare {
    pub fn run(mut self, environment: &Environment) -> anyhow::Result<()> {
        self.reading.keep(&self.angles);
        let Environment { console, registry, .. } = environment;
        let flags = [("steps", self.steps.map(Into::into)), ("delays", self.delays.map(Into::into))];
        let settings = self.settings.with_flags(flags)?;
        let comparing =
            Comparing { models: self.models, settings, held_out: self.held_out, horizon: self.horizon };
        let file_of = |model: &str| format!("{model}.safetensors");
        let path_of = |model: &str| self.out.join(file_of(model));
        let files = comparing.plan(registry)?.into_iter().map(|learning| file_of(&learning.model));
        let inputs = self.data.iter().chain(&self.settings.config);
        let outputs = Outputs::new(self.force, inputs).in_folder(&self.out, files).results(Some(&self.out));
        outputs.check()?;
        let context = Context { backend: self.device.open(environment)?, ..Context::quiet(Seed(self.seed)) };
        let mut dataset = self.reading.open_sample(&self.data, console)?;
        self.angles.mark(&mut dataset)?;
        let Loaded { data, arrangement, .. } = dataset.loaded;

        let _claim = environment.claim(&outputs)?;
        let mut keep = |model: &str, trained: &mut Trained| {
            trained.remember_source(&arrangement);
            trained.save(&path_of(model))
        };
        let comparison = comparing.run(
            registry,
            &data,
            &context,
            &|model, event| console.show(model, event),
            &mut keep,
        )?;
        let mut results = comparison.results.clone();
        results.subjects.insert(OWN_DATA.into(), Subject::of(&data, &arrangement));
        write_results(results, &self.out, &self.device.name, console)?;

        let best = comparison.best.as_ref().map(|model| path_of(model).display().to_string());
        let place = comparison.best.as_ref().zip(best.as_ref()).map_or(String::new(), |(model, path)| {
            format!("It is in {path}. `pfnn train --model {model}` fits it to the held-out part too.")
        });
        let row = |row: &Row| json!({ "model": row.model, "status": row.status.to_string(), "reason": row.reason, "metrics": row.seeds[0].metrics });
        let ranking = Vec::from_iter(comparison.results.rows.iter().map(row));
        let object =
            json!({ "best": comparison.best, "file": best, "advice": comparison.advice, "ranking": ranking });
        console.result(format!("{comparison}{place}"), object)
    }
}
