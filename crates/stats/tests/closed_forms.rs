//! The estimators on cases with known answers.

use std::f64::consts::TAU;

use pfnn_core::{Axis, Dynamics, Layout, Seed, Start, System, Trajectories, simulate};
use pfnn_stats::*;
use pfnn_systems::{Kolmogorov, KuramotoSivashinsky, Lanes, Lorenz63, Lorenz96, Ode, Timing};

/// `count` draws of independent Gaussians with these (mean, deviation).
fn gaussians(count: usize, laws: &[(f64, f64)], seed: u64) -> Vec<Vec<f64>> {
    let mut random = Seed(seed).random();
    (0..count)
        .map(|_| laws.iter().map(|(mean, deviation)| mean + deviation * random.normal()).collect())
        .collect()
}

fn frames(draws: &[Vec<f64>]) -> Vec<&[f64]> {
    draws.iter().map(Vec::as_slice).collect()
}

fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}

#[test]
fn kld_matches_the_closed_form_for_gaussians() {
    const COUNT: usize = 200_000;
    let (truth, model) = ([(0.0, 1.0), (5.0, 3.0), (0.0, 0.2)], [(0.5, 1.2), (5.0, 4.0), (0.0, 0.2)]);
    let densities = Densities::new(&frames(&gaussians(COUNT, &truth, 0)), 5, false).unwrap();
    let found = densities.divergences(&frames(&gaussians(COUNT, &model, 1))).unwrap();
    assert_eq!(found.len(), 3);
    for (found, axis) in found.into_iter().zip([1, 0, 2]) {
        // Smoothing adds the squared bandwidth to both variances.
        let ((p_mean, p), (q_mean, q)) = (truth[axis], model[axis]);
        let [p, q] = [p, q].map(|deviation| deviation * deviation + p * p * (COUNT as f64).powf(-0.4));
        let expected = 0.5 * ((q / p).ln() + (p + (p_mean - q_mean).powi(2)) / q - 1.0);
        assert_near(found, expected, 0.02 * expected + 3e-4);
    }
}

#[test]
fn the_binned_kde_matches_the_direct_sum() {
    let samples: Vec<_> = Seed(0).random().normals(500).iter().map(|x| x.exp()).collect();
    let bandwidth = Spread::of(samples.iter().copied()).deviation * 500f64.powf(-0.2);
    let kde = Kde::new(&samples).unwrap();
    for (x, density) in kde.grid().into_iter().zip(kde.density(&samples)) {
        let direct: f64 =
            samples.iter().map(|sample| (-0.5 * ((x - sample) / bandwidth).powi(2)).exp()).sum();
        assert_near(density, direct / (500.0 * bandwidth * TAU.sqrt()), 3e-4);
    }
    assert!(kde.divergence(&[1e9]) > 20.0 && Kde::new(&[2.0; 9]).is_err());
}

#[test]
fn kernel_components_tell_a_ring_from_itself_and_from_a_blob() {
    let ring = |seed| -> Vec<Vec<f64>> {
        let on_ring =
            |draw: Vec<f64>| draw.iter().map(|value| value * 2f64.sqrt() / draw[0].hypot(draw[1])).collect();
        gaussians(5000, &[(0.0, 1.0); 2], seed).into_iter().map(on_ring).collect()
    };
    let densities = Densities::new(&frames(&ring(0)), 3, true).unwrap();
    let total = |draws: &[Vec<f64>]| densities.divergences(&frames(draws)).unwrap().iter().sum::<f64>();
    assert!(total(&ring(1)) < 0.01 && total(&gaussians(5000, &[(0.0, 1.0); 2], 2)) > 0.2);
}

