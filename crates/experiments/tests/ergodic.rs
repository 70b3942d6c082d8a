//! Jacobian matching and statistical stability, against exact answers and stated limits.

use pfnn_core::{Random, Seed, settings::Overrides};
use pfnn_experiments::{Folder, Matrix, Registry, Request};
use pfnn_nn::{
    Backend, Batch, Descent, Method, Objective, Parameters, Schedule, Term, Training, candle_core,
};
use pfnn_results::Results;
use pfnn_stats::{LossSeries, Mixing, Sensitivity};

fn study(name: &str, changes: &str, seeds: u64) -> Results {
    let changes = vec![toml::from_str::<Overrides>(changes).unwrap()];
    let request = Request { study: Some(name.into()), changes, seeds, ..Request::default() };
    let folder = tempfile::tempdir().unwrap();
    let folder = Folder::own(folder.path(), &|| {}).unwrap();
    Matrix::new(&Registry::default(), request).unwrap().run(&folder, &|_, _| {}).unwrap()
}

#[test]
fn the_jacobian_term_gives_the_true_lyapunov_spectrum_in_either_form() {
    let results = study("jacobian", "models = ['node-jacobian', 'node-flow']\nevaluation.starts = 10", 1);
    let exponent = |system, model, number: usize| {
        results.row(system, model).unwrap().metric(&format!("lyapunov_{number}")).mean
    };
    for model in ["node-jacobian", "node-flow"] {
        for (number, expected, tolerance) in [(1, 0.906, 0.03), (2, 0.0, 0.02), (3, -14.57, 0.15)] {
            let found = exponent("lorenz63", model, number);
            assert!((found - expected).abs() <= tolerance, "{model}, exponent {number}: {found}");
        }
        let ratio = exponent("rossler", model, 3) / exponent("rossler", "truth", 3);
        assert!((ratio - 1.0).abs() <= 0.05, "{model}: {ratio}");
        assert!(results.row("rossler", model).unwrap().knows_equations());
    }
}

/// (w - z)²/2 for a single weight w.
struct Quadratic(Parameters);

impl Objective for Quadratic {
    fn parameters(&self) -> &Parameters {
        &self.0
    }

    fn terms(&mut self, batch: &Batch, _: &mut Random) -> candle_core::Result<Vec<Term>> {
        let value = (self.0.named()[0].1.as_tensor() - &batch.windows[0])?.sqr()?.sum_all()?;
        Ok(vec![Term { name: "error", weight: 0.5, value }])
    }
}

#[test]
fn sgd_on_a_quadratic_has_the_exact_sensitivity_and_mixing_rate() {
    let series = |last: f64| {
        let (backend, mut set) = (Backend::cpu(), Vec::from_iter((0..9).map(f64::from)));
        set.push(last);
        let mut objective = Quadratic(Parameters::new(&backend));
        objective.0.add("w", (1, 1), |_, _| 0.0).unwrap();
        let training = Training {
            optimizer: Method::Sgd,
            schedule: Schedule::Constant,
            learning_rate: 0.1,
            momentum: 0.0,
            ..Training::default()
        };
        let mut descent = Descent::new(&objective.0, &training, Seed(0).random()).unwrap();
        let draw = |_, random: &mut Random| {
            Ok(Batch { phase: 0, windows: vec![backend.tensor([set[random.below(10)]], (1, 1))?] })
        };
        let loss_at_30 = |_| {
            descent.advance(&mut objective, 1, None, draw).unwrap();
            0.5 * (Backend::values(&objective.0.named()[0].1).unwrap()[0] - 30.0).powi(2)
        };
        LossSeries::new(rayon::scope(|_| Vec::from_iter((0..201_000).map(loss_at_30))).split_off(1000), 1)
            .unwrap()
    };
    let runs = [9.0, 19.0].map(series);
    let (beta, rate) = (Sensitivity::of(&runs).unwrap().beta, Mixing::of(&runs).unwrap().rate);
    assert!((beta - 24.526).abs() <= 0.5 && (rate - 0.9).abs() <= 0.02, "{beta} {rate}");
}

#[test]
fn corruption_makes_training_less_stable() {
    let results = study("stability", "", 3);
    let means = |setting: &str, metric: &str| {
        Vec::from_iter(
            results.rows.iter().filter(|row| row.system == setting).map(|row| row.metric(metric).mean),
        )
    };
    for (setting, metric) in [("default", "beta"), ("weak-decay", "gap")] {
        assert!(means(setting, metric).is_sorted_by(|a, b| a < b), "{setting} {metric}: {results}");
    }
    for (metric, growth) in [("beta", 3.0), ("gap", 4.0), ("loss_variance", 10.0)] {
        assert!(means("default", metric)[3] >= growth * means("default", metric)[0], "{metric}: {results}");
    }
    assert!(means("default", "beta")[3] >= 2.0 * means("default", "beta_floor")[3], "{results}");
}
