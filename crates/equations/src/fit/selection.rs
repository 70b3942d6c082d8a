//! Choosing the few terms that are worth their place, in a least-squares problem.

use nalgebra::{DMatrix, DVector};

/// A residual below this, in deviations, is that of a solver or of rounding rather than of a measurement.
pub(super) const CLEAN: f64 = 1e-3;
/// What a term must gain in twice the log-likelihood: it then lies 4.5 standard errors from 0.
const PRICE: f64 = 20.0;
/// A term that the others explain but for this share of its square adds nothing that can be computed.
const COLLINEAR: f64 = 1e-11;

/// Lower is better, for so many `terms` that leave this mean `square` in `count` values.
///
/// In clean data any term can take up a little of the solver's error, so there it must halve the square.
fn score(square: f64, count: f64, terms: usize) -> f64 {
    let excess = (square / CLEAN.powi(2)).ln();
    let weight = if excess > 0.0 { count } else { count.min(PRICE / std::f64::consts::LN_2) };
    weight * excess + PRICE * terms as f64
}

/// A sum of squares near some coefficients: a change δ makes it `cost` - 2 δ·`pull` + δ·`curvature` δ.
#[derive(Clone)]
pub(super) struct Quadratic {
    pub curvature: DMatrix<f64>,
    pub pull: DVector<f64>,
    pub cost: f64,
    /// The degrees of freedom in the sum.
    pub count: f64,
}

impl Quadratic {
    /// From the inner products of each coefficient's slope and, last, of the residual.
    pub fn new(products: &DMatrix<f64>, count: f64) -> Self {
        let len = products.nrows() - 1;
        Self {
            curvature: products.view((0, 0), (len, len)).into(),
            pull: products.column(len).rows(0, len).into(),
            cost: products[(len, len)],
            count,
        }
    }

    /// The inverse of the curvature, whose diagonal is raised by the share `damping`.
    pub fn inverse(&self, damping: f64) -> Option<DMatrix<f64>> {
        let mut damped = self.curvature.clone();
        damped.set_diagonal(&damped.diagonal().map(|entry| entry * (1.0 + damping) + f64::MIN_POSITIVE));
        Some(damped.cholesky()?.inverse())
    }

    /// The best sparse coefficients, with 0 for each term that is dropped, if the present ones are `coefficients`.
    ///
    /// Terms are added and dropped one at a time: once from the present ones, and if it `tries_all`, once from all.
    pub fn select(&self, coefficients: &[f64], tries_all: bool) -> Vec<f64> {
        let mut best = Stepwise::new(self, coefficients, |term| coefficients[term] != 0.0).finished();
        if tries_all {
            let other = Stepwise::new(self, coefficients, |_| true).finished();
            // Of two equally good sets, the present one stays.
            if other.score(0.0, 0) < best.score(0.0, 0) - 1.0 {
                best = other;
            }
        }
        best.coefficients()
    }
}

/// Stepwise regression by the sweep operator (Goodnight, 1979), with each term scaled to unit curvature.
struct Stepwise {
    /// The curvature, bordered by the pull and the cost, and swept on the kept terms. The border then holds each kept
    /// term's best change from its `origin`, each other's remaining pull, and the remaining cost.
    table: DMatrix<f64>,
    origin: Vec<f64>,
    scales: Vec<f64>,
    is_kept: Vec<bool>,
    count: f64,
    /// The least cost that rounding lets the table tell.
    floor: f64,
}

impl Stepwise {
    fn new(problem: &Quadratic, coefficients: &[f64], is_wanted: impl Fn(usize) -> bool) -> Self {
        let len = coefficients.len();
        let scales =
            Vec::from_iter(problem.curvature.diagonal().iter().map(|entry| entry.sqrt().max(1e-150)));
        let table = DMatrix::from_fn(len + 1, len + 1, |row, column| match (row < len, column < len) {
            (true, true) => problem.curvature[(row, column)] / scales[row] / scales[column],
            (false, false) => problem.cost,
            _ => problem.pull[row.min(column)] / scales[row.min(column)],
        });
        let origin =
            coefficients.iter().zip(&scales).map(|(coefficient, scale)| coefficient * scale).collect();
        let floor = 1e-12 * problem.cost + f64::MIN_POSITIVE;
        let mut stepwise =
            Self { table, origin, scales, is_kept: vec![false; len], count: problem.count, floor };
        for term in 0..len {
            if is_wanted(term) && stepwise.table[(term, term)] > COLLINEAR {
                stepwise.sweep(term);
            } else {
                stepwise.move_to_zero(term);
            }
        }
        stepwise
    }

    fn border(&self, term: usize) -> f64 {
        self.table[(term, self.origin.len())]
    }

    /// Frees the coefficient of a `term` that is not kept, or holds that of a kept one at its origin.
    fn sweep(&mut self, term: usize) {
        let column = self.table.column(term).clone_owned();
        let pivot = column[term];
        self.table.ger(-1.0 / pivot, &column, &column, 1.0);
        let swept = column / pivot.abs();
        self.table.set_column(term, &swept);
        self.table.set_row(term, &swept.transpose());
        self.table[(term, term)] = -1.0 / pivot;
        self.is_kept[term] = !self.is_kept[term];
    }

    /// Holds the coefficient of a `term` that is not kept at 0.
    fn move_to_zero(&mut self, term: usize) {
        let last = self.origin.len();
        let change = -std::mem::take(&mut self.origin[term]);
        let mut border = self.table.column(last) - change * self.table.column(term);
        border[last] -= change * border[term];
        self.table.set_column(last, &border);
        self.table.set_row(last, &border.transpose());
    }

    /// The score after a move that adds so much to the cost, and so many terms.
    fn score(&self, added_cost: f64, added_terms: isize) -> f64 {
        let cost = (self.border(self.origin.len()) + added_cost).max(self.floor);
        let terms = self.is_kept.iter().filter(|&&is_kept| is_kept).count();
        score(cost / self.count, self.count, terms.saturating_add_signed(added_terms))
    }

    /// What dropping a kept `term`, or adding another, would add to the cost.
    fn added_cost(&self, term: usize) -> f64 {
        let pivot = self.table[(term, term)];
        match self.is_kept[term] {
            true => (self.origin[term] + self.border(term)).powi(2) / pivot.abs(),
            false if pivot > COLLINEAR => -self.border(term).powi(2) / pivot,
            false => 0.0,
        }
    }

    /// The kept term that is the cheapest to drop, or the other one that gains the most, if that lowers the score.
    fn worthwhile_move(&self, is_kept: bool) -> Option<usize> {
        let terms = (0..self.origin.len()).filter(|&term| self.is_kept[term] == is_kept);
        let term = terms.min_by(|&a, &b| self.added_cost(a).total_cmp(&self.added_cost(b)))?;
        (self.score(self.added_cost(term), if is_kept { -1 } else { 1 }) < self.score(0.0, 0)).then_some(term)
    }

    fn finished(mut self) -> Self {
        // Rounding could otherwise add and drop one term for ever.
        for _ in 0..4 * self.origin.len() {
            let Some(term) = self.worthwhile_move(true).or_else(|| self.worthwhile_move(false)) else {
                break;
            };
            self.sweep(term);
            if !self.is_kept[term] {
                self.move_to_zero(term);
            }
        }
        self
    }

    fn coefficients(&self) -> Vec<f64> {
        let coefficient = |term: usize| match self.is_kept[term] {
            true => (self.origin[term] + self.border(term)) / self.scales[term],
            false => 0.0,
        };
        (0..self.origin.len()).map(coefficient).collect()
    }
}
