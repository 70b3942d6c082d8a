//! The studies that are no matrix of systems and models.

use pfnn_core::{Result, settings::Overrides};
use pfnn_nn::Context;
use pfnn_results::Scores;
use serde_json::Value;

/// An experiment that measures all its rows at once, for one seed at a time.
pub(crate) trait Study: Send + Sync {
    /// The group and the name of each row, which take the places of system and model.
    fn rows(&self) -> Vec<(String, String)>;

    /// All that its scores depend on, apart from the seed.
    fn settings(&self) -> Value;

    /// The scores of each row.
    fn run(&self, context: &Context) -> Result<Vec<Scores>>;
}

/// The study that a profile has a table for, if any.
pub(crate) fn configure(
    _transport: Option<&Overrides>,
    _stability: Option<&Overrides>,
) -> Result<Option<Box<dyn Study>>> {
    Ok(None)
}
