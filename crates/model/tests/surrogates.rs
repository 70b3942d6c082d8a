//! What trained models do.

use nalgebra::DMatrix;
use pfnn_core::{
    Axis, Dynamics, Layout, Seed, Split, Start, System, Trajectories, roll_out, settings::Overrides, simulate,
};
use pfnn_model::{Pfnn, PfnnPlus, Surrogate, Transient};
use pfnn_nn::{Backend, Context, Fit, Model, ModelFile, Training};
use pfnn_stats::{ForecastErrors, Scales, Starts};
use pfnn_systems::{Kolmogorov, KuramotoSivashinsky, Lorenz63, Lorenz96};

fn data(system: &dyn System, count: usize, frames: usize, seed: u64) -> Trajectories {
    simulate(system, system.initial_states(count, Seed(seed)).unwrap(), frames).unwrap()
}

fn train(settings: &dyn Fit, data: &Trajectories) -> ModelFile {
    settings.fit(&Split::new(data, 0.1).unwrap(), &Context::quiet(Seed(0))).unwrap().model.to_file().unwrap()
}

fn quick(steps: usize) -> PfnnPlus {
    let base = PfnnPlus::default();
    PfnnPlus {
        width: Some(32),
        noise: Some(0.0),
        training: Training { steps, ..base.training.clone() },
        ..base
    }
}

fn load(file: &ModelFile, overrides: &[(&str, usize)], backend: &Backend) -> Surrogate {
    let overrides: Overrides = overrides.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let load = if file.model == "pfnn" { Surrogate::load_published } else { Surrogate::load_plus };
    load(file, &overrides, backend).unwrap()
}

