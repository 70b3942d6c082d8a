use pfnn_core::{Error, Result};

use crate::{PrincipalComponents, Spread, kernel::KernelComponents};

/// Per deviation of the truth, so that it means the same in any unit.
const LEAST_DENSITY: f64 = 1e-12;
/// The kernel is cut at this many bandwidths, where it is below [`LEAST_DENSITY`].
const REACH: f64 = 8.0;
const BINS_PER_BANDWIDTH: f64 = 16.0;

/// What [`LEAST_DENSITY`] is counted in.
#[derive(Clone, Copy)]
enum Floor {
    PerDeviation,
    PerUnit,
}

/// A Gaussian kernel density estimate of one true quantity, on a grid. The grid and Scott's bandwidth
/// come from the truth alone. Samples are binned first, so the cost is linear in their number.
#[derive(Clone, Debug)]
pub struct Kde {
    start: f64,
    spacing: f64,
    /// The kernel at whole offsets, from -reach to reach.
    kernel: Vec<f64>,
    truth: Vec<f64>,
    least_density: f64,
}

impl Kde {
    /// Fails unless `truth` is finite and varies.
    pub fn new(truth: &[f64]) -> Result<Self> {
        Self::with_floor(truth, Floor::PerDeviation)
    }

    /// The same with the floor of [`Densities::in_fixed_units`].
    pub fn in_fixed_units(truth: &[f64]) -> Result<Self> {
        Self::with_floor(truth, Floor::PerUnit)
    }

    fn with_floor(truth: &[f64], floor: Floor) -> Result<Self> {
        let deviation = Spread::of(truth.iter().copied()).deviation;
        let least_density = match floor {
            Floor::PerDeviation => LEAST_DENSITY / deviation,
            Floor::PerUnit => LEAST_DENSITY,
        };
        let bandwidth = deviation * (truth.len() as f64).powf(-0.2);
        let (low, high) = pfnn_core::extremes(truth.iter().copied());
        if !(bandwidth.is_normal() && low < high) {
            return Err(Error::Data("a density needs finite values that are not all equal".into()));
        }
        let spacing = bandwidth / BINS_PER_BANDWIDTH;
        let reach = (REACH * BINS_PER_BANDWIDTH) as usize;
        let height = 1.0 / (bandwidth * std::f64::consts::TAU.sqrt());
        let at = |index: usize| {
            height * (-0.5 * (index.abs_diff(reach) as f64 / BINS_PER_BANDWIDTH).powi(2)).exp()
        };
        let bins = ((high - low) / spacing) as usize + 2 * reach + 2;
        let kernel = (0..=2 * reach).map(at).collect();
        let mut kde =
            Self { start: low - REACH * bandwidth, spacing, kernel, truth: vec![0.0; bins], least_density };
        kde.truth = kde.density(truth);
        Ok(kde)
    }

    /// The grid's points.
    pub fn grid(&self) -> Vec<f64> {
        (0..self.truth.len()).map(|index| self.start + index as f64 * self.spacing).collect()
    }

    /// The density of `samples` on the grid, at least 1e-12 per true deviation. Samples beyond the grid keep their share of
    /// the mass, which is then missing on it.
    pub fn density(&self, samples: &[f64]) -> Vec<f64> {
        let (bins, reach) = (self.truth.len(), self.kernel.len() / 2);
        let mut mass = vec![0.0; bins + 2 * reach];
        for sample in samples {
            let place = (sample - self.start) / self.spacing + reach as f64;
            if (0.0..(mass.len() - 1) as f64).contains(&place) {
                let (bin, fraction) = (place as usize, place - (place as usize) as f64);
                mass[bin] += 1.0 - fraction;
                mass[bin + 1] += fraction;
            }
        }
        let smoothed = |near: &[f64]| pfnn_core::simd::dot(near, &self.kernel) / samples.len() as f64;
        mass.windows(self.kernel.len()).map(|near| smoothed(near).max(self.least_density)).collect()
    }

    /// KL(truth ‖ `samples`) in nats.
    pub fn divergence(&self, samples: &[f64]) -> f64 {
        self.truth.iter().zip(self.density(samples)).map(|(p, q)| p * (p / q).ln() * self.spacing).sum()
    }
}

#[derive(Clone, Debug)]
enum Projection {
    Linear(PrincipalComponents),
    Kernel(KernelComponents),
}

/// The true densities of the leading principal components, to compare other frames with.
#[derive(Clone, Debug)]
pub struct Densities {
    projection: Projection,
    estimates: Vec<Kde>,
}

impl Densities {
    /// Of up to `count` principal components of `truth`; with `kernel`, those of kernel PCA.
    pub fn new(truth: &[&[f64]], count: usize, kernel: bool) -> Result<Self> {
        Self::with_floor(truth, count, kernel, Floor::PerDeviation)
    }

    /// The same for data whose units are fixed and of order 1, as those of the built-in systems are. The floor under
    /// the densities is then 1e-12 in those units.
    pub fn in_fixed_units(truth: &[&[f64]], count: usize, kernel: bool) -> Result<Self> {
        Self::with_floor(truth, count, kernel, Floor::PerUnit)
    }

    fn with_floor(truth: &[&[f64]], count: usize, kernel: bool, floor: Floor) -> Result<Self> {
        let projection = match kernel {
            true => Projection::Kernel(KernelComponents::fit(truth, count)?),
            false => Projection::Linear(PrincipalComponents::fit(truth, count)?),
        };
        let mut densities = Self { projection, estimates: Vec::new() };
        densities.estimates = densities
            .project(truth)?
            .iter()
            .map(|values| Kde::with_floor(values, floor))
            .collect::<Result<_>>()?;
        Ok(densities)
    }

    /// Each component's estimate.
    pub fn estimates(&self) -> &[Kde] {
        &self.estimates
    }

    /// For each component, every frame's value.
    pub fn project(&self, frames: &[&[f64]]) -> Result<Vec<Vec<f64>>> {
        match &self.projection {
            Projection::Linear(components) => components.project(frames),
            Projection::Kernel(components) => components.project(frames),
        }
    }

    /// KL(truth ‖ `frames`) in nats, for each component.
    pub fn divergences(&self, frames: &[&[f64]]) -> Result<Vec<f64>> {
        Ok(self
            .estimates
            .iter()
            .zip(self.project(frames)?)
            .map(|(kde, values)| kde.divergence(&values))
            .collect())
    }
}
