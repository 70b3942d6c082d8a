//! Which jobs an experiment needs, and what each asks Slurm for.

use std::path::PathBuf;

use pfnn_core::{Error, Result, settings};

use crate::{Hardware, Matrix};

/// Slurm's default `MaxArraySize` allows indices up to this.
const LARGEST_ARRAY: usize = 1000;

/// What each job asks Slurm for. What is `None` is left to the cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Slurm {
    /// The partition. With `gpus`, it is only that of the cells that use them.
    pub partition: Option<String>,
    /// The time limit, in any form that `sbatch` takes.
    pub time: Option<String>,
    /// Above 0, each task that trains a network gets a GPU. A task can use only one, so it reserves no more.
    pub gpus: u16,
    /// Cores for each job.
    pub cpus: u16,
    /// Tasks in an array; by default one for each training.
    pub shards: Option<usize>,
    /// Further arguments of `sbatch`, such as `--mem=32G`. Those that ask for GPUs or shape an array go only to
    /// the array that trains the networks.
    pub extra: Vec<String>,
    /// Whether to return only when the last job has ended, and fail if it does.
    pub wait: bool,
}

impl Default for Slurm {
    fn default() -> Self {
        Self { partition: None, time: None, gpus: 0, cpus: 1, shards: None, extra: Vec::new(), wait: false }
    }
}

/// What only some of the jobs ask for.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Placement {
    /// The partition of the jobs that use no GPU. By default that is the cluster's own if others do use one.
    pub cpu_partition: Option<String>,
    /// The most tasks of an array that run at once.
    pub max_running: Option<usize>,
    /// Further arguments of `sbatch` for the array that trains the networks.
    pub cells_extra: Vec<String>,
    /// The `pfnn` command of the jobs that have a GPU, if it is another. One that is built for CUDA cannot start on a
    /// node without its driver.
    pub gpu_program: Option<PathBuf>,
}

/// One call of `sbatch`.
#[derive(Debug)]
pub(super) struct PlannedJob {
    pub name: &'static str,
    /// The flags of `pfnn reproduce` that name its part of the work.
    pub part: String,
    /// Those of `sbatch`, apart from the jobs that it waits for.
    pub flags: Vec<String>,
    /// The size of its array; 1 for a plain job.
    pub tasks: usize,
    pub has_gpu: bool,
}

/// The jobs in their order.
#[derive(Debug)]
pub(super) struct Plan {
    pub data: PlannedJob,
    /// One array. With GPUs, those cells that use them, and then any others.
    pub arrays: Vec<PlannedJob>,
    pub merge: PlannedJob,
}

/// Divides arguments of `sbatch` into those for all jobs, and those for the main array alone.
fn divide(arguments: &[String]) -> (Vec<String>, Vec<String>) {
    const ARRAY_ONLY: [&str; 7] =
        ["--array", "-a", "--gres", "--gpu", "-G", "--mem-per-gpu", "--cpus-per-gpu"];
    let mut is_array_only = false;
    arguments.iter().cloned().partition(|argument| {
        // A word without a dash is the value of the flag before it.
        if argument.starts_with('-') {
            is_array_only = ARRAY_ONLY.iter().any(|flag| argument.starts_with(flag));
        }
        !is_array_only
    })
}

impl Slurm {
    /// The GPUs that a task reserves to have `device`: one, unless a later one is asked for by its number.
    pub fn gpus_reserved(&self, device: &str) -> u16 {
        let ordinal = device.split_once(':').and_then(|(_, ordinal)| ordinal.parse::<u16>().ok());
        self.gpus.min(ordinal.unwrap_or(0).saturating_add(1))
    }

