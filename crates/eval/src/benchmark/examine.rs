//! What a trained model has beyond its dynamics.

use pfnn_core::{Provenance, Result};
use pfnn_io::Array;
use pfnn_learn::{Abilities, Ability, History, Model};
use pfnn_results::Scores;

use super::Benchmark;

impl Benchmark {
    /// What only a trained model has: its size, its operators, and the ensemble that its contraction draws in.
    pub fn examine(&self, model: &dyn Model) -> Result<Scores> {
        let mut scores = Scores::default();
        scores.set("parameters", model.parameter_count() as f64);
        let settings = model.to_file()?.settings;
        let abilities = Abilities::resolve(model.abilities(), &settings);
        if let Some(noise) = abilities.any_noise().and_then(|noise| abilities.number(noise, &settings)) {
            scores.set("noise", noise);
        }
        let is_built_in = model.info().provenance.as_ref().is_some_and(Provenance::is_built_in);
        if abilities.knows_equations(&settings) || (is_built_in && abilities.has(Ability::Terms)) {
            scores.set("knows_equations", 1.0);
        }
        for (name, eigenvalues) in model.operator_eigenvalues()? {
            scores.draw(&format!("eigenvalues_{name}"), Array::from_rows(&eigenvalues));
        }
        if let Some(steps) = model.relaxation_steps() {
            scores.set("relaxation_steps", steps as f64);
            let followed = 3 * steps.max(self.transient);
            let bounds = &self.scales.divergence_bounds();
            self.ensemble.contraction(
                &self.cancel.watching(model),
                &self.initial,
                followed,
                bounds,
                &mut scores,
            )?;
        }
        Ok(scores)
    }
}

/// The samples and the loss curve of a training.
pub fn training_scores(history: &History) -> Scores {
    let mut scores = Scores::default();
    let losses = history.training_loss.iter().zip(&history.validation_loss);
    let rows = history
        .steps
        .iter()
        .zip(losses)
        .map(|(&step, (&train, &validation))| [step as f64, train, validation]);
    scores.draw("loss", Array::from_rows(&rows.collect::<Vec<_>>()));
    scores.set("train_samples", history.samples as f64);
    scores
}
