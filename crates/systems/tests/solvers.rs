//! The solvers against independent programs and against mathematics.

use std::f64::consts::TAU;

use pfnn_core::{Dynamics, Layout, Outcome, Seed, System, Trajectories, roll_out, simulate};
use pfnn_systems::{
    Complex, Etdrk4, Kolmogorov, KuramotoSivashinsky, Lanes, Lorenz63, Lorenz96, Ode, Pde, Timing,
    VectorField,
};

fn oracle(name: &str) -> Vec<f64> {
    let bytes = std::fs::read(format!("{}/tests/oracles/{name}.npy", env!("CARGO_MANIFEST_DIR"))).unwrap();
    npyz::NpyFile::new(&bytes[..]).unwrap().into_vec().unwrap()
}

fn relative_error(actual: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let error: f64 = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (error / expected.iter().map(|b| b * b).sum::<f64>()).sqrt()
}

fn run(system: &dyn System, initial: &[f64], frames: usize) -> Vec<f64> {
    simulate(system, system.start_from(initial).unwrap(), frames).unwrap().series().concat()
}

fn attractor(system: &dyn System, count: usize, skip: usize, frames: usize) -> Trajectories {
    let mut states = system.initial_states(count, Seed(1)).unwrap();
    system.advance(&mut states, skip, None).unwrap();
    simulate(system, states, frames).unwrap()
}

#[test]
fn solvers_match_scipy_and_exponax() {
    let cases: [(&str, &dyn System); 4] = [
        ("lorenz63", &Lorenz63::default().build().unwrap()),
        ("lorenz96-40", &Lorenz96::default().build().unwrap()),
        ("ks", &KuramotoSivashinsky::default().build().unwrap()),
        ("kolmogorov", &Kolmogorov::default().build().unwrap()),
    ];
    for (name, system) in cases {
        let expected = oracle(&format!("{name}-expected"));
        let frames = expected.len() / system.layout().frame_len();
        let error = relative_error(&run(system, &oracle(&format!("{name}-initial")), frames), &expected);
        assert!(error < 1e-4, "{name}: {error}");
    }
}

fn assert_fourth_order<S: System>(name: &str, h: f64, build: impl Fn(f64) -> S) {
    let initial = oracle(&format!("{name}-initial"));
    let [coarse, fine, exact] = [h, h / 2.0, h / 16.0].map(|h| run(&build(h), &initial, 2));
    let order = (relative_error(&coarse, &exact) / relative_error(&fine, &exact)).log2();
    assert!((3.6..4.5).contains(&order), "{name}: order {order}");
}

#[test]
fn every_solver_converges_at_fourth_order() {
    assert_fourth_order("lorenz63", 0.002, |h| {
        Lorenz63 { h, dt: 0.5, ..Default::default() }.build().unwrap()
    });
    assert_fourth_order("lorenz96-40", 0.01, |h| {
        Lorenz96 { h, dt: 0.5, ..Default::default() }.build().unwrap()
    });
    assert_fourth_order("ks", 0.01, |h| {
        KuramotoSivashinsky { h, dt: 2.0, ..Default::default() }.build().unwrap()
    });
    assert_fourth_order("kolmogorov", 0.02, |h| {
        Kolmogorov { h, dt: 0.4, ..Default::default() }.build().unwrap()
    });
}

#[test]
fn attractors_have_their_known_moments() {
    let (mean, deviation) = attractor(&Lorenz96::default().build().unwrap(), 16, 100, 2000).moments();
    assert!((mean[0] - 2.34).abs() < 0.02 && (deviation[0] - 3.64).abs() < 0.02, "{mean:?} {deviation:?}");
    let (mean, deviation) =
        attractor(&KuramotoSivashinsky::default().build().unwrap(), 8, 1000, 4000).moments();
    assert!(mean[0].abs() < 1e-3 && (deviation[0] - 1.32).abs() < 0.02, "{mean:?} {deviation:?}");
}

