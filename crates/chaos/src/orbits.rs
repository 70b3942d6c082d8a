//! Exponents of orbits of which some may run away.

use pfnn_core::{Dynamics, Error, Result, Seed, States};
use pfnn_stats::{Lyapunov, Spectrum};

/// An exponent is positive if offsets grow by more than e to this power along an orbit. Those on a cycle or a torus
/// change too, but only by as much as the orbit's speed varies.
pub(crate) const LEAST_GROWTH: f64 = 5.0;

/// Those members of `states` that are `kept`; `None` if none is.
pub(crate) fn members(states: &States, kept: &[bool]) -> Option<States> {
    let mut chosen = states.clone();
    let members = states.values.chunks_exact(states.state_len()).zip(kept);
    chosen.values = members.filter(|(_, kept)| **kept).flat_map(|(state, _)| state).copied().collect();
    (!chosen.values.is_empty()).then_some(chosen)
}

/// The `count` largest exponents over so many `steps`, of which the first fifth only aligns the offsets. `None` if
/// an orbit runs away, or if no exponent can be resolved.
pub(crate) fn spectrum(
    dynamics: &dyn Dynamics,
    starts: &States,
    count: usize,
    steps: usize,
    seed: Seed,
) -> Result<Option<Spectrum>> {
    let search = Lyapunov { count, transient: steps / 5, steps: steps - steps / 5, ..Lyapunov::default() };
    match search.measure(dynamics, starts, seed) {
        Err(Error::Diverged(_)) => Ok(None),
        other => other.map(Some),
    }
}
