use std::{fmt, str::FromStr, time::Duration};

use pfnn_core::{
    Error,
    settings::{self, Overrides},
};
use serde_json::Value;

use crate::CheckpointFolder;

/// Which experiment to run.
#[derive(Clone, Debug)]
pub struct Request {
    /// A built-in profile.
    pub profile: String,
    /// A built-in study, laid over the profile.
    pub study: Option<String>,
    /// Further changes to the profile, applied in order.
    pub changes: Vec<Overrides>,
    /// The systems; the profile's if empty.
    pub systems: Vec<String>,
    /// The models; the profile's if empty. The reference rows are always added.
    pub models: Vec<String>,
    /// The first seed that models are trained with. The data is the same for all.
    pub seed: u64,
    /// How many consecutive seeds.
    pub seeds: u64,
    /// The name of the device.
    pub device: String,
    /// At most this many training steps, of the full-size models, on the least data and batches.
    pub max_steps: Option<u64>,
    /// The threads of each cell. By default 1, unless the experiment has fewer trainings than there are threads.
    pub cell_threads: Option<u16>,
    /// The time between the checkpoints of a training.
    pub checkpoint_interval: Duration,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            profile: "standard".into(),
            study: None,
            changes: vec![],
            systems: vec![],
            models: vec![],
            seed: 0,
            seeds: 1,
            device: "cpu".into(),
            max_steps: None,
            cell_threads: None,
            checkpoint_interval: CheckpointFolder::INTERVAL,
        }
    }
}

/// `KEY=VALUE` for each setting in `table`, with dotted keys.
fn assignments(prefix: &str, table: &Overrides) -> Vec<String> {
    let assign = |(key, value): (&String, &Value)| match value {
        Value::Object(inner) => assignments(&format!("{prefix}{key}."), inner),
        value => vec![format!("{prefix}{key}={value}")],
    };
    table.iter().flat_map(assign).collect()
}

impl Request {
    /// How many seeds a `study` is meant to have.
    pub fn usual_seeds(study: Option<&str>) -> u64 {
        study.and_then(super::profile::seeds_of).unwrap_or(1)
    }

    pub(crate) fn is_on_cpu(&self) -> bool {
        self.device.split(':').next() == Some("cpu")
    }

    pub(super) fn seed_list(&self) -> Vec<u64> {
        (0..self.seeds).map(|index| self.seed.wrapping_add(index)).collect()
    }

    /// The arguments of `pfnn` that ask for the same, without the need for any file of settings.
    pub fn arguments(&self) -> Vec<String> {
        let (usual, mut changes) = (Self::default(), Overrides::new());
        self.changes.iter().for_each(|layer| settings::merge(&mut changes, layer.clone()));
        let listed = |names: &[String]| (!names.is_empty()).then(|| names.join(","));
        let flags = [
            ("--profile", Some(self.profile.clone())),
            ("--study", self.study.clone()),
            ("--systems", listed(&self.systems)),
            ("--models", listed(&self.models)),
            ("--seed", (self.seed != usual.seed).then(|| self.seed.to_string())),
            (
                "--seeds",
                (self.seeds != Self::usual_seeds(self.study.as_deref())).then(|| self.seeds.to_string()),
            ),
            ("--device", (self.device != usual.device).then(|| self.device.clone())),
            ("--cell-threads", self.cell_threads.map(|threads| threads.to_string())),
            ("--max-steps", self.max_steps.map(|steps| steps.to_string())),
        ];
        let sets = assignments("", &changes).into_iter().map(|assignment| ("--set", Some(assignment)));
        let pairs =
            flags.into_iter().chain(sets).filter_map(|(flag, value)| Some([flag.to_string(), value?]));
        std::iter::once("reproduce".into()).chain(pairs.flatten()).collect()
    }
}

/// A library's `message` with its [options](pfnn_core::options) spelt as flags of the `pfnn` command.
pub fn with_flags(message: &str) -> String {
    pfnn_core::options::respell(message, |name, value| {
        let flag = format!("--{}", name.replace('_', "-"));
        value.map_or(flag.clone(), |value| format!("{flag} {value}"))
    })
}

/// `words` as one line for a POSIX shell.
pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_join(words).unwrap_or_default()
}

/// What a job needs to run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hardware {
    /// It trains or rolls out a network, on the experiment's device.
    Device,
    /// It would leave a GPU idle: a reference row, or a model in closed form.
    Cpu,
}

impl FromStr for Hardware {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "device" => Ok(Self::Device),
            "cpu" => Ok(Self::Cpu),
            _ => Err(settings::unknown("kind of cell", text, ["cpu", "device"])),
        }
    }
}

/// One of several equal shares of an experiment's jobs, written `i/n` with i from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
    only: Option<Hardware>,
}

impl Shard {
    pub(super) const WHOLE: Self = Self { number: 1, count: 1, only: None };

    /// The same share, of only those jobs that need this `hardware`.
    pub fn only(self, hardware: Hardware) -> Self {
        Self { only: Some(hardware), ..self }
    }

    /// Its share of `jobs`.
    pub(super) fn pick<T>(self, mut jobs: Vec<T>, needs: impl Fn(&T) -> Hardware) -> Vec<T> {
        jobs.retain(|job| self.only.is_none_or(|only| needs(job) == only));
        jobs.into_iter().skip(self.number - 1).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = |(number, count): (&str, &str)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()?, only: None })
        };
        let shard =
            text.split_once('/').and_then(parse).filter(|shard| (1..=shard.count).contains(&shard.number));
        shard.ok_or_else(|| Error::Setting(format!("a shard is i/n with i from 1 to n, not `{text}`")))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.count)
    }
}
