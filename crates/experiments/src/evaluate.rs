use pfnn_baselines::Reference;
use pfnn_core::{Blocks, Result, Trajectories};
use pfnn_nn::Model;
use pfnn_results::{Results, Row, Subject};
use serde_json::json;

use crate::{Benchmark, Protocol, Registry, Stream, conform::laid_out, stream::Dealt};

/// What results call a user's own data, in the place of a system.
pub const OWN_DATA: &str = "data";

/// Blocks as they suit `model`, like the `first`.
struct Conformed<'a> {
    blocks: Dealt<'a>,
    model: &'a dyn Model,
    first: &'a Trajectories,
}

impl Blocks for Conformed<'_> {
    fn count(&self) -> usize {
        self.blocks.count()
    }

    fn read(&self, index: usize) -> Result<Trajectories> {
        laid_out(self.model, self.first.layout().clone(), self.blocks.read(index)?)
    }
}

/// The rows of a named `model`, of persistence and of the noise floor on `data`, and the frames that
/// counted as transient. If one of the registry's solvers made the data, it gives the true exponents.
///
/// If `data` is the first block of a `stream`, forecasts start in every block, and the rest is found from this one.
pub fn evaluate(
    registry: &Registry,
    (name, model): (&str, &dyn Model),
    (data, stream): (&Trajectories, Option<&Stream>),
    protocol: &Protocol,
) -> Result<(Results, usize)> {
    let (cut, skipped) = (stream.filter(|stream| stream.is_cut()), protocol.transient.unwrap_or(0));
    let blocks = stream.map(|stream| Conformed {
        blocks: stream.whole().skipping(cut.map_or(0, |_| skipped)),
        model,
        first: data,
    });
    // Pieces from the middle of a trajectory have no transient, and no initial states.
    let settled = blocks.as_ref().filter(|_| cut.is_some()).map(|blocks| blocks.read(0)).transpose()?;
    let (data, own) = (
        settled.as_ref().unwrap_or(data),
        Protocol { transient: cut.map(|_| 0).or(protocol.transient), ..*protocol },
    );
    let benchmark = Benchmark::new(data, registry.solver_of(data)?.as_deref(), model.history(), &own)?;
    let mut scores = benchmark.score(model)?;
    scores.extend(benchmark.examine(model)?);
    let persistence = Reference::persistence(data);
    let mut rows =
        [(name, scores), ("persistence", benchmark.score(&persistence)?), ("truth", benchmark.floor()?)];
    if let Some(blocks) = &blocks {
        let everywhere = benchmark.forecast_over(blocks, &[model, &persistence])?;
        rows.iter_mut().zip(everywhere).for_each(|((_, scores), found)| scores.extend(found));
    }
    for (_, scores) in rows.iter_mut().filter(|_| cut.is_some()) {
        scores.metrics.retain(|name, _| !name.starts_with("cold_"));
        scores.curves.retain(|name, _| !name.starts_with("cold_"));
    }
    let mut results = Results::new(rows.map(|(name, scores)| Row::done(OWN_DATA, name, scores)).into());
    results.subjects.insert(OWN_DATA.into(), Subject::new(data.layout(), data.dt));
    results.run.settings = json!({ "evaluation": protocol, "model": model.to_file()?.settings });
    Ok((results, benchmark.transient()))
}
