//! The studies that are no matrix of systems and models.

mod diagnosis;
mod measured;
mod simulated;
mod stability;
mod tipping;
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

/// The tables of a profile that make it one of these studies.
pub(crate) type Tables<'a> = [(&'static str, &'a Option<Overrides>); 5];

fn boxed(parts: Vec<impl Study + 'static>) -> Vec<Box<dyn Study>> {
    parts.into_iter().map(|part| Box::new(part) as _).collect()
}

/// The parts of the study that a profile has a table for, if any.
pub(crate) fn configure(tables: Tables, registry: &Registry) -> Result<Vec<Box<dyn Study>>> {
    let given = Vec::from_iter(tables.into_iter().filter_map(|(name, table)| Some((name, table.as_ref()?))));
    let parts = match given[..] {
        [] => return Ok(Vec::new()),
        [("transport", table)] => boxed(vec![transport::TransportStudy::new(table)?]),
        [("stability", table)] => boxed(vec![stability::StabilityStudy::new(table)?]),
        [("measured", table)] => boxed(measured::cases(table, registry)?),
        [("diagnosis", table)] => boxed(diagnosis::records(table, registry)?),
        [("tipping", table)] => boxed(tipping::rows(table, registry)?),
        _ => {
            let names = Vec::from_iter(given.iter().map(|(name, _)| format!("`{name}`"))).join(" and ");
            return Err(Error::Setting(format!("{names} are separate studies; run one at a time")));
        }
    };
    if parts.iter().all(|part| part.rows().is_empty()) {
        Err(Error::Setting("the study has no rows".into()))
    } else {
        Ok(parts)
    }
}
