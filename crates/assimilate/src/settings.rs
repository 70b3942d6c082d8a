use pfnn_core::{Error, Layout, Result, settings};
use serde::{Deserialize, Serialize};

/// A grid of no more sites than this needs no localisation.
const SMALL_GRID: usize = 12;

/// A serial ensemble square-root filter (Whitaker and Hamill, 2002), with what it knows of the noise.
///
/// Without a [`radius`](Self::radius), each measurement corrects the members' whole states, so also what is not
/// observed. With one, it corrects only the frame nearby, and the cost is linear in the grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Filter {
    /// For each variable, the deviation of the error of a measurement. One with no noise of either kind, such as a
    /// constant, is taken from the record as it is.
    pub measurement_noise: Vec<f64>,
    /// For each variable, the deviation of what a step cannot foresee: the system's own noise, and the model's error.
    pub system_noise: Vec<f64>,
    /// The size of the ensemble.
    pub members: usize,
    /// The distance, in grid points, at which a measurement's effect has fallen to nothing.
    pub radius: Option<f64>,
    /// The factor on the ensemble's spread at each step, which makes up for its small size.
    pub inflation: f64,
    /// The smoother corrects each frame by so many later ones.
    pub lag: usize,
    /// The seed of the members' noise.
    pub seed: u64,
}

impl Filter {
    /// With the usual settings for frames of `layout`.
    pub fn new(layout: &Layout, measurement_noise: Vec<f64>, system_noise: Vec<f64>) -> Self {
        let is_local = layout.sites() > SMALL_GRID;
        Self {
            measurement_noise,
            system_noise,
            members: if is_local { 32 } else { (2 * layout.frame_len()).clamp(32, 128) },
            radius: is_local.then_some(if layout.grid.len() == 1 { 16.0 } else { 5.0 }),
            inflation: 1.01,
            lag: if is_local { 10 } else { 20 },
            seed: 0,
        }
    }

    /// Fails for a setting that is out of range, or that does not suit `layout`.
    pub fn check(&self, layout: &Layout) -> Result<()> {
        for (name, noise) in
            [("measurement_noise", &self.measurement_noise), ("system_noise", &self.system_noise)]
        {
            if noise.len() != layout.channels() {
                return Err(Error::shape(name, format!("{} values", layout.channels()), noise.len()));
            }
            noise.iter().try_for_each(|&deviation| settings::within(name, deviation, 0.0..=1e150))?;
        }
        settings::within("members", self.members, 2..=100_000)?;
        settings::within("radius", self.radius.unwrap_or(1.0), 1.0..=1000.0)?;
        settings::within("inflation", self.inflation, 1.0..=2.0)?;
        settings::within("lag", self.lag, 0..=1000)
    }
}
