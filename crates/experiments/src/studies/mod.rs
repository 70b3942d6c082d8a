//! The studies that are no matrix of systems and models.

mod measured;
mod stability;
mod transport;

use pfnn_core::{Error, Result, settings::Overrides};
use pfnn_nn::Context;
use pfnn_results::Scores;

use crate::Registry;

/// An experiment, or a part of one, that measures all its rows at once, for one seed at a time.
pub(crate) trait Study: Send + Sync {
    /// The group and the name of each row, which take the places of system and model.
    fn rows(&self) -> Vec<(String, String)>;

    /// All that its scores depend on, apart from the seed.
    fn settings(&self) -> Overrides;

    /// Whether it makes use of a GPU when it is given one.
    fn uses_device(&self) -> bool;

    /// Further seeds are not run.
    fn most_seeds(&self) -> usize {
        usize::MAX
    }

    /// The scores of each row.
    fn run(&self, registry: &Registry, context: &Context) -> Result<Vec<Scores>>;
}

/// The parts of the study that a profile has a table for, if any.
pub(crate) fn configure(
    [transport, stability, measured]: [Option<&Overrides>; 3],
    registry: &Registry,
) -> Result<Vec<Box<dyn Study>>> {
    let parts: Vec<Box<dyn Study>> = match (transport, stability, measured) {
        (None, None, None) => return Ok(Vec::new()),
        (Some(table), None, None) => vec![Box::new(transport::TransportStudy::new(table)?)],
        (None, Some(table), None) => vec![Box::new(stability::StabilityStudy::new(table)?)],
        (None, None, Some(table)) => {
            measured::cases(table, registry)?.into_iter().map(|case| Box::new(case) as _).collect()
        }
        _ => {
            return Err(Error::Setting(
                "`transport`, `stability` and `measured` are separate studies; run one at a time".into(),
            ));
        }
    };
    if parts.iter().all(|part| part.rows().is_empty()) {
        Err(Error::Setting("the study has no rows".into()))
    } else {
        Ok(parts)
    }
}
