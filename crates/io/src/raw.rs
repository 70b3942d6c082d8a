//! What a reader finds, before gaps and uneven steps are dealt with.

use pfnn_core::{Error, Layout, Provenance, Result, Trajectories, settings::steps_differ};

use crate::{
    Arrangement, Clock, Format, ReadSettings, Role,
    limits::{Advice, checked_values},
    notes::Notes,
};

#[derive(Clone)]
pub(crate) struct Raw {
    /// With NaN where a value is missing.
    pub data: Trajectories,
    pub arrangement: Arrangement,
    /// The time of every frame, if `arrangement` has a clock.
    pub times: Vec<Vec<f64>>,
    pub dataset: Option<String>,
    pub notes: Notes,
}

/// Fails unless the coordinate `name` has as many `times` as there are `frames`.
pub(crate) fn check_times(name: &str, times: usize, frames: usize) -> Result<()> {
    if times == frames {
        return Ok(());
    }
    Err(Error::Setting(format!(
        "`{name}` has {times} times, but the time axis has {frames}; name the axes with option `axes`, or set option `time = none`"
    )))
}

pub(crate) fn unstackable(a: &str, b: &str) -> Error {
    Error::Setting(format!("`{a}` and `{b}` differ in shape, so they cannot be stacked"))
}

impl Raw {
    pub fn new(data: Trajectories, axes: Vec<Role>) -> Self {
        Self {
            data,
            arrangement: Arrangement::bare(axes),
            times: Vec::new(),
            dataset: None,
            notes: Notes::default(),
        }
    }

    /// Notes how it was read: from a file of this `format`, with the `given` settings and what was found beside them.
    pub fn settle(&mut self, format: Format, given: &ReadSettings) -> Result<()> {
        let found = &self.arrangement.settled;
        let mut settled = given.or(&found.given())?;
        settled.missing = [&given.missing[..], &found.missing].concat();
        // Without a time in the file, dt describes the model and not the file.
        settled.dt = settled.dt.filter(|_| self.arrangement.clock.is_some());
        self.arrangement.settled = settled;
        self.arrangement.format = Some(format);
        Ok(())
    }

    /// Gives every trajectory the same `times`.
    pub fn set_shared_times(&mut self, clock: Clock, times: &[f64]) -> Result<()> {
        self.data.lengths().try_for_each(|len| check_times(&clock.name, times.len(), len))?;
        (self.arrangement.clock, self.times) = (Some(clock), vec![times.to_vec(); self.data.count()]);
        Ok(())
    }

    /// Calls a single variable `name`, and several `name_0`, `name_1`, … if they must be told from `others`.
    pub fn named(mut self, name: &str, unit: Option<&str>, others: bool) -> Result<Self> {
        let mut layout = self.data.layout().clone();
        match &mut layout.variables[..] {
            [only] => *only = name.into(),
            several if others => {
                several.iter_mut().enumerate().for_each(|(index, to)| *to = format!("{name}_{index}"))
            }
            _ => {}
        }
        let units =
            layout.variables.iter().filter_map(|variable| Some((variable.clone(), unit?.to_string())));
        self.arrangement.metadata.units.extend(units);
        Ok(Self { data: self.data.with_layout(layout)?, ..self })
    }

