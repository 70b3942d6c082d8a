//! An experiment as Slurm jobs: the data, arrays of shards, and the merge.

mod plan;

use std::{path::Path, process::Command};

use pfnn_core::{Error, Result};
use pfnn_nn::Backend;
use serde::Serialize;

use self::plan::PlannedJob;
pub use self::plan::{Placement, Slurm};
use crate::{Folder, Matrix, shell_line};

const LOGS: &str = "logs";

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
    /// If that array has GPUs, the one for the cells that need none.
    pub cpu_cells: Option<String>,
    /// The job that writes the results and the report.
    pub merge: String,
}

impl Slurm {
    /// Submits `matrix`. `program` is the `pfnn` command, which the nodes must find at that path, as they must
    /// the `folder`. If Slurm refuses a job, those before it are cancelled.
    pub fn submit(&self, program: &Path, matrix: &Matrix, folder: &Folder) -> Result<Submission> {
        self.submit_placed(program, matrix, folder, &Placement::default())
    }

    /// Fails if `matrix` could not be submitted, or would fail on every node because of its device.
    pub fn check(&self, matrix: &Matrix, placement: &Placement) -> Result<()> {
        let device = &matrix.request().device;
        match &placement.gpu_program {
            Some(program) => {
                if !program.is_file() {
                    return Err(Error::file(
                        program,
                        "option `gpu_program` needs the file of a `pfnn` command",
                    ));
                }
                Backend::check_spelling(device)?;
            }
            // The nodes run this same build, but the machine that submits need not have the device.
            None => Backend::check_name(device)?,
        }
        self.plan(matrix, placement).map(drop)
    }

    /// [`Self::submit`], with some jobs placed or limited apart from the others.
    pub fn submit_placed(
        &self,
        program: &Path,
        matrix: &Matrix,
        folder: &Folder,
        placement: &Placement,
    ) -> Result<Submission> {
        self.check(matrix, placement)?;
        let plan = self.plan(matrix, placement)?;
        let logs = folder.path().join(LOGS);
        std::fs::create_dir_all(&logs).map_err(|error| Error::file(&logs, error))?;
        // The jobs start in the folder.
        let gpu_program = placement.gpu_program.as_deref().unwrap_or(program);
        let gpu_program =
            std::path::absolute(gpu_program).map_err(|error| Error::file(gpu_program, error))?;
        let mut queue = Queue {
            command: self.command(program, matrix)?,
            gpu_command: self.command(&gpu_program, matrix)?,
            folder: folder.path(),
            ids: Vec::new(),
        };

        let data = queue.submit(&plan.data, &[])?;
        let mut arrays = Vec::new();
        for array in &plan.arrays {
            arrays.push(queue.submit(array, std::slice::from_ref(&data))?);
        }
        let merge = queue.submit(&plan.merge, &arrays)?;
        let cpu_cells = arrays.get(1).cloned();
        Ok(Submission { data, cells: arrays.swap_remove(0), shards: plan.arrays[0].tasks, cpu_cells, merge })
    }

    /// What every job runs, before the flags of its own part.
    fn command(&self, program: &Path, matrix: &Matrix) -> Result<String> {
        let program = program.to_str().ok_or_else(|| Error::file(program, "the path is not Unicode"))?;
        let arguments = matrix.request().arguments();
        let threads = self.cpus.to_string();
        let seconds = matrix.request().checkpoint_interval.as_secs_f64().to_string();
        let own = ["--out", ".", "--threads", &threads, "--checkpoint-every", &seconds];
        Ok(shell_line([program].into_iter().chain(arguments.iter().map(String::as_str)).chain(own)))
    }
}

/// The jobs of one experiment, as they are submitted.
struct Queue<'a> {
    command: String,
    /// That of the jobs with a GPU.
    gpu_command: String,
    folder: &'a Path,
    ids: Vec<String>,
}

impl Queue<'_> {
    /// Submits `job` to run `after` some others, and returns its id.
    fn submit(&mut self, job: &PlannedJob, after: &[String]) -> Result<String> {
        let name = job.name;
        let command = if job.has_gpu { &self.gpu_command } else { &self.command };
        // `afterany`, since a shard makes data that is missing, and the merge records a shard that died.
        let dependency = (!after.is_empty()).then(|| format!("--dependency=afterany:{}", after.join(":")));
        let output = Command::new("sbatch")
            .current_dir(self.folder)
            .args([
                "--parsable",
                &format!("--job-name=pfnn-{name}"),
                &format!("--output={LOGS}/{name}-%j.log"),
            ])
            .args(dependency)
            .args(&job.flags)
            .args(["--wrap", &format!("{command} {}", job.part)])
            .output()
            .map_err(|error| {
                self.abandon(format!("cannot run sbatch ({error}); is this a Slurm cluster?"))
            })?;
        // `--parsable` prints the id, and after a semicolon the cluster.
        let said = String::from_utf8_lossy(&output.stdout);
        let id = said.trim().split(';').next().unwrap_or_default();
        if id.is_empty() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(self.abandon(format!("Slurm refused the {name} job: {}", complaint.trim())));
        }
        if !output.status.success() {
            let log = self.folder.join(LOGS).join(format!("{name}-{id}.log"));
            return Err(Error::Device(format!("the {name} job failed; see {}", log.display())));
        }
        self.ids.push(id.into());
        Ok(id.into())
    }

    /// Cancels the jobs so far, and adds to the `cause` what became of them.
    fn abandon(&self, cause: String) -> Error {
        if self.ids.is_empty() {
            return Error::Device(cause);
        }
        let ids = self.ids.join(" ");
        let cancelled =
            Command::new("scancel").args(&self.ids).output().is_ok_and(|output| output.status.success());
        Error::Device(match cancelled {
            true => format!("{cause}; the jobs before it ({ids}) are cancelled"),
            false => format!("{cause}; the jobs before it are still queued, so run `scancel {ids}`"),
        })
    }
}
