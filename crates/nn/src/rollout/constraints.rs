//! Corrections to each standardised frame of a roll-out.

use candle_core::Tensor;
use pfnn_core::{Error, Layout, Result};
use pfnn_spectral::{Complex, GridFft};
use serde::{Deserialize, Serialize};

use crate::backend::Backend;

/// What the frames of a roll-out are made to obey. Each is empty where it is off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Constraints {
    /// The variables whose spatial mean is conserved.
    pub conserved: Vec<usize>,
    /// For each grid axis, the highest frequency that is kept, in cycles a point.
    pub band: Vec<f64>,
    /// The guard: each variable's lowest and highest allowed value, standardised.
    pub bounds: Vec<(f32, f32)>,
    /// Another guard, beyond which a contraction replaces the network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ball: Option<Ball>,
}

/// A sigmoid blend from the network's prediction to a multiple of the frame before, as the root mean square
/// of that frame passes `radius`. A step from beyond the radius counts as guarded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ball {
    /// Where the two weigh the same.
    pub radius: f32,
    /// The sigmoid's scale.
    pub softness: f32,
    /// The multiple.
    pub factor: f32,
}

impl Ball {
    /// Returns whether `previous` lay outside.
    fn blend(&self, previous: &[f32], frame: &mut [f32]) -> bool {
        let size = (previous.iter().map(|value| value * value).sum::<f32>() / previous.len() as f32).sqrt();
        let trust = 1.0 / (1.0 + ((size - self.radius) / self.softness).exp());
        for (value, before) in frame.iter_mut().zip(previous) {
            *value = trust * *value + (1.0 - trust) * self.factor * before;
        }
        size > self.radius
    }

    /// The same for frames of shape (member, site, variable); 1 marks a member outside.
    fn blend_on_device(&self, previous: &Tensor, frames: &Tensor) -> candle_core::Result<(Tensor, Tensor)> {
        let size = previous.sqr()?.mean_keepdim((1, 2))?.sqrt()?;
        let beyond = ((size - f64::from(self.radius))? / f64::from(self.softness))?;
        let trust = (beyond.exp()? + 1.0)?.recip()?;
        let pulled = previous.broadcast_mul(&((1.0 - &trust)? * f64::from(self.factor))?)?;
        Ok((
            (frames.broadcast_mul(&trust)? + pulled)?,
            beyond.gt(0.0)?.to_dtype(frames.dtype())?.flatten_all()?,
        ))
    }
}

impl Constraints {
    /// Fails if these do not fit `layout`, as in a damaged file.
    pub fn check(&self, layout: &Layout) -> Result<()> {
        let fits = self.conserved.iter().all(|&channel| channel < layout.channels())
            && [0, layout.grid.len()].contains(&self.band.len())
            && [0, layout.channels()].contains(&self.bounds.len())
            && self.bounds.iter().all(|(low, high)| low <= high)
            && self.ball.is_none_or(|ball| ball.softness > 0.0);
        if fits {
            Ok(())
        } else {
            Err(Error::Data("the model's constraints do not fit its variables".into()))
        }
    }

    fn keeps(&self, layout: &Layout, axis: usize, mode: isize) -> bool {
        mode.abs() as f64 <= self.band[axis] * layout.grid[axis].points as f64
    }
}

/// [`Constraints`] applied to one standardised frame at a time on the host. Each thread needs a clone.
#[derive(Clone)]
pub(super) struct OnHost {
    constraints: Constraints,
    channels: usize,
    /// The transform, which modes are kept, and a buffer.
    filter: Option<(GridFft, Vec<bool>, Vec<Complex>)>,
    /// The bounds of every value in a frame.
    bounds: Vec<(f32, f32)>,
}

impl OnHost {
    pub fn new(constraints: &Constraints, layout: &Layout) -> Self {
        let filter = (!constraints.band.is_empty()).then(|| {
            let (fft, mut kept) = (GridFft::new(&layout.grid_shape()), vec![true; layout.sites()]);
            for axis in 0..layout.grid.len() {
                kept.iter_mut()
                    .zip(fft.mode_numbers(axis))
                    .for_each(|(kept, mode)| *kept &= constraints.keeps(layout, axis, mode));
            }
            (fft, kept, vec![Complex::ZERO; layout.sites()])
        });
        Self {
            constraints: constraints.clone(),
            channels: layout.channels(),
            filter,
            bounds: constraints.bounds.repeat(layout.sites()),
        }
    }

