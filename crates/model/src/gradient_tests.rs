//! Every parameter's gradient, from the fused kernels and from the plain operations, against finite
//! differences of the loss in `f64`.

use pfnn_core::{Axis, Layout, Seed, Trajectories};
use pfnn_nn::{Backend, Batch, ModelInfo, Objective, Term, gradient_errors};

use crate::{
    PaperPfnn, Pfnn, PfnnPlus,
    network::Network,
    objective::TwoPhase,
    transient::{CONTRACTION, INVARIANT},
};

fn info(grid: Vec<Axis>, channels: usize) -> ModelInfo {
    let layout = Layout::unnamed(grid, channels);
    let values = Seed(0).random().normals(4 * layout.frame_len());
    ModelInfo::of(&Trajectories::new(layout, vec![values], None).unwrap())
}

/// Moves every parameter off its special starting value, and draws a batch; the same on any backend.
fn disturb(network: &Network, phase: usize, horizon: usize) -> Batch {
    let (backend, mut random) = (network.parameters.backend(), Seed(1).random());
    for (_, var) in network.parameters.named() {
        let offset =
            backend.tensor((0..var.elem_count()).map(|_| 0.1 * random.normal()), var.shape()).unwrap();
        var.set(&(var.as_tensor() + offset).unwrap()).unwrap();
    }
    // Enough rows for several shards and chunks.
    let sites = network.embedding.sites().count();
    let shape = (sites * 600usize.div_ceil(sites), network.embedding.window_width());
    Batch {
        phase,
        windows: (0..=horizon)
            .map(|_| backend.tensor(random.normals(shape.0 * shape.1), shape).unwrap())
            .collect(),
    }
}

fn check(horizon: usize, expected_terms: [&[&str]; 2], build: impl Fn(&Backend) -> (Network, TwoPhase)) {
    let mut reached = std::collections::BTreeSet::new();
    for phase in [INVARIANT, CONTRACTION] {
        let [mut fused, mut plain, mut exact] =
            [Backend::cpu(), Backend::plain(), Backend::reference()].map(|backend| {
                let (network, objective) = build(&backend);
                (disturb(&network, phase, horizon), objective)
            });
        let terms = |(batch, objective): &mut (Batch, TwoPhase)| {
            objective.terms(batch, &mut Seed(2).random()).unwrap()
        };
        let mut names: Vec<_> = terms(&mut exact).iter().map(|term| term.name).collect();
        let mut seen = std::collections::BTreeSet::new();
        names.retain(|name| seen.insert(*name));
        assert_eq!(names, expected_terms[phase]);
        let sides = [&mut fused, &mut plain, &mut exact]
            .map(|side| (side.1.parameters().clone(), Term::total(&terms(side)).unwrap()));

        let (reference, exact_loss) = &sides[2];
        for (parameters, loss) in &sides {
            let [found, expected] = [loss, exact_loss].map(|loss| Backend::values(loss).unwrap()[0]);
            assert!((found / expected - 1.0).abs() < 1e-5, "{found} {expected}");
            let gradients = parameters.gradients(loss).unwrap();
            let errors = gradient_errors(reference, &gradients, || Term::total(&terms(&mut exact))).unwrap();
            for ((name, error), gradient) in errors.into_iter().zip(&gradients) {
                assert!(error < 2e-3, "{name} in phase {phase}: {error}");
                reached.extend(gradient.as_ref().map(|_| name));
            }
        }
    }
    assert_eq!(reached.len(), build(&Backend::cpu()).0.parameters.named().len());
}

fn check_published(settings: Pfnn, expected_terms: [&[&str]; 2]) {
    let settings = PaperPfnn::from(Pfnn { width: Some(20), latent: Some(9), projector_every: 1, ..settings });
    check(1, expected_terms, |backend| {
        let (network, backward) =
            settings.network(&info(vec![], 3), 5, backend, &mut Seed(3).random()).unwrap();
        let objective = settings.objective(&network, backward).unwrap();
        (network, objective)
    });
}

