//! The arguments and the printing of the `pfnn` command. The work is done in `pfnn-experiments`.
//!
//! ```
//! use clap::Parser;
//!
//! let command = pfnn_cli::Cli::try_parse_from(["pfnn", "lyapunov", "lorenz63", "--steps", "100"])?;
//! assert_eq!(command.run(), std::process::ExitCode::SUCCESS);
//! # Ok::<(), clap::Error>(())
//! ```

mod commands;
mod console;
mod options;
mod output;
mod reading;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{commands::*, console::Console};

/// Learn surrogates of chaotic systems, and check their long-term behaviour.
#[derive(Parser)]
#[command(name = "pfnn", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Print no progress or notes
    #[arg(long, global = true)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Simulate(Simulate),
    Inspect(Inspect),
    Train(Train),
    Forecast(Forecast),
    Evaluate(Evaluate),
    Compare(Compare),
    Lyapunov(Lyapunov),
    Transport(Transport),
    Stability(Stability),
    Reproduce(Box<Reproduce>),
    Report(Report),
    Completions(Completions),
}

impl Cli {
    /// Carries out the command. The status is 0, or 1 for a failed run, or 2 for a wrong call.
    pub fn run(self) -> ExitCode {
        let console = Console::new(self.json, self.quiet);
        let Err(error) = self.dispatch(&console) else { return ExitCode::SUCCESS };
        console.fail(&error);
        ExitCode::from(if matches!(error.downcast_ref(), Some(pfnn_core::Error::Setting(_))) { 2 } else { 1 })
    }

    fn dispatch(self, console: &Console) -> anyhow::Result<()> {
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
        }
        match self.command {
            Command::Simulate(command) => command.run(console),
            Command::Inspect(command) => command.run(console),
            Command::Train(command) => command.run(console),
            Command::Forecast(command) => command.run(console),
            Command::Evaluate(command) => command.run(console),
            Command::Compare(command) => command.run(console),
            Command::Lyapunov(command) => command.run(console),
            Command::Reproduce(command) => command.run(console),
            Command::Transport(command) => command.run(console),
            Command::Stability(command) => command.run(console),
            Command::Report(command) => command.run(console),
            Command::Completions(command) => command.run(console),
        }
    }
}
