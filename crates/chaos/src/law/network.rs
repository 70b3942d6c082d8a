//! A network of one hidden layer, with its derivatives in closed form.

use pfnn_core::{
    Random,
    simd::{add_scaled, dot},
};

/// A linear map of a window, plus some smooth steps across it.
#[derive(Clone, Debug)]
pub(super) struct Network {
    pub inputs: usize,
    pub hidden: usize,
    pub outputs: usize,
    /// A row for each hidden unit, over the window and a 1. Then a row for each output, over the window, a 1 and the
    /// hidden units.
    pub weights: Vec<f64>,
}

/// What the output rows are multiplied by, and how the hidden units change with their input.
pub(super) struct Activations {
    features: Vec<f64>,
    slopes: Vec<f64>,
}

impl Network {
    /// Its outputs are all 0.
    pub fn new(inputs: usize, hidden: usize, outputs: usize, random: &mut Random) -> Self {
        let size = (inputs as f64).sqrt().recip();
        let mut weights = Vec::new();
        for _ in 0..hidden {
            weights.extend(random.normals(inputs).iter().map(|weight| size * weight));
            weights.push(random.normal());
        }
        weights.resize(weights.len() + outputs * (inputs + 1 + hidden), 0.0);
        Self { inputs, hidden, outputs, weights }
    }

    /// The same function of a window with so many `more` values at its end.
    pub fn widened(&self, more: usize) -> Self {
        let hidden_rows = (0..self.hidden).map(|unit| self.hidden_row(unit));
        let mut weights = Vec::new();
        for row in hidden_rows.chain((0..self.outputs).map(|output| self.output_row(output))) {
            let (on_window, rest) = row.split_at(self.inputs);
            weights.extend([on_window, &vec![0.0; more], rest].concat());
        }
        Self { inputs: self.inputs + more, weights, ..*self }
    }

    pub fn activations(&self) -> Activations {
        Activations { features: vec![1.0; self.inputs + 1 + self.hidden], slopes: vec![0.0; self.hidden] }
    }

    #[inline(always)]
    fn hidden_row(&self, unit: usize) -> &[f64] {
        &self.weights[unit * (self.inputs + 1)..][..self.inputs + 1]
    }

    #[inline(always)]
    fn output_start(&self, output: usize) -> usize {
        self.hidden * (self.inputs + 1) + output * (self.inputs + 1 + self.hidden)
    }

    #[inline(always)]
    fn output_row(&self, output: usize) -> &[f64] {
        &self.weights[self.output_start(output)..self.output_start(output + 1)]
    }

    #[inline(always)]
    pub fn activate(&self, window: &[f64], activations: &mut Activations) {
        let (given, units) = activations.features.split_at_mut(self.inputs + 1);
        given[..self.inputs].copy_from_slice(window);
        for (unit, value) in units.iter_mut().enumerate() {
            *value = dot(self.hidden_row(unit), given);
        }
        // x / √(1 + x²) has the shape of tanh, and costs far less.
        for (value, slope) in units.iter_mut().zip(&mut activations.slopes) {
            let factor = (1.0 + *value * *value).sqrt().recip();
            *value *= factor;
            *slope = factor.powi(3);
        }
    }

    /// For each hidden unit, the products of each two of its weights on the window.
    pub fn weight_pairs(&self) -> Vec<f64> {
        let rows = (0..self.hidden).map(|unit| &self.hidden_row(unit)[..self.inputs]);
        rows.flat_map(|row| row.iter().flat_map(move |a| row.iter().map(move |b| a * b))).collect()
    }

    /// Changes the units to their means over a window that is uncertain by this `covariance`, to second order.
    /// A fit without this would learn a blurred law.
    #[inline(always)]
    pub fn blur(&self, covariance: &[f64], weight_pairs: &[f64], activations: &mut Activations) {
        let units = activations.features[self.inputs + 1..].iter_mut();
        for (value, pairs) in units.zip(weight_pairs.chunks_exact(covariance.len())) {
            let variance = dot(pairs, covariance);
            let curvature = -3.0 * *value * (1.0 - *value * *value).powi(2);
            // The divisor keeps the correction small where the expansion no longer holds.
            *value += 0.5 * curvature * variance / (1.0 + 3.0 * variance);
        }
    }

    #[inline(always)]
    pub fn output(&self, output: usize, activations: &Activations) -> f64 {
        dot(self.output_row(output), &activations.features)
    }

    /// Sets `derivative` to that of an `output` by the window.
    #[inline(always)]
    pub fn by_window(&self, output: usize, activations: &Activations, derivative: &mut [f64]) {
        let row = self.output_row(output);
        derivative.copy_from_slice(&row[..self.inputs]);
        for (unit, (weight, slope)) in row[self.inputs + 1..].iter().zip(&activations.slopes).enumerate() {
            add_scaled(derivative, weight * slope, self.hidden_row(unit));
        }
    }

    /// Adds to `derivative` that of an `output` by the weights.
    #[inline(always)]
    pub fn add_by_weights(&self, output: usize, activations: &Activations, derivative: &mut [f64]) {
        let Activations { features, slopes } = activations;
        let by_unit = self.output_row(output)[self.inputs + 1..].iter().zip(slopes);
        for (row, (weight, slope)) in derivative.chunks_exact_mut(self.inputs + 1).zip(by_unit) {
            add_scaled(row, weight * slope, features);
        }
        add_scaled(&mut derivative[self.output_start(output)..], 1.0, features);
    }
}

#[cfg(test)]
mod tests {
    use pfnn_core::Seed;

    use super::*;

    #[test]
    fn derivatives_match_finite_differences() {
        let mut random = Seed(0).random();
        let mut network = Network::new(3, 4, 2, &mut random);
        network.weights = random.normals(network.weights.len());
        let window = random.normals(3);
        let value = |network: &Network, window: &[f64]| {
            let mut activations = network.activations();
            network.activate(window, &mut activations);
            network.output(1, &activations)
        };
        let mut activations = network.activations();
        network.activate(&window, &mut activations);

        let mut by_window = [0.0; 3];
        network.by_window(1, &activations, &mut by_window);
        for (place, derivative) in by_window.iter().enumerate() {
            let mut moved = window.clone();
            moved[place] += 1e-7;
            assert!(((value(&network, &moved) - value(&network, &window)) / 1e-7 - derivative).abs() < 1e-5);
        }
        let mut by_weights = vec![0.0; network.weights.len()];
        network.add_by_weights(1, &activations, &mut by_weights);
        for (place, derivative) in by_weights.iter().enumerate() {
            let mut moved = network.clone();
            moved.weights[place] += 1e-7;
            assert!(((value(&moved, &window) - value(&network, &window)) / 1e-7 - derivative).abs() < 1e-5);
        }
    }
}
