use std::path::{Path, PathBuf};

use pfnn_core::{Error, Result, Seed, settings};
use pfnn_eval::Observables;
use pfnn_learn::Event;
use pfnn_results::significant;
use pfnn_transport::{Method, Target};
use pfnn_workflow::{TargetTable, transport_failure};
use serde_json::json;

use crate::{
    console::Console, environment::Environment, outputs::Outputs, reading::Reading, settings::Settings,
};

/// Find a map from a normal distribution to a density, by SCONE, and draw new samples with it
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn transport lorenz.h5 --observables x,z --out samples")]
pub struct Transport {
    #[command(flatten)]
    source: Source,
    /// One or two variables of the trajectories, or numbers from 0 of values in a frame
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "target")]
    observables: Vec<String>,
    /// The mixture's means: one or two for each weight
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true, requires = "weights")]
    means: Vec<f64>,
    /// Its standard deviations, as many [default: all 1]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "weights")]
    deviations: Vec<f64>,
    /// inverse, forward, svgd, svgd-scaled or parametric [default: inverse]
    #[arg(long, value_name = "NAME")]
    method: Option<Method>,
    /// How many samples to draw
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=100_000_000))]
    samples: u32,
    /// Their seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// A folder for map.csv and samples.csv
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace existing files
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Source {
    /// A named target such as benchmark or banana, or a file of trajectories
    target: Option<String>,
    /// The weights of a Gaussian mixture
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "means")]
    weights: Vec<f64>,
    /// A table with the columns x, score; or x, y, score_x, score_y
    #[arg(long, value_name = "FILE")]
    scores: Option<PathBuf>,
    /// A table with the columns x, log density; or x, y, log density
    #[arg(long, value_name = "FILE")]
    log_density: Option<PathBuf>,
}

impl Transport {
    /// The target, and the names of its coordinates if it has any.
    fn target(&self, console: &Console) -> Result<(Target, Vec<String>)> {
        let target = match &self.source {
            Source { scores: Some(path), .. } => TargetTable::Scores.read(path),
            Source { log_density: Some(path), .. } => TargetTable::LogDensity.read(path),
            Source { target: Some(name), .. } if Path::new(name).extension().is_none() => {
                let stray = Error::Setting("--observables needs a file of trajectories".into());
                Target::named(name)
                    .and_then(|target| if self.observables.is_empty() { Ok(target) } else { Err(stray) })
            }
            Source { target: Some(path), .. } => {
                let data = self.reading.open_sample(&[path.into()], console)?.loaded.data;
                let found = Observables::of(&data, &self.observables)?;
                let target = Target::from_samples(found.names.len(), &found.samples)?;
                console.note(format!(
                    "read as trajectories: {} samples of {}, after a transient of {} frames",
                    found.samples.len() / found.names.len(),
                    found.names.join(",").escape_debug(),
                    found.transient
                ));
                return Ok((target, found.names));
            }
            Source { weights, .. } if self.deviations.is_empty() => {
                Target::mixture(weights, &self.means, &vec![1.0; self.means.len()])
            }
            Source { weights, .. } => Target::mixture(weights, &self.means, &self.deviations),
        }?;
        let names = ["x", "y"].into_iter().take(target.dimension()).map(String::from).collect();
        Ok((target, names))
    }

    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        const FILES: [&str; 2] = ["map.csv", "samples.csv"];
        let console = environment.console;
        let Source { target, scores, log_density, .. } = &self.source;
        let tables = scores.iter().chain(log_density).chain(&self.settings.config).cloned();
        let outputs = Outputs::new(self.force, tables.chain(target.iter().map(PathBuf::from)));
        let outputs = outputs.in_folder(&self.out, FILES);
        outputs.check()?;
        let overrides = self.settings.with_flags([("method", self.method.map(|method| json!(method)))])?;
        let transport = settings::apply(pfnn_transport::Transport::default(), &overrides)?;
        let (target, names) = self.target(console)?;

        let _claim = environment.claim(&outputs)?;
        console.show("transport", Event::Stage("solving"));
        let solution = transport.run(&target)?;
        environment.cancel().check()?;
        if let Some(failure) = transport_failure(&solution) {
            anyhow::bail!(failure);
        }
        let ks = significant(solution.accuracy.ks, 2);
        let steps = solution.steps;

        let sources = (1..=names.len()).map(|axis| format!("source_{axis}"));
        let [map, samples] = FILES.map(|name| self.out.join(name));
        let table = solution.table(if names.len() == 1 { 801 } else { 81 })?;
        pfnn_io::write_table(&map, &Vec::from_iter(sources.chain(names.clone())), table)?;
        pfnn_io::write_table(&samples, &names, solution.sample(self.samples as usize, Seed(self.seed))?)?;
        let smoothing = solution
            .accuracy
            .sample_ks
            .map_or(String::new(), |ks| format!(", and {} from the data", significant(ks, 2)));
        if solution.accuracy.sample_ks.is_some_and(|ks| ks > 0.05) {
            console.warn("the estimated density is far smoother than the data, so the new samples are too");
        }
        console.result(
            format!(
                "converged in {steps} steps: KS distance {ks} from the target{smoothing}\nwrote {} and {}",
                map.display(),
                samples.display()
            ),
            json!({
                "method": transport.method,
                "steps": steps,
                "seconds": solution.seconds,
                "accuracy": solution.accuracy,
                "trace": solution.trace,
                "out": self.out.display().to_string(),
            }),
        )
    }
}
