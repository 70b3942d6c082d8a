use pfnn_core::{Axis, Error, Inputs, Layout, Result, Trajectories, settings};

use crate::{
    Arrangement, Clock, ReadOptions, Resample,
    raw::Raw,
    repair::{self, Even, Piece},
    time,
};

/// A file's trajectories, and how they were read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The frames. A gap ends one trajectory and begins another. See [`Self::usable`].
    pub data: Trajectories,
    /// How they were set out.
    pub arrangement: Arrangement,
    /// The arrays that they came from, in a file of named arrays.
    pub dataset: Option<String>,
    /// The gaps that split the file's trajectories.
    pub gaps: usize,
    /// What was repaired, and what looks wrong.
    pub warnings: Vec<String>,
    /// For each trajectory of `data`, the file's trajectory that it is a piece of.
    origins: Vec<usize>,
    /// Why the data cannot be learned from.
    fault: Option<String>,
}

/// `data` with the inputs last and the grid periodic, as `options` say.
fn arranged(mut data: Trajectories, options: &ReadOptions) -> Result<Trajectories> {
    if !options.inputs.is_empty() {
        let mut order = data.layout().variables.clone();
        order.retain(|name| !options.inputs.contains(name));
        order.extend_from_slice(&options.inputs);
        data = data.pick(&order, options.inputs.len())?;
    }
    let mut layout = data.layout().clone();
    if options.periodic && layout.grid.is_empty() {
        if layout.inputs > 0 {
            return Err(Error::Setting(
                "--periodic makes the columns a ring, which --inputs cannot be part of".into(),
            ));
        }
        layout = Layout::unnamed(vec![Axis::new(layout.channels(), true)], 1);
    }
    layout.grid.iter_mut().for_each(|axis| axis.periodic |= options.periodic);
    data.with_layout(layout)
}

fn doubts(layout: &Layout) -> impl Iterator<Item = String> {
    let masked = layout.masked.first().map(|&first| match layout.grid.len() {
        0 => format!("`{}` has no values; --columns leaves it out", layout.variables[first]),
        _ => format!(
            "{} of the {} values in a frame are always missing, and stay so",
            layout.masked.len(),
            layout.frame_len()
        ),
    });
    let is_date_part = |name: &&String| ["year", "month", "day", "hour"].contains(&&*name.to_lowercase());
    let parts = Vec::from_iter(layout.outputs_and_inputs().0.iter().filter(is_date_part).map(String::as_str));
    let dated = (!parts.is_empty()).then(|| {
        format!("`{}` would be learned like any variable; leave that out with --columns", parts.join(","))
    });
    masked.into_iter().chain(dated)
}

