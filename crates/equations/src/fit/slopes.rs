//! How the misses of all pieces change with a law's coefficients, once each piece's start has followed.

use nalgebra::{DMatrix, DVector};
use pfnn_core::{Result, System};
use pfnn_systems::Lanes;
use rayon::prelude::*;

use super::{
    candidate::{Candidate, NUDGE},
    sample::{Sample, WORST_MISS, miss},
    selection::Quadratic,
};

/// The values that one task takes, if its pieces are small enough.
const BLOCK_VALUES: usize = 2048;
/// Holds a start in place along a direction that the measured values of its piece do not see.
const START_DAMPING: f64 = 1e-3;
/// Starts that are not fitted have errors of their own, which a false term could seem to explain. So their pieces count
/// as at most so many independent values.
const MOST_WITH_GIVEN_STARTS: f64 = 300.0;

/// Pieces of a sample, with the orbits that a law makes from their starts.
#[derive(Clone)]
pub(super) struct Pieces<'a> {
    pub sample: &'a Sample<'a>,
    /// In frames.
    pub length: usize,
    /// The places in a start that are fitted. If there are none, the starts are given.
    pub free: Vec<usize>,
    /// See [`Sample::value_weights`].
    pub weights: Vec<f64>,
    pub orbits: Vec<f64>,
}

/// The sum of squares as a function of some coefficients.
pub(super) struct Slopes {
    pub quadratic: Quadratic,
    /// Each piece's share of the pull, in a column.
    pub pulls: DMatrix<f64>,
    /// For each piece, how its start follows each coefficient, and in a last column its own best change. In deviations.
    pub follows: Vec<DMatrix<f64>>,
}

/// The [`Slopes`] of some pieces.
struct Block {
    products: DMatrix<f64>,
    pulls: Vec<f64>,
    follows: Vec<DMatrix<f64>>,
}

/// A solver with one coefficient moved, and by how much.
type Moved = (Box<dyn System>, f64);

