//! Choosing the validation data so that training still sees the whole range of each input.
//!
//! A study of a parameter ends at its greatest value, and that is the one nearest to what the model will be asked.

use std::ops::Range;

use pfnn_core::{Result, Split, Start, Trajectories};
use pfnn_nn::Context;
use pfnn_results::significant;

/// An input is a parameter if it stays constant for so many frames on average.
const SHORTEST_RUN: usize = 20;
/// The end of each run validates if a typical one then gives so many frames. One that gives under half as many does not.
const SHORTEST_END: usize = 100;
/// Validation data holds an end of an input's range if this share of it lies beyond the training data, by more than
/// this share of the range.
const BEYOND: f64 = 0.1;
const MARGIN: f64 = 0.01;
/// The places within the data that are tried for the validation data.
const PLACES: usize = 20;
const MOST_NAMED: usize = 6;

/// Some frames of one trajectory.
type Piece = (usize, Range<usize>);

/// Which frames validate.
pub(super) struct HoldOut {
    /// All frames, with those for training first; none for their own order.
    order: Option<Vec<Piece>>,
    train_frames: usize,
    validation_start: Start,
}

fn reordered(data: &Trajectories, order: &[Piece]) -> Result<Trajectories> {
    let series = order.iter().map(|(trajectory, frames)| data.window(*trajectory, frames.clone()).to_vec());
    let mut reordered = Trajectories::new(
        data.layout().clone(),
        series.filter(|values| !values.is_empty()).collect(),
        data.dt,
    )?;
    reordered.provenance = data.provenance.clone();
    Ok(reordered)
}

/// The values of a `channel` at the first site.
fn values(data: &Trajectories, channel: usize) -> impl Iterator<Item = f64> {
    data.frames().map(move |frame| frame[channel])
}

fn input_channels(data: &Trajectories) -> Range<usize> {
    data.layout().channels() - data.layout().inputs..data.layout().channels()
}

/// The stretches in which all these `channels` stay constant.
fn runs(data: &Trajectories, channels: &[usize]) -> Vec<Piece> {
    let mut runs = Vec::new();
    for (trajectory, series) in data.series().iter().enumerate() {
        let frames = Vec::from_iter(series.chunks_exact(data.frame_len()));
        let mut first = 0;
        for run in frames.chunk_by(|a, b| channels.iter().all(|&channel| a[channel] == b[channel])) {
            runs.push((trajectory, first..first + run.len()));
            first += run.len();
        }
    }
    runs
}

/// An input of which `split` holds out an end of the range.
fn input_with_end_held_out(split: &Split) -> Option<usize> {
    let learned = split.train.extremes();
    let held_out = split.validation.extremes();
    input_channels(&split.train).find(|&channel| {
        let (low, high) = learned[channel];
        let margin = MARGIN * (high.max(held_out[channel].1) - low.min(held_out[channel].0));
        let beyond = values(&split.validation, channel)
            .filter(|value| *value < low - margin || *value > high + margin);
        beyond.count() as f64 >= BEYOND * split.validation.total_frames() as f64
    })
}

/// The values of a `channel` that only the validation data has.
fn values_held_out(split: &Split, channel: usize) -> Vec<f64> {
    let distinct = |data| {
        let mut values = Vec::from_iter(values(data, channel));
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        values
    };
    let learned = distinct(&split.train);
    let mut held_out = distinct(&split.validation);
    held_out.retain(|value| learned.binary_search_by(|other| other.total_cmp(value)).is_err());
    held_out
}

impl HoldOut {
    /// About this `share` of `data`, which has no gaps. That is its end, unless an input would lose by that.
    pub fn choose(data: &Trajectories, share: f64, context: &Context) -> Result<Self> {
        let usual = Split::new(data, share)?;
        let is_parameter =
            |&channel: &usize| runs(data, &[channel]).len() * SHORTEST_RUN <= data.total_frames();
        let parameters = Vec::from_iter(input_channels(data).filter(is_parameter));
        let name = |channel: usize| &data.layout().variables[channel];

        if let Some(&channel) =
            parameters.iter().find(|&&channel| !values_held_out(&usual, channel).is_empty())
            && let Some(chosen) = Self::ends_of(runs(data, &parameters), share)
        {
            context.note(format!(
                "validation: the end of the data at each value of `{}`, so that none is held out whole",
                name(channel)
            ));
            return Ok(chosen);
        }
        let mut chosen = Self::like(&usual, None);
        if let Some(channel) = input_with_end_held_out(&usual) {
            let name = name(channel);
            match Self::within(data, share)? {
                Some(within) => {
                    context.note(format!("validation: a part from within the data, since its end is an end of the range of `{name}`"));
                    chosen = within;
                }
                None => context.warn(format!(
                    "an end of the range of `{name}` is held out for validation, so the model does not learn from it"
                )),
            }
        }
        for &channel in &parameters {
            let whole = values_held_out(&chosen.apply(data)?, channel);
            if !whole.is_empty() {
                let named = whole.iter().take(MOST_NAMED).map(|&value| significant(value, 6));
                let more =
                    (whole.len() > MOST_NAMED).then(|| format!("and {} more", whole.len() - MOST_NAMED));
                let listed = Vec::from_iter(named.chain(more)).join(", ");
                context.note(format!(
                    "validation: all the data with `{}` = {listed} is held out",
                    name(channel)
                ));
            }
        }
        Ok(chosen)
    }

