//! Flags that several commands share: settings, the device and checkpoints.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use pfnn_core::{Error, Result, Trajectories, settings::Overrides};
use pfnn_experiments::{CheckpointFolder, Registry, Trained};
use pfnn_nn::{Backend, Model};

use crate::console::Console;

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// One setting, over those of --config; an unknown key lists the known ones
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Settings {
    /// The file's settings, then each `--set`.
    pub fn layers(&self) -> Result<Vec<Overrides>> {
        let file = |path: &PathBuf| {
            let text = std::fs::read_to_string(path).map_err(|error| Error::file(path, error))?;
            toml::from_str(&text).map_err(|error| {
                let line = text
                    .bytes()
                    .take(error.span().map_or(0, |span| span.start))
                    .filter(|&byte| byte == b'\n')
                    .count()
                    + 1;
                Error::Setting(format!("{}, line {line}: {}", path.display(), error.message()))
            })
        };
        let single = |assignment: &String| {
            let wrong =
                || Error::Setting(format!("--set needs KEY=VALUE with a finite value, not `{assignment}`"));
            let (key, value) = assignment.split_once('=').ok_or_else(wrong)?;
            // A bare word is a string, so that the shell needs no quotes; and TOML has no `.5`.
            let fallback = || match value.parse::<f64>() {
                Ok(number) => toml::Value::Float(number),
                Err(_) => toml::Value::String(value.trim().into()),
            };
            match value.trim().parse().unwrap_or_else(|_| fallback()) {
                toml::Value::Float(number) if !number.is_finite() => Err(wrong()),
                value => toml::from_str(&format!("{key} = {value}")).map_err(|_| wrong()),
            }
        };
        self.config.iter().map(file).chain(self.set.iter().map(single)).collect()
    }

    /// All layers as one, with those of the command's own `flags` that were given on top.
    pub fn with_flags<const N: usize>(
        &self,
        flags: [(&str, Option<serde_json::Value>); N],
    ) -> Result<Overrides> {
        let flags = flags.into_iter().filter_map(|(name, value)| Some((name.to_string(), value?)));
        let mut all = Overrides::new();
        self.layers()?
            .into_iter()
            .chain([flags.collect()])
            .for_each(|layer| pfnn_core::settings::merge(&mut all, layer));
        Ok(all)
    }
}

#[derive(Args)]
pub struct Device {
    /// Where networks run: cpu, cuda, cuda:N or metal
    #[arg(long = "device", value_name = "DEVICE", default_value = "cpu")]
    pub name: String,
}

impl Device {
    pub fn open(&self) -> Result<Backend> {
        Backend::open(&self.name)
    }

    /// The model in the file at `path`, with some roll-out settings changed.
    pub fn load(&self, path: &Path, rollout: &Overrides) -> Result<Trained> {
        Trained::load(path, &Registry::default(), rollout, &self.open()?)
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

/// [`pfnn_experiments::conform`], with a note if the model moves to another grid.
pub fn conform_aloud(
    model: Box<dyn Model>,
    data: Trajectories,
    console: &Console,
) -> pfnn_core::Result<(Box<dyn Model>, Trajectories)> {
    let (trained, known) = (model.layout().grid_shape(), model.layout().clone());
    let (model, data) = pfnn_experiments::conform(model, data)?;
    if known.is_named() && known.variables != data.layout().variables {
        console.warn(format!(
            "the model was trained on `{}`, not `{}`",
            known.variables.join(","),
            data.layout().variables.join(",")
        ));
    }
    let moved = model.layout().grid_shape();
    if moved != trained {
        console.note(format!(
            "the model moves from the grid {trained:?} to {moved:?}; pfnn-plus takes that as the same spacing, fno and mno as the same domain"
        ));
    }
    Ok((model, data))
}