impl Pieces<'_> {
    pub fn piece_len(&self) -> usize {
        self.length * self.sample.frame_len()
    }

    pub fn starts(&self) -> Vec<f64> {
        let pieces = self.orbits.chunks_exact(self.piece_len());
        pieces.flat_map(|orbit| &orbit[..self.sample.frame_len()]).copied().collect()
    }

    pub fn misses_between(&self, wanted: &[f64], found: &[f64]) -> Vec<f64> {
        wanted.iter().zip(found).zip(&self.weights).map(|((&a, &b), &weight)| miss(a, b, weight)).collect()
    }

    /// For each piece, the sum of the squares by which `found` misses `wanted`.
    pub fn costs_between(&self, wanted: &[f64], found: &[f64]) -> Vec<f64> {
        let misses = self.misses_between(wanted, found);
        misses
            .chunks_exact(self.piece_len())
            .map(|piece| piece.iter().map(|miss| miss * miss).sum())
            .collect()
    }

    pub fn costs(&self) -> Vec<f64> {
        self.costs_between(&self.sample.known, &self.orbits)
    }

    /// The measured values that the starts do not take up.
    pub fn freedom(&self) -> f64 {
        let of_piece = |weights: &[f64]| {
            weights.iter().filter(|&&weight| weight > 0.0).count().saturating_sub(self.free.len())
        };
        self.weights.chunks_exact(self.piece_len()).map(of_piece).sum::<usize>().max(1) as f64
    }

    /// The slopes for the coefficients of `law` at these `places`, by finite differences. A piece whose cost is
    /// `usual` counts for half, so that one in a wrong minimum cannot drag the law along.
    pub fn slopes(&self, law: &Candidate, places: &[usize], usual: f64) -> Result<Slopes> {
        let moved = |&place: &usize| {
            let nudge = law.nudge(place, self.sample.deviations);
            let mut coefficients = law.coefficients.clone();
            coefficients[place] += nudge;
            Ok((law.solver_with(&coefficients)?, nudge))
        };
        let moved: Vec<Moved> = places.par_iter().map(moved).collect::<Result<_>>()?;
        let solver = law.solver()?;
        let trusts = Vec::from_iter(self.costs().iter().map(|cost| 1.0 / (1.0 + cost / usual)));
        let per_block = (BLOCK_VALUES / self.piece_len()).max(1).next_multiple_of(Lanes::COUNT);
        let starts = self.starts();
        let blocks =
            starts.par_chunks(per_block * self.sample.frame_len()).enumerate().map(|(index, starts)| {
                let first = index * per_block;
                Ok(self.eliminate_starts(self.jacobian(&*solver, &moved, starts, first)?, &trusts[first..]))
            });
        let mut products = DMatrix::zeros(places.len() + 1, places.len() + 1);
        let (mut pulls, mut follows) = (Vec::new(), Vec::new());
        for block in blocks.collect::<Result<Vec<_>>>()? {
            products += block.products;
            pulls.extend(block.pulls);
            follows.extend(block.follows);
        }
        let pulls = DMatrix::from_vec(places.len(), follows.len(), pulls);
        let overcount =
            if self.free.is_empty() { (self.freedom() / MOST_WITH_GIVEN_STARTS).max(1.0) } else { 1.0 };
        let quadratic = Quadratic::new(&(products / overcount), self.freedom() / overcount);
        Ok(Slopes { quadratic, pulls: pulls / overcount, follows })
    }

    /// A row for each value of the pieces from number `first` on, with these `starts`. Its columns are its slopes for
    /// each free place of a start and for each `moved` coefficient, and then its miss.
    fn jacobian(
        &self,
        solver: &dyn System,
        moved: &[Moved],
        starts: &[f64],
        first: usize,
    ) -> Result<DMatrix<f64>> {
        let sample = self.sample;
        let values = first * self.piece_len()..first * self.piece_len() + starts.len() * self.length;
        let (orbits, weights) = (&self.orbits[values.clone()], &self.weights[values.clone()]);
        let mut entries = Vec::with_capacity(values.len() * (self.free.len() + moved.len() + 1));
        let mut add_column = |other: &[f64], step: f64| {
            let pairs = other.iter().zip(orbits).zip(weights);
            entries.extend(pairs.map(|((&other, &own), &weight)| miss(other, own, weight) / step));
        };
        for &place in &self.free {
            let mut starts = starts.to_vec();
            let nudge = NUDGE * sample.deviations[place % sample.deviations.len()];
            starts[place..].iter_mut().step_by(sample.frame_len()).for_each(|value| *value += nudge);
            add_column(&sample.orbits(solver, &starts, first, self.length)?, NUDGE);
        }
        for (solver, nudge) in moved {
            add_column(&sample.orbits(&**solver, starts, first, self.length)?, *nudge);
        }
        add_column(&sample.known[values.clone()], 1.0);
        Ok(DMatrix::from_vec(values.len(), entries.len() / values.len(), entries))
    }

    /// Takes from each piece's rows of `jacobian` what a change of its start can do: a Schur complement.
    fn eliminate_starts(&self, jacobian: DMatrix<f64>, trusts: &[f64]) -> Block {
        let (free, piece_len) = (self.free.len(), self.piece_len());
        let columns = jacobian.ncols() - free;
        let mut reduced = DMatrix::zeros(jacobian.nrows(), columns);
        let (mut pulls, mut follows) = (Vec::new(), Vec::new());
        for (piece, trust) in trusts.iter().enumerate().take(jacobian.nrows() / piece_len) {
            let by_start = jacobian.view((piece * piece_len, 0), (piece_len, free));
            let others = jacobian.view((piece * piece_len, free), (piece_len, columns));
            let transposed = by_start.transpose();
            let curvature =
                &transposed * by_start + DMatrix::from_diagonal_element(free, free, START_DAMPING);
            let has_run_away = others.column(columns - 1).max() >= WORST_MISS;
            let Some(factor) = curvature.cholesky().filter(|_| !has_run_away) else {
                pulls.extend(vec![0.0; columns - 1]);
                follows.push(DMatrix::zeros(free, columns));
                continue;
            };
            let follow = factor.solve(&(transposed * others));
            let rest = (others - by_start * &follow) * trust.sqrt();
            let pull: DVector<f64> = rest.columns(0, columns - 1).tr_mul(&rest.column(columns - 1));
            pulls.extend(pull.iter());
            follows.push(follow);
            reduced.rows_mut(piece * piece_len, piece_len).copy_from(&rest);
        }
        Block { products: reduced.transpose() * reduced, pulls, follows }
    }
}
