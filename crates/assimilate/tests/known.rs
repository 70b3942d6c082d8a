//! The filter where the answer is known: linear systems, and published twin experiments.

use pfnn_assimilate::{Filter, Tuning, interpolated, roughness};
use pfnn_core::{Axis, Dynamics, Layout, Result, Seed, States, System, Trajectories, simulate};
use pfnn_systems::{Lorenz63, Lorenz96};

/// Each value becomes `factor` times the one before it in the frame, around a ring.
struct Shift {
    layout: Layout,
    factor: f64,
}

impl Dynamics for Shift {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn dt(&self) -> Option<f64> {
        None
    }

    fn state_len(&self) -> usize {
        self.layout.frame_len()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        States::new(history.to_vec(), self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        for (state, frames) in states.begin_advance(self, steps, frames, 1)? {
            for frame in frames.unwrap_or_default().chunks_exact_mut(state.len()) {
                state.rotate_right(1);
                state.iter_mut().for_each(|value| *value *= self.factor);
                frame.copy_from_slice(state);
            }
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        Ok(states.values.clone())
    }
}

impl Shift {
    /// An orbit that is driven by noise of this `deviation`.
    fn orbit(&self, deviation: f64, frames: usize) -> Trajectories {
        let mut states = self.lift(&Seed(5).random().normals(self.state_len())).unwrap();
        states.steering.noise = vec![deviation];
        pfnn_core::roll_out(self, &mut states, frames, f64::MAX).unwrap().frames
    }
}

/// `truth` with noise of this `deviation`, and with a share of its values `missing`.
fn measure(truth: &Trajectories, deviation: f64, missing: f64) -> Trajectories {
    let mut random = Seed(1).random();
    let mut measure = |value: &f64| {
        if random.uniform(0.0, 1.0) < missing { f64::NAN } else { value + deviation * random.normal() }
    };
    let series = truth.series().iter().map(|values| values.iter().map(&mut measure).collect());
    Trajectories::new(truth.layout().clone(), series.collect(), truth.dt).unwrap()
}

/// After the first 100 frames.
fn rms_error(found: &Trajectories, truth: &Trajectories) -> f64 {
    let pairs = || found.window(0, 100..usize::MAX).iter().zip(truth.window(0, 100..usize::MAX));
    (pairs().map(|(a, b)| (a - b).powi(2)).sum::<f64>() / pairs().count() as f64).sqrt()
}

fn settled(system: &dyn System, frames: usize) -> Trajectories {
    simulate(system, system.initial_states(1, Seed(0)).unwrap(), 300 + frames)
        .unwrap()
        .select(|_, len| 300..len)
}

#[test]
fn an_autoregression_gets_kalmans_variances_and_its_two_noises_are_told_apart() {
    let system = Shift { layout: Layout::unnamed(vec![], 1), factor: 0.9 };
    let truth = system.orbit(0.5, 6000);
    let record = measure(&truth, 1.0, 0.0);
    // The steady solution of Riccati's equation, and of Rauch, Tung and Striebel's.
    let filtered = (0..100).fold(1.0, |variance: f64, _| 1.0 / (1.0 / (0.81 * variance + 0.25) + 1.0));
    let foreseen = 0.81 * filtered + 0.25;
    let gain = 0.9 * filtered / foreseen;
    let smoothed = (filtered - gain * gain * foreseen) / (1.0 - gain * gain);

    let mut filter = Filter::new(system.layout(), vec![1.0], vec![0.5]);
    filter.members = 500;
    filter.inflation = 1.0;
    for (lag, variance) in [(0, filtered), (10, smoothed)] {
        filter.lag = lag;
        let found = filter.smooth(&system, &record).unwrap();
        assert!((found.deviations.mean_frame()[0] / variance.sqrt() - 1.0).abs() < 0.02, "{lag}");
        assert!((rms_error(&found.means, &truth) / variance.sqrt() - 1.0).abs() < 0.05, "{lag}");
    }
    let expected = -0.5 * ((foreseen + 1.0).ln() + 1.0);
    assert!((filter.log_likelihood(&system, &record).unwrap() - expected).abs() < 0.03);

    let guess = Filter::new(system.layout(), vec![0.4], vec![2.0]);
    let tuned = guess.tuned(&system, &record, Tuning::All).unwrap();
    assert!(
        (tuned.measurement_noise[0] - 1.0).abs() < 0.1 && (tuned.system_noise[0] - 0.5).abs() < 0.15,
        "{tuned:?}"
    );
}

#[test]
fn the_noise_is_that_of_all_trajectories_in_any_order() {
    let system = Shift { layout: Layout::unnamed(vec![], 1), factor: 0.9 };
    let guess = Filter::new(system.layout(), vec![0.05], vec![0.5]);
    // The best single variance for two kinds in equal shares is the mean of theirs.
    let expected = f64::sqrt((0.2 * 0.2 + 1.0) / 2.0);
    for (count, frames) in [(2, 4000), (40, 400)] {
        for deviations in [[0.2, 1.0], [1.0, 0.2]] {
            let orbit = |index: usize| system.orbit(deviations[2 * index / count], frames).into_series();
            let series = (0..count).flat_map(orbit).collect();
            let truth = Trajectories::new(system.layout().clone(), series, None).unwrap();
            let tuned = guess.tuned(&system, &measure(&truth, 0.05, 0.0), Tuning::SystemNoise).unwrap();
            assert!(
                (tuned.system_noise[0] / expected - 1.0).abs() < 0.2,
                "{count}, {deviations:?}: {tuned:?}"
            );
        }
    }
}

#[test]
fn lorenz_96_has_the_error_of_the_literature() {
    // Every site is measured every 0.05 with unit noise. Sakov and Oke (2008) find about 0.18 at best.
    let system = Lorenz96 { size: 40, dt: 0.05, h: 0.05, ..Lorenz96::default() }.build().unwrap();
    let truth = settled(&system, 2000);
    let mut filter = Filter::new(system.layout(), vec![1.0], vec![0.0]);
    filter.lag = 0;
    let error = rms_error(&filter.smooth(&system, &measure(&truth, 1.0, 0.0)).unwrap().means, &truth);
    assert!(error < 0.21, "{error}");
}

#[test]
fn gaps_are_filled_and_a_variable_that_is_never_measured_is_found() {
    let system = Lorenz63::default().build().unwrap();
    let truth = settled(&system, 2000);
    let record = measure(&truth, 0.4, 0.3);
    assert!(
        roughness(&record).iter().all(|found| (found / 0.4 - 1.0).abs() < 0.25),
        "{:?}",
        roughness(&record)
    );
    let filter = Filter::new(system.layout(), vec![0.4; 3], vec![0.003; 3]);
    assert!(rms_error(&filter.smooth(&system, &record).unwrap().means, &truth) < 0.1);
    assert!((0.4..1.5).contains(&rms_error(&interpolated(&record).unwrap(), &truth)));

    let mut x_alone = measure(&truth, 0.4, 0.0).into_series();
    x_alone[0].chunks_exact_mut(3).skip(1).for_each(|frame| frame[1..].fill(f64::NAN));
    let x_alone = Trajectories::new(truth.layout().clone(), x_alone, truth.dt).unwrap();
    assert!(rms_error(&filter.smooth(&system, &x_alone).unwrap().means, &truth) < 0.3);
}

#[test]
fn a_plane_with_more_values_than_members_is_followed() {
    let system =
        Shift { layout: Layout::unnamed(vec![Axis::new(12, false), Axis::new(12, true)], 1), factor: 0.98 };
    let truth = system.orbit(0.2, 300);
    let record = measure(&truth, 1.0, 0.2);
    let mut filter = Filter::new(system.layout(), vec![1.0], vec![0.2]);
    let error = |filter: &Filter| rms_error(&filter.smooth(&system, &record).unwrap().means, &truth);
    let local = error(&filter);
    filter.radius = None;
    assert!(local < 0.55 && local < 0.8 * error(&filter), "{local} {}", error(&filter));
}

#[test]
fn a_jump_in_the_record_is_recovered_from_and_bad_settings_are_refused() {
    let system = Lorenz63::default().build().unwrap();
    let orbit = settled(&system, 1500);
    let joined = [orbit.window(0, 0..50), orbit.window(0, 1000..1500)].concat();
    let truth = Trajectories::new(orbit.layout().clone(), vec![joined], orbit.dt).unwrap();
    let record = measure(&truth, 0.4, 0.0);
    let filter = Filter::new(system.layout(), vec![0.4; 3], vec![0.003; 3]);
    assert!(rms_error(&filter.smooth(&system, &record).unwrap().means, &truth) < 0.1);

    for noise in [vec![0.4; 2], vec![f64::NAN; 3], vec![-1.0; 3]] {
        assert!(Filter::new(system.layout(), noise, vec![0.0; 3]).smooth(&system, &record).is_err());
    }
}
