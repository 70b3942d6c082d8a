//! Every network takes the stabilisers.

use std::sync::Mutex;

use pfnn_core::{Axis, Layout, Seed, Split, Start, Trajectories, settings::Overrides};
use pfnn_experiments::{Registry, forecast};
use pfnn_nn::{Backend, Batches, Context, Model, ModelFile, Progress};
use pfnn_workflow::{Evaluation, TrainingRun};

const NETWORKS: [&str; 8] = ["pfnn", "pfnn-stable", "lstm", "koopman", "fno", "mno", "resnet", "node"];
const POINTS: usize = 8;

/// One travelling wave about a mean of 2, on a ring of which no symmetry is known.
fn wave() -> Trajectories {
    let value = |index: usize| {
        2.0 + (std::f64::consts::TAU * (index % POINTS) as f64 / POINTS as f64
            - 0.3 * (index / POINTS) as f64)
            .sin()
    };
    let layout = Layout::unnamed(vec![Axis::new(POINTS, true)], 1);
    Trajectories::new(layout, vec![(0..200 * POINTS).map(value).collect()], Some(0.1)).unwrap()
}

fn settings(text: &str) -> Overrides {
    toml::from_str(text).unwrap()
}

/// A barely trained model's file, and the notes of its training.
fn train(name: &str, changes: &str) -> (ModelFile, String) {
    let overrides = settings(&format!("steps = 10\nwidth = 6\nlearning_rate = 0.03\n{changes}"));
    let (fit, _) = Registry::default().model(name).unwrap().configure(&overrides).unwrap();
    let notes = Mutex::new(String::new());
    let record = |news| {
        if let Progress::Note(note) = news {
            *notes.lock().unwrap() += &format!("{note}\n");
        }
    };
    let context = Context { progress: &record, ..Context::quiet(Seed(0)) };
    let file = fit.fit(&Split::new(&wave(), 0.3).unwrap(), &context).unwrap().model.to_file().unwrap();
    (ModelFile::from_bytes(&file.to_bytes().unwrap()).unwrap(), notes.into_inner().unwrap())
}

/// After five steps: how far the mean is from 2, and the size of the highest mode, which the wave lacks.
fn faults(model: &dyn Model) -> [f64; 2] {
    let last = forecast(model, &wave(), 5, Start::Warm).unwrap().0.endings(1).unwrap();
    let alternating = last.chunks(2).map(|pair| pair[0] - pair[1]).sum::<f64>();
    [last.iter().sum::<f64>() / POINTS as f64 - 2.0, alternating].map(f64::abs)
}

#[test]
fn roll_outs_keep_the_mean_and_lose_empty_modes_if_asked_in_training_or_after_it() {
    let registry = Registry::default();
    let switches = |on: bool| format!("conserve_mean = {on}\nremove_empty_modes = {on}");
    for name in NETWORKS {
        let (file, _) = train(name, &format!("noise = 0.1\n{}", switches(true)));
        let load = |changes: &str| registry.load(&file, &settings(changes), &Backend::cpu()).unwrap();
        let (obeying, free) = (faults(&*load("")), faults(&*load(&switches(false))));
        assert!(obeying.iter().all(|&fault| fault < 1e-5) && free[0] > 1e-4, "{name}: {obeying:?} {free:?}");
    }
    let (plain, _) = train("lstm", "");
    assert!(!plain.settings.contains_key("conserve_mean"));
    let model = registry.load(&plain, &settings(&switches(true)), &Backend::cpu()).unwrap();
    assert!(faults(&*model).iter().all(|&fault| fault < 1e-5));
    assert_eq!(model.to_file().unwrap().settings["conserve_mean"], true);
}

#[test]
fn a_file_without_findings_says_why_it_cannot_be_constrained() {
    let (mut file, _) = train("fno", "");
    for name in ["conserved", "band", "bounds"] {
        file.findings[name] = serde_json::json!([]);
    }
    let load = |changes: &str| Registry::default().load(&file, &settings(changes), &Backend::cpu()).map(drop);
    assert_eq!(load(""), Ok(()));
    assert!(load("guard = true").unwrap_err().to_string().contains("train it again"));
}

#[test]
fn noise_is_searched_for_when_it_is_auto_and_the_file_stores_the_choice() {
    for name in NETWORKS.into_iter().chain(["pfnn-plus"]) {
        let (file, notes) = train(name, "noise = 'auto'");
        let chosen = file.settings["noise"].as_f64().unwrap();
        assert!(notes.contains(&format!("chose noise {chosen:.1e}")), "{name}: {notes}");
        assert!(!train(name, "noise = 0.01").1.contains("chose noise"), "{name}");
    }
    let [(plain, _), (stable, notes)] = ["pfnn", "pfnn-stable"].map(|name| train(name, ""));
    assert_eq!([plain.model, stable.model], ["pfnn", "pfnn-stable"]);
    assert!(notes.contains("chose noise"));
}

#[test]
fn shifts_and_overshoots_reach_the_samples() {
    let data = wave();
    for name in NETWORKS {
        // The number of different forms that the first sample takes.
        let forms = |changes: &str| {
            let (fit, _) = Registry::default().model(name).unwrap().configure(&settings(changes)).unwrap();
            let sampling = fit.untrained(&data, &Context::quiet(Seed(0))).unwrap().sampling;
            let (overshoot, mut random) = (sampling.overshoot, sampling.shifts.then(|| Seed(1).random()));
            let batches = Batches::new(&data, "training", sampling, &Backend::cpu()).unwrap();
            let mut draw =
                |_| Backend::values(&batches.gather(0, &[0], random.as_mut()).unwrap().windows[0]).unwrap();
            let drawn = (0..100).map(|index| format!("{:?}", draw(index)));
            (drawn.collect::<std::collections::BTreeSet<_>>().len(), overshoot)
        };
        assert_eq!(forms("shifts = true\novershoot = 0.1"), (POINTS, 0.1), "{name}");
        assert_eq!(forms("shifts = false\novershoot = 0"), (1, 0.0), "{name}");
    }
}

#[test]
fn going_on_from_a_model_switches_on_no_further_stabiliser() {
    let registry = Registry::default();
    let (file, _) = train("pfnn", "noise = 'auto'");
    let run = TrainingRun::from_model(file, settings("steps = 5\nnoise = 0"), &registry).unwrap();
    let (trained, _) = run.run(&registry, &wave(), &Context::quiet(Seed(0))).unwrap();
    assert!(trained.file.model == "pfnn" && !trained.file.settings.contains_key("overshoot"));
    assert_eq!(train("pfnn", "shifts = false").0.model, "pfnn");
}

#[test]
fn an_evaluation_can_switch_on_a_stabiliser_that_the_file_does_not_list() {
    let evaluation =
        Evaluation::new(settings("conserve_mean = true\nlead = 5"), &train("lstm", "").0).unwrap();
    assert_eq!(evaluation.rollout, settings("conserve_mean = true"));
}
