use std::collections::BTreeMap;

use pfnn_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// What a file says its values mean. Data that says otherwise cannot be mixed with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metadata {
    /// By variable.
    pub units: BTreeMap<String, String>,
    /// The name of each axis of the grid, and its points' coordinates if those are known.
    pub coordinates: Vec<(String, Vec<f64>)>,
}

impl Metadata {
    /// Fails if `given` contradicts this. What only one of them says is no contradiction, nor is a grid of
    /// another size.
    pub fn check(&self, given: &Self) -> Result<()> {
        for (name, unit) in &given.units {
            if let Some(known) =
                self.units.get(name).filter(|&known| known != unit && known != "-" && unit != "-")
            {
                return Err(Error::Data(format!(
                    "`{name}` is in {unit}, but {known} is expected; convert it"
                )));
            }
        }
        for ((known, expected), (name, found)) in self.coordinates.iter().zip(&given.coordinates) {
            if name != known && self.coordinates.iter().any(|(other, _)| other == name) {
                return Err(Error::Data(format!(
                    "the grid has `{name}` where `{known}` is expected; transpose it"
                )));
            }
            // Coordinates may have been stored in `f32`.
            let tolerance = 1e-5 * expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
            let differing = expected.iter().zip(found).position(|(a, b)| (a - b).abs() > tolerance);
            if let Some(point) = differing.filter(|_| expected.len() == found.len()) {
                return Err(Error::Data(format!(
                    "point {point} of `{name}` is at {}, but {} is expected; sort or interpolate the grid",
                    found[point], expected[point]
                )));
            }
        }
        Ok(())
    }
}
