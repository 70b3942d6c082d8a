//! The verdict passes the true solver, and fails models that are wrong in known ways.

use pfnn_baselines::Reference;
use pfnn_core::{Dynamics, Layout, Result, Seed, States, System, simulate};
use pfnn_experiments::{Benchmark, Protocol};
use pfnn_results::{Row, Verdict};
use pfnn_systems::{Lanes, Lorenz63, Lorenz96, Ode, Timing};

/// A solver whose states are multiplied by a factor after every step.
struct Scaled<'a>(&'a dyn System, f64);

impl Dynamics for Scaled<'_> {
    fn layout(&self) -> &Layout {
        self.0.layout()
    }

    fn dt(&self) -> Option<f64> {
        self.0.dt()
    }

    fn state_len(&self) -> usize {
        self.0.state_len()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        self.0.lift(history)
    }

    fn advance(&self, states: &mut States, steps: usize, mut frames: Option<&mut [f64]>) -> Result<()> {
        let len = self.state_len();
        for step in 0..steps {
            self.0.advance(states, 1, None)?;
            states.values.iter_mut().for_each(|value| *value *= self.1);
            let members = frames.iter_mut().flat_map(|frames| frames.chunks_mut(steps * len));
            members
                .zip(states.values.chunks(len))
                .for_each(|(to, state)| to[step * len..][..len].copy_from_slice(state));
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        self.0.observe(states)
    }
}

/// For each model: whether it is sound, and its checks of boundedness, distribution, spectrum and exponent.
fn judge<const N: usize>(solver: &dyn System, models: [&dyn Dynamics; N]) -> [(bool, [bool; 4]); N] {
    let test = simulate(solver, solver.initial_states(40, Seed(0)).unwrap(), 1200).unwrap();
    let protocol = Protocol {
        transient: Some(200),
        rollouts: 20,
        lead: 100,
        spectrum_count: 0,
        ..Protocol::for_layout(solver.layout())
    };
    let benchmark = Benchmark::new(&test, Some(solver), 1, &protocol).unwrap();
    let references = [
        Row::done("system", "persistence", benchmark.score(&Reference::persistence(&test)).unwrap()),
        Row::done("system", "truth", benchmark.floor().unwrap()),
    ];
    models.map(|model| {
        let verdict =
            Verdict::of(&Row::done("system", "model", benchmark.score(model).unwrap()), &references);
        (verdict.is_sound().unwrap(), verdict.long_term().map(|check| check.passed.unwrap()))
    })
}

const SOUND: (bool, [bool; 4]) = (true, [true; 4]);
const BOUNDED_BUT_WRONG: (bool, [bool; 4]) = (false, [true, false, false, false]);
const BLOWN_UP: (bool, [bool; 4]) = (false, [false; 4]);

#[test]
fn on_lorenz_63() {
    let solver = Lorenz63::default().build().unwrap();
    let oscillator = |x: &[Lanes], rate: &mut [Lanes]| {
        (rate[0], rate[1], rate[2]) = (8.0 * (x[2] - 23.5), 8.0 * (x[2] - 23.5), -8.0 * x[0]);
    };
    let periodic = Ode::new(solver.layout().clone(), Timing::new(0.01, 0.05).unwrap(), oscillator).unwrap();
    let found = judge(&solver, [&solver, &Scaled(&solver, 0.9), &periodic, &Scaled(&solver, 2.0)]);
    assert_eq!(found, [SOUND, BOUNDED_BUT_WRONG, BOUNDED_BUT_WRONG, BLOWN_UP]);
}

#[test]
fn on_a_ring() {
    let ring = |forcing| Lorenz96 { size: 10, forcing, ..Lorenz96::default() }.build().unwrap();
    // At a forcing of 2 the ring carries a periodic wave.
    let (solver, periodic) = (ring(8.0), ring(2.0));
    let found = judge(&solver, [&solver, &Scaled(&solver, 0.9), &periodic, &Scaled(&solver, 1.5)]);
    assert_eq!(found, [SOUND, BOUNDED_BUT_WRONG, BOUNDED_BUT_WRONG, BLOWN_UP]);
}
