//! `pfnn-plus` beside the solver that it replaces. The unit is one frame of all members.

use pfnn_core::{Dynamics, Result, Seed, Split, States, System, simulate};
use pfnn_model::PfnnPlus;
use pfnn_nn::{Context, Fit, Training};
use pfnn_systems::{Kolmogorov, KuramotoSivashinsky, Lorenz63, Lorenz96};

use crate::{Run, Workload, timed};

pub(crate) const MEMBERS: usize = 32;

pub(crate) fn advancing(dynamics: Box<dyn Dynamics>, start: States, frames: usize) -> Result<Run> {
    timed(frames, move || dynamics.advance(&mut start.clone(), frames, None))
}

fn pair<S: System + 'static>(name: &str, frames: usize, build: fn() -> Result<S>) -> [Workload; 2] {
    let solver = move || {
        let system = build()?;
        let start = system.initial_states(MEMBERS, Seed(0))?;
        advancing(Box::new(system), start, frames)
    };
    // Simulated data, since the constraints that a model finds in it are part of its work.
    let surrogate = move || {
        let system = build()?;
        let data = simulate(&system, system.initial_states(MEMBERS, Seed(0))?, 20)?;
        let plus = PfnnPlus::default();
        let plus = PfnnPlus { noise: Some(0.0), training: Training { steps: 1, ..plus.training }, ..plus };
        let model = plus.fit(&Split::new(&data, 0.1)?, &Context::quiet(Seed(0)))?.model;
        let start = model.lift(&data.endings(model.history())?)?;
        advancing(model, start, frames)
    };
    [
        Workload::new(format!("frame/{name}/solver"), None, solver),
        Workload::new(format!("frame/{name}/pfnn-plus"), None, surrogate),
    ]
}

pub fn workloads() -> Vec<Workload> {
    [
        pair("lorenz63", 1000, || Lorenz63::default().build()),
        pair("lorenz96-40", 100, || Lorenz96 { size: 40, ..Default::default() }.build()),
        pair("ks", 40, || KuramotoSivashinsky::default().build()),
        pair("kolmogorov", 2, || Kolmogorov::default().build()),
    ]
    .into_iter()
    .flatten()
    .collect()
}
