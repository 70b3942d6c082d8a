//! Streaming, shards, and runs that meet in one folder.

mod common;

use common::Session;
use pfnn_core::{Seed, settings::Overrides};
use pfnn_experiments::{Folder, Registry};
use pfnn_io::{ReadOptions, read, read_array};
use serde_json::Value;

const SMALL: &str = "reproduce --profile smoke --systems lorenz63,ks --models pfnn-plus,dmd,node --threads 2";

/// Results as JSON, without the times.
fn without_times(mut results: Value) -> Value {
    let rows = results
        .as_object_mut()
        .unwrap()
        .values_mut()
        .flat_map(|system| system.as_object_mut().unwrap().values_mut());
    rows.for_each(|row| row["metrics"].as_object_mut().unwrap().retain(|name, _| !name.ends_with("seconds")));
    results
}

#[test]
fn shards_give_the_metrics_of_one_run_and_changed_settings_get_new_data() {
    let session = Session::new();
    let whole = without_times(session.json(&format!("{SMALL} --out whole")));
    for part in ["--prepare", "--shard 3/3", "--shard 1/3", "--shard 2/3"] {
        session.json(&format!("{SMALL} --out parts {part}"));
    }
    assert_eq!(without_times(session.json(&format!("{SMALL} --out parts --merge"))), whole);

    let datasets = || std::fs::read_dir(session.path("parts/data")).unwrap().count();
    let other_weights =
        without_times(session.json(&format!("{SMALL} --out parts --set model.pfnn-plus.width=8")));
    assert!(
        other_weights["ks"]["pfnn-plus"] != whole["ks"]["pfnn-plus"]
            && other_weights["ks"]["dmd"] == whole["ks"]["dmd"]
    );
    assert_eq!(datasets(), 6);
    let other_data =
        without_times(session.json(&format!("{SMALL} --out parts --set system.lorenz63.parameters.rho=30")));
    assert!(other_data["lorenz63"]["dmd"] != whole["lorenz63"]["dmd"] && other_data["ks"] == whole["ks"]);
    assert_eq!(datasets(), 9);
    assert_eq!(session.run(&format!("{SMALL} --out parts --shard 0/3")).0, 2);
}

#[test]
fn a_second_run_waits_for_the_folder_and_clears_what_a_kill_left() {
    let session = Session::new();
    let first = Folder::own(&session.path("run"), &|| unreachable!()).unwrap();
    std::fs::write(session.path("run/cells/.pfnn-half"), "").unwrap();
    let (waits, waiting) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(|| Folder::own(&session.path("run"), &|| waits.send(()).unwrap()).unwrap());
        waiting.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
        assert!(session.path("run/cells/.pfnn-half").exists());
        drop(first);
    });
    assert!(!session.path("run/cells/.pfnn-half").exists());
}

#[test]
fn a_streamed_simulation_is_the_one_in_memory() {
    let session = Session::new();
    // More trajectories than are stepped together, and more frames than are held at once.
    session.json("simulate lorenz96-40 --trajectories 260 --steps 420 --seed 3 --out ring.h5");
    let built = Registry::default().system("lorenz96-40", &Overrides::new()).unwrap();
    assert!(
        read(&session.path("ring.h5"), &ReadOptions::default()).unwrap().data
            == built.simulate(260, 420, Seed(3)).unwrap()
    );
}

