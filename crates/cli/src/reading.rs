//! The flags that say how data is read.

use std::path::{Path, PathBuf};

use clap::Args;
use pfnn_core::{Error, Result};
use pfnn_io::{Clock, Loaded, ReadOptions, ReadSettings, Resample, Role};
use pfnn_workflow::{Dataset, Trained};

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
    /// Columns of a table to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
    /// The column or dataset that holds the time, several columns such as year,month, or `none`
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
    pub periodic: bool,
    /// Only these axes of the grid are periodic, such as lon or x; or `none`
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "periodic")]
    periodic_along: Vec<String>,
    /// Interpolate uneven samples at this step [default: the median step]
    #[arg(long, value_name = "DT")]
    resample: Option<Option<f64>>,
    /// Variables that drive the system, and are given instead of predicted
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    inputs: Vec<String>,
    /// Stream an HDF5 or npy file whose values take more than this, in blocks of a quarter of it
    #[arg(long, value_name = "MIB", default_value_t = Dataset::MEMORY)]
    memory: usize,
    /// Further numbers or words that mark a missing value; `none` takes -999 and the like as data
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Keep files as separate trajectories, even if their times follow on
    #[arg(long)]
    separate: bool,
    #[command(flatten)]
    text: Text,
    /// Variables that another flag names.
    #[arg(skip)]
    kept: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Reading text")]
struct Text {
    /// Pass over so many lines at the top
    #[arg(long, value_name = "N")]
    skip: Option<usize>,
    /// Pass over so many lines at the end
    #[arg(long, value_name = "N")]
    footer: Option<usize>,
    /// The table has a header, even if that is of numbers
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// It has none
    #[arg(long)]
    no_header: bool,
    /// The columns that tell trajectories apart, or `none`
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    id: Vec<String>,
    /// The column of a long table that says which variable each row has
    #[arg(long, value_name = "NAME")]
    long: Option<String>,
    /// How dates are written, such as %d/%m/%Y; a time of day may follow them
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// What stands between cells: one character, `tab` or `space`
    #[arg(long, value_name = "SIGN")]
    delimiter: Option<String>,
    /// The decimal mark; the other then separates thousands
    #[arg(long, value_name = "MARK", value_parser = ["point", "comma"])]
    decimal: Option<String>,
    /// What a blank line among the rows means
    #[arg(long, value_name = "MEANING", value_parser = ["ignore", "missing", "split"])]
    blank_lines: Option<String>,
    /// That of a file without a byte order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

/// What data is read for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// All of it is needed, in unbroken pieces.
    Scoring,
    /// The same, but scattered gaps are kept for the filter.
    Training,
    /// A part of it gives states, so a streamed file is not read through.
    Starting,
}

#[derive(Args)]
pub struct Angles {
    /// Variables that wrap around, in radians or degrees, or with their period as in hour=24
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Reading the data")]
    angles: Vec<String>,
}

impl Angles {
    pub fn mark(&self, dataset: &mut Dataset) -> Result<()> {
        for entry in &self.angles {
            let Some((name, period)) = entry.rsplit_once('=') else {
                dataset.add_angle(entry.trim(), None)?;
                continue;
            };
            let wrong = |_| Error::Setting(format!("--angles needs NAME or NAME=PERIOD, not `{entry}`"));
            dataset.add_angle(name.trim(), Some(period.trim().parse().map_err(wrong)?))?;
        }
        Ok(())
    }
}

