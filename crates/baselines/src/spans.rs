use pfnn_core::{Error, Result, Trajectories};

/// Up to `count` stretches of `frames` frames, evenly spread over `data`. They leave out the `transient`,
/// which is estimated if it is not given, but at most half of a trajectory.
pub(crate) fn settled_spans(
    data: &Trajectories,
    transient: Option<usize>,
    frames: usize,
    count: usize,
) -> Result<Vec<&[f64]>> {
    let transient = transient.unwrap_or_else(|| pfnn_stats::settling_time(data));
    let settled =
        data.lengths().enumerate().map(|(index, len)| data.window(index, transient.min(len / 2)..len));
    let all: Vec<_> = settled
        .flat_map(|values| values.windows(frames * data.frame_len()).step_by(data.frame_len()))
        .collect();
    if all.is_empty() {
        return Err(Error::Data(format!(
            "too little training data: a sample needs {frames} consecutive frames after the transient of {transient}"
        )));
    }
    let count = count.min(all.len());
    Ok((0..count).map(|index| all[index * all.len() / count]).collect())
}
