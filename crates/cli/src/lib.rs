//! The arguments and the printing of the `pfnn` command. The work is done in `pfnn-workflow` and
//! `pfnn-experiments`. [`Cli::run_with`] makes the same command know your own models and systems.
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
mod environment;
mod interrupt;
mod options;
mod outputs;
mod reading;
mod settings;
mod subject;
mod writing;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use pfnn_workflow::Registry;

use crate::{commands::*, console::Console, environment::Environment, interrupt::Interrupts};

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
    Denoise(Denoise),
    Evaluate(Evaluate),
    Compare(Compare),
    Diagnose(Diagnose),
    Lyapunov(Lyapunov),
    Sweep(Sweep),
    Transport(Transport),
    Stability(Stability),
    Reproduce(Box<Reproduce>),
    Report(Report),
    Completions(Completions),
    Licenses(Licenses),
}

impl Cli {
    /// Carries out the command. The status is 0, or 1 for a failed run, or 2 for a wrong call.
    ///
    /// After Ctrl-C it cleans up, and then ends the process by that signal, as a shell expects.
    pub fn run(self) -> ExitCode {
        self.run_with(&Registry::default())
    }

    /// [`Self::run`] with the systems and models of `registry`. The example `own_command` adds one of each.
    pub fn run_with(self, registry: &Registry) -> ExitCode {
        let console = Console::new(self.json, self.quiet);
        let interrupts = Interrupts::of_process();
        let outcome = self.dispatch(&Environment { console: &console, registry, interrupts });
        let status = match outcome {
            Ok(()) => 0,
            Err(error) => {
                console.fail(&error);
                if matches!(error.downcast_ref(), Some(pfnn_core::Error::Setting(_))) { 2 } else { 1 }
            }
        };
        interrupts.deliver();
        ExitCode::from(status)
    }

    fn dispatch(self, environment: &Environment) -> anyhow::Result<()> {
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
        }
        match self.command {
            Command::Simulate(command) => command.run(environment),
            Command::Inspect(command) => command.run(environment),
            Command::Train(command) => command.run(environment),
            Command::Forecast(command) => command.run(environment),
            Command::Denoise(command) => command.run(environment),
            Command::Evaluate(command) => command.run(environment),
            Command::Compare(command) => command.run(environment),
            Command::Diagnose(command) => command.run(environment),
            Command::Lyapunov(command) => command.run(environment),
            Command::Sweep(command) => command.run(environment),
            Command::Reproduce(command) => command.run(environment),
            Command::Transport(command) => command.run(environment),
            Command::Stability(command) => command.run(environment),
            Command::Report(command) => command.run(environment),
            Command::Completions(command) => command.run(environment),
            Command::Licenses(command) => command.run(environment),
        }
    }
}
