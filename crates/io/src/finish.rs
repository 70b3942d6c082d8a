//! From what a reader found to [`Loaded`]: the options that hold for every format, and the repairs.

use pfnn_core::{Axis, Error, Layout, Result, Trajectories, settings};

use crate::{
    Loaded, ReadSettings, Resample,
    calendar::{self, Stride},
    loaded::Origin,
    mask::Census,
    notes::listed,
    raw::Raw,
    repair::{self, Even, Piece, Step},
    table::LEAST_ROWS,
    time,
};

/// `data` with NaN for the numbers among the user's `marks`.
fn without_marks(data: Trajectories, marks: &[String]) -> Result<Trajectories> {
    let marks = marks.iter().filter_map(|mark| mark.parse::<f64>().ok());
    // The file may hold them in `f32`.
    let marks = Vec::from_iter(marks.flat_map(|mark| [mark, f64::from(mark as f32)]));
    if marks.is_empty() {
        return Ok(data);
    }
    let (layout, dt) = (data.layout().clone(), data.dt);
    let mut series = data.into_series();
    series.iter_mut().flatten().filter(|value| marks.contains(value)).for_each(|value| *value = f64::NAN);
    Trajectories::new(layout, series, dt)
}

/// Makes the axes of the grid periodic that are `named`, and no others.
fn set_periodic(layout: &mut Layout, coordinates: &[(String, Vec<f64>)], named: &[String]) -> Result<()> {
    let own = coordinates.iter().map(|(name, _)| &**name);
    let names =
        Vec::from_iter(own.zip(0..layout.grid.len()).chain(["x", "y"].into_iter().zip(0..layout.grid.len())));
    layout.grid.iter_mut().for_each(|axis| axis.periodic = false);
    for name in named.iter().filter(|name| *name != "none") {
        let found = names.iter().find(|(known, _)| known == name);
        let (_, axis) = found
            .ok_or_else(|| settings::unknown("axis of the grid", name, names.iter().map(|(name, _)| name)))?;
        layout.grid[*axis].periodic = true;
    }
    Ok(())
}

/// `raw` with its marks missing, its inputs last and its grid periodic, as `options` say.
pub(crate) fn arranged(raw: Raw, options: &ReadSettings) -> Result<Raw> {
    let mut data = without_marks(raw.data, &options.missing)?;
    for names in [&options.columns, &options.inputs] {
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::Setting(format!("`{name}` is named twice")));
        }
    }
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
                "option `periodic` makes the columns a ring, which cannot include those of option `inputs`"
                    .into(),
            ));
        }
        layout = Layout::unnamed(vec![Axis::new(layout.channels(), true)], 1);
    }
    if !options.periodic_along.is_empty() {
        set_periodic(&mut layout, &raw.arrangement.metadata.coordinates, &options.periodic_along)?;
    }
    layout.grid.iter_mut().for_each(|axis| axis.periodic |= options.periodic);
    Ok(Raw { data: data.with_layout(layout)?, ..raw })
}

/// Warnings on variables that are of no use, unless the user has asked for them.
fn doubts(data: &Trajectories, options: &ReadSettings) -> impl Iterator<Item = String> {
    let layout = data.layout();
    let masked = layout.masked.first().map(|&first| match layout.grid.len() {
        0 => format!("`{}` has no values; leave it out with option `columns`", layout.variables[first]),
        _ => format!(
            "{} of the {} values in a frame are always missing, and stay so",
            layout.masked.len(),
            layout.frame_len()
        ),
    });
    let counts = |channel: usize| {
        let values = data.window(0, 0..usize::MAX).iter().skip(channel).step_by(data.frame_len()).copied();
        layout.grid.is_empty() && values.len() >= LEAST_ROWS && time::counting_step(values).is_some()
    };
    let outputs =
        layout.outputs_and_inputs().0.iter().enumerate().filter(|(_, name)| !options.makes_variable(name));
    let clocks = outputs.filter(|&(channel, name)| {
        layout.channels() > 1 && (time::is_calendar_name(name) || counts(channel))
    });
    let clocks = Some(listed(clocks.map(|(_, name)| name))).filter(|names| !names.is_empty());
    let dated = clocks.map(|names| {
        format!("{names} would be learned like any variable, though it looks like a clock; leave that out with option `columns`")
    });
    masked.into_iter().chain(dated)
}

