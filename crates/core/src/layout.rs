use serde::{Deserialize, Serialize};

use crate::{Angle, Error, Result};

/// One axis of an evenly spaced grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Axis {
    /// The number of grid points.
    pub points: usize,
    /// Whether the last point neighbours the first.
    pub periodic: bool,
    /// The size of the domain, if it is known.
    pub length: Option<f64>,
    /// The smallest shift, in points, known to leave the dynamics unchanged: 1 for an equation with
    /// constant coefficients, the period of the forcing for a forced one.
    pub symmetry: Option<usize>,
}

impl Axis {
    /// An axis of which only the size and the boundary are known.
    pub fn new(points: usize, periodic: bool) -> Self {
        Self { points, periodic, length: None, symmetry: None }
    }

    /// A periodic axis along which every point obeys the same law.
    pub fn homogeneous(points: usize, length: f64) -> Self {
        Self { points, periodic: true, length: Some(length), symmetry: Some(1) }
    }

    /// The distance between neighbouring points, if it is known.
    pub fn spacing(&self) -> Option<f64> {
        self.length.map(|length| length / self.points as f64)
    }
}

/// What a frame holds: named variables at each site of a grid of up to two axes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layout {
    /// The grid's axes, slowest first. Empty for a plain vector of variables.
    pub grid: Vec<Axis>,
    /// The variables at each site.
    pub variables: Vec<String>,
    /// How many of the last variables are known inputs: they drive the system, and are given, not predicted.
    #[serde(default)]
    pub inputs: usize,
    /// The places in a frame that are never measured, such as land in an ocean field. They hold a constant.
    #[serde(default)]
    pub masked: Vec<usize>,
    /// The variables that wrap around.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub angles: Vec<Angle>,
}

impl Layout {
    /// The named variables on `grid`.
    pub fn new(grid: Vec<Axis>, variables: &[&str]) -> Self {
        Self { grid, variables: variables.iter().map(|&name| name.into()).collect(), ..Self::default() }
    }

    /// `count` variables called `v0`, `v1`, … on `grid`.
    pub fn unnamed(grid: Vec<Axis>, count: usize) -> Self {
        Self { grid, variables: (0..count).map(|index| format!("v{index}")).collect(), ..Self::default() }
    }

    /// Whether the variables have names other than those of [`Layout::unnamed`].
    pub fn is_named(&self) -> bool {
        self.variables != Self::unnamed(Vec::new(), self.channels()).variables
    }

    /// Fails for an empty or oversized frame, or more than two grid axes.
    pub fn check(&self) -> Result<()> {
        if self.grid.len() > 2 {
            return Err(Error::shape("grid", "at most 2 axes", self.grid.len()));
        }
        if crate::checked_values("one frame", &self.shape())? == 0 {
            return Err(Error::shape("frame", "at least one value", format!("{:?}", self.shape())));
        }
        if self.inputs >= self.channels() {
            return Err(Error::Setting("every variable is an input, which leaves none to predict".into()));
        }
        for angle in &self.angles {
            crate::settings::within("the variable of an angle", angle.channel, 0..=self.channels() - 1)?;
            crate::settings::positive("the period of an angle", angle.period)?;
        }
        match self.masked.iter().find(|&&place| place >= self.frame_len()) {
            Some(place) => {
                Err(Error::shape("masked place", format!("less than {}", self.frame_len()), place))
            }
            None => Ok(()),
        }
    }

    /// The variables that are predicted, and the known inputs.
    pub fn outputs_and_inputs(&self) -> (&[String], &[String]) {
        self.variables.split_at(self.channels().saturating_sub(self.inputs))
    }

    /// Whether this `place` in a frame holds a known input.
    pub fn is_input(&self, place: usize) -> bool {
        self.inputs > 0 && place % self.channels() + self.inputs >= self.channels()
    }

    /// The angle at this `place` in a frame, or in several, if it holds one.
    #[inline]
    pub fn angle(&self, place: usize) -> Option<&Angle> {
        self.angles.iter().find(|angle| angle.channel == place % self.channels())
    }

    /// `value`, or if that `place` holds an angle, the same direction within half a turn of `centre`.
    #[inline]
    pub fn near(&self, place: usize, value: f64, centre: f64) -> f64 {
        self.angle(place).map_or(value, |angle| angle.near(value, centre))
    }

    /// `value`, or if that `place` holds an angle, the same direction as it is written.
    #[inline]
    pub fn wrapped(&self, place: usize, value: f64) -> f64 {
        self.angle(place).map_or(value, |angle| angle.wrapped(value))
    }

    /// The number of variables at each site.
    pub fn channels(&self) -> usize {
        self.variables.len()
    }

    /// The number of grid points; 1 without a grid.
    pub fn sites(&self) -> usize {
        self.grid.iter().map(|axis| axis.points).product()
    }

    /// The number of values in a frame.
    pub fn frame_len(&self) -> usize {
        self.sites() * self.channels()
    }

    /// The number of points along each grid axis.
    pub fn grid_shape(&self) -> Vec<usize> {
        self.grid.iter().map(|axis| axis.points).collect()
    }

    /// A frame's shape in a file: a grid with a single variable has no variable axis.
    pub fn shape(&self) -> Vec<usize> {
        let mut shape = self.grid_shape();
        if shape.is_empty() || self.channels() != 1 {
            shape.push(self.channels());
        }
        shape
    }

    /// Whether there is a grid and all its axes are periodic.
    pub fn is_periodic(&self) -> bool {
        !self.grid.is_empty() && self.grid.iter().all(|axis| axis.periodic)
    }
}
