//! Targets given by a table, which natural cubic splines interpolate.

use std::sync::Arc;

use pfnn_core::{Error, Result, settings::within};

use super::{Line, Plane, Shape, Target, check_rows, plane::fine_lattice};
use crate::numerics::{Spline, Surface};

/// The fewest values of each coordinate.
const LEAST_KNOTS: usize = 4;

impl Target {
    /// From `rows` (x, score) in one dimension, or (x, y, ∂ln ρ/∂x, ∂ln ρ/∂y) in two.
    ///
    /// Rows may come in any order and be unevenly spaced. In two dimensions they must fill a rectangular
    /// grid. The box is the table's extent.
    pub fn from_score_table(dimension: usize, rows: &[f64]) -> Result<Self> {
        let table = Table::new(dimension, dimension, rows)?;
        if dimension == 1 {
            let spline = table.spline();
            return Self::from_score(table.side(0), move |x| spline.at(x));
        }
        let parts = [table.surface(0)?, table.surface(1)?];
        Self::from_score_2d([table.side(0), table.side(1)], |point| {
            [0, 1].map(|axis| parts[axis].at(point)[0])
        })
    }

    /// From `rows` (x, ln ρ) or (x, y, ln ρ), up to a constant; otherwise as [`Target::from_score_table`].
    pub fn from_log_density_table(dimension: usize, rows: &[f64]) -> Result<Self> {
        let table = Table::new(dimension, 1, rows)?;
        let shape = if dimension == 1 {
            let spline = table.spline();
            Shape::Line(Line::from_log_density(table.side(0), Arc::new(move |x| spline.at(x)))?)
        } else {
            Shape::Plane(Plane::from_surface(table.surface(0)?)?)
        };
        Ok(shape.into_target())
    }
}

struct Table {
    /// The distinct values of each coordinate, increasing.
    knots: Vec<Vec<f64>>,
    /// Each column of values, with the last coordinate varying fastest.
    columns: Vec<Vec<f64>>,
}

impl Table {
    fn new(dimension: usize, columns: usize, values: &[f64]) -> Result<Self> {
        within("dimension", dimension, 1..=2)?;
        let width = dimension + columns;
        check_rows("table", values, width)?;
        let mut rows: Vec<&[f64]> = values.chunks(width).collect();
        // All are finite, so they are ordered; and -0 counts as 0.
        rows.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        if let Some(pair) = rows.windows(2).find(|pair| pair[0][..dimension] == pair[1][..dimension]) {
            return Err(Error::Data(format!("the table has two rows at {:?}", &pair[0][..dimension])));
        }
        let column = |index: usize| rows.iter().map(|row| row[index]).collect::<Vec<_>>();
        let mut knots: Vec<_> = (0..dimension).map(column).collect();
        for knots in &mut knots {
            knots.sort_by(f64::total_cmp);
            knots.dedup();
            if knots.len() < LEAST_KNOTS {
                return Err(Error::Data(format!(
                    "a table needs at least {LEAST_KNOTS} values of each coordinate, not {}",
                    knots.len()
                )));
            }
        }
        if let [x, y] = &knots[..]
            && x.len().checked_mul(y.len()) != Some(rows.len())
        {
            return Err(Error::Data(format!(
                "the table's {} rows do not fill the grid of its {} values of x and {} of y",
                rows.len(),
                x.len(),
                y.len()
            )));
        }
        Ok(Self { knots, columns: (dimension..width).map(column).collect() })
    }

    fn side(&self, axis: usize) -> [f64; 2] {
        let knots = &self.knots[axis];
        [knots[0], knots[knots.len() - 1]]
    }

    fn spline(&self) -> Spline {
        Spline::new(self.knots[0].clone(), self.columns[0].clone())
    }

    /// A column moved to a regular lattice, by splines along y and then along x.
    fn surface(&self, column: usize) -> Result<Surface<1>> {
        let lattice = fine_lattice([self.side(0), self.side(1)])?;
        let rows = self.columns[column].chunks(self.knots[1].len());
        let rows: Vec<_> = rows.map(|row| Spline::new(self.knots[1].clone(), row.to_vec())).collect();
        let mut values = vec![0.0; lattice.size()];
        for (along, y) in lattice.0[1].nodes().enumerate() {
            let spline = Spline::new(self.knots[0].clone(), rows.iter().map(|row| row.at(y)).collect());
            for (down, x) in lattice.0[0].nodes().enumerate() {
                values[down * lattice.stride(0) + along] = spline.at(x);
            }
        }
        Ok(Surface::scalar(lattice, values))
    }
}
