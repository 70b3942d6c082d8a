//! Direct solvers for banded systems. A singular matrix gives values that are not finite, which the
//! iterations look for anyway.

use pfnn_core::simd::dot;

use super::peak;

/// The farthest that an entry of a [`BandLu`] lies from the diagonal.
const REACH: usize = 3;

/// A row, from `REACH` left of the diagonal to twice that on its right, where pivoting fills in.
type Row = [f64; 3 * REACH + 1];

/// The LU factors of a narrow band matrix, with partial pivoting.
pub struct BandLu {
    rows: Vec<Row>,
    pivots: Vec<usize>,
}

impl BandLu {
    /// Factors the matrix of `size` rows that is the sum of the `entries` (row, column, value).
    pub fn new(size: usize, entries: impl IntoIterator<Item = (usize, usize, f64)>) -> Self {
        let mut rows = vec![Row::default(); size];
        for (row, column, value) in entries {
            rows[row][column + REACH - row] += value;
        }
        let mut pivots = Vec::with_capacity(size);
        for at in 0..size {
            let below = REACH.min(size - 1 - at);
            let pivot = peak((0..=below).map(|down| rows[at + down][REACH - down].abs()));
            pivots.push(at + pivot);
            for place in REACH..=3 * REACH {
                (rows[at][place], rows[at + pivot][place - pivot]) =
                    (rows[at + pivot][place - pivot], rows[at][place]);
            }
            let top = rows[at];
            for down in 1..=below {
                let row = &mut rows[at + down][REACH - down..];
                let factor = row[0] / top[REACH];
                row[0] = factor;
                row[1..]
                    .iter_mut()
                    .zip(&top[REACH + 1..])
                    .for_each(|(entry, above)| *entry -= factor * above);
            }
        }
        Self { rows, pivots }
    }

    /// The solution for the right-hand side `values`.
    pub fn solve(&self, mut values: Vec<f64>) -> Vec<f64> {
        let size = values.len();
        for (at, &pivot) in self.pivots.iter().enumerate() {
            values.swap(at, pivot);
            for down in 1..=REACH.min(size - 1 - at) {
                values[at + down] -= self.rows[at + down][REACH - down] * values[at];
            }
        }
        for (at, row) in self.rows.iter().enumerate().rev() {
            let known: f64 = row[REACH + 1..].iter().zip(&values[at + 1..]).map(|(a, b)| a * b).sum();
            values[at] = (values[at] - known) / row[REACH];
        }
        values
    }
}

/// The lower half of a symmetric positive definite band matrix.
pub struct SymmetricBand {
    reach: usize,
    entries: Vec<f64>,
}

impl SymmetricBand {
    /// A zero matrix whose entries may lie up to `reach` from the diagonal.
    pub fn new(size: usize, reach: usize) -> Self {
        Self { reach, entries: vec![0.0; size * (reach + 1)] }
    }

    fn place(&self, row: usize, column: usize) -> usize {
        (row + 1) * self.reach + column
    }

    /// The entry in a `column` that is at most `row`.
    pub fn entry(&mut self, row: usize, column: usize) -> &mut f64 {
        let place = self.place(row, column);
        &mut self.entries[place]
    }

    /// The entries of `row` from column `first` up to, but without, column `end`.
    fn run(&self, row: usize, first: usize, end: usize) -> &[f64] {
        &self.entries[self.place(row, first)..self.place(row, end)]
    }

    /// The solution for the right-hand side `values`, by Cholesky's factorisation in place.
    pub fn solve(mut self, mut values: Vec<f64>) -> Vec<f64> {
        for row in 0..values.len() {
            let first = row.saturating_sub(self.reach);
            for column in first..=row {
                let known = dot(self.run(row, first, column), self.run(column, first, column));
                let rest = *self.entry(row, column) - known;
                *self.entry(row, column) =
                    if column == row { rest.sqrt() } else { rest / *self.entry(column, column) };
            }
            let known = dot(self.run(row, first, row), &values[first..row]);
            values[row] = (values[row] - known) / *self.entry(row, row);
        }
        for row in (0..values.len()).rev() {
            let first = row.saturating_sub(self.reach);
            values[row] /= *self.entry(row, row);
            let solved = values[row];
            let column = values[first..row].iter_mut().zip(self.run(row, first, row));
            column.for_each(|(value, entry)| *value -= solved * entry);
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use pfnn_core::Seed;

    use super::{super::largest, *};

    #[test]
    fn pivoting_solves_a_system_with_a_zero_diagonal() {
        let mut random = Seed(0).random();
        let truth = random.normals(30);
        let places = (0..30_usize).flat_map(|row| (0..30).map(move |column| (row, column)));
        let entries: Vec<_> = places
            .filter(|&(row, column)| (1..=REACH).contains(&row.abs_diff(column)))
            .map(|(row, column)| (row, column, random.normal()))
            .collect();
        let mut product = vec![0.0; 30];
        entries.iter().for_each(|&(row, column, value)| product[row] += value * truth[column]);
        let found = BandLu::new(30, entries).solve(product);
        assert!(largest(found.iter().zip(truth).map(|(a, b)| a - b)) < 1e-10);
    }
}
