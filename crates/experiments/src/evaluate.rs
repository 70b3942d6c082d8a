use pfnn_baselines::Reference;
use pfnn_core::{Result, Trajectories};
use pfnn_nn::Model;
use pfnn_results::{Results, Row, Subject};
use serde_json::json;

use crate::{Benchmark, Protocol, Registry};

/// What results call a user's own data, in the place of a system.
pub const OWN_DATA: &str = "data";

/// The rows of a named `model`, of persistence and of the noise floor on `data`, and the frames that
/// counted as transient. If one of the registry's solvers made the data, it gives the true exponents.
pub fn evaluate(
    registry: &Registry,
    (name, model): (&str, &dyn Model),
    data: &Trajectories,
    protocol: &Protocol,
) -> Result<(Results, usize)> {
    let benchmark = Benchmark::new(data, registry.solver_of(data)?.as_deref(), model.history(), protocol)?;
    let mut scores = benchmark.score(model)?;
    scores.extend(benchmark.examine(model)?);
    let rows = [
        (name, scores),
        ("persistence", benchmark.score(&Reference::persistence(data))?),
        ("truth", benchmark.floor()?),
    ];
    let mut results = Results::new(rows.map(|(name, scores)| Row::done(OWN_DATA, name, scores)).into());
    results.subjects.insert(OWN_DATA.into(), Subject::new(data.layout(), data.dt));
    results.run.settings = json!({ "evaluation": protocol, "model": model.to_file()?.settings });
    Ok((results, benchmark.transient()))
}
