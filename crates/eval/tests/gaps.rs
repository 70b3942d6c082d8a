//! A record that gaps have cut into pieces is judged as fairly as a whole one.

use pfnn_core::{Dynamics, Seed, System, Trajectories, simulate};
use pfnn_eval::{Benchmark, Protocol};
use pfnn_results::Verdict;
use pfnn_systems::Lorenz63;

#[test]
fn the_solver_passes_on_its_own_record_when_only_one_half_has_a_long_piece() {
    let solver = Lorenz63::default().build().unwrap();
    let orbit = simulate(&solver, solver.initial_states(1, Seed(0)).unwrap(), 3500).unwrap();
    let lengths = [90; 27].into_iter().chain([300]);
    let mut rest = &orbit.series()[0][3 * 500..];
    let pieces = lengths.map(|frames| rest.split_off(..3 * frames).unwrap().to_vec());
    let record = Trajectories::new(solver.layout().clone(), pieces.collect(), solver.dt()).unwrap();

    let mut protocol = Protocol::for_layout(record.layout());
    protocol.transient = Some(0);
    let benchmark = Benchmark::new(&record, None, 1, &protocol).unwrap();
    let (floor, scores) = (benchmark.floor().unwrap(), benchmark.score(&solver).unwrap());
    let with_floor = |name: &str| [scores.get(name), floor.get(name)];
    assert!(floor.get("power_spectrum_error") > 0.0);
    assert!(Verdict::allows(with_floor("kld"), with_floor("power_spectrum_error")));
}