/// Warnings on what `pieces` leave out of `data`.
fn losses(data: &Trajectories, pieces: &[Piece], gaps: usize) -> impl Iterator<Item = String> {
    let count = |count: usize, what: &str| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
    let missing = data.total_frames() - pieces.iter().map(|piece| piece.frames.len()).sum::<usize>();
    let broken = (gaps + missing > 0).then(|| {
        let (gaps, missing, pieces) =
            (count(gaps, "gap"), count(missing, "frame"), count(pieces.len(), "unbroken piece"));
        format!("the data has {gaps}, and {missing} with missing values; it is used as {pieces}")
    });
    let lengths = Vec::from_iter(data.lengths());
    let open =
        lengths.len() - pieces.iter().filter(|piece| piece.frames.end == lengths[piece.trajectory]).count();
    let unfinished = (open > 0).then(|| {
        format!("{open} of {} trajectories end in missing values; a forecast goes on from the last complete frame, if there is one", lengths.len())
    });
    broken.into_iter().chain(unfinished)
}

/// The frames of `even` at the new `step`, and a warning if that invents much.
fn resampled(
    data: &Trajectories,
    times: &[Vec<f64>],
    calendar: bool,
    even: &mut Even,
    step: Resample,
) -> Result<(Vec<Vec<f64>>, Option<String>)> {
    let dt = match step {
        Resample::Step(dt) => dt,
        Resample::Median => {
            let known: Vec<_> = time::sorted_steps(times).into_iter().filter(|&step| step > 0.0).collect();
            time::rounded(*known.get(known.len() / 2).unwrap_or(&1.0), 6)
        }
    };
    even.dt = settings::positive("resample", dt).map(|()| Some(dt))?;
    let (series, steps) = repair::resample(data, &even.pieces, times, calendar, dt)?;
    let long = steps.iter().filter(|&&step| step > 2.0 * dt).count();
    let warning = format!(
        "{long} of {} steps span more than two new ones; the straight lines across them are easier to forecast than real data",
        steps.len()
    );
    Ok((series, (long > 0).then_some(warning)))
}

pub(crate) fn finish(raw: Raw, options: &ReadSettings) -> Result<Loaded> {
    let raw = arranged(raw, options)?;
    let raw = Raw { data: Census::of(&raw.data).mask(raw.data)?, ..raw };
    let with_gaps = keeping_gaps(&raw, options, Loaded::LONGEST_GAP)?;
    let is_whole =
        with_gaps.as_ref().is_some_and(|loaded| loaded.data.total_frames() == raw.data.total_frames());
    let with_all_gaps = if is_whole { None } else { keeping_gaps(&raw, options, usize::MAX)? };
    Ok(Loaded { with_gaps, with_all_gaps, ..split_at_gaps(raw, options, None)? })
}

/// The data with its gaps of up to `longest` frames left in it, if it has any.
fn keeping_gaps(raw: &Raw, options: &ReadSettings, longest: usize) -> Result<Option<Box<Loaded>>> {
    let count_missing =
        |data: &Trajectories| data.series().iter().flatten().filter(|value| value.is_nan()).count();
    if options.resample.is_some() || count_missing(&raw.data) == 0 {
        return Ok(None);
    }
    let pieces = repair::pieces_with_gaps(&raw.data, &raw.times, longest);
    let mut loaded = cut(raw.clone(), pieces, options, None)?;
    let missing = count_missing(&loaded.data);
    let all = loaded.data.total_frames() * loaded.data.frame_len();
    loaded.warnings.push(format!("{missing} of {all} values are missing, and the model fills them in"));
    loaded.keeps_gaps = true;
    Ok((missing > 0).then(|| loaded.into()))
}

/// The last stage, for data that is arranged and masked. If it is part of a file, that file's `step` holds.
pub(crate) fn split_at_gaps(raw: Raw, options: &ReadSettings, step: Option<&Step>) -> Result<Loaded> {
    let pieces = repair::complete_pieces(&raw.data, &raw.times);
    cut(raw, pieces, options, step)
}

