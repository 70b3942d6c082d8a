//! All of a trajectory file but its values.

use pfnn_core::{Error, Result, Trajectories};

use crate::Arrangement;

/// An axis before all others, along which versions of the same trajectories lie.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Layers<'a> {
    /// The members of an ensemble, numbered from 0.
    Members,
    /// The quantiles at these levels.
    Quantiles(&'a [f64]),
}

/// The names of the kinds of [`Layers`].
pub(crate) const LAYER_NAMES: [&str; 2] = ["member", "quantile"];

/// The most values in a file: 8 TiB.
const MOST_VALUES: usize = 1 << 40;
/// The most trajectories in all layers together. The writer counts the frames of each in memory.
const MOST_SERIES: usize = 1 << 26;

pub(crate) struct Outline {
    /// The layout, dt and provenance, without frames.
    pub like: Trajectories,
    pub arrangement: Arrangement,
    /// The name of the leading axis, and its value for each layer.
    pub axis: Option<(&'static str, Vec<f64>)>,
    /// The frames that a layer holds before each trajectory, and then in all.
    frames_before: Vec<usize>,
}

impl Outline {
    /// For trajectories of these `lengths`, an iterator that knows its size.
    pub fn new(
        like: &Trajectories,
        arrangement: &Arrangement,
        layers: Option<(Layers, usize)>,
        lengths: impl Iterator<Item = usize> + Clone,
    ) -> Result<Self> {
        let (layer_count, trajectories) = (layers.map_or(1, |(_, count)| count), lengths.size_hint().0);
        if layer_count == 0 {
            return Err(Error::shape("layers", "at least one", 0));
        }
        if layer_count.saturating_mul(trajectories.max(1)) > MOST_SERIES {
            return Err(Error::Data(format!(
                "{layer_count} × {trajectories} trajectories would exceed the limit of 2^26 in a file"
            )));
        }
        let (frames, frame_len) = (lengths.clone().fold(0, usize::saturating_add), like.frame_len());
        if layer_count.saturating_mul(frames).saturating_mul(frame_len) > MOST_VALUES {
            return Err(Error::Data(format!(
                "{layer_count} × {frames} frames of {frame_len} values would exceed the limit of 2^40 values (8 TiB) in a file"
            )));
        }
        let axis = match layers {
            None => None,
            Some((Layers::Members, count)) => {
                Some((LAYER_NAMES[0], (0..count).map(|member| member as f64).collect()))
            }
            Some((Layers::Quantiles(levels), count)) if levels.len() == count => {
                Some((LAYER_NAMES[1], levels.to_vec()))
            }
            Some((Layers::Quantiles(levels), count)) => {
                return Err(Error::shape(
                    "layers",
                    format!("one for each of {} quantiles", levels.len()),
                    count,
                ));
            }
        };
        let totals = lengths.scan(0, |total, len| {
            *total += len;
            Some(*total)
        });
        let frames_before = [0].into_iter().chain(totals).collect();
        Ok(Self { like: like.select(|_, _| 0..0), arrangement: arrangement.clone(), axis, frames_before })
    }

    pub fn layers(&self) -> usize {
        self.axis.as_ref().map_or(1, |(_, keys)| keys.len())
    }

    /// In each layer.
    pub fn trajectories(&self) -> usize {
        self.frames_before.len() - 1
    }

    /// 0 for a `trajectory` that does not exist.
    pub fn frames(&self, trajectory: usize) -> usize {
        self.frames_before.get(trajectory + 1).map_or(0, |end| end - self.frames_before[trajectory])
    }

    /// The frames in the file before a trajectory, if they go layer after layer.
    pub fn frames_before(&self, layer: usize, trajectory: usize) -> usize {
        layer * self.frames_before[self.trajectories()] + self.frames_before[trajectory]
    }
}
