//! Flags that several commands share: the device, held inputs and checkpoints.

use std::time::Duration;

use clap::Args;
use pfnn_core::{Error, Result};
use pfnn_nn::Backend;
use pfnn_workflow::CheckpointFolder;

use crate::environment::Environment;

#[derive(Args)]
pub struct Device {
    /// Where networks run: cpu, cuda, cuda:N or metal
    #[arg(long = "device", value_name = "DEVICE", default_value = "cpu")]
    pub name: String,
}

impl Device {
    /// The device, with work on it that Ctrl-C cancels.
    pub fn open(&self, environment: &Environment) -> Result<Backend> {
        Ok(Backend::open(&self.name)?.cancelled_by(environment.cancel()))
    }
}

#[derive(Args)]
pub struct Holding {
    /// Hold an input of the model at one value; give it again for each further input
    #[arg(long, value_name = "NAME=VALUE")]
    hold: Vec<String>,
}

impl Holding {
    pub fn values(&self) -> Result<Vec<(String, f64)>> {
        let parse = |entry: &String| {
            let pair = entry
                .rsplit_once('=')
                .and_then(|(name, value)| Some((name.trim().into(), value.trim().parse().ok()?)));
            pair.ok_or_else(|| {
                Error::Setting(format!("--hold needs NAME=VALUE with a number, not `{entry}`"))
            })
        };
        self.hold.iter().map(parse).collect()
    }
}

#[derive(Args)]
pub struct Checkpointing {
    /// Seconds between the checkpoints that an interrupted training goes on from
    #[arg(long, value_name = "SECONDS", default_value_t = CheckpointFolder::INTERVAL.as_secs_f64())]
    checkpoint_every: f64,
}

impl Checkpointing {
    pub fn interval(&self) -> Result<Duration> {
        pfnn_core::settings::within("--checkpoint-every", self.checkpoint_every, 0.0..=1e9)?;
        Ok(Duration::from_secs_f64(self.checkpoint_every))
    }
}
