//! Each baseline against something that is known.

use std::f64::consts::TAU;

use pfnn_baselines::{Dictionary, Dmd, Edmd, Esn, Fno, Koopman, Lstm, Mno, Nvar};
use pfnn_core::{
    Axis, Dynamics, Error, Layout, Seed, Split, Start, System, Trajectories, roll_out, settings::Overrides,
    simulate,
};
use pfnn_nn::{Backend, Constraints, Context, Fit, Model, Training};
use pfnn_stats::{ForecastErrors, Scales, Starts};
use pfnn_systems::{Lorenz63, Lorenz96};

fn fit(settings: &dyn Fit, data: &Trajectories) -> Box<dyn Model> {
    settings.fit(&Split::new(data, 0.1).unwrap(), &Context::quiet(Seed(0))).unwrap().model
}

fn data(system: &dyn System, count: usize, frames: usize, seed: u64) -> Trajectories {
    simulate(system, system.initial_states(count, Seed(seed)).unwrap(), frames).unwrap()
}

fn lorenz(count: usize, frames: usize, seed: u64) -> Trajectories {
    data(&Lorenz63::default().build().unwrap(), count, frames, seed)
}

fn forecast(model: &dyn Dynamics, history: &[f64], steps: usize) -> Vec<f64> {
    roll_out(model, &mut model.lift(history).unwrap(), steps, f64::MAX).unwrap().frames.series().concat()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

fn errors(model: &dyn Dynamics, test: &Trajectories, steps: usize) -> ForecastErrors {
    let settled = test.select(|_, len| 100..len);
    let starts = Starts::spread(&settled, model.history(), steps, 20).unwrap();
    ForecastErrors::measure(model, &starts, Start::Warm, &Scales::of(&settled)).unwrap()
}

fn short(steps: usize, training: &Training) -> Training {
    Training { steps, ..training.clone() }
}

fn small_fno(steps: usize) -> Fno {
    Fno {
        width: Some(16),
        layers: Some(2),
        training: short(steps, &Fno::default().training),
        ..Fno::default()
    }
}

/// Orbits of a map of the plane from random points.
fn orbits(map: impl Fn([f64; 2]) -> [f64; 2], frames: usize) -> Trajectories {
    let mut random = Seed(0).random();
    let orbit = |_| {
        let start = [0, 1].map(|_| random.uniform(-1.0, 1.0));
        std::iter::successors(Some(start), |&point| Some(map(point))).take(frames).flatten().collect()
    };
    Trajectories::new(Layout::unnamed(vec![], 2), (0..40).map(orbit).collect(), None).unwrap()
}

/// The example of Brunton et al. (arXiv 1510.03007), on which 1, x, y and x² span an invariant subspace.
#[test]
fn edmd_finds_the_koopman_eigenvalues_of_a_map_with_a_finite_closure() {
    let data = orbits(|[x, y]| [0.9 * x, 0.5 * y + 0.31 * x * x], 12);
    let model = fit(
        &Edmd {
            dictionary: Dictionary::Polynomial,
            relift: false,
            ridge: 0.0,
            transient: Some(0),
            ..Edmd::default()
        },
        &data,
    );
    let found = &model.operator_eigenvalues().unwrap()[0].1;
    for expected in [1.0, 0.9, 0.5, 0.81] {
        assert!(found.iter().any(|[re, im]| (re - expected).hypot(*im) < 1e-8), "{found:?}");
    }
    assert!(distance(&forecast(&*model, data.window(39, 0..1), 11), data.window(39, 1..12)) < 1e-8);
}

#[test]
fn edmd_on_delays_continues_a_sum_of_waves() {
    let wave = (0..400).map(|time| (0.3 * f64::from(time)).sin() + 0.5 * (1.1 * f64::from(time)).cos());
    let data = Trajectories::new(Layout::unnamed(vec![], 1), vec![wave.collect()], None).unwrap();
    let model = fit(&Edmd { dictionary: Dictionary::Delay, delays: 4, ridge: 0.0, ..Edmd::default() }, &data);
    assert!(distance(&forecast(&*model, data.window(0, 366..370), 30), data.window(0, 370..400)) < 1e-8);
}

#[test]
fn nvar_recovers_the_henon_map_beyond_its_data() {
    let henon = |[x, y]: [f64; 2]| [1.0 - 1.4 * x * x + y, 0.3 * x];
    let model =
        fit(&Nvar { degree: Some(2), ridge: 0.0, transient: Some(0), ..Nvar::default() }, &orbits(henon, 3));
    assert!(distance(&forecast(&*model, &[7.0, -5.0], 1), &henon([7.0, -5.0])) < 1e-8);
}

#[test]
fn the_regressions_forecast_lorenz_63_for_many_lyapunov_times() {
    let (train, test) = (lorenz(20, 1000, 0), lorenz(5, 1000, 1));
    let cases: [(&dyn Fit, f64); 3] = [
        (&Nvar { degree: Some(8), ridge: 1e-13, transient: Some(100), ..Nvar::default() }, 12.0),
        (&Esn { width: 300, transient: Some(100), ..Esn::default() }, 6.0),
        (&Edmd { transient: Some(100), ..Edmd::default() }, 6.0),
    ];
    for (settings, least) in cases {
        let valid = errors(&*fit(settings, &train), &test, 500).valid_steps();
        let time = valid.iter().sum::<usize>() as f64 / valid.len() as f64 * 0.05 * 0.906;
        assert!(time > least, "{time} against {least}");
    }
}

/// One variable does not determine the next, so only a model that remembers can do well.
#[test]
fn the_recurrent_models_remember() {
    let observed = |data: Trajectories| {
        let series = data.series().iter().map(|values| values.iter().step_by(3).copied().collect());
        Trajectories::new(Layout::unnamed(vec![], 1), series.collect(), None).unwrap()
    };
    let (train, test) = (observed(lorenz(20, 1000, 0)), observed(lorenz(5, 400, 1)));
    let error = |settings: &dyn Fit| errors(&*fit(settings, &train), &test, 10).nrmse(10).mean;
    let memoryless = error(&Nvar::default());
    let lstm = Lstm { width: Some(32), training: short(1500, &Lstm::default().training), ..Lstm::default() };
    let remembering = [error(&lstm), error(&Esn { width: 200, spectral_radius: 0.6, ..Esn::default() })];
    assert!(remembering.iter().all(|&error| error < memoryless / 4.0), "{remembering:?} {memoryless}");
}

#[test]
fn local_regressions_treat_every_point_alike_and_refuse_planes() {
    let ring = data(&Lorenz96 { size: 12, ..Default::default() }.build().unwrap(), 10, 200, 0);
    let plane =
        ring.clone().with_layout(Layout::unnamed(vec![Axis::new(3, true), Axis::new(4, true)], 1)).unwrap();
    let cases: [&dyn Fit; 2] = [&Nvar::default(), &Esn { width: 100, patch: 2, radius: 1, ..Esn::default() }];
    for settings in cases {
        let model = fit(settings, &ring);
        let shifted = |frames: &[f64]| {
            frames.chunks(12).flat_map(|frame| [&frame[4..], &frame[..4]].concat()).collect::<Vec<_>>()
        };
        let history = ring.window(0, 100..100 + model.history());
        assert!(
            distance(&forecast(&*model, &shifted(history), 3), &shifted(&forecast(&*model, history, 3)))
                < 1e-9
        );
        let refusal = settings.fit(&Split::new(&plane, 0.1).unwrap(), &Context::quiet(Seed(0))).err();
        assert!(matches!(refusal, Some(Error::Unsuitable(_))));
    }
}

/// A few waves that travel along the last axis and decay, at `points` points along each of `axes`.
fn waves(axes: u32, points: usize, count: usize, seed: u64) -> Trajectories {
    let mut random = Seed(seed).random();
    let series = |_| {
        let modes = [1.0, 2.0, 3.0].map(|mode| (mode, random.normal(), random.uniform(0.0, TAU)));
        let value = |index: usize| {
            let place = |index: usize| (index % points) as f64 / points as f64;
            let (time, across) =
                ((index / points.pow(axes)) as f64, f64::from(axes - 1) * place(index / points));
            let wave = |&(mode, size, phase): &(f64, f64, f64)| {
                size * (-0.01 * mode * mode * time).exp()
                    * (TAU * (mode * (place(index) - 0.05 * time) + across) + phase).cos()
            };
            modes.iter().map(wave).sum()
        };
        (0..5 * points.pow(axes)).map(value).collect()
    };
    let layout = Layout::unnamed(vec![Axis::homogeneous(points, 1.0); axes as usize], 1);
    Trajectories::new(layout, (0..count).map(series).collect(), None).unwrap()
}

#[test]
fn an_fno_runs_at_twice_its_training_resolution() {
    for axes in [1, 2] {
        let model = fit(&Fno { modes: Some(5), ..small_fno(500) }, &waves(axes, 12, 100, 0));
        let (finer, test) = (model.on_grid(&vec![24; axes as usize]).unwrap(), waves(axes, 24, 1, 1));
        let (now, next) = (test.window(0, 1..2), test.window(0, 2..3));
        let error = distance(&forecast(&*finer, now, 1), next);
        assert!(error < 0.05 * distance(now, next), "{error} on {axes} axes");
        assert!(
            model.on_grid(&vec![6; axes as usize]).is_err_and(|error| error.to_string().contains("modes"))
        );
    }
}

#[test]
fn an_mno_returns_from_ten_times_the_attractors_radius() {
    let ring = data(&Lorenz96 { size: 12, ..Default::default() }.build().unwrap(), 20, 200, 0);
    for data in [lorenz(20, 400, 0), ring] {
        let model = fit(&Mno { operator: small_fno(1500), ..Mno::default() }, &data);
        let centre = data.mean_frame();
        let radius =
            |frame: &[f64]| frame.iter().zip(&centre).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
        let (attractor, mut random) = (data.frames().map(radius).fold(0.0, f64::max), Seed(1).random());
        for _ in 0..10 {
            let direction = random.normals(centre.len());
            let factor = 10.0 * attractor / pfnn_core::simd::dot(&direction, &direction).sqrt();
            let far: Vec<_> =
                centre.iter().zip(direction).map(|(centre, along)| centre + factor * along).collect();
            let mut states = model.lift(&far).unwrap();
            model.advance(&mut states, 60, None).unwrap();
            assert!(radius(&model.observe(&states).unwrap()) < attractor);
            assert!((1..20).contains(&states.guarded), "{}", states.guarded);
        }
    }
}

#[test]
fn the_dissipativity_term_teaches_an_mno_to_halve_the_shell() {
    let data = lorenz(20, 400, 0);
    let error = |dissipativity_weight| {
        let model = fit(&Mno { dissipativity_weight, operator: small_fno(1500), ..Mno::default() }, &data);
        let (info, ball) =
            (model.info(), model.to_file().unwrap().findings_as::<Constraints>().unwrap().ball.unwrap());
        // Along one axis, where the root mean square is four fifths of the guard's radius.
        let size = 0.8 * f64::from(ball.radius) * 3f64.sqrt();
        let error = |axis: usize| {
            let at = |size: f64| {
                (0..3)
                    .map(|index| info.mean[index] + f64::from(index == axis) * size * info.scale[index])
                    .collect::<Vec<_>>()
            };
            distance(&forecast(&*model, &at(size), 1), &at(size / 2.0)) / distance(&at(size), &at(size / 2.0))
        };
        (0..3).map(error).fold(0.0, f64::max)
    };
    let (with, without) = (error(0.1), error(0.0));
    assert!(with < 0.25 && without > 0.75, "{with} {without}");
}

#[test]
fn fused_and_plain_roll_outs_agree() {
    let (data, none) = (waves(2, 8, 10, 0), Overrides::new());
    let lstm = Lstm {
        delays: 2,
        unroll: 3,
        width: Some(20),
        training: short(30, &Training::default()),
        ..Lstm::default()
    };
    let mno = Mno { operator: Fno { delays: 2, ..small_fno(30) }, ..Mno::default() };
    let koopman = Koopman {
        delays: 2,
        width: Some(8),
        training: Training { batch: 4, ..short(30, &Training::default()) },
        ..Koopman::default()
    };
    let [lstm, mno, koopman] =
        [&lstm as &dyn Fit, &mno, &koopman].map(|settings| fit(settings, &data).to_file().unwrap());
    // The second member starts where the MNO's two maps blend, and the third beyond.
    let history: Vec<_> = [1.0, 4.0, 20.0]
        .iter()
        .flat_map(|factor| data.window(0, 0..2).iter().map(move |value| factor * value))
        .collect();
    let [fused, plain] = [Backend::cpu(), Backend::reference()].map(|backend| {
        let models: [&dyn Dynamics; 3] = [
            &Lstm::load(&lstm, &none, &backend).unwrap(),
            &Mno::load(&mno, &none, &backend).unwrap(),
            &Koopman::load(&koopman, &none, &backend).unwrap(),
        ];
        models.map(|model| forecast(model, &history, 5))
    });
    for (fused, plain) in fused.iter().zip(&plain) {
        assert!(distance(fused, plain) < 1e-3 * data.magnitude());
    }
}

#[test]
fn too_little_data_is_said() {
    let cases: [&dyn Fit; 4] = [
        &Esn::default(),
        &Lstm::default(),
        &Nvar { delays: 9, ..Nvar::default() },
        &Dmd { delays: 9, ..Dmd::default() },
    ];
    for settings in cases {
        let error = settings
            .fit(&Split::new(&lorenz(2, 8, 0), 0.5).unwrap(), &Context::quiet(Seed(0)))
            .err()
            .unwrap();
        assert!(error.to_string().contains("too little"), "{error}");
    }
}