#[test]
fn a_streamed_file_is_trained_on_scored_and_continued_whole() {
    let session = Session::new();
    for (name, shape) in
        [("many.h5", "--trajectories 200 --steps 400"), ("long.npy", "--trajectories 1 --steps 80000")]
    {
        session.json(&format!("simulate lorenz63 {shape} --out {name}"));
        assert_eq!(session.json(&format!("inspect {name} --memory 1"))["steps"], 80_000);
        let (status, _, notes) =
            session.run(&format!("train {name} --memory 1 --steps 600 --set noise=0 --out model --force"));
        assert!(
            status == 0 && notes.contains("streamed in") && !session.path("model.checkpoints").exists(),
            "{notes}"
        );
        let errors = ["--memory 1", ""].map(|flag| {
            let scores = session
                .json(&format!("evaluate model {name} --set spectrum_count=0 --set transient=50 {flag}"));
            session.json(&format!(
                "forecast model {name} --steps 3 --out next{}.npy --force {flag}",
                flag.len()
            ));
            [&scores["rmse_std"], &scores["persistence"]["rmse_std"]].map(|error| error.as_f64().unwrap())
        });
        assert!(
            errors[0][0] < 0.05 * errors[0][1] && (errors[0][1] / errors[1][1] - 1.0).abs() < 0.1,
            "{errors:?}"
        );
        assert_eq!(read_array(&session.path("next10.npy")), read_array(&session.path("next0.npy")));
    }

    // A fault is found wherever it lies.
    let mut bytes = std::fs::read(session.path("long.npy")).unwrap();
    let place = bytes.len() - 8 * 3 * 45_000;
    bytes[place..][..8].copy_from_slice(&f64::INFINITY.to_le_bytes());
    std::fs::write(session.path("spoilt.npy"), bytes).unwrap();
    assert!(session.json("inspect spoilt.npy --memory 1")["problem"].as_str().unwrap().contains("holds inf"));
    for line in ["train spoilt.npy --steps 600 --out other", "evaluate model spoilt.npy"] {
        let (status, _, errors) = session.run(&format!("{line} --memory 1"));
        assert!(status == 1 && errors.contains("holds inf"), "{line}: {errors}");
    }
}

#[test]
fn every_block_reaches_the_weights_and_a_forecast_passes_over_a_missing_end() {
    let session = Session::new();
    session.json("simulate lorenz63 --trajectories 1 --steps 80000 --out long.npy");
    let bytes = std::fs::read(session.path("long.npy")).unwrap();
    let changed = |frames: std::ops::Range<usize>, value: f64| {
        let (mut bytes, header) = (bytes.clone(), bytes.len() - 24 * 80_000);
        let values = bytes[header + 24 * frames.start..header + 24 * frames.end].chunks_mut(8);
        values.for_each(|old| old.copy_from_slice(&value.to_le_bytes()));
        std::fs::write(session.path("changed.npy"), bytes).unwrap();
    };
    // Each of the 30 pieces has 2,667 frames, and the first 7 begin the 7 training blocks.
    let losses = (0..8).map(|piece| {
        changed(piece * 2667 + 5..if piece < 7 { piece * 2667 + 2660 } else { piece * 2667 + 5 }, 1.0);
        let line = "train changed.npy --memory 1 --steps 14 --delays 1 --set noise=0 --out model --force";
        session.json(line)["validation_loss"].as_f64().unwrap().to_bits()
    });
    assert_eq!(std::collections::HashSet::<u64>::from_iter(losses).len(), 8);

    changed(79_950..80_000, f64::NAN);
    let forecasts = ["--memory 1", ""].map(|flag| {
        session.json(&format!("forecast model changed.npy --steps 3 --out next.npy --force {flag}"));
        read_array(&session.path("next.npy")).unwrap()
    });
    assert_eq!(forecasts[0], forecasts[1]);
}

#[test]
fn every_command_has_an_example_that_parses_and_is_completed() {
    use clap::{CommandFactory, Parser};
    let completions = Session::new().run("completions bash").1;
    for command in pfnn_cli::Cli::command().get_subcommands() {
        let help = command.get_after_help().unwrap().to_string();
        let words = help.strip_prefix("Example: ").unwrap().split(' ').take_while(|&word| word != ">");
        assert!(pfnn_cli::Cli::try_parse_from(words).is_ok() && help.contains(command.get_name()), "{help}");
        assert!(completions.contains(&format!("pfnn,{})", command.get_name())));
    }
}