    fn like(split: &Split, order: Option<Vec<Piece>>) -> Self {
        Self { order, train_frames: split.train.total_frames(), validation_start: split.validation_start }
    }

    /// The last `share` of each of the `runs`, if those are long enough.
    fn ends_of(runs: Vec<Piece>, share: f64) -> Option<Self> {
        let end_len = |(_, frames): &Piece| (share * frames.len() as f64).round() as usize;
        if 2 * runs.iter().filter(|run| end_len(run) >= SHORTEST_END).count() < runs.len() {
            return None;
        }
        let cut = |run: &Piece| run.1.end - if 2 * end_len(run) < SHORTEST_END { 0 } else { end_len(run) };
        let mut order = Vec::from_iter(runs.iter().map(|run| (run.0, run.1.start..cut(run))));
        let train_frames = order.iter().map(|(_, frames)| frames.len()).sum();
        order.extend(runs.iter().map(|run| (run.0, cut(run)..run.1.end)));
        Some(Self { order: Some(order), train_frames, validation_start: Start::Warm })
    }

    /// The latest part of `data` without which each input keeps its range, if there is one.
    fn within(data: &Trajectories, share: f64) -> Result<Option<Self>> {
        let lengths = Vec::from_iter(data.lengths());
        // Whole trajectories are tried first, so that none is cut without need.
        let seams = (1..lengths.len())
            .rev()
            .step_by(lengths.len().div_ceil(PLACES))
            .map(|count| lengths[..count].iter().sum());
        let inner = (1..PLACES).rev().map(|place| data.total_frames() * place / PLACES);
        for end in seams.chain(inner) {
            let cuts = data.cuts_at(end);
            let later = lengths.iter().zip(&cuts).map(|(&len, &cut)| cut..len).enumerate();
            let order = Vec::from_iter(later.chain(cuts.iter().map(|&cut| 0..cut).enumerate()));
            let split = Split::new(&reordered(data, &order)?, share)?;
            if input_with_end_held_out(&split).is_none() {
                return Ok(Some(Self::like(&split, Some(order))));
            }
        }
        Ok(None)
    }

    /// Splits `data`, which has the lengths of that which this was chosen for.
    pub fn apply(&self, data: &Trajectories) -> Result<Split> {
        let (train, validation) = match &self.order {
            Some(order) => reordered(data, order)?.split_at(self.train_frames),
            None => data.split_at(self.train_frames),
        };
        Ok(Split { train, validation, validation_start: self.validation_start })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use pfnn_core::{Layout, Seed};
    use pfnn_learn::Progress;

    use super::*;

    /// The split of trajectories with these inputs, and what is said of it. The other variable counts the frames.
    fn split(inputs: Vec<Vec<f64>>) -> (Split, String) {
        let mut counter = (0..).map(f64::from);
        let frames = |inputs: Vec<f64>| {
            inputs.into_iter().flat_map(|input| [counter.next().unwrap(), input]).collect()
        };
        let mut layout = Layout::new(vec![], &["x", "c"]);
        layout.inputs = 1;
        let data = Trajectories::new(layout, inputs.into_iter().map(frames).collect(), None).unwrap();
        let said = Mutex::new(String::new());
        let progress = &|progress: Progress| *said.lock().unwrap() += &format!("{progress:?}");
        let split = HoldOut::choose(&data, 0.1, &Context { progress, ..Context::quiet(Seed(0)) })
            .unwrap()
            .apply(&data)
            .unwrap();

        let mut counts = Vec::from_iter(values(&split.train, 0).chain(values(&split.validation, 0)));
        counts.sort_by(f64::total_cmp);
        assert_eq!(counts, Vec::from_iter(values(&data, 0)), "every frame is used once");
        assert_eq!(split.train.extremes()[1], data.extremes()[1], "the whole range is learned");
        (split, said.into_inner().unwrap())
    }

    #[test]
    fn long_runs_of_a_parameter_each_give_their_end() {
        let runs = Vec::from_iter([1.0, 2.0, 3.0].map(|value| vec![value; 2000]));
        for inputs in [vec![runs.concat(); 1], runs] {
            let is_joined = inputs.len() == 1;
            let (split, said) = split(inputs);
            // Joined runs lose only a part of the last value, which needs no remedy.
            assert_eq!(
                Vec::from_iter(split.validation.lengths()),
                if is_joined { vec![600] } else { vec![200; 3] }
            );
            assert_eq!(said.contains("each value of `c`"), !is_joined, "{said}");
        }
    }

    #[test]
    fn of_short_runs_an_inner_value_is_held_out_and_named() {
        let (split, said) = split((1..=8).map(|value| vec![f64::from(value); 200]).collect());
        assert_eq!(split.validation.extremes()[1], (7.0, 7.0));
        assert!(said.contains("`c` = 7 is held out"), "{said}");
        let (two, _) = self::split(vec![vec![1.0; 200], vec![2.0; 200]]);
        assert_eq!(two.validation.total_frames(), 40);
    }

    #[test]
    fn a_ramp_is_validated_within_and_a_season_at_its_end() {
        let (ramp, said) = split(vec![(0..2000).map(f64::from).collect()]);
        assert!(ramp.validation.total_frames() == 200 && said.contains("from within"), "{said}");
        let (season, said) = split(vec![(0..2000).map(|frame| f64::from(frame % 12)).collect()]);
        assert_eq!((season.validation.extremes()[0], &*said), ((1800.0, 1999.0), ""));
    }
}