impl Reading {
    pub fn options(&self) -> Result<ReadOptions> {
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

    fn settings(&self) -> Result<ReadSettings> {
        let mut settings = ReadSettings::from(&self.options()?);
        settings.ignore.clone_from(&self.ignore);
        settings.keep.clone_from(&self.kept);
        settings.periodic_along.clone_from(&self.periodic_along);
        settings.missing.clone_from(&self.missing);
        settings.separate = self.separate;
        let text = &self.text;
        settings.skip = text.skip;
        settings.footer = text.footer;
        settings.header = (text.header || text.no_header).then_some(text.header);
        settings.id.clone_from(&text.id);
        settings.long.clone_from(&text.long);
        settings.date_format.clone_from(&text.date_format);
        settings.delimiter.clone_from(&text.delimiter);
        settings.decimal.clone_from(&text.decimal);
        settings.blank_lines.clone_from(&text.blank_lines);
        settings.encoding.clone_from(&text.encoding);
        Ok(settings)
    }

    /// Has the `angles` read as variables, though an hour or a month would be left out as a part of the date.
    pub fn keep(&mut self, angles: &Angles) {
        let name = |entry: &String| entry.rsplit_once('=').map_or(&**entry, |(name, _)| name).trim().into();
        self.kept = angles.angles.iter().map(name).collect();
    }

    /// Opens any files that can be described.
    pub fn open(&self, paths: &[PathBuf]) -> Result<Dataset> {
        Dataset::open_with(paths, &self.settings()?, self.memory)
    }

    /// Opens files that can be learned from, and says how they were read.
    pub fn open_usable(&self, paths: &[PathBuf], purpose: Purpose, console: &Console) -> Result<Dataset> {
        usable(self.open(paths)?, purpose, paths, console)
    }

    /// The same for a trained model.
    pub fn open_for(
        &self,
        trained: &Trained,
        paths: &[PathBuf],
        purpose: Purpose,
        console: &Console,
    ) -> Result<Dataset> {
        usable(
            Dataset::open_for_with(trained, paths, &self.settings()?, self.memory)?,
            purpose,
            paths,
            console,
        )
    }

    /// The same for work on the `form` of the data that has gaps.
    pub fn open_with_gaps(
        &self,
        trained: &Trained,
        paths: &[PathBuf],
        form: impl Fn(&Dataset) -> &Loaded,
        console: &Console,
    ) -> Result<Dataset> {
        let dataset = Dataset::open_for_with(trained, paths, &self.settings()?, self.memory)?;
        announce(&dataset, form(&dataset), form(&dataset).usable(), paths, console)?;
        Ok(dataset)
    }

    /// [`Self::open_usable`] for work that needs all its data in memory.
    pub fn open_sample(&self, paths: &[PathBuf], console: &Console) -> Result<Dataset> {
        let dataset = self.open_usable(paths, Purpose::Scoring, console)?;
        dataset.warn_if_sampled(&|progress| console.hear(progress));
        Ok(dataset)
    }
}

fn usable(mut dataset: Dataset, purpose: Purpose, paths: &[PathBuf], console: &Console) -> Result<Dataset> {
    if purpose == Purpose::Training {
        dataset.keep_scattered_gaps();
    }
    let check = if purpose == Purpose::Starting { dataset.loaded.usable() } else { dataset.survey() };
    announce(&dataset, &dataset.loaded, check, paths, console)?;
    Ok(dataset)
}

/// Says how the `loaded` form of `dataset` was read, unless its `check` has failed.
fn announce(
    dataset: &Dataset,
    loaded: &Loaded,
    check: Result<()>,
    paths: &[PathBuf],
    console: &Console,
) -> Result<()> {
    let names = Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(", ");
    check.map_err(|error| Error::file(Path::new(&names), error))?;
    let facts: Vec<_> =
        describe(dataset, loaded).into_iter().map(|(name, fact)| format!("{name} {fact}")).collect();
    console.defer(format!("{names}: {}", facts.join("; ")), &loaded.warnings);
    Ok(())
}

/// How the `loaded` form of `dataset` was read, fact by fact.
pub fn describe(dataset: &Dataset, loaded: &Loaded) -> Vec<(&'static str, String)> {
    const MOST_NAMES: usize = 12;
    let (trajectories, frames) = match dataset.stream {
        Some(_) => dataset.size(),
        None => (loaded.data.count(), loaded.data.total_frames()),
    };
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
        _ if clock.is_some_and(Clock::counts_working_days) => "1 working day".into(),
        (Some(1), _) => "1 month".into(),
        (Some(months), _) => format!("{months} months"),
        (_, Some(dt)) => {
            format!("{dt}{}", if clock.is_some_and(|clock| clock.calendar) { " days" } else { "" })
        }
        _ => "unknown".into(),
    };
    let boundary = match layout.grid.iter().position(|axis| axis.periodic) {
        None => "not periodic".into(),
        Some(_) if layout.is_periodic() => "periodic".into(),
        Some(axis) => {
            let named = loaded.arrangement.metadata.coordinates.get(axis);
            format!("periodic along {}", named.map_or(["x", "y"][axis], |(name, _)| name).escape_debug())
        }
    };
    let facts = [
        ("dataset", loaded.dataset.clone()),
        ("axes", Some(loaded.arrangement.axes.iter().map(Role::to_string).collect::<Vec<_>>().join(","))),
        ("trajectories", Some(trajectories.to_string())),
        ("frames", Some(frames.to_string())),
        ("state shape", Some(format!("{:?}", layout.shape()))),
        ("grid", (!layout.grid.is_empty()).then_some(boundary)),
        ("variables", listed(outputs)),
        ("inputs", listed(inputs)),
        ("time coordinate", clock.map(|clock| format!("`{}`", clock.name.escape_debug()))),
        ("dt", Some(step)),
        ("streamed", dataset.stream.as_ref().map(|_| format!("in blocks of {} frames", data.total_frames()))),
        ("system", data.provenance.as_ref().map(|origin| origin.system.clone())),
    ];
    facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
}
