//! The unit is the whole run: so many solver steps of so many trajectories.

use pfnn_core::{Result, Seed, System};
use pfnn_systems::{Kolmogorov, KuramotoSivashinsky, Lorenz63, Lorenz96};

use crate::{Workload, timed};

/// `build` must make a system with one solver step a frame.
fn solver<S: System + 'static>(
    name: &str,
    count: usize,
    steps: usize,
    build: impl Fn() -> Result<S> + 'static,
) -> Workload {
    Workload::new(format!("solver/{name}/{count}x{steps}"), None, move || {
        let system = build()?;
        let start = system.initial_states(count, Seed(0))?;
        timed(1, move || system.advance(&mut start.clone(), steps, None))
    })
}

pub fn workloads() -> Vec<Workload> {
    let ring = |size| move || Lorenz96 { size, dt: 0.01, ..Default::default() }.build();
    vec![
        solver("lorenz63", 256, 5000, || Lorenz63 { dt: 0.01, ..Default::default() }.build()),
        solver("lorenz96-40", 256, 1000, ring(40)),
        solver("ks", 64, 200, || KuramotoSivashinsky::default().build()),
        solver("kolmogorov", 8, 50, || Kolmogorov { h: 0.01, dt: 0.01, ..Default::default() }.build()),
        // Ten times the steps, the trajectories and the grid.
        solver("lorenz96-40", 256, 10_000, ring(40)),
        solver("lorenz96-40", 2560, 1000, ring(40)),
        solver("lorenz96-400", 256, 1000, ring(400)),
    ]
}
