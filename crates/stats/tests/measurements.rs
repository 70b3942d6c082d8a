//! What is found in a measured record, and the scores of ensembles, on cases with known answers.

use std::f64::consts::{PI, TAU};

use pfnn_core::{Dynamics, Layout, Seed, System, Trajectories, simulate};
use pfnn_stats::{EnsembleScores, StepErrors, breaks, delay_count, linear_delay_count, widest_spacing};
use pfnn_systems::{Lorenz63, Rossler};

fn table(width: usize, values: Vec<f64>) -> Trajectories {
    Trajectories::new(Layout::unnamed(vec![], width), vec![values], None).unwrap()
}

fn orbit(system: &dyn System, frames: usize, seed: u64) -> Vec<f64> {
    let data = simulate(system, system.initial_states(1, Seed(seed)).unwrap(), 1000 + frames).unwrap();
    data.select(|_, len| 1000..len).into_series().remove(0)
}

fn lorenz(frames: usize, seed: u64) -> Vec<f64> {
    orbit(&Lorenz63::default().build().unwrap(), frames, seed)
}

fn noisy(values: Vec<f64>, deviation: f64) -> Vec<f64> {
    let mut random = Seed(9).random();
    values.into_iter().map(|value| value + deviation * random.normal()).collect()
}

/// Each is 0.9 of the one before, and a shock.
fn autoregression(shocks: Vec<f64>) -> Vec<f64> {
    shocks.iter().scan(0.0, |level, shock| Some(std::mem::replace(level, 0.9 * *level + shock))).collect()
}

#[test]
fn outliers_and_seams_are_found_at_their_frames() {
    // The second run begins on the other wing.
    let mirrored = lorenz(2000, 1).iter().zip([-1.0, -1.0, 1.0].iter().cycle()).map(|(a, b)| a * b).collect();
    let mut values = noisy([lorenz(2000, 0), mirrored].concat(), 0.05);
    values[0] = 9999.0;
    // This one stays within the variable's range.
    values[3 * 700] *= -1.0;
    assert!(values[3 * 700].abs() > 3.0);
    let found = breaks(&table(3, values)).into_iter().map(|found| (found.frame, found.is_outlier));
    assert_eq!(Vec::from_iter(found), [(0, true), (700, true), (2000, false)]);
}

#[test]
fn spikes_noise_and_heavy_tails_that_belong_to_a_system_are_no_breaks() {
    let normals = Seed(0).random().normals(5000);
    let records = [
        ("Lorenz", table(3, lorenz(5000, 0))),
        ("noisy Lorenz", table(3, noisy(lorenz(5000, 0), 1.0))),
        ("Rössler", table(3, orbit(&Rossler::default().build().unwrap(), 5000, 0))),
        ("log-normal", table(1, normals.iter().map(|value| (0.5 * value).exp()).collect())),
        ("autoregression", table(1, autoregression(normals))),
        ("sawtooth", table(1, (0..5000).map(|frame| (frame as f64 / 73.3).fract()).collect())),
    ];
    for (name, record) in records {
        assert_eq!(breaks(&record), [], "{name}");
    }
}

#[test]
fn only_a_finely_sampled_record_can_be_thinned() {
    assert_eq!(widest_spacing(&table(3, lorenz(20_000, 0))), 1);
    let fine = orbit(&Lorenz63 { dt: 0.002, ..Lorenz63::default() }.build().unwrap(), 50_000, 0);
    let spacing = widest_spacing(&table(3, noisy(fine, 0.1)));
    assert!((8..=32).contains(&spacing), "{spacing}");
}

#[test]
fn a_linear_model_gets_the_order_of_its_process() {
    let waves = (0..2000).map(|frame| (TAU * frame as f64 / 23.0).sin() + (frame as f64 / 5.9).sin());
    assert_eq!(linear_delay_count(&table(1, waves.collect())), 4);
    let process = table(1, autoregression(Seed(0).random().normals(5000)));
    assert_eq!((linear_delay_count(&process), delay_count(&process)), (1, 1));
}

#[test]
fn an_ensemble_that_is_drawn_like_the_truth_has_the_scores_of_a_normal_distribution() {
    let draw = |seed, deviation: f64| {
        table(1, Seed(seed).random().normals(20_000).iter().map(|value| deviation * value).collect())
    };
    let scores = |deviation: f64| {
        let members = Vec::from_iter((1..=EnsembleScores::MEMBERS).map(|seed| draw(seed as u64, deviation)));
        EnsembleScores::of(&members, &draw(0, 2.0), &[2.0]).unwrap()
    };
    let honest = scores(2.0);
    assert!((honest.crps - 1.0 / PI.sqrt()).abs() < 0.01, "{honest:?}");
    assert!((honest.coverage - 0.9).abs() < 0.01 && (honest.spread_ratio - 1.0).abs() < 0.02, "{honest:?}");
    let certain = scores(0.0);
    assert!((certain.crps - (2.0 / PI).sqrt()).abs() < 0.02, "the mean absolute error: {certain:?}");
    assert!(certain.coverage == 0.0 && certain.spread_ratio < 1e-12, "{certain:?}");
}

#[test]
fn noise_that_drives_a_system_is_told_from_that_of_a_sensor_and_from_a_wrong_model() {
    let system = Lorenz63::default().build().unwrap();
    let errors = |values| {
        let record = Trajectories::new(system.layout().clone(), vec![values], system.dt()).unwrap();
        StepErrors::measure(&system, &record).unwrap()
    };
    let mut states = system.lift(&lorenz(1, 0)).unwrap();
    states.steering.noise = vec![2.0; 3];
    let driven = pfnn_core::roll_out(&system, &mut states, 5000, f64::MAX).unwrap().frames;
    let driven = errors(driven.into_series().remove(0));
    assert!(driven.are_random() && driven.sizes.iter().all(|size| (size - 2.0).abs() < 0.15), "{driven:?}");

    let other = Lorenz63 { rho: 45.0, ..Lorenz63::default() }.build().unwrap();
    for record in [noisy(lorenz(5000, 0), 2.0), orbit(&other, 5000, 0)] {
        let found = errors(record);
        assert!(!found.are_random(), "{found:?}");
    }
}
