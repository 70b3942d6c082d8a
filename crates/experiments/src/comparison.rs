//! Ranking scored models, and saying which to use.

use std::fmt;

use pfnn_results::{Results, Row, SKILL_MARGIN, Status, Table, Verdict, significant};

/// The outcome of [`Comparing`](crate::Comparing). `Display` prints the ranking and the advice.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The models from best to worst, those that could not be fitted, and then the three references.
    pub results: Results,
    /// The model to use, unless none beats persistence and climatology.
    pub best: Option<String>,
    /// Why.
    pub advice: String,
    horizon: usize,
}

/// What is wrong with the long roll-outs of `row`, if anything.
fn long_term_fault(row: &Row, references: &[Row]) -> Option<&'static str> {
    let verdict = Verdict::of(row, references);
    let unbounded = if row.metric("bounded_fraction").mean < 1.0 { "blow up" } else { "need the guard" };
    let faults = [
        unbounded,
        "have the wrong distribution",
        "have the wrong spectrum",
        "have the wrong Lyapunov exponent",
    ];
    verdict
        .long_term()
        .into_iter()
        .zip(faults)
        .find_map(|(check, fault)| (check.passed == Some(false)).then_some(fault))
}

fn is_sound(row: &Row, references: &[Row]) -> bool {
    Verdict::of(row, references).is_sound() == Some(true)
}

fn error(row: &Row) -> f64 {
    Some(row.metric("rmse_std").mean).filter(|error| !error.is_nan()).unwrap_or(f64::INFINITY)
}

impl Comparison {
    /// Skill comes first, then sound long roll-outs, then the error.
    pub(crate) fn new(mut models: Vec<Row>, references: [Row; 3], horizon: usize) -> Self {
        let plain =
            if error(&references[0]) < error(&references[1]) { &references[0] } else { &references[1] };
        let has_skill = |row: &Row| error(row) <= SKILL_MARGIN * error(plain);
        let fault = |row: &Row| long_term_fault(row, &references);
        let class =
            |row: &Row| (row.status != Status::Done, !has_skill(row), has_skill(row) && fault(row).is_some());
        models.sort_by(|a, b| class(a).cmp(&class(b)).then(error(a).total_cmp(&error(b))));

        let figure = |row: &Row| significant(error(row), 3);
        let best = models.first().filter(|row| has_skill(row));
        let mut advice = match best {
            None => format!(
                "No model beats {}, whose error over {horizon} steps is {} deviations, by 5%. The data may be too short, too noisy or too coarsely sampled; a shorter --horizon may show some skill.",
                plain.model,
                figure(plain)
            ),
            Some(row) => format!(
                "Use `{}`. Its error over {horizon} steps is {} deviations, against {} for persistence and {} for climatology, and {}.",
                row.model,
                figure(row),
                figure(&references[0]),
                figure(&references[1]),
                fault(row).map_or(format!("it is the most accurate of those whose long roll-outs stay bounded{}", if is_sound(row, &references) { " and keep the data's statistics" } else { "; too little is held out to judge their statistics" }), |fault| {
                    format!("it is the most accurate. Use it for short forecasts only: its long roll-outs {fault}, and no model with skill has sound ones")
                })
            ),
        };
        let sharpest = models.iter().min_by(|a, b| error(a).total_cmp(&error(b)));
        if let Some((row, fault)) = sharpest
            .filter(|&row| best.is_some_and(|best| error(row) < error(best)))
            .and_then(|row| Some((row, fault(row)?)))
        {
            advice += &format!(
                " For short forecasts alone `{}` is better, at {}, but its long roll-outs {fault}.",
                row.model,
                figure(row)
            );
        }
        let best = best.map(|row| row.model.clone());
        let mut results = Results::new(models.into_iter().chain(references).collect());
        results.run.advice.clone_from(&advice);
        Self { best, results, advice, horizon }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let error = format!("error over {} steps", self.horizon);
        let mut table = Table::new(["model", &error, "valid steps", "kld", "long roll-outs"]);
        for row in self.results.rows.iter().filter(|row| row.status == Status::Done) {
            let verdict = if !row.is_reference() {
                long_term_fault(row, &self.results.rows).unwrap_or(if is_sound(row, &self.results.rows) {
                    "are sound"
                } else {
                    "cannot be judged"
                })
            } else {
                ""
            };
            table.push(
                row.label(),
                ["rmse_std", "valid_steps", "kld"]
                    .map(|name| row.entry(name))
                    .into_iter()
                    .chain([verdict.into()]),
            );
        }
        writeln!(formatter, "{}\n", table.to_string().trim_end())?;
        self.results
            .rows
            .iter()
            .filter_map(Row::excuse)
            .try_for_each(|excuse| writeln!(formatter, "{excuse}"))?;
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
        Comparison::new(models.iter().map(row).collect(), references.each_ref().map(row), 10)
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
