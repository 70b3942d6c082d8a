use candle_core::{Result, Tensor};
use pfnn_core::Seed;

use crate::{backend::Backend, graph::Parameters};

/// For each parameter, how far `gradients` are from central differences of `loss` along a few random
/// directions, relative to the gradient's size. A missing gradient counts as zero.
///
/// Several of Candle's operations drop or distort gradients silently, so every network should pass this.
/// `parameters` should be on [`Backend::reference`]; `gradients` may come from any backend.
pub fn gradient_errors(
    parameters: &Parameters,
    gradients: &[Option<Tensor>],
    mut loss: impl FnMut() -> Result<Tensor>,
) -> Result<Vec<(String, f64)>> {
    const STEP: f64 = 1e-7;
    let mut random = Seed::default().random();
    let mut errors = Vec::new();
    for ((name, var), gradient) in parameters.named().iter().zip(gradients) {
        let original = var.detach().copy()?;
        let gradient = gradient.as_ref().map_or(Ok(vec![0.0; var.elem_count()]), Backend::values)?;
        let size = pfnn_core::simd::dot(&gradient, &gradient).sqrt().max(1e-4);
        let mut worst: f64 = 0.0;
        for _ in 0..3 {
            let direction = random.normals(var.elem_count());
            let offset =
                parameters.backend().tensor(direction.iter().map(|value| STEP * value), var.shape())?;
            let mut loss_at = |values: Tensor| {
                var.set(&values)?;
                Backend::values(&loss()?).map(|values| values.iter().sum::<f64>())
            };
            let slope = (loss_at((&original + &offset)?)? - loss_at((&original - &offset)?)?) / (2.0 * STEP);
            let error = (slope - pfnn_core::simd::dot(&gradient, &direction)).abs() / size;
            worst = if error.is_nan() { f64::INFINITY } else { worst.max(error) };
        }
        var.set(&original)?;
        errors.push((name.clone(), worst));
    }
    Ok(errors)
}