#[test]
fn mmd_matches_the_closed_form_for_gaussians() {
    let truth = gaussians(3000, &[(0.0, 1.0); 2], 0);
    let mmd = Mmd::new(&frames(&truth), None).unwrap();
    // The squared distance of two draws is 2χ²₂, with median 4 ln 2.
    assert_near(mmd.bandwidth(), (4.0 * 2f64.ln()).sqrt(), 0.08);
    let width = mmd.bandwidth().powi(2);
    let mean_kernel = |variance: f64, shift: f64| {
        width / (width + variance) * (-0.5 * shift * shift / (width + variance)).exp()
    };
    for (shift, deviation, tolerance) in [(0.0, 1.0, 5e-4), (1.0, 1.0, 0.012), (0.5, 2.0, 0.012f64)] {
        let variance: f64 = deviation * deviation;
        let expected = mean_kernel(2.0, 0.0) + mean_kernel(2.0 * variance, 0.0)
            - 2.0 * mean_kernel(1.0 + variance, shift);
        let other = gaussians(2500, &[(shift, deviation), (0.0, deviation)], 1);
        assert_near(mmd.squared(&frames(&other)).unwrap(), expected, tolerance);
    }
}

#[test]
fn principal_components_are_found_in_many_dimensions() {
    let laws: Vec<_> = (0..600)
        .map(|axis| {
            (
                1.0,
                if axis == 17 {
                    9.0
                } else if axis == 400 {
                    5.0
                } else {
                    0.3
                },
            )
        })
        .collect();
    let components = PrincipalComponents::fit(&frames(&gaussians(2000, &laws, 0)), 2).unwrap();
    assert_near(components.variances()[0], 81.0, 6.0);
    assert!(components.directions()[17].abs() > 0.99 && components.directions()[600 + 400].abs() > 0.99);
}

fn linear(rates: [f64; 2]) -> impl System {
    let field =
        move |x: &[Lanes], rate: &mut [Lanes]| (rate[0], rate[1]) = (rates[0] * x[0], rates[1] * x[1]);
    Ode::new(Layout::unnamed(vec![], 2), Timing::new(0.01, 0.1).unwrap(), field).unwrap()
}

fn exponents(system: &dyn System, count: usize, orbits: usize, steps: usize, interval: usize) -> Vec<f64> {
    let settings = Lyapunov { count, steps, interval, ..Lyapunov::default() };
    settings.measure(system, &system.initial_states(orbits, Seed(0)).unwrap(), Seed(1)).unwrap().exponents
}

#[test]
fn a_linear_flow_has_its_rates_as_exponents() {
    let found = exponents(&linear([-1.0, 0.05]), 2, 1, 500, 3);
    assert_near(found[0], 0.05, 1e-6);
    assert_near(found[1], -1.0, 1e-6);
    assert_near(kaplan_yorke(&found), 1.05, 1e-5);
    assert!(kaplan_yorke(&found[..1]).is_nan() && kaplan_yorke(&[-1.0]) == 0.0);
}

#[test]
fn the_lorenz_systems_have_their_published_spectra() {
    let found = exponents(&Lorenz63::default().build().unwrap(), 3, 8, 20_000, 1);
    [(0.906, 0.01), (0.0, 0.003), (-14.57, 0.015)]
        .iter()
        .zip(&found)
        .for_each(|(&(value, tolerance), &found)| assert_near(found, value, tolerance));
    assert_near(found.iter().sum(), -41.0 / 3.0, 1e-3);

    let ring = |size| Lorenz96 { size, ..Default::default() }.build().unwrap();
    for (size, expected) in [(9, 1.24), (40, 1.69), (80, 1.77)] {
        assert_near(exponents(&ring(size), 1, 8, 10_000, 5)[0], expected, 0.03);
    }
    let found = exponents(&ring(40), 40, 2, 10_000, 2);
    assert_eq!(found.iter().filter(|&&exponent| exponent > 0.015).count(), 13);
    assert_near(kaplan_yorke(&found), 27.1, 0.2);
    assert_near(found.iter().sum(), -40.0, 0.01);
}

#[test]
fn kuramoto_sivashinsky_has_its_published_exponents() {
    let long = KuramotoSivashinsky { h: 0.25, dt: 1.0, ..Default::default() };
    assert_near(exponents(&long.build().unwrap(), 1, 4, 4000, 5)[0], 0.094, 0.005);
    let short = KuramotoSivashinsky { length: 22.0, points: 64, stride: 1, ..long };
    assert_near(exponents(&short.build().unwrap(), 1, 4, 20_000, 5)[0], 0.046, 0.004);
}

