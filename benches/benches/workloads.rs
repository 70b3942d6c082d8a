//! Every workload under criterion: `cargo bench`, or `cargo bench --bench workloads -- rollout` for some.

use std::time::Duration;

use criterion::Criterion;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let settings = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    let mut criterion = settings.configure_from_args();
    for workload in pfnn_benches::workloads() {
        // Prepared only if the filter lets it run.
        let mut prepared = None;
        criterion.bench_function(&workload.name, |bencher| {
            let run = prepared
                .get_or_insert_with(|| (workload.prepare)().expect("the workload's settings are valid"));
            bencher.iter_custom(|runs| (0..runs).map(|_| run().expect("the workload runs")).sum());
        });
    }
    criterion.final_summary();
}
