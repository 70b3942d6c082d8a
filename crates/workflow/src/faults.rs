//! What is wrong with a model's long roll-outs, in a few words.

use pfnn_core::{Result, Trajectories};
use pfnn_eval::{Benchmark, Protocol};
use pfnn_nn::Context;
use pfnn_results::{Row, Verdict};

use crate::{OWN_DATA, Trained, scoring::Entrant};

/// What is wrong with the long roll-outs of `row`, if anything.
pub(crate) fn long_term_fault(row: &Row, references: &[Row]) -> Option<&'static str> {
    let verdict = Verdict::of(row, references);
    let unbounded = if row.metric("bounded_fraction").mean < 1.0 { "blow up" } else { "need the guard" };
    let faults = [
        unbounded,
        "have the wrong distribution",
        "have the wrong spectrum",
        "have the wrong Lyapunov exponent",
    ];
    verdict
        .long_term()
        .into_iter()
        .zip(faults)
        .find_map(|(check, fault)| (check.passed == Some(false)).then_some(fault))
}

/// What is wrong with the long roll-outs of `trained`, judged by settled `data` that it has not seen, if anything.
pub(crate) fn long_term_fault_of(
    trained: &Trained,
    data: &Trajectories,
    context: &Context,
) -> Result<Option<&'static str>> {
    let protocol =
        Protocol { transient: Some(0), ..Protocol::for_layout(data.layout()).brief(data.layout()) };
    let entrant = Entrant::new(trained, data);
    let benchmark = Benchmark::cancellable(data, None, entrant.history(), &protocol, context.cancel())?;
    let row =
        Row::done(OWN_DATA, &trained.file.model, entrant.score(&benchmark, None, entrant.finds_noise()?)?);
    Ok(long_term_fault(&row, &[Row::done(OWN_DATA, "truth", benchmark.floor()?)]))
}
