//! From data to a model, with the settings that were not given chosen from the data.

use std::borrow::Cow;

use pfnn_core::{Blocks, Error, Result, Split, Trajectories, settings::Overrides};
use pfnn_nn::{Context, Fitted, History, Progress};
use pfnn_stats::{delay_count, settling_time};

use crate::{Dataset, Registry, Trained, calibration::calibrate, tuning::Tuning};

/// Fewer steps than the first number are refused, and fewer than the second get a warning.
const FEW_STEPS: (usize, usize) = (30, 300);

/// How to fit a model to one's own data.
#[derive(Clone, Debug, PartialEq)]
pub struct Learning {
    /// The registered name of its kind.
    pub model: String,
    /// Its settings. `delays`, `noise` and `ridge` are chosen from the data unless they are here.
    pub settings: Overrides,
    /// The share of the data that is kept for validation.
    pub validation: f64,
}

impl Default for Learning {
    fn default() -> Self {
        Self { model: "pfnn-plus".into(), settings: Overrides::new(), validation: 0.1 }
    }
}

fn warn_of_weaknesses(data: &Trajectories, context: &Context) {
    let few = (data.total_frames() < FEW_STEPS.1)
        .then(|| format!("{} frames are few; a model of chaos usually needs thousands", data.total_frames()));
    let constant =
        data.layout().variables.iter().zip(data.moments().1).filter(|&(_, deviation)| deviation == 0.0);
    let constant = constant.map(|(name, _)| {
        format!("`{name}` is constant, which can add a Lyapunov exponent of 0; --columns leaves it out")
    });
    few.into_iter().chain(constant).for_each(|warning| (context.progress)(Progress::Warning(warning)));
}

/// `data` without the pieces that are too short to validate a state of `delays` frames on.
fn long_pieces<'a>(data: &'a Trajectories, delays: usize, context: &Context) -> Cow<'a, Trajectories> {
    let least = delays.saturating_add(1).saturating_mul(2).min(data.lengths().max().unwrap_or(0));
    match data.lengths().filter(|&len| len < least).sum::<usize>() {
        0 => Cow::Borrowed(data),
        frames => {
            context.note(format!("{frames} frames in pieces of fewer than {least} are left out"));
            Cow::Owned(data.select(|_, len| 0..if len < least { 0 } else { len }))
        }
    }
}

impl Learning {
    /// Fails unless a model can be learned from `data`.
    pub fn check_data(data: &Trajectories) -> Result<()> {
        data.check_finite()?;
        let (steps, frame_len) = (data.total_frames().saturating_sub(data.count()), data.frame_len());
        if steps < FEW_STEPS.0 {
            let hint = if frame_len > FEW_STEPS.0 {
                "; if time runs along another axis, name it with --axes"
            } else {
                ""
            };
            return Err(Error::Data(format!(
                "too little data: {} frames of {frame_len} values hold {steps} steps, and at least {} are needed{hint}",
                data.total_frames(),
                FEW_STEPS.0
            )));
        }
        let outputs = data.without_inputs();
        let first = outputs.frames().next();
        if outputs.frames().all(|frame| Some(frame) == first) {
            return Err(Error::Data("the data never changes, so there is nothing to learn".into()));
        }
        Ok(())
    }

    /// Fits, and measures on the validation data how far the forecasts can be trusted.
    pub fn run(
        &self,
        registry: &Registry,
        data: &Trajectories,
        context: &Context,
    ) -> Result<(Trained, History)> {
        let split = |delays| Split::new(&long_pieces(data, delays, context), self.validation).map(Cow::Owned);
        self.run_on(registry, data, split, context)
    }

