use pfnn_core::Trajectories;

use crate::{Clock, Format, Metadata, ReadSettings, Role, axes, schema::Schema};

/// How frames are set out in a file, so that others can be written the same way.
#[derive(Clone, Debug)]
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
    /// What a file with named dimensions declared.
    pub(crate) schema: Option<Schema>,
    /// See [`Self::reading`].
    pub(crate) settled: ReadSettings,
    pub(crate) format: Option<Format>,
}

/// Where the frames were read from makes no difference.
impl PartialEq for Arrangement {
    fn eq(&self, other: &Self) -> bool {
        (&self.axes, &self.clock, &self.metadata, self.has_units_line, &self.ids)
            == (&other.axes, &other.clock, &other.metadata, other.has_units_line, &other.ids)
    }
}

/// A table's column that tells trajectories apart.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ids {
    pub heading: String,
    /// One for each trajectory.
    pub labels: Vec<String>,
}

impl Arrangement {
    /// The unit of dt, if the file states one, also in the time's name. All spellings of seconds give `seconds`, and
    /// likewise up to years.
    pub fn time_unit(&self) -> Option<String> {
        self.clock.as_ref()?.step_unit().map(Into::into)
    }

    pub(crate) fn bare(axes: Vec<Role>) -> Self {
        Self {
            axes,
            clock: None,
            metadata: Metadata::default(),
            has_units_line: false,
            ids: None,
            schema: None,
            settled: ReadSettings::default(),
            format: None,
        }
    }

    /// The format of the file, if it is one's, and the settings with which another of its kind is read the same way:
    /// those that were given, and those findings that a short file might not show.
    pub fn reading(&self) -> Option<(Format, &ReadSettings)> {
        Some((self.format?, &self.settled))
    }

    /// (trajectory, time, …), with time from 0 if `data` has a dt.
    pub fn standard(data: &Trajectories) -> Self {
        Self { clock: data.dt.map(|_| Clock::new("time", false)), ..Self::bare(axes::full(data.layout())) }
    }
}
