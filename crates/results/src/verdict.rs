//! Whether a model has learned the dynamics, by fixed thresholds.

use crate::{Row, Status, significant};

/// A forecast has skill if its error is at most this share of that of the plain forecasts.
pub const SKILL_MARGIN: f64 = 0.95;
/// A statistic is right within this many noise floors or standard errors, or else within its own allowance.
const FLOORS: f64 = 3.0;
/// Each allowance is followed by the limit from which a pass would say nothing: a model that has come to rest is off
/// by 1 in its spectrum.
const KLD: (f64, f64) = (0.05, 1.0);
const SPECTRUM: (f64, f64) = (0.1, 0.7);
/// As a share of the true exponent.
const EXPONENT_ALLOWANCE: f64 = 0.1;

/// One question about a model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Check {
    /// `None` if the results cannot tell.
    pub passed: Option<bool>,
    /// What was found, as a sentence with the figure and its limit.
    pub finding: String,
}

/// The answers for one model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether it forecasts better than persistence and climatology, and for how long.
    pub forecast: Check,
    /// Whether its long roll-outs stay in the data's range unaided.
    pub bounded: Check,
    /// Whether they have the data's distribution.
    pub distribution: Check,
    /// Whether they have its spectra in time and space.
    pub spectrum: Check,
    /// Whether its largest Lyapunov exponent is the solver's.
    pub lyapunov: Check,
}

fn mean(row: Option<&Row>, name: &str) -> f64 {
    row.map_or(f64::NAN, |row| row.metric(name).mean)
}

fn short(value: f64) -> String {
    significant(value, 3)
}

fn unknown(finding: &str) -> Check {
    Check { passed: None, finding: finding.into() }
}

fn forecast(row: &Row, plain: [Option<&Row>; 2]) -> Check {
    let (error, rival) =
        (mean(Some(row), "rmse_std"), mean(plain[0], "rmse_std").min(mean(plain[1], "rmse_std")));
    let [steps, time, capped] =
        ["valid_steps", "valid_time", "valid_capped"].map(|name| row.metric(name).mean);
    let span = format!(
        "Its valid time, until the error is half a deviation, is {}{} steps{}",
        if capped >= 0.1 { "at least " } else { "" },
        short(steps),
        if time.is_nan() { String::new() } else { format!(" ({} Lyapunov times)", short(time)) }
    );
    let passed = (!rival.is_nan()).then_some(error <= SKILL_MARGIN * rival);
    let end = if passed == Some(false) { ", and it does not beat the plain forecasts" } else { "" };
    Check { passed, finding: format!("{span}{end}.") }
}

fn bounded(row: &Row) -> Check {
    let percent = |share: f64| significant(100.0 * share, 2);
    let (passed, finding) = match ["bounded_fraction", "guard_rate"].map(|name| row.metric(name).mean) {
        [share, _] if share.is_nan() => return unknown("No long roll-outs were made."),
        [share, _] if share < 1.0 => {
            (false, format!("{}% of its long roll-outs blow up.", percent(1.0 - share)))
        }
        [_, rate] if rate > 0.0 => {
            (false, format!("The guard has to hold it at {}% of the steps.", percent(rate)))
        }
        _ => (true, "It stays bounded.".into()),
    };
    Check { passed: Some(passed), finding }
}

/// Judges the one of `metrics` that is furthest towards its limit.
fn statistic(
    what: &str,
    (row, truth): (&Row, Option<&Row>),
    metrics: &[&str],
    (allowance, meaningless): (f64, f64),
) -> Check {
    let Some(truth) = truth else { return unknown(&format!("Its {what} awaits the noise floor.")) };
    let measured = metrics.iter().filter(|name| row.has(name));
    let pairs =
        measured.map(|name| (row.metric(name).mean, (FLOORS * truth.metric(name).mean).max(allowance)));
    let share = |(value, limit): &(f64, f64)| if value.is_nan() { f64::INFINITY } else { value / limit };
    match pairs.max_by(|a, b| share(a).total_cmp(&share(b))) {
        None => unknown(&format!("Its {what} was not measured.")),
        Some((value, _)) if value.is_nan() => {
            Check { passed: Some(false), finding: format!("It has no {what}, as it diverges.") }
        }
        Some((value, limit)) if value <= limit && limit >= meaningless => unknown(&format!(
            "There is too little data to judge its {what} (off by {}, noise floor {}).",
            significant(value, 2),
            significant(limit / FLOORS, 2)
        )),
        Some((value, limit)) => Check {
            passed: Some(value <= limit),
            finding: format!(
                "{} {what} is {} (off by {}, limit {}).",
                if row.has_noise() { "With its noise, its" } else { "Its" },
                if value <= limit { "right" } else { "wrong" },
                significant(value, 2),
                significant(limit, 2)
            ),
        },
    }
}

fn lyapunov(row: &Row, truth: Option<&Row>) -> Check {
    let [found, expected] = [Some(row), truth].map(|row| mean(row, "lyapunov_max"));
    match (found.is_nan(), expected.is_nan()) {
        (true, true) => unknown("No Lyapunov exponent is known."),
        (false, true) => {
            unknown(&format!("Its Lyapunov exponent is {}; the true one is not known.", short(found)))
        }
        (true, false) => {
            Check { passed: Some(false), finding: "It has no Lyapunov exponent, as it diverges.".into() }
        }
        (false, false) => {
            let [own, true_error] = [Some(row), truth].map(|row| mean(row, "lyapunov_max_error").max(0.0));
            // A model that wanders between regimes has a large error of its own, which must not excuse it.
            let error = own.min(2.0 * true_error).hypot(true_error);
            let limit = (FLOORS * error).max(EXPONENT_ALLOWANCE * expected.abs());
            let passed = (found - expected).abs() <= limit;
            if passed && limit >= expected.abs() {
                return unknown(&format!(
                    "Its Lyapunov exponent is {}; the true one cannot be told from 0.",
                    short(found)
                ));
            }
            let finding = format!(
                "Its Lyapunov exponent is {} ({} against {} ± {}).",
                if passed { "right" } else { "wrong" },
                short(found),
                short(expected),
                significant(limit, 2)
            );
            Check { passed: Some(passed), finding }
        }
    }
}