    /// [`Self::run`] on a user's files, which may be streamed. A network then trains on each block in turn;
    /// everything else is found from the first.
    pub fn run_files(
        &self,
        registry: &Registry,
        dataset: &Dataset,
        context: &Context,
    ) -> Result<(Trained, History)> {
        let (mut trained, history) = match &dataset.stream {
            None => self.run(registry, &dataset.loaded.data, context)?,
            Some(stream) => {
                let (mut learning, mut skipped) = (self.clone(), 0);
                let defaults = registry.model(&self.model)?.configure(&self.settings)?.1;
                // Pieces from the middle of a trajectory have no transient, so a stated one is left out instead.
                for name in ["transient", "skip"]
                    .into_iter()
                    .filter(|&name| stream.is_cut() && defaults.contains_key(name))
                {
                    skipped = learning
                        .settings
                        .insert(name.into(), 0.into())
                        .and_then(|frames| frames.as_u64())
                        .unwrap_or(0);
                }
                let (blocks, split) = stream.split(self.validation, skipped as usize)?;
                if defaults
                    .get("steps")
                    .and_then(|steps| steps.as_u64())
                    .is_some_and(|steps| steps < blocks.count() as u64)
                {
                    (context.progress)(Progress::Warning(
                        "there are fewer steps than blocks, so some are never read".into(),
                    ));
                }
                let turns = if defaults.contains_key("steps") {
                    "it trains on each in turn"
                } else {
                    "it is fitted to the first"
                };
                context.note(format!("the data is streamed in {} blocks, and {turns}", blocks.count()));
                let context = Context { blocks: Some(&blocks), ..context.clone() };
                learning.run_on(registry, &split.train, |_| Ok(Cow::Borrowed(&split)), &context)?
            }
        };
        trained.file.data_fingerprint = Some(dataset.fingerprint()?);
        trained.remember(&dataset.loaded.arrangement.metadata);
        Ok((trained, history))
    }

    /// All that its checkpoints depend on, apart from the seed and the device.
    pub fn identity(&self, dataset: &Dataset) -> Result<String> {
        let data = &dataset.loaded.data;
        let form = (Vec::from_iter(data.lengths()), data.layout(), data.dt, &data.provenance, dataset.size());
        Ok(format!("{self:?} {} {form:?}", dataset.fingerprint()?))
    }

    /// Settings are chosen from `data`; `split` divides it for states of so many delays.
    fn run_on<'a>(
        &self,
        registry: &Registry,
        data: &Trajectories,
        split: impl FnOnce(usize) -> Result<Cow<'a, Split>>,
        context: &Context,
    ) -> Result<(Trained, History)> {
        let kind = registry.model(&self.model)?;
        let (_, resolved) = kind.configure(&self.settings)?;
        Self::check_data(data)?;
        warn_of_weaknesses(data, context);
        let solver = registry.solver_of(data)?;
        let jacobian = context.jacobian.or(solver.as_ref().and_then(|solver| solver.jacobian()));
        let context = &Context { jacobian, ..context.clone() };
        let open = |name: &str| resolved.get(name).filter(|_| !self.settings.contains_key(name));
        let count =
            |name: &str| resolved.get(name).and_then(|count| count.as_u64()).map(|count| count as usize);
        let settled_from = |data: &Trajectories| count("transient").unwrap_or_else(|| settling_time(data));

        let mut delays = count("delays").unwrap_or(1);
        if open("delays").is_some() {
            let transient = settled_from(data);
            delays = delays.max(delay_count(&data.select(|_, len| transient..len)));
        }
        let (split, mut settings) = (split(delays)?, self.settings.clone());
        if open("delays").is_some() {
            let room = (split.validation.lengths().max().unwrap_or(0) / 2).max(1);
            let cause = if room < delays {
                format!("; the validation data is too short for {delays}")
            } else {
                String::new()
            };
            context.note(format!("delays: {}{cause}", delays.min(room)));
            settings.insert("delays".into(), delays.min(room).into());
        }
        let transient = settled_from(&split.train);
        // PFNN has rules of its own for the transient, and tells of it itself.
        if open("transient").is_some_and(|transient| transient.is_null()) {
            context.note(format!("transient: {transient} frames"));
            settings.insert("transient".into(), transient.into());
        }

        let validation = split.settled_validation(transient);
        let mut tuning = Tuning { kind, settings, split: &split, validation: &validation, context };
        let mut fitted = tuning.fit()?;
        if let Some(usual) = open("ridge").and_then(|ridge| ridge.as_f64()) {
            fitted = tuning.choose_ridge(fitted, usual)?;
        }
        // A model whose `noise` is not a number by default chooses it itself.
        if open("noise").is_some_and(|noise| noise.is_number()) {
            fitted = tuning.choose_noise(fitted)?;
        }

        let Fitted { model, history } = fitted;
        if history
            .validation_loss
            .first()
            .is_some_and(|first| history.validation_loss[1..].iter().all(|loss| loss > first))
            && history.validation_loss.len() > 2
        {
            let warning = "the validation loss never fell below its first value; try a lower `learning_rate`";
            (context.progress)(Progress::Warning(warning.into()));
        }
        let mut file = model.to_file()?;
        file.data_fingerprint = Some(data.fingerprint());
        file.calibration =
            Some(calibrate(&*model, &split.train, &validation, context.seed.derive("calibration"))?);
        Ok((Trained { model, file }, history))
    }
}
