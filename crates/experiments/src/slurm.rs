//! An experiment as three Slurm jobs: the data, an array of shards, and the merge.

use std::{path::Path, process::Command};

use pfnn_core::{Error, Result, settings};
use serde::Serialize;

use crate::{Folder, Matrix, shell_line};

/// Slurm's default `MaxArraySize` allows indices up to this.
const LARGEST_ARRAY: usize = 1000;
const LOGS: &str = "logs";

/// What each job asks Slurm for. What is `None` is left to the cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Slurm {
    /// The partition.
    pub partition: Option<String>,
    /// The time limit, in any form that `sbatch` takes.
    pub time: Option<String>,
    /// GPUs for each task of the array.
    pub gpus: u16,
    /// Cores for each job.
    pub cpus: u16,
    /// Tasks in the array; by default one for each training.
    pub shards: Option<usize>,
    /// Further arguments of `sbatch`, such as `--mem=32G`.
    pub extra: Vec<String>,
    /// Whether to return only when the last job has ended, and fail if it does.
    pub wait: bool,
}

impl Default for Slurm {
    fn default() -> Self {
        Self { partition: None, time: None, gpus: 0, cpus: 1, shards: None, extra: Vec::new(), wait: false }
    }
}

/// The ids of the submitted jobs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Submission {
    /// The job that simulates.
    pub data: String,
    /// The array that trains and scores.
    pub cells: String,
    /// Its size.
    pub shards: usize,
    /// The job that writes the results and the report.
    pub merge: String,
}

impl Slurm {
    /// Submits `matrix`. `program` is the `pfnn` command, which the nodes must find at that path, as they must
    /// the `folder`.
    pub fn submit(&self, program: &Path, matrix: &Matrix, folder: &Folder) -> Result<Submission> {
        let shards = self.shards.unwrap_or(LARGEST_ARRAY).min(matrix.job_count());
        settings::within("shards", shards, 1..=1_000_000)?;
        if (self.gpus > 0) == (matrix.request().device == "cpu") {
            return Err(Error::Setting("option `gpus` and option `device = cuda` go together".into()));
        }
        let logs = folder.path().join(LOGS);
        std::fs::create_dir_all(&logs).map_err(|error| Error::file(&logs, error))?;
        let program = program.to_str().ok_or_else(|| Error::file(program, "the path is not Unicode"))?;
        let (arguments, threads) = (matrix.request().arguments(), self.cpus.to_string());
        let seconds = matrix.request().checkpoint_interval.as_secs_f64().to_string();
        let own = ["--out", ".", "--threads", &threads, "--checkpoint-every", &seconds];
        let command =
            shell_line([program].into_iter().chain(arguments.iter().map(String::as_str)).chain(own));
        let submit = |name, stage: &str, flags: &[String]| {
            self.sbatch(name, &format!("{command} {stage}"), flags, folder)
        };

        let data = submit("data", "--prepare", &[])?;
        // `afterany`, since a shard makes data that is missing, and the merge records a shard that died.
        let mut flags = vec![format!("--dependency=afterany:{data}"), format!("--array=1-{shards}")];
        flags.extend((self.gpus > 0).then(|| format!("--gres=gpu:{}", self.gpus)));
        let cells = submit("cells", &format!("--shard $SLURM_ARRAY_TASK_ID/{shards}"), &flags)?;
        let mut flags = vec![format!("--dependency=afterany:{cells}")];
        flags.extend(self.wait.then(|| "--wait".into()));
        Ok(Submission { merge: submit("merge", "--merge", &flags)?, data, cells, shards })
    }

    /// The job's id.
    fn sbatch(&self, name: &str, script: &str, flags: &[String], folder: &Folder) -> Result<String> {
        let wishes = [("partition", &self.partition), ("time", &self.time)];
        let output = Command::new("sbatch")
            .current_dir(folder.path())
            .args([
                "--parsable",
                &format!("--job-name=pfnn-{name}"),
                &format!("--output={LOGS}/{name}-%j.log"),
            ])
            .arg(format!("--cpus-per-task={}", self.cpus))
            .args(
                wishes.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?))),
            )
            .args(flags.iter().chain(&self.extra))
            .args(["--wrap", script])
            .output()
            .map_err(|error| {
                Error::Device(format!("cannot run sbatch ({error}); is this a Slurm cluster?"))
            })?;
        let [said, complaint] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        // `--parsable` prints the id, and after a semicolon the cluster.
        match (said.trim().split(';').next().unwrap_or_default(), output.status.success()) {
            ("", _) => Err(Error::Device(format!("Slurm refused the {name} job: {}", complaint.trim()))),
            (id, true) => Ok(id.into()),
            (id, false) => Err(Error::Device(format!(
                "the {name} job failed; see {}",
                folder.path().join(LOGS).join(format!("{name}-{id}.log")).display()
            ))),
        }
    }
}
