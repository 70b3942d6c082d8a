use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Seed, Trajectories, simd::dot};

/// What a Jacobian is the derivative of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JacobianForm {
    /// The vector field dx/dt.
    Field,
    /// The map from one frame to the next.
    Flow,
}

/// Knowledge of the true dynamics' derivatives, which trajectories alone do not give.
pub trait Jacobian: Send + Sync {
    /// The Jacobian at each of `frames`, times the matching one of `directions`. All are of shape (n, frame).
    fn products(&self, form: JacobianForm, frames: &[f64], directions: &[f64]) -> Result<Vec<f64>>;
}

/// A [`Jacobian`] that is known at the frames of some trajectories, in whichever form its user asks for.
pub struct JacobianTable {
    frame_len: usize,
    /// A frame's number, by the hash of its values.
    numbers: HashMap<u64, usize>,
    matrices: Vec<f64>,
}

fn hash(frame: &[f64]) -> u64 {
    Seed::default().absorb(frame.iter().copied()).0
}

impl JacobianTable {
    /// `matrices` holds one for each frame of `data`, in which row i is the gradient of value i.
    pub fn new(data: &Trajectories, matrices: Vec<f64>) -> Result<Self> {
        let (frames, frame_len) = (data.total_frames(), data.frame_len());
        if frames.checked_mul(frame_len * frame_len) != Some(matrices.len()) {
            let expected = format!("a {frame_len} × {frame_len} matrix for each of {frames} frames");
            return Err(Error::shape("Jacobians", expected, format!("{} values", matrices.len())));
        }
        if let Some(at) = matrices.iter().position(|value| !value.is_finite()) {
            let frame = at / (frame_len * frame_len);
            return Err(Error::Data(format!("the Jacobian of frame {frame} holds {}", matrices[at])));
        }
        Ok(Self { frame_len, numbers: data.frames().map(hash).zip(0..).collect(), matrices })
    }

    /// A hash of the matrices.
    pub fn fingerprint(&self) -> u64 {
        hash(&self.matrices)
    }
}

impl Jacobian for JacobianTable {
    fn products(&self, _: JacobianForm, frames: &[f64], directions: &[f64]) -> Result<Vec<f64>> {
        let (len, mut products) = (self.frame_len, Vec::new());
        for (frame, direction) in frames.chunks_exact(len).zip(directions.chunks_exact(len)) {
            let unknown = || Error::Data("a frame is not among those whose Jacobians were given".into());
            let number = self.numbers.get(&hash(frame)).ok_or_else(unknown)?;
            let rows = self.matrices[number * len * len..].chunks_exact(len).take(len);
            products.extend(rows.map(|row| dot(row, direction)));
        }
        Ok(products)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Layout;

    #[test]
    fn a_table_multiplies_by_the_rows_of_its_frames_matrix() {
        let data =
            Trajectories::new(Layout::unnamed(vec![], 2), vec![vec![0.0, 0.0, 5.0, 6.0]], None).unwrap();
        let table = JacobianTable::new(&data, vec![0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0]).unwrap();
        assert_eq!(table.products(JacobianForm::Field, &[5.0, 6.0], &[1.0, 10.0]), Ok(vec![21.0, 43.0]));
        assert!(table.products(JacobianForm::Field, &[5.0, 7.0], &[1.0, 10.0]).is_err());
        assert!(JacobianTable::new(&data, vec![0.0; 7]).is_err());
    }
}