impl Loaded {
    /// Applies the options that hold for every format, and splits the data at its gaps.
    pub(crate) fn new(
        Raw { data, mut arrangement, times, dataset }: Raw,
        options: &ReadOptions,
    ) -> Result<Self> {
        let data = repair::mask(arranged(data, options)?)?;
        let (mut warnings, mut fault) = (Vec::from_iter(doubts(data.layout())), None);
        let mut even = Even { pieces: repair::complete_pieces(&data, &times), dt: data.dt, months: None };
        let missing = data.total_frames() - even.pieces.iter().map(|piece| piece.frames.len()).sum::<usize>();
        if even.pieces.is_empty() {
            let whole = |(trajectory, len)| Piece { trajectory, frames: 0..len };
            even.pieces = data.lengths().enumerate().map(whole).collect();
            fault = Some("every frame lacks a value; leave out the variables with the most gaps".into());
        }
        let mut resampled = None;
        match (&arrangement.clock, options.resample, options.dt) {
            (_, Some(_), Some(_)) => {
                return Err(Error::Setting("--resample sets the step itself; drop --dt".into()));
            }
            (None, Some(_), _) => {
                return Err(Error::Setting("--resample needs a time coordinate; name it with --time".into()));
            }
            (_, _, Some(dt)) => even.dt = settings::positive("dt", dt).map(|()| Some(dt))?,
            _ if fault.is_some() => {}
            (_, Some(step), _) => {
                let known: Vec<_> =
                    time::sorted_steps(&times).into_iter().filter(|&step| step > 0.0).collect();
                let dt = match step {
                    Resample::Step(dt) => dt,
                    Resample::Median => time::rounded(*known.get(known.len() / 2).unwrap_or(&1.0), 6),
                };
                settings::positive("resample", dt)?;
                let (series, steps) = repair::resample(&data, &even.pieces, &times, dt)?;
                let long = steps.iter().filter(|&&step| step > 2.0 * dt).count();
                warnings.extend((long > 0).then(|| {
                    format!("{long} of {} steps span more than two new ones; the straight lines across them are easier to forecast than real data", steps.len())
                }));
                (resampled, even.dt) = (Some(series), Some(dt));
            }
            (Some(clock), ..) => match repair::even_pieces(&even.pieces, &times, clock.calendar) {
                Ok(found) => even = Even { dt: data.dt.or(found.dt), ..found },
                Err(cause) => fault = Some(format!("`{}`: {cause}", clock.name)),
            },
            (None, ..) => {}
        }

        let Even { pieces, dt, months } = even;
        let origins: Vec<_> = pieces.iter().map(|piece| piece.trajectory).collect();
        let gaps = origins.windows(2).filter(|pair| pair[0] == pair[1]).count();
        if fault.is_none() && gaps + missing > 0 {
            let count =
                |count: usize, what: &str| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
            warnings.push(format!(
                "the data has {}, and {} with missing values; it is used as {}",
                count(gaps, "gap"),
                count(missing, "frame"),
                count(pieces.len(), "unbroken piece")
            ));
        }
        let lengths = Vec::from_iter(data.lengths());
        let ends = pieces.iter().filter(|piece| piece.frames.end == lengths[piece.trajectory]).count();
        warnings.extend((ends < lengths.len()).then(|| {
            format!("{} of {} trajectories end in missing values; a forecast goes on from the last complete frame, if there is one", lengths.len() - ends, lengths.len())
        }));
        if let Some(clock) = &mut arrangement.clock {
            let start = |piece: &Piece| {
                let times = &times[piece.trajectory][piece.frames.clone()];
                // Rows that are only taken as even must still end at the last one's time.
                let before_last =
                    options.dt.zip(times.last()).map(|(dt, last)| last - dt * (times.len() - 1) as f64);
                before_last.or(times.first().copied()).unwrap_or(0.0)
            };
            (clock.starts, clock.months) = (pieces.iter().map(start).collect(), months.or(clock.months));
        }
        if let Some(ids) = &mut arrangement.ids {
            ids.labels = origins.iter().map(|&origin| ids.labels[origin].clone()).collect();
        }
        let (layout, provenance) = (data.layout().clone(), data.provenance.clone());
        let series = match resampled {
            Some(series) => series,
            None if gaps + missing == 0 && pieces.len() == data.count() => data.into_series(),
            None => {
                pieces.into_iter().map(|piece| data.window(piece.trajectory, piece.frames).to_vec()).collect()
            }
        };
        let mut data = Trajectories::new(layout, series, dt)?;
        data.provenance = provenance;
        Ok(Self { data, arrangement, dataset, gaps, warnings, origins, fault })
    }

    /// Fails if the data can be described but not learned from: it is not finite or not evenly sampled.
    pub fn usable(&self) -> Result<()> {
        self.fault.clone().map_or_else(|| self.data.check_finite(), |fault| Err(Error::Data(fault)))
    }

