//! Interpolation on a line, between knots that need not be equally spaced.

/// The interval between two knots that holds `x`; beyond the knots, the nearer one.
fn interval(knots: &[f64], x: f64) -> usize {
    knots.partition_point(|&knot| knot <= x).clamp(1, knots.len() - 1) - 1
}

/// Straight lines between points whose knots do not decrease, continued beyond the ends.
#[derive(Clone, Debug)]
pub struct Polyline {
    pub knots: Vec<f64>,
    pub values: Vec<f64>,
}

impl Polyline {
    pub fn at(&self, x: f64) -> f64 {
        let left = interval(&self.knots, x);
        let across = (x - self.knots[left]) / (self.knots[left + 1] - self.knots[left]);
        let value = self.values[left] + across * (self.values[left + 1] - self.values[left]);
        // Two knots at an end may coincide, and then give no slope to continue.
        if value.is_finite() { value } else { self.values[left] }
    }
}

/// A natural cubic spline, continued by straight lines beyond its ends.
#[derive(Clone, Debug)]
pub struct Spline {
    knots: Vec<f64>,
    values: Vec<f64>,
    curvatures: Vec<f64>,
}

impl Spline {
    /// The spline through `values` at two or more increasing `knots`.
    pub fn new(knots: Vec<f64>, values: Vec<f64>) -> Self {
        let count = knots.len();
        let width = |left: usize| knots[left + 1] - knots[left];
        let slope = |left: usize| (values[left + 1] - values[left]) / width(left);
        // The Thomas algorithm, as the system is diagonally dominant.
        let (mut upper, mut curvatures) = (vec![0.0; count], vec![0.0; count]);
        for knot in 1..count - 1 {
            let (before, after) = (width(knot - 1), width(knot));
            let diagonal = 2.0 * (before + after) - before * upper[knot - 1];
            upper[knot] = after / diagonal;
            curvatures[knot] =
                (6.0 * (slope(knot) - slope(knot - 1)) - before * curvatures[knot - 1]) / diagonal;
        }
        for knot in (1..count - 1).rev() {
            curvatures[knot] -= upper[knot] * curvatures[knot + 1];
        }
        Self { knots, values, curvatures }
    }

    pub fn at(&self, x: f64) -> f64 {
        let left = interval(&self.knots, x);
        let width = self.knots[left + 1] - self.knots[left];
        let across = (x - self.knots[left]) / width;
        // t³ - t within the interval, and its tangent beyond the end whose curvature is zero.
        let bend = |t: f64| if t < 0.0 { -t } else { t * (t * t - 1.0) };
        let bends = self.curvatures[left] * bend((1.0 - across).min(1.0))
            + self.curvatures[left + 1] * bend(across.min(1.0));
        self.values[left] + across * (self.values[left + 1] - self.values[left]) + bends * width * width / 6.0
    }
}
