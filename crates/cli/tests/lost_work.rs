//! Work and files that must not be lost. The tests need signals and a shell.
#![cfg(unix)]

mod common;

use std::{
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    process::{Child, Command, Stdio},
    time::Duration,
};

use common::Session;

/// A training that does not end by itself within a test.
const ENDLESS: &str = "train data.h5 --steps 100000000 --set width=8 --set noise=0";

fn with_data() -> Session {
    let session = Session::new();
    session.json("simulate lorenz63 --trajectories 4 --steps 300 --out data.h5");
    session
}

/// A command in the background, which is killed if a test fails.
struct Running(Child);

impl Running {
    fn start(session: &Session, line: &str) -> Self {
        Self(session.command(line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Waits for a note that holds `text`. Nobody reads the notes after that.
    fn wait_for(mut self, text: &'static str) -> Self {
        let mut notes = BufReader::new(self.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        let (found, finding) = std::sync::mpsc::channel();
        // In a thread, so that a note which never comes fails the test instead of hanging it.
        std::thread::spawn(move || found.send(notes.any(|note| note.contains(text))));
        assert_eq!(finding.recv_timeout(Duration::from_secs(120)), Ok(true), "it never said `{text}`");
        self
    }

    /// Presses Ctrl-C, and checks that it ends by that signal.
    fn interrupt(mut self) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -INT {}", self.0.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(self.0.wait().unwrap().signal(), Some(2));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

#[test]
fn training_goes_on_when_nobody_reads_its_notes() {
    let session = with_data();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = session.command("train data.h5 --steps 50 --out model");
    let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
    assert!(status.success() && session.path("model").exists(), "{status}");
}

#[test]
fn ctrl_c_keeps_a_checkpoint_and_leaves_no_temporary_file() {
    let session = with_data();
    let training = format!("{ENDLESS} --checkpoint-every 100000 --out model");
    Running::start(&session, &training).wait_for("transient").interrupt();
    assert_eq!(session.names(), ["data.h5", "model.checkpoints"]);
    Running::start(&session, &training).wait_for("goes on from a checkpoint").interrupt();

    let checkpoint =
        std::fs::read_dir(session.path("model.checkpoints")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&checkpoint).unwrap();
    let late = bytes.len() * 3 / 4;
    bytes[late..].iter_mut().take(64).for_each(|byte| *byte ^= 1);
    std::fs::write(&checkpoint, bytes).unwrap();
    Running::start(&session, &training).wait_for("a checkpoint is damaged").interrupt();

    session.json("train data.h5 --model dmd --out linear");
    let before = session.names();
    for line in [
        "simulate lorenz63 --trajectories 1 --steps 200000000 --out long.npy",
        "forecast linear data.h5 --steps 50000000 --out long.npy",
        "compare data.h5 --models pfnn-plus --steps 100000000 --out models",
    ] {
        let running = Running::start(&session, line);
        while session.names() == before {
            std::thread::sleep(Duration::from_millis(5));
        }
        std::thread::sleep(Duration::from_millis(500));
        running.interrupt();
        assert_eq!(session.names(), before, "{line}");
    }
}

#[test]
fn every_command_checks_its_output_before_it_reads_or_works() {
    let session = with_data();
    session.json("train data.h5 --model dmd --out model");
    let too_long = "x".repeat(300);
    let before = session.names();
    // No work can begin without the data, so only an early check can name the output.
    let files = [
        "train missing.h5 --out",
        "forecast model missing.h5 --steps 1 --out",
        "simulate lorenz63 --initial missing.h5 --out",
        "inspect missing.h5 --plot",
    ];
    let folders = [
        "evaluate model missing.h5 --out",
        "compare missing.h5 --out",
        "stability missing.h5 --out",
        "transport missing.h5 --out",
        "reproduce --profile smoke --out",
    ];
    for line in files.iter().chain(&folders) {
        let extension = if line.contains("--plot") { "png" } else { "csv" };
        for out in [format!("data.h5/below/out.{extension}"), format!("{too_long}.{extension}")] {
            let (status, _, errors) = session.run(&format!("{line} {out}"));
            assert!(status != 0 && errors.starts_with(&format!("error: {out}")), "{line}: {errors}");
            assert_eq!(session.names(), before, "{line}");
        }
    }
}

#[test]
fn an_input_is_never_replaced_under_any_name() {
    let session = with_data();
    session.json("train data.h5 --model dmd --out model.npy");
    std::fs::write(session.path("settings.toml"), "").unwrap();
    std::fs::create_dir(session.path("scores")).unwrap();
    std::fs::copy(session.path("data.h5"), session.path("scores/results.h5")).unwrap();
    std::os::unix::fs::symlink("data.h5", session.path("link.h5")).unwrap();
    let inputs = ["data.h5", "model.npy", "settings.toml", "scores/results.h5"];
    let contents = || inputs.map(|name| std::fs::read(session.path(name)).unwrap());
    let before = contents();
    for line in [
        "train data.h5 --model dmd --out ./data.h5",
        "train link.h5 --model dmd --out data.h5",
        "train data.h5 --model dmd --config settings.toml --out settings.toml",
        "forecast model.npy data.h5 --steps 1 --out data.h5",
        "forecast model.npy data.h5 --steps 1 --out model.npy",
        "simulate lorenz63 --initial data.h5 --out data.h5",
        "evaluate model.npy scores/results.h5 --out scores",
        "compare scores/results.h5 --models dmd --out scores",
    ] {
        for force in ["", "--force"] {
            let (status, _, errors) = session.run(&format!("{line} {force}"));
            assert!(
                status == 2 && errors.contains("is an input") && !errors.contains("--force"),
                "{line}: {errors}"
            );
        }
    }
    assert!(contents() == before);
}

#[test]
fn a_second_run_into_the_same_output_is_refused_while_the_first_lives() {
    let session = with_data();
    let first = Running::start(&session, &format!("{ENDLESS} --out model")).wait_for("transient");
    let second = "train data.h5 --model dmd --out model --force";
    let (status, _, errors) = session.run(second);
    assert!(status == 2 && errors.contains("another run is writing it"), "{errors}");
    session.json("train data.h5 --model dmd --out other");
    // A kill leaves the lock's file, but not the lock.
    drop(first);
    session.json(second);
    assert_eq!(session.names(), ["data.h5", "model", "other"]);
}

#[test]
fn a_failure_keeps_finished_cells_and_new_scoring_keeps_the_weights() {
    let session = Session::new();
    let run = "reproduce --profile smoke --systems lorenz63 --models pfnn --out run";
    let metrics = |line: &str| session.json(line)["lorenz63"]["pfnn"]["metrics"].clone();
    let weights = || std::fs::read(session.path("run/cells/lorenz63.pfnn.0.safetensors")).unwrap();
    let first = metrics(run);
    let first_weights = weights();

    assert_eq!(session.run(&format!("{run} --set model.pfnn.learning_rate=1e20")).0, 1);
    assert!(weights() == first_weights);
    // Even the times are the same, so nothing was measured again.
    assert_eq!(metrics(run), first);

    let rescored = metrics(&format!("{run} --set evaluation.horizon=3"));
    assert!(rescored["rmse_std"] != first["rmse_std"] && rescored["nrmse_10"] == first["nrmse_10"]);
    assert_eq!(rescored["train_seconds"], first["train_seconds"]);
    assert_ne!(metrics(&format!("{run} --set model.pfnn.steps=7"))["nrmse_10"], first["nrmse_10"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_request_beyond_the_memory_is_refused_with_its_size() {
    let session = Session::new();
    session.json("simulate lorenz96-4000 --trajectories 1 --steps 60 --out ring.h5");
    session.json("train ring.h5 --model dmd --set rank=2 --out model");
    for line in [
        "forecast model ring.h5 --steps 2 --members 100000 --out next.npy",
        "lyapunov lorenz96-4000 --count 4000 --set orbits=60",
    ] {
        let script = format!("ulimit -v 6000000; exec '{}' {line} --threads 2", env!("CARGO_BIN_EXE_pfnn"));
        let output = Command::new("sh").args(["-c", &script]).current_dir(session.path("")).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && errors.contains("GB of memory"), "{line}: {errors}");
        assert_eq!(session.names(), ["model", "ring.h5"]);
    }
}