impl Verdict {
    /// The error, in deviations, up to which a forecast holds.
    pub const VALID_ERROR: f64 = pfnn_stats::VALID_ERROR;

    /// On `row`, beside the reference rows among `rows`, which are those of its system.
    pub fn of(row: &Row, rows: &[Row]) -> Self {
        let [persistence, climatology, truth] = crate::REFERENCES
            .map(|name| rows.iter().find(|row| row.model == name && row.status == Status::Done));
        let spectra = ["power_spectrum_error", "energy_spectrum_error"];
        Self {
            forecast: forecast(row, [persistence, climatology]),
            bounded: bounded(row),
            distribution: statistic("distribution", (row, truth), &["kld"], KLD),
            spectrum: statistic("spectrum", (row, truth), &spectra, SPECTRUM),
            lyapunov: lyapunov(row, truth),
        }
    }

    /// The checks of the long roll-outs.
    pub fn long_term(&self) -> [&Check; 4] {
        [&self.bounded, &self.distribution, &self.spectrum, &self.lyapunov]
    }

    /// Whether the long-term behaviour is right: no check of it failed. `None` if none failed but the
    /// distribution or the spectrum could not be judged.
    pub fn is_sound(&self) -> Option<bool> {
        let failed = self.long_term().iter().any(|check| check.passed == Some(false));
        if failed { Some(false) } else { self.distribution.passed.and(self.spectrum.passed) }
    }

    /// [`Self::is_sound`] in words.
    pub fn headline(&self) -> &'static str {
        match self.is_sound() {
            Some(true) => "right in the long term",
            Some(false) => "wrong in the long term",
            None => "not judged",
        }
    }

    /// Whether a statistic of this `value` cannot be told from the truth, which has this noise `floor`.
    pub fn is_at_floor(value: f64, floor: f64) -> bool {
        value <= FLOORS * floor
    }

    /// Whether a `kld` and a `spectrum_error`, each given with its noise floor, are within the limits of the
    /// [rules](Self::rules). A limit that is too loose to judge by is cut to the loosest that is not.
    pub fn allows(kld: [f64; 2], spectrum_error: [f64; 2]) -> bool {
        let allows = |[value, floor]: [f64; 2], (allowance, loosest): (f64, f64)| {
            value <= (FLOORS * floor).max(allowance).min(loosest)
        };
        allows(kld, KLD) && allows(spectrum_error, SPECTRUM)
    }

    /// The thresholds, in words.
    pub fn rules() -> [String; 5] {
        [
            format!(
                "A model has skill if its error over the scored steps is at most {SKILL_MARGIN} of those of persistence and climatology."
            ),
            "A model is bounded if every long roll-out stays within 3 times the data's extent, with no help from a guard. For a built-in system that is its largest magnitude; for other data, each variable's range about its middle.".into(),
            format!("Its distribution is right if kld is at most {FLOORS} noise floors, or {}. A limit of {} or more is too loose to judge by.", KLD.0, KLD.1),
            format!(
                "Its spectrum is right if the misplaced share of the power, over frequencies and over wavenumbers, is at most {FLOORS} noise floors, or {}. A limit of {} or more is too loose to judge by.", SPECTRUM.0, SPECTRUM.1
            ),
            format!(
                "Its largest Lyapunov exponent is right within {}% of the solver's, or {FLOORS} standard errors.",
                100.0 * EXPONENT_ALLOWANCE
            ),
        ]
    }
}

impl Check {
    /// A tick, a cross or a question mark.
    pub fn sign(&self) -> char {
        self.passed.map_or('?', |passed| if passed { '✓' } else { '✗' })
    }
}

/// Each finding on a line, and then the conclusion.
impl std::fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        for check in std::iter::once(&self.forecast).chain(self.long_term()) {
            writeln!(formatter, "{} {}", check.sign(), check.finding)?;
        }
        let skill = match self.forecast.passed {
            Some(true) => "has skill, and ",
            Some(false) => "has no skill, and ",
            None => "",
        };
        match self.is_sound() {
            Some(_) => write!(formatter, "Verdict: the model {skill}is {}.", self.headline()),
            None => {
                write!(formatter, "Verdict: the model {skill}cannot be judged in the long term on this data.")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scores;

    #[test]
    fn a_noise_floor_that_would_pass_a_model_at_rest_passes_none() {
        let row = |model: &str, spectrum: f64| {
            let mut scores = Scores::default();
            let metrics = [("bounded_fraction", 1.0), ("kld", 0.01), ("power_spectrum_error", spectrum)];
            metrics.into_iter().for_each(|(name, value)| scores.set(name, value));
            Row::done("data", model, scores)
        };
        let verdict = |error, floor| Verdict::of(&row("model", error), &[row("truth", floor)]).is_sound();
        let found = [verdict(0.2, 0.1), verdict(1.0, 0.1), verdict(1.0, 0.5), verdict(2.0, 0.5)];
        assert_eq!(found, [Some(true), Some(false), None, Some(false)]);
    }
}
