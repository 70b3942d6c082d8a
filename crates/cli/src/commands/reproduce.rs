use std::path::{Path, PathBuf};

use pfnn_experiments::{Folder, Hardware, Matrix, Placement, Request, Shard, Slurm};
use pfnn_results::{Results, Row, Status};
use serde_json::json;

use crate::{
    console::Console,
    environment::Environment,
    options::{Checkpointing, Device},
    outputs::Outputs,
    settings::Settings,
    writing::write_report,
};

/// Run systems × models from a profile, print the table, and write results.h5 and report.html
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn reproduce --systems lorenz63,ks --models pfnn-plus --seeds 3")]
pub struct Reproduce {
    /// smoke, standard or paper
    #[arg(long, default_value = "standard")]
    profile: String,
    /// Only these systems
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    systems: Vec<String>,
    /// Only these models; the reference rows are always added
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    models: Vec<String>,
    /// How many times each model is trained [default: 1, or 3 in the studies kolmogorov and seeds]
    #[arg(long, value_name = "N")]
    seeds: Option<u64>,
    /// The first of those seeds
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// ablation, budget, ingredients, kolmogorov, seeds, records, reencode, search, measured, equations, diagnosis, tipping, jacobian, transport or stability
    #[arg(long, value_name = "NAME")]
    study: Option<String>,
    /// Take at most N training steps, with the full-size models on tiny data, to see that the cells run
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: Option<u64>,
    /// Threads for each cell [default: 1 unless there are few trainings, or --cpus]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    cell_threads: Option<u16>,
    /// List the cells with their estimated time, disk space and GPU memory, and write nothing
    #[arg(long, group = "part")]
    dry_run: bool,
    /// The folder to write, or to go on from [default: results/PROFILE, then -STUDY, and -limited with --max-steps]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace results that `reproduce` did not write
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    checkpointing: Checkpointing,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    cluster: Cluster,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
#[command(next_help_heading = "On a cluster")]
struct Cluster {
    /// Only simulate the data
    #[arg(long, group = "part")]
    prepare: bool,
    /// Run only share I of N, counted from 1
    #[arg(long, value_name = "I/N", group = "part")]
    shard: Option<Shard>,
    /// Make that a share of only the cells that use the `device`, or of those that need just the `cpu`
    #[arg(long, value_name = "KIND", requires = "shard")]
    cells: Option<Hardware>,
    /// Only gather the finished cells into the results and the report
    #[arg(long, group = "part")]
    merge: bool,
    /// Submit those three steps to Slurm
    #[arg(long, group = "part")]
    slurm: bool,
    /// Slurm's partition; with --gpus, only that of the cells that use them
    #[arg(long, value_name = "NAME", requires = "slurm")]
    partition: Option<String>,
    /// The partition of the jobs that use no GPU
    #[arg(long, value_name = "NAME", requires = "slurm")]
    cpu_partition: Option<String>,
    /// Each job's time limit, such as 12:00:00
    #[arg(long, value_name = "LIMIT", requires = "slurm")]
    time: Option<String>,
    /// 1 gives a GPU to each shard that trains a network; goes with --device
    #[arg(long, value_name = "N", default_value_t = 0, requires = "slurm")]
    gpus: u16,
    /// The pfnn command that is built for the GPU, for only those shards [default: this one]
    #[arg(long, value_name = "PATH", requires = "slurm")]
    gpu_program: Option<PathBuf>,
    /// Cores for each job
    #[arg(long, value_name = "N", default_value_t = 1, requires = "slurm", value_parser = clap::value_parser!(u16).range(1..=4096))]
    cpus: u16,
    /// Shards in the job array [default: one for each training]
    #[arg(long, value_name = "N", requires = "slurm")]
    shards: Option<usize>,
    /// The most shards of an array that run at once
    #[arg(long, value_name = "N", requires = "slurm")]
    max_running: Option<usize>,
    /// A further argument of sbatch, as in --sbatch=--mem=32G
    #[arg(long, value_name = "ARGUMENT", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// The same for only the array that trains the networks
    #[arg(long, value_name = "ARGUMENT", requires = "slurm", allow_hyphen_values = true)]
    sbatch_cells: Vec<String>,
    /// Wait until the last job has ended
    #[arg(long, requires = "slurm")]
    wait: bool,
}

impl Cluster {
    fn wishes(&self) -> (Slurm, Placement) {
        let Self { gpus, cpus, shards, wait, .. } = *self;
        let partition = self.partition.clone();
        let slurm = Slurm {
            partition,
            time: self.time.clone(),
            gpus,
            cpus,
            shards,
            extra: self.sbatch.clone(),
            wait,
        };
        let mut placement = Placement::default();
        placement.cpu_partition = self.cpu_partition.clone();
        placement.max_running = self.max_running;
        placement.cells_extra = self.sbatch_cells.clone();
        placement.gpu_program = self.gpu_program.clone();
        (slurm, placement)
    }