    /// The last unbroken piece of each of the file's trajectories: what a forecast continues.
    pub fn last_pieces(&self) -> Self {
        let is_last = |index: usize| self.origins.get(index) != self.origins.get(index + 1);
        fn kept<T: Clone>(items: &[T], keep: impl Fn(usize) -> bool) -> Vec<T> {
            items.iter().enumerate().filter(|&(index, _)| keep(index)).map(|(_, item)| item.clone()).collect()
        }
        let mut arrangement = self.arrangement.clone();
        arrangement.clock.iter_mut().for_each(|clock| clock.starts = kept(&clock.starts, is_last));
        arrangement.ids.iter_mut().for_each(|ids| ids.labels = kept(&ids.labels, is_last));
        Self {
            data: self.data.select(|index, len| 0..if is_last(index) { len } else { 0 }),
            origins: kept(&self.origins, is_last),
            arrangement,
            dataset: self.dataset.clone(),
            gaps: 0,
            warnings: self.warnings.clone(),
            fault: self.fault.clone(),
        }
    }

    /// The arrangement of frames that follow on from the end of each trajectory.
    pub fn continuation(&self) -> Arrangement {
        let clock = self.data.dt.zip(self.arrangement.clock.as_ref()).map(|(dt, clock)| {
            let starts =
                self.data.lengths().enumerate().map(|(index, len)| clock.at(index, len, dt)).collect();
            Clock { starts, ..clock.clone() }
        });
        Arrangement { clock, ..self.arrangement.clone() }
    }

    /// This file's values of the inputs of `layout`, for the frames after each trajectory of `past`.
    ///
    /// If both have times, rows are matched by them, so the file may also cover the past. Otherwise its first
    /// row goes with the first new frame. One trajectory of inputs serves for all.
    pub fn inputs_after(&self, past: &Self, layout: &Layout) -> Result<Vec<Inputs>> {
        let is_plain = !self.data.layout().is_named() && self.data.layout().channels() == layout.inputs;
        let values =
            if is_plain { self.data.clone() } else { self.data.pick(layout.outputs_and_inputs().1, 0)? };
        if !values.layout().masked.is_empty() {
            return Err(Error::Data("an input has no values".into()));
        }
        let sources = self.origins.chunk_by(|a, b| a == b).count();
        if sources != 1 && sources != past.data.count() {
            return Err(Error::shape(
                "trajectories of inputs",
                format!("1 or {}", past.data.count()),
                sources,
            ));
        }
        if let Some((given, dt)) =
            self.data.dt.zip(past.data.dt).filter(|(given, dt)| (given / dt - 1.0).abs() > 0.01)
        {
            return Err(Error::Data(format!("the inputs have dt {given}, but the data has {dt}")));
        }
        let next = past.continuation().clock.zip(past.data.dt).zip(self.arrangement.clock.as_ref());
        let after = |index: usize| {
            let label = past.arrangement.ids.as_ref().map(|ids| &ids.labels[index]);
            let is_source = |piece: usize| match label.zip(self.arrangement.ids.as_ref()) {
                _ if sources == 1 => true,
                Some((label, ids)) => ids.labels[piece] == *label,
                None => self.origins[piece] == index,
            };
            let mut pieces = values.lengths().enumerate().filter(|&(piece, _)| is_source(piece));
            let found = match &next {
                None => pieces.next().map(|(piece, _)| (piece, 0)),
                Some(((next, dt), clock)) => pieces.find_map(|(piece, len)| {
                    let is_next =
                        |&row: &usize| (clock.at(piece, row, *dt) - next.at(index, 0, *dt)).abs() < dt / 2.0;
                    (0..len).find(is_next).map(|row| (piece, row))
                }),
            };
            let (piece, row) = found.ok_or_else(|| {
                let time = next
                    .as_ref()
                    .map_or(String::new(), |((next, dt), _)| format!(" at {}", next.stamp(index, 0, *dt)));
                Error::Data(format!(
                    "the inputs have no row for the first new frame of trajectory {index}{time}"
                ))
            })?;
            Inputs::new(values.window(piece, row..usize::MAX), layout)
        };
        (0..past.data.count()).map(after).collect()
    }
}
