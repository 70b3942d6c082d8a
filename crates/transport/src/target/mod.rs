//! The distribution that a map is to reach.

mod axis;
mod estimate;
mod line;
mod mixture;
mod named;
mod plane;
mod table;

use std::{fmt, sync::Arc};

pub(crate) use axis::{Marginal, Units};
pub(crate) use line::Line;
use pfnn_core::{Error, Result};
pub(crate) use plane::Plane;

/// The finest grid of an iteration on a line.
pub(crate) const MOST_LINE_NODES: usize = 16384;

/// A density ρ in one or two dimensions, on a box that holds essentially all of its mass.
///
/// It may have any position and scale: the methods standardise it, and map their results back. A function
/// that defines it must be finite all over the box, and is called nowhere else.
#[derive(Clone)]
pub struct Target {
    pub(crate) shape: Shape,
    /// The marginals of the samples that the density was estimated from, if it was.
    pub(crate) samples: Vec<Marginal>,
    /// The nodes along each side that a Newton iteration takes by default.
    pub(crate) nodes: usize,
}

#[derive(Clone)]
pub(crate) enum Shape {
    Line(Line),
    Plane(Plane),
}

impl Shape {
    fn into_target(self) -> Target {
        let nodes = if matches!(self, Self::Line(_)) { 512 } else { 128 };
        Target { shape: self, samples: Vec::new(), nodes }
    }
}

impl Target {
    /// The density on the interval `bounds` whose score (ln ρ)′ is given.
    pub fn from_score(bounds: [f64; 2], score: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Result<Self> {
        Ok(Shape::Line(Line::from_score(bounds, Arc::new(score))?).into_target())
    }

    /// The density on the interval `bounds` whose logarithm is given, up to a constant.
    pub fn from_log_density(
        bounds: [f64; 2],
        log_density: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Result<Self> {
        Ok(Shape::Line(Line::from_log_density(bounds, Arc::new(log_density))?).into_target())
    }

    /// The density on a box, as the range of x and that of y, whose score ∇ln ρ is given. A field that is
    /// clearly not a gradient is an error.
    pub fn from_score_2d(bounds: [[f64; 2]; 2], score: impl Fn([f64; 2]) -> [f64; 2]) -> Result<Self> {
        Ok(Shape::Plane(Plane::from_score(bounds, &score)?).into_target())
    }

    /// The density on a box, as the range of x and that of y, whose logarithm is given up to a constant.
    pub fn from_log_density_2d(
        bounds: [[f64; 2]; 2],
        log_density: impl Fn([f64; 2]) -> f64 + Send + Sync + 'static,
    ) -> Result<Self> {
        Ok(Shape::Plane(Plane::new(bounds, Arc::new(log_density))?).into_target())
    }

    /// 1 or 2.
    pub fn dimension(&self) -> usize {
        self.marginals().len()
    }

    /// The box: the lowest and the highest value of each coordinate.
    pub fn bounds(&self) -> Vec<[f64; 2]> {
        self.marginals().iter().map(Marginal::bounds).collect()
    }

    /// The density at each of `points`, normalised over the box and zero outside it.
    pub fn density(&self, points: &[f64]) -> Result<Vec<f64>> {
        check_rows("points", points, self.dimension())?;
        let bounds = self.bounds();
        let inside = |point: &[f64]| point.iter().zip(&bounds).all(|(x, [low, high])| low <= x && x <= high);
        let density = |point: &[f64]| match &self.shape {
            _ if !inside(point) => 0.0,
            Shape::Line(line) => line.density(point[0]),
            Shape::Plane(plane) => plane.density([point[0], point[1]]),
        };
        Ok(points.chunks(self.dimension()).map(density).collect())
    }

    /// Raises the default nodes of a target on a line, so that `detail` spans at least one cell.
    fn resolving(self, detail: f64) -> Self {
        let [low, high] = self.marginals()[0].bounds();
        Self { nodes: (((high - low) / detail) as usize).clamp(self.nodes, MOST_LINE_NODES), ..self }
    }

    fn marginals(&self) -> &[Marginal] {
        match &self.shape {
            Shape::Line(line) => std::slice::from_ref(&line.marginal),
            Shape::Plane(plane) => &plane.marginals,
        }
    }

    pub(crate) fn units(&self) -> Vec<Units> {
        match &self.shape {
            Shape::Line(line) => vec![line.units],
            Shape::Plane(plane) => plane.units.to_vec(),
        }
    }

    /// An estimate of the share of the mass that the box cuts off.
    pub(crate) fn mass_cut_off(&self) -> f64 {
        let beyond: f64 = self.marginals().iter().map(Marginal::mass_beyond).sum();
        beyond / (1.0 + beyond)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Target").field("bounds", &self.bounds()).finish_non_exhaustive()
    }
}

/// Fails unless `values` are whole rows of `width` finite numbers.
pub(crate) fn check_rows(what: &str, values: &[f64], width: usize) -> Result<()> {
    if !values.len().is_multiple_of(width) {
        return Err(Error::shape(what, format!("rows of {width}"), format!("{} values", values.len())));
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => Err(Error::Data(format!("row {} of the {what} holds {}", at / width + 1, values[at]))),
        None => Ok(()),
    }
}
