use std::collections::BTreeMap;

use pfnn_io::Array;

/// What was measured of one model.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// Numbers by the names of `docs/metrics.md`. NaN where one is undefined.
    pub metrics: BTreeMap<String, f64>,
    /// Curves, fields and samples.
    pub curves: BTreeMap<String, Array>,
}

impl Scores {
    /// A metric; NaN if it was not measured.
    pub fn get(&self, name: &str) -> f64 {
        self.metrics.get(name).copied().unwrap_or(f64::NAN)
    }

    /// Sets a metric.
    pub fn set(&mut self, name: &str, value: f64) {
        self.metrics.insert(name.into(), value);
    }

    /// Sets a curve.
    pub fn draw(&mut self, name: &str, curve: impl Into<Array>) {
        self.curves.insert(name.into(), curve.into());
    }

    /// Takes over the metrics and curves of `other`.
    pub fn extend(&mut self, other: Self) {
        self.metrics.extend(other.metrics);
        self.curves.extend(other.curves);
    }
}
