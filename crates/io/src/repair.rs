//! Gaps and uneven steps.

use std::ops::Range;

use pfnn_core::{Error, Result, Trajectories};

use crate::{
    calendar::{self, DAYS_IN_A_MONTH, MICROSECONDS_IN_A_DAY, ModelMonths, Months, Stride},
    time::{common_step, keeps_to, rounded, sorted_steps},
};

/// A step this many times the usual one has skipped rows.
const GAP_STEPS: f64 = 1.5;
/// If more of the steps than this share skip rows, the sampling is uneven rather than broken.
const MOST_GAPS: f64 = 0.25;
/// So many working days in a row may be missing as holidays, without being a gap.
const LONGEST_HOLIDAY: f64 = 3.0;

/// Consecutive frames of one trajectory.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub trajectory: usize,
    pub frames: Range<usize>,
}

/// The runs of frames of one `trajectory` that are `kept`.
fn runs_of(trajectory: usize, kept: Vec<bool>) -> Vec<Piece> {
    let (mut pieces, mut first) = (Vec::new(), 0);
    for run in kept.chunk_by(|a, b| a == b) {
        pieces.extend(run[0].then_some(Piece { trajectory, frames: first..first + run.len() }));
        first += run.len();
    }
    pieces
}

/// The runs of frames that lack no value and no time.
pub(crate) fn complete_pieces(data: &Trajectories, times: &[Vec<f64>]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (trajectory, values) in data.series().iter().enumerate() {
        let is_complete = |(frame, values): (usize, &[f64])| {
            !values.iter().any(|value| value.is_nan())
                && times.get(trajectory).is_none_or(|times| times[frame].is_finite())
        };
        let complete = values.chunks_exact(data.frame_len()).enumerate().map(is_complete).collect();
        pieces.extend(runs_of(trajectory, complete));
    }
    pieces
}

/// The runs of frames that have a time, apart from gaps of more than `longest` frames in which nothing was measured.
pub(crate) fn pieces_with_gaps(data: &Trajectories, times: &[Vec<f64>], longest: usize) -> Vec<Piece> {
    let layout = data.layout();
    let is_measured = |(place, value): (usize, &f64)| {
        !value.is_nan() && !layout.is_input(place) && layout.masked.binary_search(&place).is_err()
    };
    let mut pieces = Vec::new();
    for (trajectory, values) in data.series().iter().enumerate() {
        let frames = values.chunks_exact(data.frame_len());
        let mut kept: Vec<_> = frames.map(|frame| frame.iter().enumerate().any(is_measured)).collect();
        let has_values = kept.contains(&true);
        for run in kept.chunk_by_mut(|a, b| a == b).filter(|run| has_values && run.len() <= longest) {
            run.fill(true);
        }
        for (kept, time) in kept.iter_mut().zip(times.get(trajectory).into_iter().flatten()) {
            *kept &= time.is_finite();
        }
        pieces.extend(runs_of(trajectory, kept));
    }
    pieces
}

fn times_of(pieces: &[Piece], times: &[Vec<f64>]) -> Vec<Vec<f64>> {
    pieces.iter().map(|piece| times[piece.trajectory][piece.frames.clone()].to_vec()).collect()
}

/// `pieces`, cut where a step is far longer than the `usual` one, and the times of each new piece.
fn cut_at_long_steps<'a>(
    pieces: &[Piece],
    times: &'a [Vec<f64>],
    usual: f64,
) -> (Vec<Piece>, Vec<&'a [f64]>) {
    let (mut cut, mut runs) = (Vec::new(), Vec::new());
    for (piece, times) in pieces.iter().zip(times) {
        let mut first = piece.frames.start;
        for run in times.chunk_by(|a, b| b - a <= GAP_STEPS * usual) {
            cut.push(Piece { frames: first..first + run.len(), ..*piece });
            first += run.len();
            runs.push(run);
        }
    }
    (cut, runs)
}

