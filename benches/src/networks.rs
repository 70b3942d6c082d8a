//! The unit is one step, of a whole batch.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use pfnn_baselines::{Dmd, Edmd, Esn, Fno, Koopman, Lstm, Mno, Nvar};
use pfnn_core::{Axis, Layout, Result, Seed, Split, Start, Trajectories};
use pfnn_model::{Pfnn, PfnnPlus, Transient};
use pfnn_nn::{Context, Fit, Method, Progress, Training};

use crate::{Workload, timed};

/// The state and latent sizes of the dense networks, whose hidden layers have 10m units.
const DENSE_SIZES: [(usize, usize); 3] = [(3, 30), (40, 160), (128, 512)];
/// The sizes of `pfnn-plus` on the Kuramoto-Sivashinsky grid: radius, width and latent channels.
const PLUS_SIZES: (usize, usize, usize) = (10, 96, 32);
const KS_POINTS: usize = 128;

/// Random frames: what they hold does not change the work.
fn noise(layout: Layout) -> Result<Split> {
    let frames = |count: usize| {
        Trajectories::new(layout.clone(), vec![Seed(0).random().normals(count * layout.frame_len())], None)
    };
    Ok(Split { train: frames(1000)?, validation: frames(9)?, validation_start: Start::Warm })
}

fn vector(size: usize) -> Layout {
    Layout::unnamed(vec![], size)
}

fn line(points: usize) -> Layout {
    Layout::unnamed(vec![Axis::new(points, true)], 1)
}

fn plane() -> Layout {
    Layout::unnamed(vec![Axis::new(64, true); 2], 1)
}

/// The dense PFNN with the two loss terms that the peers have, and Adam.
fn dense((size, latent): (usize, usize), steps: usize) -> Pfnn {
    Pfnn {
        width: Some(10 * size),
        latent: Some(latent),
        // The kernel for a single state skips zeros, of which an identity start has more than a trained network.
        identity_start: false,
        transient: Transient::Frames(0),
        backward_weight: 0.0,
        consistency_weight: 0.0,
        training: Training { steps, batch: 256, learning_rate: 1e-6, ..Training::default() },
        ..Pfnn::default()
    }
}

/// The multiply-adds of one sample in a dense encoder, which are those of the decoder too, and in the operator.
fn dense_work((size, latent): (usize, usize)) -> (f64, f64) {
    ((10 * size * (11 * size + latent)) as f64, (latent * latent) as f64)
}

fn plus(optimizer: Method, steps: usize) -> PfnnPlus {
    let (radius, width, latent) = PLUS_SIZES;
    PfnnPlus {
        radius: Some(radius),
        width: Some(width),
        latent: Some(latent),
        depth: Some(3),
        transient: Transient::Frames(0),
        noise: Some(0.0),
        training: Training { steps, batch: 8, optimizer, learning_rate: 1e-6, ..Training::default() },
        ..PfnnPlus::default()
    }
}

/// The multiply-adds at one site in the encoder of [`plus`], and in its operator and its decoder.
fn plus_work() -> (f64, f64, f64) {
    let (radius, width, latent) = PLUS_SIZES;
    (
        (width * (2 * radius + 2 * width + latent)) as f64,
        (latent * latent) as f64,
        (width * (latent + 1)) as f64,
    )
}

/// `steps` steps of `batch` members, keeping every frame.
fn rollout(
    name: &str,
    fit: impl Fit + 'static,
    layout: Layout,
    (batch, steps): (usize, usize),
    multiply_adds: Option<f64>,
) -> Workload {
    Workload::new(
        format!("rollout/{name}/batch-{batch}"),
        multiply_adds.map(|work| 2.0 * work * batch as f64),
        move || {
            let data = noise(layout.clone())?;
            let model = fit.fit(&data, &Context::quiet(Seed(0)))?.model;
            let start = model.lift(&data.train.window(0, 0..batch).repeat(model.history()))?;
            let mut frames = vec![0.0; batch * steps * layout.frame_len()];
            timed(steps, move || model.advance(&mut start.clone(), steps, Some(&mut frames)))
        },
    )
}

pub fn rollouts() -> Vec<Workload> {
    let (encoder, operator, decoder) = plus_work();
    let plus_on = |name: &str, points: usize, batch| {
        rollout(
            name,
            plus(Method::Adam, 1),
            line(points),
            (batch, 40),
            Some(points as f64 * (encoder + operator + decoder)),
        )
    };
    let mut workloads = Vec::new();
    for batch in [1, 100] {
        for sizes in DENSE_SIZES {
            let ((coder, operator), steps) = (dense_work(sizes), if sizes.0 == 3 { 1000 } else { 40 });
            workloads.push(rollout(
                &format!("dense-{}", sizes.0),
                dense(sizes, 1),
                vector(sizes.0),
                (batch, steps),
                Some(2.0 * coder + operator),
            ));
        }
        workloads.push(plus_on("plus-ks", KS_POINTS, batch));
    }
    workloads.extend([
        rollout(
            "latent-40",
            Pfnn { reencode_every: 0, ..dense(DENSE_SIZES[1], 1) },
            vector(40),
            (100, 40),
            None,
        ),
        rollout("dmd-128", Dmd::default(), vector(128), (100, 40), None),
        // Ten times the members, and the grid.
        plus_on("plus-ks", KS_POINTS, 1000),
        plus_on("plus-1280", 10 * KS_POINTS, 100),
    ]);
    workloads.extend(other_rollouts());
    workloads
}

