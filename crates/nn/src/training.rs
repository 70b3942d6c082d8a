use candle_core::Tensor;
use pfnn_core::{Error, Random, Result, Split, Start, settings};
use serde::{Deserialize, Serialize};

use crate::{
    Backend, Batch, Context, Method, OrDevice, Parameters, Progress, Sampling, batches::Batches,
    optimizer::Optimizer,
};

/// Steps between looks at the loss, each of which waits for the device.
const REPORT_EVERY: usize = 20;
const VALIDATIONS: usize = 40;
const VALIDATION_BATCHES: usize = 16;

/// How the learning rate changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Schedule {
    /// A linear rise over the first 5% of the steps, then half a cosine down to zero.
    Cosine,
    /// Halved after each tenth of the steps, as in the paper.
    Halving,
}

/// The settings of the training loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The number of updates.
    pub steps: usize,
    /// Samples in each.
    pub batch: usize,
    /// The update rule.
    pub optimizer: Method,
    /// The peak learning rate.
    pub learning_rate: f64,
    /// Its course.
    pub schedule: Schedule,
    /// Decoupled weight decay.
    pub weight_decay: f64,
    /// SOAP rotates only those sides of a matrix that are at most this long.
    pub soap_max_side: usize,
    /// Steps between updates of SOAP's eigenbases.
    pub soap_refresh: usize,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            steps: 8000,
            batch: 256,
            optimizer: Method::Adam,
            learning_rate: 1e-3,
            schedule: Schedule::Cosine,
            weight_decay: 0.0,
            soap_max_side: 640,
            soap_refresh: 40,
        }
    }
}

impl Training {
    /// Fails for a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        settings::within("steps", self.steps, 1..=1_000_000_000)?;
        settings::within("batch", self.batch, 1..=1 << 20)?;
        settings::positive("learning_rate", self.learning_rate)?;
        settings::within("weight_decay", self.weight_decay, 0.0..=10.0)?;
        settings::within("soap_max_side", self.soap_max_side, 0..=8192)?;
        settings::within("soap_refresh", self.soap_refresh, 1..=1_000_000)
    }

    fn rate_at(&self, step: usize) -> f64 {
        const WARM_UP: f64 = 0.05;
        let progress = (step as f64 + 0.5) / self.steps as f64;
        let decayed = (progress - WARM_UP) / (1.0 - WARM_UP);
        self.learning_rate
            * match self.schedule {
                Schedule::Halving => 0.5f64.powf((10.0 * progress).floor()),
                _ if progress < WARM_UP => progress / WARM_UP,
                Schedule::Cosine => 0.5 + 0.5 * (std::f64::consts::PI * decayed).cos(),
            }
    }
}

/// One named part of a loss.
#[derive(Clone, Debug)]
pub struct Term {
    /// What it measures.
    pub name: &'static str,
    /// Its factor in the total.
    pub weight: f64,
    /// A scalar.
    pub value: Tensor,
}

impl Term {
    /// A term for each entry of the vector `values`, with its name and weight from `labels`.
    pub fn each(values: &Tensor, labels: &[(&'static str, f64)]) -> candle_core::Result<Vec<Term>> {
        let term =
            |(index, &(name, weight)): (usize, _)| Ok(Term { name, weight, value: values.get(index)? });
        labels.iter().enumerate().map(term).collect()
    }

    /// The weighted sum of `terms`.
    pub fn total(terms: &[Term]) -> candle_core::Result<Tensor> {
        let mut weighted = terms.iter().map(|term| &term.value * term.weight);
        let first = weighted.next().ok_or_else(|| candle_core::Error::msg("a loss without terms"))?;
        weighted.fold(first, |sum, term| sum? + term?)
    }
}

/// A network's loss. The loop owns everything else.
pub trait Objective: Send {
    /// What is trained.
    fn parameters(&self) -> &Parameters;

    /// The terms of the loss on `batch`.
    fn terms(&mut self, batch: &Batch, random: &mut Random) -> candle_core::Result<Vec<Term>>;
}

/// The course of a training run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct History {
    /// The steps after which the model was validated.
    pub steps: Vec<usize>,
    /// The mean training loss since the validation before.
    pub training_loss: Vec<f64>,
    /// The loss on fixed, noiseless validation batches.
    pub validation_loss: Vec<f64>,
    /// The samples trained on: steps × batch, over all runs.
    pub samples: usize,
}

/// The one training loop, with its data on the device. It can run more than once, to fine-tune.
pub struct Trainer {
    train: Batches,
    validation: Batches,
    sample_len: usize,
    history: History,
}

impl Trainer {
    /// Moves `data` to the device.
    pub fn new(data: &Split, sampling: Sampling, backend: &Backend) -> Result<Self> {
        let mut settled = sampling.clone();
        settled.phases.truncate(1);
        let Some(phase) = settled.phases.first_mut() else {
            return Err(Error::Setting("training needs at least one phase".into()));
        };
        let longest = data.validation.lengths().max().unwrap_or(0);
        phase.frames.start =
            if data.validation_start == Start::Warm { 0 } else { phase.frames.start.min(longest / 2) };
        Ok(Self {
            sample_len: (sampling.horizon + 1) * sampling.embedding.window_len(),
            train: Batches::new(&data.train, "training", sampling, backend)?,
            validation: Batches::new(&data.validation, "validation", settled, backend)?,
            history: History::default(),
        })
    }

