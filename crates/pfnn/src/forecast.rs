use std::path::Path;

use pfnn_core::{Result, Trajectories};
use pfnn_io::{Arrangement, Layers};

/// The frames that follow some data: one forecast, or an ensemble.
#[derive(Clone, Debug)]
pub struct Forecast {
    pub(crate) frames: pfnn_workflow::Forecast,
    pub(crate) arrangement: Arrangement,
    pub(crate) is_ensemble: bool,
    pub(crate) warnings: Vec<String>,
}

impl Forecast {
    /// The frames of a single forecast, or of an ensemble's first member.
    pub fn trajectories(&self) -> &Trajectories {
        &self.frames.members[0]
    }

    /// The frames of each member.
    pub fn members(&self) -> &[Trajectories] {
        &self.frames.members
    }

    /// The members' quantile at `level`, value by value; 0.5 gives the median.
    pub fn quantile(&self, level: f64) -> Result<Trajectories> {
        self.frames.quantile(level)
    }

    /// Why it may deserve less trust than usual, such as a start far from the training data.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Writes a `.csv`, `.npy` or `.h5` file that is laid out as the data was, and goes on in its time.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        if self.is_ensemble {
            pfnn_io::write_layers(path.as_ref(), Layers::Members, self.members(), &self.arrangement)
        } else {
            pfnn_io::write(path.as_ref(), self.trajectories(), &self.arrangement)
        }
    }
}
