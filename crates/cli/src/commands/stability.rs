use std::path::{Path, PathBuf};

use pfnn_core::{
    Error, Result, Seed,
    settings::{self, Overrides},
};
use pfnn_experiments::{Event, OWN_DATA, Registry, loss_scores};
use pfnn_io::Array;
use pfnn_nn::Context;
use pfnn_results::{Results, Row};
use pfnn_stats::LossSeries;
use serde_json::json;

use crate::{
    console::Console,
    options::{Device, Settings},
    output::{RESULTS, check_folder, write_results},
    reading::Reading,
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

/// Fewer records than this rise by chance too often.
const LEAST_RECORDS: usize = 8;

/// `table` without its first columns as long as they only rise: those count epochs or steps, and are no losses.
fn without_counters(table: Array, console: &Console) -> Array {
    let [records @ LEAST_RECORDS..=usize::MAX, width] = table.shape[..] else { return table };
    let rises = |&column: &usize| table.values[column..].iter().step_by(width).is_sorted_by(|a, b| a < b);
    let counters = (0..width.saturating_sub(1)).take_while(rises).count();
    if counters == 0 {
        return table;
    }
    console
        .note(format!("the first {counters} of {width} columns only rise, so they are not read as losses"));
    let values = table.values.chunks_exact(width).flat_map(|row| &row[counters..]).copied().collect();
    Array { shape: vec![records, width - counters], values }
}

/// Fewer axes are one run: (record) or (record, example).
fn read_losses(path: &Path, console: &Console) -> Result<Vec<LossSeries>> {
    let array = without_counters(pfnn_io::read_array(path)?, console);
    let runs = match array.shape[..] {
        [records] | [records, 1] => Ok((records, 1)),
        [records, examples] | [_, records, examples] => Ok((records, examples)),
        _ => Err(Error::shape("losses", "(run, record, example)", format!("{:?}", array.shape))),
    };
    let split = |(records, examples): (usize, usize)| {
        array
            .values
            .chunks((records * examples).max(1))
            .map(|run| LossSeries::new(run.to_vec(), examples))
            .collect()
    };
    runs.and_then(split).map_err(|error| Error::file(path, error))
}

impl Stability {
    fn train(&self, console: &Console) -> Result<Results> {
        let shares = (!self.corruption.is_empty()).then(|| json!(self.corruption));
        let mut overrides = self.settings.with_flags([("corruption", shares)])?;
        let own: Overrides =
            serde_json::from_value(overrides.remove("model").unwrap_or(json!({}))).map_err(|_| {
                Error::Setting("`model` is a table of settings; --model names the network".into())
            })?;
        let (design, registry) =
            (settings::apply(pfnn_experiments::Stability::default(), &overrides)?, Registry::default());
        design.check()?;
        registry.model(&self.model)?.configure(&own)?;
        let context = Context { backend: self.device.open()?, ..Context::quiet(Seed(self.seed)) };
        let data = self.reading.open_sample(&self.data, console)?.data;
        let seeds = Vec::from_iter((0..self.seeds).map(|index| self.seed.wrapping_add(index)));
        console.show(&self.model, Event::Stage("training"));
        design.results(&registry, (&self.model, &own), &data, &seeds, &context)
    }

    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        self.out.iter().try_for_each(|folder| check_folder(folder, RESULTS, self.force))?;
        let results = match &self.losses {
            None => self.train(console)?,
            Some(path) => {
                let read = |path| read_losses(path, console);
                let repeats = self.floor_losses.as_deref().map(read).transpose()?.unwrap_or_default();
                Results::new(vec![Row::done(OWN_DATA, "losses", loss_scores(&read(path)?, &repeats)?)])
            }
        };
        for row in
            results.rows.iter().filter(|row| row.metric("beta").mean < 2.0 * row.metric("beta_floor").mean)
        {
            console.warn(format!(
                "{}: β is less than twice its floor, so it mostly measures the noise of training",
                row.model
            ));
        }
        self.out
            .iter()
            .try_for_each(|folder| write_results(results.clone(), folder, &self.device.name, console))?;
        console.result(&results, results.to_json()[OWN_DATA].take())
    }
}
