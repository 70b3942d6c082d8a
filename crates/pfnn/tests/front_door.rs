//! The crate as a user calls it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pfnn::{
    Cancel, Comparing, Data, Error, Forecasting, Learning, Overrides, Progress, ReadOptions, Registry,
    Session,
    learn::Abilities,
    models::{Esn, Nvar, PfnnPlus},
};

const CONVECTION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../data/convection.csv");

fn lorenz() -> Data {
    Session::default().simulate("lorenz63", 5, 400).unwrap()
}

#[test]
fn the_readme_shows_the_example_that_the_doctest_runs() {
    let example = format!("```rust\n{}```", include_str!("../quickstart.rs"));
    assert!(include_str!("../../../README.md").contains(&example));
}

#[test]
fn typed_settings_get_the_choices_that_a_name_gets_and_keep_what_is_set() {
    let (data, _) = pfnn::read_columns(CONVECTION, &["flow"]).unwrap().split(0.8).unwrap();
    let by_name = pfnn::train(&data, "nvar").unwrap();
    assert!(by_name.settings()["delays"].as_u64() > Some(1));
    assert_eq!(pfnn::train_with(&data, Nvar::default()).unwrap().settings(), by_name.settings());

    let changed = pfnn::train_with(&data, Nvar { delays: 3, ridge: 0.5, ..Nvar::default() }).unwrap();
    assert!(changed.settings()["delays"] == 3 && changed.settings()["ridge"] == 0.5);
    let unset = pfnn::train_with(&data, PfnnPlus { noise: Some(f64::NAN), ..PfnnPlus::default() });
    assert!(unset.unwrap_err().to_string().contains("`noise`"));
}

#[test]
fn a_forecast_goes_on_in_the_datas_time_and_a_saved_model_repeats_it() {
    let folder = tempfile::tempdir().unwrap();
    let options = ReadOptions { inputs: vec!["heating".into()], ..ReadOptions::default() };
    let (past, future) = Data::open(&[CONVECTION], &options).unwrap().split(0.5).unwrap();
    let model = pfnn::train_with(&past, Esn { width: 200, ..Esn::default() }).unwrap();
    let refusal = model.forecast(&past, 5).unwrap_err().to_string();
    assert!(refusal.contains("option `future_inputs`"), "{refusal}");

    let forecast = model.forecast_with(&past, Forecasting::of(5), Some(&future)).unwrap();
    let truth = future.trajectories().frames().map(|frame| frame[0]);
    assert!(
        forecast.trajectories().series()[0]
            .iter()
            .zip(truth)
            .all(|(found, truth)| (found - truth).abs() < 1.5)
    );
    assert_eq!(forecast.warnings(), [""; 0]);
    forecast.write(folder.path().join("next.csv")).unwrap();
    let written = std::fs::read_to_string(folder.path().join("next.csv")).unwrap();
    assert!(written.starts_with("time,flow\n200,"), "{written}");

    model.save(folder.path().join("model")).unwrap();
    let loaded = pfnn::load(folder.path().join("model")).unwrap();
    let again = loaded.forecast_with(&past, Forecasting::of(5), Some(&future)).unwrap();
    assert_eq!((again.members(), loaded.horizon()), (forecast.members(), model.horizon()));
}

#[test]
fn warnings_are_kept_for_a_caller_who_does_not_listen() {
    let data = lorenz();
    let model = pfnn::train(&data, "nvar").unwrap();
    let evaluation = model.evaluate(&data).unwrap();
    assert!(evaluation.to_string().contains("warning: this is the data that the model was trained on"));
    assert!(
        evaluation.metric("rmse_std").unwrap() < 1e-3 && evaluation.verdict().forecast.passed == Some(true)
    );
    let strange = Data::from_values(&["x", "y", "z"], vec![1.0, 1.0, 150.0], Some(0.05)).unwrap();
    assert!(pfnn::train(&data, "dmd").unwrap().forecast(&strange, 1).unwrap().warnings()[0].contains("`z`"));
}

#[test]
fn a_fit_a_comparison_and_a_roll_out_can_be_cancelled() {
    static REPORTS: AtomicUsize = AtomicUsize::new(0);
    let data = lorenz();
    let cancel = Cancel::default();
    let at_first_step = cancel.clone();
    let session = Session::default().cancelled_by(cancel.clone()).on_progress(move |news| {
        if let Progress::Step { .. } = news {
            REPORTS.fetch_add(1, Relaxed);
            at_first_step.request();
        }
    });
    assert_eq!(session.train(&data, "pfnn-plus").unwrap_err(), Error::Cancelled);
    assert_eq!(REPORTS.load(Relaxed), 2, "it stops at the next report");
    for model in ["dmd", "edmd", "esn", "nvar"] {
        assert_eq!(session.train(&data, model).unwrap_err(), Error::Cancelled);
    }
    cancel.reset();
    let comparing = Comparing { models: vec!["lstm".into(), "dmd".into()], ..Comparing::default() };
    assert_eq!(session.compare(&data, &comparing).unwrap_err(), Error::Cancelled);

    cancel.reset();
    let model = session.learn(&data, &Learning { model: "dmd".into(), ..Learning::default() }).unwrap();
    cancel.request();
    assert_eq!(model.forecast(&data, 10).unwrap_err(), Error::Cancelled);
    assert_eq!(model.evaluate(&data).unwrap_err(), Error::Cancelled);
    assert_eq!(session.simulate("lorenz63", 1, 10).unwrap_err(), Error::Cancelled);
}

#[test]
fn built_in_models_declare_the_abilities_that_their_settings_have() {
    let registry = Registry::default();
    for name in registry.model_names() {
        let model = registry.model(name).unwrap().configured(&Overrides::new()).unwrap();
        let mut expected = Abilities::resolve(None, &model.settings);
        // No model from outside was promised this one for having such a setting.
        if model.settings.contains_key("terms") {
            expected = expected.with(pfnn::learn::Ability::Terms, "terms");
        }
        assert_eq!(model.fit.abilities(), Some(expected), "{name}");
    }
    for name in registry.system_names().chain(["lorenz96-40"]) {
        assert!(registry.system(name, &Overrides::new()).unwrap().provenance.is_built_in(), "{name}");
    }
}

/// The lines of code under `folder` that name a flag.
fn flags_in(folder: &std::path::Path, found: &mut Vec<String>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            flags_in(&path, found);
        } else if let Ok(text) = std::fs::read_to_string(&path) {
            let is_flag =
                |after: &str| after.starts_with(char::is_alphabetic) && !after.starts_with("features");
            let names_flag =
                |line: &&str| !line.trim().starts_with("//") && line.split("--").skip(1).any(is_flag);
            found.extend(text.lines().filter(names_flag).map(|line| format!("{}: {line}", path.display())));
        }
    }
}

#[test]
fn no_library_behind_this_crate_names_a_flag_of_the_command() {
    let crates = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut found = Vec::new();
    for name in
        "assimilate baselines core equations eval io learn model nn pfnn results stats systems transport workflow".split(' ')
    {
        flags_in(&crates.join(name).join("src"), &mut found);
    }
    assert_eq!(found, [""; 0]);
}