#[test]
fn published_with_the_decoded_loss() {
    let terms: [&[_]; 2] = [
        &["reconstruction", "prediction", "backward", "consistency"],
        &["reconstruction", "prediction", "contraction"],
    ];
    check_published(Pfnn { tied_backward: false, ..Pfnn::default() }, terms);
    check_published(Pfnn { probes: 4, delays: 2, ..Pfnn::default() }, terms);
}

#[test]
fn published_with_the_printed_loss() {
    let printed = Pfnn {
        prediction_weight: 0.0,
        backward_weight: 0.0,
        latent_weight: 1.0,
        latent_backward_weight: 1.0,
        ..Pfnn::default()
    };
    let invariant = ["reconstruction", "latent prediction", "latent backward", "consistency"];
    check_published(printed, [&invariant, &["reconstruction", "latent prediction", "contraction"]]);
}

fn plane() -> ModelInfo {
    info(vec![Axis::new(8, false), Axis::new(16, true)], 2)
}

#[test]
fn published_as_a_transformer() {
    let settings = PaperPfnn::from(Pfnn {
        width: Some(4),
        blocks: [1, 1, 1],
        latent: Some(10),
        identity_start: false,
        projector_every: 1,
        ..Pfnn::default()
    });
    let terms: [&[_]; 2] = [
        &["reconstruction", "prediction", "backward", "consistency"],
        &["reconstruction", "prediction", "contraction"],
    ];
    check(1, terms, |backend| {
        let (network, backward) = settings.network(&plane(), 5, backend, &mut Seed(3).random()).unwrap();
        let objective = settings.objective(&network, backward).unwrap();
        (network, objective)
    });
}

#[test]
fn the_transformer_starts_as_the_identity_on_what_its_latent_vector_can_hold() {
    let settings = PaperPfnn::from(Pfnn { width: Some(16), latent: Some(16), ..Pfnn::default() });
    let (network, backward) = settings.network(&plane(), 0, &Backend::cpu(), &mut Seed(3).random()).unwrap();
    // Each variable is constant on each 8 × 8 patch.
    let value = |index: i32| f64::from(index % 2 + index / 2 % 16 / 8);
    let windows = vec![Backend::cpu().tensor((0..256).map(value), (128, 2)).unwrap(); 2];
    let terms = settings
        .objective(&network, backward)
        .unwrap()
        .terms(&Batch { phase: INVARIANT, windows }, &mut Seed(0).random());
    assert!(Backend::values(&Term::total(&terms.unwrap()).unwrap()).unwrap()[0] < 1e-4);
}

#[test]
fn the_penalties_have_their_defining_values() {
    for probes in [0, 4000] {
        let pfnn = Pfnn { width: Some(8), latent: Some(6), probes, tied_backward: false, ..Pfnn::default() };
        let settings = PaperPfnn::from(pfnn);
        let (network, backward) =
            settings.network(&info(vec![], 3), 5, &Backend::cpu(), &mut Seed(3).random()).unwrap();
        let mut objective = settings.objective(&network, backward).unwrap();
        let mut batch = disturb(&network, INVARIANT, 1);
        let [g, c, b] = [network.operator(INVARIANT), network.operator(CONTRACTION), backward]
            .map(|w| network.parameters.matrix(w).unwrap());
        let identity = nalgebra::DMatrix::<f64>::identity(6, 6);
        let consistency = (&b * &g - &identity).norm() + (&g * &b - &identity).norm();
        let expansion: f64 = c.singular_values().iter().map(|value| (value * value - 1.0).max(0.0)).sum();
        for (phase, expected) in [(INVARIANT, consistency), (CONTRACTION, expansion)] {
            batch.phase = phase;
            let penalty = objective.terms(&batch, &mut Seed(0).random()).unwrap().pop().unwrap();
            let tolerance = if probes > 0 && phase == INVARIANT { 0.02 } else { 1e-5 };
            assert!(
                (6.0 * Backend::values(&penalty.value).unwrap()[0] / expected - 1.0).abs() < tolerance,
                "{}",
                penalty.name
            );
        }
    }
}

