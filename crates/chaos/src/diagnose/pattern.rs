//! What a record that is not chaotic looks like.

use pfnn_core::Trajectories;
use pfnn_stats::{Spread, power_spectrum};
use serde::Serialize;

/// A record drifts if the means of so many stretches hold this share of its variance.
const STRETCHES: usize = 6;
const DRIFT_SHARE: f64 = 0.3;
/// A line stands so many times above the median of so many frequencies on each side.
const PROMINENCE: f64 = 25.0;
const SURROUNDINGS: usize = 16;
/// A Hann window spreads a line over so many frequencies on each side.
const LINE_WIDTH: usize = 2;
/// It is sharp if those hold this share of the power of three times as many.
const SHARPNESS: f64 = 0.8;
/// Lines make a record regular if they hold this share of its power. Each must hold this share of the strongest's.
const LINE_SHARE: f64 = 0.5;
const WEAKEST_LINE: f64 = 0.002;
/// The strongest line may be up to this multiple of the basic frequency, and any other up to that.
const MOST_SUBHARMONIC: usize = 8;
const MOST_HARMONIC: usize = 32;

/// The kind of a record that is not chaotic.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Pattern {
    /// It repeats itself, apart from noise.
    Periodic {
        /// In the data's unit of time.
        period: f64,
    },
    /// It has two or more rhythms, which never come back into step.
    QuasiPeriodic,
    /// It is noise that a linear system has filtered, and that a sensor may have skewed.
    LinearNoise,
    /// It is noise that drives a nonlinear but stable system, such as a double well.
    NonlinearNoise,
    /// Its level wanders or has a trend.
    Drifting,
}

impl Pattern {
    /// Its name, such as "linear noise".
    pub fn name(self) -> &'static str {
        match self {
            Self::Periodic { .. } => "periodic",
            Self::QuasiPeriodic => "quasi-periodic",
            Self::LinearNoise => "linear noise",
            Self::NonlinearNoise => "nonlinear noise",
            Self::Drifting => "drifting",
        }
    }
}

/// Whether the level of a `record` without gaps differs much between its stretches.
pub(super) fn drifts(record: &Trajectories) -> bool {
    let all = record.series().concat();
    let width = record.frame_len();
    let stretch_len = (record.total_frames() / STRETCHES).max(1) * width;
    let mut between = 0.0;
    let mut total = 0.0;
    for place in 0..width {
        let spread = |values: &[f64]| Spread::of(values[place..].iter().step_by(width).copied());
        between +=
            Spread::of(all.chunks_exact(stretch_len).map(|stretch| spread(stretch).mean)).deviation.powi(2);
        total += spread(&all).deviation.powi(2);
    }
    between > DRIFT_SHARE * total
}

struct Line {
    /// In cycles for the whole length.
    frequency: f64,
    power: f64,
}

fn lines(power: &[f64]) -> Vec<Line> {
    let last = power.len() - 1;
    // The spectrum is mirrored at its end.
    let at = |index: usize| power[index.min(2 * last - index)];
    let line = |peak: usize| {
        let mut around =
            Vec::from_iter((peak.saturating_sub(SURROUNDINGS).max(1)..=peak + SURROUNDINGS).map(at));
        around.sort_unstable_by(f64::total_cmp);
        let is_peak = (peak - LINE_WIDTH..=peak + LINE_WIDTH).all(|index| at(index) <= at(peak));
        let [before, top, after] = [peak - 1, peak, peak + 1].map(|index| at(index).sqrt());
        // Exact for one sine under a Hann window.
        let frequency = peak as f64 + 2.0 * (after - before) / (before + 2.0 * top + after);
        let within =
            |reach: usize| power[peak.saturating_sub(reach)..=last.min(peak + reach)].iter().sum::<f64>();
        let is_sharp = within(LINE_WIDTH) > SHARPNESS * within(3 * LINE_WIDTH);
        let power = within(LINE_WIDTH);
        (is_peak && is_sharp && at(peak) > PROMINENCE * around[around.len() / 2])
            .then_some(Line { frequency, power })
    };
    if last < 2 * SURROUNDINGS { Vec::new() } else { (2 * LINE_WIDTH..=last).filter_map(line).collect() }
}

/// Whether `frequency` is a multiple of `basic`, or what sampling at so many `frames` makes of one.
fn is_harmonic(frequency: f64, basic: f64, frames: f64) -> bool {
    (1..=MOST_HARMONIC).any(|order| {
        let multiple = order as f64 * basic;
        let aliased = (multiple - frames * (multiple / frames).round()).abs();
        (aliased - frequency).abs() < 0.15 + 0.02 * order as f64
    })
}

/// Periodic or quasi-periodic, if sharp lines hold most of the power of the longest trajectory of `record`.
pub(super) fn rhythm(record: &Trajectories) -> Option<Pattern> {
    let frames = record.lengths().max()? / 2 * 2;
    let power = power_spectrum(record, frames, &vec![1.0; record.layout().channels()])?;
    let mut lines = lines(&power);
    if lines.iter().map(|line| line.power).sum::<f64>() <= LINE_SHARE * power.iter().sum::<f64>() {
        return None;
    }
    lines.sort_unstable_by(|a, b| b.power.total_cmp(&a.power));
    let strongest = lines.first()?;
    let strong = || lines.iter().filter(|line| line.power > WEAKEST_LINE * strongest.power);
    let explains_all = |&basic: &f64| strong().all(|line| is_harmonic(line.frequency, basic, frames as f64));
    let basic = (1..=MOST_SUBHARMONIC).map(|divisor| strongest.frequency / divisor as f64).find(explains_all);
    let periodic =
        |basic: f64| Pattern::Periodic { period: frames as f64 / basic * record.dt.unwrap_or(1.0) };
    Some(basic.map_or(Pattern::QuasiPeriodic, periodic))
}
