use pfnn_core::{Axis, Error, Layout, Result, Trajectories};

use crate::{Clock, Role, axes, time};

/// What a reader cannot tell from the file. Each field is the command-line flag of the same name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The dataset that holds the state, in a file with several.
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
}

/// How frames are set out in a file, so that others can be written the same way.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Arrangement {
    /// The array's axes.
    pub axes: Vec<Role>,
    /// The time coordinate, if there is one.
    pub clock: Option<Clock>,
}

impl Arrangement {
    /// (trajectory, time, …), with time from 0 if `data` has a dt.
    pub fn standard(data: &Trajectories) -> Self {
        Self { axes: axes::full(data.layout()), clock: data.dt.map(|_| Clock::from_zero(data.count())) }
    }
}

/// A file's trajectories, and how they were read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The frames. They may hold NaN; see [`Self::usable`].
    pub data: Trajectories,
    /// How they were set out.
    pub arrangement: Arrangement,
    /// The dataset that they came from, in a file that has datasets.
    pub dataset: Option<String>,
    /// What is wrong with the time coordinate.
    uneven: Option<String>,
}

impl Loaded {
    pub(crate) fn new(data: Trajectories, axes: Vec<Role>) -> Self {
        Self { data, arrangement: Arrangement { axes, clock: None }, dataset: None, uneven: None }
    }

    /// Takes dt from each trajectory's `times`.
    pub(crate) fn with_times(mut self, name: &str, calendar: bool, times: &[Vec<f64>]) -> Self {
        match time::common_step(times) {
            Ok(dt) => self.data.dt = self.data.dt.or(dt),
            Err(fault) => self.uneven = Some(format!("`{name}`: {fault}")),
        }
        let starts = times.iter().map(|times| times.first().copied().unwrap_or(0.0)).collect();
        self.arrangement.clock = Some(Clock { name: name.into(), calendar, starts });
        self
    }

    /// Applies the options that hold for every format.
    pub(crate) fn finish(mut self, options: &ReadOptions) -> Result<Self> {
        if let Some(dt) = options.dt {
            pfnn_core::settings::positive("dt", dt)?;
            (self.data.dt, self.uneven) = (Some(dt), None);
        }
        if options.periodic {
            let mut layout = self.data.layout().clone();
            if layout.grid.is_empty() {
                layout = Layout::unnamed(vec![Axis::new(layout.channels(), true)], 1);
            }
            layout.grid.iter_mut().for_each(|axis| axis.periodic = true);
            self.data = self.data.with_layout(layout)?;
        }
        Ok(self)
    }

    /// Fails if the data can be described but not learned from: it is not finite or not evenly sampled.
    pub fn usable(&self) -> Result<()> {
        if let Some(fault) = &self.uneven {
            return Err(Error::Data(format!(
                "{fault}; resample the data, pass --dt to take the rows as evenly spaced, or --time none if that is not a time"
            )));
        }
        self.data.check_finite()
    }

    /// The arrangement of frames that follow on from the end of each trajectory.
    pub fn continuation(&self) -> Arrangement {
        let clock = self.data.dt.zip(self.arrangement.clock.as_ref()).map(|(dt, clock)| {
            let starts =
                self.data.lengths().enumerate().map(|(index, len)| clock.at(index, len, dt)).collect();
            Clock { starts, ..clock.clone() }
        });
        Arrangement { axes: self.arrangement.axes.clone(), clock }
    }
}
