use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use pfnn_benches::{FILTER, Workload};

use crate::peer::{self, Peer};

/// Each side's time is its fastest in this many turns. Taking turns exposes all sides to the same changes
/// in the machine's load.
const TURNS: usize = 6;
const TURN: Duration = Duration::from_millis(300);
/// Time for the threads of the side before to stop spinning.
const PAUSE: Duration = Duration::from_millis(50);

/// Time solvers, training steps, roll-outs, statistics and the filter, and print a table
#[derive(clap::Args)]
pub struct Bench {
    /// Time JAX, Exponax, PyTorch, SciPy and DAPPER on the same work, from a virtual environment under target/
    #[arg(long)]
    peers: bool,
    /// Use this Python, which has benches/peers/requirements.txt, instead of making an environment
    #[arg(long, value_name = "PATH", requires = "peers")]
    python: Option<PathBuf>,
    /// Only work whose name holds this
    #[arg(default_value = "")]
    filter: String,
}

/// Our seconds for one unit of `workload`, and those of each peer that knows it.
fn race(workload: &Workload, peers: &mut [Peer]) -> anyhow::Result<(f64, Vec<Option<f64>>)> {
    let (mut run, mut ours, mut theirs) = ((workload.prepare)()?, f64::MAX, vec![None; peers.len()]);
    for _ in 0..TURNS {
        let start = Instant::now();
        while start.elapsed() < TURN {
            ours = ours.min(run()?.as_secs_f64());
        }
        for (peer, best) in peers.iter_mut().zip(&mut theirs) {
            if let Some(seconds) = peer.time(&workload.name)? {
                *best = Some(seconds.min(best.unwrap_or(seconds)));
                std::thread::sleep(PAUSE);
            }
        }
    }
    Ok((ours, theirs))
}

/// A sentence on the error of our filter, and on that of each peer that has one.
fn filter_errors(peers: &mut [Peer]) -> anyhow::Result<String> {
    let mut sentence = format!("The RMS error in {FILTER} is {:.3}", pfnn_benches::filter_error()?);
    for peer in peers {
        if let Some(error) = peer.error(FILTER)? {
            sentence += &format!(", and that of {} is {error:.3}", peer.name);
        }
    }
    Ok(sentence + ".")
}

/// To three digits, with a unit.
pub fn time(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e3, "ms"), (1e6, "µs")]
        .into_iter()
        .find(|(scale, _)| seconds * scale >= 1.0)
        .unwrap_or((1e9, "ns"));
    let value = seconds * scale;
    format!("{value:.*} {unit}", 2usize.saturating_sub(value.log10().max(0.0) as usize))
}

impl Bench {
    pub fn run(self) -> anyhow::Result<()> {
        let mut workloads = pfnn_benches::workloads();
        workloads.retain(|workload| workload.name.contains(&self.filter));
        anyhow::ensure!(!workloads.is_empty(), "no work has `{}` in its name", self.filter);
        let mut peers = match self.peers {
            true => Peer::start_all(&self.python.map_or_else(peer::environment, Ok)?)?,
            false => Vec::new(),
        };
        let peak = pfnn_benches::MATMUL_FLOPS / race(&pfnn_benches::matmul(), &mut [])?.0;
        println!("Candle's large f32 matrix product runs at {:.0} GFLOP/s.\n", peak / 1e9);
        println!(
            "| Work | Our time | Share of that rate | A peer's time over ours |\n|{}",
            " --- |".repeat(4)
        );
        for workload in workloads {
            let (ours, theirs) = race(&workload, &mut peers)?;
            let share =
                workload.flops.map_or(String::new(), |flops| format!("{:.0}%", 100.0 * flops / ours / peak));
            let ratio =
                |(peer, theirs): (&Peer, Option<f64>)| Some(format!("{} {:.2}", peer.name, theirs? / ours));
            let ratios: Vec<_> = peers.iter().zip(theirs).filter_map(ratio).collect();
            println!("| {} | {} | {share} | {} |", workload.name, time(ours), ratios.join("; "));
        }
        if FILTER.contains(&self.filter) {
            println!("\n{}", filter_errors(&mut peers)?);
        }
        Ok(())
    }
}
