//! From the evidence to the answer.

use pfnn_core::{Cancel, Result, Seed, Trajectories};
use pfnn_stats::Spread;

use super::{Answer, Diagnosis, Kind, Pattern, Refit, pattern, record::DITHER, refit::Examined, wording};

/// The share of the refits that must agree on the sign of the exponent.
const AGREEMENT: f64 = 0.75;
/// The share that must explain the record by chaos. A chaotic system has periodic windows and crises close by, and
/// some refits fall into one.
const EXPLAINING: f64 = 0.5;
/// The interval reaches so many deviations of the refits to each side. They share much of their data, so they differ
/// less than fits of other records would.
const DEVIATIONS: f64 = 2.5;
/// It also allows for this share of the exponent, as a bias that all refits have in common.
const COMMON_BIAS: f64 = 0.1;
/// A linear model can stand for a record only if the test has seen this share of its variance.
const LEAST_SHARE_TESTED: f64 = 0.9;

pub(super) struct Evidence<'a> {
    /// As the models saw it, without gaps.
    pub record: &'a Trajectories,
    pub kind: Kind,
    /// The share of the variance that the evidence is of.
    pub share: f64,
    pub examined: &'a [Examined],
}

/// The finite ones of `values`, from the least to the greatest.
fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values.filter(|value| value.is_finite()));
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The root of the mean square of `values`; 0 for none.
fn rms(values: &[f64]) -> f64 {
    Spread::of(values.iter().map(|value| value * value)).mean.max(0.0).sqrt()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let values = sorted(values);
    match values.len() {
        0 => f64::NAN,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}

/// Around the median of the `exponents`. The outer sixth on each side is moved in to the rest, so that a single failed
/// fit does not set the width.
fn interval(exponents: impl Iterator<Item = f64>, resolution: f64) -> [f64; 2] {
    let exponents = sorted(exponents);
    let outer = (exponents.len() + 1) / 6;
    let inner = &exponents[outer..exponents.len() - outer];
    let (Some(&low), Some(&high)) = (inner.first(), inner.last()) else { return [f64::NAN; 2] };
    let deviation = Spread::of(exponents.iter().map(|exponent| exponent.clamp(low, high))).deviation;
    let centre = median(inner.iter().copied());
    let reach = (DEVIATIONS * deviation).hypot(COMMON_BIAS * centre).max(resolution);
    [centre - reach, centre + reach]
}

impl Evidence<'_> {
    /// The share of the refits of which something `holds`.
    fn share_with(&self, holds: impl Fn(&Refit) -> bool) -> f64 {
        self.examined.iter().filter(|one| holds(&one.refit)).count() as f64 / self.examined.len() as f64
    }

    fn agrees(&self, holds: impl Fn(&Refit) -> bool) -> bool {
        self.share_with(holds) >= AGREEMENT
    }

    /// Whether the exponents speak for chaos, whatever the roll-outs do. A network that runs away has none.
    pub fn is_positive(&self) -> bool {
        let with_exponent = self.share_with(|refit| refit.exponent.is_finite());
        let positive = self.share_with(|refit| refit.is_positive);
        self.kind != Kind::Linear && positive > 0.0 && positive >= AGREEMENT * with_exponent
    }

    /// The refit whose exponent is nearest to this `median`, among those of the soundest kind.
    fn typical(&self, median: f64) -> &Examined {
        let rank = |one: &Examined| (!one.refit.is_sound, !one.refit.is_sound_with_noise);
        let distance = |one: &Examined| (one.refit.exponent - median).abs();
        let by_fitness =
            |a: &&Examined, b: &&Examined| rank(a).cmp(&rank(b)).then(distance(a).total_cmp(&distance(b)));
        self.examined.iter().min_by(by_fitness).unwrap_or(&self.examined[0])
    }

    /// What explains the record without chaos, if anything does.
    fn other_explanation(&self, typical: &Examined) -> Option<Pattern> {
        let seen =
            if pattern::drifts(self.record) { Some(Pattern::Drifting) } else { pattern::rhythm(self.record) };
        if self.kind == Kind::Linear {
            return seen.or((self.share >= LEAST_SHARE_TESTED).then_some(Pattern::LinearNoise));
        }
        if !self.agrees(|refit| !refit.is_positive) {
            return None;
        }
        if seen.is_some() || !self.agrees(|refit| refit.is_sound_with_noise) {
            return seen;
        }
        // Noise that drives a cycle blurs its lines, but the model's own orbit has them sharp.
        let orbit = typical.skeleton.select(|index, len| if index == 0 { len / 5..len } else { 0..0 });
        let rhythm = pattern::rhythm(&orbit).filter(|_| typical.refit.lost <= 0.5);
        rhythm.or(Some(Pattern::NonlinearNoise))
    }

    /// Fills in the answer and its figures, in the place of those of any earlier models, and adds to the reasons.
    pub fn conclude(&self, diagnosis: &mut Diagnosis, seed: Seed, cancel: &Cancel) -> Result<()> {
        let exponents = || self.examined.iter().map(|one| one.refit.exponent);
        diagnosis.refits = self.examined.iter().map(|one| one.refit.clone()).collect();
        let of_earlier_models = diagnosis.lyapunov_max;
        diagnosis.lyapunov_max = median(exponents());
        let typical = self.typical(diagnosis.lyapunov_max);
        let [low, high] = interval(exponents(), typical.resolution());
        diagnosis.interval = [low.min(of_earlier_models), high.max(of_earlier_models)];
        // A law tells the two noises apart better than a network that has come after it.
        if diagnosis.noise.is_nan() {
            let measured = median(self.examined.iter().map(|one| rms(&one.fit.measurement_noise)));
            diagnosis.noise =
                ((measured.powi(2) - DITHER.powi(2)).max(0.0) * diagnosis.spacing as f64).sqrt().min(1.0);
            diagnosis.system_noise = median(self.examined.iter().map(|one| rms(&one.fit.system_noise)));
        }
        diagnosis.imitation = Some(typical.imitation.clone());

        let is_chaotic = self.is_positive()
            && diagnosis.interval[0] > 0.0
            && self.share_with(Refit::shows_chaos) >= EXPLAINING;
        diagnosis.pattern = if is_chaotic { None } else { self.other_explanation(typical) };
        diagnosis.answer = match diagnosis.pattern {
            Some(_) => Answer::NotChaotic,
            None if is_chaotic => Answer::Chaotic,
            None => Answer::CannotTell,
        };
        diagnosis.dimension = match diagnosis.pattern {
            Some(Pattern::Periodic { .. }) => 1.0,
            Some(Pattern::QuasiPeriodic) => 2.0,
            _ if is_chaotic => typical.dimension(seed, cancel)?,
            _ => f64::NAN,
        };
        diagnosis.reasons.extend(wording::refits(diagnosis, self.kind));
        Ok(())
    }
}
