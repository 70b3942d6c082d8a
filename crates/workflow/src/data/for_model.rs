//! Reading files for a model that was trained on others.

use std::path::{Path, PathBuf};

use pfnn_core::{Error, Layout, Result, settings::Overrides};
use pfnn_io::{Format, InMemory, Loaded, ReadOptions, ReadSettings, Resample, Role};

use super::Dataset;
use crate::Trained;

/// Ways to read the same files.
struct Attempts<'a> {
    trained: &'a Trained,
    read: &'a dyn Fn(&ReadSettings) -> Result<Dataset>,
}

impl Attempts<'_> {
    /// The data, which has this `format`, as it suits the model.
    fn best(&self, format: Option<Format>, given: &ReadSettings) -> Result<Dataset> {
        let dataset = match format.and_then(|format| self.trained.reading_of(format)) {
            Some(remembered) => self.as_in_training(given, remembered)?,
            None if self.trained.file.reading.is_empty() => self.without_memory(given)?,
            None => self.open(given)?,
        };
        self.trained.check(&dataset.loaded.arrangement.metadata).map(|()| dataset)
    }

    fn open(&self, settings: &ReadSettings) -> Result<Dataset> {
        let layout = self.trained.model.layout();
        let mut settings = settings.clone();
        if let (Some(Resample::Median), Some(dt)) = (settings.resample, self.trained.model.dt()) {
            settings.resample = Some(Resample::Step(dt));
        }
        let inputs = layout.outputs_and_inputs().1.to_vec();
        if settings.columns.is_empty() && settings.variable.is_none() && layout.is_named() {
            let mut by_name = settings.clone();
            by_name.columns.clone_from(&layout.variables);
            by_name.inputs.clone_from(&inputs);
            if let Ok(dataset) = (self.read)(&by_name) {
                return Ok(dataset);
            }
        }
        if !settings.columns.is_empty() && layout.is_named() {
            settings.inputs = inputs;
        }
        (self.read)(&settings)
    }

    /// Whether the frames of `dataset` are the model's, on whatever size of grid.
    fn fits(&self, dataset: &Dataset) -> bool {
        let (known, found) = (self.trained.model.layout(), dataset.loaded.data.layout());
        known.shape() == found.shape()
            || (known.grid.len(), known.channels()) == (found.grid.len(), found.channels())
    }

    /// With the `remembered` settings, or if the files are not like those of training, with the `given` ones alone.
    fn as_in_training(&self, given: &ReadSettings, mut remembered: Overrides) -> Result<Dataset> {
        // What the user picks takes the place of all that was picked in training.
        let has_picked = !given.columns.is_empty() || given.variable.is_some();
        if has_picked {
            remembered.retain(|name, _| !["columns", "variable", "ignore"].contains(&&**name));
        }
        if given.dt.is_some() || given.resample.is_some() {
            remembered.retain(|name, _| !["dt", "resample"].contains(&&**name));
        }
        let had_picked = remembered.contains_key("columns");
        let settings = given.or(&remembered)?;
        let dataset = match self.open(&settings) {
            Ok(dataset) if self.fits(&dataset) => dataset,
            // The text may still be written the same way.
            first => {
                let mut dataset =
                    self.open(given).or_else(|_| self.open(&given.or(&spelling(&remembered))?)).or(first)?;
                if had_picked && !dataset.loaded.data.layout().is_named() {
                    dataset.loaded.warnings.push("this file lacks the columns that were picked for training, so all that it has are used".into());
                }
                dataset
            }
        };
        let (known, found) = (self.trained.model.layout(), dataset.loaded.data.layout());
        if !has_picked
            && known.is_named()
            && found.is_named()
            && known.channels() == 1
            && found.channels() == 1
            && known.variables != found.variables
        {
            let (known, found) = (&known.variables[0], &found.variables[0]);
            return Err(Error::Data(format!(
                "the model was trained on `{known}`, but the data has only `{found}`; if that is the same quantity, set option `columns = {found}`"
            )));
        }
        Ok(dataset)
    }

    /// The axes of `dataset`, with those of its grid that the model's grid lacks taken as variables.
    fn axes_of_model(&self, dataset: &Dataset) -> Result<Vec<Role>> {
        let arrangement = &dataset.loaded.arrangement;
        let own = self.trained.metadata()?.coordinates;
        let mut names = arrangement.metadata.coordinates.iter().map(|(name, _)| name);
        let mut is_in_grid = || names.next().is_some_and(|name| own.iter().any(|(known, _)| known == name));
        let role = |&role: &Role| match role {
            Role::X | Role::Y => Some(if is_in_grid() { Role::X } else { Role::Variable }),
            // That of stacked arrays is no axis of the file.
            Role::Variable => None,
            _ => Some(role),
        };
        Ok(arrangement.axes.iter().filter_map(role).collect())
    }

    /// A model whose file has no `reading` may have learned a counter or the parts of a date, or have a dimension
    /// such as depth as its variables.
    fn without_memory(&self, given: &ReadSettings) -> Result<Dataset> {
        let dataset = self.open(given)?;
        let (known, found) = (self.trained.model.layout(), dataset.loaded.data.layout());
        if self.fits(&dataset) && found.grid.len() <= known.grid.len().max(1) {
            return Ok(dataset);
        }
        let [mut by_variables, mut with_counters, mut timeless] = [(); 3].map(|()| given.clone());
        by_variables.axes = self.axes_of_model(&dataset)?;
        with_counters.keep = (1..=known.channels()).map(|column| column.to_string()).collect();
        timeless.time = Some("none".into());
        let others = if found.grid.is_empty() { vec![with_counters, timeless] } else { vec![by_variables] };
        Ok(others
            .iter()
            .filter_map(|other| self.open(other).ok())
            .find(|other| self.fits(other))
            .unwrap_or(dataset))
    }
}

