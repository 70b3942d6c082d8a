use std::fmt;

use pfnn_results::{Results, Verdict};

/// A model's scores. `Display` prints them beside those of persistence and the noise floor, then the verdict
/// and any warnings.
#[derive(Clone, Debug)]
pub struct Evaluation {
    pub(crate) results: Results,
    pub(crate) warnings: Vec<String>,
}

impl Evaluation {
    /// The model's value of a metric such as `rmse_std` or `kld`, if that was measured.
    pub fn metric(&self, name: &str) -> Option<f64> {
        let row = &self.results.rows[0];
        row.has(name).then(|| row.metric(name).mean)
    }

    /// Whether it has skill, and whether its long-term behaviour is right.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.results.rows[0], &self.results.rows)
    }

    /// All rows, with their curves. [`Results::write`] makes a file for `pfnn report`.
    pub fn results(&self) -> &Results {
        &self.results
    }

    /// Why the scores may mislead.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.results.to_text_with_verdict())?;
        self.warnings.iter().try_for_each(|warning| write!(formatter, "\nwarning: {warning}"))
    }
}
