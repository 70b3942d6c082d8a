//! Records whose nature is known from how they were made.

use pfnn_chaos::{Answer, Diagnosing, Diagnosis, Pattern, surrogate};
use pfnn_core::{Layout, Random, Seed, Trajectories};
use pfnn_stats::autocorrelation;

fn scalar(values: Vec<f64>, dt: Option<f64>) -> Trajectories {
    Trajectories::new(Layout::new(vec![], &["x"]), vec![values], dt).unwrap()
}

/// The first coordinate of an orbit of a plane map, which may use noise.
fn iterated(frames: usize, step: impl Fn([f64; 2], &mut Random) -> [f64; 2]) -> Vec<f64> {
    let mut random = Seed(7).random();
    let orbit = std::iter::successors(Some([0.3, 0.1]), |&state| Some(step(state, &mut random)));
    orbit.skip(200).take(frames).map(|state| state[0]).collect()
}

fn with_noise(values: Vec<f64>, deviation: f64) -> Vec<f64> {
    let mut random = Seed(8).random();
    values.into_iter().map(|value| value + deviation * random.normal()).collect()
}

fn resonant_noise(frames: usize) -> Vec<f64> {
    iterated(frames, |[x, y], random| [1.6 * x - 0.9 * y + random.normal(), x])
}

fn diagnosed(values: Vec<f64>, dt: Option<f64>) -> Diagnosis {
    Diagnosing::new(Seed(0)).run(&scalar(values, dt)).unwrap()
}

#[test]
fn henons_map_has_its_published_exponent_and_dimension_in_the_datas_time_unit() {
    let clean = iterated(1500, |[x, y], _| [1.0 - 1.4 * x * x + y, 0.3 * x]);
    // The deviation of x is 0.72, so this is 3% noise. Every 50th value is missing.
    let mut values = with_noise(clean, 0.0216);
    values.iter_mut().step_by(50).for_each(|value| *value = f64::NAN);
    let found = diagnosed(values, Some(0.5));
    assert_eq!(found.answer, Answer::Chaotic, "{:?}", found.reasons);
    let [low, high] = found.interval;
    assert!(low < 0.419 / 0.5 && 0.419 / 0.5 < high && high - low < 0.4, "{low} {high}");
    assert!((found.dimension - 1.26).abs() < 0.2, "{}", found.dimension);
    assert!((found.noise - 0.03).abs() < 0.01, "{}", found.noise);
    assert!((2.0..10.0).contains(&found.horizon), "{}", found.horizon);
}

#[test]
fn linear_noise_is_named_even_through_a_skewed_sensor() {
    let skewed = resonant_noise(1500).into_iter().map(|value| (0.2 * value).exp()).collect();
    for values in [resonant_noise(1500), skewed] {
        let found = diagnosed(values, None);
        assert_eq!((found.answer, found.pattern), (Answer::NotChaotic, Some(Pattern::LinearNoise)));
        assert!(found.lyapunov_max < 0.0);
    }
}

#[test]
fn cycles_tori_and_walks_are_told_apart() {
    let wave = |second: f64| {
        let value = |time: f64| (0.31 * time).sin() + second * (0.5016 * time).sin();
        with_noise((0..1200).map(f64::from).map(value).collect(), 0.07)
    };
    let Some(Pattern::Periodic { period }) = diagnosed(wave(0.0), Some(2.0)).pattern else { panic!() };
    assert!((period / (2.0 * std::f64::consts::TAU / 0.31) - 1.0).abs() < 0.01, "{period}");
    assert_eq!(diagnosed(wave(0.7), None).pattern, Some(Pattern::QuasiPeriodic));
    let walk = iterated(1200, |[x, y], random| [x + 0.05 + random.normal(), y]);
    assert_eq!(diagnosed(walk, None).pattern, Some(Pattern::Drifting));
}

#[test]
fn a_short_record_gets_no_answer_and_a_constant_one_an_error() {
    let found = diagnosed(iterated(150, |[x, y], _| [3.9 * x * (1.0 - x), y]), None);
    assert_eq!(found.answer, Answer::CannotTell);
    assert!(found.reasons[0].contains("too short") && found.lyapunov_max.is_nan());
    let error = Diagnosing::new(Seed(0)).run(&scalar(vec![1.0; 500], None)).unwrap_err();
    assert!(error.to_string().contains("never changes"), "{error}");
}

#[test]
fn a_surrogate_has_the_values_and_the_correlations_in_another_order() {
    let record = scalar(resonant_noise(2000), None);
    let other = surrogate(&record, Seed(1)).unwrap();
    assert_ne!(other, record);
    let sorted = |data: &Trajectories| {
        let mut values = data.series()[0].clone();
        values.sort_by(f64::total_cmp);
        values
    };
    assert_eq!(sorted(&other), sorted(&record));
    for (own, wanted) in autocorrelation(&other, 20).into_iter().zip(autocorrelation(&record, 20)) {
        assert!((own - wanted).abs() < 0.02, "{own} {wanted}");
    }
}

#[test]
fn a_surrogate_keeps_the_lag_between_two_variables() {
    let series = resonant_noise(2003);
    let frames = series.windows(4).flat_map(|window| [window[3], window[0]]).collect();
    let record = Trajectories::new(Layout::new(vec![], &["x", "earlier"]), vec![frames], None).unwrap();
    let other = surrogate(&record, Seed(1)).unwrap();
    let frames = Vec::from_iter(other.frames());
    let misses: f64 = frames.windows(4).map(|window| (window[0][0] - window[3][1]).powi(2)).sum();
    let squares: f64 = frames.iter().map(|frame| frame[0].powi(2)).sum();
    assert!(misses < 0.02 * squares, "{}", misses / squares);
}