#[test]
fn laminar_kolmogorov_flow_is_steady_and_turbulence_dissipates_less() {
    let flow = Kolmogorov::default().build().unwrap();
    let laminar: Vec<_> = (0..4096).map(|i| -10.0 * (4.0 * TAU * (i % 64) as f64 / 64.0).cos()).collect();
    assert!(relative_error(&run(&flow, &laminar, 2)[4096..], &laminar) < 1e-10);
    let dissipation = attractor(&flow, 4, 50, 200).moments().1[0].powi(2) / 40.0;
    assert!((dissipation / 1.25 - 0.093).abs() < 0.012, "{dissipation}");
}

#[test]
fn a_user_defined_dispersive_pde_carries_a_soliton() {
    // KdV, uₜ + 6uuₓ + uₓₓₓ = 0: this soliton moves at speed 1.
    let kdv = Pde::new(256, 60.0, |k| Complex::I * k.powi(3), |k| -3.0 * k * Complex::I, |u| u * u).unwrap();
    let system = Etdrk4::new(kdv, Timing::new(0.005, 4.0).unwrap()).unwrap();
    let soliton = |centre: f64| -> Vec<f64> {
        (0..256).map(|i| 0.5 / (0.5 * (i as f64 * 60.0 / 256.0 - centre)).cosh().powi(2)).collect()
    };
    assert!(relative_error(&run(&system, &soliton(28.0), 2)[256..], &soliton(32.0)) < 1e-6);
}

#[test]
fn a_seed_gives_the_same_data_at_any_thread_count_and_batch_size() {
    let systems: [&dyn System; 2] =
        [&Lorenz96::default().build().unwrap(), &KuramotoSivashinsky::default().build().unwrap()];
    for system in systems {
        let on = |threads, count| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| attractor(system, count, 0, 50))
        };
        assert_eq!(on(1, 37), on(3, 37));
        assert_eq!(on(1, 2).series(), &on(3, 37).series()[..2]);
    }
}

#[test]
fn a_blow_up_is_an_outcome_that_spares_the_other_members() {
    // x' = x² from 1 reaches infinity at t = 1, and from -1 decays.
    let square = |x: &[Lanes], rate: &mut [Lanes]| rate[0] = x[0] * x[0];
    let system = Ode::new(Layout::unnamed(vec![], 1), Timing::new(0.01, 0.3).unwrap(), square).unwrap();
    let rollout = roll_out(&system, &mut system.lift(&[1.0, -1.0]).unwrap(), 10, f64::INFINITY).unwrap();
    assert_eq!(rollout.outcomes, [Outcome::Diverged { step: 4 }, Outcome::Completed]);
    assert_eq!(rollout.frames.lengths().collect::<Vec<_>>(), [3, 10]);
    assert!((rollout.frames.series()[1][9] + 0.25).abs() < 1e-8);
}

#[test]
fn the_step_is_the_largest_that_divides_the_interval() {
    let substeps = |h, dt| Timing::new(h, dt).unwrap().substeps();
    assert_eq!([substeps(0.01, 0.07), substeps(0.1, 0.25), substeps(0.1, 0.01)], [7, 3, 1]);
    assert!(Timing::new(0.1, f64::NAN).is_err() && Timing::new(0.0, 1.0).is_err());
}

#[test]
fn the_sweep_along_a_ring_equals_plain_runge_kutta() {
    for size in [4, 5, 7, 8, 13, 40] {
        let settings = Lorenz96 { size, ..Default::default() };
        let swept = settings.build().unwrap();
        let field = |x: &[Lanes], rate: &mut [Lanes]| settings.rate(x, rate);
        let plain = Ode::new(swept.layout().clone(), Timing::new(settings.h, settings.dt).unwrap(), field);
        let initial = Seed(0).random().normals(3 * size);
        assert_eq!(run(&swept, &initial, 20), run(&plain.unwrap(), &initial, 20));
    }
}
