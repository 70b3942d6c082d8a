//! What a piece of work costs in time.

use std::time::Instant;

use pfnn_results::Scores;

/// The CPU time that the threads of the current pool have used.
pub(crate) fn pool_seconds() -> f64 {
    rayon::broadcast(|_| {
        cpu_time::ThreadTime::try_now().map_or(f64::NAN, |time| time.as_duration().as_secs_f64())
    })
    .iter()
    .sum()
}

/// Measures both the time that passes and the CPU time of the current pool.
pub(crate) struct Stopwatch {
    clock: Instant,
    cpu_seconds: f64,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { clock: Instant::now(), cpu_seconds: pool_seconds() }
    }

    /// The two times so far, as those of a training that has `recovered` so many seconds from a checkpoint.
    pub fn training_costs(&self, recovered: f64) -> Scores {
        let recovered_cpu = recovered * rayon::current_num_threads() as f64;
        let mut costs = Scores::default();
        costs.set("train_seconds", self.clock.elapsed().as_secs_f64() + recovered);
        costs.set("train_cpu_seconds", pool_seconds() - self.cpu_seconds + recovered_cpu);
        costs
    }
}