    /// The variables of all `parts` side by side, with the times of the first.
    pub fn stack(mut parts: Vec<Self>, advice: Advice) -> Result<Self> {
        let mut first = parts.remove(0);
        if parts.is_empty() {
            return Ok(first);
        }
        let extent = |raw: &Self| (Vec::from_iter(raw.data.lengths()), raw.data.layout().grid_shape());
        let mut layout = first.data.layout().clone();
        for part in &mut parts {
            if extent(part) != extent(&first) {
                let [a, b] = [&first, &*part].map(|raw| &raw.data.layout().variables[0]);
                return Err(unstackable(a, b));
            }
            first.arrangement.metadata.check(&part.arrangement.metadata)?;
            layout.variables.extend_from_slice(&part.data.layout().variables);
            part.notes.warnings.drain(..).for_each(|warning| first.notes.warn(warning));
            first.arrangement.metadata.units.append(&mut part.arrangement.metadata.units);
        }
        checked_values("the stacked arrays", &[first.data.total_frames(), layout.frame_len()], advice)?;
        let all: Vec<_> = std::iter::once(&first).chain(&parts).map(|raw| &raw.data).collect();
        let interleave = |(index, len): (usize, usize)| {
            let site = |site: usize| {
                all.iter().flat_map(move |data| {
                    let channels = data.layout().channels();
                    &data.series()[index][site * channels..][..channels]
                })
            };
            (0..len * layout.sites()).flat_map(site).copied().collect()
        };
        let series = first.data.lengths().enumerate().map(interleave).collect();
        if !first.arrangement.axes.contains(&Role::Variable) {
            first.arrangement.axes.push(Role::Variable);
        }
        Ok(Self { data: Trajectories::new(layout, series, first.data.dt)?, ..first })
    }

    /// `other` with its variables in this one's order, if the two can be [joined](Self::join).
    pub fn admit(&self, mut other: Self) -> Result<Self> {
        let (layout, given) = (self.data.layout(), other.data.layout());
        let describe = |layout: &Layout| format!("{:?} of {}", layout.shape(), layout.variables.join(","));
        let mismatch = || Error::shape("a state", format!("{} as before", describe(layout)), describe(given));
        if given.shape() != layout.shape() {
            return Err(mismatch());
        }
        if layout.channels() > 1 && given.variables != layout.variables {
            other.data = other.data.pick(&layout.variables, 0).map_err(|_| mismatch())?;
        }
        self.arrangement.metadata.check(&other.arrangement.metadata)?;
        let kind = |raw: &Self| raw.arrangement.clock.as_ref().map(|clock| clock.calendar);
        match self.data.dt.zip(other.data.dt) {
            _ if kind(self) != kind(&other) => {
                Err(Error::Data("its time coordinate is not of the same kind as that before it".into()))
            }
            Some((dt, given)) if steps_differ(dt, given) => {
                Err(Error::Data(format!("it has dt {given}, but the data before it has {dt}")))
            }
            _ => Ok(other),
        }
    }

    /// The trajectories of all `parts`, which are of one array, and so need no admitting.
    pub fn join_all(mut parts: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        let first = parts.next().unwrap_or_else(|| Err(Error::Setting("no frames to read".into())))?;
        first.join(parts.collect::<Result<_>>()?, Advice::None)
    }

    /// This one's trajectories, and then those of the `others`, which it has [admitted](Self::admit).
    pub fn join(mut self, others: Vec<Self>, advice: Advice) -> Result<Self> {
        let (layout, mut dt, mut provenance) =
            (self.data.layout().clone(), self.data.dt, self.data.provenance.clone());
        let frames =
            self.data.total_frames() + others.iter().map(|raw| raw.data.total_frames()).sum::<usize>();
        checked_values("the data", &[frames, layout.frame_len()], advice)?;
        let mut series = self.data.into_series();
        for Self { data, times, arrangement, notes, .. } in others {
            notes.warnings.into_iter().for_each(|warning| self.notes.warn(warning));
            let is_same = |ours: &Provenance| {
                data.provenance.as_ref().is_some_and(|theirs| {
                    (&ours.system, &ours.parameters) == (&theirs.system, &theirs.parameters)
                })
            };
            (dt, provenance) = (dt.filter(|_| data.dt.is_some()), provenance.filter(is_same));
            series.extend(data.into_series());
            self.times.extend(times);
            self.arrangement.ids = self.arrangement.ids.zip(arrangement.ids).map(|(mut ids, more)| {
                ids.labels.extend(more.labels);
                ids
            });
        }
        self.data = Trajectories::new(layout, series, dt)?;
        self.data.provenance = provenance;
        Ok(self)
    }
}
