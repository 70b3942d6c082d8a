use clap::CommandFactory;

use crate::console::Console;

/// Print a script that completes pfnn's commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn completions bash > ~/.local/share/bash-completion/completions/pfnn")]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "pfnn", &mut script);
        let script = String::from_utf8(script)?;
        console.result(&script, serde_json::json!({ "script": script }))
    }
}
