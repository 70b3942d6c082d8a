//! A record as the fits see it: in standard units, no finer than it needs to be, and with few variables.

use pfnn_assimilate::interpolated;
use pfnn_core::{Error, Layout, Result, Seed, Trajectories};
use pfnn_stats::{PrincipalComponents, Spread, autocorrelation};

/// The noise, in deviations, that is added to a record. Exact frames say nothing of the states beside the attractor,
/// and a law would be free to be unstable there.
pub(super) const DITHER: f64 = 0.003;
/// All are even, since half of one is a lag too.
const SPACINGS: [usize; 14] = [2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256];
/// A step must leave this much of the correlation, and so many frames.
const LEAST_CORRELATION: f64 = 0.9;
const FEWEST_FRAMES: usize = 500;
/// Neighbouring frames that are less correlated than this are those of a map, or mostly noise.
const LEAST_SIGNAL: f64 = 0.3;

/// `data` with each of its series changed, on another `layout`.
fn rebuilt(
    data: &Trajectories,
    layout: Layout,
    change: impl FnMut(&Vec<f64>) -> Vec<f64>,
) -> Result<Trajectories> {
    Trajectories::new(layout, data.series().iter().map(change).collect(), data.dt)
}

/// Those variables of `data` that change, each with a mean of 0 and a deviation of 1. Missing values stay NaN.
pub(super) fn standardized(data: &Trajectories) -> Result<Trajectories> {
    let ranges = data.layout().variables.iter().zip(data.extremes());
    let varying = Vec::from_iter(ranges.filter(|(_, (low, high))| low < high).map(|(name, _)| name));
    if varying.is_empty() {
        return Err(Error::Data("the data never changes, so there is nothing to diagnose".into()));
    }
    let data = data.pick(&varying, 0)?;
    let filled = interpolated(&data)?;
    filled.check_finite()?;
    let (means, deviations) = filled.moments();
    if !deviations.iter().all(|deviation| deviation.is_normal()) {
        let cause =
            "the data's values are too large or too small for their deviation to be computed; rescale them";
        return Err(Error::Data(cause.into()));
    }
    rebuilt(&data, data.layout().clone(), |values| {
        let moments = means.iter().zip(&deviations).cycle();
        values.iter().zip(moments).map(|(value, (mean, deviation))| (value - mean) / deviation).collect()
    })
}

/// The most frames that can be averaged into one without losing any of the motion.
pub(super) fn widest_spacing(filled: &Trajectories) -> usize {
    let longest = filled.lengths().max().unwrap_or(0);
    let has_room =
        |spacing: &usize| filled.total_frames() / spacing >= FEWEST_FRAMES && longest / spacing >= 100;
    let spacings = Vec::from_iter(SPACINGS.into_iter().take_while(has_room));
    let Some(widest) = spacings.last() else { return 1 };
    let correlation = autocorrelation(filled, 2 * widest);
    // White noise lowers all lags but 0 alike.
    let least = LEAST_CORRELATION * correlation[1].max(LEAST_SIGNAL);
    let stays_correlated = |&spacing: &usize| correlation[1..=spacing].iter().all(|&at_lag| at_lag >= least);
    // The correlation of a smooth signal falls with the square of the lag, and that of a rough one in proportion.
    let is_smooth = |&spacing: &usize| {
        let first_fall = correlation[spacing / 2] - correlation[spacing];
        first_fall > 0.005 && correlation[spacing] - correlation[2 * spacing] > 2.8 * first_fall
    };
    spacings.into_iter().take_while(stays_correlated).filter(is_smooth).last().unwrap_or(1)
}

