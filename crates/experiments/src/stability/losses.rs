//! What can be told from held-out losses alone, whoever recorded them.

use std::path::Path;

use pfnn_core::{Error, Result};
use pfnn_io::Array;
use pfnn_learn::{Listener, Progress};
use pfnn_results::{Results, Row, Scores};
use pfnn_stats::{LossSeries, Mixing, Sensitivity};

use crate::OWN_DATA;

/// Fewer records than this rise by chance too often.
const LEAST_RECORDS: usize = 8;

/// The metrics and curves that need only held-out losses: β of the `neighbours` and their mixing, and the noise
/// floor of the `repeats`. A single neighbour gives only the mixing.
pub fn loss_scores(neighbours: &[LossSeries], repeats: &[LossSeries]) -> Result<Scores> {
    let (mut scores, mixing) = (Scores::default(), Mixing::of(neighbours)?);
    let mut metrics =
        vec![("loss_variance", mixing.variance), ("mixing_time", mixing.time), ("mixing_rate", mixing.rate)];
    if neighbours.len() > 1 {
        let found = Sensitivity::of(neighbours)?;
        metrics.extend([("beta", found.beta), ("beta_max", found.beta_max), ("beta_mean", found.beta_mean)]);
    }
    if !repeats.is_empty() {
        metrics.push(("beta_floor", Sensitivity::of(repeats)?.beta));
    }
    metrics.into_iter().for_each(|(name, value)| scores.set(name, value));
    scores.draw("loss_autocorrelation", mixing.autocorrelation);
    let series: Vec<_> = (0..).map(f64::from).zip(neighbours[0].means()).map(<[f64; 2]>::from).collect();
    scores.draw("loss_series", Array::from_rows(&series));
    Ok(scores)
}

/// [`loss_scores`] of the files of `neighbours` and of `repeats`, each of shape (run, record, example).
pub fn loss_results(neighbours: &Path, repeats: Option<&Path>, progress: &Listener) -> Result<Results> {
    let repeats = match repeats {
        Some(path) => read_losses(path, progress)?,
        None => Vec::new(),
    };
    let scores = loss_scores(&read_losses(neighbours, progress)?, &repeats)?;
    Ok(Results::new(vec![Row::done(OWN_DATA, "losses", scores)]))
}

/// Warns of each row whose β cannot be told from its floor.
pub fn warn_of_noisy_beta(results: &Results, progress: &Listener) {
    for row in &results.rows {
        if row.metric("beta").mean < 2.0 * row.metric("beta_floor").mean {
            progress(Progress::Warning(format!(
                "{}: β is less than twice its floor, so it mostly measures the noise of training",
                row.model
            )));
        }
    }
}

/// `table` without its first columns as long as they only rise: those count epochs or steps, and are no losses.
fn without_counters(table: Array, progress: &Listener) -> Array {
    let [records, width] = table.shape[..] else { return table };
    if records < LEAST_RECORDS {
        return table;
    }
    let rises = |&column: &usize| table.values[column..].iter().step_by(width).is_sorted_by(|a, b| a < b);
    let counters = (0..width.saturating_sub(1)).take_while(rises).count();
    if counters == 0 {
        return table;
    }
    let note = format!("the first {counters} of {width} columns only rise, so they are not read as losses");
    progress(Progress::Note(note));
    let values = table.values.chunks_exact(width).flat_map(|row| &row[counters..]).copied().collect();
    Array { shape: vec![records, width - counters], values }
}

/// Fewer axes are one run: (record) or (record, example).
fn read_losses(path: &Path, progress: &Listener) -> Result<Vec<LossSeries>> {
    let array = without_counters(pfnn_io::read_array(path)?, progress);
    let (records, examples) = match array.shape[..] {
        [records] => (records, 1),
        [records, examples] | [_, records, examples] => (records, examples),
        _ => {
            let wrong = Error::shape("losses", "(run, record, example)", format!("{:?}", array.shape));
            return Err(Error::file(path, wrong));
        }
    };
    let series =
        |run: &[f64]| LossSeries::new(run.to_vec(), examples).map_err(|error| Error::file(path, error));
    array.values.chunks((records * examples).max(1)).map(series).collect()
}
