use std::path::{Path, PathBuf};

use pfnn_core::{
    Error, Seed,
    settings::{self, Overrides},
};
use pfnn_experiments::{loss_results, warn_of_noisy_beta};
use pfnn_learn::Event;
use pfnn_nn::Context;
use pfnn_results::Results;
use pfnn_workflow::OWN_DATA;
use serde_json::json;

use crate::{
    environment::Environment,
    options::Device,
    outputs::{Claim, Outputs},
    reading::Reading,
    settings::Settings,
    writing::write_results,
};

/// Measure how far a network's training depends on one example: β, its noise floor, the gap and the mixing rate
#[derive(clap::Args)]
#[command(
    after_help = "Example: pfnn stability laser.npy --corruption 0,0.25 --set learning_rate=0.003 --out stability"
)]
pub struct Stability {
    /// Text, npy, npz, HDF5, NetCDF or MAT files
    #[arg(required_unless_present = "losses")]
    data: Vec<PathBuf>,
    /// Any network; --set model.KEY=VALUE changes its settings
    #[arg(long, value_name = "NAME", default_value = "pfnn-plus")]
    model: String,
    /// Shares of the examples that get a wrong target [default: 0]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    corruption: Vec<f64>,
    /// How many times all is measured, for error bars
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// The first of those seeds
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Instead of training: held-out losses (run, record, example) of runs whose sets differ in one example
    #[arg(long, value_name = "FILE", conflicts_with_all = ["data", "model", "corruption", "seeds"])]
    losses: Option<PathBuf>,
    /// The same of runs that differ only in the order of their batches, for the noise floor
    #[arg(long, value_name = "FILE", requires = "losses")]
    floor_losses: Option<PathBuf>,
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

impl Stability {
    fn train(&self, outputs: &Outputs, environment: &Environment) -> anyhow::Result<(Results, Claim)> {
        let Environment { console, registry, .. } = environment;
        let shares = (!self.corruption.is_empty()).then(|| json!(self.corruption));
        let mut overrides = self.settings.with_flags([("corruption", shares)])?;
        let own: Overrides =
            serde_json::from_value(overrides.remove("model").unwrap_or(json!({}))).map_err(|_| {
                Error::Setting("`model` is a table of settings; --model names the network".into())
            })?;
        let design = settings::apply(pfnn_experiments::Stability::default(), &overrides)?;
        design.check()?;
        registry.model(&self.model)?.configure(&own)?;
        let context = Context { backend: self.device.open(environment)?, ..Context::quiet(Seed(self.seed)) };
        let data = self.reading.open_sample(&self.data, console)?.loaded.data;
        let seeds = Vec::from_iter((0..self.seeds).map(|index| self.seed.wrapping_add(index)));

        let claim = environment.claim(outputs)?;
        console.show(&self.model, Event::Stage("training"));
        Ok((design.results(registry, (&self.model, &own), &data, &seeds, &context)?, claim))
    }

    fn read(
        &self,
        losses: &Path,
        outputs: &Outputs,
        environment: &Environment,
    ) -> anyhow::Result<(Results, Claim)> {
        let hear = |progress| environment.console.hear(progress);
        Ok((loss_results(losses, self.floor_losses.as_deref(), &hear)?, environment.claim(outputs)?))
    }

    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let console = environment.console;
        let inputs =
            self.data.iter().chain(&self.losses).chain(&self.floor_losses).chain(&self.settings.config);
        let outputs = Outputs::new(self.force, inputs).results(self.out.as_deref());
        outputs.check()?;
        let (results, _claim) = match &self.losses {
            None => self.train(&outputs, environment)?,
            Some(losses) => self.read(losses, &outputs, environment)?,
        };
        warn_of_noisy_beta(&results, &|progress| console.hear(progress));
        if let Some(folder) = &self.out {
            write_results(results.clone(), folder, &self.device.name, console)?;
        }
        console.result(&results, results.to_json()[OWN_DATA].take())
    }
}
