//! Equations in and out, and the race, through the command.

mod common;

use common::Session;
use pfnn_core::Seed;
use pfnn_io::read_array;

const ROSSLER: &str = r#"
dt = 0.25
[parameters]
c = 5
[equations]
x = "-y - z"
y = "x + 0.2*y"
z = "0.2 + z*(x - c)"
"#;

fn with_rossler() -> Session {
    let session = Session::new();
    std::fs::write(session.path("spiral.toml"), ROSSLER).unwrap();
    session
}

#[test]
fn a_file_is_a_system_whose_law_is_found_again_and_saved() {
    let session = with_rossler();
    session.json("simulate spiral.toml --set c=5.7 --trajectories 1 --steps 2000 --out clean.npy");
    let mut random = Seed(0).random();
    let mut cell = |value: &f64| {
        if random.below(10) == 0 { "NaN".into() } else { (value + 0.2 * random.normal()).to_string() }
    };
    let mut text = String::from("time (s),x,y,z\n");
    for (frame, values) in read_array(&session.path("clean.npy")).unwrap().values.chunks(3).enumerate() {
        text +=
            &format!("{},{}\n", 0.25 * frame as f64, Vec::from_iter(values.iter().map(&mut cell)).join(","));
    }
    std::fs::write(session.path("record.csv"), text).unwrap();

    let trained = session.json("train record.csv --model equations --out model");
    assert!((trained["measurement_noise"][0].as_f64().unwrap() - 0.2).abs() < 0.02, "{trained}");
    let found = session.json("inspect model --out found.toml");
    let z = found["equations"]["z"].as_object().unwrap();
    assert!(z.keys().eq(["1", "x*z", "z"]) && (z["z"].as_f64().unwrap() + 5.7).abs() < 0.06, "{found}");
    assert!(found["standard_errors"]["z"]["z"].as_f64() < Some(0.06));
    let (_, text, _) = session.run("inspect model");
    assert!(text.contains("dz/dt = ") && text.contains("The time is in seconds"), "{text}");

    let exponent =
        |subject: &str| session.json(&format!("lyapunov {subject}"))["exponents"][0].as_f64().unwrap();
    let truth = exponent("rossler --set c=5.7");
    for subject in ["spiral.toml --set c=5.7", "found.toml", "model"] {
        assert!((exponent(subject) / truth - 1.0).abs() < 0.25, "{subject}");
    }
    session.json("forecast model record.csv --steps 20 --members 30 --out next.csv");
    session.json("denoise model record.csv --out smooth.csv");
}

#[test]
fn data_remembers_a_files_system_when_the_file_is_gone() {
    let session = with_rossler();
    for (name, seed) in [("train", 0), ("test", 1)] {
        session.json(&format!(
            "simulate spiral.toml --set c=5.7 --trajectories 4 --seed {seed} --out {name}.h5"
        ));
    }
    let run = session.run("reproduce --profile smoke --systems spiral.toml --models dmd --out runs");
    assert!(run.0 == 0 && run.1.contains("spiral"), "{run:?}");
    std::fs::remove_file(session.path("spiral.toml")).unwrap();
    session.json("train train.h5 --model equations --out model");
    let scores = session.json("evaluate model test.h5");
    assert!(scores["truth"]["lyapunov_max"].as_f64() > Some(0.03), "{scores}");
    assert!(scores["rmse_std"].as_f64().unwrap() < 1e-6, "{scores}");
}

#[test]
fn an_approximation_is_not_shown_as_a_law() {
    let session = with_rossler();
    session.json("simulate spiral.toml --set c=5.7 --trajectories 1 --out all.csv");
    let (status, output, notes) = session.run("train all.csv --columns x --model equations --out model");
    assert!(
        status == 0 && notes.contains("no sparse law fits") && !output.contains("dx/dt"),
        "{output}{notes}"
    );
    let found = session.json("inspect model");
    assert!(found["equations"].is_null() && found["doubt"].is_string());
    let (status, _, message) = session.run("inspect model --out found.toml");
    assert!(status != 0 && message.contains("no law to save") && !session.path("found.toml").exists());
}

#[test]
fn every_released_model_is_described() {
    let session = Session::new();
    let fixtures =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-1")).unwrap();
    let names =
        fixtures.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "safetensors");
    let describe = |path: std::path::PathBuf| {
        std::fs::copy(&path, session.path("model")).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(
            name.starts_with(
                session.json("inspect model")["model"].as_str().unwrap().trim_end_matches("-jacobian")
            ),
            "{name}"
        );
    };
    assert!(names.map(describe).count() > 13);
}

#[test]
fn the_race_stops_at_a_law_and_otherwise_takes_the_best_forecaster() {
    let session = with_rossler();
    session.json("simulate spiral.toml --set c=5.7 --trajectories 1 --steps 3000 --out all.csv");
    let (status, output, notes) = session.run("train all.csv --model auto --out law");
    assert!(status == 0 && output.contains("dx/dt = -y - z"), "{output}{notes}");
    assert!(notes.contains("chose `equations`") && !notes.contains("`nvar`"), "{notes}");

    // A network of one step loses to the regressions, and `x` alone has no law.
    let (status, output, notes) =
        session.run("train all.csv --columns x --model auto --steps 1 --set esn.width=200 --out best");
    assert!(status == 0 && (output.contains("esn with") || output.contains("nvar with")), "{output}{notes}");
    assert!(
        ["equations", "dmd", "nvar", "esn", "pfnn-plus"]
            .iter()
            .all(|name| notes.contains(&format!("`{name}`")))
    );

    for (flags, cause) in [
        ("--model auto --seconds -1", "`seconds` must be between"),
        ("--model dmd --seconds 5", "--seconds needs --model auto"),
        ("--model auto --set widht=3", "unknown setting or model `widht`"),
    ] {
        let (status, _, message) = session.run(&format!("train all.csv {flags} --out other"));
        assert!(status == 2 && message.contains(cause), "{message}");
    }
}

#[test]
fn a_network_that_wins_is_fitted_anew_to_all_the_data() {
    let session = with_rossler();
    session.json("simulate spiral.toml --set c=5.7 --trajectories 1 --out all.csv");
    let flags = "--columns x --steps 300 --delays 8 --spacing 1 --threads 1";
    let weak_rivals = "--set esn.width=1 --set nvar.degree=1";
    let raced = session.json(&format!("train all.csv --model auto {flags} {weak_rivals} --out raced"));
    let alone = session.json(&format!("train all.csv {flags} --out alone"));
    assert!(raced["model"] == "pfnn-plus" && raced["validation_loss"] == alone["validation_loss"], "{raced}");
}
