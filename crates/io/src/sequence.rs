//! Putting frames in the order of their times, within a file and across files.

use pfnn_core::{Result, Trajectories};

use crate::{notes::quoted, raw::Raw, time::sorted_steps};

/// A file follows on if it begins within so many usual steps of the end of another. A weekend has three days.
const MOST_STEPS_BETWEEN: f64 = 1.5;
const LONG_WEEKEND: f64 = 4.0;

fn with_series(raw: &mut Raw, change: impl FnOnce(Vec<Vec<f64>>) -> Vec<Vec<f64>>) -> Result<()> {
    let empty = raw.data.select(|_, _| 0..0);
    let series = change(std::mem::replace(&mut raw.data, empty).into_series());
    let provenance = raw.data.provenance.take();
    raw.data = Trajectories::new(raw.data.layout().clone(), series, raw.data.dt)?;
    raw.data.provenance = provenance;
    Ok(())
}

/// Reverses the trajectories that have their newest frame first.
pub(crate) fn oldest_first(raw: &mut Raw) -> Result<()> {
    let count = |times: &[f64], holds: fn(f64, f64) -> bool| {
        times.windows(2).filter(|pair| holds(pair[0], pair[1])).count()
    };
    let falls = |times: &Vec<f64>| count(times, |a, b| b < a) > 3 * count(times, |a, b| b > a);
    let are_falling = Vec::from_iter(raw.times.iter().map(falls));
    let Some(clock) = raw.arrangement.clock.as_ref().filter(|_| are_falling.contains(&true)) else {
        return Ok(());
    };
    raw.notes.warn(format!(
        "{} falls, so the newest frame comes first, and the order is reversed; option `time = none` keeps it",
        quoted(&clock.name)
    ));
    raw.times
        .iter_mut()
        .zip(&are_falling)
        .filter(|(_, falls)| **falls)
        .for_each(|(times, _)| times.reverse());
    let frame_len = raw.data.frame_len();
    let in_order = |(values, &falls): (Vec<f64>, &bool)| match falls {
        true => values.rchunks_exact(frame_len).flatten().copied().collect(),
        false => values,
    };
    with_series(raw, |series| series.into_iter().zip(&are_falling).map(in_order).collect())
}

/// Whether each trajectory of `later` begins a step after the same one of `earlier` ends.
fn follows_on(earlier: &Raw, later: &Raw) -> bool {
    let Some((clock, other)) = earlier.arrangement.clock.as_ref().zip(later.arrangement.clock.as_ref())
    else {
        return false;
    };
    let goes_on = |(before, after): (&Vec<f64>, &Vec<f64>)| {
        let near_seam =
            [before[before.len().saturating_sub(16)..].to_vec(), after[..after.len().min(16)].to_vec()];
        let steps = sorted_steps(&near_seam);
        // Files of one frame each have no step of their own, and would be of no use apart.
        let usual = steps.get(steps.len() / 2).copied().unwrap_or(f64::INFINITY);
        let has_weekends = clock.calendar && usual == 1.0 && steps.contains(&3.0);
        let longest = if has_weekends { LONG_WEEKEND } else { MOST_STEPS_BETWEEN * usual };
        before.last().zip(after.first()).is_some_and(|(last, first)| first > last && first - last <= longest)
    };
    (&clock.unit, &earlier.arrangement.ids, earlier.times.len())
        == (&other.unit, &later.arrangement.ids, later.times.len())
        && earlier.times.iter().zip(&later.times).all(goes_on)
}

fn append(earlier: &mut Raw, later: Raw) -> Result<()> {
    earlier.times.iter_mut().zip(later.times).for_each(|(times, more)| times.extend(more));
    later.notes.warnings.into_iter().for_each(|warning| earlier.notes.warn(warning));
    with_series(earlier, |mut series| {
        series.iter_mut().zip(later.data.into_series()).for_each(|(values, more)| values.extend(more));
        series
    })
}

/// The `files`, with those whose times follow on made one. The rest keep their order.
pub(crate) fn chained(files: Vec<Raw>) -> Result<Vec<Raw>> {
    let start = |raw: &Raw| raw.times.first().and_then(|times| times.first()).copied().unwrap_or(f64::NAN);
    let mut files = Vec::from_iter(files.into_iter().enumerate());
    files.sort_by(|(_, a), (_, b)| start(a).total_cmp(&start(b)));
    let mut chains: Vec<(usize, Raw)> = Vec::new();
    for (place, file) in files {
        match chains.iter_mut().find(|(_, chain)| follows_on(chain, &file)) {
            Some((_, chain)) => append(chain, file)?,
            None => chains.push((place, file)),
        }
    }
    chains.sort_by_key(|&(place, _)| place);
    Ok(chains.into_iter().map(|(_, chain)| chain).collect())
}
