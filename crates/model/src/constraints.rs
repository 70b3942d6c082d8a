//! What the training data always does, and roll-outs are therefore made to do.

use candle_core::Tensor;
use pfnn_core::{Error, Layout, Result, Trajectories};
use pfnn_nn::{Backend, ModelInfo};
use pfnn_spectral::{Complex, GridFft};
use serde::{Deserialize, Serialize};

/// A spatial mean is conserved if no step changes it by this many deviations.
const CONSERVED_DRIFT: f64 = 1e-4;
/// A Fourier mode is empty below this mean square, in variances: little more than `f32` rounding.
const EMPTY_POWER: f64 = 1e-12;

/// Each list is empty where its constraint is off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Constraints {
    /// The variables whose spatial mean is conserved.
    pub conserved: Vec<usize>,
    /// For each grid axis, the highest frequency that the data holds, in cycles a point.
    pub band: Vec<f64>,
    /// Each variable's lowest and highest allowed value, standardised.
    pub bounds: Vec<(f32, f32)>,
}

impl Constraints {
    pub fn find(data: &Trajectories, info: &ModelInfo) -> Self {
        let layout = data.layout();
        let (channels, frame_len) = (layout.channels(), layout.frame_len());
        let is_conserved = |&channel: &usize| {
            let mean = |frame: &[f64]| {
                frame[channel..].iter().step_by(channels).sum::<f64>() / layout.sites() as f64
            };
            data.series().iter().all(|values| {
                // Against the first frame, so that a slow drift counts too.
                let mut means = values.chunks_exact(frame_len).map(mean);
                let first = means.next().unwrap_or(0.0);
                means.all(|mean| (mean - first).abs() < CONSERVED_DRIFT * info.scale[channel])
            })
        };
        let bounds = |channel: usize| {
            let values =
                data.series().iter().flat_map(|values| values.iter().skip(channel).step_by(channels));
            let (low, high) =
                values.fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
            let standard = |value: f64| ((value - info.mean[channel]) / info.scale[channel]) as f32;
            (standard(low - 0.5 * (high - low)), standard(high + 0.5 * (high - low)))
        };
        Self {
            conserved: (0..channels).filter(|channel| layout.sites() > 1 && is_conserved(channel)).collect(),
            band: if layout.is_periodic() { occupied_band(data, info) } else { Vec::new() },
            bounds: (0..channels).map(bounds).collect(),
        }
    }

    /// The findings in words.
    pub fn describe(&self, layout: &Layout) -> impl Iterator<Item = String> {
        let means = self
            .conserved
            .iter()
            .map(|&channel| format!("the spatial mean of `{}` is conserved", layout.variables[channel]));
        let limits: Vec<_> = self
            .band
            .iter()
            .zip(&layout.grid)
            .map(|(band, axis)| (band * axis.points as f64) as usize)
            .collect();
        means.chain((!limits.is_empty()).then(|| format!("Fourier modes above {limits:?} are empty")))
    }

    /// Fails if these do not fit `layout`, as in a damaged file.
    pub fn check(&self, layout: &Layout) -> Result<()> {
        let fits = self.conserved.iter().all(|&channel| channel < layout.channels())
            && [0, layout.grid.len()].contains(&self.band.len())
            && [0, layout.channels()].contains(&self.bounds.len())
            && self.bounds.iter().all(|(low, high)| low <= high);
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

/// Empty if every mode is in use.
fn occupied_band(data: &Trajectories, info: &ModelInfo) -> Vec<f64> {
    let weights: Vec<_> = info.scale.iter().map(|scale| scale.powi(-2)).collect();
    // An initial state may hold modes that die within the first step.
    let power = pfnn_stats::mean_square_by_mode(&data.select(|_, len| 1..len), &weights);
    let fft = GridFft::new(&info.layout.grid_shape());
    let band = |(index, axis): (usize, &pfnn_core::Axis)| {
        let held = fft.mode_numbers(index).into_iter().zip(&power).filter(|&(_, &power)| power > EMPTY_POWER);
        (held.map(|(mode, _)| mode.unsigned_abs()).max().unwrap_or(0) as f64 + 0.5) / axis.points as f64
    };
    let band: Vec<_> = info.layout.grid.iter().enumerate().map(band).collect();
    if band.iter().any(|&cycles| cycles < 0.5) { band } else { Vec::new() }
}

/// [`Constraints`] applied to one standardised frame at a time on the host. Each thread needs a clone.
#[derive(Clone)]
pub(crate) struct OnHost {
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
        let (channels, mut guarded) = (self.channels, 0);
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
            let mut acted = false;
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
pub(crate) struct OnDevice {
    /// For each axis, its low-pass filter as a circulant matrix.
    filters: Vec<Tensor>,
    /// 1 for each conserved variable.
    conserved: Option<Tensor>,
    /// The low bounds, the high ones, and 1 where they differ.
    bounds: Option<[Tensor; 3]>,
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
        let bounds = || {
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
            bounds: (!constraints.bounds.is_empty())
                .then(bounds)
                .transpose()
                .map_err(|error: candle_core::Error| error)?,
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
        let Some([low, high, counted]) = &self.bounds else { return Ok((frames, None)) };
        let held = frames.broadcast_maximum(low)?.broadcast_minimum(high)?;
        let altered = held.ne(&frames)?.to_dtype(frames.dtype())?.broadcast_mul(counted)?;
        Ok((held, Some(altered.flatten_from(1)?.max(1)?.sum_all()?)))
    }
}
