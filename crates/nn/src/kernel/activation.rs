use pulp::{Simd, WithSimd};

/// A pointwise function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// x.
    Identity,
    /// max(x, 0).
    Relu,
    /// x / (1 + e⁻ˣ).
    Silu,
    /// 1 / (1 + e⁻ˣ).
    Sigmoid,
    /// tanh x.
    Tanh,
}

/// Applies `activation` in place and, if asked, writes its derivative.
pub(crate) fn activate(activation: Activation, values: &mut [f32], slopes: Option<&mut [f32]>) {
    if activation != Activation::Identity {
        pulp::Arch::new().dispatch(Activate { activation, values, slopes });
    }
}

struct Activate<'a> {
    activation: Activation,
    values: &'a mut [f32],
    slopes: Option<&'a mut [f32]>,
}

impl WithSimd for Activate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        match self.activation {
            Activation::Identity => {}
            // Written so that a NaN passes through and a blow-up is seen.
            Activation::Relu => self.each(
                #[inline(always)]
                |x| if x < 0.0 { (0.0, 0.0) } else { (x, 1.0) },
            ),
            Activation::Silu => self.each(
                #[inline(always)]
                |x| {
                    let gate = sigmoid::<S>(x);
                    let value = x * gate;
                    (value, mul_add::<S>(value, 1.0 - gate, gate))
                },
            ),
            Activation::Sigmoid => self.each(
                #[inline(always)]
                |x| {
                    let gate = sigmoid::<S>(x);
                    (gate, gate * (1.0 - gate))
                },
            ),
            Activation::Tanh => self.each(
                #[inline(always)]
                |x| {
                    let value = 2.0 * sigmoid::<S>(2.0 * x) - 1.0;
                    (value, 1.0 - value * value)
                },
            ),
        }
    }
}

impl Activate<'_> {
    #[inline(always)]
    fn each(self, value_and_slope: impl Fn(f32) -> (f32, f32)) {
        match self.slopes {
            Some(slopes) => {
                for (value, slope) in self.values.iter_mut().zip(slopes) {
                    (*value, *slope) = value_and_slope(*value);
                }
            }
            None => {
                for value in self.values {
                    *value = value_and_slope(*value).0;
                }
            }
        }
    }
}

/// Fused where the instruction set has it; emulating the fusion would be very slow.
#[inline(always)]
fn mul_add<S: Simd>(a: f32, b: f32, c: f32) -> f32 {
    if S::F32_LANES > 1 { a.mul_add(b, c) } else { a * b + c }
}

/// 1 / (1 + e⁻ˣ) without calls or branches, so that loops over it vectorise.
#[inline(always)]
fn sigmoid<S: Simd>(x: f32) -> f32 {
    // Adding this leaves the nearest integer, plus the exponent's bias, in the low bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    // (ln 2)ⁿ / n!, from n = 6 down.
    const SERIES: [f32; 7] =
        [1.540_353e-4, 1.333_355_8e-3, 9.618_129e-3, 5.550_411e-2, 0.240_226_5, std::f32::consts::LN_2, 1.0];
    let power = (-std::f32::consts::LOG2_E * x).clamp(-60.0, 60.0);
    let rounded = power + ROUNDER;
    let fraction = power - (rounded - ROUNDER);
    let mut series = SERIES[0];
    for coefficient in &SERIES[1..] {
        series = mul_add::<S>(series, fraction, *coefficient);
    }
    1.0 / mul_add::<S>(series, f32::from_bits(rounded.to_bits() << 23), 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silu_is_accurate_to_rounding_and_nan_passes() {
        let inputs: Vec<f32> = (-4000..4000).map(|i| i as f32 * 0.031).collect();
        let (mut values, mut slopes) = (inputs.clone(), inputs.clone());
        activate(Activation::Silu, &mut values, Some(&mut slopes));
        for ((&x, &value), &slope) in inputs.iter().zip(&values).zip(&slopes) {
            let (x, gate) = (f64::from(x), 1.0 / (1.0 + f64::from(-x).exp()));
            assert!((f64::from(value) - x * gate).abs() < 2e-7 * x.abs().max(1.0), "{x}");
            assert!((f64::from(slope) - gate * (1.0 + x * (1.0 - gate))).abs() < 2e-6, "{x}");
        }
        for activation in [Activation::Relu, Activation::Silu, Activation::Sigmoid, Activation::Tanh] {
            let mut values = [f32::NAN];
            activate(activation, &mut values, None);
            assert!(values[0].is_nan());
        }
    }
}
