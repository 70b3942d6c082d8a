//! From what a reader found to [`Loaded`]: the options that hold for every format, and the repairs.

use pfnn_core::{Axis, Error, Layout, Result, Trajectories, settings};

use crate::{
    Loaded, ReadOptions, Resample,
    loaded::Origin,
    mask::Census,
    raw::Raw,
    repair::{self, Even, Piece, Step},
    time,
};

/// `data` with the inputs last and the grid periodic, as `options` say.
pub(crate) fn arranged(mut data: Trajectories, options: &ReadOptions) -> Result<Trajectories> {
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
    layout.grid.iter_mut().for_each(|axis| axis.periodic |= options.periodic);
    data.with_layout(layout)
}

fn doubts(layout: &Layout) -> impl Iterator<Item = String> {
    let masked = layout.masked.first().map(|&first| match layout.grid.len() {
        0 => format!("`{}` has no values; leave it out with option `columns`", layout.variables[first]),
        _ => format!(
            "{} of the {} values in a frame are always missing, and stay so",
            layout.masked.len(),
            layout.frame_len()
        ),
    });
    let is_date_part = |name: &&String| ["year", "month", "day", "hour"].contains(&&*name.to_lowercase());
    let parts = Vec::from_iter(layout.outputs_and_inputs().0.iter().filter(is_date_part).map(String::as_str));
    let dated = (!parts.is_empty()).then(|| {
        format!(
            "`{}` would be learned like any variable; leave that out with option `columns`",
            parts.join(",")
        )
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
    let (series, steps) = repair::resample(data, &even.pieces, times, dt)?;
    let long = steps.iter().filter(|&&step| step > 2.0 * dt).count();
    let warning = format!(
        "{long} of {} steps span more than two new ones; the straight lines across them are easier to forecast than real data",
        steps.len()
    );
    Ok((series, (long > 0).then_some(warning)))
}

pub(crate) fn finish(raw: Raw, options: &ReadOptions) -> Result<Loaded> {
    let data = arranged(raw.data, options)?;
    let raw = Raw { data: Census::of(&data).mask(data)?, ..raw };
    let with_gaps = keeping_gaps(&raw, options, Loaded::LONGEST_GAP)?;
    let is_whole =
        with_gaps.as_ref().is_some_and(|loaded| loaded.data.total_frames() == raw.data.total_frames());
    let with_all_gaps = if is_whole { None } else { keeping_gaps(&raw, options, usize::MAX)? };
    Ok(Loaded { with_gaps, with_all_gaps, ..split_at_gaps(raw, options, None)? })
}

/// The data with its gaps of up to `longest` frames left in it, if it has any.
fn keeping_gaps(raw: &Raw, options: &ReadOptions, longest: usize) -> Result<Option<Box<Loaded>>> {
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
pub(crate) fn split_at_gaps(raw: Raw, options: &ReadOptions, step: Option<&Step>) -> Result<Loaded> {
    let pieces = repair::complete_pieces(&raw.data, &raw.times);
    cut(raw, pieces, options, step)
}

/// These `pieces` of the data, cut again where rows are skipped.
fn cut(raw: Raw, pieces: Vec<Piece>, options: &ReadOptions, step: Option<&Step>) -> Result<Loaded> {
    let Raw { data, mut arrangement, times, dataset } = raw;
    let mut warnings = Vec::from_iter(doubts(data.layout()));
    let mut fault = None;
    let mut series = None;
    let mut even = Even { pieces, dt: data.dt, months: None };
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
        (_, Some(step), _) => {
            let (frames, warning) = resampled(&data, &times, &mut even, step)?;
            series = Some(frames);
            warnings.extend(warning);
        }
        (Some(clock), ..) => {
            let found = match step {
                Some(step) => step.even_pieces(&even.pieces, &times),
                None => repair::even_pieces(&even.pieces, &times, clock.calendar),
            };
            match found {
                Ok(found) => even = Even { dt: data.dt.or(found.dt), ..found },
                Err(cause) => fault = Some(format!("`{}`: {cause}", clock.name)),
            }
        }
        (None, ..) => {}
    }

    let Even { pieces, dt, months } = even;
    let gaps = pieces.windows(2).filter(|pair| pair[0].trajectory == pair[1].trajectory).count();
    warnings.extend(losses(&data, &pieces, gaps));
    let times_of =
        |piece: &Piece| times.get(piece.trajectory).map_or(&[][..], |times| &times[piece.frames.clone()]);
    if let Some(clock) = &mut arrangement.clock {
        let start = |times: &[f64]| {
            // Rows that are only taken as even must still end at the last one's time.
            let before_last =
                options.dt.zip(times.last()).map(|(dt, last)| last - dt * (times.len() - 1) as f64);
            before_last.or(times.first().copied()).unwrap_or(0.0)
        };
        clock.starts = pieces.iter().map(times_of).map(start).collect();
        clock.months = months.or(clock.months);
    }
    if let Some(ids) = &mut arrangement.ids {
        ids.labels = pieces.iter().map(|piece| ids.labels[piece.trajectory].clone()).collect();
    }
    let origin = |piece: &Piece| Origin {
        trajectory: piece.trajectory,
        first_frame: piece.frames.start,
        uneven_times: options.dt.map_or(Vec::new(), |_| times_of(piece).to_vec()),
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
        origins,
        fault,
        with_gaps: None,
        with_all_gaps: None,
        keeps_gaps: false,
    })
}
