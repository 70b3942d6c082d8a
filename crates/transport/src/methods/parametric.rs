//! A monotone map with eleven coefficients, fitted by BFGS.
//!
//! T(z) = c₀ + ∫₀ᶻ softplus(f), with f a sum of ten normalised Hermite polynomials. The loss is
//! -E[ln ρ(T) + ln T′]: the Kullback-Leibler divergence from the model to the target, up to a constant.

use std::array::from_fn;

use pfnn_core::simd::dot;

use super::{Iteration, Step};
use crate::{
    map::LineMap,
    numerics::{Grid, Polyline, accumulate, largest, normal},
    target::Line,
};

const POLYNOMIALS: usize = 10;
const NODES: usize = 1025;
const GOAL: f64 = 1e-5;
/// Armijo's rule: the share of the predicted decrease that a step must achieve.
const SUFFICIENT: f64 = 1e-4;
const MOST_HALVINGS: i32 = 50;

type Vector = [f64; POLYNOMIALS + 1];

/// The loss of a map, by trapezoids on [-6, 6].
struct Loss<'a> {
    line: &'a Line,
    grid: Grid,
    weights: Vec<f64>,
    polynomials: Vec<[f64; POLYNOMIALS]>,
}

struct Fit {
    coefficients: Vector,
    /// T at the nodes.
    images: Vec<f64>,
    loss: f64,
    gradient: Vector,
}

impl<'a> Loss<'a> {
    fn new(line: &'a Line) -> Self {
        let grid = Grid::new([-6.0, 6.0], NODES);
        let mut weights: Vec<f64> = grid.nodes().map(|z| grid.spacing * normal::density(z)).collect();
        [0, NODES - 1].into_iter().for_each(|end| weights[end] *= 0.5);
        // Held constant in the tails, where too little mass would restrain them.
        let polynomials = grid.nodes().map(|z| hermite(z.clamp(-4.0, 4.0))).collect();
        Self { line, grid, weights, polynomials }
    }

    fn fit(&self, coefficients: Vector) -> Fit {
        let (centre, half) = (NODES / 2, 0.5 * self.grid.spacing);
        let sums: Vec<f64> = self.polynomials.iter().map(|row| dot(row, &coefficients[1..])).collect();
        let slopes: Vec<f64> = sums.iter().map(|sum| sum.max(0.0) + (-sum.abs()).exp().ln_1p()).collect();
        let mut images = accumulate(NODES, centre, |cell| half * (slopes[cell] + slopes[cell + 1]));
        images.iter_mut().for_each(|image| *image += coefficients[0]);
        let log_ratio = |node: usize| self.line.standard_log_density(images[node]) + slopes[node].ln();
        let loss = -(0..NODES).map(|node| self.weights[node] * log_ratio(node)).sum::<f64>();

        // The derivative by each slope: a cell's rise moves every image beyond it, seen from the centre.
        let pull = |node: usize| -self.weights[node] * self.line.standard_score(images[node]);
        let pulls_below = accumulate(NODES + 1, 0, pull);
        let mut by_slope: Vec<f64> = self.weights.iter().zip(&slopes).map(|(w, slope)| -w / slope).collect();
        for cell in 0..NODES - 1 {
            let by_rise = if cell < centre { 0.0 } else { pulls_below[NODES] } - pulls_below[cell + 1];
            by_slope[cell] += half * by_rise;
            by_slope[cell + 1] += half * by_rise;
        }
        let mut gradient = Vector::default();
        gradient[0] = pulls_below[NODES];
        for ((by_slope, sum), row) in by_slope.iter().zip(&sums).zip(&self.polynomials) {
            let by_sum = by_slope / (1.0 + (-sum).exp());
            gradient[1..].iter_mut().zip(row).for_each(|(entry, polynomial)| *entry += by_sum * polynomial);
        }
        Fit { coefficients, images, loss, gradient }
    }
}

/// He_k(z)/√k! for each degree k.
fn hermite(z: f64) -> [f64; POLYNOMIALS] {
    let (mut previous, mut current) = (0.0, 1.0);
    from_fn(|degree| {
        let next = (z * current - (degree as f64).sqrt() * previous) / (degree as f64 + 1.0).sqrt();
        (previous, current) = (current, next);
        previous
    })
}

pub struct Parametric<'a> {
    loss: Loss<'a>,
    fit: Fit,
    inverse_hessian: [Vector; POLYNOMIALS + 1],
}

impl<'a> Parametric<'a> {
    pub fn new(line: &'a Line) -> Self {
        let loss = Loss::new(line);
        let fit = loss.fit(from_fn(|index| if index == 1 { 1.0_f64.exp_m1().ln() } else { 0.0 }));
        Self { loss, fit, inverse_hessian: from_fn(|row| from_fn(|column| f64::from(row == column))) }
    }

    fn update_hessian(&mut self, next: &Fit) {
        let step: Vector = from_fn(|index| next.coefficients[index] - self.fit.coefficients[index]);
        let change: Vector = from_fn(|index| next.gradient[index] - self.fit.gradient[index]);
        let curvature = dot(&step, &change);
        // Without positive curvature the update would spoil the directions of descent.
        if curvature > 0.0 {
            let mapped = self.inverse_hessian.map(|row| dot(&row, &change));
            let gain = 1.0 + dot(&change, &mapped) / curvature;
            for (i, row) in self.inverse_hessian.iter_mut().enumerate() {
                for (j, entry) in row.iter_mut().enumerate() {
                    *entry +=
                        (gain * step[i] * step[j] - mapped[i] * step[j] - step[i] * mapped[j]) / curvature;
                }
            }
        }
    }
}

impl Iteration for Parametric<'_> {
    type Map = LineMap;

    fn step(&mut self) -> Step {
        let Fit { coefficients, loss, gradient, .. } = self.fit;
        let direction = self.inverse_hessian.map(|row| -dot(&row, &gradient));
        let slope = dot(&direction, &gradient);
        if !(loss + slope).is_finite() {
            return Step::Broken;
        }
        // A long first step can leap into the basin of a single mode.
        let longest = dot(&direction, &direction).sqrt().recip().min(1.0);
        let better = (0..MOST_HALVINGS).map(|halvings| longest * 0.5_f64.powi(halvings)).find_map(|length| {
            let fit = self.loss.fit(from_fn(|index| coefficients[index] + length * direction[index]));
            (fit.loss < loss + SUFFICIENT * length * slope && largest(fit.gradient).is_finite())
                .then_some(fit)
        });
        let Some(next) = better else { return Step::Stalled };
        self.update_hessian(&next);
        self.fit = next;
        Step::taken(largest(self.fit.gradient), GOAL)
    }

    fn map(&self) -> LineMap {
        LineMap::Table(Polyline { knots: self.loss.grid.nodes().collect(), values: self.fit.images.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::{Shape, Target};

    #[test]
    fn the_gradient_matches_differences_within_and_beyond_the_box() {
        let Shape::Line(line) = Target::named("benchmark").unwrap().shape else { unreachable!() };
        let loss = Loss::new(&line);
        let at: Vector = from_fn(|index| if index == 1 { 4.0 } else { 0.1 * (index as f64).cos() });
        for (index, slope) in loss.fit(at).gradient.into_iter().enumerate() {
            let nudged = |by: f64| loss.fit(from_fn(|other| at[other] + by * f64::from(other == index))).loss;
            assert!((slope - (nudged(1e-5) - nudged(-1e-5)) / 2e-5).abs() < 1e-6, "{index}");
        }
    }
}
