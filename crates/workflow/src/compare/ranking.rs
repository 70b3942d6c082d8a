//! Ranking scored models, and saying which to use.

use std::fmt;

use pfnn_results::{Results, Row, SKILL_MARGIN, Status, Table, Verdict, significant};

use crate::faults::long_term_fault;

/// The outcome of [`Comparing`](crate::Comparing). `Display` prints the ranking and the advice.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The models from best to worst, those that could not be fitted, the linear reference if there is one, and then
    /// the three other references.
    pub results: Results,
    /// The model to use, unless none beats persistence and climatology.
    pub best: Option<String>,
    /// Why.
    pub advice: String,
    horizon: usize,
}

fn is_sound(row: &Row, references: &[Row]) -> bool {
    Verdict::of(row, references).is_sound() == Some(true)
}

fn error(row: &Row) -> f64 {
    Some(row.metric("rmse_std").mean).filter(|error| !error.is_nan()).unwrap_or(f64::INFINITY)
}

/// The rows that models are judged against.
struct Judge<'a> {
    /// Persistence, climatology and the truth.
    references: &'a [Row; 3],
    horizon: usize,
}

fn figure(row: &Row) -> String {
    significant(error(row), 3)
}

impl Judge<'_> {
    fn best_plain_forecast(&self) -> &Row {
        let [persistence, climatology, _] = self.references;
        if error(persistence) < error(climatology) { persistence } else { climatology }
    }

    fn has_skill(&self, row: &Row) -> bool {
        error(row) <= SKILL_MARGIN * error(self.best_plain_forecast())
    }

    /// Lower is better: skill comes first, and then sound long roll-outs.
    fn class(&self, row: &Row) -> u8 {
        if row.status != Status::Done {
            3
        } else if !self.has_skill(row) {
            2
        } else if long_term_fault(row, self.references).is_some() {
            1
        } else {
            0
        }
    }

    fn advise_none(&self) -> String {
        let plain = self.best_plain_forecast();
        format!(
            "No model beats {}, whose error over {} steps is {} deviations, by 5%. The data may be too short, too noisy or too coarsely sampled; a smaller value of option `horizon` may show some skill.",
            plain.model,
            self.horizon,
            figure(plain)
        )
    }

    fn advise(&self, best: &Row, models: &[Row]) -> String {
        const BOUNDED: &str = "it is the most accurate of those whose long roll-outs stay bounded";
        let reason = match long_term_fault(best, self.references) {
            Some(fault) => format!(
                "it is the most accurate. Use it for short forecasts only: its long roll-outs {fault}, and no model with skill has sound ones"
            ),
            None if is_sound(best, self.references) => format!("{BOUNDED} and keep the data's statistics"),
            None => format!("{BOUNDED}; too little is held out to judge their statistics"),
        };
        let [persistence, climatology, _] = self.references;
        let mut advice = format!(
            "Use `{}`. Its error over {} steps is {} deviations, against {} for persistence and {} for climatology, and {reason}.",
            best.model,
            self.horizon,
            figure(best),
            figure(persistence),
            figure(climatology),
        );
        if let Some(sharpest) = models.iter().min_by(|a, b| error(a).total_cmp(&error(b)))
            && error(sharpest) < error(best)
            && let Some(fault) = long_term_fault(sharpest, self.references)
        {
            advice += &format!(
                " For short forecasts alone `{}` is better, at {}, but its long roll-outs {fault}.",
                sharpest.model,
                figure(sharpest)
            );
        }
        advice
    }
}

/// A further sentence, unless the `best` model beats the `linear` one.
fn linear_remark(best: &Row, linear: Option<&Row>) -> String {
    match linear.filter(|linear| error(best) > SKILL_MARGIN * error(linear)) {
        Some(linear) => format!(" A linear model does as well, at {}.", figure(linear)),
        None => String::new(),
    }
}

impl Comparison {
    /// Skill comes first, then sound long roll-outs, then the error.
    pub(super) fn new(
        mut models: Vec<Row>,
        linear: Option<Row>,
        references: [Row; 3],
        horizon: usize,
    ) -> Self {
        let judge = Judge { references: &references, horizon };
        models.sort_by(|a, b| judge.class(a).cmp(&judge.class(b)).then(error(a).total_cmp(&error(b))));
        let best = models.first().filter(|row| judge.has_skill(row));
        let advice = match best {
            Some(best) => judge.advise(best, &models) + &linear_remark(best, linear.as_ref()),
            None => judge.advise_none(),
        };
        let best = best.map(|row| row.model.clone());
        let mut results = Results::new(models.into_iter().chain(linear).chain(references).collect());
        results.run.advice.clone_from(&advice);
        Self { best, results, advice, horizon }
    }

    fn long_roll_outs(&self, row: &Row) -> &'static str {
        if row.is_reference() {
            return "";
        }
        match long_term_fault(row, &self.results.rows) {
            Some(fault) => fault,
            None if is_sound(row, &self.results.rows) => "are sound",
            None => "cannot be judged",
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let error = format!("error over {} steps", self.horizon);
        let mut table =
            Table::new(["model", &error, "valid steps", "crps", "coverage", "kld", "long roll-outs"]);
        for row in self.results.rows.iter().filter(|row| row.status == Status::Done) {
            let entries = ["rmse_std", "valid_steps", "crps", "coverage", "kld"].map(|name| row.entry(name));
            table.push(row.label(), entries.into_iter().chain([self.long_roll_outs(row).into()]));
        }
        writeln!(formatter, "{}\n", table.to_string().trim_end())?;
        for excuse in self.results.rows.iter().filter_map(Row::excuse) {
            writeln!(formatter, "{excuse}")?;
        }
        if self.results.rows.iter().any(Row::knows_equations) {
            writeln!(formatter, "{}", Results::KNOWS_EQUATIONS)?;
        }
        writeln!(formatter, "{}", self.advice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranked(models: &[(&str, f64, f64, f64)]) -> Comparison {
        let row = |&(name, error, bounded, kld): &(&str, f64, f64, f64)| {
            let mut scores = pfnn_results::Scores::default();
            [("rmse_std", error), ("bounded_fraction", bounded), ("kld", kld)]
                .into_iter()
                .for_each(|(name, value)| scores.set(name, value));
            Row::done("data", name, scores)
        };
        let references =
            [("persistence", 0.8, 1.0, 1.0), ("climatology", 1.0, 1.0, 5.0), ("truth", f64::NAN, 1.0, 0.03)];
        Comparison::new(models.iter().map(row).collect(), None, references.each_ref().map(row), 10)
    }

    #[test]
    fn skill_comes_before_soundness_and_soundness_before_the_error() {
        let all = [
            ("idle", 0.9, 1.0, 0.01),
            ("wild", 0.1, 0.5, f64::NAN),
            ("damped", 0.2, 1.0, 0.1),
            ("good", 0.3, 1.0, 0.08),
        ];
        let comparison = ranked(&all);
        assert_eq!(
            Vec::from_iter(comparison.results.rows[..4].iter().map(|row| &*row.model)),
            ["good", "wild", "damped", "idle"]
        );
        assert!(
            comparison.advice.starts_with("Use `good`") && comparison.advice.contains("`wild` is better")
        );
        assert!(ranked(&all[..3]).advice.contains("short forecasts only: its long roll-outs blow up"));
        let hopeless = ranked(&[all[0], ("close", 0.79, 1.0, 0.01)]);
        assert!(hopeless.best.is_none() && hopeless.advice.starts_with("No model beats persistence"));
    }
}
