//! From a user's files to a forecast that continues them.

use std::{cell::Cell, path::Path};

use pfnn_assimilate::{has_gaps, interpolated};
use pfnn_core::{Error, Inputs, Layout, Result, Trajectories, held_values};
use pfnn_io::{Loaded, ReadOptions, ReadSettings};
use pfnn_learn::{Listener, Progress};
use pfnn_results::Subject;

use super::{
    Forecast, Forecasting, Written, doubts,
    file::written_layout,
    request::{FILTER_STEPS, lacking_inputs},
};
use crate::{Dataset, Matched, Trained, data::read_inputs_with};

/// The frames of a streamed file that are read at least, for a plot of what leads up to the forecast.
const PLOTTED: usize = 20;

/// The last `frames` of each trajectory of `data`. A variable that has no value there begins at its entry of `means`,
/// and its name joins the `unmeasured`.
fn with_guesses(
    data: &Trajectories,
    frames: usize,
    means: &[f64],
    unmeasured: &mut Vec<String>,
) -> Result<Trajectories> {
    let layout = data.layout();
    let mut series = data.select(|_, len| len.saturating_sub(frames)..len).into_series();
    for values in &mut series {
        for (channel, &mean) in means.iter().enumerate() {
            if values[channel..].iter().step_by(layout.channels()).all(|value| value.is_nan()) {
                values[channel..layout.frame_len()]
                    .iter_mut()
                    .step_by(layout.channels())
                    .for_each(|value| *value = mean);
                unmeasured.push(layout.variables[channel].clone());
            }
        }
    }
    Trajectories::new(layout.clone(), series, data.dt)
}

/// The ends of some trajectories, ready for a trained model to continue.
#[non_exhaustive]
pub struct Past<'a> {
    /// The last unbroken piece of each, with its names and times.
    pub loaded: Loaded,
    /// The same pieces, with any gaps interpolated, and the model, as they suit each other.
    pub matched: Matched<'a>,
    /// Those pieces as they were measured, for the filter.
    with_gaps: Option<Trajectories>,
    progress: &'a Listener<'a>,
    is_familiar: Cell<bool>,
    /// For each input, the value at which it is held, if it is.
    held: Vec<Option<f64>>,
}

impl<'a> Past<'a> {
    /// Fails if `dataset` does not suit the model. `progress` receives the notes and warnings of all that follows.
    pub fn new(trained: &'a Trained, dataset: &Dataset, progress: &'a Listener<'a>) -> Result<Self> {
        trained.check(&dataset.loaded.arrangement.metadata)?;
        let has_filter = trained.file.filter.is_some();
        let history = trained.model.history();
        let wanted = if has_filter { history + FILTER_STEPS } else { history.max(PLOTTED) };
        let mut loaded = match dataset.stream {
            None => dataset.to_continue(trained).last_pieces(),
            Some(_) => dataset.endings(wanted)?,
        };
        let mut matched = Matched::new(trained, loaded.data.clone(), progress)?;
        loaded.data.dt = matched.data.dt;
        let mut with_gaps = None;
        let mut unmeasured = Vec::new();
        if has_gaps(&matched.data) {
            matched.data = with_guesses(&matched.data, wanted, &trained.model.info().mean, &mut unmeasured)?;
            let filled = interpolated(&matched.data)?;
            let measured = std::mem::replace(&mut matched.data, filled);
            if has_filter {
                with_gaps = Some(measured);
            } else {
                progress(Progress::Warning("the model has no filter, so gaps are only interpolated".into()));
            }
        }
        let held = vec![None; matched.data.layout().inputs];
        let past = Self { loaded, matched, with_gaps, progress, is_familiar: Cell::new(true), held };
        past.doubt(trained.doubt_time_unit(&past.loaded.arrangement));
        past.doubt(match unmeasured.first() {
            Some(name) => {
                Some(format!("`{name}` has no recent value, so the forecast starts from a guess of it"))
            }
            None => doubts::of_start(&past.matched)?,
        });
        Ok(past)
    }

    /// How many of a trajectory's last frames decide its forecast and the warnings, if none of them lacks a value.
    pub fn frames_looked_at(trained: &Trained) -> usize {
        doubts::frames_looked_at(trained).max(trained.model.history() + FILTER_STEPS)
    }

    /// Whether the data, and any inputs that were read, are like those of training. If not, `progress` has been
    /// warned, and the model's horizon does not hold.
    pub fn is_familiar(&self) -> bool {
        self.is_familiar.get()
    }

    /// The names, units and times of the data in [`Self::matched`], for a figure of its first trajectory.
    pub fn subject(&self) -> Subject {
        let mut subject = Subject::of(&self.matched.data, &self.loaded.arrangement);
        // Of data with gaps, only the end is kept.
        let [all, kept] =
            [&self.loaded.data, &self.matched.data].map(|data| data.lengths().next().unwrap_or(0));
        if let Some(timing) = &mut subject.timing {
            let whole = Subject::of(&self.loaded.data, &self.loaded.arrangement).timing.unwrap_or(*timing);
            timing.step = whole.step;
            timing.start += whole.step * all.saturating_sub(kept) as f64;
        }
        subject
    }

    /// Holds the `named` inputs at their values from the first new frame on, so that no file needs to have them.
    pub fn hold(&mut self, named: &[(String, f64)]) -> Result<()> {
        self.held = held_values(self.matched.data.layout(), named)?;
        self.matched.trained.doubt_held(named).into_iter().for_each(|doubt| self.doubt(Some(doubt)));
        Ok(())
    }

