//! How an operation names the parameters that it reads.

/// A handle to one of some [`Parameters`](crate::Parameters).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParameterId(pub(crate) usize);

/// How a layer's matrix follows from parameters. Rows multiply it from the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weight {
    /// The parameter's last row is a bias, and the rest is the matrix. Kept together, the two are
    /// preconditioned together.
    Affine(ParameterId),
    /// The parameter itself.
    Matrix(ParameterId),
    /// The parameter's transpose.
    Transposed(ParameterId),
    /// (I + K)⁻¹(I - K) for K = W - Wᵀ + AᵀA: orthogonal without A, and of norm at most 1 with it.
    Cayley {
        /// W.
        rotation: ParameterId,
        /// A.
        damping: Option<ParameterId>,
    },
}