fn forecast(model: &dyn Dynamics, history: &[f64], steps: usize, start: Start) -> Vec<f64> {
    roll_out(model, &mut model.lift(history).unwrap().starting(start), steps, f64::MAX)
        .unwrap()
        .frames
        .series()
        .concat()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

fn nrmse_10(model: &dyn Dynamics, test: &Trajectories) -> f64 {
    let settled = test.select(|_, len| 50..len);
    let starts = Starts::spread(&settled, model.history(), 10, 20).unwrap();
    ForecastErrors::measure(model, &starts, Start::Warm, &Scales::of(&settled)).unwrap().nrmse(10).mean
}

fn square(values: Vec<f64>) -> DMatrix<f64> {
    DMatrix::from_row_slice(values.len().isqrt(), values.len().isqrt(), &values)
}

fn small_flow() -> Trajectories {
    data(&Kolmogorov { points: 32, h: 0.05, dt: 0.5, ..Default::default() }.build().unwrap(), 3, 40, 0)
}

fn small_ks() -> Trajectories {
    data(
        &KuramotoSivashinsky { length: 22.0, points: 64, stride: 1, h: 0.25, dt: 1.0 }.build().unwrap(),
        10,
        200,
        0,
    )
}

#[test]
fn trained_operators_are_exactly_orthogonal_and_contractive() {
    let lorenz = Lorenz63::default().build().unwrap();
    let model = load(&train(&quick(1000), &data(&lorenz, 40, 400, 0)), &[], &Backend::cpu());
    let (invariant, contraction) =
        (square(model.invariant_operator().unwrap()), square(model.contraction_operator().unwrap()));
    let identity = DMatrix::identity(invariant.nrows(), invariant.nrows());
    assert!((&invariant - &identity).norm() > 0.1, "G_m did not train");
    assert!((invariant.transpose() * &invariant - identity).norm() <= 1e-4);
    let stretches = contraction.singular_values();
    assert!(stretches.max() <= 1.0 + 1e-5 && stretches.min() < 0.99, "{stretches}");
    // Persistence is at 14.
    assert!(nrmse_10(&model, &data(&lorenz, 5, 400, 1)) < 0.3);
}

#[test]
fn the_published_model_learns_and_its_latent_roll_out_keeps_its_norm() {
    let lorenz = Lorenz63::default().build().unwrap();
    let settings = Pfnn {
        training: Training { steps: 2500, learning_rate: 3e-3, ..Pfnn::default().training },
        ..Pfnn::default()
    };
    let mut file = train(&settings, &data(&lorenz, 20, 400, 0));
    assert!(nrmse_10(&load(&file, &[], &Backend::cpu()), &data(&lorenz, 5, 400, 1)) < 2.0);

    file.settings.insert("orthogonalize".into(), true.into());
    let latent = load(&file, &[("reencode_every", 0)], &Backend::cpu());
    let mut states = latent.lift(&[1.0, 2.0, 20.0]).unwrap();
    let norm = |values: &[f64]| values[3..].iter().map(|z| z * z).sum::<f64>().sqrt();
    let before = norm(&states.values);
    latent.advance(&mut states, 1000, None).unwrap();
    assert!((norm(&states.values) / before - 1.0).abs() < 1e-3);
}

#[test]
fn a_cold_start_switches_from_the_contraction_to_the_invariant_operator() {
    let settings = PfnnPlus { transient: Transient::Frames(5), ..quick(100) };
    let model = load(
        &train(&settings, &data(&Lorenz63::default().build().unwrap(), 10, 100, 0)),
        &[],
        &Backend::cpu(),
    );
    let cold = forecast(&model, &[20.0, -10.0, 5.0], 8, Start::Cold);
    let warm_from = |frame: usize| forecast(&model, &cold[3 * frame..][..3], 1, Start::Warm);
    assert!(distance(&warm_from(3), &cold[12..15]) > 1e-2);
    assert!(distance(&warm_from(4), &cold[15..18]) < 1e-4);
}

#[test]
fn shifting_the_input_shifts_the_output() {
    let ring = data(&Lorenz96::default().build().unwrap(), 10, 100, 0);
    // Along x by a patch, and along y by the forcing's period.
    for (data, shifts) in [(ring, vec![7]), (small_flow(), vec![4, 8])] {
        let model = load(&train(&quick(40), &data), &[], &Backend::cpu());
        let shifted = |frame: &[f64]| {
            let (mut frame, mut block) = (frame.to_vec(), frame.len());
            for (points, shift) in data.layout().grid_shape().into_iter().zip(&shifts) {
                frame.chunks_mut(block).for_each(|line| line.rotate_right(shift * block / points));
                block /= points;
            }
            frame
        };
        let start = data.window(0, 30..31);
        let next = forecast(&model, start, 1, Start::Warm);
        assert!(distance(&next, start) > 0.1);
        assert!(distance(&forecast(&model, &shifted(start), 1, Start::Warm), &shifted(&next)) < 1e-4);
    }
}

#[test]
fn a_model_of_one_ring_forecasts_a_ring_ten_times_as_large() {
    let ring = |size, seed| data(&Lorenz96 { size, ..Default::default() }.build().unwrap(), 20, 200, seed);
    let model = load(&train(&quick(800), &ring(40, 0)), &[], &Backend::cpu());
    let (small, large) =
        (nrmse_10(&model, &ring(40, 1)), nrmse_10(&*model.on_grid(&[400]).unwrap(), &ring(400, 1)));
    // Persistence is at 20.
    assert!(large < 4.0 && large < 1.3 * small, "{small} {large}");
}

#[test]
fn learned_positions_tie_a_model_to_its_grid() {
    let values = Seed(0).random().normals(8 * 50);
    let bounded =
        Trajectories::new(Layout::unnamed(vec![Axis::new(8, false)], 1), vec![values], None).unwrap();
    let error = load(&train(&quick(5), &bounded), &[], &Backend::cpu()).on_grid(&[16]).err().unwrap();
    assert!(error.to_string().contains("only a periodic axis"), "{error}");
}

#[test]
fn roll_outs_keep_the_mean_and_the_band_that_the_data_keeps() {
    let data = small_ks();
    let mut file = train(&PfnnPlus { guard: false, ..quick(60) }, &data);
    let start: Vec<_> = data.window(0, 150..151).iter().map(|u| u + 0.1).collect();
    let mean_and_nyquist = |file: &ModelFile| {
        let frames = forecast(&load(file, &[], &Backend::cpu()), &start, 5, Start::Warm);
        let last = &frames[4 * 64..];
        [
            last.iter().sum::<f64>() / 64.0 - 0.1,
            last.chunks(2).map(|pair| pair[0] - pair[1]).sum::<f64>() / 64.0,
        ]
        .map(f64::abs)
    };
    let [drift, nyquist] = mean_and_nyquist(&file);
    assert!(drift < 1e-6 && nyquist < 1e-7, "{drift} {nyquist}");
    file.settings.extend(["conserve_mean", "remove_empty_modes"].map(|name| (name.into(), false.into())));
    let [drift, nyquist] = mean_and_nyquist(&file);
    assert!(drift > 1e-4 && nyquist > 1e-6, "{drift} {nyquist}");
}

#[test]
fn the_guard_holds_a_state_in_the_widened_box_and_counts_it() {
    let data = data(&Lorenz63::default().build().unwrap(), 10, 100, 0);
    for backend in [Backend::cpu(), Backend::reference()] {
        let model = load(&train(&quick(20), &data), &[], &backend);
        let mut states = model.lift(&[1.0, 2.0, 20.0, 1e4, 0.0, 0.0]).unwrap();
        model.advance(&mut states, 1, None).unwrap();
        assert_eq!(states.guarded, 1);
        assert!(model.observe(&states).unwrap().iter().all(|value| value.abs() <= 2.0 * data.magnitude()));
    }
}

#[test]
fn fused_and_plain_roll_outs_agree() {
    let transient = Transient::Frames(2);
    let published = Pfnn {
        delays: 2,
        transient,
        training: Training { steps: 30, ..Training::default() },
        ..Pfnn::default()
    };
    let cases: [(&dyn Fit, _); 3] = [
        (&published, data(&Lorenz63::default().build().unwrap(), 10, 50, 0)),
        (&PfnnPlus { transient, ..quick(30) }, small_ks()),
        (&PfnnPlus { transient, delays: 2, ..quick(15) }, small_flow()),
    ];
    for (settings, data) in cases {
        let file = train(settings, &data);
        for every in [1, 3, 0] {
            let [fused, plain] = [Backend::cpu(), Backend::reference()].map(|backend| {
                let model = load(&file, &[("reencode_every", every)], &backend);
                forecast(&model, &data.endings(model.history()).unwrap(), 5, Start::Cold)
            });
            assert!(distance(&fused, &plain) < 2e-5 * data.magnitude(), "{} every {every}", file.model);
        }
    }
}

#[test]
fn as_a_candle_module_it_takes_the_step_of_a_roll_out_and_passes_gradients_to_its_input() {
    use pfnn_nn::{
        candle_core::{Tensor, Var},
        candle_nn::Module,
    };

    let data = small_flow();
    let model = load(
        &train(&PfnnPlus { delays: 2, blocks: Some(1), ..quick(30) }, &data),
        &[],
        &Backend::reference(),
    );
    let history = data.endings(2).unwrap();
    let input = |values: &[f64]| Backend::reference().tensor(values.iter().copied(), (3, 2, 32, 32)).unwrap();
    let tracked = Var::from_tensor(&input(&history)).unwrap();
    let next = model.forward(&tracked).unwrap();
    assert_eq!(next.dims(), [3, 32, 32, 1]);
    assert!(distance(&Backend::values(&next).unwrap(), &forecast(&model, &history, 1, Start::Warm)) < 1e-9);

    let energy = |next: Tensor| next.sqr().unwrap().sum_all().unwrap();
    let gradient = Backend::values(energy(next).backward().unwrap().get(&tracked).unwrap()).unwrap();
    let direction = Seed(1).random().normals(history.len());
    let moved = |step: f64| {
        let values: Vec<_> =
            history.iter().zip(&direction).map(|(value, along)| value + step * along).collect();
        Backend::values(&energy(model.forward(&input(&values)).unwrap())).unwrap()[0]
    };
    let slope = (moved(1e-5) - moved(-1e-5)) / 2e-5;
    assert!((pfnn_core::simd::dot(&gradient, &direction) / slope - 1.0).abs() < 1e-5);
    assert!(model.forward(&input(&history).narrow(1, 0, 1).unwrap()).is_err());
}

#[test]
fn a_tied_backward_operator_holds_the_eigenvalues_on_the_circle_and_a_free_one_does_not() {
    let data = data(&Lorenz96 { size: 9, ..Default::default() }.build().unwrap(), 20, 200, 0);
    let on_the_circle = |tied_backward| {
        let training = Training { steps: 1500, batch: 32, learning_rate: 6e-3, ..Training::default() };
        let settings = Pfnn { tied_backward, transient: Transient::Frames(0), training, ..Pfnn::default() };
        let (_, values) =
            load(&train(&settings, &data), &[], &Backend::cpu()).operator_eigenvalues().unwrap().remove(0);
        values.iter().filter(|[real, imaginary]| (real.hypot(*imaginary) - 1.0).abs() < 0.05).count()
    };
    let (tied, free) = (on_the_circle(Pfnn::default().tied_backward), on_the_circle(false));
    assert!(tied == 36 && free < 30, "{tied} {free}");
}
