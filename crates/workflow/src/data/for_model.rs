//! Reading files for a model that was trained on others.

use std::path::{Path, PathBuf};

use pfnn_core::{Error, Layout, Result, settings::Overrides};
use pfnn_io::{Loaded, ReadOptions, ReadSettings, Resample, Role};

use super::Dataset;
use crate::Trained;

/// Ways to read the same files.
struct Attempts<'a> {
    trained: &'a Trained,
    paths: &'a [PathBuf],
    memory: usize,
}

impl Attempts<'_> {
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
            if let Ok(dataset) = Dataset::open_with(self.paths, &by_name, self.memory) {
                return Ok(dataset);
            }
        }
        if !settings.columns.is_empty() && layout.is_named() {
            settings.inputs = inputs;
        }
        Dataset::open_with(self.paths, &settings, self.memory)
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

    /// A model that remembers nothing may have a dimension such as depth as its variables, and not in its grid.
    fn with_own_grid(&self, dataset: Dataset, given: &ReadSettings) -> Result<Dataset> {
        let arrangement = &dataset.loaded.arrangement;
        let ([(own, _)], [(first, _), _]) =
            (&self.trained.metadata()?.coordinates[..], &arrangement.metadata.coordinates[..])
        else {
            return Ok(dataset);
        };
        let (kept, other) = if own == first { (Role::X, Role::Y) } else { (Role::Y, Role::X) };
        let role = |&role: &Role| match role {
            _ if role == kept => Some(Role::X),
            _ if role == other => Some(Role::Variable),
            // That of the stacked arrays.
            Role::Variable => None,
            _ => Some(role),
        };
        let mut settings = given.clone();
        settings.axes = arrangement.axes.iter().filter_map(role).collect();
        self.open(&settings)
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
        let attempts = Attempts { trained, paths, memory };
        let dataset = match paths.first().and_then(|path| trained.reading_of(path)) {
            Some(remembered) => attempts.as_in_training(settings, remembered)?,
            None if trained.file.reading.is_empty() => {
                attempts.with_own_grid(attempts.open(settings)?, settings)?
            }
            None => attempts.open(settings)?,
        };
        trained.check(&dataset.loaded.arrangement.metadata).map(|()| dataset)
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
