use pfnn_core::{Error, Layout, Provenance, Result, Trajectories};
use serde::{Deserialize, Serialize};

/// What every model keeps of its training data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelInfo {
    /// What a frame holds.
    pub layout: Layout,
    /// The time between frames, if it is known.
    pub dt: Option<f64>,
    /// Each variable's mean.
    pub mean: Vec<f64>,
    /// Each variable's standard deviation, or 1 for a constant one.
    pub scale: Vec<f64>,
    /// The solver that made the data, if one of ours did.
    pub provenance: Option<Provenance>,
    /// The last few training frames, enough to start a roll-out without the data.
    pub last_frames: Vec<f64>,
}

impl ModelInfo {
    /// The description of `data`, with one last frame.
    pub fn of(data: &Trajectories) -> Self {
        let (mean, deviation) = data.moments();
        let scale =
            deviation.iter().map(|&deviation| if deviation > 0.0 { deviation } else { 1.0 }).collect();
        let (layout, provenance) = (data.layout().clone(), data.provenance.clone());
        Self { layout, dt: data.dt, mean, scale, provenance, last_frames: Vec::new() }.remembering(data, 1)
    }

    /// [`Self::of`], [`Self::remembering`] and [`Self::check`].
    pub fn checked(data: &Trajectories, history: usize) -> Result<Self> {
        let info = Self::of(data).remembering(data, history);
        info.check().map(|()| info)
    }

    /// With the normalisation of an `earlier` model if there is one, so that its weights keep their meaning.
    pub fn scaled_like(self, earlier: Option<&Self>) -> Result<Self> {
        let Some(Self { mean, scale, .. }) = earlier.cloned() else { return Ok(self) };
        let info = Self { mean, scale, ..self };
        info.check().map(|()| info)
    }

    /// Keeps the last `history` frames of the longest trajectory of `data`.
    pub fn remembering(self, data: &Trajectories, history: usize) -> Self {
        let (longest, len) = data.lengths().enumerate().max_by_key(|&(_, len)| len).unwrap_or_default();
        Self { last_frames: data.window(longest, len.saturating_sub(history)..len).to_vec(), ..self }
    }

    /// A size that the training data certainly reaches, which a short history need not show.
    pub fn usual_magnitude(&self) -> f64 {
        self.mean.iter().zip(&self.scale).map(|(mean, scale)| mean.abs() + scale).fold(0.0, f64::max)
    }

    /// For each variable, values that the training data certainly reaches: a deviation on each side of its mean.
    pub fn usual_extremes(&self) -> Vec<(f64, f64)> {
        self.mean.iter().zip(&self.scale).map(|(mean, scale)| (mean - scale, mean + scale)).collect()
    }

    /// Fails if the parts do not fit together, as in a damaged file.
    pub fn check(&self) -> Result<()> {
        self.layout.check()?;
        if self.mean.len() != self.layout.channels() || self.scale.len() != self.layout.channels() {
            return Err(Error::shape("normalisation", self.layout.channels(), self.mean.len()));
        }
        if !self.last_frames.len().is_multiple_of(self.layout.frame_len()) {
            return Err(Error::shape("the model's last frames", "whole frames", self.last_frames.len()));
        }
        if !self.scale.iter().all(|scale| scale.is_finite() && *scale > 0.0) {
            return Err(Error::Data(
                "the data's values are too large for their deviation to be computed; rescale them".into(),
            ));
        }
        Ok(())
    }
}
