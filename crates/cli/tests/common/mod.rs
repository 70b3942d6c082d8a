//! Running `pfnn` as a user does, in a folder of its own.

use std::{path::PathBuf, process::Command};

pub struct Session(tempfile::TempDir);

impl Session {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[allow(dead_code, reason = "not every test file reads an output")]
    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The command with these arguments, not yet started.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pfnn"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    /// The names of the files and folders that it holds, sorted.
    #[allow(dead_code, reason = "not every test file looks at the folder")]
    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The exit status, standard output and standard error.
    pub fn run(&self, line: &str) -> (i32, String, String) {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    /// The result of a command that must succeed.
    pub fn json(&self, line: &str) -> serde_json::Value {
        let (status, output, errors) = self.run(&format!("{line} --json"));
        assert_eq!(status, 0, "{line}: {errors}");
        serde_json::from_str(&output).unwrap()
    }
}