#[test]
fn with_the_papers_norms_the_loss_is_equation_8() {
    let printed = Pfnn {
        width: Some(8),
        latent: Some(6),
        prediction_weight: 0.0,
        backward_weight: 0.0,
        latent_weight: 1.0,
        latent_backward_weight: 1.0,
        ..Pfnn::default()
    };
    let settings = PaperPfnn { pfnn: printed, orthogonal_start: false, paper_norms: true };
    let backend = Backend::reference();
    let (network, backward) = settings.network(&info(vec![], 3), 0, &backend, &mut Seed(3).random()).unwrap();
    let mut batch = disturb(&network, INVARIANT, 1);
    batch.windows.iter_mut().for_each(|windows| *windows = windows.narrow(0, 0, 1).unwrap());

    let mut graph = network.graph();
    let window = graph.input(3);
    let latent = network.encode(&mut graph, window);
    let decoded = network.decode(&mut graph, latent);
    [window, latent, decoded].into_iter().for_each(|node| graph.output(node));
    let frozen = pfnn_nn::Program::new(graph, &network.parameters).unwrap().freeze().unwrap();
    let row = |values: &_| nalgebra::RowDVector::from_vec(Backend::values(values).unwrap());
    let [now, next] =
        [0, 1].map(|step| Vec::from_iter(frozen.run(&batch.windows[step..=step]).unwrap().iter().map(row)));
    let g = network.parameters.matrix(network.operator(INVARIANT)).unwrap();
    let identity = nalgebra::DMatrix::<f64>::identity(6, 6);
    let expected = (&now[1] * &g - &next[1]).norm()
        + (&next[1] * g.transpose() - &now[1]).norm()
        + 0.5 * ((g.transpose() * &g - &identity).norm() + (&g * g.transpose() - &identity).norm())
        + (&now[2] - &now[0]).norm();

    let terms = settings.objective(&network, backward).unwrap().terms(&batch, &mut Seed(0).random()).unwrap();
    assert!((Backend::values(&Term::total(&terms).unwrap()).unwrap()[0] / expected - 1.0).abs() < 1e-9);
}

#[test]
fn an_orthogonal_start_spreads_round_the_circle_and_leaves_the_carried_state_alone() {
    for identity_start in [false, true] {
        let pfnn = Pfnn { latent: Some(60), identity_start, tied_backward: false, ..Pfnn::default() };
        let settings = PaperPfnn { pfnn, orthogonal_start: true, paper_norms: false };
        let (network, backward) =
            settings.network(&info(vec![], 3), 5, &Backend::reference(), &mut Seed(3).random()).unwrap();
        let [g, b] = [network.operator(INVARIANT), backward].map(|w| network.parameters.matrix(w).unwrap());
        assert!((&g * &b).is_identity(1e-12) && g.transpose() == b);
        assert_eq!(g.view((0, 0), (3, 3)).is_identity(1e-12), identity_start);
        let on_the_left = pfnn_nn::eigenvalues(g).iter().filter(|[real, _]| *real < 0.0).count();
        assert!((25..=33).contains(&on_the_left), "{on_the_left}");
    }
}

#[test]
fn plus_on_vectors_lines_and_planes() {
    let small = PfnnPlus { width: Some(7), depth: Some(2), latent_weight: 0.3, ..PfnnPlus::default() };
    let mut forced = Axis::new(8, true);
    forced.symmetry = Some(4);
    let cases = [
        (info(vec![], 3), PfnnPlus { latent: Some(5), delays: 3, unroll: 3, ..small.clone() }),
        (
            info(vec![Axis::new(9, true)], 1),
            PfnnPlus { latent: Some(4), radius: Some(2), unroll: 3, reencode_every: 2, ..small.clone() },
        ),
        (info(vec![Axis::new(6, false)], 2), PfnnPlus { latent: Some(4), radius: Some(1), ..small.clone() }),
        (
            info(vec![Axis::new(8, false), forced], 2),
            PfnnPlus { latent: Some(10), depth: Some(1), blocks: Some(2), decoder_blocks: 1, ..small },
        ),
    ];
    for (info, settings) in cases {
        check(settings.unroll, [&["reconstruction", "prediction", "latent prediction"]; 2], |backend| {
            let network = settings.network(&info, 5, backend, &mut Seed(3).random()).unwrap();
            let objective = settings.objective(&network).unwrap();
            (network, objective)
        });
    }
}