/// Those of the `settings` that say how a text is written, and not what it holds.
fn spelling(settings: &Overrides) -> Overrides {
    let mut spelling = settings.clone();
    spelling.retain(|name, _| ["date_format", "decimal", "encoding", "missing"].contains(&&**name));
    spelling
}

impl Dataset {
    /// [`Self::open`] for a trained model. Unless `options` say otherwise, the files are read as those of its training
    /// were, and its variables are picked by name and resampled at its step.
    pub fn open_for(
        trained: &Trained,
        paths: &[PathBuf],
        options: &ReadOptions,
        memory: usize,
    ) -> Result<Self> {
        Self::open_for_with(trained, paths, &options.into(), memory)
    }

    /// [`Self::open_for`] with all the settings for reading.
    pub fn open_for_with(
        trained: &Trained,
        paths: &[PathBuf],
        settings: &ReadSettings,
        memory: usize,
    ) -> Result<Self> {
        let format = paths.first().and_then(|path| Format::of(path).ok());
        Attempts { trained, read: &|settings| Self::open_with(paths, settings, memory) }
            .best(format, settings)
    }

    /// [`Self::open_for_with`] for arrays in memory.
    pub fn in_memory_for(trained: &Trained, sources: &[InMemory], settings: &ReadSettings) -> Result<Self> {
        let read = &|settings: &ReadSettings| settings.read_memory(sources).map(Self::from);
        Attempts { trained, read }.best(sources.first().map(InMemory::format), settings)
    }
}

/// Reads the coming values of the inputs of `layout`. Of the data's `options`, the time column and dt apply.
pub fn read_inputs(layout: &Layout, path: &Path, options: &ReadOptions) -> Result<Loaded> {
    read_inputs_with(layout, path, &options.into())
}

/// The same, where the `settings` also say how a text is written.
pub(crate) fn read_inputs_with(layout: &Layout, path: &Path, settings: &ReadSettings) -> Result<Loaded> {
    let read = |columns: &[String], time: Option<&str>| {
        let mut own = ReadSettings::default().or(&spelling(&settings.given()))?;
        own.columns = columns.into();
        own.time = time.map(Into::into);
        own.dt = settings.dt;
        own.read(&[path])
    };
    // An array has no names to pick by. If it has just the inputs' columns, none of them is the time.
    let read_nameless = || {
        let bare = read(&[], Some("none")).ok().filter(|loaded| loaded.data.frame_len() == layout.inputs);
        bare.or_else(|| read(&[], None).ok()).filter(|loaded| !loaded.data.layout().is_named())
    };
    let (_, names) = layout.outputs_and_inputs();
    // The file need not have the data's time column.
    let by_name = read(names, settings.time.as_deref()).or_else(|_| read(names, None));
    let loaded = by_name.or_else(|error| read_nameless().ok_or(error))?;
    loaded.usable().map_err(|error| Error::file(path, error))?;
    Ok(loaded)
}