/// `pieces`, cut where rows are skipped, and their common step. `times` has one series for each piece.
fn cut_at_skips(pieces: &[Piece], times: &[Vec<f64>]) -> Option<(Vec<Piece>, f64)> {
    if let Some(dt) = common_step(&Vec::from_iter(times.iter().map(Vec::as_slice))) {
        return Some((pieces.to_vec(), dt));
    }
    let steps = sorted_steps(times);
    let (cut, runs) = cut_at_long_steps(pieces, times, *steps.get(steps.len() / 2)?);
    let few = (cut.len() - pieces.len()) as f64 <= MOST_GAPS * steps.len() as f64;
    common_step(&runs).filter(|_| few).map(|dt| (cut, dt))
}

/// Evenly sampled pieces.
pub(crate) struct Even {
    pub pieces: Vec<Piece>,
    /// Unknown if no piece has two frames.
    pub dt: Option<f64>,
    pub stride: Option<Stride>,
}

fn monthly(pieces: &[Piece], times: &[Vec<f64>]) -> Option<Even> {
    let (numbers, at_end) = Months::numbered(times)?;
    let (pieces, count) = cut_at_skips(pieces, &numbers).filter(|(_, count)| count.fract() == 0.0)?;
    let months = Months { count: count as u32, at_end };
    Some(Even { pieces, dt: Some(count * DAYS_IN_A_MONTH), stride: Some(Stride::Months(months)) })
}

/// `pieces`, cut where more than a holiday is skipped, and their steps, if all `times` are on working days.
fn on_working_days(pieces: &[Piece], times: &[Vec<f64>]) -> Option<(Even, Vec<f64>)> {
    let numbered = |times: &Vec<f64>| times.iter().map(|&days| calendar::to_working_days(days)).collect();
    let numbers: Vec<Vec<f64>> = times.iter().map(numbered).collect::<Option<_>>()?;
    let steps = Vec::from_iter(sorted_steps(&numbers).into_iter().map(|step| rounded(step, 6)));
    let (pieces, _) = cut_at_long_steps(pieces, &numbers, (LONGEST_HOLIDAY + 1.5) / GAP_STEPS);
    let even = Even { pieces, dt: Some(1.0), stride: Some(Stride::WorkingDay) };
    steps.iter().all(|&step| step >= 1.0 && step.fract() == 0.0).then_some((even, steps))
}

fn by_working_days(pieces: &[Piece], times: &[Vec<f64>]) -> Option<Even> {
    let (even, steps) = on_working_days(pieces, times)?;
    let holidays = steps.iter().filter(|&&step| step > 1.0).count() as f64;
    let spans_a_weekend = times.iter().any(|times| times.len() > 5);
    (spans_a_weekend && holidays <= MOST_GAPS * steps.len() as f64).then_some(even)
}

/// A step of `dt` days, which was found from so many `frames`, without the error of their dates.
fn in_whole_microseconds(dt: f64, frames: usize) -> f64 {
    let microseconds = dt * MICROSECONDS_IN_A_DAY;
    let is_whole = (microseconds - microseconds.round()).abs() * frames as f64 <= 1.0;
    rounded(if is_whole { microseconds.round() / MICROSECONDS_IN_A_DAY } else { dt }, 10)
}

/// Cuts `pieces` where rows are skipped. The error says how the `times` are uneven.
pub(crate) fn even_pieces(pieces: &[Piece], times: &[Vec<f64>], calendar: bool) -> Result<Even, String> {
    let times = times_of(pieces, times);
    let by_calendar = calendar.then(|| monthly(pieces, &times).or_else(|| by_working_days(pieces, &times)));
    let plain = || {
        let (pieces, dt) = cut_at_skips(pieces, &times)?;
        let longest = pieces.iter().map(|piece| piece.frames.len()).max()?;
        let dt = if calendar { in_whole_microseconds(dt, longest) } else { rounded(dt, 12) };
        let months = times.iter().find_map(|times| ModelMonths::of(times)).filter(|_| !calendar);
        Some(Even { pieces, dt: Some(dt), stride: months.map(Stride::ModelMonths) })
    };
    match by_calendar.flatten().or_else(plain) {
        Some(even) => Ok(even),
        None if times.iter().all(|times| times.len() < 2) => {
            Ok(Even { pieces: pieces.to_vec(), dt: None, stride: None })
        }
        None => Err(unevenness(&times, calendar)),
    }
}

/// The step of a whole file, which a few of its frames would not tell. The error says how it is uneven.
pub(crate) struct Step(Result<(Option<f64>, Option<Stride>), String>);

