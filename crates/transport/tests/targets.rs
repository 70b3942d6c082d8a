//! Functions, tables and mixtures give the same targets as their formulas.

mod common;

use common::{by, largest_gap, named, solve};
use pfnn_core::Seed;
use pfnn_transport::{Method, Target, Transport};

fn benchmark_log_density(x: f64) -> f64 {
    -0.5 * x * x + ((-2.0 * x).exp() + 2.0 * (2.0 * x).exp()).ln()
}

fn benchmark_score(x: f64) -> f64 {
    2.0 * (2.0 * x + 0.5 * 2.0_f64.ln()).tanh() - x
}

fn banana_log_density([x, y]: [f64; 2]) -> f64 {
    -0.5 * (x * x + (y - 0.5 * (x * x - 1.0)).powi(2))
}

fn banana_score([x, y]: [f64; 2]) -> [f64; 2] {
    let off = y - 0.5 * (x * x - 1.0);
    [x * off - x, -off]
}

/// Unevenly spaced values from `low` to `high`.
fn uneven(count: usize, [low, high]: [f64; 2]) -> impl Iterator<Item = f64> + Clone {
    let fractions = (0..count).map(move |index| index as f64 / (count - 1) as f64);
    fractions.map(move |t| low + (high - low) * (t + 0.5 * t * (1.0 - t)))
}

fn shuffled(rows: impl Iterator<Item = Vec<f64>>) -> Vec<f64> {
    let (mut rows, mut random) = (rows.collect::<Vec<_>>(), Seed(0).random());
    (1..rows.len()).for_each(|last| rows.swap(last, random.below(last + 1)));
    rows.concat()
}

#[test]
fn every_description_of_the_benchmark_gives_its_density_and_its_map() {
    let bounds = [-10.0, 10.0];
    let table = |function: fn(f64) -> f64| shuffled(uneven(201, bounds).map(|x| vec![x, function(x)]));
    let targets = [
        Target::from_score(bounds, benchmark_score),
        Target::from_log_density(bounds, |x| benchmark_log_density(x) + 1e3),
        Target::from_score_table(1, &table(benchmark_score)),
        Target::from_log_density_table(1, &table(benchmark_log_density)),
        Target::mixture(&[1.0, 2.0], &[-2.0, 2.0], &[1.0, 1.0]),
    ];
    let points = [-3.0, -1.0, -0.3, 0.0, 1.5, 2.5];
    let density = Target::named("benchmark").unwrap().density(&points).unwrap();
    let images = named("benchmark", &Transport::default()).apply(&points).unwrap();
    for target in targets.map(Result::unwrap) {
        assert_eq!((target.dimension(), target.bounds()), (1, vec![bounds]));
        assert!(largest_gap(&target.density(&points).unwrap(), &density) < 1e-5);
        assert!(largest_gap(&solve(&target).apply(&points).unwrap(), &images) < 1e-3);
        assert!(by(Method::Forward).run(&target).unwrap().converged());
        assert!(by(Method::Parametric).run(&target).unwrap().accuracy.ks < 0.08);
    }
}

#[test]
fn every_description_of_the_banana_gives_its_density_and_converges() {
    let bounds = [[-6.0, 6.0], [-6.0, 12.0]];
    let nodes = || uneven(41, bounds[0]).flat_map(|x| uneven(50, bounds[1]).map(move |y| [x, y]));
    let targets = [
        Target::from_score_2d(bounds, banana_score),
        Target::from_log_density_2d(bounds, banana_log_density),
        Target::from_score_table(2, &shuffled(nodes().map(|at| [at, banana_score(at)].concat()))),
        Target::from_log_density_table(
            2,
            &shuffled(nodes().map(|[x, y]| vec![x, y, banana_log_density([x, y])])),
        ),
    ];
    let points = [[0.0, -0.5], [1.0, 1.0], [-2.0, 1.2], [7.0, 0.0]];
    let density = points.map(|point| banana_log_density(point).exp() / std::f64::consts::TAU);
    for target in targets.map(Result::unwrap) {
        assert_eq!(target.bounds(), bounds);
        assert!(largest_gap(&target.density(points.as_flattened()).unwrap(), &density) < 1e-4);
        let solution = Transport { nodes: Some(64), ..Transport::default() }.run(&target).unwrap();
        assert!(solution.converged() && solution.accuracy.covariance_error.is_none(), "{solution:?}");
    }
}

#[test]
fn position_and_scale_do_not_matter() {
    for (mean, deviation) in [(1e-9, 3e-11), (1e6, 0.5), (-4e12, 1e12)] {
        let target = Target::mixture(&[1.0], &[mean], &[deviation]).unwrap();
        for &method in Method::ALL {
            let solution = Transport { nodes: Some(128), ..by(method) }.run(&target).unwrap();
            let image = solution.apply(&[1.0]).unwrap()[0];
            assert!(((image - mean) / deviation - 1.0).abs() < 0.03, "{method}: {image}");
        }
    }
}

#[test]
fn mixtures_with_narrow_or_distant_components_converge() {
    solve(&Target::mixture(&[0.3, 0.7], &[0.0, 1.0], &[0.02, 1.0]).unwrap());
    solve(&Target::mixture(&[0.3, 0.2, 0.5], &[-15.0, 0.0, 24.0], &[1.0, 0.5, 2.0]).unwrap());
    let planar = Target::mixture(&[0.3, 0.7], &[-4.0, 98.0, 4.0, 102.0], &[1.0, 0.7, 1.5, 1.0]).unwrap();
    assert!(solve(&planar).accuracy.covariance_error.unwrap() < 0.05);
}

#[test]
fn a_function_is_not_called_outside_its_box() {
    let log_density = |x: f64| {
        assert!((1e-3..=40.0).contains(&x), "{x}");
        4.0 * x.ln() - x
    };
    let target = Target::from_log_density([1e-3, 40.0], log_density).unwrap();
    assert_eq!(target.density(&[-1.0, 41.0]).unwrap(), [0.0, 0.0]);
    for &method in Method::ALL {
        Transport { nodes: Some(64), ..by(method) }.run(&target).unwrap();
    }
    solve(&target);
}
