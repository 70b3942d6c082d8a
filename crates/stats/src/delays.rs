//! How much of its past a frame needs, to determine its future.

use pfnn_core::Trajectories;
use rayon::prelude::*;

use crate::{autocorrelation, correlation::standardized};

/// Beyond so many values in a frame, or in a window, no other moment of the data is a close analogue.
const MOST_VALUES: (usize, usize) = (16, 256);
const MOST_DELAYS: usize = 64;
const MOST_LEADS: usize = 32;
const QUERIES: usize = 400;
const LIBRARY: usize = 6000;
const ANALOGUES: usize = 4;
/// Delays are used only if they bring the error below this share of that without them.
const GAIN: f64 = 0.7;
/// Of the windows within this factor of the best error, the longest is taken: a network can ignore the old
/// frames that mislead an analogue.
const SLACK: f64 = 1.15;

/// The number of consecutive frames, a power of 2 up to 64, that make a state of `data`.
///
/// Each candidate forecasts by analogues: it finds the moments whose windows are nearest, and averages what
/// followed them over the correlation time. A field, or a frame of more than 16 values, gets 1.
pub fn delay_count(data: &Trajectories) -> usize {
    let errors = analogue_errors(data);
    let best = errors.iter().copied().fold(f64::INFINITY, f64::min);
    let longest = errors.iter().rposition(|&error| error <= SLACK * best);
    longest.filter(|_| best < GAIN * errors[0]).map_or(1, |power| 1 << power)
}

/// The summed errors with windows of 1, 2, 4, … frames; none if the data is too large or too short to tell.
fn analogue_errors(data: &Trajectories) -> Vec<f64> {
    let (width, outputs) = (data.frame_len(), data.layout().outputs_and_inputs().0.len());
    if width > MOST_VALUES.0 || !data.layout().grid.is_empty() {
        return Vec::new();
    }
    // A tenth of the data is kept for validation, and must hold several windows.
    let room = (data.total_frames() / 40).min(data.lengths().max().unwrap_or(0) / 4);
    let Some(powers) = MOST_DELAYS.min(MOST_VALUES.1 / width).min(room).checked_ilog2() else {
        return Vec::new();
    };
    let correlations = autocorrelation(&data.without_inputs(), MOST_LEADS.min(room));
    let leads = correlations[1..].iter().take_while(|&&value| value > (-1f64).exp()).count().max(1);

    let values = standardized(&data.series().concat(), &data.moments());
    // A moment is the index of the first frame that is forecast.
    let (longest, mut moments, mut first) = (1usize << powers, Vec::new(), 0);
    for len in data.lengths() {
        moments.extend(first + longest..first + (len + 1).saturating_sub(leads));
        first += len;
    }
    let spread = |count: usize| {
        let count = count.min(moments.len());
        Vec::from_iter((0..count).map(|index| moments[index * moments.len() / count]))
    };
    let (queries, library) = (spread(QUERIES), spread(LIBRARY));

    let errors_at = |&query: &usize| {
        // A moment's own neighbours in time would be analogues for free.
        let others = library.iter().filter(|other| other.abs_diff(query) > longest + leads);
        let mut distances: Vec<_> = others.map(|&other| (0.0, other)).collect();
        let error = |power: u32| {
            let (near, far) = ((1 << power) / 2, 1 << power);
            let part = |moment: usize| &values[(moment - far) * width..(moment - near) * width];
            for (distance, other) in &mut distances {
                *distance += part(query).iter().zip(part(*other)).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
            }
            if distances.len() <= ANALOGUES {
                return f64::NAN;
            }
            let nearest = &*distances.select_nth_unstable_by(ANALOGUES, |a, b| a.0.total_cmp(&b.0)).0;
            let miss = |offset: usize| {
                let forecast: f64 = nearest.iter().map(|(_, other)| values[other * width + offset]).sum();
                (forecast / ANALOGUES as f64 - values[query * width + offset]).powi(2)
            };
            (0..leads * width).filter(|offset| offset % width < outputs).map(miss).sum::<f64>().sqrt()
        };
        Vec::from_iter((0..=powers).map(error))
    };
    let by_query: Vec<_> = queries.par_iter().map(errors_at).collect();
    (0..=powers as usize).map(|power| by_query.iter().map(|errors| errors[power]).sum()).collect()
}
