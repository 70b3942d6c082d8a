use std::time::Instant;

use candle_core::Tensor;
use pfnn_core::{Error, Result, Split, Start};
use pfnn_learn::{History, Progress};

use super::{
    batches::{Batches, Sampling},
    checkpoint::Ledger,
    context::Context,
    descent::Descent,
    pace::Pace,
    training::{Objective, Term, Training},
};
use crate::backend::{Backend, OrDevice};

const VALIDATION_BATCHES: usize = 16;

/// What one run has gathered.
#[derive(Default)]
struct Tally {
    /// Whether the run has ended, so that only its best weights matter.
    finished: bool,
    /// Spent before this process took the run up.
    seconds: f64,
    /// The training losses since the last validation.
    losses: Vec<f64>,
    least_loss: Option<f64>,
    best_weights: Vec<Tensor>,
}

/// The one training loop, with its data on the device. It can run more than once, to fine-tune.
pub struct Trainer {
    sampling: Sampling,
    /// The block of [`Context::blocks`] that is on the device, and its number.
    train: (Batches, usize),
    validation: Batches,
    history: History,
    /// Whether its first run may end early.
    is_watchful: bool,
    /// Of the training data. One command may fit the same network to several records, each with its own checkpoints.
    fingerprint: u64,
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
            train: (Batches::new(&data.train, "training", sampling.clone(), backend)?, 0),
            validation: Batches::new(&data.validation, "validation", settled, backend)?,
            history: History::default(),
            // A built-in system's data is plentiful and exact, and an experiment on it has a fixed budget.
            is_watchful: !data.train.is_built_in(),
            fingerprint: data.train.fingerprint(),
            sampling,
        })
    }

    /// For weights that `are_trained` already. They are at their best before the first steps have shaken them, so
    /// a run takes all its steps.
    pub fn continuing(self, are_trained: bool) -> Self {
        Self { is_watchful: self.is_watchful && !are_trained, ..self }
    }

    /// The steps of all runs so far.
    pub fn steps_taken(&self) -> usize {
        self.history.steps.last().copied().unwrap_or(0)
    }

    /// Trains with Gaussian input `noise`, in deviations, and leaves the weights that did best on the
    /// validation data. The same seed and thread count give the same weights, interrupted or not.
    /// On a user's data, the first run ends early if it gains nothing more.
    /// When it is cancelled, it saves a checkpoint and stops within 20 steps.
    pub fn run(
        &mut self,
        objective: &mut dyn Objective,
        training: &Training,
        noise: f64,
        context: &Context,
    ) -> Result<()> {
        training.check()?;
        // A site's activations take some hundred times the room of its input, but a wide input meets narrower layers.
        let Sampling { embedding, horizon, .. } = &self.sampling;
        let width = embedding.window_width();
        let per_site = (100 * width).min(10_000 + 8 * width);
        let shape = [training.batch, horizon + 1, embedding.sites().count(), per_site];
        pfnn_core::checked_values("the activations of a batch", &shape)?;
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
        let (parameters, steps, clock) = (objective.parameters().clone(), training.steps, Instant::now());
        let earlier_steps = self.steps_taken();
        let seed = context.seed.derive("batches").index(earlier_steps as u64);
        let (mut descent, mut tally) =
            (Descent::new(&parameters, training, seed.random())?, Tally::default());

        let run = format!("{training:?} {noise} {}", self.fingerprint);
        let key = || Ok(seed.derive(&run).index(parameters.fingerprint()?).0);
        let store = context.checkpoints.map(|store| key().map(|key| (store, key))).transpose()?;
        let saved = store.and_then(|(store, key)| store.load(key));
        let restored = saved.as_ref().and_then(|bytes| Ledger::restoring(bytes, context.backend.device()));
        if saved.is_some() && restored.is_none() {
            context.note("a checkpoint is damaged, so its steps are taken again".into());
        }
        if let Some(mut ledger) = restored {
            self.exchange(&mut ledger, &mut tally, &mut descent, objective).or_device()?;
            self.history.recovered_seconds += tally.seconds;
            let step = if tally.finished { steps } else { descent.step() };
            context.note(format!("goes on from a checkpoint at step {step} of {steps}"));
        }

        let earlier_seconds = tally.seconds;
        // Each block of streamed data must have its turn.
        let is_watchful = self.is_watchful && earlier_steps == 0 && context.blocks.is_none();
        let pace = Pace { steps, is_watchful };
        while !tally.finished {
            let done = descent.step();
            descent.cool_down = pace.cool_down(&self.history);
            let end = descent.cool_down.as_ref().map_or(steps, |last_steps| last_steps.end);
            let blocks = context.blocks.map_or(1, |blocks| blocks.count().max(1));
            let block = done * blocks / steps;
            // The blocks take equal turns.
            let step = pace.next_pause(done).min(((block + 1) * steps).div_ceil(blocks)).min(end);
            let train = self.block(block, context)?;
            let recent = descent.advance(objective, step - done, context.watch, |step, random| {
                train.draw(train.phase_at(step), training.batch, noise, random)
            })?;
            tally.losses.extend(&recent);
            tally.finished = step == end;
            if pace.is_validated(step) || tally.finished {
                let validation =
                    descent.check_finite(self.validate(objective, training.batch).or_device()?)?;
                self.history.validation_loss.push(validation);
                self.history.training_loss.push(mean(&std::mem::take(&mut tally.losses)));
                self.history.steps.push(earlier_steps + step);
                let is_cooled = tally.finished && end < steps;
                let is_best =
                    |least| validation < least || (is_cooled && Pace::prefers_cooled(validation, least));
                if tally.least_loss.is_none_or(is_best) {
                    (tally.least_loss, tally.best_weights) = (Some(validation), parameters.snapshot()?);
                }
            }
            self.history.samples += (step - done) * training.batch;
            // Read once, so that a run which stops below has been saved.
            let is_cancelled = context.cancel().is_requested();
            if let Some((store, key)) = store
                && (tally.finished || is_cancelled || store.is_due())
            {
                let mut ledger = Ledger::saving();
                tally.seconds = earlier_seconds + clock.elapsed().as_secs_f64();
                self.exchange(&mut ledger, &mut tally, &mut descent, objective).or_device()?;
                store.save(key, &ledger.to_bytes().or_device()?)?;
            }
            let validation = self.history.validation_loss.last().copied();
            (context.progress)(Progress::Step { step, steps: end, loss: mean(&recent), validation });
            if is_cancelled {
                return Err(Error::Cancelled);
            }
        }
        if pace.cool_down(&self.history).is_some() {
            let taken = self.steps_taken();
            context.note(format!("stopped after {taken} of {steps} steps, since more gained nothing"));
        }
        parameters.restore(&tally.best_weights)
    }

    /// Block number `index`, on the device.
    fn block(&mut self, index: usize, context: &Context) -> Result<&Batches> {
        if let Some(blocks) = context.blocks.filter(|_| index != self.train.1) {
            let (block, sampling) = (blocks.read(index)?, self.sampling.clone());
            self.train = (Batches::new(&block, "training", sampling, &context.backend)?, index);
        }
        Ok(&self.train.0)
    }

    /// Saves or restores all that a run has changed.
    fn exchange(
        &mut self,
        ledger: &mut Ledger,
        tally: &mut Tally,
        descent: &mut Descent,
        objective: &mut dyn Objective,
    ) -> candle_core::Result<()> {
        let recovered_seconds = self.history.recovered_seconds;
        ledger.value(&mut self.history)?;
        self.history.recovered_seconds = recovered_seconds;
        ledger.value(&mut tally.finished)?;
        ledger.value(&mut tally.seconds)?;
        ledger.value(&mut tally.losses)?;
        ledger.value(&mut tally.least_loss)?;
        ledger.tensors(&mut tally.best_weights)?;
        objective.exchange(ledger)?;
        if tally.finished { Ok(()) } else { descent.exchange(ledger) }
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
