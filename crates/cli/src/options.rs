//! Flags that several commands share.

use std::path::{Path, PathBuf};

use clap::Args;
use pfnn_core::{Error, Result, Trajectories, settings::Overrides};
use pfnn_experiments::{Registry, read_model_file};
use pfnn_io::{Loaded, ReadOptions, Role};
use pfnn_nn::{Backend, Model, ModelFile};

use crate::console::Console;

#[derive(Args)]
#[command(next_help_heading = "Reading the data")]
pub struct Reading {
    /// The HDF5 dataset that holds the state
    #[arg(long, value_name = "NAME")]
    variable: Option<String>,
    /// The columns of a table that make the state, by name or by number from 0 if they have none
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// The column or dataset that holds the time, or `none`
    #[arg(long, value_name = "NAME")]
    time: Option<String>,
    /// The array's axes, from trajectory, time, variable, x and y
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    axes: Vec<String>,
    /// The time between frames
    #[arg(long, allow_negative_numbers = true)]
    pub dt: Option<f64>,
    /// The grid is periodic; without a grid, the variables become one
    #[arg(long)]
    periodic: bool,
}

impl Reading {
    /// Reads any file that can be described.
    pub fn read(&self, path: &Path) -> Result<Loaded> {
        let options = ReadOptions {
            variable: self.variable.clone(),
            columns: self.columns.clone(),
            time: self.time.clone(),
            axes: self.axes.iter().map(|name| name.parse()).collect::<Result<_>>()?,
            dt: self.dt,
            periodic: self.periodic,
        };
        pfnn_io::read(path, &options)
    }

    /// Reads a file that can be learned from, and says how it was read.
    pub fn read_usable(&self, path: &Path, console: &Console) -> Result<Loaded> {
        let loaded = self.read(path)?;
        loaded.usable().map_err(|error| Error::file(path, error))?;
        let facts: Vec<_> =
            describe(&loaded).into_iter().map(|(name, fact)| format!("{name} {fact}")).collect();
        console.defer_note(format!("{}: {}", path.display(), facts.join("; ")));
        Ok(loaded)
    }
}

/// How a file was read, fact by fact.
pub fn describe(loaded: &Loaded) -> Vec<(&'static str, String)> {
    const MOST_NAMES: usize = 12;
    let (data, layout) = (&loaded.data, loaded.data.layout());
    let mut names: Vec<_> =
        layout.variables.iter().take(MOST_NAMES).map(|name| name.escape_debug().to_string()).collect();
    names.extend((layout.channels() > MOST_NAMES).then(|| "…".into()));
    let boundary = if layout.is_periodic() { "periodic" } else { "not periodic" };
    let facts =
        [
            ("dataset", loaded.dataset.clone()),
            ("axes", Some(loaded.arrangement.axes.iter().map(Role::to_string).collect::<Vec<_>>().join(","))),
            ("trajectories", Some(data.count().to_string())),
            ("frames", Some(data.total_frames().to_string())),
            ("state shape", Some(format!("{:?}", layout.shape()))),
            ("grid", (!layout.grid.is_empty()).then(|| boundary.into())),
            ("variables", Some(names.join(","))),
            (
                "time coordinate",
                loaded.arrangement.clock.as_ref().map(|clock| {
                    format!("`{}`{}", clock.name, if clock.calendar { ", in days" } else { "" })
                }),
            ),
            ("dt", Some(data.dt.map_or("unknown".into(), |dt| dt.to_string()))),
            ("system", data.provenance.as_ref().map(|origin| origin.system.clone())),
        ];
    facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
}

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
        Ok(self.layers()?.into_iter().flatten().chain(flags).collect())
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
    pub fn load(&self, path: &Path, rollout: &Overrides) -> Result<(ModelFile, Box<dyn Model>)> {
        let (backend, file) = (self.open()?, read_model_file(path)?);
        let model = Registry::default().load(&file, rollout, &backend)?;
        Ok((file, model))
    }
}

/// Fails unless `path` can become an output. Called first, so that no work is lost.
pub fn check_output(path: &Path, force: bool) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let fault = match folder {
        Some(folder) if !folder.is_dir() => "its folder does not exist",
        _ if path.is_dir() => "is a folder; name a file",
        _ if path.exists() && !force => "exists; pass --force to replace it",
        _ => return Ok(()),
    };
    Err(Error::Setting(format!("{}: {fault}", path.display())))
}

/// [`pfnn_experiments::conform`], with a note if the model moves to another grid.
pub fn conform_aloud(
    model: Box<dyn Model>,
    data: Trajectories,
    console: &Console,
) -> pfnn_core::Result<(Box<dyn Model>, Trajectories)> {
    let trained = model.layout().grid_shape();
    let (model, data) = pfnn_experiments::conform(model, data)?;
    let moved = model.layout().grid_shape();
    if moved != trained {
        console.note(format!(
            "the model moves from the grid {trained:?} to {moved:?}; pfnn-plus takes that as the same spacing, fno and mno as the same domain"
        ));
    }
    Ok((model, data))
}
