//! The published auto-encoder: m → H → H → L and its mirror, with ReLU.

use pfnn_core::{Random, Result};
use pfnn_nn::{Activation, Linear, Parameters, Weight};

use crate::network::Layer;

/// A perceptron with two hidden layers of `width`.
///
/// It starts as the identity on its first `carried` values: pairs of units carry x and -x through the
/// ReLUs, and the other units, though live, do not feed them yet. Short runs gain threefold or more.
pub(crate) fn perceptron(
    parameters: &mut Parameters,
    name: &str,
    [inputs, width, outputs]: [usize; 3],
    carried: usize,
    random: &mut Random,
) -> Result<Vec<Layer>> {
    let carried = carried.min(inputs).min(width / 2).min(outputs);
    let sign = |unit: usize| if unit.is_multiple_of(2) { 1.0 } else { -1.0 };
    let shapes = [(inputs, width), (width, width), (width, outputs)];
    let layer = |(index, (rows, cols)): (usize, (usize, usize))| {
        let (is_last, spread) = (index == 2, (1.0 / rows as f64).sqrt());
        let entry = |row: usize, col: usize| match index {
            _ if row == rows => 0.0,
            _ if col >= if is_last { carried } else { 2 * carried } => spread * random.normal(),
            0 if row == col / 2 => sign(col),
            1 if row == col => 1.0,
            2 if row / 2 == col => sign(row),
            _ => 0.0,
        };
        let weight = Weight::Affine(parameters.add(&format!("{name}.{index}"), (rows + 1, cols), entry)?);
        let activation = if is_last { Activation::Identity } else { Activation::Relu };
        Ok(Layer::Linear(Linear { activation, ..Linear::operator(weight, cols) }))
    };
    shapes.into_iter().enumerate().map(layer).collect()
}
