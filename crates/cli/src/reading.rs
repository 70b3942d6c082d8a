//! The flags that say how data is read.

use std::path::{Path, PathBuf};

use clap::Args;
use pfnn_core::{Error, Layout, Result};
use pfnn_experiments::Trained;
use pfnn_io::{Clock, Loaded, ReadOptions, Resample, Role};

use crate::console::Console;

#[derive(Args)]
#[command(next_help_heading = "Reading the data")]
pub struct Reading {
    /// The array that holds the state in a file with several, or some to stack
    #[arg(long, value_name = "A,B")]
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
    /// Interpolate uneven samples at this step [default: the median step]
    #[arg(long, value_name = "DT")]
    resample: Option<Option<f64>>,
    /// Variables that drive the system, and are given instead of predicted
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    inputs: Vec<String>,
}

impl Reading {
    fn options(&self) -> Result<ReadOptions> {
        Ok(ReadOptions {
            variable: self.variable.clone(),
            columns: self.columns.clone(),
            time: self.time.clone(),
            axes: self.axes.iter().map(|name| name.parse()).collect::<Result<_>>()?,
            dt: self.dt,
            periodic: self.periodic,
            inputs: self.inputs.clone(),
            resample: self.resample.map(|step| step.map_or(Resample::Median, Resample::Step)),
        })
    }

    /// Reads any files that can be described.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Loaded> {
        pfnn_io::read_all(paths, &self.options()?)
    }

    /// Reads files that can be learned from, and says how they were read.
    pub fn read_usable(&self, paths: &[PathBuf], console: &Console) -> Result<Loaded> {
        usable(self.read(paths)?, paths, console)
    }

    /// [`Self::read_usable`] for a trained model. Unless flags say otherwise, the model's variables are picked
    /// by name and resampled at its step, so that the flags of `train` need not be repeated.
    pub fn read_for(&self, trained: &Trained, paths: &[PathBuf], console: &Console) -> Result<Loaded> {
        let (mut options, model, layout) = (self.options()?, &trained.model, trained.model.layout());
        if let (Some(Resample::Median), Some(dt)) = (options.resample, model.dt()) {
            options.resample = Some(Resample::Step(dt));
        }
        let is_open = options.columns.is_empty() && options.variable.is_none() && layout.is_named();
        let inputs = layout.outputs_and_inputs().1.to_vec();
        let picked =
            ReadOptions { columns: layout.variables.clone(), inputs: inputs.clone(), ..options.clone() };
        let by_name = is_open.then(|| pfnn_io::read_all(paths, &picked).ok()).flatten();
        if !options.columns.is_empty() && layout.is_named() {
            options.inputs = inputs;
        }
        let loaded = by_name.map_or_else(|| pfnn_io::read_all(paths, &options), Ok)?;
        trained.check(&loaded.arrangement.metadata)?;
        usable(loaded, paths, console)
    }

    /// Reads the coming values of a model's inputs.
    pub fn read_inputs(&self, layout: &Layout, path: &Path) -> Result<Loaded> {
        let read = |columns: &[String], time: Option<&str>| {
            pfnn_io::read(
                path,
                &ReadOptions {
                    columns: columns.into(),
                    time: time.map(Into::into),
                    dt: self.dt,
                    ..ReadOptions::default()
                },
            )
        };
        let (names, is_plain) =
            (layout.outputs_and_inputs().1, |loaded: &Loaded| !loaded.data.layout().is_named());
        // It need not have the data's time column, and an array has no names to pick by.
        let loaded = read(names, self.time.as_deref()).or_else(|_| read(names, None)).or_else(|error| {
            let bare = read(&[], Some("none")).ok().filter(|loaded| loaded.data.frame_len() == layout.inputs);
            bare.or_else(|| read(&[], None).ok()).filter(is_plain).ok_or(error)
        })?;
        loaded.usable().map_err(|error| Error::file(path, error)).map(|()| loaded)
    }
}

fn usable(loaded: Loaded, paths: &[PathBuf], console: &Console) -> Result<Loaded> {
    let names = Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(", ");
    loaded.usable().map_err(|error| Error::file(Path::new(&names), error))?;
    let facts: Vec<_> = describe(&loaded).into_iter().map(|(name, fact)| format!("{name} {fact}")).collect();
    console.defer(format!("{names}: {}", facts.join("; ")), &loaded.warnings);
    Ok(loaded)
}

/// How a file was read, fact by fact.
pub fn describe(loaded: &Loaded) -> Vec<(&'static str, String)> {
    const MOST_NAMES: usize = 12;
    let (data, layout) = (&loaded.data, loaded.data.layout());
    let listed = |names: &[String]| {
        let with_unit = |name: &String| {
            loaded
                .arrangement
                .metadata
                .units
                .get(name)
                .map_or(name.clone(), |unit| format!("{name} [{unit}]"))
        };
        let shown = names.iter().take(MOST_NAMES).map(|name| with_unit(name).escape_debug().to_string());
        (!names.is_empty())
            .then(|| Vec::from_iter(shown.chain((names.len() > MOST_NAMES).then(|| "…".into()))).join(","))
    };
    let ((outputs, inputs), clock) = (layout.outputs_and_inputs(), loaded.arrangement.clock.as_ref());
    let step = match (clock.and_then(Clock::months), data.dt) {
        (Some(1), _) => "1 month".into(),
        (Some(months), _) => format!("{months} months"),
        (_, Some(dt)) => {
            format!("{dt}{}", if clock.is_some_and(|clock| clock.calendar) { " days" } else { "" })
        }
        _ => "unknown".into(),
    };
    let boundary = if layout.is_periodic() { "periodic" } else { "not periodic" };
    let facts = [
        ("dataset", loaded.dataset.clone()),
        ("axes", Some(loaded.arrangement.axes.iter().map(Role::to_string).collect::<Vec<_>>().join(","))),
        ("trajectories", Some(data.count().to_string())),
        ("frames", Some(data.total_frames().to_string())),
        ("state shape", Some(format!("{:?}", layout.shape()))),
        ("grid", (!layout.grid.is_empty()).then(|| boundary.into())),
        ("variables", listed(outputs)),
        ("inputs", listed(inputs)),
        ("time coordinate", clock.map(|clock| format!("`{}`", clock.name.escape_debug()))),
        ("dt", Some(step)),
        ("system", data.provenance.as_ref().map(|origin| origin.system.clone())),
    ];
    facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
}
