//! The built-in systems as formulas, at their solvers' steps. Found equations run the same way. The unit is that of
//! the solvers beside their surrogates.

use pfnn_core::{Seed, settings::Overrides};
use pfnn_equations::SystemFile;

use crate::{
    Workload,
    surrogates::{MEMBERS, advancing},
};

const SYSTEMS: [(&str, usize, &str); 3] = [
    (
        "lorenz63",
        1000,
        "dt = 0.05\nequations = { x = '10*y - 10*x', y = '28*x - y - x*z', z = 'x*y - 8/3*z' }",
    ),
    ("lorenz96-40", 100, "sites = 40\nequations.x = '8 - x - x[-2]*x[-1] + x[-1]*x[+1]'"),
    ("ks", 40, "kind = 'pde'\nh = 0.1\nsites = 512\nlength = 201.06\nequations.u = '-u_xx - u_xxxx - u*u_x'"),
];

pub fn workloads() -> Vec<Workload> {
    let workload = |(name, frames, text): (&'static str, usize, &'static str)| {
        Workload::new(format!("frame/{name}/equations"), None, move || {
            let (system, _) = SystemFile::parse(name, text)?.build(&Overrides::new())?;
            let start = system.initial_states(MEMBERS, Seed(0))?;
            advancing(system, start, frames)
        })
    };
    SYSTEMS.map(workload).into()
}
