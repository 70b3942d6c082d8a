//! What every registered system and model must do, and the runner with a user's own system.

use std::f64::consts::TAU;

use pfnn_core::{Angle, Dynamics, Layout, Seed, Split, Start, Trajectories, settings::Overrides};
use pfnn_experiments::{Event, Folder, Learning, Matrix, Registry, Request, SystemKind};
use pfnn_io::hdf5::Group;
use pfnn_nn::{Backend, Context, ModelFile};
use pfnn_results::{Published, Results, Row, Scores, Status};
use pfnn_systems::{Lanes, Ode, Timing};
use pfnn_workflow::TrainingRun;

fn toml(text: &str) -> Overrides {
    toml::from_str(text).unwrap()
}

/// `history` holds three members.
fn check_contract(name: &str, dynamics: &dyn Dynamics, history: &[f64]) {
    let frame_len = dynamics.layout().frame_len();
    let lifted = || dynamics.lift(history).unwrap().starting(Start::Cold);
    let newest =
        history.chunks(dynamics.history() * frame_len).flat_map(|past| &past[past.len() - frame_len..]);
    assert!(
        dynamics.observe(&lifted()).unwrap().iter().zip(newest).all(|(a, b)| (a - b).abs() < 1e-9),
        "{name}: lift, observe"
    );

    let (mut whole, mut frames) = (lifted(), vec![0.0; 3 * 10 * frame_len]);
    dynamics.advance(&mut whole, 10, Some(&mut frames)).unwrap();
    let mut in_parts = lifted();
    [4, 0, 6].into_iter().for_each(|steps| dynamics.advance(&mut in_parts, steps, None).unwrap());
    assert_eq!(whole, in_parts, "{name}: ten steps are four and six");
    let last: Vec<_> =
        frames.chunks(10 * frame_len).flat_map(|member| &member[9 * frame_len..]).copied().collect();
    assert_eq!(dynamics.observe(&whole).unwrap(), last, "{name}: the last frame is what is observed");

    let mut amended = lifted();
    dynamics.amend(&mut amended, &last).unwrap();
    assert!(
        dynamics.observe(&amended).unwrap().iter().zip(&last).all(|(a, b)| (a - b).abs() < 1e-9),
        "{name}: amend"
    );

    let mut spoilt = lifted();
    spoilt.values[..dynamics.state_len()].fill(f64::NAN);
    dynamics.advance(&mut spoilt, 10, None).unwrap();
    assert_eq!(
        spoilt.values[dynamics.state_len()..],
        whole.values[dynamics.state_len()..],
        "{name}: members are independent"
    );
    assert!(dynamics.observe(&spoilt).unwrap()[0].is_nan(), "{name}: a blow-up shows");

    assert!(
        dynamics.lift(&history[1..]).is_err() && dynamics.lift(&[]).is_err(),
        "{name}: a wrong shape is an error"
    );
    assert!(dynamics.advance(&mut whole, 9, Some(&mut frames)).is_err(), "{name}: so is a wrong buffer");
}

#[test]
fn every_system_keeps_the_contract() {
    let registry = Registry::default();
    for name in registry.system_names() {
        let built = registry.system(name, &Overrides::new()).unwrap();
        check_contract(name, &*built.system, &built.simulate(3, 3, Seed(0)).unwrap().endings(1).unwrap());
        assert_eq!(registry.system(name, &built.provenance.parameters).unwrap().provenance, built.provenance);
    }
}

#[test]
fn every_model_keeps_the_contract_and_survives_saving() {
    let registry = Registry::default();
    let built = registry.system("lorenz96-6", &Overrides::new()).unwrap();
    let data = built.simulate(3, 100, Seed(0)).unwrap();
    let context = Context { jacobian: built.system.jacobian(), ..Context::quiet(Seed(0)) };
    for (name, delays) in registry.model_names().flat_map(|name| [(name, 1), (name, 3)]) {
        let kind = registry.model(name).unwrap();
        let mut overrides = toml(&format!("delays = {delays}\nsteps = 20\ntransient = 5"));
        // Fitted to exact delays, a polynomial is an unstable multistep scheme.
        overrides.extend((name == "nvar").then(|| ("noise".into(), 0.01.into())));
        let (_, defaults) = kind.configure(&Overrides::new()).unwrap();
        overrides.retain(|name, _| defaults.contains_key(name));
        let fit = kind.configure(&overrides).unwrap().0;
        let model = fit.fit(&Split::new(&data, 0.3).unwrap(), &context).unwrap().model;
        let history = data.endings(model.history()).unwrap();
        check_contract(name, &*model, &history);

        let file = ModelFile::from_bytes(&model.to_file().unwrap().to_bytes().unwrap()).unwrap();
        let loaded = registry.load(&file, &Overrides::new(), &Backend::cpu()).unwrap();
        let [before, after] = [model, loaded]
            .map(|model| pfnn_experiments::forecast(&*model, &data, 5, Start::Cold).unwrap().0);
        assert!(
            before.series().concat().iter().zip(after.series().concat()).all(|(a, b)| (a - b).abs() < 1e-5),
            "{name}"
        );
    }
}

