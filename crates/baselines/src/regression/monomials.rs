use pfnn_core::simd::vectorized;

use super::{Features, Matrix};

/// All products of some variables up to a degree, in order of degree: 1, then the variables, and so on.
pub(super) struct Monomials {
    /// Each one after the constant is an earlier one times a variable.
    factors: Vec<(usize, usize)>,
}

impl Monomials {
    /// How many there are; `usize::MAX` or near it if they are countless.
    pub fn number(variables: usize, degree: usize) -> usize {
        (1..=degree).map(|step| (variables + step) as f64 / step as f64).product::<f64>().round() as usize
    }

    pub fn new(variables: usize, degree: usize) -> Self {
        let (mut factors, mut parents): (Vec<(usize, usize)>, _) = (Vec::new(), 0..1);
        for _ in 0..degree {
            for parent in parents.clone() {
                let last = if parent == 0 { 0 } else { factors[parent - 1].1 };
                factors.extend((last..variables).map(|variable| (parent, variable)));
            }
            parents = parents.end..factors.len() + 1;
        }
        Self { factors }
    }
}

impl Features for Monomials {
    fn count(&self) -> usize {
        self.factors.len() + 1
    }

    fn compute(&self, inputs: &Matrix, _: &mut Matrix) -> Matrix {
        let rows = inputs.nrows();
        let mut values = vec![1.0; rows * self.count()];
        vectorized(
            #[inline(always)]
            || {
                for (index, &(parent, variable)) in self.factors.iter().enumerate() {
                    let (known, rest) = values.split_at_mut((index + 1) * rows);
                    let pairs = known[parent * rows..].iter().zip(&inputs.as_slice()[variable * rows..]);
                    rest[..rows].iter_mut().zip(pairs).for_each(|(value, (a, b))| *value = a * b);
                }
            },
        );
        Matrix::from_vec(rows, self.count(), values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_product_appears_once() {
        let found =
            Monomials::new(2, 3).compute(&Matrix::from_vec(1, 2, vec![2.0, 3.0]), &mut Matrix::zeros(1, 0));
        assert_eq!(found.as_slice(), [1.0, 2.0, 3.0, 4.0, 6.0, 9.0, 8.0, 12.0, 18.0, 27.0]);
        assert_eq!([Monomials::new(7, 4).count(), Monomials::number(7, 4)], [330; 2]);
    }
}
