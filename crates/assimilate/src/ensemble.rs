//! An ensemble as means and anomalies, and its update by one measurement.

use pfnn_core::{
    Random,
    simd::{add_scaled, dot},
};

/// Some values of every member. Each value's anomalies lie together, so that an update is a few vector operations.
#[derive(Clone, Debug)]
pub(crate) struct Ensemble {
    pub means: Vec<f64>,
    /// Of shape (value, member).
    anomalies: Vec<f64>,
    members: usize,
}

/// What one measurement changes in every value that is correlated with the measured one.
#[derive(Default)]
pub(crate) struct Update {
    /// Those of the measured value.
    anomalies: Vec<f64>,
    /// A value's mean moves by this times the inner product of its anomalies with those.
    shift: f64,
    /// Its anomalies lose those, times this and the same product.
    shrink: f64,
}

impl Ensemble {
    /// From `values` of shape (member, value).
    pub fn new(values: &[f64], members: usize) -> Self {
        let len = values.len() / members;
        let mut means = vec![0.0; len];
        for member in values.chunks_exact(len) {
            add_scaled(&mut means, 1.0 / members as f64, member);
        }
        let mut anomalies = vec![0.0; values.len()];
        for (member, own) in values.chunks_exact(len).enumerate() {
            for (index, (value, mean)) in own.iter().zip(&means).enumerate() {
                anomalies[index * members + member] = value - mean;
            }
        }
        Self { means, anomalies, members }
    }

    /// Writes the members to `values`, of shape (member, value), with their spread times `inflation`.
    pub fn write(&self, values: &mut [f64], inflation: f64) {
        for (member, own) in values.chunks_exact_mut(self.means.len()).enumerate() {
            for (index, (value, mean)) in own.iter_mut().zip(&self.means).enumerate() {
                *value = mean + inflation * self.anomalies[index * self.members + member];
            }
        }
    }

    /// A draw from the normal distribution with the members' means and covariances.
    pub fn draw(&self, random: &mut Random) -> Vec<f64> {
        let weights = random.normals(self.members);
        let scale = ((self.members - 1) as f64).sqrt();
        let value = |(index, mean): (usize, &f64)| mean + dot(self.anomalies_of(index), &weights) / scale;
        self.means.iter().enumerate().map(value).collect()
    }

    #[inline(always)]
    fn anomalies_of(&self, index: usize) -> &[f64] {
        &self.anomalies[index * self.members..][..self.members]
    }

    #[inline(always)]
    pub fn variance(&self, index: usize) -> f64 {
        dot(self.anomalies_of(index), self.anomalies_of(index)) / (self.members - 1) as f64
    }

    /// Makes `update` that of a `measured` value number `index`, whose error has the variance `noise`.
    #[inline(always)]
    pub fn prepare(&self, update: &mut Update, index: usize, measured: f64, noise: f64) {
        let total = self.variance(index) + noise;
        let gain = 1.0 / ((self.members - 1) as f64 * total);
        update.anomalies.clear();
        update.anomalies.extend_from_slice(self.anomalies_of(index));
        update.shift = gain * (measured - self.means[index]);
        update.shrink = gain / (1.0 + (noise / total).sqrt());
    }

    /// Corrects value number `index`, with its covariance times `taper`.
    #[inline(always)]
    pub fn correct(&mut self, update: &Update, index: usize, taper: f64) {
        let anomalies = &mut self.anomalies[index * self.members..][..self.members];
        let product = taper * dot(anomalies, &update.anomalies);
        self.means[index] += update.shift * product;
        add_scaled(anomalies, -update.shrink * product, &update.anomalies);
    }
}
