//! No score, limit or verdict depends on a variable's unit or its zero.

use pfnn_core::{Axis, Dynamics, Layout, Result, Seed, States, System, Trajectories, simulate};
use pfnn_eval::{Benchmark, Protocol, calibrate};
use pfnn_learn::Reference;
use pfnn_results::{Row, Scores, Verdict};
use pfnn_systems::{Lorenz63, Lorenz96};

/// A solver whose frames are in other units, and whose state is multiplied by `gain` at each step.
struct Converted<'a> {
    solver: &'a dyn System,
    gain: f64,
    layout: Layout,
    /// Each variable's factor and offset.
    units: &'a [(f64, f64)],
}

impl Converted<'_> {
    fn convert(&self, frames: &mut [f64]) {
        for (value, (factor, offset)) in frames.iter_mut().zip(self.units.iter().cycle()) {
            *value = factor * *value + offset;
        }
    }
}

impl Dynamics for Converted<'_> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn dt(&self) -> Option<f64> {
        self.solver.dt()
    }

    fn state_len(&self) -> usize {
        self.solver.state_len()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        let pairs = history.iter().zip(self.units.iter().cycle());
        // Rounded, or chaos would blow the conversion's own rounding up.
        let own =
            pairs.map(|(value, (factor, offset))| ((value - offset) / factor * 1024.0).round() / 1024.0);
        self.solver.lift(&own.collect::<Vec<_>>())
    }

    fn advance(&self, states: &mut States, steps: usize, mut frames: Option<&mut [f64]>) -> Result<()> {
        let len = self.state_len();
        for step in 0..steps {
            self.solver.advance(states, 1, None)?;
            states.values.iter_mut().for_each(|value| *value *= self.gain);
            let current = self.observe(states)?;
            let members = frames.iter_mut().flat_map(|frames| frames.chunks_exact_mut(steps * len));
            for (member, frame) in members.zip(current.chunks_exact(len)) {
                member[step * len..][..len].copy_from_slice(frame);
            }
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        let mut frames = self.solver.observe(states)?;
        self.convert(&mut frames);
        Ok(frames)
    }
}

/// The rows of a good model, a damped one and one that blows up, and then the references.
fn rows(solver: &dyn System, layout: &Layout, units: &[(f64, f64)]) -> Vec<Row> {
    let model = |gain| Converted { solver, gain, layout: layout.clone(), units };
    let data = simulate(solver, solver.initial_states(4, Seed(0)).unwrap(), 700).unwrap();
    let mut series = data.select(|_, len| 200..len).into_series();
    series.iter_mut().for_each(|values| model(1.0).convert(values));
    let data = Trajectories::new(layout.clone(), series, solver.dt()).unwrap();
    let protocol = Protocol {
        starts: 20,
        lead: 100,
        rollouts: 4,
        rollout_steps: 300,
        endurance_steps: 500,
        lyapunov_steps: 200,
        spectrum_steps: 200,
        ..Protocol::for_layout(layout)
    };
    let benchmark = Benchmark::new(&data, None, 1, &protocol).unwrap();
    let with_horizon = |gain| {
        let mut scores = benchmark.score(&model(gain)).unwrap();
        scores.set("horizon", calibrate(&model(gain), &data, &data, Seed(0)).unwrap().horizon as f64);
        scores
    };
    // The reference forecasts have no dynamics for an exponent to measure, but only rounding.
    let plain = |reference: Reference| {
        let mut scores: Scores = benchmark.score(&reference).unwrap();
        scores.metrics.retain(|name, _| !name.starts_with("lyapunov") && name != "kaplan_yorke");
        scores
    };
    let all = [
        ("good", with_horizon(1.0)),
        ("damped", with_horizon(0.8)),
        ("wild", with_horizon(2.5)),
        ("persistence", plain(Reference::persistence(&data))),
        ("climatology", plain(Reference::climatology(&data))),
        ("truth", benchmark.floor().unwrap()),
    ];
    all.map(|(name, scores)| Row::done("data", name, scores)).into()
}

#[test]
fn scores_and_verdicts_are_the_same_in_any_units() {
    let lorenz = Lorenz63::default().build().unwrap();
    let ring = Lorenz96 { size: 8, ..Lorenz96::default() }.build().unwrap();
    let two_on_a_ring = Layout::unnamed(vec![Axis::new(4, true)], 2);
    let cases: [(&dyn System, &Layout); 2] = [(&lorenz, lorenz.layout()), (&ring, &two_on_a_ring)];
    let mut random = Seed(14).random();
    for (solver, layout) in cases {
        let usual = rows(solver, layout, &vec![(1.0, 0.0); layout.channels()]);
        assert!(usual[1].metric("kld").mean > 1.0 && usual[2].metric("bounded_fraction").mean < 1.0);
        for _ in 0..4 {
            let mut unit = || {
                let factor = 10f64.powf(random.uniform(-14.0, 14.0));
                (factor, factor * random.normal() * 10f64.powf(random.uniform(0.0, 6.0)))
            };
            let units = Vec::from_iter((0..layout.channels()).map(|_| unit()));
            let converted = rows(solver, layout, &units);
            for (row, expected) in converted.iter().zip(&usual) {
                for (name, &expected) in &expected.seeds[0].metrics {
                    let found = row.metric(name).mean;
                    let is_close = (found - expected).abs() <= 1e-4 * expected.abs() + 1e-6;
                    let is_same = found.to_string() == expected.to_string();
                    assert!(
                        is_close || is_same,
                        "{} {name} in {units:?}: {found}, not {expected}",
                        row.model
                    );
                }
                let passes = |verdict: Verdict| {
                    (verdict.forecast.passed, verdict.long_term().map(|check| check.passed))
                };
                assert_eq!(passes(Verdict::of(row, &converted)), passes(Verdict::of(expected, &usual)));
            }
        }
    }
}
