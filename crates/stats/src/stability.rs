//! Statistical algorithmic stability (Chandramoorthy, Loukas, Gatmiry and Jegelka, NeurIPS 2022): how far time
//! averages of the loss move when one training example is replaced. The losses may come from any training.

use pfnn_core::{Error, Result, simd::dot};

use crate::Spread;

/// The sum behind the mixing time stops at the first correlation below this.
const FAINT: f64 = 0.05;

/// The losses of one training run on held-out examples, recorded at even steps after its burn-in.
#[derive(Clone, Debug, PartialEq)]
pub struct LossSeries {
    examples: usize,
    values: Vec<f64>,
}

impl LossSeries {
    /// `values` of shape (record, example). Fails unless they are finite and fill at least one record.
    pub fn new(values: Vec<f64>, examples: usize) -> Result<Self> {
        if values.is_empty() || !values.len().is_multiple_of(examples) {
            return Err(Error::shape(
                "losses",
                format!("records of {examples} examples"),
                format!("{} values", values.len()),
            ));
        }
        match values.iter().position(|value| !value.is_finite()) {
            Some(at) => Err(Error::Data(format!("record {} holds a loss of {}", at / examples, values[at]))),
            None => Ok(Self { examples, values }),
        }
    }

    /// Each example's mean over time.
    pub fn time_averages(&self) -> Vec<f64> {
        let of_example =
            |example| Spread::of(self.values[example..].iter().step_by(self.examples).copied()).mean;
        (0..self.examples).map(of_example).collect()
    }

    /// Each record's mean over the examples.
    pub fn means(&self) -> Vec<f64> {
        self.values
            .chunks_exact(self.examples)
            .map(|record| Spread::of(record.iter().copied()).mean)
            .collect()
    }

    /// The generalisation gap: the mean loss here, less that of the same run on its `training` examples.
    pub fn gap(&self, training: &Self) -> f64 {
        Spread::of(self.means()).mean - Spread::of(training.means()).mean
    }
}

/// Lower bounds on β, from the differences d(z) between two runs' time averages at each example z.
///
/// Runs whose sets differ in one example give β. Runs that differ only in the order of their batches give its
/// noise floor.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sensitivity {
    /// The mean over pairs of max |d|, which is the steadiest.
    pub beta: f64,
    /// The largest |d| of all.
    pub beta_max: f64,
    /// The mean over pairs of |mean d|, as the authors take it.
    pub beta_mean: f64,
}

impl Sensitivity {
    /// Over all pairs of `runs`, which must be at least two and have the same examples.
    pub fn of(runs: &[LossSeries]) -> Result<Self> {
        if runs.len() < 2 || runs.iter().any(|run| run.examples != runs[0].examples) {
            return Err(Error::Data("β needs at least two runs, with losses on the same examples".into()));
        }
        let averages: Vec<_> = runs.iter().map(LossSeries::time_averages).collect();
        let pairs = averages
            .iter()
            .enumerate()
            .flat_map(|(index, one)| std::iter::repeat(one).zip(&averages[..index]));
        let (largest, means): (Vec<_>, Vec<_>) = pairs
            .map(|(one, other)| {
                let differences = one.iter().zip(other).map(|(a, b)| a - b);
                (
                    differences.clone().fold(0.0, |most, d| d.abs().max(most)),
                    Spread::of(differences).mean.abs(),
                )
            })
            .unzip();
        let beta_max = largest.iter().copied().fold(0.0, f64::max);
        Ok(Self { beta: Spread::of(largest).mean, beta_max, beta_mean: Spread::of(means).mean })
    }
}

/// How fast the mean loss forgets its past. A slow drift inflates the time, and a constant loss has NaN.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mixing {
    /// The variance in time, C(0).
    pub variance: f64,
    /// r(k) = C(k)/C(0), from lag 0 up to a quarter of the records or 1,000.
    pub autocorrelation: Vec<f64>,
    /// τ = 1 + 2Σ r(k), in records, up to the first r below 0.05.
    pub time: f64,
    /// λ = (τ - 1)/(τ + 1) for each record, which is exact for a geometric decay.
    pub rate: f64,
}

impl Mixing {
    /// Averaged over `runs`, each of at least 8 records.
    pub fn of(runs: &[LossSeries]) -> Result<Self> {
        let series: Vec<_> = runs.iter().map(LossSeries::means).collect();
        let records = series.iter().map(Vec::len).min().unwrap_or(0);
        if records < 8 {
            return Err(Error::Data(format!("a mixing rate needs at least 8 records, not {records}")));
        }
        let covariances = |values: &Vec<f64>| {
            let mean = Spread::of(values.iter().map(|value| value - values[0])).mean;
            let centred: Vec<_> = values.iter().map(|value| value - values[0] - mean).collect();
            Vec::from_iter(
                (0..=(records / 4).min(1000)).map(|lag| dot(&centred, &centred[lag..]) / values.len() as f64),
            )
        };
        let all: Vec<_> = series.iter().map(covariances).collect();
        let at = |lag: usize| Spread::of(all.iter().map(|run| run[lag] / run[0])).mean;
        let autocorrelation: Vec<_> = (0..all[0].len()).map(at).collect();
        let time =
            autocorrelation[0] + 2.0 * autocorrelation[1..].iter().take_while(|&&r| r >= FAINT).sum::<f64>();
        let variance = Spread::of(all.iter().map(|run| run[0])).mean;
        Ok(Self { variance, autocorrelation, time, rate: (time - 1.0) / (time + 1.0) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_three_bounds_and_the_gap_are_those_of_a_hand_computation() {
        let run = |values: [f64; 4]| LossSeries::new(values.into(), 2).unwrap();
        // Time averages (1, 2), (2, 0) and (1, 6).
        let runs = [run([0.0, 2.0, 2.0, 2.0]), run([2.0, 0.0, 2.0, 0.0]), run([1.0, 5.0, 1.0, 7.0])];
        assert_eq!(
            Sensitivity::of(&runs),
            Ok(Sensitivity { beta: 4.0, beta_max: 6.0, beta_mean: 5.0 / 3.0 })
        );
        assert_eq!(runs[2].gap(&runs[1]), 2.5);
        assert!(Sensitivity::of(&runs[..1]).is_err() && LossSeries::new(vec![f64::NAN], 1).is_err());
    }

    #[test]
    fn an_autoregression_mixes_at_its_coefficient_and_a_constant_has_no_rate() {
        let (mut random, mut level) = (pfnn_core::Seed(0).random(), 0.0);
        let values = (0..100_000).map(|_| {
            level = 0.6 * level + random.normal();
            level
        });
        let mixing = Mixing::of(&[LossSeries::new(values.collect(), 1).unwrap()]).unwrap();
        assert!(
            (mixing.rate - 0.6).abs() < 0.03 && (mixing.variance * 0.64 - 1.0).abs() < 0.03,
            "{}",
            mixing.rate
        );
        assert!(Mixing::of(&[LossSeries::new(vec![0.1; 20], 1).unwrap()]).unwrap().rate.is_nan());
    }
}