    pub(super) fn plan(&self, matrix: &Matrix, placement: &Placement) -> Result<Plan> {
        settings::within("shards", self.shards.unwrap_or(1), 1..=1_000_000)?;
        settings::within("max_running", placement.max_running.unwrap_or(1), 1..=1_000_000)?;
        let has_gpus = self.gpus > 0;
        if has_gpus == matrix.request().is_on_cpu() {
            return Err(Error::Setting("option `gpus` and option `device = cuda` go together".into()));
        }
        if placement.gpu_program.is_some() && !has_gpus {
            return Err(Error::Setting("option `gpu_program` needs option `gpus`".into()));
        }
        let (shared_extra, array_extra) = divide(&self.extra);
        let job = |name, part: &str, partition: Option<&String>| {
            let mut flags = vec![format!("--cpus-per-task={}", self.cpus)];
            flags.extend(partition.map(|partition| format!("--partition={partition}")));
            flags.extend(self.time.iter().map(|time| format!("--time={time}")));
            flags.extend(shared_extra.iter().cloned());
            PlannedJob { name, part: part.into(), flags, tasks: 1, has_gpu: false }
        };
        let array = |name, cells: &str, jobs: usize, partition| {
            let tasks = self.shards.unwrap_or(LARGEST_ARRAY).min(jobs);
            let mut array = job(name, &format!("--shard $SLURM_ARRAY_TASK_ID/{tasks}{cells}"), partition);
            let throttle = placement.max_running.map_or(String::new(), |most| format!("%{most}"));
            array.flags.push(format!("--array=1-{tasks}{throttle}"));
            PlannedJob { tasks, ..array }
        };

        let partition = self.partition.as_ref();
        let cpu_partition = placement.cpu_partition.as_ref().or(partition.filter(|_| !has_gpus));
        let device_jobs = matrix.job_count(Hardware::Device);
        let cpu_jobs = matrix.job_count(Hardware::Cpu);
        let mut arrays = Vec::new();
        if has_gpus && device_jobs > 0 {
            let mut networks = array("cells", " --cells device", device_jobs, partition);
            networks.flags.push(format!("--gres=gpu:{}", self.gpus_reserved(&matrix.request().device)));
            arrays.push(PlannedJob { has_gpu: true, ..networks });
            arrays
                .extend((cpu_jobs > 0).then(|| array("cpu-cells", " --cells cpu", cpu_jobs, cpu_partition)));
        } else {
            arrays.push(array("cells", "", device_jobs + cpu_jobs, cpu_partition));
        }
        // Of two that conflict, `sbatch` takes the later, so the user's come last.
        arrays[0].flags.extend(array_extra.into_iter().chain(placement.cells_extra.iter().cloned()));

        let mut merge = job("merge", "--merge", cpu_partition);
        merge.flags.extend(self.wait.then(|| "--wait".into()));
        Ok(Plan { data: job("data", "--prepare", cpu_partition), arrays, merge })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Registry, Request};

    #[test]
    fn only_networks_get_a_gpu_and_its_partition_and_each_task_gets_one() {
        let registry = Registry::default();
        let request = Request {
            systems: vec!["lorenz63".into(), "ks".into()],
            models: ["pfnn-plus", "lstm", "node", "dmd"].map(String::from).into(),
            device: "cuda".into(),
            ..Request::default()
        };
        let matrix = Matrix::new(&registry, request).unwrap();
        let extra = ["--account=lab", "--gpu-bind", "closest"].map(String::from).into();
        let slurm = Slurm { partition: Some("gpu".into()), gpus: 4, extra, ..Slurm::default() };
        let placement = Placement { max_running: Some(2), ..Placement::default() };
        let Plan { data, arrays, merge } = slurm.plan(&matrix, &placement).unwrap();

        assert_eq!(
            arrays[0].flags.join(" "),
            "--cpus-per-task=1 --partition=gpu --account=lab --array=1-5%2 --gres=gpu:1 --gpu-bind closest"
        );
        assert_eq!(
            [&data, &arrays[0], &arrays[1], &merge].map(|job| job.has_gpu),
            [false, true, false, false]
        );
        assert_eq!(arrays[0].part, "--shard $SLURM_ARRAY_TASK_ID/5 --cells device");
        // For each system, `dmd` and the reference rows; and `node` on `ks`, which the profile leaves out.
        assert_eq!(arrays[1].flags.join(" "), "--cpus-per-task=1 --account=lab --array=1-5%2");
        assert_eq!(arrays[1].part, "--shard $SLURM_ARRAY_TASK_ID/5 --cells cpu");
        for job in [data, merge] {
            assert_eq!(job.flags.join(" "), "--cpus-per-task=1 --account=lab");
        }
    }
}
