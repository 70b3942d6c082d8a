//! The Python programs that do our benchmarks' work in other libraries.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::{Context, ensure};

use crate::repository;

/// Each peer's script, and its name.
const SCRIPTS: [(&str, &str); 5] = [
    ("with_jax.py", "JAX"),
    ("with_exponax.py", "JAX, Exponax"),
    ("with_torch.py", "PyTorch"),
    ("with_scipy.py", "SciPy"),
    ("with_dapper.py", "DAPPER"),
];

/// The Python of a virtual environment under `target/` that has the peers' packages.
pub fn environment() -> anyhow::Result<PathBuf> {
    let run = |command: &mut Command| {
        let status =
            command.stdout(std::io::stderr()).status().with_context(|| format!("cannot run {command:?}"))?;
        ensure!(status.success(), "{command:?} failed");
        Ok(())
    };
    let folder = repository().join("target/peers");
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    eprintln!("setting up the peers in {}", folder.display());
    run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
    let requirements = repository().join("benches/peers/requirements.txt");
    run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(requirements))?;
    Ok(python)
}

/// A running script, which sleeps until it is asked a question and ends with its input.
pub struct Peer {
    pub name: &'static str,
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Peer {
    /// Starts every peer and waits until it is ready.
    pub fn start_all(python: &Path) -> anyhow::Result<Vec<Self>> {
        let start = |(script, name)| {
            let mut process = Command::new(python)
                .arg(repository().join("benches/peers").join(script))
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .with_context(|| format!("cannot run {}", python.display()))?;
            let answers = BufReader::new(process.stdout.take().context("no pipe")?).lines();
            let mut peer = Self { name, process, answers };
            peer.answer().map(|_| peer)
        };
        SCRIPTS.into_iter().map(start).collect()
    }

    /// The fastest time in one turn; `None` if it does not know the work.
    pub fn time(&mut self, work: &str) -> anyhow::Result<Option<f64>> {
        self.ask("time", work)
    }

    /// How far its result of the work is from the truth; `None` if it cannot tell.
    pub fn error(&mut self, work: &str) -> anyhow::Result<Option<f64>> {
        self.ask("error", work)
    }

    fn ask(&mut self, question: &str, work: &str) -> anyhow::Result<Option<f64>> {
        writeln!(self.process.stdin.as_mut().context("no pipe")?, "{question} {work}")?;
        self.answer()
    }

    fn answer(&mut self) -> anyhow::Result<Option<f64>> {
        let line = self.answers.next().with_context(|| format!("the script for {} has failed", self.name))?;
        Ok(serde_json::from_str(&line?)?)
    }
}
