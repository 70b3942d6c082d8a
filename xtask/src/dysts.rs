//! Gilpin's benchmark of 131 chaotic systems (NeurIPS 2021): learn from 1,000 frames, and forecast the next 200.

use std::{collections::BTreeMap, fs::File, io::BufReader, path::PathBuf, process::Command};

use anyhow::{Context, ensure};
use cpu_time::ThreadTime;
use pfnn::{Data, Layout, Trajectories};
use pfnn_results::{Table, significant};
use rayon::prelude::*;
use serde_json::Value;

const PACKAGE: &str = "dysts==0.1";
const WHEEL: &str = "dysts-0.1-py3-none-any.whl";
const PAST: usize = 1000;
const FUTURE: usize = 200;
/// The highest sMAPE that there is, which a failed run gets.
const FAILED: f64 = 200.0;

/// Gilpin's 131 chaotic systems, which pip downloads to target/dysts
#[derive(clap::Args)]
pub struct Dysts {
    /// The sets to score on. Choose any settings on those that begin with train_
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "test_multivariate,test_univariate",
        value_parser = ["test_multivariate", "test_univariate", "train_multivariate", "train_univariate"],
    )]
    sets: Vec<String>,
    /// The model, as for `pfnn train`
    #[arg(long, default_value = "auto")]
    model: String,
    /// Take only every N-th system
    #[arg(long, value_name = "N", default_value = "1")]
    every: std::num::NonZeroUsize,
}

/// How one system went.
struct Outcome {
    smape: f64,
    cpu_seconds: f64,
    /// The model that forecast, unless the run failed.
    model: Option<String>,
}

fn download() -> anyhow::Result<PathBuf> {
    let folder = crate::repository().join("target/dysts");
    if !folder.join(WHEEL).exists() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", PACKAGE, "--dest"]);
        let status = pip.arg(&folder).status().context("the download needs python3 with pip")?;
        ensure!(status.success(), "pip could not download {PACKAGE}");
    }
    Ok(folder.join(WHEEL))
}

/// The orbit of each system of a set.
fn read(set: &str) -> anyhow::Result<Vec<(String, Trajectories)>> {
    let mut wheel = zip::ZipArchive::new(File::open(download()?)?)?;
    let file = wheel.by_name(&format!("dysts/data/{set}__pts_per_period_100__periods_12.json"))?;
    let systems: BTreeMap<String, Value> = serde_json::from_reader(BufReader::new(file))?;
    let orbit = |(name, system): (String, Value)| {
        let frames = system["values"].as_array().with_context(|| format!("{name} has no values"))?;
        let numbers = frames
            .iter()
            .flat_map(|frame| frame.as_array().map_or(std::slice::from_ref(frame), Vec::as_slice));
        let values = Vec::from_iter(numbers.filter_map(Value::as_f64));
        ensure!(frames.len() == PAST + FUTURE, "{name} has {} frames", frames.len());
        Ok((
            name,
            Trajectories::new(Layout::unnamed(vec![], values.len() / frames.len()), vec![values], None)?,
        ))
    };
    systems.into_iter().map(orbit).collect()
}

/// The symmetric mean absolute percentage error, from 0 to 200.
fn smape(forecast: &[f64], truth: &[f64]) -> f64 {
    let share = |(a, b): (&f64, &f64)| if a == b { 0.0 } else { (a - b).abs() / (a.abs() + b.abs()) };
    FAILED * forecast.iter().zip(truth).map(share).sum::<f64>() / truth.len() as f64
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

impl Dysts {
    /// The sMAPE, and the kind of the model.
    fn forecast(&self, orbit: &Trajectories) -> pfnn::Result<(f64, String)> {
        let (past, future) = orbit.split_at(PAST);
        let past = Data::try_from(past)?;
        let model = pfnn::train(&past, &self.model)?;
        let forecast = model.forecast(&past, FUTURE)?;
        Ok((smape(&forecast.members()[0].series()[0], &future.series()[0]), model.name().into()))
    }

    /// Works on one thread of its own, whose CPU time is then that of the system.
    fn score(&self, name: &str, orbit: &Trajectories) -> anyhow::Result<Outcome> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        let work = || {
            let clock = ThreadTime::now();
            (self.forecast(orbit), clock.elapsed().as_secs_f64())
        };
        // Waiting on a plain thread, this worker takes on no further system meanwhile.
        let ended = std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join());
        let (result, cpu_seconds) = ended.ok().with_context(|| format!("the work on {name} panicked"))?;
        match &result {
            Ok((smape, model)) => {
                eprintln!("{name}: {} by `{model}`, in {cpu_seconds:.1} s", significant(*smape, 3))
            }
            Err(error) => eprintln!("{name}: failed: {error}"),
        }
        let smape = result.as_ref().map_or(FAILED, |&(smape, _)| smape);
        Ok(Outcome { smape, cpu_seconds, model: result.ok().map(|(_, model)| model) })
    }

    pub fn run(self) -> anyhow::Result<()> {
        if self.model != pfnn::Learning::AUTO {
            pfnn::Registry::default().model(&self.model)?;
        }
        let mut table = Table::new(["Set", "Systems", "Median sMAPE", "Median CPU-s", "Models"]);
        for set in &self.sets {
            let systems = read(set)?.into_iter().step_by(self.every.get()).par_bridge();
            let outcomes =
                systems.map(|(name, orbit)| self.score(&name, &orbit)).collect::<anyhow::Result<Vec<_>>>()?;
            ensure!(!outcomes.is_empty(), "{set} is empty");
            let mut counts = BTreeMap::new();
            for outcome in &outcomes {
                *counts
                    .entry(outcome.model.as_ref().map_or("failed".into(), |model| format!("`{model}`")))
                    .or_insert(0) += 1;
            }
            let cells = [
                outcomes.len().to_string(),
                significant(median(outcomes.iter().map(|outcome| outcome.smape)), 3),
                significant(median(outcomes.iter().map(|outcome| outcome.cpu_seconds)), 2),
                Vec::from_iter(counts.iter().map(|(model, count)| format!("{model} {count}"))).join(", "),
            ];
            table.push(format!("`{set}`"), cells);
        }
        println!("{table}");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn smape_runs_from_0_to_200() {
        assert_eq!(super::smape(&[0.0, 3.0], &[0.0, 3.0]), 0.0);
        assert_eq!(super::smape(&[1.0, 3.0], &[-2.0, 1.0]), 150.0);
    }
}
