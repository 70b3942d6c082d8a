//! Every method on the targets with exact answers.

mod common;

use common::{by, largest_gap, named, two_sample_ks};
use pfnn_core::Seed;
use pfnn_transport::{Method, Outcome, Target, Transport};

const NEAR: [&str; 5] = ["gaussian", "benchmark", "mixture-2", "skew-normal", "student-t"];
const SEPARATED: [&str; 2] = ["mixture-4", "mixture-6"];
const PLANAR: [&str; 4] = ["correlated", "banana", "banana-strong", "mixture-2d"];

#[test]
fn every_named_target_is_tested() {
    let mut tested = [&NEAR[..], &SEPARATED, &PLANAR].concat();
    let mut names = Target::names();
    tested.sort_unstable();
    names.sort_unstable();
    assert_eq!(names, tested);
}

#[test]
fn the_forward_iteration_reaches_targets_without_a_deep_valley() {
    for name in NEAR {
        let solution = named(name, &by(Method::Forward));
        assert!(solution.converged() && solution.steps <= 30, "{name}: {solution:?}");
        assert!(solution.accuracy.map_error.unwrap() <= 5e-3, "{name}: {solution:?}");
        assert!(solution.accuracy.ks <= 3e-4, "{name}: {solution:?}");
    }
}

#[test]
fn the_forward_iteration_reports_failure_across_a_deep_valley_and_keeps_its_map() {
    for name in SEPARATED {
        let solution = named(name, &by(Method::Forward));
        assert_eq!((solution.outcome, solution.steps), (Outcome::StepLimit, 60));
        assert!(!solution.converged() && solution.accuracy.ks > 0.1);
        assert!(solution.table(50).unwrap().iter().all(|value| value.is_finite()));
    }
}

#[test]
fn the_inverse_iteration_reaches_every_target_on_a_line() {
    for name in NEAR.into_iter().chain(SEPARATED) {
        let solution = named(name, &Transport::default());
        let accuracy = solution.accuracy;
        assert!(solution.converged() && solution.steps <= 30 && accuracy.ks <= 2e-4, "{name}: {solution:?}");
        let mass_error = accuracy.mass_below_zero.unwrap() - accuracy.target_mass_below_zero.unwrap();
        assert!(mass_error.abs() <= 1e-3, "{name}: {solution:?}");
        assert!(SEPARATED.contains(&name) || accuracy.map_error.unwrap() <= 1e-3, "{name}: {solution:?}");
        assert_eq!(solution.residuals.len(), solution.steps);
        assert!(solution.residuals[solution.steps - 1] < 1e-5);
    }
    let mass = named("benchmark", &Transport::default()).accuracy.mass_below_zero.unwrap();
    assert!((mass - 0.3409).abs() < 1e-4);
}

#[test]
fn both_iterations_are_exact_on_a_gaussian() {
    for method in [Method::Inverse, Method::Forward] {
        let solution = named("gaussian", &by(method));
        assert!(solution.accuracy.map_error.unwrap() <= 1e-9, "{method}: {solution:?}");
        assert!(largest_gap(&solution.table(3).unwrap(), &[-4.0, -1.0, 0.0, 1.0, 4.0, 3.0]) <= 1e-9);
        assert!(largest_gap(&solution.apply(&[-30.0, 2.0]).unwrap(), &[-14.0, 2.0]) <= 1e-6);
    }
}

#[test]
fn both_iterations_are_of_second_order_in_the_spacing() {
    for method in [Method::Inverse, Method::Forward] {
        let run = |nodes| named("benchmark", &Transport { nodes: Some(nodes), ..by(method) });
        let errors = [256, 512, 1024].map(|nodes| run(nodes).accuracy.map_error.unwrap());
        assert!(errors.windows(2).all(|pair| pair[0] >= 3.0 * pair[1]), "{method}: {errors:?}");
    }
}

#[test]
fn the_baselines_come_near_the_benchmark_without_claiming_it() {
    for (method, most) in [(Method::Svgd, 0.1), (Method::SvgdScaled, 0.04), (Method::Parametric, 0.08)] {
        let solution = named("benchmark", &by(method));
        assert!(solution.accuracy.ks <= most && !solution.converged(), "{method}: {solution:?}");
    }
}

#[test]
fn the_baselines_converge_on_a_gaussian() {
    for method in [Method::SvgdScaled, Method::Parametric] {
        let solution = named("gaussian", &by(method));
        assert!(solution.converged(), "{method}: {solution:?}");
        assert!(largest_gap(&solution.apply(&[-1.0, 1.0]).unwrap(), &[0.5, 1.5]) < 0.02, "{method}");
    }
}

#[test]
fn the_planar_iteration_reaches_every_target_on_a_plane() {
    for name in PLANAR {
        let solution = named(name, &Transport { nodes: Some(64), ..Transport::default() });
        assert!(solution.converged() && solution.steps <= 40, "{name}: {solution:?}");
        assert!(solution.accuracy.ks <= 0.01, "{name}: {solution:?}");
        assert!(solution.accuracy.covariance_error.unwrap() <= 0.05, "{name}: {solution:?}");
        assert!(solution.residuals.is_sorted_by(|before, after| before > after));
    }
}

#[test]
fn samples_of_the_banana_follow_its_formula() {
    let solution = named("banana", &Transport::default());
    let (samples, normals) = (solution.sample(100_000, Seed(1)).unwrap(), Seed(2).random().normals(100_000));
    let straightened = samples.chunks(2).map(|point| point[1] - 0.5 * (point[0] * point[0] - 1.0));
    assert!(two_sample_ks(straightened, normals.iter().copied()) < 0.01);
    assert_eq!(solution.sample(5, Seed(1)).unwrap(), samples[..10]);

    let table = solution.table(3).unwrap();
    assert_eq!((table.len(), &table[4..6]), (36, &[-4.0, 0.0][..]));
    assert_eq!(table[6..8], solution.apply(&[-4.0, 0.0]).unwrap());
}
