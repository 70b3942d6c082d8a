//! What a trained model has beyond its dynamics.

use pfnn_core::Result;
use pfnn_io::Array;
use pfnn_nn::{History, Model};
use pfnn_results::Scores;

use super::Benchmark;

impl Benchmark {
    /// What only a trained model has: its size, its operators, and the ensemble that its contraction draws in.
    pub fn examine(&self, model: &dyn Model) -> Result<Scores> {
        let mut scores = Scores::default();
        scores.set("parameters", model.parameter_count() as f64);
        let settings = model.to_file()?.settings;
        let number = |name: &str| settings.get(name)?.as_f64();
        scores.metrics.extend(number("noise").map(|noise| ("noise".into(), noise)));
        if number("jacobian_weight").is_some_and(|weight| weight > 0.0) {
            scores.set("knows_equations", 1.0);
        }
        for (name, eigenvalues) in model.operator_eigenvalues()? {
            scores.draw(&format!("eigenvalues_{name}"), Array::from_rows(&eigenvalues));
        }
        if let Some(steps) = model.relaxation_steps() {
            scores.set("relaxation_steps", steps as f64);
            let span = (3 * steps.max(self.transient), self.scales.divergence_limit());
            self.ensemble.contraction(model, &self.initial, span, &mut scores)?;
        }
        Ok(scores)
    }
}

/// The samples and the loss curve of a training.
pub(crate) fn training_scores(history: &History) -> Scores {
    let (mut scores, losses) =
        (Scores::default(), history.training_loss.iter().zip(&history.validation_loss));
    let rows = history
        .steps
        .iter()
        .zip(losses)
        .map(|(&step, (&train, &validation))| [step as f64, train, validation]);
    scores.draw("loss", Array::from_rows(&rows.collect::<Vec<_>>()));
    scores.set("train_samples", history.samples as f64);
    scores
}
