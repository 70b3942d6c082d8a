use pfnn_baselines::Reference;
use pfnn_core::{Dynamics, Result, Trajectories};

use crate::{Benchmark, Protocol, Registry, Results, Row};

/// The rows of a named `model`, of persistence and of the noise floor on `data`, and the frames that
/// counted as transient. If one of the registry's solvers made the data, it gives the true exponents.
pub fn evaluate(
    registry: &Registry,
    (name, model): (&str, &dyn Dynamics),
    data: &Trajectories,
    protocol: &Protocol,
) -> Result<(Results, usize)> {
    let origin = data.provenance.as_ref().filter(|origin| registry.has_system(&origin.system));
    let solver = origin.map(|origin| registry.system(&origin.system, &origin.parameters)).transpose()?;
    let solver = solver.as_ref().map(|built| &*built.system).filter(|solver| solver.dt() == data.dt);
    let benchmark = Benchmark::new(data, solver, model.history(), protocol)?;
    let rows = [
        (name, benchmark.score(model)?),
        ("persistence", benchmark.score(&Reference::persistence(data))?),
        ("truth", benchmark.floor()?),
    ];
    Ok((
        Results { rows: rows.map(|(name, scores)| Row::done("data", name, scores)).into() },
        benchmark.transient(),
    ))
}
