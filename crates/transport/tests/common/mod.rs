//! Shorthands that the tests share.
#![allow(dead_code, reason = "each test file uses some")]

use pfnn_transport::{Method, Solution, Target, Transport};

pub fn by(method: Method) -> Transport {
    Transport { method, ..Transport::default() }
}

pub fn named(name: &str, transport: &Transport) -> Solution {
    transport.run(&Target::named(name).unwrap()).unwrap()
}

/// The default run, which must converge.
#[track_caller]
pub fn solve(target: &Target) -> Solution {
    let solution = Transport::default().run(target).unwrap();
    assert!(solution.converged(), "{solution:?}");
    solution
}

pub fn largest_gap(one: &[f64], other: &[f64]) -> f64 {
    assert_eq!(one.len(), other.len());
    one.iter().zip(other).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

/// The largest gap between the empirical CDFs of two sets of samples.
pub fn two_sample_ks(one: impl Iterator<Item = f64>, other: impl Iterator<Item = f64>) -> f64 {
    let (mut one, mut other): (Vec<_>, Vec<_>) = (one.collect(), other.collect());
    one.sort_by(f64::total_cmp);
    other.sort_by(f64::total_cmp);
    let cdf = |sorted: &[f64]| -> Vec<f64> {
        let below = |x: &f64| sorted.partition_point(|value| value <= x) as f64 / sorted.len() as f64;
        one.iter().chain(&other).map(below).collect()
    };
    largest_gap(&cdf(&one), &cdf(&other))
}
