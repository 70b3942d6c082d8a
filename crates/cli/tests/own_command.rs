//! The example's command knows its own system and model everywhere.

#[path = "../examples/own_command.rs"]
#[allow(dead_code, reason = "its `main` is not called")]
mod example;

use std::process::ExitCode;

use clap::Parser;

#[test]
fn a_users_system_and_model_work_in_every_command() {
    let folder = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&folder).unwrap();
    let command = |line: &str| pfnn_cli::Cli::parse_from(format!("pfnn --quiet {line}").split(' '));
    for line in [
        "simulate halvorsen --trajectories 5 --steps 600 --out data.h5",
        "lyapunov halvorsen --steps 500",
        "train data.h5 --model relaxation --out model",
        "forecast model data.h5 --steps 5 --members 20 --out next.csv",
        "evaluate model data.h5 --set lyapunov_steps=100",
        "lyapunov model --steps 100",
        "compare data.h5 --models relaxation,dmd --out models",
        "reproduce --profile smoke --systems halvorsen --models relaxation --out run",
    ] {
        assert_eq!(command(line).run_with(&example::registry()), ExitCode::SUCCESS, "{line}");
    }
    assert_eq!(
        command("lyapunov model --steps 100").run(),
        ExitCode::from(2),
        "the usual command lacks them"
    );

    // The ability is declared under another name than the built-in models give it.
    let notes = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let heard = notes.clone();
    let session = pfnn::Session::default().registry(example::registry());
    let session = session.on_progress(move |news| heard.lock().unwrap().push(format!("{news:?}")));
    session.train(&pfnn::read("data.h5").unwrap(), "relaxation").unwrap();
    assert!(notes.lock().unwrap().iter().any(|note| note.contains("penalty: ")), "{notes:?}");
}