impl Step {
    /// For a file that has no times, or whose times follow from its dt.
    pub const IMPLIED: Self = Self(Ok((None, None)));

    pub fn of(times: Vec<f64>, calendar: bool) -> Self {
        let known = times.iter().map(|time| time.is_finite()).collect();
        let even = even_pieces(&runs_of(0, known), &[times], calendar);
        Self(even.map(|even| (even.dt, even.stride)))
    }

    /// [`even_pieces`] at this step.
    pub fn even_pieces(&self, pieces: &[Piece], times: &[Vec<f64>], calendar: bool) -> Result<Even, String> {
        let (Some(dt), stride) = self.0.clone()? else {
            return Ok(Even { pieces: pieces.to_vec(), dt: None, stride: None });
        };
        let times = times_of(pieces, times);
        let even = if stride == Some(Stride::WorkingDay) {
            on_working_days(pieces, &times).map(|(even, _)| even)
        } else {
            let (pieces, runs) = cut_at_long_steps(pieces, &times, dt);
            runs.iter().all(|run| keeps_to(run, dt)).then_some(Even { pieces, dt: Some(dt), stride })
        };
        even.ok_or_else(|| unevenness(&times, calendar))
    }
}

/// What is wrong with `times`, of which some series has a step.
fn unevenness(times: &[Vec<f64>], calendar: bool) -> String {
    let steps = sorted_steps(times);
    let [least, usual, most] = [0, steps.len() / 2, steps.len() - 1].map(|index| rounded(steps[index], 6));
    let Some(&[before, after]) =
        times.iter().flat_map(|times| times.windows(2)).find(|pair| pair[1] <= pair[0])
    else {
        return format!(
            "time steps are uneven: steps run from {least} to {most}; set option `resample` to interpolate (at the median, {usual}, or at a model's step), option `dt` to take the rows as evenly spaced, or option `time = none` if this is no time"
        );
    };
    let stamp = |time: f64| {
        let date = calendar::format(time, time.fract() != 0.0, usual).filter(|_| calendar);
        date.unwrap_or_else(|| rounded(time, 15).to_string())
    };
    let place = match before == after {
        true => format!("{} is repeated", stamp(before)),
        false => format!("{} follows {}", stamp(after), stamp(before)),
    };
    format!(
        "time does not always increase: {place}, and {} of {} steps are like that; sort the rows and remove repeated times, name a column that tells trajectories apart with option `id`, or take the rows as they come with option `dt`",
        steps.partition_point(|&step| step <= 0.0),
        steps.len()
    )
}

/// Each piece interpolated linearly at steps of `dt` from its first time, and the old steps in rising order.
pub(crate) fn resample(
    data: &Trajectories,
    pieces: &[Piece],
    times: &[Vec<f64>],
    calendar: bool,
    dt: f64,
) -> Result<(Vec<Vec<f64>>, Vec<f64>)> {
    let times = times_of(pieces, times);
    let steps = sorted_steps(&times);
    if steps.first().is_some_and(|&least| least <= 0.0) {
        return Err(Error::Data(unevenness(&times, calendar)));
    }
    let count =
        |times: &Vec<f64>| (((times[times.len() - 1] - times[0]) / dt + 1e-9) as usize).saturating_add(1);
    let total = times.iter().map(count).fold(0, usize::saturating_add);
    pfnn_core::checked_values("the resampled data", &[total, data.frame_len()])?;
    let interpolate = |(piece, times): (&Piece, &Vec<f64>)| {
        let frame = |index: usize| {
            data.window(piece.trajectory, piece.frames.start + index..piece.frames.start + index + 1)
        };
        let at = |step: usize| {
            let time = times[0] + step as f64 * dt;
            let before = times.partition_point(|&known| known <= time).saturating_sub(1);
            let after = (before + 1).min(times.len() - 1);
            let share =
                if after > before { (time - times[before]) / (times[after] - times[before]) } else { 0.0 };
            frame(before).iter().zip(frame(after)).map(move |(a, b)| a + share * (b - a))
        };
        (0..count(times)).flat_map(at).collect()
    };
    Ok((pieces.iter().zip(&times).map(interpolate).collect(), steps))
}
