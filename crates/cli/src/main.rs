//! The `pfnn` command.

use clap::Parser;

// Training frees and takes large buffers at every step; the system allocator would fault them in anew.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pfnn_cli::Cli::parse().run()
}
