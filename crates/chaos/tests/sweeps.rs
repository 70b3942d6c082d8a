//! Sweeps of solvers, against what is known of their systems.

use pfnn_chaos::{Behaviour, Sweep, Sweeping};
use pfnn_core::{Cancel, Dynamics, Result, Seed, System};
use pfnn_systems::{Lorenz63, Rossler};

fn swept<S: System + 'static>(request: Sweeping, build: impl Fn(f64) -> Result<S> + Sync) -> Sweep {
    let starts = build(request.from).unwrap().initial_states(32, Seed(0)).unwrap();
    let family = |value| Ok(Box::new(build(value)?) as Box<dyn Dynamics>);
    request.run(&family, &starts, &Cancel::default(), &|_| {}).unwrap()
}

#[test]
fn rosslers_period_doubles_into_chaos_and_back() {
    // The doublings are at c = 2.83, 3.84 and 4.12.
    let sweep = swept(Sweeping::new(2.5, 4.5, 5), |c| Rossler { c, dt: 0.25, ..Rossler::default() }.build());
    let points = &sweep.forward.points;
    let periods = Vec::from_iter(points.iter().map(|point| point.period));
    assert_eq!(periods, [Some(1), Some(2), Some(2), Some(4), None]);
    assert!(points[..4].iter().all(|point| point.lyapunov_max.abs() < 0.005));
    assert_eq!(points[4].behaviour, Behaviour::Chaotic);
    let places = Vec::from_iter(sweep.forward.changes.iter().map(|change| change.between));
    assert_eq!(places, [[2.5, 3.0], [3.5, 4.0], [4.0, 4.5]]);
    assert!(sweep.hysteresis.is_empty() && !sweep.is_map);
}

#[test]
fn lorenzs_attractor_ends_in_a_crisis_and_the_way_back_stays_at_rest() {
    let sweep = swept(Sweeping::new(26.2, 22.2, 9), |rho| Lorenz63 { rho, ..Lorenz63::default() }.build());
    let [crisis] = &sweep.forward.changes[..] else { panic!("{:?}", sweep.forward.changes) };
    // Just below 24.06, orbits stay for longer than any sweep watches them.
    assert!(crisis.is_crisis && (23.7..24.06).contains(&crisis.between[1]), "{crisis:?}");

    // The fixed points have z = ρ - 1, and are stable up to ρ = 24.74.
    let last = &sweep.forward.points[8];
    assert_eq!(last.behaviour, Behaviour::AtRest);
    assert!((last.means[2] - 21.2).abs() < 0.01 && last.lyapunov_max < 0.0 && last.escaped > 0.5);
    let is_within = |[first, last]: &[f64; 2]| *first >= 24.2 && 24.2 >= *last;
    assert!(sweep.hysteresis.iter().any(is_within), "{:?}", sweep.hysteresis);
}

#[test]
fn an_empty_range_and_a_single_point_are_refused() {
    for request in [Sweeping::new(1.0, 1.0, 5), Sweeping::new(0.0, f64::NAN, 5), Sweeping::new(0.0, 1.0, 1)] {
        assert!(request.check().is_err());
    }
}
