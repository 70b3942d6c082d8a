//! A user's tables as targets of the transport methods.

use std::path::Path;

use pfnn_core::{Error, Result};
use pfnn_results::significant;
use pfnn_transport::{Outcome, Solution, Target};

/// Headings that give a column its place. Others follow, as they come.
const COLUMNS: [&str; 4] = ["x", "y", "score_x", "score_y"];

/// The `values` of a table with its columns in their places. Without a column `x`, they are taken as they come.
fn in_order(headings: &[String], values: Vec<f64>) -> Vec<f64> {
    let rank = |heading: &String| COLUMNS.iter().position(|name| heading.eq_ignore_ascii_case(name));
    if !headings.iter().any(|heading| rank(heading) == Some(0)) {
        return values;
    }
    let mut order = Vec::from_iter(0..headings.len());
    order.sort_by_key(|&column| rank(&headings[column]).unwrap_or(COLUMNS.len()));
    values.chunks_exact(order.len()).flat_map(|row| order.iter().map(|&column| row[column])).collect()
}

/// What a table says of a density.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetTable {
    /// The columns are x, score; or x, y, score_x, score_y.
    Scores,
    /// The columns are x, log density; or x, y, log density.
    LogDensity,
}

impl TargetTable {
    /// The target that the file at `path` describes.
    pub fn read(self, path: &Path) -> Result<Target> {
        let (headings, table) = pfnn_io::read_table(path)?;
        let columns_on_plane = match self {
            Self::Scores => 4,
            Self::LogDensity => 3,
        };
        let dimension = match table.shape[..] {
            [_, 2] => 1,
            [_, columns] if columns == columns_on_plane => 2,
            _ => {
                let expected = format!("2 or {columns_on_plane} columns");
                let wrong = Error::shape("the table", expected, format!("shape {:?}", table.shape));
                return Err(Error::file(path, wrong));
            }
        };
        let values = in_order(&headings, table.values);
        let target = match self {
            Self::Scores => Target::from_score_table(dimension, &values),
            Self::LogDensity => Target::from_log_density_table(dimension, &values),
        };
        target.map_err(|error| Error::file(path, error))
    }
}

/// Why `solution` must not be used and what to try instead, unless it has converged.
pub fn transport_failure(solution: &Solution) -> Option<String> {
    if solution.converged() {
        return None;
    }
    let advice = match solution.outcome {
        Outcome::CutOff { .. } => "give a table that reaches further into the tails",
        _ => "try another value of option `method`, or change `nodes`, `most_steps` or `tolerance`",
    };
    let ks = significant(solution.accuracy.ks, 2);
    Some(format!(
        "{} (KS {ks} after {} steps), so nothing is written; {advice}",
        solution.outcome, solution.steps
    ))
}
