use serde::{Deserialize, Serialize};

use crate::Role;

/// What a reader cannot tell from the file. [`ReadSettings`](crate::ReadSettings) has these and the rarer ones.
///
/// Messages refer to a field as "option `name`" or "option `name = value`", which a front end may respell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The array that holds the state, in a file with several; or some to stack, joined by commas.
    pub variable: Option<String>,
    /// The columns of a table that make the state; all by default.
    pub columns: Vec<String>,
    /// The column or dataset that holds the time, or `none` if the file has none.
    pub time: Option<String>,
    /// What the array's axes are.
    pub axes: Vec<Role>,
    /// The time between frames, whatever the file says.
    pub dt: Option<f64>,
    /// Whether the grid is periodic. Without a grid, the variables become one.
    pub periodic: bool,
    /// The variables that are known inputs.
    pub inputs: Vec<String>,
    /// Whether to interpolate the frames at even steps, and at which.
    pub resample: Option<Resample>,
}

/// The step at which unevenly sampled frames are interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Resample {
    /// The median of the file's steps.
    Median,
    /// This one.
    Step(f64),
}
