//! Targets estimated from a chaotic trajectory give new samples like the old.

mod common;

use common::{solve, two_sample_ks};
use pfnn_core::Seed;
use pfnn_transport::Target;

/// 50,000 states of Lorenz 63, 0.05 apart, by RK4.
fn lorenz() -> Vec<[f64; 3]> {
    const DT: f64 = 0.01;
    let field = |[x, y, z]: [f64; 3]| [10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z];
    let step = |state: &[f64; 3]| {
        let ahead = |slope: [f64; 3], time: f64| field([0, 1, 2].map(|i| state[i] + time * slope[i]));
        let first = field(*state);
        let second = ahead(first, 0.5 * DT);
        let third = ahead(second, 0.5 * DT);
        let fourth = ahead(third, DT);
        Some([0, 1, 2].map(|i| state[i] + DT / 6.0 * (first[i] + 2.0 * (second[i] + third[i]) + fourth[i])))
    };
    std::iter::successors(Some([1.0, 1.0, 2.0]), step).skip(2000).step_by(5).take(50_000).collect()
}

#[test]
fn one_observable_is_reproduced_in_any_units() {
    let orbit = lorenz();
    for (axis, offset, scale) in [(0, 0.0, 1.0), (2, 0.0, 1.0), (2, 0.0, 1e-10), (1, 1e6, 0.01)] {
        let data: Vec<f64> = orbit.iter().map(|state| offset + scale * state[axis]).collect();
        let solution = solve(&Target::from_samples(1, &data).unwrap());
        assert!(solution.accuracy.ks < 1e-4 && solution.accuracy.sample_ks.unwrap() < 0.005, "{solution:?}");
        let ks = two_sample_ks(solution.sample(100_000, Seed(0)).unwrap().into_iter(), data.into_iter());
        assert!(ks < 0.01, "{axis}: {ks}");
    }
}

#[test]
fn the_butterfly_is_reproduced_with_its_holes() {
    const SCALES: [f64; 2] = [1e-9, 1e6];
    let data: Vec<[f64; 2]> = lorenz().iter().map(|&[x, _, z]| [x, z]).collect();
    let scaled: Vec<f64> = data.iter().flat_map(|[x, z]| [x * SCALES[0], z * SCALES[1]]).collect();
    let solution = solve(&Target::from_samples(2, &scaled).unwrap());
    assert!(solution.accuracy.joint_ks.unwrap() < 0.003, "{solution:?}");
    let drawn = solution.sample(100_000, Seed(0)).unwrap();
    let drawn: Vec<[f64; 2]> = drawn.chunks(2).map(|row| [row[0] / SCALES[0], row[1] / SCALES[1]]).collect();

    // The marginals, and the distance from the nearer of the fixed points that the wings circle.
    let radius = |[x, z]: &[f64; 2]| (x.abs() - 72.0_f64.sqrt()).hypot(z - 27.0);
    let observables: [fn(&[f64; 2]) -> f64; 3] = [|point| point[0], |point| point[1], radius];
    for (observable, most) in observables.into_iter().zip([0.01, 0.01, 0.025]) {
        let ks = two_sample_ks(drawn.iter().map(observable), data.iter().map(observable));
        assert!(ks < most, "{ks}");
    }
}

#[test]
fn an_outlier_leaves_a_gap_that_can_be_crossed() {
    let mut data = Seed(0).random().normals(500);
    data.push(60.0);
    let target = Target::from_samples(1, &data).unwrap();
    assert!(target.density(&[30.0]).unwrap()[0] > 0.0);
    let far = solve(&target).sample(100_000, Seed(0)).unwrap().into_iter().filter(|&x| x > 30.0).count();
    assert!((150..250).contains(&far), "{far}");
}

#[test]
fn the_estimate_of_a_gaussian_is_the_gaussian_widened_by_the_bandwidth() {
    let data = Seed(0).random().normals(200_000);
    let target = Target::from_samples_smoothed(1, &data, 10.0).unwrap();
    let variance = 1.0 + (9.0 * 200_000.0_f64.powf(-0.2)).powi(2);
    let expected = (std::f64::consts::TAU * variance).sqrt().recip();
    assert!((target.density(&[0.0]).unwrap()[0] / expected - 1.0).abs() < 0.01);
    assert!(solve(&target).accuracy.sample_ks.unwrap() > 0.05);
}