#[test]
fn a_model_of_angles_and_of_longer_steps_keeps_the_contract_and_survives_saving() {
    let frames = (0..600).flat_map(|frame| [(0.05 * frame as f64).sin(), 0.03 * frame as f64 % TAU]);
    let data =
        Trajectories::new(Layout::new(vec![], &["x", "phase"]), vec![frames.collect(); 3], None).unwrap();
    let mut layout = data.layout().clone();
    layout.angles.push(Angle::of(&data, "phase", None).unwrap());
    let data = Trajectories::new(layout, data.into_series(), None).unwrap();
    let registry = Registry::default();
    for spacing in [1, 3] {
        let mut training = TrainingRun::from(Learning { model: "dmd".into(), ..Learning::default() });
        training.spacing = Some(spacing);
        let (trained, _) = training.run(&registry, &data, &Context::quiet(Seed(0))).unwrap();
        let file = ModelFile::from_bytes(&trained.file.to_bytes().unwrap()).unwrap();
        assert_eq!(file, trained.file);
        let loaded = registry.load(&file, &Overrides::new(), &Backend::cpu()).unwrap();
        check_contract(&format!("spacing {spacing}"), &*loaded, &data.endings(loaded.history()).unwrap());
    }
}

#[test]
fn the_runner_takes_a_users_system_reuses_only_matching_cells_and_records_failures() {
    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    struct Oscillator {
        frequency: f64,
    }
    let mut registry = Registry::default();
    registry.add_system(SystemKind::new(
        "oscillator",
        Oscillator { frequency: 1.0 },
        |Oscillator { frequency }| {
            let field = move |x: &[Lanes], rate: &mut [Lanes]| {
                (rate[0], rate[1]) = (frequency * x[1], -frequency * x[0])
            };
            Ode::new(Layout::unnamed(vec![], 2), Timing::new(0.01, 0.1)?, field)
        },
    ));
    let folder = tempfile::tempdir().unwrap();
    let run = |change: &str| {
        let changes = vec![toml("model.pfnn.learning_rate = 1e30"), toml(change)];
        let (systems, models) = (vec!["oscillator".into()], vec!["dmd".into(), "pfnn".into()]);
        let request =
            Request { profile: "smoke".into(), systems, models, changes, seeds: 2, ..Request::default() };
        let trained = std::sync::Mutex::new(0);
        let count = |label: &str, event| {
            *trained.lock().unwrap() +=
                usize::from(label.contains("dmd") && event == Event::Stage("training"))
        };
        (
            Matrix::new(&registry, request)
                .unwrap()
                .run(&Folder::own(folder.path(), &|| {}).unwrap(), &count)
                .unwrap(),
            trained.into_inner().unwrap(),
        )
    };
    let (results, trained) = run("");
    let statuses: Vec<_> = results.rows.iter().map(|row| (&*row.model, row.status)).collect();
    assert_eq!(
        statuses[..3],
        [("dmd", Status::Done), ("pfnn", Status::Failed), ("persistence", Status::Done)]
    );
    assert!(
        results.rows[0].metric("nrmse_10").mean < 1e-8 && results.rows[1].reason.contains("learning_rate")
    );
    assert_eq!((trained, run("").1, run("system.oscillator.parameters.frequency = 2").1), (2, 0, 2));

    let read = Results::read(&folder.path().join("results.h5")).unwrap();
    assert!(read.rows.iter().map(|row| (&*row.model, row.status)).eq(statuses));
    assert_eq!(read.rows[0].seeds.len(), 2);
    let mut file = Group::read(&folder.path().join("results.h5")).unwrap();
    assert_eq!(file.group("oscillator").group("pfnn").text("status"), Some("failed"));
    assert_eq!(file.group("oscillator").group("dmd").group("metrics").datasets["kld"].array.shape, [2]);
}