/// These `pieces` of the data, cut again where rows are skipped.
fn cut(raw: Raw, pieces: Vec<Piece>, options: &ReadSettings, step: Option<&Step>) -> Result<Loaded> {
    let Raw { data, mut arrangement, times, dataset, notes } = raw;
    let mut warnings = notes.warnings;
    warnings.extend(doubts(&data, options));
    let mut fault = None;
    let mut series = None;
    let mut even = Even { pieces, dt: data.dt, stride: None };
    if even.pieces.is_empty() {
        let whole = |(trajectory, len)| Piece { trajectory, frames: 0..len };
        even.pieces = data.lengths().enumerate().map(whole).collect();
        fault = Some("every frame lacks a value; leave out the variables with the most gaps".into());
    }
    match (&arrangement.clock, options.resample, options.dt) {
        (_, Some(_), Some(_)) => {
            return Err(Error::Setting("option `resample` sets the step itself; drop option `dt`".into()));
        }
        (None, Some(_), _) => {
            return Err(Error::Setting(
                "option `resample` needs a time coordinate; name it with option `time`".into(),
            ));
        }
        (_, _, Some(dt)) => even.dt = settings::positive("dt", dt).map(|()| Some(dt))?,
        _ if fault.is_some() => {}
        (Some(clock), Some(step), _) => {
            let (frames, warning) = resampled(&data, &times, clock.calendar, &mut even, step)?;
            series = Some(frames);
            warnings.extend(warning);
        }
        (Some(clock), ..) => {
            let found = match step {
                Some(step) => step.even_pieces(&even.pieces, &times, clock.calendar),
                None => repair::even_pieces(&even.pieces, &times, clock.calendar),
            };
            match found {
                Ok(found) => even = Even { dt: data.dt.or(found.dt), ..found },
                Err(cause) => fault = Some(format!("`{}`: {cause}", clock.name)),
            }
        }
        (None, ..) => {}
    }

    let Even { pieces, dt, stride } = even;
    let has_holidays = stride == Some(Stride::WorkingDay);
    let gaps = pieces.windows(2).filter(|pair| pair[0].trajectory == pair[1].trajectory).count();
    warnings.extend(losses(&data, &pieces, gaps));
    let times_of =
        |piece: &Piece| times.get(piece.trajectory).map_or(&[][..], |times| &times[piece.frames.clone()]);
    if let Some(clock) = &mut arrangement.clock {
        let start = |times: &[f64]| {
            // Rows that are only taken as even must still end at the last one's time.
            let steps = times.len().saturating_sub(1) as f64;
            let before_last = times.last().and_then(|&last| match has_holidays {
                true => Some(calendar::from_working_days(calendar::to_working_days(last)? - steps)),
                false => Some(last - options.dt? * steps),
            });
            before_last.or(times.first().copied()).unwrap_or(0.0)
        };
        clock.starts = pieces.iter().map(times_of).map(start).collect();
        clock.stride = stride.or(clock.stride);
    }
    if let Some(ids) = &mut arrangement.ids {
        ids.labels = pieces.iter().map(|piece| ids.labels[piece.trajectory].clone()).collect();
    }
    let origin = |piece: &Piece| Origin {
        trajectory: piece.trajectory,
        first_frame: piece.frames.start,
        uneven_times: if options.dt.is_some() || has_holidays {
            times_of(piece).to_vec()
        } else {
            Vec::new()
        },
    };
    let origins = pieces.iter().map(origin).collect();

    let (layout, provenance) = (data.layout().clone(), data.provenance.clone());
    let series = match series {
        Some(series) => series,
        None if pieces.iter().map(|piece| piece.frames.len()).eq(data.lengths()) => data.into_series(),
        None => {
            pieces.into_iter().map(|piece| data.window(piece.trajectory, piece.frames).to_vec()).collect()
        }
    };
    let mut data = Trajectories::new(layout, series, dt)?;
    data.provenance = provenance;
    Ok(Loaded {
        data,
        arrangement,
        dataset,
        gaps,
        warnings,
        decisions: notes.decisions,
        origins,
        fault,
        with_gaps: None,
        with_all_gaps: None,
        keeps_gaps: false,
    })
}
