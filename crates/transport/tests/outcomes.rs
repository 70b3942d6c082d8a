//! Failures are reported as such, and limits and traces do what they say.

mod common;

use common::{by, named};
use pfnn_transport::{Method, Outcome, Target, Transport};

#[test]
fn a_box_that_cuts_off_mass_is_reported() {
    let line = Target::from_score([-2.0, 6.0], |x| -x).unwrap();
    let plane = Target::from_score_2d([[-2.0, 6.0], [-6.0, 6.0]], |[x, y]| [-x, -y]).unwrap();
    for target in [line, plane] {
        let outcome = Transport { nodes: Some(48), ..Transport::default() }.run(&target).unwrap().outcome;
        // Φ(-2) = 0.023.
        assert!(matches!(outcome, Outcome::CutOff { mass } if (0.02..0.03).contains(&mass)), "{outcome}");
    }
}

#[test]
fn no_method_converges_on_a_density_that_does_not_decay() {
    let scores: [fn(f64) -> f64; 3] = [|_| 0.0, |x| x, |_| -100.0];
    for score in scores {
        let target = Target::from_score([-3.0, 3.0], score).unwrap();
        for &method in Method::ALL {
            let solution = Transport { nodes: Some(64), ..by(method) }.run(&target).unwrap();
            assert!(matches!(solution.outcome, Outcome::CutOff { .. }), "{method}: {solution:?}");
            assert!(solution.table(9).unwrap().iter().all(|value| value.is_finite()), "{method}");
        }
    }
}

#[test]
fn a_planar_run_that_stalls_far_away_is_inaccurate() {
    let solution = named("banana-strong", &Transport { nodes: Some(16), ..Transport::default() });
    assert!(matches!(solution.outcome, Outcome::Inaccurate { ks, .. } if ks > 0.02), "{solution:?}");
    assert!(solution.outcome.to_string().starts_with("not converged: the iteration stopped at KS"));
}

#[test]
fn the_joint_distance_sees_dependence_that_the_marginals_hide() {
    let log_density = |[x, y]: [f64; 2]| -0.5 * (x * x + ((y - 0.9 * x) / 0.436).powi(2));
    let target = Target::from_log_density_2d([[-7.0, 7.0]; 2], log_density).unwrap();
    let solution = Transport { nodes: Some(64), most_steps: Some(1), ..Transport::default() }.run(&target);
    let accuracy = solution.unwrap().accuracy;
    assert!(accuracy.joint_ks.unwrap() > 3.0 * accuracy.ks, "{accuracy:?}");
}

#[test]
fn a_coarse_grid_passes_only_a_tolerance_that_allows_for_it() {
    let coarse = Transport { nodes: Some(32), ..Transport::default() };
    assert!(matches!(named("benchmark", &coarse).outcome, Outcome::Inaccurate { .. }));
    assert!(named("benchmark", &Transport { tolerance: Some(0.02), ..coarse }).converged());
}

#[test]
fn limits_end_a_run() {
    let solution = named("benchmark", &Transport { most_steps: Some(2), ..Transport::default() });
    assert_eq!((solution.outcome, solution.steps), (Outcome::StepLimit, 2));
    for &method in Method::ALL {
        let solution = named("benchmark", &Transport { time_limit: Some(1e-12), trace: true, ..by(method) });
        assert_eq!((solution.outcome, solution.steps, solution.trace.len()), (Outcome::TimeLimit, 0, 1));
    }
}

#[test]
fn the_trace_runs_from_the_identity_to_the_last_map_and_changes_nothing() {
    let svgd = Transport { nodes: Some(32), most_steps: Some(3000), ..by(Method::Svgd) };
    let runs = [("benchmark", svgd), ("benchmark", Transport::default()), ("banana", Transport::default())];
    for (name, plain) in runs {
        let (plain, traced) = (named(name, &plain), named(name, &Transport { trace: true, ..plain }));
        assert_eq!((plain.trace.len(), &plain.residuals), (0, &traced.residuals));
        let (first, last) = (traced.trace[0], traced.trace[traced.trace.len() - 1]);
        assert_eq!((first.step, last.step), (0, traced.steps));
        assert_eq!((last.seconds, last.ks), (traced.seconds, traced.accuracy.ks));
        assert!(first.ks > last.ks && traced.trace.len() < 80);
        assert!(traced.trace.is_sorted_by(|a, b| a.step < b.step && a.seconds <= b.seconds));
    }
}

#[test]
fn methods_have_one_name_everywhere() {
    for &method in Method::ALL {
        assert_eq!(method.to_string().parse(), Ok(method));
        assert_eq!(serde_json::to_value(method).unwrap(), method.to_string());
    }
    let parsed: Transport = serde_json::from_str(r#"{"method": "svgd-scaled", "time_limit": 2}"#).unwrap();
    assert_eq!(parsed, Transport { time_limit: Some(2.0), ..by(Method::SvgdScaled) });
}
