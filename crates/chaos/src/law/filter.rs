//! An extended Kalman filter over a window of frames, which can also follow how its estimate depends on the weights.

use pfnn_core::simd::{add_scaled, dot, vectorized};

use super::{Law, network::Activations};

/// A measurement that misses by more deviations than this shows that the filter has lost the track.
const LOST: f64 = 4.0;
/// The steps after the first full window in which the filter still settles.
pub(super) const SETTLING: usize = 4;

/// What the filter did not foresee of one measured value.
pub(super) struct Innovation<'a> {
    pub channel: usize,
    pub error: f64,
    /// The variance that the filter expected of that error.
    pub variance: f64,
    /// The derivative of the forecast by the weights; empty unless that is followed.
    pub by_weights: &'a [f64],
}

pub(super) struct Filter<'a> {
    law: &'a Law,
    /// The newest frame comes first.
    pub window: Vec<f64>,
    covariance: Vec<f64>,
    /// The number of weights that are followed: all or none.
    followed: usize,
    /// The derivative of the window by the weights, with the filter's gain taken as fixed.
    by_weights: Vec<f64>,
    activations: Activations,
    weight_pairs: Vec<f64>,
    /// The derivative of the next frame by the window.
    jacobian: Vec<f64>,
    /// Room for the next frame's rows of the covariance or of `by_weights`.
    rows: Vec<f64>,
    gain: Vec<f64>,
    frames_seen: usize,
}

/// Moves the rows of `matrix` down, and puts `rows` at its top.
#[inline(always)]
fn push_rows(matrix: &mut [f64], rows: &[f64]) {
    matrix.copy_within(..matrix.len() - rows.len(), rows.len());
    matrix[..rows.len()].copy_from_slice(rows);
}

impl<'a> Filter<'a> {
    pub fn new(law: &'a Law, follows_weights: bool) -> Self {
        let network = &law.network;
        let len = network.inputs;
        let followed = if follows_weights { network.weights.len() } else { 0 };
        Self {
            law,
            window: vec![0.0; len],
            covariance: vec![0.0; len * len],
            followed,
            by_weights: vec![0.0; len * followed],
            activations: network.activations(),
            weight_pairs: network.weight_pairs(),
            jacobian: vec![0.0; network.outputs * len],
            rows: vec![0.0; network.outputs * len.max(followed)],
            gain: vec![0.0; len],
            frames_seen: 0,
        }
    }

    /// Takes in some `frames`, which have NaN for a missing value. Once it has settled, it tells of each innovation.
    pub fn follow(&mut self, frames: &[f64], mut tell: impl FnMut(Innovation)) {
        vectorized(
            #[inline(always)]
            || {
                for frame in frames.chunks_exact(self.law.network.outputs) {
                    self.predict();
                    for (channel, &value) in frame.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                        self.correct(channel, value, &mut tell);
                    }
                    self.frames_seen += 1;
                }
            },
        );
    }

    #[inline(always)]
    fn predict(&mut self) {
        let network = &self.law.network;
        let len = network.inputs;
        let width = network.outputs;
        // Until the window is full, all that is known of a frame is the record's mean of 0 and deviation of 1.
        let is_full = self.frames_seen >= self.law.delays();
        if is_full {
            network.activate(&self.window, &mut self.activations);
            network.blur(&self.covariance, &self.weight_pairs, &mut self.activations);
            for (output, row) in self.jacobian.chunks_exact_mut(len).enumerate() {
                network.by_window(output, &self.activations, row);
            }
        }
        for (output, value) in self.rows[..width].iter_mut().enumerate() {
            *value = if is_full { network.output(output, &self.activations) } else { 0.0 };
        }
        push_rows(&mut self.window, &self.rows[..width]);
        self.predict_covariance(is_full);

        if self.followed > 0 && is_full {
            let rows = &mut self.rows[..width * self.followed];
            rows.fill(0.0);
            for (output, row) in rows.chunks_exact_mut(self.followed).enumerate() {
                network.add_by_weights(output, &self.activations, row);
                let earlier = self.by_weights.chunks_exact(self.followed);
                for (&slope, earlier) in self.jacobian[output * len..].iter().zip(earlier) {
                    add_scaled(row, slope, earlier);
                }
            }
            push_rows(&mut self.by_weights, rows);
        }
    }

    #[inline(always)]
    fn predict_covariance(&mut self, is_full: bool) {
        let len = self.window.len();
        let width = self.law.network.outputs;
        // The covariance of the next frame with the present window.
        let cross = &mut self.rows[..width * len];
        for (cross, slopes) in cross.chunks_exact_mut(len).zip(self.jacobian.chunks_exact(len)) {
            cross.fill(0.0);
            for (&slope, line) in slopes.iter().zip(self.covariance.chunks_exact(len)) {
                add_scaled(cross, slope, line);
            }
        }
        for row in (0..len - width).rev() {
            self.covariance.copy_within(row * len..(row + 1) * len - width, (row + width) * len + width);
        }
        for (output, cross) in cross.chunks_exact(len).enumerate() {
            for column in 0..len {
                let entry = match column.checked_sub(width) {
                    Some(older) => cross[older],
                    None => dot(cross, &self.jacobian[column * len..][..len]),
                };
                self.covariance[output * len + column] = entry;
                self.covariance[column * len + output] = entry;
            }
            let noise = if is_full { self.law.system_noise[output] } else { 1.0 };
            self.covariance[output * len + output] += noise * noise;
        }
    }

    #[inline(always)]
    fn correct(&mut self, channel: usize, measured: f64, tell: &mut impl FnMut(Innovation)) {
        let len = self.window.len();
        let error = measured - self.window[channel];
        let mut variance =
            self.covariance[channel * len + channel] + self.law.measurement_noise[channel].powi(2);
        let by_weights = &mut self.rows[..self.followed];
        by_weights.copy_from_slice(&self.by_weights[channel * self.followed..][..self.followed]);
        if self.frames_seen >= self.law.delays() + SETTLING {
            tell(Innovation { channel, error, variance, by_weights });
        }

        let excess = ((error / LOST).powi(2) - variance).max(0.0);
        self.covariance[channel * len + channel] += excess;
        variance += excess;
        self.gain.copy_from_slice(&self.covariance[channel * len..][..len]);
        for place in 0..len {
            let gain = self.gain[place] / variance;
            self.window[place] += gain * error;
            add_scaled(&mut self.covariance[place * len..][..len], -gain, &self.gain);
            if self.followed > 0 {
                add_scaled(&mut self.by_weights[place * self.followed..], -gain, by_weights);
            }
        }
    }
}