    /// Trains with Gaussian input `noise`, in deviations, and leaves the weights that did best on the
    /// validation data. The same seed and thread count give the same weights.
    pub fn run(
        &mut self,
        objective: &mut dyn Objective,
        training: &Training,
        noise: f64,
        context: &Context,
    ) -> Result<()> {
        training.check()?;
        // A network's activations take some hundred times the room of its input.
        pfnn_core::checked_values("the activations of a batch", &[training.batch, self.sample_len, 100])?;
        // Inside the pool, handing work to the other threads is cheap.
        rayon::scope(|_| self.run_steps(objective, training, noise, context))
    }

    /// The course of all runs so far.
    pub fn into_history(self) -> History {
        self.history
    }

    fn run_steps(
        &mut self,
        objective: &mut dyn Objective,
        training: &Training,
        noise: f64,
        context: &Context,
    ) -> Result<()> {
        let parameters = objective.parameters().clone();
        let mut optimizer = Optimizer::new(&parameters, training).or_device()?;
        let earlier_steps = self.history.steps.last().copied().unwrap_or(0);
        let mut random = context.seed.derive("batches").index(earlier_steps as u64).random();
        let validate_every = training.steps.div_ceil(VALIDATIONS).max(REPORT_EVERY);
        let mut best = (f64::INFINITY, Vec::new());
        let (mut unread, mut losses) = (Vec::new(), Vec::new());
        for step in 1..=training.steps {
            let mut update = || {
                let batch = self.train.draw(self.train.phase_at(step), training.batch, noise, &mut random)?;
                let loss = Term::total(&objective.terms(&batch, &mut random)?)?;
                let gradients = parameters.gradients(&loss)?;
                context.watch.inspect(|watch| watch(&loss, &gradients));
                optimizer.step(gradients, training.rate_at(step - 1))?;
                Ok(loss.detach())
            };
            unread.push(update().or_device()?);
            let validating = step.is_multiple_of(validate_every) || step == training.steps;
            if !validating && !step.is_multiple_of(REPORT_EVERY) {
                continue;
            }
            let recent = Tensor::stack(&std::mem::take(&mut unread), 0)
                .and_then(|all| Backend::values(&all))
                .or_device()?;
            let loss = finite(mean(&recent), step, training)?;
            losses.extend(recent);
            if validating {
                let validation = self.validate(objective, training.batch).or_device()?;
                self.history.validation_loss.push(finite(validation, step, training)?);
                self.history.training_loss.push(mean(&std::mem::take(&mut losses)));
                self.history.steps.push(earlier_steps + step);
                if validation < best.0 {
                    best = (validation, parameters.snapshot()?);
                }
            }
            let validation = self.history.validation_loss.last().copied();
            (context.progress)(Progress::Step { step, steps: training.steps, loss, validation });
        }
        self.history.samples += training.steps * training.batch;
        parameters.restore(&best.1)
    }

    fn validate(&self, objective: &mut dyn Objective, batch: usize) -> candle_core::Result<f64> {
        let available = self.validation.available(0);
        let count = available.min(VALIDATION_BATCHES * batch);
        let picks: Vec<_> = (0..count).map(|index| index * available / count).collect();
        let mut random = pfnn_core::Seed::default().random();
        let mut total = 0.0;
        for picks in picks.chunks(batch) {
            let terms = objective.terms(&self.validation.gather(0, picks, None)?, &mut random)?;
            total += Backend::values(&Term::total(&terms)?)?[0] * picks.len() as f64;
        }
        Ok(total / count as f64)
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn finite(loss: f64, step: usize, training: &Training) -> Result<f64> {
    if loss.is_finite() {
        return Ok(loss);
    }
    Err(Error::Diverged(format!(
        "the loss became {loss} by step {step}; lower `learning_rate` (now {:e}), or look for outliers in the data",
        training.learning_rate
    )))
}