    /// Corrects `frames`, which follow `previous`, and returns how many of them the guard altered.
    pub fn apply(&mut self, previous: &[f32], frames: &mut [f32], frame_len: usize) -> usize {
        let channels = self.channels;
        let mut guarded = 0;
        if self.constraints == Constraints::default() {
            return 0;
        }
        for (previous, frame) in previous.chunks_exact(frame_len).zip(frames.chunks_exact_mut(frame_len)) {
            if let Some((fft, kept, field)) = &mut self.filter {
                for channel in 0..channels {
                    field
                        .iter_mut()
                        .zip(frame[channel..].iter().step_by(channels))
                        .for_each(|(to, &from)| *to = f64::from(from).into());
                    fft.forward(field);
                    field
                        .iter_mut()
                        .zip(&*kept)
                        .filter(|(_, kept)| !**kept)
                        .for_each(|(mode, _)| *mode = Complex::ZERO);
                    fft.inverse(field);
                    frame[channel..]
                        .iter_mut()
                        .step_by(channels)
                        .zip(&*field)
                        .for_each(|(to, from)| *to = from.re as f32);
                }
            }
            for &channel in &self.constraints.conserved {
                let changes = frame[channel..]
                    .iter()
                    .zip(&previous[channel..])
                    .step_by(channels)
                    .map(|(now, before)| now - before);
                let drift = changes.sum::<f32>() / (frame_len / channels) as f32;
                frame[channel..].iter_mut().step_by(channels).for_each(|value| *value -= drift);
            }
            let mut acted = self.constraints.ball.is_some_and(|ball| ball.blend(previous, frame));
            for (value, &(low, high)) in frame.iter_mut().zip(&self.bounds) {
                // Pinning a constant variable is no intervention.
                acted |= (low < high) & ((*value < low) | (*value > high));
                *value = if *value < low {
                    low
                } else if *value > high {
                    high
                } else {
                    *value
                };
            }
            guarded += usize::from(acted);
        }
        guarded
    }
}

/// [`Constraints`] as Candle operations on frames of shape (member, site, variable).
pub(super) struct OnDevice {
    /// For each axis, its low-pass filter as a circulant matrix.
    filters: Vec<Tensor>,
    /// 1 for each conserved variable.
    conserved: Option<Tensor>,
    /// The low bounds, the high ones, and 1 where they differ.
    bounds: Option<[Tensor; 3]>,
    ball: Option<Ball>,
}

impl OnDevice {
    pub fn new(constraints: &Constraints, layout: &Layout, backend: &Backend) -> candle_core::Result<Self> {
        let filter = |axis: usize| {
            let points = layout.grid[axis].points;
            let mut fft = GridFft::new(&[points]);
            let gain = |mode| Complex::from(f64::from(constraints.keeps(layout, axis, mode)) / points as f64);
            let mut response: Vec<_> = fft.mode_numbers(0).into_iter().map(gain).collect();
            fft.inverse(&mut response);
            backend.tensor(
                (0..points * points).map(|index| response[(index / points).abs_diff(index % points)].re),
                (points, points),
            )
        };
        let by_variable = |value: &dyn Fn(usize) -> f32| {
            backend.tensor((0..layout.channels()).map(|index| value(index).into()), layout.channels())
        };
        let bounds = || -> candle_core::Result<_> {
            let of = |index: usize| constraints.bounds[index];
            Ok([
                by_variable(&|i| of(i).0)?,
                by_variable(&|i| of(i).1)?,
                by_variable(&|i| (of(i).0 < of(i).1).into())?,
            ])
        };
        let conserved = || by_variable(&|index| constraints.conserved.contains(&index).into());
        Ok(Self {
            filters: (0..constraints.band.len()).map(filter).collect::<candle_core::Result<_>>()?,
            conserved: (!constraints.conserved.is_empty()).then(conserved).transpose()?,
            bounds: (!constraints.bounds.is_empty()).then(bounds).transpose()?,
            ball: constraints.ball,
        })
    }

    /// The corrected `frames`, and the number that the guard altered if there is one.
    pub fn apply(
        &self,
        previous: &Tensor,
        mut frames: Tensor,
    ) -> candle_core::Result<(Tensor, Option<Tensor>)> {
        let mut outer = previous.dim(0)?;
        for filter in &self.filters {
            let points = filter.dim(0)?;
            let lines =
                frames.reshape((outer, points, ()))?.transpose(1, 2)?.contiguous()?.reshape(((), points))?;
            frames = lines
                .matmul(filter)?
                .reshape((outer, (), points))?
                .transpose(1, 2)?
                .contiguous()?
                .reshape(previous.shape())?;
            outer *= points;
        }
        if let Some(conserved) = &self.conserved {
            frames =
                frames.broadcast_sub(&(&frames - previous)?.mean_keepdim(1)?.broadcast_mul(conserved)?)?;
        }
        let mut guarded = None;
        if let Some(ball) = &self.ball {
            let (blended, outside) = ball.blend_on_device(previous, &frames)?;
            frames = blended;
            guarded = Some(outside);
        }
        if let Some([low, high, counted]) = &self.bounds {
            // CUDA's maximum drops a NaN, which would hide a divergence; a comparison keeps it.
            let below = frames.broadcast_lt(low)?;
            let above = frames.broadcast_gt(high)?;
            frames = below.where_cond(&low.broadcast_as(frames.shape())?, &frames)?;
            frames = above.where_cond(&high.broadcast_as(frames.shape())?, &frames)?;
            let altered = (below + above)?.to_dtype(frames.dtype())?.broadcast_mul(counted)?;
            let altered = altered.flatten_from(1)?.max(1)?;
            guarded = Some(guarded.map_or(Ok(altered.clone()), |outside| outside.maximum(&altered))?);
        }
        Ok((frames, guarded.map(|guarded| guarded.sum_all()).transpose()?))
    }
}
