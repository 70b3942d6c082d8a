//! Bad input is refused with one line that names the cause.

mod common;

use std::fmt::Debug;

use common::{by, solve};
use pfnn_core::{Result, Seed};
use pfnn_transport::{Method, Target, Transport};

#[track_caller]
fn refused(result: Result<impl Debug>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause) && !message.contains('\n'), "{message}");
}

#[test]
fn functions() {
    let square = [[-5.0, 5.0]; 2];
    refused(Target::from_score([-5.0, 5.0], |x| -x.sqrt()), "the score is not finite at -5.0");
    refused(Target::from_log_density([0.0, 5.0], f64::ln), "the log density is not finite at 0.0");
    refused(Target::from_score_2d(square, |[x, _]| [-x, f64::NAN]), "the score is not finite");
    refused(Target::from_log_density_2d(square, |_| f64::INFINITY), "the log density is not finite");
    refused(Target::from_score_2d(square, |[x, y]| [y - x, -x - y]), "not a gradient");
    refused(Target::from_score([-1e9, 1e9], |x| -x), "too narrow for its box");
    refused(Target::from_score([-1e9, 1e9], |_| f64::MAX), "not finite");
    for bounds in [[1.0, 1.0], [2.0, 1.0], [0.0, f64::INFINITY], [f64::NAN, 1.0], [1e15, 1e15 + 1.0]] {
        refused(Target::from_score(bounds, |x| -x), "the box from");
        refused(Target::from_score_2d([square[0], bounds], |[x, y]| [-x, -y]), "the box from");
    }
    refused(Target::named("bananas"), "choose from gaussian, benchmark");
}

#[test]
fn samples() {
    let varied = Seed(0).random().normals(40);
    refused(Target::from_samples(1, &[]), "at least 10 samples, not 0");
    refused(Target::from_samples(1, &[3.0; 50]), "column 1 of the samples is constant");
    refused(Target::from_samples(2, &varied.iter().flat_map(|&x| [x, 0.0]).collect::<Vec<_>>()), "column 2");
    refused(Target::from_samples(1, &[&varied[..], &[f64::NAN]].concat()), "row 41 of the samples holds NaN");
    refused(Target::from_samples(1, &[&varied[..], &[f64::MAX]].concat()), "the box from");
    refused(Target::from_samples(2, &varied[1..]), "expected rows of 2");
    refused(Target::from_samples(0, &varied), "`dimension`");
    refused(Target::from_samples(4, &varied), "`dimension`");
    refused(Target::from_samples_smoothed(1, &varied, 0.0), "`smoothing`");
}

#[test]
fn tables() {
    let rows: Vec<f64> = (0..16).flat_map(|row| [row / 4, row % 4, 0].map(f64::from)).collect();
    assert!(Target::from_log_density_table(2, &rows).is_ok());
    refused(Target::from_log_density_table(2, &rows[3..]), "15 rows do not fill the grid");
    refused(Target::from_log_density_table(2, &[&rows[..], &rows[..3]].concat()), "two rows at [0.0, 0.0]");
    refused(Target::from_log_density_table(2, &rows[..36]), "at least 4 values of each coordinate, not 3");
    refused(Target::from_score_table(2, &rows[3..]), "expected rows of 4");
    refused(Target::from_score_table(1, &[0.0, 1.0, 1.0, 0.0, -0.0, 2.0]), "two rows at");
    refused(Target::from_score_table(1, &[0.0, 1.0, 1.0, f64::NAN]), "row 2 of the table holds NaN");
    refused(Target::from_score_table(1, &[]), "at least 4 values");
    refused(Target::from_score_table(usize::MAX, &rows), "`dimension`");
}

#[test]
fn mixtures() {
    refused(Target::mixture(&[], &[], &[]), "`components`");
    refused(Target::mixture(&[1.0, -0.5], &[0.0, 1.0], &[1.0; 2]), "`weights` must be a positive number");
    refused(Target::mixture(&[1.0], &[0.0], &[0.0]), "`deviations` must be a positive number");
    refused(Target::mixture(&[1.0], &[f64::NAN], &[1.0]), "row 1 of the means");
    refused(Target::mixture(&[1.0; 2], &[0.0; 3], &[1.0; 3]), "means: expected 2 or twice as many");
    refused(Target::mixture(&[1.0], &[0.0; 2], &[1.0]), "deviations: expected 2");
}

#[test]
fn settings() {
    let [line, plane] = ["gaussian", "banana"].map(|name| Target::named(name).unwrap());
    for &method in Method::ALL {
        for count in [0, usize::MAX] {
            refused(Transport { nodes: Some(count), ..by(method) }.run(&line), "`nodes`");
            refused(Transport { most_steps: Some(count), ..by(method) }.run(&line), "`most_steps`");
        }
    }
    for value in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        refused(Transport { time_limit: Some(value), ..Transport::default() }.run(&line), "`time_limit`");
        refused(Transport { tolerance: Some(value), ..Transport::default() }.run(&line), "`tolerance`");
    }
    refused(Transport { nodes: Some(512), ..Transport::default() }.run(&plane), "between 16 and 256");
    refused(by(Method::Svgd).run(&plane), "only the Newton iteration");
    refused(by(Method::Parametric).run(&plane), "only the Newton iteration");
    refused("newton".parse::<Method>(), "choose from inverse, forward, svgd, svgd-scaled, parametric");
}

#[test]
fn requests_to_a_solution() {
    let target = Target::named("mixture-2d").unwrap();
    let solution = solve(&target);
    refused(solution.apply(&[0.0; 3]), "expected rows of 2");
    refused(solution.apply(&[0.0, f64::NAN]), "row 1 of the points holds NaN");
    refused(target.density(&[0.0]), "expected rows of 2");
    refused(solution.sample(usize::MAX, Seed(0)), "`count`");
    refused(solution.table(1), "`nodes`");
    refused(solution.table(usize::MAX), "`nodes`");
    assert_eq!((solution.apply(&[]), solution.sample(0, Seed(0))), (Ok(vec![]), Ok(vec![])));
}
