use super::Lyapunov;
use crate::Spread;

/// Over a finite time an exponent of 0 is off by the logarithm of how much the orbit's speed varies, divided by
/// that time. This allows for a factor of 20.
const NEUTRAL_GROWTH: f64 = 3.0;
/// A shorter orbit gets no wider allowance, or every exponent of it would count as 0.
const FEWEST_STEPS: usize = 2000;

/// Measured Lyapunov exponents, per unit of time, or per step if dt is unknown.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spectrum {
    /// Means over the orbits, largest first up to noise. -∞ for a direction that a step annihilates, and NaN for
    /// those that could not be [resolved](Self::resolved).
    pub exponents: Vec<f64>,
    /// Their standard errors over the orbits; NaN for a single orbit.
    pub standard_errors: Vec<f64>,
    /// The settings that gave them. They differ from those asked for if those were unsound.
    pub settings: Lyapunov,
    /// The share of the steps that a model's guard altered. Above 0, the exponents are partly the guard's.
    pub guard_rate: f64,
    /// The length of each orbit.
    time: f64,
}

impl Spectrum {
    /// From the logarithms of the growth over `time`, of shape (orbit, direction).
    pub(super) fn new(logarithms: &[f64], settings: Lyapunov, time: f64) -> Self {
        let count = settings.count;
        let orbits = (logarithms.len() / count) as f64;
        let mut spectrum =
            Self { exponents: Vec::new(), standard_errors: Vec::new(), settings, guard_rate: 0.0, time };
        for index in 0..count {
            let rates = Spread::of(logarithms.iter().skip(index).step_by(count).map(|sum| sum / time));
            spectrum.exponents.push(rates.mean);
            spectrum.standard_errors.push(rates.deviation / orbits.sqrt());
        }
        spectrum
    }

    /// How many of the exponents are known. The directions of the others shrink so fast that one step leaves
    /// nothing of them but rounding and curvature.
    pub fn resolved(&self) -> usize {
        self.exponents.iter().take_while(|exponent| !exponent.is_nan()).count()
    }

    /// [`kaplan_yorke`], with exponents that cannot be told from 0 counted as 0 unless the motion is chaotic. So a
    /// limit cycle has dimension 1, on whichever side of 0 its first exponent falls.
    pub fn dimension(&self) -> f64 {
        let steps = self.settings.steps;
        let tolerance = NEUTRAL_GROWTH / self.time * steps as f64 / steps.max(FEWEST_STEPS) as f64;
        let mut exponents = self.exponents.clone();
        for exponent in exponents.iter_mut().take_while(|exponent| exponent.abs() <= tolerance) {
            *exponent = exponent.max(0.0);
        }
        kaplan_yorke(&exponents)
    }
}

/// The Kaplan-Yorke dimension j + (λ₁ + … + λⱼ)/|λⱼ₊₁|, with j the most exponents whose sum is not negative.
/// NaN if the sum of all given `exponents` is not yet negative.
pub fn kaplan_yorke(exponents: &[f64]) -> f64 {
    let mut sum = 0.0;
    for (index, exponent) in exponents.iter().enumerate() {
        if sum + exponent < 0.0 {
            return index as f64 + sum / exponent.abs();
        }
        sum += exponent;
    }
    f64::NAN
}