    /// For each trajectory, the coming inputs if all are [held](Self::hold); none for a model without any.
    pub fn held_inputs(&self) -> Result<Vec<Inputs>> {
        let free = self.free_layout()?;
        match free.outputs_and_inputs().1 {
            [] if self.held.is_empty() => Ok(Vec::new()),
            [] => Ok(vec![
                Inputs::partly_held(self.matched.data.layout(), &self.held, None)?;
                self.matched.data.count()
            ]),
            names => Err(lacking_inputs(names)),
        }
    }

    /// That of the data, without the inputs that are held.
    fn free_layout(&self) -> Result<Layout> {
        let layout = self.matched.data.layout();
        let (outputs, inputs) = layout.outputs_and_inputs();
        let free = Vec::from_iter(
            inputs.iter().zip(&self.held).filter(|(_, held)| held.is_none()).map(|(name, _)| name),
        );
        let names = Vec::from_iter(outputs.iter().chain(free.iter().copied()));
        Ok(Trajectories::new(layout.clone(), Vec::new(), None)?.pick(&names, free.len())?.layout().clone())
    }

    /// Reads the coming values of the model's inputs. Of the `options`, and of the settings that the past was read
    /// with, the time column, dt and the spelling of values apply.
    pub fn read_inputs(&self, path: &Path, options: &ReadOptions) -> Result<Vec<Inputs>> {
        self.check_driven()?;
        let of_past =
            self.loaded.arrangement.reading().map(|(_, settings)| settings.given()).unwrap_or_default();
        let future =
            read_inputs_with(&self.free_layout()?, path, &ReadSettings::from(options).or(&of_past)?)?;
        for warning in &future.warnings {
            (self.progress)(Progress::Warning(format!("{}: {warning}", path.display())));
        }
        self.inputs_from(&future).map_err(|error| Error::file(path, error))
    }

    /// For each trajectory, the values of the inputs in `future` that follow on from its end.
    pub fn inputs_from(&self, future: &Loaded) -> Result<Vec<Inputs>> {
        self.check_driven()?;
        self.matched.trained.check(&future.arrangement.metadata)?;
        if future.arrangement.clock.is_none() || self.loaded.arrangement.clock.is_none() {
            let note =
                "without times in both files, the first row of the inputs goes with the first new frame";
            (self.progress)(Progress::Note(note.into()));
        }
        let layout = &self.free_layout()?;
        let (_, names) = layout.outputs_and_inputs();
        let inputs = future.inputs_after(&self.loaded, layout)?;
        // A nameless file has just the inputs, in their order.
        let by_name = future.data.pick(names, 0);
        self.doubt(doubts::of_inputs(&self.matched, names, by_name.as_ref().unwrap_or(&future.data)));
        inputs
            .iter()
            .map(|free| Inputs::partly_held(self.matched.data.layout(), &self.held, Some(free)))
            .collect()
    }

    /// The forecast in memory, with the variables that a file of it would have.
    pub fn forecast(&self, request: &Forecasting) -> Result<Forecast> {
        let trained = self.matched.trained;
        let data = self.with_gaps.as_ref().unwrap_or(&self.matched.data);
        let Forecast { members, guard_rate } = request.begin(trained, self.matched.model(), data)?.whole()?;
        self.warn_of_guard(guard_rate);
        let layout = written_layout(&self.loaded, data)?;
        let renamed = |member: Trajectories| member.with_layout(layout.clone());
        Ok(Forecast { members: members.into_iter().map(renamed).collect::<Result<_>>()?, guard_rate })
    }

    /// Writes the forecast to `out` in constant memory, and an ensemble's quantiles at some levels to a second file.
    pub fn write(
        &self,
        request: &Forecasting,
        out: &Path,
        quantiles: Option<(&Path, &[f64])>,
    ) -> Result<Written> {
        let trained = self.matched.trained;
        let data = self.with_gaps.as_ref().unwrap_or(&self.matched.data);
        let parts = request.begin(trained, self.matched.model(), data)?;
        let written = request.write_parts(parts, &self.loaded, data, out, quantiles)?;
        self.warn_of_guard(written.guard_rate);
        if let (Some(members), Some((_, levels))) = (request.members, quantiles) {
            // The least of n members stands at level 1/(n + 1).
            let outermost = levels.iter().map(|level| level.min(1.0 - level)).fold(0.5, f64::min);
            if outermost * ((members + 1) as f64) < 0.999 {
                (self.progress)(Progress::Warning(format!(
                    "{members} members are too few for the outer quantiles, which are only their extremes"
                )));
            }
        }
        Ok(written)
    }

    fn doubt(&self, warning: Option<String>) {
        if let Some(warning) = warning {
            self.is_familiar.set(false);
            (self.progress)(Progress::Warning(warning));
        }
    }

    fn check_driven(&self) -> Result<()> {
        if self.matched.data.layout().inputs == 0 {
            let cause = "option `future_inputs` needs a model that was trained with option `inputs`";
            return Err(Error::Setting(cause.into()));
        }
        if self.held.iter().all(Option::is_some) {
            return Err(Error::Setting(
                "every input is held, so option `future_inputs` has none to give".into(),
            ));
        }
        Ok(())
    }

    fn warn_of_guard(&self, rate: f64) {
        if rate > 0.0 {
            (self.progress)(Progress::Warning(format!(
                "the guard held the forecast in the data's range at {:.2}% of the steps",
                100.0 * rate
            )));
        }
    }
}