#[test]
fn kolmogorov_flow_has_its_known_energy() {
    let flow = Kolmogorov::default().build().unwrap();
    let data =
        simulate(&flow, flow.initial_states(4, Seed(0)).unwrap(), 250).unwrap().select(|_, len| 50..len);
    assert_near(energy_spectrum(&data, true).unwrap().iter().sum::<f64>() / 1.5625, 0.44, 0.02);
}

#[test]
fn forecast_errors_follow_their_definitions() {
    // The truth stands at (1, 3) or (-1, -3): ranges 2 and 6, deviations 1 and 3. The model decays at rate 1.
    let truth = Trajectories::new(
        Layout::unnamed(vec![], 2),
        vec![[1.0, 3.0].repeat(21), [-1.0, -3.0].repeat(21)],
        Some(0.1),
    )
    .unwrap();
    let starts = Starts::spread(&truth, 1, 20, 2).unwrap();
    let measure = |model: &dyn Dynamics| {
        ForecastErrors::measure(model, &starts, Start::Warm, &Scales::of(&truth)).unwrap()
    };
    let errors = measure(&linear([-1.0, -1.0]));
    let rms = ((1..=10).map(|step| (1.0 - (-0.1 * step as f64).exp()).powi(2)).sum::<f64>() / 10.0).sqrt();
    assert_near(errors.rmse_std(10).mean, rms, 1e-8);
    assert_near(errors.nrmse(10).mean, 100.0 * rms / 2.0, 1e-6);
    // A built-in system has one range for all variables: that within a trajectory, which is 2.
    let mut built_in = truth.clone();
    built_in.provenance =
        Some(pfnn_core::Provenance { system: "lorenz63".into(), parameters: Default::default(), seed: None });
    let pooled = ForecastErrors::measure(&linear([-1.0, -1.0]), &starts, Start::Warm, &Scales::of(&built_in));
    assert_near(pooled.unwrap().nrmse(10).mean, 100.0 * rms * 5f64.sqrt() / 2.0, 1e-6);
    // 1 - exp(-t) passes 0.5 at t = 0.69.
    assert_eq!(errors.valid_steps(), [6, 6]);
    assert!(errors.nrmse(21).mean.is_nan());

    let exploding = measure(&linear([9.0, 0.0]));
    assert!(exploding.nrmse(5).mean.is_finite() && exploding.nrmse(10).mean == f64::INFINITY);
}

#[test]
fn a_travelling_wave_has_known_correlations_spectrum_and_kinetic_energy() {
    // ω = 6 cos(3x - t) gives v = 2 sin(3x - t) and u = 0.
    let omega = |index: usize| {
        6.0 * (TAU * (3.0 * (index / 8 % 16) as f64 / 16.0 - (index / 128) as f64 / 20.0)).cos()
    };
    let layout = Layout::unnamed(vec![Axis::new(16, true), Axis::new(8, true)], 1);
    let wave = Trajectories::new(layout, vec![(0..128 * 100).map(omega).collect()], None).unwrap();
    autocorrelation(&wave, 10)
        .iter()
        .enumerate()
        .for_each(|(lag, &found)| assert_near(found, (TAU * lag as f64 / 20.0).cos(), 1e-9));
    let along_x = spatial_correlation(&wave).unwrap();
    along_x
        .iter()
        .enumerate()
        .for_each(|(points, &found)| assert_near(found, (TAU * 3.0 * points as f64 / 16.0).cos(), 1e-9));
    for (vorticity, energy) in [(false, 9.0), (true, 1.0)] {
        let shells = energy_spectrum(&wave, vorticity).unwrap();
        assert_near(shells[3], energy, 1e-9);
        assert_near(shells.iter().sum(), energy, 1e-9);
    }
    turbulent_kinetic_energy(&wave).unwrap().into_iter().for_each(|energy| assert_near(energy, 1.0, 1e-9));
}

#[test]
fn settling_is_found_in_a_transient_and_not_on_the_attractor() {
    let ks = KuramotoSivashinsky::default().build().unwrap();
    let data = simulate(&ks, ks.initial_states(10, Seed(0)).unwrap(), 3000).unwrap();
    assert!((200..800).contains(&settling_time(&data)), "{}", settling_time(&data));
    assert_eq!(settling_time(&data.select(|_, len| 1000..len)), 0);
}
