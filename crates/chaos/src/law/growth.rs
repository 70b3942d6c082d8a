//! The largest exponent of a law along a record, rather than along its own orbits.
//!
//! A chaotic law has periodic windows and crises close by, and a fit may fall into one. The record itself cannot.

use pfnn_core::{Seed, Trajectories, simd::dot};

use super::{Law, filter::Filter};

/// Each state is estimated with so many later frames.
const LAG: usize = 8;
/// The steps after a whole window in which the filter settles and the offset aligns.
const ALIGNING: usize = 20;

impl Law {
    /// The mean rate, per unit of time, at which an offset grows along the smoothed `record`.
    pub fn exponent_along(&self, record: &Trajectories) -> f64 {
        let network = &self.network;
        let width = network.outputs;
        // A filter with a longer window goes on correcting the frames that the law no longer reads.
        let lagging = Self { network: network.widened(LAG * width), ..self.clone() };
        let mut activations = network.activations();
        let mut slopes = vec![0.0; network.inputs];
        let mut logarithms = Vec::new();
        for frames in record.series() {
            let mut filter = Filter::new(&lagging, false);
            let mut offset = Seed(0).random().normals(network.inputs);
            for (step, frame) in frames.chunks_exact(width).enumerate() {
                filter.follow(frame, |_| {});
                network.activate(&filter.window[LAG * width..], &mut activations);
                let before = offset.clone();
                offset.rotate_right(width);
                for (output, value) in offset[..width].iter_mut().enumerate() {
                    network.by_window(output, &activations, &mut slopes);
                    *value = dot(&slopes, &before);
                }
                let growth = dot(&offset, &offset).sqrt();
                offset.iter_mut().for_each(|value| *value /= growth);
                if step >= lagging.delays() + ALIGNING {
                    logarithms.push(growth.ln());
                }
            }
        }
        pfnn_stats::Spread::of(logarithms).mean / self.dt.unwrap_or(1.0)
    }
}
