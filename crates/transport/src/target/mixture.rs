//! Mixtures of Gaussians.

use std::sync::Arc;

use pfnn_core::{
    Error, Result,
    settings::{positive, within},
};

use super::{Line, Plane, Shape, Target, check_rows};
use crate::numerics::{normal, normalise};

/// Every evaluation visits every component, and building a target takes up to 262,144 evaluations.
const MOST_COMPONENTS: usize = 1000;

impl Target {
    /// A mixture of Gaussians whose coordinates are independent within each component.
    ///
    /// `means` and standard `deviations` hold a row of one or two values for each of the `weights`, which
    /// need not sum to one. The box reaches 8 deviations beyond every mean on a line, and 6 on a plane.
    pub fn mixture(weights: &[f64], means: &[f64], deviations: &[f64]) -> Result<Self> {
        within("components", weights.len(), 1..=MOST_COMPONENTS)?;
        let dimension = means.len() / weights.len();
        if !(1..=2).contains(&dimension) || means.len() != dimension * weights.len() {
            return Err(Error::Setting(format!(
                "means: expected {} or twice as many, found {}",
                weights.len(),
                means.len()
            )));
        }
        if deviations.len() != means.len() {
            return Err(Error::Setting(format!(
                "deviations: expected {}, found {}",
                means.len(),
                deviations.len()
            )));
        }
        weights.iter().try_for_each(|&weight| positive("weights", weight))?;
        deviations.iter().try_for_each(|&deviation| positive("deviations", deviation))?;
        check_rows("means", means, dimension)?;
        let mixture = Mixture::new(weights, means, deviations);
        if dimension == 1 {
            let (bounds, (narrowest, _)) =
                (mixture.side(0, 8.0), pfnn_core::extremes(deviations.iter().copied()));
            return Ok(Shape::Line(mixture.into_line(bounds)?).into_target().resolving(narrowest / 32.0));
        }
        let bounds = [0, 1].map(|axis| mixture.side(axis, 6.0));
        Ok(Shape::Plane(mixture.into_plane(bounds)?).into_target())
    }
}

#[derive(Clone)]
pub struct Mixture {
    weights: Vec<f64>,
    /// For each axis, the mean and deviation of each component.
    axes: Vec<Vec<(f64, f64)>>,
}

impl Mixture {
    pub fn new(weights: &[f64], means: &[f64], deviations: &[f64]) -> Self {
        let dimension = means.len() / weights.len();
        let pairs = || means.iter().copied().zip(deviations.iter().copied());
        let axes = (0..dimension).map(|axis| pairs().skip(axis).step_by(dimension).collect()).collect();
        let (weights, _) = normalise(&weights.iter().map(|weight| weight.ln()).collect::<Vec<_>>());
        Self { weights, axes }
    }

    pub fn into_line(self, bounds: [f64; 2]) -> Result<Line> {
        let (for_score, for_density) = (self.clone(), self.clone());
        let score = move |x: f64| {
            let components = for_score.posterior(&[x]).0.into_iter().zip(&for_score.axes[0]);
            components.map(|(share, (mean, deviation))| share * (mean - x) / deviation.powi(2)).sum()
        };
        let mut line = Line::new(bounds, Arc::new(score), Arc::new(move |x| for_density.posterior(&[x]).1))?;
        line.exact_cdf = Some(Arc::new(move |x| self.cdf(0, x, &self.weights)));
        Ok(line)
    }

    pub fn into_plane(self, bounds: [[f64; 2]; 2]) -> Result<Plane> {
        let for_density = self.clone();
        let mut plane = Plane::new(bounds, Arc::new(move |point| for_density.posterior(&point).1))?;
        // Rosenblatt's transformation: x by its marginal, then y by its distribution given x.
        plane.undo = Some(Arc::new(move |[x, y]| {
            [self.cdf(0, x, &self.weights), self.cdf(1, y, &self.posterior(&[x]).0)].map(normal::quantile)
        }));
        Ok(plane)
    }

    fn side(&self, axis: usize, reach: f64) -> [f64; 2] {
        let ends = |(mean, deviation): &(f64, f64)| [mean - reach * deviation, mean + reach * deviation];
        pfnn_core::extremes(self.axes[axis].iter().flat_map(ends)).into()
    }

    /// The components' shares given the leading coordinates `point`, and its log density up to a constant.
    fn posterior(&self, point: &[f64]) -> (Vec<f64>, f64) {
        let mut terms: Vec<f64> = self.weights.iter().map(|weight| weight.ln()).collect();
        for (x, components) in point.iter().zip(&self.axes) {
            for (term, (mean, deviation)) in terms.iter_mut().zip(components) {
                *term -= 0.5 * ((x - mean) / deviation).powi(2) + deviation.ln();
            }
        }
        normalise(&terms)
    }

    fn cdf(&self, axis: usize, x: f64, shares: &[f64]) -> f64 {
        let components = shares.iter().zip(&self.axes[axis]);
        components.map(|(share, (mean, deviation))| share * normal::cdf((x - mean) / deviation)).sum()
    }
}
