//! Targets estimated from samples, by a Gaussian kernel on a grid.

use pfnn_core::{Error, Result, settings::within};

use super::{Marginal, Plane, Shape, Target, axis::check_side, check_rows};
use crate::numerics::{Grid, Lattice, Spline, Surface, invert, normal};

const LEAST_SAMPLES: usize = 10;
const HISTOGRAM_CELLS: usize = 1 << 16;
const NODES_PER_BANDWIDTH: f64 = 4.0;
/// The box reaches this many bandwidths beyond the samples.
const MARGIN: f64 = 5.0;
/// The kernel is cut at this many bandwidths, far below the background.
const REACH: f64 = 9.0;
/// The weight of a broad Gaussian under the estimate. It keeps ln ρ finite, and bounds the depth of gaps
/// between samples, which the iterations cross at a limited rate.
const BACKGROUND: f64 = 1e-6;

impl Target {
    /// A kernel density estimate from `samples`, in rows of `dimension` observables. The cost is linear in
    /// their number.
    ///
    /// Each coordinate's bandwidth is Silverman's, or wider if a grid could not resolve that. The estimate is
    /// smoother than the samples: [`Accuracy::sample_ks`](crate::Accuracy::sample_ks) tells by how much.
    pub fn from_samples(dimension: usize, samples: &[f64]) -> Result<Self> {
        Self::from_samples_smoothed(dimension, samples, 1.0)
    }

    /// As [`Target::from_samples`], with Silverman's bandwidth multiplied by `smoothing`, from 0.01 to 100.
    pub fn from_samples_smoothed(dimension: usize, samples: &[f64], smoothing: f64) -> Result<Self> {
        within("dimension", dimension, 1..=2)?;
        within("smoothing", smoothing, 0.01..=100.0)?;
        check_rows("samples", samples, dimension)?;
        let count = samples.len() / dimension;
        if count < LEAST_SAMPLES {
            return Err(Error::Data(format!(
                "a density needs at least {LEAST_SAMPLES} samples, not {count}"
            )));
        }
        let histograms = (0..dimension).map(|axis| histogram(samples, axis, dimension));
        let histograms = histograms.collect::<Result<Vec<_>>>()?;
        let factor = smoothing * 0.9 * (count as f64).powf(-1.0 / (dimension + 4) as f64);
        // In bandwidths, the widest range that the iterations can afford to resolve.
        let widest = if dimension == 1 { 2000.0 } else { 54.0 };
        let kernels: Vec<_> = histograms.iter().map(|each| Kernel::new(each, factor, widest)).collect();
        let values = log_density(samples, &kernels);
        let grid = kernels[0].grid;
        let target = if let Some(second) = kernels.get(1) {
            let surface = Surface::scalar(Lattice([grid, second.grid]), values);
            Shape::Plane(Plane::from_surface(surface)?).into_target()
        } else {
            let spline = Spline::new(grid.nodes().collect(), values);
            Self::from_log_density([grid.low, grid.high], move |x| spline.at(x))?.resolving(grid.spacing)
        };
        Ok(Self { samples: histograms, ..target })
    }
}

/// The distribution of one coordinate, finely enough to stand for the samples without sorting them.
fn histogram(samples: &[f64], axis: usize, dimension: usize) -> Result<Marginal> {
    let values = samples.iter().copied().skip(axis).step_by(dimension);
    let (low, high) = pfnn_core::extremes(values.clone());
    if low == high {
        return Err(Error::Data(format!("column {} of the samples is constant, at {low:?}", axis + 1)));
    }
    check_side([low, high])?;
    let (grid, share) = (Grid::new([low, high], HISTOGRAM_CELLS + 1), 1.0 / values.len() as f64);
    let mut masses = vec![0.0; HISTOGRAM_CELLS];
    values.for_each(|x| masses[grid.locate(x).0] += share);
    Ok(Marginal::new(grid, &masses))
}

/// The smoothing of one coordinate.
struct Kernel {
    grid: Grid,
    /// The kernel at whole offsets, from -reach to reach. It sums to one.
    weights: Vec<f64>,
}

impl Kernel {
    fn new(histogram: &Marginal, factor: f64, widest: f64) -> Self {
        let [low, high] = histogram.bounds();
        let [lower, upper] = [0.25, 0.75].map(|level| invert(|x| histogram.cdf(x), level, [low, high]));
        let spread = histogram.moments().1.min((upper - lower) / 1.34);
        let bandwidth = (factor * spread).max((high - low) / widest);
        let count = (NODES_PER_BANDWIDTH * ((high - low) / bandwidth + 2.0 * MARGIN)).round() as usize;
        let grid = Grid::new([low - MARGIN * bandwidth, high + MARGIN * bandwidth], count);
        let (reach, step) = ((REACH * NODES_PER_BANDWIDTH) as i32, grid.spacing / bandwidth);
        let weights = (-reach..=reach).map(|offset| step * normal::density(step * f64::from(offset)));
        Self { grid, weights: weights.collect() }
    }

    /// Convolves along the axis on which neighbours are stored `stride` apart.
    fn smooth(&self, masses: &[f64], stride: usize) -> Vec<f64> {
        let reach = self.weights.len() / 2;
        let at = |node: usize| {
            let index = node / stride % self.grid.count;
            let near = index.saturating_sub(reach)..self.grid.count.min(index + reach + 1);
            let first = node - index * stride;
            near.map(|other| self.weights[other + reach - index] * masses[first + other * stride]).sum()
        };
        (0..masses.len()).map(at).collect()
    }

    /// The background's share at each node: a Gaussian with three deviations to each wall.
    fn background(&self) -> Vec<f64> {
        let grid = Grid::new([-3.0, 3.0], self.grid.count);
        grid.nodes().map(|z| grid.spacing * normal::density(z)).collect()
    }
}

/// ln ρ up to a constant at the nodes of the kernels' grids, with the last coordinate varying fastest.
fn log_density(samples: &[f64], kernels: &[Kernel]) -> Vec<f64> {
    let size: usize = kernels.iter().map(|kernel| kernel.grid.count).product();
    let share = kernels.len() as f64 / samples.len() as f64;
    let mut masses = vec![0.0; size];
    // Each sample is shared among the corners of its cell, which keeps its mean.
    for sample in samples.chunks(kernels.len()) {
        for corner in 0..1 << kernels.len() {
            let (mut node, mut weight) = (0, share);
            for (axis, Kernel { grid, .. }) in kernels.iter().enumerate() {
                let ((cell, across), upper) = (grid.locate(sample[axis]), corner >> axis & 1);
                node = node * grid.count + cell + upper;
                weight *= [1.0 - across, across][upper];
            }
            masses[node] += weight;
        }
    }
    let (mut stride, mut background) = (size, vec![BACKGROUND]);
    for kernel in kernels {
        stride /= kernel.grid.count;
        masses = kernel.smooth(&masses, stride);
        let along = kernel.background();
        background =
            background.iter().flat_map(|outer| along.iter().map(move |inner| outer * inner)).collect();
    }
    masses.iter().zip(background).map(|(mass, background)| (mass + background).ln()).collect()
}