/// The means of so many frames at a time. Such a mean has the exponents of the frames, and less of their noise.
/// Without a dt, the unit of time becomes one of the original frames.
pub(super) fn averaged(record: &Trajectories, spacing: usize) -> Result<Trajectories> {
    let len = record.frame_len();
    let filled = interpolated(record)?;
    let mean = |(measured, filled): (&[f64], &[f64]), place: usize| {
        let is_missing = measured[place..].iter().step_by(len).all(|value| value.is_nan());
        if is_missing { f64::NAN } else { Spread::of(filled[place..].iter().step_by(len).copied()).mean }
    };
    let means = |(measured, filled): (&Vec<f64>, &Vec<f64>)| {
        let blocks = measured.chunks_exact(spacing * len).zip(filled.chunks_exact(spacing * len));
        Vec::from_iter(blocks.flat_map(|block| (0..len).map(move |place| mean(block, place))))
    };
    let series = record.series().iter().zip(filled.series()).map(means).filter(|values| !values.is_empty());
    Trajectories::new(
        record.layout().clone(),
        series.collect(),
        Some(record.dt.unwrap_or(1.0) * spacing as f64),
    )
}

pub(super) fn dithered(record: &Trajectories, seed: Seed) -> Result<Trajectories> {
    let mut random = seed.random();
    rebuilt(record, record.layout().clone(), |values| {
        values.iter().map(|value| value + DITHER * random.normal()).collect()
    })
}

/// A record as a table of few variables.
pub(super) struct Table {
    pub record: Trajectories,
    /// The share of the variance that it keeps.
    pub share: f64,
}

impl Table {
    /// The `record` itself if a frame has at most so many `values`. Otherwise its leading principal components, which
    /// keep their sizes relative to each other.
    pub fn of(record: &Trajectories, values: usize) -> Result<Self> {
        let len = record.frame_len();
        if len <= values && record.layout().grid.is_empty() {
            return Ok(Self { record: record.clone(), share: 1.0 });
        }
        let filled = interpolated(record)?;
        let frames = filled.spread_frames(4000);
        let all = PrincipalComponents::fit(&frames, values.min(len))?;
        let variance = |place: usize| Spread::of(frames.iter().map(|frame| frame[place])).deviation.powi(2);
        let total: f64 = (0..len).map(variance).sum();
        // What is left after the last that matters would only make the law larger.
        let mut kept = 0.0;
        let matters = |variance: &&f64| {
            let is_needed = kept < 0.999 * total;
            kept += if is_needed { **variance } else { 0.0 };
            is_needed
        };
        let count = all.variances().iter().take_while(matters).count();
        let size = (kept / count as f64).sqrt();
        let mut series = Vec::new();
        for values in filled.series() {
            let components = all.project(&Vec::from_iter(values.chunks_exact(len)))?;
            let frame = |time: usize| components[..count].iter().map(move |component| component[time] / size);
            series.push((0..values.len() / len).flat_map(frame).collect());
        }
        let names = Vec::from_iter((1..=count).map(|number| format!("principal component {number}")));
        let layout = Layout::new(vec![], &Vec::from_iter(names.iter().map(String::as_str)));
        Ok(Self { record: Trajectories::new(layout, series, record.dt)?, share: (kept / total).min(1.0) })
    }
}

/// Up to `frames` frames of `record`, from the share `start` of its length on, and round to its beginning again.
pub(super) fn part(record: &Trajectories, start: f64, frames: usize) -> Result<Trajectories> {
    let (before, after) = record.split_at((start * record.total_frames() as f64) as usize);
    let turned = [after.into_series(), before.into_series()].concat();
    Ok(Trajectories::new(record.layout().clone(), turned, record.dt)?.split_at(frames).0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finely_sampled_wave_is_averaged_and_a_map_that_alternates_is_not() {
        let spacing = |values: Vec<f64>| {
            widest_spacing(&Trajectories::new(Layout::new(vec![], &["x"]), vec![values], None).unwrap())
        };
        // The correlation of this wave falls to 0.9 after 45 frames.
        assert_eq!(spacing((0..30_000).map(|frame| (0.01 * f64::from(frame)).sin()).collect()), 32);
        let lozi =
            std::iter::successors(Some([0.1f64, 0.1]), |&[x, y]| Some([1.0 - 1.7 * x.abs() + y, 0.5 * x]));
        assert_eq!(spacing(lozi.take(5000).map(|[x, _]| x).collect()), 1);
    }
}