#[test]
fn every_profile_and_study_is_valid() {
    let registry = Registry::default();
    assert_eq!(Matrix::new(&registry, Request { profile: "paper".into(), ..Request::default() }).err(), None);
    for profile in ["smoke", "standard"] {
        for study in [
            None,
            Some("budget"),
            Some("kolmogorov"),
            Some("seeds"),
            Some("ingredients"),
            Some("records"),
            Some("reencode"),
            Some("ablation"),
            Some("search"),
            Some("jacobian"),
            Some("transport"),
            Some("stability"),
            Some("measured"),
            Some("equations"),
            Some("diagnosis"),
            Some("tipping"),
        ] {
            let request =
                Request { profile: profile.into(), study: study.map(Into::into), ..Request::default() };
            assert_eq!(Matrix::new(&registry, request).err(), None);
        }
    }
}

#[test]
fn a_cell_that_is_left_out_is_not_run_and_one_that_cannot_be_is_not_applicable() {
    let request = Request {
        profile: "smoke".into(),
        systems: vec!["kolmogorov".into()],
        models: vec!["dmd".into(), "node".into()],
        changes: vec![toml("system.kolmogorov.without = ['dmd']")],
        ..Request::default()
    };
    let (registry, folder) = (Registry::default(), tempfile::tempdir().unwrap());
    Matrix::new(&registry, request)
        .unwrap()
        .run(&Folder::own(folder.path(), &|| {}).unwrap(), &|_, _| {})
        .unwrap();
    let rows = Results::read(&folder.path().join("results.h5")).unwrap().rows;
    assert_eq!([rows[0].status, rows[1].status], [Status::NotRun, Status::NotApplicable]);
}

#[test]
fn a_dry_run_counts_a_gpus_memory_in_proportion_to_the_batch() {
    let counted = |batch: usize| {
        let request = Request {
            profile: "smoke".into(),
            systems: vec!["lorenz63".into()],
            models: vec!["fno".into(), "dmd".into()],
            changes: vec![toml(&format!("model.fno = {{ batch = {batch}, width = 100, layers = 1 }}"))],
            ..Request::default()
        };
        let cells = Matrix::new(&Registry::default(), request).unwrap().estimate(&|_, _| {}).unwrap().cells;
        assert_eq!(cells[1].gpu_bytes, None);
        cells[0].gpu_bytes.unwrap()
    };
    // A sample keeps the hidden layer's product, sum and activation, and twelve such in flight; the rest is 3 wide.
    let values = (counted(2000) - counted(1000)) / 1000.0 / 4.0;
    assert!((1500.0..1530.0).contains(&values), "{values}");
}

#[test]
fn a_models_warm_up_does_not_move_the_others_forecasts() {
    let persistence = |model: &str| {
        let request = Request {
            profile: "smoke".into(),
            systems: vec!["lorenz63".into()],
            models: vec![model.into()],
            ..Request::default()
        };
        let folder = tempfile::tempdir().unwrap();
        let results = Matrix::new(&Registry::default(), request)
            .unwrap()
            .run(&Folder::own(folder.path(), &|| {}).unwrap(), &|_, _| {})
            .unwrap();
        ["persistence", "truth"]
            .map(|row| format!("{:?}", results.row("lorenz63", row).unwrap().seeds[0].metrics))
    };
    assert_eq!(persistence("dmd"), persistence("esn"));
}

#[test]
fn the_table_shows_the_published_figure_and_says_who_beats_ours() {
    let row = |model: &str, error: f64| {
        let mut scores = Scores::default();
        scores.metrics.insert("nrmse_10".into(), error);
        Row::done("ks", model, scores)
    };
    let text = Results::new(vec![row("pfnn-plus", 0.5), row("fno", 0.25), row("mno", 0.75)]).to_string();
    for expected in ["0.250 [0.53]", "Better than `pfnn-plus` in `nrmse_10`: `fno`.", Published::CAVEAT] {
        assert!(text.contains(expected), "{text}");
    }
}
