//! The studies that are no matrix of systems and models.

mod stability;
mod transport;

use pfnn_core::{Error, Result, settings::Overrides};
use pfnn_nn::Context;
use pfnn_results::Scores;
use serde_json::Value;

/// An experiment that measures all its rows at once, for one seed at a time.
pub(crate) trait Study: Send + Sync {
    /// The group and the name of each row, which take the places of system and model.
    fn rows(&self) -> Vec<(String, String)>;

    /// All that its scores depend on, apart from the seed.
    fn settings(&self) -> Value;

    /// Whether it makes use of a GPU when it is given one.
    fn uses_device(&self) -> bool;

    /// The scores of each row.
    fn run(&self, context: &Context) -> Result<Vec<Scores>>;
}

/// The study that a profile has a table for, if any.
pub(crate) fn configure(
    transport: Option<&Overrides>,
    stability: Option<&Overrides>,
) -> Result<Option<Box<dyn Study>>> {
    let study: Box<dyn Study> = match (transport, stability) {
        (None, None) => return Ok(None),
        (Some(table), None) => Box::new(transport::TransportStudy::new(table)?),
        (None, Some(table)) => Box::new(stability::StabilityStudy::new(table)?),
        _ => {
            return Err(Error::Setting(
                "`transport` and `stability` are two studies; run one at a time".into(),
            ));
        }
    };
    if study.rows().is_empty() {
        Err(Error::Setting("the study has no rows".into()))
    } else {
        Ok(Some(study))
    }
}