/// The other models, at their default sizes.
fn other_rollouts() -> Vec<Workload> {
    let (once, ks, few) =
        (Training { steps: 1, batch: 2, ..Training::default() }, || line(KS_POINTS), (8, 4));
    let (fno, plus) = (
        Fno { training: once.clone(), ..Fno::default() },
        PfnnPlus { noise: Some(0.0), training: once.clone(), ..PfnnPlus::default() },
    );
    vec![
        rollout("plus-3", plus.clone(), vector(3), (100, 1000), None),
        rollout("plus-plane", plus, plane(), few, None),
        rollout("transformer-plane", Pfnn { training: once.clone(), ..Pfnn::default() }, plane(), few, None),
        rollout("lstm-128", Lstm { training: once.clone(), ..Lstm::default() }, ks(), (100, 40), None),
        rollout("koopman-128", Koopman { training: once, ..Koopman::default() }, ks(), (100, 40), None),
        rollout("edmd-128", Edmd::default(), ks(), (100, 40), None),
        rollout("fno-ks", fno.clone(), ks(), (100, 40), None),
        rollout("fno-plane", fno.clone(), plane(), few, None),
        rollout("mno-ks", Mno { operator: fno, ..Mno::default() }, ks(), (100, 40), None),
        rollout("esn-ks", Esn { samples: 5000, ..Esn::default() }, ks(), (100, 4), None),
        rollout("nvar-ks", Nvar { samples: 5000, ..Nvar::default() }, ks(), (100, 40), None),
    ]
}

/// The time of a step within the real training loop, taken between its last two reports.
fn training(
    name: &str,
    fit: impl Fit + Clone + 'static,
    layout: Layout,
    multiply_adds: Option<f64>,
) -> Workload {
    Workload::new(format!("train/{name}"), multiply_adds.map(|work| 2.0 * work), move || {
        let (data, fit) = (noise(layout.clone())?, fit.clone());
        Ok(Box::new(move || {
            let reports = Mutex::new(Vec::new());
            let record = |news| {
                if let (Progress::Step { step, .. }, Ok(mut reports)) = (news, reports.lock()) {
                    reports.push((step as u32, Instant::now()));
                }
            };
            fit.fit(&data, &Context { progress: &record, ..Context::quiet(Seed(0)) })?;
            let reports = reports.into_inner().unwrap_or_default();
            Ok(reports
                .last_chunk()
                .map_or(Duration::MAX, |[(from, start), (to, end)]| (*end - *start) / (to - from)))
        }))
    })
}

pub fn training_steps() -> Vec<Workload> {
    const STEPS: usize = 40;
    // A backward pass is twice the forward one. The decoder runs twice.
    let mut workloads = Vec::from(DENSE_SIZES.map(|sizes| {
        let (coder, operator) = dense_work(sizes);
        training(
            &format!("dense-{}", sizes.0),
            dense(sizes, STEPS),
            vector(sizes.0),
            Some(256.0 * 3.0 * (3.0 * coder + operator)),
        )
    }));
    let (encoder, operator, decoder) = plus_work();
    let work = (8 * KS_POINTS) as f64 * (3.0 * encoder + 3.0 * operator + 6.0 * decoder);
    for (name, optimizer) in [("plus-ks", Method::Adam), ("plus-ks-soap", Method::Soap)] {
        workloads.push(training(name, plus(optimizer, STEPS), line(KS_POINTS), Some(work)));
    }
    let briefly = |training: Training| Training { steps: STEPS, ..training };
    let (plus, fno, lstm) = (PfnnPlus::default(), Fno::default(), Lstm::default());
    // A step on a table should take a time in proportion to its columns.
    for columns in [250, 1000, 10_000] {
        let defaults =
            PfnnPlus { noise: Some(0.0), training: briefly(plus.training.clone()), ..plus.clone() };
        workloads.push(training(&format!("plus-table-{columns}"), defaults, vector(columns), None));
    }
    workloads.extend([
        training(
            "plus-plane",
            PfnnPlus { noise: Some(0.0), training: briefly(plus.training), ..plus },
            plane(),
            None,
        ),
        training("fno-ks", Fno { training: briefly(fno.training), ..fno }, line(KS_POINTS), None),
        training("lstm-128", Lstm { training: briefly(lstm.training), ..lstm }, line(KS_POINTS), None),
    ]);
    workloads
}
