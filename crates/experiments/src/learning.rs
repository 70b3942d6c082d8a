//! From data to a model, with the settings that were not given chosen from the data.

use pfnn_core::{Error, Result, Split, Start, Trajectories, roll_out_streamed, settings::Overrides};
use pfnn_nn::{Context, Fitted, History, Model, Progress};
use pfnn_stats::{ForecastErrors, Scales, Starts, delay_count, settling_time};

use crate::{Registry, Trained, calibration::calibrate, evaluation::BOUNDED_MAGNITUDES};

/// Fewer steps than the first number are refused, and fewer than the second get a warning.
const FEW_STEPS: (usize, usize) = (30, 300);
/// The input noise that a model which blows up is given, in units of its one-step error, and in deviations
/// at most.
const NOISE_LADDER: ([f64; 3], f64) = ([1.0, 8.0, 64.0], 0.3);

/// The ridges that a regression tries after its own.
const RIDGES: [f64; 5] = [1e-8, 1e-6, 1e-4, 1e-2, 1.0];
/// Below this error, in deviations, the first ridge that does not help ends the search. Above it, the
/// differences between neighbouring ridges are mostly chance.
const ACCURATE: f64 = 0.2;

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

/// Whether long roll-outs stay bounded, and the error of one step.
fn trial(model: &dyn Model, validation: &Trajectories) -> Result<(bool, f64)> {
    let (members, steps) = if validation.frame_len() > 1024 { (4, 100) } else { (16, 1000) };
    let (starts, scales) = (Starts::spread(validation, model.history(), 1, members)?, Scales::of(validation));
    let info = model.info();
    let usual = info.mean.iter().zip(&info.scale).map(|(mean, scale)| mean.abs() + scale);
    let bound = BOUNDED_MAGNITUDES * usual.fold(scales.magnitude, f64::max);
    let outcomes = roll_out_streamed(model, &mut starts.lift(model)?, steps, bound, |_, _| {})?;
    let error = ForecastErrors::measure(model, &starts, Start::Warm, &scales)?.rmse_std(1).mean;
    Ok((outcomes.iter().all(|&outcome| outcome == pfnn_core::Outcome::Completed), error))
}

/// The error of forecasts of 10 steps, in deviations.
fn short_term_error(model: &dyn Model, validation: &Trajectories) -> Result<f64> {
    let starts = Starts::spread(validation, model.history(), 10, 64)?;
    let errors = ForecastErrors::measure(model, &starts, Start::Warm, &Scales::of(validation))?;
    Ok(errors.rmse_std(starts.steps()).mean)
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
        let kind = registry.model(&self.model)?;
        let (_, resolved) = kind.configure(&self.settings)?;
        Self::check_data(data)?;
        let (split, mut settings) = (Split::new(data, self.validation)?, self.settings.clone());
        let warn = |warning: String| (context.progress)(Progress::Warning(warning));
        if data.total_frames() < FEW_STEPS.1 {
            warn(format!("{} frames are few; a model of chaos usually needs thousands", data.total_frames()));
        }
        for (name, _) in
            data.layout().variables.iter().zip(data.moments().1).filter(|&(_, deviation)| deviation == 0.0)
        {
            warn(format!(
                "`{name}` is constant, which can add a Lyapunov exponent of 0; --columns leaves it out"
            ));
        }
        let own = |name: &str| resolved.get(name).filter(|_| !self.settings.contains_key(name));
        let transient = settling_time(&split.train);
        if let Some(usual) = own("delays").and_then(|delays| delays.as_u64()) {
            let longest = split.validation.lengths().max().unwrap_or(0);
            let found = delay_count(&split.train.select(|_, len| transient..len));
            let delays = found.max(usual as usize).min(longest / 2).max(1);
            context.note(format!("delays: {delays}"));
            settings.insert("delays".into(), delays.into());
        }

        let validation = split.settled_validation(transient);
        let fit = |settings: &Overrides| kind.configure(settings)?.0.fit(&split, context);
        let mut fitted = fit(&settings)?;
        if let Some(usual) = own("ridge").and_then(|ridge| ridge.as_f64()) {
            let (mut ridge, mut least) = (usual, short_term_error(&*fitted.model, &validation)?);
            for stiffer in RIDGES.into_iter().filter(|&stiffer| stiffer > usual) {
                settings.insert("ridge".into(), stiffer.into());
                let candidate = fit(&settings)?;
                match short_term_error(&*candidate.model, &validation)? {
                    error if error < least => (ridge, least, fitted) = (stiffer, error, candidate),
                    _ if least < ACCURATE => break,
                    _ => {}
                }
            }
            context.note(format!("ridge: {ridge:e}"));
            settings.insert("ridge".into(), ridge.into());
        }
        // A model whose `noise` is not a number by default chooses it itself.
        if own("noise").is_some_and(|noise| noise.is_number())
            && let (false, error) = trial(&*fitted.model, &validation)?
        {
            let mut ladder = NOISE_LADDER.0.map(|factor| (factor * error).min(NOISE_LADDER.1)).to_vec();
            ladder.dedup();
            let mut attempts = ladder.into_iter().map(|noise| {
                context.note(format!("long roll-outs blow up; trying noise {noise:.1e}"));
                settings.insert("noise".into(), noise.into());
                let fitted = fit(&settings)?;
                Ok(trial(&*fitted.model, &validation)?.0.then_some(fitted))
            });
            match attempts.find_map(Result::transpose).transpose()? {
                Some(bounded) => fitted = bounded,
                None => warn("long roll-outs blow up with any noise, so the model has none; use it for short forecasts only".into()),
            }
        }

        let Fitted { model, history } = fitted;
        let mut file = model.to_file()?;
        file.data_fingerprint = Some(data.fingerprint());
        file.calibration =
            Some(calibrate(&*model, &split.train, &validation, context.seed.derive("calibration"))?);
        Ok((Trained { model, file }, history))
    }
}
