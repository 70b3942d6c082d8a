use pfnn_core::{Result, settings};

/// How a solver divides the time between two frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    dt: f64,
    substeps: usize,
}

impl Timing {
    /// Frames `dt` apart, reached by the largest step that divides `dt` and is at most `h`.
    pub fn new(h: f64, dt: f64) -> Result<Self> {
        settings::positive("h", h)?;
        settings::positive("dt", dt)?;
        // 0.07 / 0.01 is a hair above 7 in floating point.
        let substeps = (dt / h * (1.0 - 1e-12)).ceil().max(1.0);
        settings::within("dt / h", substeps, 1.0..=1e7)?;
        Ok(Self { dt, substeps: substeps as usize })
    }

    /// The time between frames.
    pub fn dt(&self) -> f64 {
        self.dt
    }

    /// The solver's steps per frame.
    pub fn substeps(&self) -> usize {
        self.substeps
    }

    /// The solver's step.
    pub fn step(&self) -> f64 {
        self.dt / self.substeps as f64
    }
}
