//! What the operations of a [`Graph`](crate::Graph) are configured with.

use std::sync::Arc;

use pfnn_core::{Random, Result};
use pfnn_learn::{Sites, Stencil};

use super::{
    parameters::Parameters,
    weight::{ParameterId, Weight},
};
use crate::kernel::Activation;

/// A matrix product over each site's neighbourhood, then an activation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linear {
    /// The matrix, with a row for each channel of each neighbour.
    pub weight: Weight,
    /// Its number of columns.
    pub outputs: usize,
    /// The neighbourhood.
    pub stencil: Stencil,
    /// The activation.
    pub activation: Activation,
}

impl Linear {
    /// A new pointwise layer with a bias and without activation. `entry` gives the starting weights by
    /// row and column; the bias starts at zero.
    pub fn affine(
        parameters: &mut Parameters,
        name: &str,
        (rows, cols): (usize, usize),
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Result<Self> {
        let entry = |row, col| if row == rows { 0.0 } else { entry(row, col) };
        let id = parameters.add(name, (rows.saturating_add(1), cols), entry)?;
        Ok(Self::operator(Weight::Affine(id), cols))
    }

    /// [`Self::affine`] with Gaussian weights, whose outputs start with `gain` times the size of its inputs.
    pub fn random(
        parameters: &mut Parameters,
        name: &str,
        shape: (usize, usize),
        gain: f64,
        random: &mut Random,
    ) -> Result<Self> {
        Self::affine(parameters, name, shape, |_, _| gain / (shape.0 as f64).sqrt() * random.normal())
    }

    /// The same weights, followed by `activation`.
    pub fn then(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// A pointwise layer without activation.
    pub fn operator(weight: Weight, outputs: usize) -> Self {
        Self { weight, outputs, stencil: Stencil::POINT, activation: Activation::Identity }
    }
}

/// A learned vector for each site of a tile that repeats over the grid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Positions {
    /// One row for each site of the tile.
    pub table: ParameterId,
    /// The tile's shape.
    pub period: Vec<usize>,
}

/// A fixed linear map across the sites of a sample, such as a Fourier transform along one axis.
///
/// A sample's rows are read as an array of shape (`outer`, the matrix's columns, the rest), and the matrix
/// acts on the middle axis.
#[derive(Clone, Debug)]
pub struct Transform {
    pub(crate) entries: Arc<[f64]>,
    pub(crate) shape: (usize, usize),
    pub(crate) outer: usize,
    pub(crate) onto: Sites,
}

impl Transform {
    /// The matrix of this `shape` whose entries are `entry(row, column)`. Its results lie on `onto`.
    pub fn new(
        outer: usize,
        shape: (usize, usize),
        onto: Sites,
        entry: impl Fn(usize, usize) -> f64,
    ) -> Result<Self> {
        let count = pfnn_core::checked_values("a transform", &[8, shape.0, shape.1])? / 8;
        let entries = (0..count).map(|index| entry(index / shape.1, index % shape.1)).collect();
        Ok(Self { entries, shape, outer, onto })
    }
}
