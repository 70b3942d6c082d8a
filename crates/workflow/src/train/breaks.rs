//! Keeping outliers and seams out of the fit.

use std::borrow::Cow;

use pfnn_core::{Result, Trajectories};
use pfnn_io::Loaded;
use pfnn_learn::Adapter;
use pfnn_nn::Context;
use pfnn_stats::Break;

/// Further rows are only counted.
const MOST_NAMED: usize = 10;

/// The places of some `breaks`, as rows of the `source` that the data was read from, counted from 1.
fn rows(breaks: &[&Break], data: &Trajectories, source: Option<&Loaded>) -> String {
    let origin = |piece| source.and_then(|source| source.origin(piece)).unwrap_or((piece, 0));
    let is_single = (0..data.count()).all(|piece| origin(piece).0 == 0);
    let name = |found: &&Break| {
        let (trajectory, first_frame) = origin(found.trajectory);
        let row = first_frame + found.frame + 1;
        if is_single { row.to_string() } else { format!("{row} of trajectory {}", trajectory + 1) }
    };
    let mut names = Vec::from_iter(breaks.iter().take(MOST_NAMED).map(name)).join(", ");
    if breaks.len() > MOST_NAMED {
        names += &format!(" and {} more", breaks.len() - MOST_NAMED);
    }
    format!("row{} {names}", if breaks.len() == 1 { "" } else { "s" })
}

/// `data` without its outliers, and cut at those and at its seams. It warns of both.
pub(crate) fn cut<'a>(
    data: &'a Trajectories,
    source: Option<&Loaded>,
    context: &Context,
) -> Result<Cow<'a, Trajectories>> {
    let breaks = pfnn_stats::breaks(&*Adapter::shown(data, 1, 1)?);
    if breaks.is_empty() {
        return Ok(Cow::Borrowed(data));
    }
    let (outliers, seams): (Vec<_>, Vec<_>) = breaks.iter().partition(|found| found.is_outlier);
    for (found, what, remedy) in [
        (outliers, "has an outlier in", "the fit leaves that out"),
        (seams, "jumps as if another run began in", "the fit takes what follows as a new trajectory"),
    ] {
        if !found.is_empty() {
            let rows = rows(&found, data, source);
            context.warn(format!(
                "the data {what} {rows}, counted from 1 without any header; {remedy}, unless option `keep_outliers` is given"
            ));
        }
    }
    let mut pieces = Vec::new();
    for (trajectory, len) in data.lengths().enumerate() {
        let mut first = 0;
        for found in breaks.iter().filter(|found| found.trajectory == trajectory) {
            pieces.push(data.window(trajectory, first..found.frame).to_vec());
            first = found.frame + usize::from(found.is_outlier);
        }
        pieces.push(data.window(trajectory, first..len).to_vec());
    }
    pieces.retain(|piece| !piece.is_empty());
    Trajectories::new(data.layout().clone(), pieces, data.dt).map(Cow::Owned)
}
