use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use pfnn_benches::Workload;

/// Each peer's script, and the name of its column.
const PEERS: [(&str, &str); 3] =
    [("with_jax.py", "JAX, Exponax"), ("with_torch.py", "PyTorch"), ("with_scipy.py", "SciPy")];

/// Time solvers, training steps, roll-outs and statistics, and print a table
#[derive(clap::Args)]
pub struct Bench {
    /// Time JAX, Exponax, PyTorch and SciPy on the same work, from a virtual environment under target/
    #[arg(long)]
    peers: bool,
    /// Use this Python, which has benches/peers/requirements.txt, instead of making an environment
    #[arg(long, value_name = "PATH", requires = "peers")]
    python: Option<PathBuf>,
    /// Only work whose name holds this
    #[arg(default_value = "")]
    filter: String,
}

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn output_of(command: &mut Command) -> anyhow::Result<String> {
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

fn environment() -> anyhow::Result<PathBuf> {
    let folder = repository().join("target/peers");
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    eprintln!("setting up the peers in {}", folder.display());
    output_of(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
    output_of(
        Command::new(&python)
            .args(["-m", "pip", "install", "--quiet", "-r"])
            .arg(repository().join("benches/peers/requirements.txt")),
    )?;
    Ok(python)
}

/// The fastest of at least three runs and 1.5 seconds, after one to warm up; the peers do the same.
fn best_seconds(workload: &Workload) -> anyhow::Result<f64> {
    let mut run = (workload.prepare)()?;
    run()?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || start.elapsed() < Duration::from_millis(1500) {
        times.push(run()?.as_secs_f64());
    }
    Ok(times.into_iter().fold(f64::MAX, f64::min))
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
        let mut peers: Vec<(&str, BTreeMap<String, f64>)> = Vec::new();
        if self.peers {
            let python = self.python.map_or_else(environment, Ok)?;
            for (script, name) in PEERS {
                eprintln!("timing {name}");
                let printed = output_of(
                    Command::new(&python)
                        .arg(repository().join("benches/peers").join(script))
                        .arg(&self.filter),
                )?;
                peers.push((name, serde_json::from_str(&printed)?));
            }
        }
        let peak = pfnn_benches::MATMUL_FLOPS / best_seconds(&pfnn_benches::matmul())?;
        println!("Candle's large f32 matrix product runs at {:.0} GFLOP/s.\n", peak / 1e9);
        println!(
            "| Work | pfnn | Share of that rate |{}",
            peers.iter().map(|(name, _)| format!(" {name} |")).collect::<String>()
        );
        println!("|{}", " --- |".repeat(3 + peers.len()));
        for workload in
            pfnn_benches::workloads().iter().filter(|workload| workload.name.contains(&self.filter))
        {
            let ours = best_seconds(workload)?;
            let share =
                workload.flops.map_or(String::new(), |flops| format!("{:.0}%", 100.0 * flops / ours / peak));
            let compared = |times: &BTreeMap<String, f64>| match times.get(&workload.name) {
                Some(theirs) => format!(" {} ({:.2}×) |", time(*theirs), theirs / ours),
                None => " |".into(),
            };
            println!(
                "| {} | {} | {share} |{}",
                workload.name,
                time(ours),
                peers.iter().map(|(_, times)| compared(times)).collect::<String>()
            );
        }
        Ok(())
    }
}
