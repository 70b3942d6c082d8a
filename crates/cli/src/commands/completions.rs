use clap::CommandFactory;

use crate::environment::Environment;

/// Print a script that completes pfnn's commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn completions bash > ~/.local/share/bash-completion/completions/pfnn")]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "pfnn", &mut script);
        let script = String::from_utf8(script)?;
        environment.console.result(&script, serde_json::json!({ "script": script }))
    }
}
