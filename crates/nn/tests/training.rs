//! The training loop on the smallest network: one linear map.

use candle_core::Tensor;
use pfnn_core::{Error, Layout, Random, Seed, Split, Start, Trajectories};
use pfnn_nn::{
    Backend, Batch, Context, Embedding, Graph, History, Linear, ModelFile, ModelInfo, Objective, Parameters,
    Phase, Program, Sampling, Sites, Term, Trainer, Training, Weight,
};

struct LinearMap {
    parameters: Parameters,
    weight: Weight,
    program: Program,
}

impl Objective for LinearMap {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn terms(&mut self, batch: &Batch, _: &mut Random) -> candle_core::Result<Vec<Term>> {
        Ok(vec![Term {
            name: "prediction",
            weight: 1.0,
            value: self.program.mean_squares(&batch.windows)?.sum_all()?,
        }])
    }
}

/// x' = `factor`·x + noise.
fn autoregressive(factor: f64) -> Trajectories {
    let mut random = Seed(5).random();
    let values =
        std::iter::successors(Some(0.0), |x| Some(factor * x + random.normal())).take(20_000).collect();
    Trajectories::new(Layout::unnamed(vec![], 1), vec![values], None).unwrap()
}

/// The fitted factor, when training and validation data have these ones.
fn fit(factors: [f64; 2], training: &Training, seed: u64) -> Result<(f64, History), Error> {
    let [train, validation] = factors.map(autoregressive);
    let context = Context::quiet(Seed(seed));
    let mut parameters = Parameters::new(&context.backend);
    let weight = Weight::Matrix(parameters.add("factor", (1, 1), |_, _| 0.0)?);
    let mut graph = Graph::new(Sites::default());
    let (now, next) = (graph.input(1), graph.input(1));
    let predicted = graph.linear(now, &Linear::operator(weight, 1));
    graph.mean_square(predicted, next);
    let mut map = LinearMap { program: Program::new(graph, &parameters)?, parameters, weight };

    let phases = vec![Phase { frames: 0..usize::MAX, share: 1.0, favour_early: false }];
    let sampling = Sampling {
        embedding: Embedding::dense(&ModelInfo::of(&train), 1)?,
        horizon: 1,
        phases,
        shifts: false,
        overshoot: 0.0,
    };
    let mut trainer = Trainer::new(
        &Split { train, validation, validation_start: Start::Warm },
        sampling,
        &context.backend,
    )?;
    trainer.run(&mut map, training, 0.0, &context)?;
    Ok((map.parameters.matrix(map.weight)?[0], trainer.into_history()))
}

fn short() -> Training {
    Training { steps: 800, learning_rate: 4e-3, ..Training::default() }
}

#[test]
fn a_seed_repeats_and_the_loss_is_minimised() {
    let [first, again, other] = [0, 0, 1].map(|seed| fit([0.6, 0.6], &short(), seed).unwrap());
    assert!((first.0 - 0.6).abs() < 0.03, "{}", first.0);
    assert_eq!(first, again);
    assert_ne!(first.1, other.1);
}

#[test]
fn the_weights_that_did_best_on_validation_are_kept() {
    // On its way from 0 to 0.9, training passes the validation data's optimum.
    let (factor, history) = fit([0.9, 0.3], &short(), 0).unwrap();
    assert!((factor - 0.3).abs() < 0.06, "{factor}");
    assert!(history.training_loss[history.training_loss.len() - 1] < 0.3 * history.training_loss[0]);
}

#[test]
fn a_loss_that_is_not_finite_names_the_remedy() {
    let error = fit([0.6, 0.6], &Training { learning_rate: 1e30, ..short() }, 0).unwrap_err();
    assert!(
        matches!(&error, Error::Diverged(message) if message.contains("lower `learning_rate`")),
        "{error}"
    );
}

#[test]
fn a_parameter_outside_the_loss_has_no_gradient() {
    for backend in [Backend::cpu(), Backend::reference()] {
        let mut parameters = Parameters::new(&backend);
        let [a, b] = [("a", 2.0), ("b", 5.0)]
            .map(|(name, value)| Weight::Matrix(parameters.add(name, (1, 1), |_, _| value).unwrap()));
        let mut graph = Graph::new(Sites::default());
        let x = graph.input(1);
        let [ax, _] = [a, b].map(|weight| graph.linear(x, &Linear::operator(weight, 1)));
        graph.mean_square(ax, x);
        let program = Program::new(graph, &parameters).unwrap();
        let loss = program.mean_squares(&[backend.tensor([1.0], (1, 1)).unwrap()]).unwrap();
        let gradients = parameters.gradients(&loss).unwrap();
        let values =
            |gradient: &Option<Tensor>| gradient.as_ref().map(|gradient| Backend::values(gradient).unwrap());
        assert_eq!(gradients.iter().map(values).collect::<Vec<_>>(), [Some(vec![2.0]), None]);
        assert!(program.mean_squares(&[backend.tensor([1.0, 2.0], (1, 2)).unwrap()]).is_err());
    }
}

#[test]
fn damaged_and_newer_model_files_are_refused_by_name() {
    let mut parameters = Parameters::new(&Backend::cpu());
    parameters.add("w", (2, 3), |row, col| (row * 3 + col) as f64).unwrap();
    let mut file = ModelFile::new("example", &ModelInfo::of(&autoregressive(0.5)), &Training::default());
    parameters.save(&mut file).unwrap();
    let mut bytes = file.to_bytes().unwrap();
    assert_eq!(ModelFile::from_bytes(&bytes).unwrap(), file);
    for len in 0..bytes.len() {
        assert!(ModelFile::from_bytes(&bytes[..len]).unwrap_err().to_string().contains("not a pfnn model"));
    }
    let marker = br#"format_version\":"#;
    let version = bytes.windows(marker.len()).position(|window| window == marker).unwrap() + marker.len();
    bytes[version] = b'7';
    assert!(ModelFile::from_bytes(&bytes).unwrap_err().to_string().contains("format 7 is newer"));
}
