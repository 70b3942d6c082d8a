//! A law while it is being fitted.

use pfnn_core::{Result, System, Trajectories};

use super::{library::Library, regression};
use crate::{
    formula::{Form, Formula},
    solver::{Scheme, solver},
};

/// The share of a deviation by which a finite difference moves an orbit.
pub(super) const NUDGE: f64 = 1e-7;

#[derive(Clone)]
pub(super) struct Candidate {
    pub scheme: Scheme,
    pub library: Library,
    /// The RMS of each term on the data.
    sizes: Vec<f64>,
    /// Of shape (variable, term), with 0 for a term that the law lacks.
    pub coefficients: Vec<f64>,
}

impl Candidate {
    /// With no term yet. `record` has no gaps.
    pub fn new(scheme: Scheme, library: Library, record: &Trajectories) -> Result<Self> {
        let sizes = regression::sizes(&library, &scheme, record)?;
        let coefficients = vec![0.0; scheme.outputs() * sizes.len()];
        Ok(Self { scheme, library, sizes, coefficients })
    }

    /// The same law, in a `library` that has all terms of its own.
    pub fn within(&self, library: Library, record: &Trajectories) -> Result<Self> {
        let mut wider = Self::new(self.scheme.clone(), library, record)?;
        for place in self.used() {
            let (output, term) = self.locate(place);
            let text = &self.library.entries[term].text;
            if let Some(term) = wider.library.entries.iter().position(|entry| &entry.text == text) {
                wider.coefficients[output * wider.sizes.len() + term] = self.coefficients[place];
            }
        }
        Ok(wider)
    }

    /// The places of the coefficients that are not 0.
    pub fn used(&self) -> Vec<usize> {
        (0..self.coefficients.len()).filter(|&place| self.coefficients[place] != 0.0).collect()
    }

    /// The variable and the term of the coefficient at `place`.
    pub fn locate(&self, place: usize) -> (usize, usize) {
        (place / self.sizes.len(), place % self.sizes.len())
    }

    /// A change of the coefficient at `place` that moves a step by about [`NUDGE`] of its variable's deviation.
    pub fn nudge(&self, place: usize, deviations: &[f64]) -> f64 {
        let (output, term) = self.locate(place);
        let time = if self.scheme.form == Form::Map { 1.0 } else { self.scheme.dt.unwrap_or(1.0) };
        let size = if self.sizes[term] > 0.0 { self.sizes[term] } else { 1.0 };
        NUDGE * deviations[output] / (size * time)
    }

    pub fn solver(&self) -> Result<Box<dyn System>> {
        self.solver_with(&self.coefficients)
    }

    pub fn solver_with(&self, coefficients: &[f64]) -> Result<Box<dyn System>> {
        let formula = |coefficients: &[f64]| {
            let used =
                self.library.entries.iter().zip(coefficients).filter(|(_, coefficient)| **coefficient != 0.0);
            Formula::sum(used.map(|(entry, &coefficient)| entry.formula.scaled(coefficient)))
        };
        solver(&self.scheme, &Vec::from_iter(coefficients.chunks(self.sizes.len()).map(formula)))
    }
}
