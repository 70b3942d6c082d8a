use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Trajectories, settings};

/// A variable that wraps around, such as a phase or a wind direction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Angle {
    /// Its place among the variables.
    pub channel: usize,
    /// The least value that it is written with.
    pub low: f64,
    /// One whole turn.
    pub period: f64,
}

impl Angle {
    /// The variable `name` of `data` as an angle. Without a `period`, its range must be one of radians or of degrees.
    pub fn of(data: &Trajectories, name: &str, period: Option<f64>) -> Result<Self> {
        let names = &data.layout().variables;
        let channel = names.iter().position(|known| known == name);
        let channel = channel.ok_or_else(|| settings::unknown("variable", name, names))?;
        let (least, greatest) = data.extremes()[channel];
        // Noise may carry the values a little beyond one turn.
        let period = match period {
            Some(period) => period,
            None if greatest - least < 1.15 * TAU => TAU,
            None if (180.0..400.0).contains(&(greatest - least)) => 360.0,
            None => {
                return Err(Error::Setting(format!(
                    "`{name}` runs from {least} to {greatest}, which is neither a turn in radians nor one in degrees; give its period, as in option `angles = {name}=24`"
                )));
            }
        };
        settings::positive("the period of an angle", period)?;
        let low = if least < -0.1 * period { -period / 2.0 } else { 0.0 };
        Ok(Self { channel, low, period })
    }

    /// The same direction as `value`, in the turn that begins at [`Self::low`].
    pub fn wrapped(&self, value: f64) -> f64 {
        self.low + (value - self.low).rem_euclid(self.period)
    }

    /// The same direction as `value`, within half a turn of `centre`.
    pub fn near(&self, value: f64, centre: f64) -> f64 {
        value - self.period * ((value - centre) / self.period).round()
    }
}
