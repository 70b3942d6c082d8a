use pfnn_core::Trajectories;

use crate::{Clock, Metadata, Role, axes};

/// How frames are set out in a file, so that others can be written the same way.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrangement {
    /// The array's axes.
    pub axes: Vec<Role>,
    /// The time coordinate, if there is one.
    pub clock: Option<Clock>,
    /// The units and the grid's coordinates.
    pub metadata: Metadata,
    /// Whether a table had its units on a line of their own.
    pub(crate) has_units_line: bool,
    pub(crate) ids: Option<Ids>,
}

/// A table's column that tells trajectories apart.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ids {
    pub heading: String,
    /// One for each trajectory.
    pub labels: Vec<String>,
}

impl Arrangement {
    pub(crate) fn bare(axes: Vec<Role>) -> Self {
        Self { axes, clock: None, metadata: Metadata::default(), has_units_line: false, ids: None }
    }

    /// (trajectory, time, …), with time from 0 if `data` has a dt.
    pub fn standard(data: &Trajectories) -> Self {
        Self { clock: data.dt.map(|_| Clock::new("time", false)), ..Self::bare(axes::full(data.layout())) }
    }
}