    fn submit(&self, matrix: &Matrix, folder: &Folder, console: &Console) -> anyhow::Result<()> {
        let (slurm, placement) = self.wishes();
        let reserved = slurm.gpus_reserved(&matrix.request().device);
        if reserved < slurm.gpus {
            console.warn(format!("a shard uses one GPU, so each reserves {reserved}, not {}", slurm.gpus));
        }
        let jobs = slurm.submit_placed(&std::env::current_exe()?, matrix, folder, &placement)?;
        let cpu_cells =
            jobs.cpu_cells.as_ref().map_or(String::new(), |id| format!(", {id} (cells without a GPU)"));
        let text = format!(
            "jobs {} (data), {} ({} shards){cpu_cells} and {} (merge); the results and logs go to {}",
            jobs.data,
            jobs.cells,
            jobs.shards,
            jobs.merge,
            folder.path().display()
        );
        console.result(text, serde_json::to_value(&jobs)?)
    }
}

/// Fails if any of `rows` failed or is pending.
fn check_complete(rows: &[Row]) -> anyhow::Result<()> {
    let count = |status| rows.iter().filter(|row| row.status == status).count();
    let (failed, pending, all) = (count(Status::Failed), count(Status::Pending), rows.len());
    anyhow::ensure!(
        failed == 0,
        "{failed} of {all} rows failed; the table says why, and the same command retries them"
    );
    anyhow::ensure!(
        pending == 0,
        "{pending} of {all} rows are pending; run the shards that are missing, or merge with the flags that they had"
    );
    Ok(())
}

impl Reproduce {
    fn folder(&self) -> PathBuf {
        // A trial must not replace the cells of a real run.
        let parts = [Some(&*self.profile), self.study.as_deref(), self.max_steps.map(|_| "limited")];
        self.out.clone().unwrap_or_else(|| {
            Path::new("results").join(Vec::from_iter(parts.into_iter().flatten()).join("-"))
        })
    }

    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let Environment { console, registry, .. } = environment;
        let path = self.folder();
        let cluster = self.cluster;
        let seeds = self.seeds.unwrap_or_else(|| Request::usual_seeds(self.study.as_deref()));
        let request = Request {
            profile: self.profile,
            study: self.study,
            changes: self.settings.layers()?,
            systems: self.systems,
            models: self.models,
            seed: self.seed,
            seeds,
            device: self.device.name.clone(),
            max_steps: self.max_steps,
            cell_threads: self.cell_threads.or((cluster.cpus > 1).then_some(cluster.cpus)),
            checkpoint_interval: self.checkpointing.interval()?,
        };
        let news = |label: &str, event| console.show(label, event);
        let matrix = Matrix::new(registry, request)?.cancelled_by(environment.cancel());
        if cluster.slurm {
            let (slurm, placement) = cluster.wishes();
            slurm.check(&matrix, &placement)?;
        } else if !(cluster.prepare || cluster.merge || cluster.shard.is_some()) {
            self.device.open(environment)?;
        }
        if self.dry_run {
            let estimates = matrix.estimate(&news)?;
            return console.result(&estimates, serde_json::to_value(&estimates)?);
        }
        if !Folder::exists(&path) {
            anyhow::ensure!(!cluster.merge, "{}: no experiment has run there", path.display());
        }
        // Results from elsewhere are not ours to replace. Runs in one folder are kept apart by its own locks.
        let may_replace = self.force || Folder::exists(&path);
        Outputs::new(may_replace, &self.settings.config).results(Some(&path)).check_shared()?;
        let waiting =
            || console.warn(format!("another run is using {}; waiting for it to end", path.display()));
        let is_part = cluster.slurm || cluster.prepare || cluster.merge || cluster.shard.is_some();
        let folder = if is_part { Folder::share(&path, &waiting) } else { Folder::own(&path, &waiting) }?;

        if cluster.slurm {
            return cluster.submit(&matrix, &folder, console);
        }
        environment.interrupts.defer()?;
        if cluster.prepare {
            matrix.prepare(&folder, &news)?;
            return console.result(
                format!("the data is in {}", path.display()),
                json!({ "out": path.display().to_string() }),
            );
        }
        if let Some(shard) = cluster.shard {
            let shard = cluster.cells.map_or(shard, |hardware| shard.only(hardware));
            let cells = Results::new(matrix.run_shard(&folder, shard, &news)?);
            let notes =
                cells.rows.iter().filter_map(|row| Some(format!("\n{}: {}", row.system, row.excuse()?)));
            let text = format!("shard {shard} has {} cells{}", cells.rows.len(), String::from_iter(notes));
            console.result(text, json!({ "shard": shard.to_string(), "cells": cells.rows.len() }))?;
            return check_complete(&cells.rows);
        }
        let results = if cluster.merge { matrix.merge(&folder) } else { matrix.run(&folder, &news) }?;
        console.note(format!("wrote {}", folder.results_path().display()));
        write_report(&results, &path, console)?;
        console.result(&results, results.to_json())?;
        check_complete(&results.rows)
    }
}
