//! The reasons for an answer, in plain words.

use pfnn_results::significant;

use super::{Answer, Diagnosis, Kind, Nonlinearity, Pattern, Refit};

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share.max(0.0))
}

pub(super) fn too_short(frames: usize, fewest: usize, shortest_piece: usize) -> String {
    format!(
        "The record is too short. Of its {frames} frames, at least {fewest} must lie in unbroken pieces of {shortest_piece} or more, and chaos usually needs thousands to show."
    )
}

pub(super) fn too_large(values: usize) -> String {
    format!("It needs more than {values} variables, and no model of that size was given.")
}

pub(super) fn nonlinearity(test: &Nonlinearity) -> String {
    format!(
        "{} A nonlinear forecast of held-out frames removes {} of a linear one's error, and at most {} on {} surrogates, which are linear noise with the record's spectrum and values.",
        if test.is_found() { "The record is nonlinear." } else { "No nonlinear structure was found." },
        percent(test.gain),
        percent(test.best_surrogate()),
        test.surrogate_gains.len(),
    )
}

pub(super) fn refits(diagnosis: &Diagnosis, kind: Kind) -> Vec<String> {
    if kind == Kind::Linear {
        let was_nonlinear = diagnosis.nonlinearity.as_ref().is_some_and(Nonlinearity::is_found);
        let sentence =
            "But once noise is allowed for, a linear model foresees the record as well as a nonlinear one.";
        return Vec::from_iter(was_nonlinear.then(|| sentence.into()));
    }
    let all = diagnosis.refits.len();
    let count = |holds: fn(&Refit) -> bool| diagnosis.refits.iter().filter(|refit| holds(refit)).count();
    let positive = count(|refit| refit.is_positive);
    let sound = count(|refit| refit.is_sound);
    let lost = diagnosis.refits.iter().map(|refit| refit.lost).sum::<f64>() / all as f64;
    let mut roll_outs =
        format!("The long roll-outs of {sound} of them have the record's distribution and spectrum");
    roll_outs += &match count(|refit| refit.is_sound_with_noise) - sound {
        0 => ".".into(),
        more => format!(", and those of {more} more do so when noise drives them."),
    };
    if lost > 0.0 {
        roll_outs += &format!(" Without noise, {} of all roll-outs ran away or came to rest.", percent(lost));
    }
    let fitted = "each fitted to another part of the record from another seed,";
    let exponents = match kind {
        Kind::Network => format!("Of {all} networks, {fitted} {positive} have a positive exponent."),
        _ => format!(
            "Of {all} small models, {fitted} {positive} have a positive exponent along the record, and {} along their own orbits.",
            count(|refit| refit.is_chaotic)
        ),
    };
    vec![exponents, roll_outs]
}

const UNSEEN_CHAOS: &str =
    "Chaos of many dimensions, or chaos that is sampled too coarsely, would look the same.";

/// The last reason. The models were of this `kind`, the test saw this `share` of the variance, and the refits
/// may agree that the exponent `is_positive`.
pub(super) fn conclusion(diagnosis: &Diagnosis, kind: Kind, share: f64, is_positive: bool) -> String {
    match (diagnosis.answer, diagnosis.pattern) {
        (Answer::Chaotic, _) => "So nearby states move apart, by a law that explains the record.".into(),
        (_, Some(Pattern::Periodic { period })) => {
            format!("The record looks periodic: apart from noise, it repeats after a time of {}.", significant(period, 4))
        }
        (_, Some(Pattern::QuasiPeriodic)) => {
            "The record looks quasi-periodic: its spectrum has sharp lines, which are not multiples of one frequency.".into()
        }
        (_, Some(Pattern::LinearNoise)) => format!("The record looks like linear noise. {UNSEEN_CHAOS}"),
        (_, Some(Pattern::NonlinearNoise)) => {
            format!("The record looks like a stable nonlinear system that noise keeps moving. {UNSEEN_CHAOS}")
        }
        (_, Some(Pattern::Drifting)) => {
            "The record is drifting: its level wanders or has a trend, so it does not keep to an attractor. If the drift is not what you study, take it out or measure for longer.".into()
        }
        _ if kind == Kind::Linear => format!(
            "But the test saw only {} of the variance, since a frame has so many independent values.",
            percent(share)
        ),
        _ if is_positive && diagnosis.interval[0] > 0.0 => {
            "The exponents suggest chaos, but they belong to models that do not behave like the record. More variables or finer sampling may settle it.".into()
        }
        _ => "The models disagree, or do not behave like the record. A longer or cleaner record may settle it.".into(),
    }
}

impl Diagnosis {
    /// The answer, with what the record looks like if it is not chaotic.
    pub fn headline(&self) -> String {
        match self.pattern {
            Some(pattern) => format!("{} ({})", self.answer, pattern.name()),
            None => self.answer.to_string(),
        }
    }

    /// The [headline](Self::headline), the reasons and the [facts](Self::facts), on lines of their own.
    pub fn to_text(&self, time_unit: Option<&str>) -> String {
        let reasons = self.reasons.iter().map(|reason| format!("- {reason}\n"));
        let mut text = format!("{}\n\n{}\n", self.headline(), String::from_iter(reasons));
        text.extend(self.facts(time_unit).into_iter().map(|(name, fact)| format!("{name:18} {fact}\n")));
        text
    }

    /// Those of its figures that are known, each with its name. Times are said to be in `time_unit`, if that is given.
    pub fn facts(&self, time_unit: Option<&str>) -> Vec<(&'static str, String)> {
        let (one, several) = match (time_unit, self.dt) {
            (_, None) => ("frame", "frames"),
            (Some(unit), _) => (unit.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(unit), unit),
            (None, _) => ("unit of time", "units of time"),
        };
        let short = |figure: f64| significant(figure, 3);
        let [low, high] = self.interval.map(short);
        let doubt = if self.answer == Answer::CannotTell { "; do not rely on it" } else { "" };
        let exponent =
            format!("{} per {one}, probably between {low} and {high}{doubt}", short(self.lyapunov_max));
        let lyapunov_time = if self.answer == Answer::Chaotic { self.lyapunov_max.recip() } else { f64::NAN };
        let dimension = match self.pattern {
            Some(Pattern::QuasiPeriodic) => "2 or more".into(),
            Some(_) => self.dimension.to_string(),
            None => format!("{:.1}", self.dimension),
        };
        let bound = if self.horizon_is_longer { "at least " } else { "" };
        let facts = [
            ("largest exponent", self.lyapunov_max, exponent),
            (
                "Lyapunov time",
                lyapunov_time,
                format!("{} {several}, in which an error grows by the factor e", short(lyapunov_time)),
            ),
            ("dimension", self.dimension, dimension),
            (
                "horizon",
                self.horizon,
                format!("{bound}{} {several}, for which forecasts beat the mean", short(self.horizon)),
            ),
            ("noise", self.noise, format!("{} of the deviation in each measurement", percent(self.noise))),
            (
                "system noise",
                self.system_noise,
                format!(
                    "{} of the deviation in each step, with the models' error",
                    percent(self.system_noise)
                ),
            ),
        ];
        let mut known = Vec::from_iter(
            facts.into_iter().filter(|fact| fact.1.is_finite()).map(|(name, _, text)| (name, text)),
        );
        known.extend((self.spacing > 1).then(|| ("step", format!("the mean of {} frames", self.spacing))));
        known
    }
}
