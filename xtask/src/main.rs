//! Repository tasks, run as `cargo xtask`.

mod bench;
mod devices;
mod dysts;
mod gpu;
mod peer;
mod results;

use std::{path::Path, process::ExitCode};

use clap::Parser;

// The same allocator as the `pfnn` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Repository tasks
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the experiments; takes the flags of `pfnn reproduce`
    #[command(disable_help_flag = true)]
    Reproduce {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        flags: Vec<String>,
    },
    Results(results::WriteResults),
    Bench(bench::Bench),
    /// Score a model on a public set of systems
    #[command(subcommand)]
    Benchmark(Benchmark),
    CompareDevices(devices::CompareDevices),
}

#[derive(clap::Subcommand)]
enum Benchmark {
    Dysts(dysts::Dysts),
}

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn main() -> anyhow::Result<ExitCode> {
    let task = Task::parse();
    if let Some(status) = gpu::rerun_if_needed(&std::env::args().skip(1).collect::<Vec<_>>())? {
        return Ok(status);
    }
    match task {
        Task::Reproduce { flags } => {
            let words = ["pfnn", "reproduce"].into_iter().chain(flags.iter().map(String::as_str));
            Ok(pfnn_cli::Cli::parse_from(words).run())
        }
        Task::Results(results) => results.run().map(|()| ExitCode::SUCCESS),
        Task::Bench(bench) => bench.run().map(|()| ExitCode::SUCCESS),
        Task::Benchmark(Benchmark::Dysts(dysts)) => dysts.run().map(|()| ExitCode::SUCCESS),
        Task::CompareDevices(comparison) => comparison.run().map(|()| ExitCode::SUCCESS),
    }
}
