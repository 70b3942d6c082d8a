//! The forms that a map takes, in standard units.

use crate::numerics::{Polyline, Spline, Surface};

/// A map of the line.
#[derive(Clone, Debug)]
pub enum LineMap {
    Table(Polyline),
    /// Sorted particles against the source's quantiles.
    Particles(Polyline),
    /// The composition of Id + v for each v in turn.
    Moves(Vec<Spline>),
}

impl LineMap {
    pub fn at(&self, z: f64) -> f64 {
        match self {
            Self::Table(table) | Self::Particles(table) => table.at(z),
            Self::Moves(moves) => moves.iter().fold(z, |x, shift| x + shift.at(x)),
        }
    }
}

/// A map of the plane: the composition of Id + v for each v in turn.
#[derive(Clone, Debug, Default)]
pub struct PlaneMap(pub Vec<Surface<2>>);

impl PlaneMap {
    /// Moves all points by one field before the next, which keeps the field in the cache.
    pub fn push(&self, points: &mut [[f64; 2]]) {
        for field in &self.0 {
            for point in &mut *points {
                let shift = field.at(*point);
                *point = [point[0] + shift[0], point[1] + shift[1]];
            }
        }
    }
}

/// A map in either dimension.
#[derive(Clone, Debug)]
pub enum Map {
    Line(LineMap),
    Plane(PlaneMap),
}

impl Map {
    /// Replaces each row of `points` by its image.
    pub fn push(&self, points: &mut [f64]) {
        match self {
            Self::Line(map) => points.iter_mut().for_each(|point| *point = map.at(*point)),
            Self::Plane(map) => map.push(points.as_chunks_mut().0),
        }
    }
}
